//! A type in 32 bits: an index into the table of types, and the qualifiers.

use serde::{Deserialize, Serialize};

use super::{LANES, Opaque, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    Private = 1,
    Global,
    Local,
    Constant,
    Generic,
}

impl Space {
    pub fn name(self) -> &'static str {
        match self {
            Self::Private => "__private",
            Self::Global => "__global",
            Self::Local => "__local",
            Self::Constant => "__constant",
            Self::Generic => "__generic",
        }
    }

    /// Whether this is a space that a pointer gets when its declaration names none.
    pub fn is_implied(self) -> bool {
        matches!(self, Self::Private | Self::Generic)
    }

    /// Whether a pointer into `other` is also a pointer into this space.
    pub fn contains(self, other: Self) -> bool {
        self == other || (self == Self::Generic && other != Self::Constant)
    }
}

/// `const`, `volatile`, `restrict` and the address space. Those of an array stand for its elements'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers(u8);

impl Qualifiers {
    pub const NONE: Self = Self(0);
    pub const CONST: Self = Self(1);
    pub const VOLATILE: Self = Self(2);
    pub const RESTRICT: Self = Self(4);
    const FLAGS: u8 = 7;
    const BITS: u32 = 6;

    /// Whether `const`, `volatile` and `restrict` are here wherever they are in `other`.
    pub fn contains(self, other: Self) -> bool {
        other.0 & !self.0 & Self::FLAGS == 0
    }

    #[inline]
    pub fn space(self) -> Option<Space> {
        use Space::*;
        [None, Some(Private), Some(Global), Some(Local), Some(Constant), Some(Generic), None, None]
            [usize::from(self.0 >> 3 & 7)]
    }

    pub fn without_space(self) -> Self {
        Self(self.0 & Self::FLAGS)
    }

    /// Both sets. The address space of `other`, if it has one, replaces this one's.
    #[inline]
    pub const fn and(self, other: Self) -> Self {
        Self(if other.0 > Self::FLAGS { self.0 & Self::FLAGS } else { self.0 } | other.0)
    }
}

impl From<Space> for Qualifiers {
    fn from(space: Space) -> Self {
        Self((space as u8) << 3)
    }
}

/// The types that every program has come first in the table, so they can be constants.
const FIRST_OPAQUE: usize = 2;
const FIRST_SCALAR: usize = FIRST_OPAQUE + Opaque::ALL.len();

impl Type {
    /// The type of a mistake. It fits everywhere, so that one mistake is reported once.
    pub const ERROR: Self = Self::at(0);
    pub const VOID: Self = Self::at(1);
    pub const BOOL: Self = Self::scalar(Scalar::Bool);
    pub const CHAR: Self = Self::scalar(Scalar::Char);
    pub const INT: Self = Self::scalar(Scalar::Int);
    pub const UINT: Self = Self::scalar(Scalar::UInt);
    pub const HALF: Self = Self::scalar(Scalar::Half);
    pub const FLOAT: Self = Self::scalar(Scalar::Float);
    pub const SAMPLER: Self = Self::opaque(Opaque::Sampler);
    pub const EVENT: Self = Self::opaque(Opaque::Event);

    pub(super) const fn at(index: usize) -> Self {
        Self((index as u32) << Qualifiers::BITS)
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        (self.0 >> Qualifiers::BITS) as usize
    }

    pub const fn opaque(opaque: Opaque) -> Self {
        Self::at(FIRST_OPAQUE + opaque as usize)
    }

    #[inline]
    pub const fn scalar(scalar: Scalar) -> Self {
        Self::at(FIRST_SCALAR + scalar as usize * LANES.len())
    }

    /// A built-in vector, or the scalar itself for one lane.
    pub const fn vector(element: Scalar, lanes: u8) -> Self {
        let mut step = 0;
        while LANES[step] != lanes {
            step += 1;
        }
        Self::at(FIRST_SCALAR + element as usize * LANES.len() + step)
    }

    /// Whether the handle means the same type in every program.
    pub(crate) fn is_built_in(self) -> bool {
        self.index() < FIRST_SCALAR + Scalar::ALL.len() * LANES.len()
    }

    #[inline]
    pub fn is_error(self) -> bool {
        self.unqualified() == Self::ERROR
    }

    #[inline]
    pub fn is_void(self) -> bool {
        self.unqualified() == Self::VOID
    }

    #[inline]
    pub fn unqualified(self) -> Self {
        Self::at(self.index())
    }

    #[inline]
    pub fn qualifiers(self) -> Qualifiers {
        Qualifiers((self.0 - self.unqualified().0) as u8)
    }

    #[inline]
    pub fn with(self, qualifiers: impl Into<Qualifiers>) -> Self {
        Self(self.unqualified().0 | u32::from(self.qualifiers().and(qualifiers.into()).0))
    }

    #[inline]
    pub fn space(self) -> Option<Space> {
        self.qualifiers().space()
    }

    /// This type in `space`, unless it names a space already.
    pub fn or_in(self, space: Space) -> Self {
        self.with(self.space().unwrap_or(space))
    }

    pub fn without_space(self) -> Self {
        self.unqualified().with(self.qualifiers().without_space())
    }

    pub fn is_const(self) -> bool {
        self.qualifiers().contains(Qualifiers::CONST)
    }

    /// Nothing may be written to an object of this type.
    pub fn is_read_only(self) -> bool {
        self.is_const() || self.space() == Some(Space::Constant)
    }
}

//! Types. Each is stored once, so equal types have equal handles. A typedef is the type it names.

mod display;
mod handle;
mod image;
mod layout;
mod scalar;
mod tag;

use rustc_hash::FxHashMap;

pub use self::handle::{Qualifiers, Space, Type};
pub use self::image::{Access, Image, Opaque};
pub use self::layout::Layout;
pub(crate) use self::layout::Packing;
pub(crate) use self::scalar::lanes;
pub use self::scalar::{LANES, Scalar};
pub use self::tag::{Field, Member, Tag, TagKind};
use crate::{Arena, Id};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Error,
    Void,
    Scalar(Scalar),
    Vector(Scalar, u8),
    Enum(Id<Tag>),
    Record(Id<Tag>),
    /// The pointee always has an address space.
    Pointer(Type),
    Array(Type, Option<u32>),
    Function(Id<Signature>),
    Block(Id<Signature>),
    Image(Image, Access),
    Pipe(Type, Access),
    Atomic(Type),
    Opaque(Opaque),
}

/// The result and the parameters are unqualified.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Type,
    pub parameters: Vec<Type>,
    pub is_variadic: bool,
}

pub struct Types {
    kinds: Vec<TypeKind>,
    /// For each type, how many types it is derived from in a row.
    depths: Vec<u32>,
    handles: FxHashMap<TypeKind, Type>,
    pub signatures: Arena<Signature>,
    signature_ids: FxHashMap<Signature, Id<Signature>>,
    pub tags: Arena<Tag>,
    pointer_size: u32,
}

impl Types {
    pub(crate) fn new(address_bits: u32) -> Self {
        let mut types = Self {
            kinds: Vec::new(),
            depths: Vec::new(),
            handles: FxHashMap::default(),
            signatures: Arena::default(),
            signature_ids: FxHashMap::default(),
            tags: Arena::default(),
            pointer_size: address_bits / 8,
        };
        // In the order that the constants of `Type` assume.
        let arithmetic = Scalar::ALL.into_iter().flat_map(|scalar| {
            LANES.map(|lanes| {
                if lanes == 1 { TypeKind::Scalar(scalar) } else { TypeKind::Vector(scalar, lanes) }
            })
        });
        for kind in [TypeKind::Error, TypeKind::Void]
            .into_iter()
            .chain(Opaque::ALL.map(TypeKind::Opaque))
            .chain(arithmetic)
        {
            types.intern(kind);
        }
        types
    }

    #[inline]
    pub fn kind(&self, ty: Type) -> TypeKind {
        self.kinds[ty.index()]
    }

    pub(crate) fn intern(&mut self, kind: TypeKind) -> Type {
        if let Some(&known) = self.handles.get(&kind) {
            return known;
        }
        let inner = match kind {
            TypeKind::Pointer(inner)
            | TypeKind::Array(inner, _)
            | TypeKind::Pipe(inner, _)
            | TypeKind::Atomic(inner) => self.depth(inner),
            TypeKind::Function(id) | TypeKind::Block(id) => {
                let Signature { result, parameters, .. } = &self.signatures[id];
                parameters
                    .iter()
                    .map(|&parameter| self.depth(parameter))
                    .fold(self.depth(*result), u32::max)
            }
            _ => 0,
        };
        let ty = Type::at(self.kinds.len());
        self.kinds.push(kind);
        self.depths.push(inner + 1);
        self.handles.insert(kind, ty);
        ty
    }

    pub(crate) fn depth(&self, ty: Type) -> u32 {
        self.depths[ty.index()]
    }

    pub(crate) fn signature(&mut self, signature: Signature) -> Id<Signature> {
        *self
            .signature_ids
            .entry(signature)
            .or_insert_with_key(|signature| self.signatures.push(signature.clone()))
    }

    /// A pointer to the error type is the error type.
    pub(crate) fn pointer(&mut self, pointee: Type) -> Type {
        if pointee.is_error() {
            Type::ERROR
        } else {
            self.intern(TypeKind::Pointer(pointee.or_in(Space::Private)))
        }
    }

    pub(crate) fn array(&mut self, element: Type, length: Option<u32>) -> Type {
        if element.is_error() {
            return Type::ERROR;
        }
        self.intern(TypeKind::Array(element.unqualified(), length)).with(element.qualifiers())
    }

    /// A vector of any length, or the scalar itself for one lane.
    pub(crate) fn vector(&mut self, element: Scalar, lanes: u8) -> Type {
        if LANES.contains(&lanes) {
            Type::vector(element, lanes)
        } else {
            self.intern(TypeKind::Vector(element, lanes))
        }
    }

    /// The arithmetic type that `ty` is, or that an enumeration is stored as.
    #[inline]
    pub fn scalar(&self, ty: Type) -> Option<Scalar> {
        match self.kind(ty) {
            TypeKind::Scalar(scalar) => Some(scalar),
            TypeKind::Enum(tag) => Some(self.tags[tag].integer),
            _ => None,
        }
    }

    #[inline]
    pub fn is_integer(&self, ty: Type) -> bool {
        self.scalar(ty).is_some_and(|scalar| !scalar.is_float())
    }

    /// The element and the number of lanes of a vector, or of a scalar with its one lane.
    pub fn lanes(&self, ty: Type) -> Option<(Scalar, u8)> {
        match self.kind(ty) {
            TypeKind::Vector(element, lanes) => Some((element, lanes)),
            _ => self.scalar(ty).map(|scalar| (scalar, 1)),
        }
    }

    pub fn is_vector(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Vector(..))
    }

    #[inline]
    pub fn pointee(&self, ty: Type) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    /// The element of an array, with the array's qualifiers.
    #[inline]
    pub fn element(&self, ty: Type) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Array(element, _) => Some(element.with(ty.qualifiers())),
            _ => None,
        }
    }

    /// `ty` without any array dimensions.
    pub fn innermost_element(&self, mut ty: Type) -> Type {
        while let Some(element) = self.element(ty) {
            ty = element;
        }
        ty
    }

    /// Whether two types may describe the same object, as C defines it.
    pub fn are_compatible(&self, left: Type, right: Type) -> bool {
        if left == right || left.is_error() || right.is_error() {
            return true;
        }
        left.qualifiers() == right.qualifiers()
            && match (self.kind(left), self.kind(right)) {
                (TypeKind::Enum(_), TypeKind::Scalar(_))
                | (TypeKind::Scalar(_), TypeKind::Enum(_)) => {
                    self.scalar(left) == self.scalar(right)
                }
                (TypeKind::Pointer(left), TypeKind::Pointer(right)) => {
                    self.are_compatible(left, right)
                }
                (TypeKind::Array(left, these), TypeKind::Array(right, those)) => {
                    (these == those || these.is_none() || those.is_none())
                        && self.are_compatible(left, right)
                }
                (TypeKind::Function(left), TypeKind::Function(right))
                | (TypeKind::Block(left), TypeKind::Block(right)) => {
                    let (left, right) = (&self.signatures[left], &self.signatures[right]);
                    self.are_compatible(left.result, right.result)
                        && self.have_compatible_parameters(left, right)
                }
                _ => false,
            }
    }

    fn have_compatible_parameters(&self, left: &Signature, right: &Signature) -> bool {
        (left.is_variadic, left.parameters.len()) == (right.is_variadic, right.parameters.len())
            && left
                .parameters
                .iter()
                .zip(&right.parameters)
                .all(|(&left, &right)| self.are_compatible(left, right))
    }
}

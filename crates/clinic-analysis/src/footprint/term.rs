//! The language of a slice. Control flow is blocks, loops and exits from blocks, as in WebAssembly.

use clinic_sema::builtins::{Formula, Query};
use clinic_sema::types::{Layout, Scalar};
use clinic_syntax::TokenKind as Op;

use super::Mode;

/// An index among a slice's terms.
pub(super) type TermId = u32;
/// An index among a routine's variables.
pub(super) type Slot = u32;

/// Where a routine leaves its result. Its parameters follow.
pub(super) const RESULT: Slot = 0;

pub(super) struct Routine {
    pub(super) body: TermId,
    pub(super) slots: Slot,
}

/// Arithmetic works on each lane of a vector.
pub(super) enum Term {
    Unknown,
    Integer(i128),
    Float(f64),
    /// The address of a variable, which no argument reaches.
    Elsewhere,
    Get(Slot),
    Set(Slot, TermId),
    /// Has the value of the last.
    Sequence(Vec<TermId>),

    Convert(Scalar, TermId),
    /// In this type. A comparison gives 0 or 1.
    Binary(Op, Scalar, TermId, TermId),
    Formula(Formula, Scalar, Vec<TermId>),
    /// The lanes of all the parts, which must be so many.
    Vector(u8, Vec<TermId>),
    Pick(TermId, Vec<u8>),
    /// Of a structure, by its offset. Without lanes it is a structure too.
    Member(TermId, usize, Option<(Scalar, u8)>),
    /// A pointer, moved by a count of strides.
    Advance(TermId, TermId, i64),
    /// With the axis.
    Query(Query, TermId),
    ImageSize(TermId, usize),
    Call(usize, Vec<TermId>),

    /// A condition and its two branches.
    Choose(TermId, TermId, TermId),
    Block(TermId),
    /// Leaves the innermost block, and so many more.
    Exit(usize),
    /// Repeats until an exit.
    Loop(TermId),
    /// What follows need not run.
    Doubt,

    Access(Access),
    /// Code that is not followed, at this site. It may read and write anything.
    Opaque(usize),

    /// In a slice for proofs, the address of a variable.
    Object(Layout),
    /// The same for so many bytes at a pointer, which must lie within its object.
    Part(TermId, u64),
    /// The obligation of an access through a pointer.
    MustFit(TermId, Layout),
    /// The first must be from 0 to below the second.
    MustBeBelow(TermId, TermId),
}

pub(super) struct Access {
    pub(super) site: usize,
    pub(super) mode: Mode,
    /// The pointer or the image.
    pub(super) through: TermId,
    pub(super) shape: Shape,
    /// An atomic or `volatile` read, by which a loop may wait for another kernel.
    pub(super) may_poll: bool,
}

pub(super) enum Shape {
    Bytes(u64),
    /// With its coordinates.
    Pixel(TermId),
    /// A copy by a whole group, which may be empty.
    Unknown,
}

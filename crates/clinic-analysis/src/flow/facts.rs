//! The results of the abstract interpretation.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Function, Variable};
use rustc_hash::FxHashSet;

use super::{Stride, explore};
use crate::ProgramView;
use crate::uniformity::Divergence;

/// Each list is in the order of the kernels, and within one in the order of execution.
#[derive(Default)]
pub struct Flow {
    pub unset_reads: Vec<UnsetRead>,
    pub misalignments: Vec<Misalignment>,
    pub out_of_range: Vec<OutOfRange>,
    pub global_accesses: Vec<GlobalAccess>,
    /// These are given out by [`crate::uniformity`].
    pub(crate) divergences: Vec<Divergence>,
    doubted_pointers: FxHashSet<(Id<Function>, Id<Expr>)>,
    /// The kernels with a call that could not be followed.
    unfinished: FxHashSet<Id<Function>>,
}

/// A private variable is read before anything is stored in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UnsetRead {
    pub read: Id<Expr>,
    pub variable: Id<Variable>,
    /// The variable is set on one side of this condition.
    pub unless: Option<Id<Expr>>,
    /// How many conditions of unknown outcome lead to the read.
    pub(super) guards: u32,
}

/// A pointer is cast to a type whose alignment it lacks: it is `offset` past a multiple of `modulus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Misalignment {
    pub cast: Id<Expr>,
    pub kernel: Id<Function>,
    pub offset: u64,
    pub modulus: u64,
    /// The offset is from the address that the work-item before has.
    pub is_stride: bool,
}

/// In elements of the type that is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OutOfRange {
    pub access: Id<Expr>,
    pub index: i64,
    pub length: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GlobalAccess {
    pub access: Id<Expr>,
    pub kernel: Id<Function>,
    /// In bytes, for dimensions 0 and 1.
    pub strides: [Stride; 2],
}

/// One list holds all kinds while a function is interpreted, so that those of a loop iteration can
/// be discarded together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Observation {
    Divergent(Divergence),
    Unset(UnsetRead),
    Misaligned(Misalignment),
    OutOfRange(OutOfRange),
    Access(GlobalAccess),
    /// The kernel dereferences a pointer whose alignment is not certain.
    DoubtedPointer(Id<Function>, Id<Expr>),
    Unfinished(Id<Function>),
}

impl Flow {
    pub(crate) fn new(program: &ProgramView) -> Self {
        let mut flow = Self::default();
        for observation in explore(program, None) {
            match observation {
                Observation::Divergent(fact) => flow.divergences.push(fact),
                Observation::Unset(fact) => flow.unset_reads.push(fact),
                Observation::Misaligned(fact) => flow.misalignments.push(fact),
                Observation::OutOfRange(fact) => flow.out_of_range.push(fact),
                Observation::Access(fact) => flow.global_accesses.push(fact),
                Observation::DoubtedPointer(kernel, pointer) => {
                    _ = flow.doubted_pointers.insert((kernel, pointer))
                }
                Observation::Unfinished(kernel) => _ = flow.unfinished.insert(kernel),
            }
        }
        flow
    }

    /// Whether `pointer`, the operand of a `*` or the base of a subscript, is aligned whenever `kernel`
    /// comes there. It may never do so.
    pub fn is_aligned_at(&self, kernel: Id<Function>, pointer: Id<Expr>) -> bool {
        !self.unfinished.contains(&kernel) && !self.doubted_pointers.contains(&(kernel, pointer))
    }
}

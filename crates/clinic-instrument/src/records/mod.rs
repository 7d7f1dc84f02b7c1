//! What a unit does with memory, pointers and barriers, as plain data.
//!
//! One walk of each function lists every access, whether or not a check will want it. Provenance
//! follows pointers by disjoint metadata, as in SoftBound: the bounds of a pointer's object travel
//! in a [`Slot`] beside it, so no type of the program changes. Nothing here makes text.

mod builtins;
mod components;
mod lvalues;
mod provenance;
mod statics;
#[cfg(test)]
mod tests;
mod walk;

use std::ops::Range;

use clinic_analysis::program::key;
use clinic_analysis::{Body, PointsToSet};
use clinic_sema::Id;
use clinic_sema::builtins::{AtomicOperation, Transfer};
use clinic_sema::tree::{Expr, Function, Variable};
use clinic_sema::types::{Layout, Type};
use clinic_syntax::Symbol;

pub(crate) use self::components::bytes_of_lanes;
use self::walk::Recorder;
use crate::catalogue::Action;
use crate::facts::Facts;
use crate::runtime::StateNeeds;

pub(crate) struct UnitRecords<'a> {
    /// In the order of the source.
    pub(crate) functions: Vec<FunctionRecords<'a>>,
    pub(crate) static_pointers: Vec<StaticPointer>,
}

pub(crate) struct FunctionRecords<'a> {
    pub(crate) body: &'a Body<'a>,
    /// The records of an expression's operands come before its own.
    pub(crate) records: Vec<Record>,
    /// The slots that the function must declare, besides its parameters'.
    pub(crate) slots: Vec<Slot>,
}

pub(crate) enum Record {
    /// An access that is written with a name, `*`, `[]`, `.` or `->`.
    Lvalue(Lvalue),
    /// A subscript of a vector that may be out of range. It follows the access to the vector.
    Subscript { expr: Id<Expr>, assignment: Option<Id<Expr>> },
    /// A call of a built-in function that takes a pointer.
    Builtin { call: Id<Expr>, operation: MemoryOperation },
    /// A read without a sampler, or a write.
    Image { call: Id<Expr>, image: Id<Expr>, coordinates: Id<Expr>, action: Action },
    /// Drivers also synchronise the group when it waits for a copy, and programs rely on that.
    Barrier { call: Id<Expr>, is_wait: bool },
    /// A call of a function that takes its pointers' bounds.
    Call { call: Id<Expr>, callee: Id<Function>, pointers: Vec<PointerArgument> },
    /// Once `pointer` has been evaluated, `slot` gets its bounds.
    Bind { pointer: Id<Expr>, slot: Slot, derivation: Derivation },
    /// The same for an array that ends a statement expression. The tree has no node for its decay.
    BindArray { array: Id<Expr>, element: Type, slot: Slot, provenance: Provenance },
    /// `pointer` goes into memory or into an integer, from where it may come back without its slot.
    Expose { pointer: Id<Expr>, provenance: Provenance },
}

/// The object that a pointer belongs to, once the pointer has been evaluated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Provenance {
    Null,
    Variable(Id<Variable>),
    /// Known only at run time, from this slot.
    In(Slot),
    /// The provenance is lost at this expression. Accesses through the pointer are not checked, and
    /// the user is told.
    Unknown(Id<Expr>),
}

/// Holds the bounds of an object at run time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    /// Beside this pointer variable.
    Of(Id<Variable>),
    /// For the value of an expression.
    Temporary(usize),
    /// For the pointer that the latest call has returned.
    Result,
}

/// How a pointer's bounds are found.
#[derive(Clone, Copy)]
pub(crate) enum Derivation {
    Same(Provenance),
    /// By its address, among the objects that the work-item has exposed.
    Recovered,
    /// It points to the start of an array in a structure, which is an object of its own.
    Member {
        structure: Provenance,
        array: Id<Expr>,
        name: Symbol,
    },
    /// It points to this string or compound literal.
    Literal(Id<Expr>),
}

/// One read or write of memory, with its provenance and all that a guard needs.
pub(crate) struct Access {
    /// Where a fault is shown.
    pub(crate) expr: Id<Expr>,
    pub(crate) action: Action,
    /// What the address points to, with its address space.
    pub(crate) ty: Type,
    /// How many bytes must be in bounds, and the alignment that the device's instructions need.
    pub(crate) layout: Layout,
    /// The bytes that count as used: not the fourth lane of a vector of three, nor lanes that a read
    /// ignores.
    pub(crate) bytes: Vec<Range<u64>>,
    pub(crate) alignment: Alignment,
    pub(crate) provenance: Provenance,
    /// All objects that it may touch in any run.
    pub(crate) points_to: PointsToSet,
    /// The arrays on the way to it, from the outermost to the innermost.
    pub(crate) arrays: Vec<IndexedArray>,
    /// It lies within a variable, provided that each of `arrays` is indexed within its size.
    pub(crate) is_contained: bool,
}

/// Of the object that is accessed, or of the whole vector if lanes are picked from one.
#[derive(Clone, Copy)]
pub(crate) struct Alignment {
    /// What its type needs.
    pub(crate) natural: u32,
    /// What the declarations promise, which in a packed structure is less.
    pub(crate) promised: u32,
    /// The object, if a typedef may promise less still.
    pub(crate) realigned: Option<Id<Expr>>,
}

/// An array with all its dimensions. A row is no object of its own, since programs commonly walk
/// a whole table from its first row.
pub(crate) struct IndexedArray {
    pub(crate) array: Id<Expr>,
    /// Each with its stride in bytes, the outermost first.
    pub(crate) indices: Vec<(Id<Expr>, u64)>,
    /// In bytes. `None` if only the enclosing object limits the indices.
    pub(crate) size: Option<u64>,
    /// Every index is sure to be in range.
    pub(crate) is_proven: bool,
    /// The highest flat index: a constant, then a factor for the last local id on each axis.
    pub(crate) ceiling: Option<[i128; 4]>,
    /// What members add to the element's address before the next array.
    pub(crate) member_offset: u64,
}

pub(crate) struct Lvalue {
    pub(crate) access: Access,
    /// Without any components that are picked from it.
    pub(crate) object: Id<Expr>,
    /// If a single known lane is picked, only that is accessed.
    pub(crate) lane: Option<u8>,
    /// The `=`, `+=` or `++` that changes it.
    pub(crate) assignment: Option<Id<Expr>>,
    /// If that moves a pointer in memory, this gets the pointer's bounds.
    pub(crate) moved_pointer: Option<Slot>,
}

pub(crate) enum MemoryOperation {
    Load(Transfer, Access),
    Store(Transfer, Access),
    /// Of `sincos` and its kin.
    SecondResult(Access),
    Atomic(AtomicOperation, Access),
    /// One of Intel's block reads and writes. The access is that to one element.
    Block(Access),
    /// C11's, which takes a pointer to the expected value.
    CompareExchange {
        object: Access,
        expected: Box<Access>,
    },
    /// The accesses are those to one element.
    AsyncCopy {
        to: Access,
        from: Box<Access>,
    },
}

pub(crate) struct PointerArgument {
    pub(crate) expr: Id<Expr>,
    pub(crate) pointee: Type,
    pub(crate) provenance: Provenance,
}

/// A pointer in the initializer of a static variable.
pub(crate) struct StaticPointer {
    pub(crate) pointer: Id<Expr>,
    /// The string or the variable that it points into.
    pub(crate) object: Id<Expr>,
}

impl<'a> UnitRecords<'a> {
    pub(crate) fn new(facts: &Facts<'a>) -> Self {
        let are_stored = facts.linkage.pointers.are_stored;
        Self {
            functions: facts.calls.bodies.iter().map(|body| Recorder::run(facts, body)).collect(),
            static_pointers: if are_stored { statics::pointers(facts.program) } else { Vec::new() },
        }
    }

    pub(crate) fn of(&self, body: &Body) -> &FunctionRecords<'a> {
        let is_earlier = |it: &FunctionRecords| key(it.body.function) < key(body.function);
        &self.functions[self.functions.partition_point(is_earlier)]
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Record> {
        self.functions.iter().flat_map(|function| &function.records)
    }

    pub(crate) fn needs(&self, facts: &Facts) -> StateNeeds {
        let taken =
            self.functions.iter().map(|it| facts.pointer_parameters(it.body.function).count());
        let passed = self.all().map(|record| match record {
            Record::Call { pointers, .. } => pointers.len(),
            _ => 0,
        });
        let accesses = self.all().flat_map(Record::accesses);
        let staged = accesses.filter(|it| it.may_be_misaligned()).map(|it| it.layout.size);
        StateNeeds {
            pointers: taken.chain(passed).max().unwrap_or(0),
            room: staged.max().unwrap_or(0),
        }
    }
}

impl Record {
    pub(crate) fn accesses(&self) -> impl Iterator<Item = &Access> {
        use MemoryOperation::{AsyncCopy, Atomic, CompareExchange, Load, SecondResult, Store};
        let accesses = match self {
            Self::Lvalue(lvalue) => [Some(&lvalue.access), None],
            Self::Builtin { operation, .. } => match operation {
                Load(_, only) | Store(_, only) | SecondResult(only) | Atomic(_, only) => {
                    [Some(only), None]
                }
                MemoryOperation::Block(only) => [Some(only), None],
                CompareExchange { object: first, expected: second }
                | AsyncCopy { to: first, from: second } => [Some(first), Some(&**second)],
            },
            _ => [None, None],
        };
        accesses.into_iter().flatten()
    }
}

impl Access {
    pub(crate) fn may_be_misaligned(&self) -> bool {
        self.points_to.alignment < self.alignment.natural
    }

    /// The lowest alignment that the object can have without a fault.
    pub(crate) fn least_alignment(&self) -> u32 {
        let Alignment { promised, realigned, .. } = self.alignment;
        if realigned.is_some() { promised.min(self.points_to.alignment) } else { promised }
    }
}

impl IndexedArray {
    pub(crate) fn element_size(&self) -> u64 {
        self.indices.last().map_or(1, |&(_, stride)| stride.max(1))
    }

    /// Each index with its stride in elements. Their products add up to the flat index.
    pub(crate) fn terms(&self) -> impl Iterator<Item = (Id<Expr>, u64)> {
        self.indices.iter().map(|&(index, stride)| (index, stride / self.element_size()))
    }

    /// The number of elements, if it is known and the flat index may not be below it.
    pub(crate) fn unproven_length(&self) -> Option<u64> {
        self.size.filter(|_| !self.is_proven).map(|size| size / self.element_size())
    }
}

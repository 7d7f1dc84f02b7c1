//! The generated kernels, as trees. Each has one meaning if its wavefronts run in lock-step: no two
//! lanes store to one element at once, and no wavefront touches another's.

/// The private variables of each function.
pub(super) const VARIABLES: usize = 3;

/// What tells Clinic that a kernel counts on its lanes, and on how many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    /// `intel_reqd_sub_group_size`, of 32 or 64, and so both in one program.
    Required,
    /// One of AMD's functions.
    Amd,
    /// Only its exchanges. It builds as it is.
    Plain,
}

pub(super) struct Kernel {
    pub(super) number: usize,
    pub(super) family: Family,
    pub(super) width: u32,
    pub(super) items: usize,
    /// One may call those before it.
    pub(super) helpers: Vec<Vec<Statement>>,
    pub(super) body: Vec<Statement>,
}

#[derive(Clone, Copy)]
pub(super) enum Memory {
    Local,
    Global,
}

/// A permutation of the lanes.
#[derive(Clone, Copy)]
pub(super) enum Partner {
    Flip(u32),
    Rotate(u32),
    /// By the turn of the innermost loop, which all lanes in it share.
    RotateByTurn,
}

#[derive(Clone, Copy)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Xor,
    And,
    Less,
    Equal,
    /// By the second operand with its lowest bit set.
    Remainder,
}

/// Over the active lanes.
#[derive(Clone, Copy)]
pub(super) enum Fold {
    Sum,
    Greatest,
    InclusiveSum,
    ExclusiveSum,
    ExclusiveLeast,
    Any,
}

pub(super) enum Expression {
    Constant(u32),
    Variable(usize),
    Lane,
    Item,
    /// The kernel's argument, which all work-items share.
    Shared,
    Turn,
    Binary(Operator, Box<[Self; 2]>),
    Both(Box<[Self; 2]>),
    Either(Box<[Self; 2]>),
    Choice(Box<[Self; 3]>),
    /// The element of the lane that the operand names.
    Load(Memory, Box<Self>),
    Fold(Fold, Box<Self>),
    /// A value and a lane. An inactive lane gives 7.
    Shuffle(Box<[Self; 2]>),
    /// It may touch memory, so it is never beside another operand that does.
    Call(usize, Box<Self>),
}

pub(super) enum Statement {
    Assign(usize, Expression),
    Store {
        memory: Memory,
        partner: Partner,
        adds: bool,
        value: Expression,
    },
    /// `atomic_xchg` with a partner's element of local memory.
    Swap(usize, Partner),
    If(Expression, Vec<Self>, Vec<Self>),
    /// On the lowest two bits. A case falls through unless it has a `Break`.
    Switch(Expression, [Vec<Self>; 3]),
    /// For up to three turns, as the lowest two bits say before each.
    For(Expression, Vec<Self>),
    /// For one to three turns, while the condition holds.
    DoWhile(Vec<Self>, Expression),
    Break,
    Continue,
    Return,
    Barrier,
}

impl Partner {
    pub(super) fn of(self, lane: u32, turn: u32, width: u32) -> u32 {
        match self {
            Self::Flip(bits) => lane ^ bits,
            Self::Rotate(distance) => (lane + distance) % width,
            Self::RotateByTurn => (lane + turn + 1) % width,
        }
    }
}

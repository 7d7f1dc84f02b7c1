//! What a call of a built-in function does. Analyses ask this, and never look at the function's name.

/// A set of work-items, from the smallest to the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    WorkItem,
    SubGroup,
    WorkGroup,
    Launch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// The result depends on the arguments alone, and nothing else happens.
    Pure(Formula),
    /// A question about the work-item's place in the launch.
    Query(Query),
    Barrier(Scope),
    /// Orders the caller's own accesses, and waits for nobody.
    Fence,
    Collective(Collective),
    /// `(offset, pointer)`.
    Load(Transfer),
    /// `(value, offset, pointer)`.
    Store(Transfer),
    /// The first argument points to the object.
    Atomic(Atomic),
    /// Pure, but for a second result that is written through the last argument.
    Output,
    /// `(to, from, count, event)`, or `(to, from, count, stride, event)` with the stride in global memory.
    AsyncCopy,
    /// Waits for asynchronous copies.
    AsyncWait,
    Prefetch,
    ReadImage,
    WriteImage,
    /// The size or the format of an image.
    ImageQuery,
    /// The same pointer in a named address space, or null.
    ToSpace,
    Print,
    Pipe,
    /// Launches kernels from the device, or handles their events.
    Enqueue,
    /// Does not return.
    Trap,
}

/// The pure functions that indices are made with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    /// The least of two or three values.
    Min,
    Max,
    Clamp,
    Abs,
    /// The mean of two integers, rounded either way.
    Average,
    Select,
    /// The product of two 24-bit integers, plus any third argument.
    Multiply24,
    CountOnes,
    /// `clz` or `ctz`.
    CountZeros,
    /// `(value, offset, width)`.
    ExtractBits,
    /// `(width, offset)`.
    MaskBits,
    /// `(high, low, distance)`: the low word of the pair, shifted right by so many units of `bits`.
    FunnelShift {
        bits: u8,
    },
    Convert {
        saturates: bool,
    },
    /// The first argument.
    Identity,
    Other,
}

/// A work-item function, such as `get_local_id`. Those up to `GlobalOffset` take a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    LocalId,
    GlobalId,
    GroupId,
    LocalSize,
    EnqueuedLocalSize,
    GlobalSize,
    GroupCount,
    GlobalOffset,
    Dimensions,
    LocalLinearId,
    GlobalLinearId,
    /// The work-item's number within its sub-group.
    Lane,
    /// A mask of lanes, or what the work-item reads from one without asking any other.
    LaneMask,
    SubGroupId,
    SubGroupSize,
    MaxSubGroupSize,
    SubGroupCount,
}

/// A function through which the work-items of a group or sub-group work together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Collective {
    pub scope: Scope,
    pub operation: CollectiveOperation,
    /// It works among whichever lanes are active. Otherwise all of `scope` must make the call.
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CollectiveOperation {
    /// `all` or `any`.
    Vote,
    /// The last argument names the source.
    Broadcast,
    Reduce,
    Scan,
    Shuffle(Shuffle),
    BlockRead,
    BlockWrite,
    /// Reserves or commits packets of a pipe.
    Pipe,
    /// Ballots, elections and rotations.
    Other,
}

/// How the last argument of a shuffle names the lane that is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    Index,
    Xor,
    Down,
    Up,
}

/// The shape of a `vload` or `vstore`, in elements of the pointer's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    pub lanes: u8,
    /// What the offset is multiplied by.
    pub stride: u8,
    pub alignment: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    pub operation: AtomicOperation,
    /// One of C11's, which order other accesses unless they are told to be relaxed.
    pub is_c11: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOperation {
    Add,
    Subtract,
    Increment,
    Decrement,
    And,
    Or,
    Xor,
    Min,
    Max,
    Exchange,
    /// C11's form takes a pointer to the expected value, and updates that if it fails.
    CompareExchange,
    Load,
    Store,
    /// A plain store to an atomic object.
    Initialize,
    TestAndSet,
    Clear,
}

/// Which work-items get the same result from one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agreement {
    /// Those of the scope that pass the same arguments.
    GivenArguments(Scope),
    /// All of the scope, whatever each one passes.
    Always(Scope),
}

impl Effect {
    /// The work-items that take part in a call, if there is more than the caller.
    pub fn participants(self) -> Option<Scope> {
        match self {
            Self::Barrier(scope) | Self::Collective(Collective { scope, .. }) => Some(scope),
            Self::AsyncCopy | Self::AsyncWait => Some(Scope::WorkGroup),
            _ => None,
        }
    }

    /// Whether every work-item of the group must make the call.
    pub fn is_for_group(self) -> bool {
        self.participants() == Some(Scope::WorkGroup)
    }

    /// Whether the call depends on how a group is divided into sub-groups.
    pub fn involves_sub_groups(self) -> bool {
        use Query::{Lane, LaneMask, MaxSubGroupSize, SubGroupCount, SubGroupId, SubGroupSize};
        matches!(
            self,
            Self::Query(
                Lane | LaneMask | SubGroupId | SubGroupSize | MaxSubGroupSize | SubGroupCount
            )
        ) || self.participants() == Some(Scope::SubGroup)
    }

    /// Whether the call may be repeated, or left out if its result is not needed.
    pub fn is_pure(self) -> bool {
        matches!(self, Self::Pure(_) | Self::Query(_) | Self::ImageQuery | Self::ToSpace)
    }

    /// For [`Self::ReadImage`], given that the kernel cannot write the image.
    pub fn agreement(self) -> Agreement {
        use CollectiveOperation::{Broadcast, Reduce, Vote};
        match self {
            Self::Pure(_) | Self::ImageQuery | Self::ReadImage => {
                Agreement::GivenArguments(Scope::Launch)
            }
            Self::Query(query) => Agreement::GivenArguments(query.scope()),
            Self::Collective(Collective {
                scope,
                operation: Vote | Broadcast | Reduce,
                is_partial: false,
            }) => Agreement::Always(scope),
            _ => Agreement::Always(Scope::WorkItem),
        }
    }
}

impl Query {
    /// The work-items that get the same answer. The last group of a launch, and the last sub-group
    /// of a group, may be smaller than the others.
    pub fn scope(self) -> Scope {
        use Query::*;
        match self {
            LocalId | GlobalId | LocalLinearId | GlobalLinearId | Lane | LaneMask => {
                Scope::WorkItem
            }
            SubGroupId | SubGroupSize => Scope::SubGroup,
            GroupId | LocalSize | SubGroupCount => Scope::WorkGroup,
            EnqueuedLocalSize | GlobalSize | GroupCount | GlobalOffset | Dimensions
            | MaxSubGroupSize => Scope::Launch,
        }
    }
}

impl Transfer {
    pub const ONE: Self = Self { lanes: 1, stride: 1, alignment: 1 };
}

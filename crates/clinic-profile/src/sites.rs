//! A traced kernel, and what the events in its log mean.

use rustc_hash::FxHashMap;

use crate::{Line, Listing, Work};

/// A kernel's twin that logs its path. It takes two further arguments, as [`crate::Tracer`] says.
pub struct TracedKernel {
    pub name: String,
    /// To be built with the kernel's own options. It includes no file, prints nothing and writes no image.
    pub source: Vec<u8>,
    /// For each parameter, whether it points to global memory, and whether the kernel may write there.
    pub buffers: Vec<bool>,
    pub written: Vec<bool>,
    pub listing: Listing,
    /// What the kernel does that is not counted.
    pub gaps: Vec<String>,
    /// A work-item may wait in a loop for another work-group.
    pub may_spin: bool,
    /// For the site of each store whose address depends on atomic operations, the sites of those.
    pub(crate) claimed_by: FxHashMap<usize, Vec<usize>>,
    pub(crate) lines: Vec<Line>,
    /// In the order in which a warp that has diverged runs them: a function before its callers, and
    /// a loop's body before its condition.
    pub(crate) sites: Vec<Site>,
    /// For each run of statements without a branch, the work of each of its lines.
    pub(crate) blocks: Vec<Vec<(usize, Work)>>,
}

/// A place where a work-item logs an event.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    /// An index into [`TracedKernel::lines`].
    pub(crate) line: usize,
    pub(crate) kind: SiteKind,
    /// The block that the event stands for.
    pub(crate) block: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SiteKind {
    /// The start of a block, or a call.
    Mark,
    /// A condition has been evaluated.
    Branch,
    Barrier,
    Access(Access),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Access {
    pub(crate) memory: Memory,
    pub(crate) action: Action,
    /// In bytes.
    pub(crate) size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Memory {
    Global,
    Local,
    Constant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Read,
    Write,
    /// A read and a write, which are two requests.
    Update,
    Atomic,
}

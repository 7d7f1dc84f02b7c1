//! The commands that an application puts into its queues.

use std::ops::Range;

use clinic_analysis::footprint::Grid;
use opencl_sys::CL_INVALID_EVENT;
use smallvec::SmallVec;

use crate::{EventId, Held, KernelId, MemoryId, QueueId, Result, Topics};

/// One for each dimension.
pub type Sizes = SmallVec<[usize; 3]>;

/// A tool may pass a command on with other `waits`, with an event, or as another [`Launch`].
#[derive(Clone, Debug)]
pub struct Command {
    pub queue: QueueId,
    pub action: Action,
    pub waits: Vec<EventId>,
    pub is_blocking: bool,
    pub wants_event: bool,
}

/// As in OpenCL, the first of three sizes counts pixels if an image takes part, and otherwise bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Launch(Launch),
    /// A read, a write or a copy.
    Copy {
        from: Location,
        to: Location,
        size: [usize; 3],
    },
    Fill {
        to: Location,
        size: [usize; 3],
    },
    Map {
        at: Location,
        size: [usize; 3],
        flags: u64,
    },
    /// Shared virtual memory has no object.
    Unmap {
        memory: Option<MemoryId>,
        address: usize,
    },
    Migrate(Vec<MemoryId>),
    /// Frees the allocations at these addresses.
    Free(Vec<usize>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    pub kernel: KernelId,
    pub range: NdRange,
}

/// Each list has a size for every dimension, or is empty if it was not given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: Sizes,
    pub global: Sizes,
    pub local: Sizes,
}

/// Where a box of bytes or pixels begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub storage: Storage,
    pub origin: [usize; 3],
    /// The bytes from one row to the next, and from one slice to the next. 0 means that they are packed.
    pub pitches: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Buffer(MemoryId),
    Image(MemoryId),
    /// The host's own memory, or an [allocation](crate::Model::allocation_at).
    Address(usize),
}

/// A command that the driver has accepted.
#[derive(Clone, Debug, Default)]
pub struct Enqueued {
    /// `None` unless [`Command::wants_event`] was set.
    pub event: Option<Held<EventId>>,
    /// A tool that needs [`Topics::EVENTS`] may give the application a later event than the command's
    /// own, and put that one here. Queries of the command's type and times then go to it.
    pub replaced_event: Option<Held<EventId>>,
    /// Where a buffer or an image has been mapped to, or 0.
    pub mapping: usize,
}

impl Command {
    /// The same command, for a tool that needs its event.
    pub fn with_event(&self) -> Self {
        Self { wants_event: true, ..self.clone() }
    }

    pub(crate) fn topics(&self) -> Topics {
        match self.action {
            Action::Launch(_) => Topics::LAUNCHES,
            Action::Free(_) => Topics::MEMORY,
            _ => Topics::TRANSFERS,
        }
    }
}

impl Action {
    /// The buffers and images that it names. A launch names its own through its kernel's arguments.
    pub fn memories(&self) -> SmallVec<[MemoryId; 2]> {
        match self {
            Self::Copy { from, to, .. } => from.memory().into_iter().chain(to.memory()).collect(),
            Self::Fill { to: at, .. } | Self::Map { at, .. } => at.memory().into_iter().collect(),
            Self::Unmap { memory, .. } => memory.iter().copied().collect(),
            Self::Migrate(memories) => memories[..].into(),
            Self::Launch(_) | Self::Free(_) => SmallVec::new(),
        }
    }
}

impl NdRange {
    /// Whether it has no work-items.
    pub fn is_empty(&self) -> bool {
        self.global.is_empty() || self.global.contains(&0)
    }

    /// The number of work-items. It saturates.
    pub fn items(&self) -> usize {
        self.global.iter().copied().fold(1, usize::saturating_mul)
    }

    /// The number of work-items in a group, or 1 if the driver chooses. It saturates.
    pub fn group_size(&self) -> usize {
        self.local.iter().copied().fold(1, usize::saturating_mul)
    }

    /// The same sizes, as the analysis of footprints takes them.
    pub fn grid(&self) -> Grid {
        let local = (!self.local.is_empty()).then_some(&self.local[..]);
        Grid::new(self.dimensions, &self.offset, &self.global, local)
    }
}

impl Location {
    /// The location `offset` bytes into `storage`.
    pub fn linear(storage: Storage, offset: usize) -> Self {
        Self { storage, origin: [offset, 0, 0], pitches: [0; 2] }
    }

    /// The bytes from the first of a box that begins here to its last, with the gaps between its rows.
    pub fn hull(&self, size: [usize; 3]) -> Range<usize> {
        let [width, height, depth] = size;
        let last = self.offset(size, height.saturating_sub(1), depth.saturating_sub(1));
        self.offset(size, 0, 0)..last.saturating_add(width)
    }

    /// The bytes of each row of such a box.
    pub fn rows(&self, size: [usize; 3]) -> impl Iterator<Item = Range<usize>> {
        let starts =
            (0..size[2]).flat_map(move |z| (0..size[1]).map(move |y| self.offset(size, y, z)));
        starts.map(move |start| start..start.saturating_add(size[0]))
    }

    fn offset(&self, [width, height, _]: [usize; 3], y: usize, z: usize) -> usize {
        let row = if self.pitches[0] == 0 { width } else { self.pitches[0] };
        let slice = if self.pitches[1] == 0 { row.saturating_mul(height) } else { self.pitches[1] };
        let [y, z] = [y.saturating_add(self.origin[1]), z.saturating_add(self.origin[2])];
        self.origin[0].saturating_add(y.saturating_mul(row)).saturating_add(z.saturating_mul(slice))
    }

    /// `None` for an address.
    pub fn memory(&self) -> Option<MemoryId> {
        match self.storage {
            Storage::Buffer(id) | Storage::Image(id) => Some(id),
            Storage::Address(_) => None,
        }
    }
}

impl Enqueued {
    pub fn event(&self) -> Result<&Held<EventId>> {
        self.event.as_ref().ok_or(CL_INVALID_EVENT)
    }
}

//! The calls of the `clGet...Info` functions, and the objects that they ask about.

use opencl_sys::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS};

use crate::{
    ContextId, DeviceId, EventId, KernelId, MemoryId, Object, PlatformId, ProgramId, QueueId,
    SamplerId, Sizes, Status, Topics,
};

/// A call of one of the `clGet...Info` functions.
#[derive(Clone, Debug)]
pub struct Query {
    pub subject: Subject,
    pub name: u32,
    /// The sizes that a query about sub-groups takes.
    pub input: Sizes,
    /// The size of the application's buffer.
    pub room: usize,
    /// Whether the application has passed a buffer, and a pointer for the size of the answer.
    pub has_buffer: bool,
    pub wants_size: bool,
    /// The address of the buffer, or 0.
    pub host_address: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Platform(PlatformId),
    Device(DeviceId),
    Context(ContextId),
    Queue(QueueId),
    Memory(MemoryId),
    Image(MemoryId),
    Pipe(MemoryId),
    Sampler(SamplerId),
    Program(ProgramId),
    Build(ProgramId, DeviceId),
    Kernel(KernelId),
    /// By its index.
    Parameter(KernelId, u32),
    WorkGroup(KernelId, DeviceId),
    SubGroups(KernelId, DeviceId),
    Event(EventId),
    EventTimes(EventId),
}

impl Subject {
    /// `None` for a platform or a device.
    pub fn object(self) -> Option<Object> {
        Some(match self {
            Self::Platform(_) | Self::Device(_) => return None,
            Self::Context(id) => id.into(),
            Self::Queue(id) => id.into(),
            Self::Memory(id) | Self::Image(id) | Self::Pipe(id) => id.into(),
            Self::Sampler(id) => id.into(),
            Self::Program(id) | Self::Build(id, _) => id.into(),
            Self::Kernel(id)
            | Self::Parameter(id, _)
            | Self::WorkGroup(id, _)
            | Self::SubGroups(id, _) => id.into(),
            Self::Event(id) | Self::EventTimes(id) => id.into(),
        })
    }
}

impl Query {
    pub fn new(subject: Subject, name: u32) -> Self {
        Self {
            subject,
            name,
            input: Sizes::new(),
            room: 0,
            has_buffer: false,
            wants_size: false,
            host_address: 0,
        }
    }

    /// The event whose command `answer` shows to have ended, if there is one.
    #[inline]
    pub fn ended_event(&self, answer: &[u8]) -> Option<EventId> {
        match (self.subject, self.name) {
            (Subject::Event(event), CL_EVENT_COMMAND_EXECUTION_STATUS) => {
                (Status::from_ne_bytes(*answer.first_chunk()?) <= CL_COMPLETE).then_some(event)
            }
            // Only a command that has ended has profiling times.
            (Subject::EventTimes(event), _) => Some(event),
            _ => None,
        }
    }

    pub(crate) fn topics(&self) -> Topics {
        match self.subject {
            Subject::Platform(_) | Subject::Device(_) => Topics::DEVICES,
            Subject::Context(_) => Topics::CONTEXTS,
            Subject::Queue(_) => Topics::QUEUES,
            Subject::Memory(_) | Subject::Image(_) | Subject::Pipe(_) | Subject::Sampler(_) => {
                Topics::MEMORY
            }
            Subject::Program(_)
            | Subject::Build(..)
            | Subject::Kernel(_)
            | Subject::Parameter(..)
            | Subject::SubGroups(..) => Topics::PROGRAMS,
            // Applications ask this before each launch, which must cost nothing unless a tool watches.
            Subject::WorkGroup(..) => Topics::LAUNCHES,
            // An application may wait by polling an event.
            Subject::Event(_) => Topics::EVENTS | Topics::WAITS,
            Subject::EventTimes(_) => Topics::EVENTS,
        }
    }
}

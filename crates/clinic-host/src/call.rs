//! An application's calls, and the driver's replies, as typed values.

use std::borrow::Cow;
use std::ffi::CStr;
use std::ops::Range;

use crate::model::Argument;
use crate::{
    Command, ContextId, DeviceId, Enqueued, EventId, KernelId, MemoryId, Object, PlatformId,
    ProgramId, QueueId, SamplerId, Sizes, Status, Topics,
};

/// What a call asks for. Functions that ask for the same thing share a variant.
#[derive(Clone, Debug)]
pub enum Call<'a> {
    CreateContext,
    CreateQueue(&'a QueueRequest),
    CreateMemory(MemoryRequest),
    CreateProgram {
        context: ContextId,
        is_source: bool,
    },
    /// Without a name, all of the program's kernels.
    CreateKernels {
        program: ProgramId,
        name: Option<&'a CStr>,
    },
    CloneKernel(KernelId),
    CreateUserEvent(ContextId),
    Retain(Object),
    Release(Object),
    /// Of shared virtual or unified memory.
    Allocate {
        context: ContextId,
        size: usize,
    },
    Free {
        address: usize,
        may_wait: bool,
    },

    /// The time is by [`clinic_protocol::nanoseconds_now`], and includes repairs.
    Build {
        request: BuildRequest<'a>,
        time: Range<u64>,
    },
    Link {
        request: LinkRequest<'a>,
        time: Range<u64>,
    },
    SetArgument {
        kernel: KernelId,
        index: u32,
        argument: &'a Argument,
    },
    SetExecutionInfo {
        kernel: KernelId,
        name: u32,
        value: &'a [u8],
    },
    SetQueueProperties {
        queue: QueueId,
        bits: u64,
        enables: bool,
    },

    Enqueue(&'a Command),
    /// Without `waits`, it waits for all earlier commands of its queue. A barrier holds up later ones.
    Marker {
        queue: QueueId,
        waits: &'a [EventId],
        is_barrier: bool,
    },
    /// Into a command buffer, which may run it at any later time.
    RecordLaunch(KernelId),
    SetUserEvent {
        event: EventId,
        status: Status,
    },
    Flush(QueueId),
    Finish(QueueId),
    Wait(&'a [EventId]),

    Query(&'a Query),
    /// The application has got the address of an extension's function. Unless that is hooked, its
    /// calls go unseen.
    FindFunction {
        name: &'a str,
        is_hooked: bool,
    },
    /// Its arguments contradict each other, so it went to the driver as it was.
    Malformed,
}

/// What a call that has succeeded gives the application.
#[derive(Clone, Copy, Debug)]
pub enum Reply<'a> {
    Nothing,
    Created(&'a [Object]),
    Address(usize),
    Enqueued(&'a Enqueued),
    /// Empty if the application asked only for the size of the answer.
    Answer(&'a [u8]),
}

#[derive(Clone, Debug, Default)]
pub struct QueueRequest {
    pub context: ContextId,
    pub device: DeviceId,
    /// The bits of `CL_QUEUE_PROPERTIES`.
    pub properties: u64,
    /// The application's list of properties with its final 0, if it gave one.
    pub list: Vec<u64>,
}

#[derive(Clone, Debug)]
pub struct MemoryRequest {
    pub flags: u64,
    /// 0 for none.
    pub host_address: usize,
    pub layout: MemoryLayout,
}

#[derive(Clone, Debug)]
pub enum MemoryLayout {
    Buffer { context: ContextId, size: usize },
    SubBuffer { parent: MemoryId, offset: usize, size: usize },
    Image { context: ContextId },
    Pipe { context: ContextId },
}

#[derive(Clone, Copy, Debug)]
pub struct BuildRequest<'a> {
    pub step: BuildStep<'a>,
    pub program: ProgramId,
    /// None means all of the program's.
    pub devices: &'a [DeviceId],
    pub options: Option<&'a CStr>,
}

#[derive(Clone, Copy, Debug)]
pub enum BuildStep<'a> {
    Build,
    Compile(&'a [Header<'a>]),
}

#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    pub name: &'a CStr,
    pub program: ProgramId,
}

#[derive(Clone, Copy, Debug)]
pub struct LinkRequest<'a> {
    pub context: ContextId,
    /// None means all of the context's.
    pub devices: &'a [DeviceId],
    pub options: Option<&'a CStr>,
    pub inputs: &'a [ProgramId],
}

/// A call of one of the `clGet...Info` functions.
#[derive(Clone, Debug)]
pub struct Query {
    pub subject: Subject,
    pub name: u32,
    /// The sizes that a query about sub-groups takes.
    pub input: Sizes,
    /// The size of the application's buffer.
    pub room: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Platform(PlatformId),
    Device(DeviceId),
    Context(ContextId),
    Queue(QueueId),
    Memory(MemoryId),
    Image(MemoryId),
    Sampler(SamplerId),
    Program(ProgramId),
    Build(ProgramId, DeviceId),
    Kernel(KernelId),
    WorkGroup(KernelId, DeviceId),
    SubGroups(KernelId, DeviceId),
    Event(EventId),
    EventTimes(EventId),
}

impl Call<'_> {
    /// The tools that have asked for any of these are shown the call.
    pub fn topics(&self) -> Topics {
        match self {
            Self::CreateContext => Topics::CONTEXTS,
            Self::CreateQueue(_) | Self::SetQueueProperties { .. } => Topics::QUEUES,
            Self::CreateMemory(_) | Self::Allocate { .. } | Self::Free { .. } => Topics::MEMORY,
            Self::CreateProgram { .. }
            | Self::CreateKernels { .. }
            | Self::CloneKernel(_)
            | Self::Build { .. }
            | Self::Link { .. } => Topics::PROGRAMS,
            Self::Retain(object) | Self::Release(object) => match object {
                Object::Context(_) => Topics::CONTEXTS,
                Object::Queue(_) => Topics::QUEUES,
                Object::Memory(_) => Topics::MEMORY,
                Object::Program(_) | Object::Kernel(_) => Topics::PROGRAMS,
                Object::Event(_) => Topics::EVENTS,
            },
            Self::SetArgument { .. } | Self::SetExecutionInfo { .. } => Topics::ARGUMENTS,
            Self::Enqueue(command) => command.topics(),
            Self::RecordLaunch(_) => Topics::LAUNCHES,
            Self::CreateUserEvent(_) | Self::SetUserEvent { .. } | Self::Marker { .. } => {
                Topics::EVENTS
            }
            Self::Flush(_) | Self::Finish(_) | Self::Wait(_) => Topics::WAITS,
            Self::Query(query) => query.topics(),
            Self::FindFunction { .. } => Topics::EXTENSIONS | Topics::ARGUMENTS,
            Self::Malformed => Topics::all(),
        }
    }

    /// Whether the application may take commands to have ended once the call returns.
    pub(crate) fn may_wait(&self) -> bool {
        match self {
            Self::Finish(_) | Self::Wait(_) => true,
            Self::Release(object) => matches!(object, Object::Queue(_) | Object::Context(_)),
            Self::Free { may_wait, .. } => *may_wait,
            Self::Enqueue(command) => command.is_blocking,
            _ => false,
        }
    }
}

impl BuildRequest<'_> {
    pub fn options_text(&self) -> Cow<'_, str> {
        self.options.unwrap_or_default().to_string_lossy()
    }

    pub fn is_for(&self, device: DeviceId) -> bool {
        self.devices.is_empty() || self.devices.contains(&device)
    }
}

impl Query {
    pub fn new(subject: Subject, name: u32) -> Self {
        Self { subject, name, input: Sizes::new(), room: 0 }
    }

    pub(crate) fn topics(&self) -> Topics {
        match self.subject {
            Subject::Platform(_) | Subject::Device(_) => Topics::DEVICES,
            Subject::Context(_) => Topics::CONTEXTS,
            Subject::Queue(_) => Topics::QUEUES,
            Subject::Memory(_) | Subject::Image(_) | Subject::Sampler(_) => Topics::MEMORY,
            Subject::Program(_)
            | Subject::Build(..)
            | Subject::Kernel(_)
            | Subject::SubGroups(..) => Topics::PROGRAMS,
            // Applications ask this before each launch, which must cost nothing unless a tool watches.
            Subject::WorkGroup(..) => Topics::LAUNCHES,
            Subject::Event(_) | Subject::EventTimes(_) => Topics::EVENTS,
        }
    }
}

//! An application's calls, and the driver's replies, as typed values.

use std::ffi::CStr;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::model::Argument;
use crate::{
    Action, BuildRequest, Command, ContextId, ContextRequest, DeviceId, DevicesRequest, Enqueued,
    EventId, KernelId, LinkRequest, ListRequest, MemoryId, MemoryLayout, MemoryRequest, Object,
    PlatformId, ProgramId, Query, QueueId, QueueRequest, Status, Subject, Topics,
};

/// What a call asks for. Functions that ask for the same thing share a variant.
#[derive(Clone, Debug)]
pub enum Call<'a> {
    ListPlatforms(ListRequest),
    ListDevices(DevicesRequest),
    CreateContext(&'a ContextRequest),
    CreateQueue(&'a QueueRequest),
    CreateMemory(MemoryRequest),
    CreateSampler(ContextId),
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
    /// From a sync object of OpenGL's or EGL's.
    ImportEvent(ContextId),
    Retain(Object),
    Release(Object),
    /// An allocation of shared virtual or unified memory.
    Allocate {
        context: ContextId,
        size: usize,
        /// The `cl_svm_mem_flags`, or 0 for unified memory.
        flags: u64,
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
    /// A command of which only the order is known, such as a native kernel. It may use `memories` in any way.
    OtherCommand {
        queue: QueueId,
        waits: &'a [EventId],
        memories: &'a [MemoryId],
    },
    /// Records a launch in a command buffer, which may run it at any later time.
    RecordLaunch(KernelId),
    SetUserEvent {
        event: EventId,
        status: Status,
    },
    /// Sets a callback that runs when the event reaches `status`.
    SetCallback {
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
    /// A call that changes nothing in the model, with the objects that it names.
    Other(&'a [Object]),
    /// Its arguments contradict each other, so it went to the driver as it was.
    Malformed,
}

/// What a call that has succeeded gives the application.
#[derive(Clone, Copy, Debug)]
pub enum Reply<'a> {
    Nothing,
    Created(&'a [Object]),
    Platforms(&'a [PlatformId]),
    Devices(&'a [DeviceId]),
    Address(usize),
    Enqueued(&'a Enqueued),
    /// Empty if the application asked only for the size of the answer.
    Answer(&'a [u8]),
}

impl Call<'_> {
    /// The memory objects that may change from now on without a command that Clinic sees.
    pub fn lent_memories(&self) -> SmallVec<[MemoryId; 2]> {
        use opencl_sys::{CL_MEM_PROPERTIES, CL_MEM_TYPE};
        match *self {
            Self::OtherCommand { memories, .. } => memories.into(),
            // A vendor's query may export the buffer's address, or its file descriptor.
            Self::Query(query)
                if let Subject::Memory(id) = query.subject
                    && !(CL_MEM_TYPE..=CL_MEM_PROPERTIES).contains(&query.name) =>
            {
                smallvec![id]
            }
            _ => SmallVec::new(),
        }
    }

    /// Whether it asks for an unhooked function of an extension that may write or export a buffer.
    pub fn finds_unseen_writer(&self) -> bool {
        let words = ["Buffer", "Image", "File", "MemObj"];
        matches!(self, Self::FindFunction { name, is_hooked: false } if words.iter().any(|it| name.contains(it)))
    }

    /// The tools that have asked for any of these are shown the call.
    pub fn topics(&self) -> Topics {
        match self {
            Self::ListPlatforms(_) | Self::ListDevices(_) => Topics::DEVICES,
            Self::CreateContext(_) => Topics::CONTEXTS,
            Self::CreateQueue(_) | Self::SetQueueProperties { .. } => Topics::QUEUES,
            Self::CreateMemory(_)
            | Self::CreateSampler(_)
            | Self::Allocate { .. }
            | Self::Free { .. } => Topics::MEMORY,
            Self::CreateProgram { .. }
            | Self::CreateKernels { .. }
            | Self::CloneKernel(_)
            | Self::Build { .. }
            | Self::Link { .. } => Topics::PROGRAMS,
            Self::Retain(object) | Self::Release(object) => match object {
                Object::Context(_) => Topics::CONTEXTS,
                Object::Queue(_) => Topics::QUEUES,
                Object::Memory(_) | Object::Sampler(_) => Topics::MEMORY,
                Object::Program(_) | Object::Kernel(_) => Topics::PROGRAMS,
                Object::Event(_) => Topics::EVENTS,
            },
            Self::SetArgument { .. } | Self::SetExecutionInfo { .. } => Topics::ARGUMENTS,
            Self::Enqueue(command) => command.topics(),
            Self::RecordLaunch(_) => Topics::LAUNCHES,
            Self::CreateUserEvent(_) | Self::ImportEvent(_) | Self::SetUserEvent { .. } => {
                Topics::EVENTS
            }
            Self::Marker { .. } | Self::SetCallback { .. } => Topics::EVENTS | Topics::WAITS,
            Self::OtherCommand { .. } => Topics::TRANSFERS | Topics::EVENTS,
            Self::Flush(_) | Self::Finish(_) | Self::Wait(_) => Topics::WAITS,
            Self::Query(query) => query.topics(),
            Self::FindFunction { .. } => Topics::EXTENSIONS | Topics::ARGUMENTS,
            Self::Other(_) | Self::Malformed => Topics::all(),
        }
    }

    /// The handles that the call names. The value of a kernel's argument is not among them, since only
    /// the kernel's signature tells whether it is one.
    pub fn objects(&self) -> SmallVec<[Object; 4]> {
        fn each<H: Copy + Into<Object>>(ids: &[H]) -> impl Iterator<Item = Object> {
            ids.iter().map(|&id| id.into())
        }
        let in_queue =
            |queue: QueueId, waits| [queue.into()].into_iter().chain(each::<EventId>(waits));
        match *self {
            Self::CreateQueue(&QueueRequest { context, .. })
            | Self::CreateSampler(context)
            | Self::CreateProgram { context, .. }
            | Self::CreateUserEvent(context)
            | Self::ImportEvent(context)
            | Self::Allocate { context, .. } => smallvec![context.into()],
            Self::CreateMemory(ref request) => match request.layout {
                MemoryLayout::SubBuffer { parent, .. } => smallvec![parent.into()],
                MemoryLayout::Image { context, shape, .. } => {
                    let parent = shape.and_then(|shape| shape.parent).map(Object::from);
                    [context.into()].into_iter().chain(parent).collect()
                }
                MemoryLayout::Buffer { context, .. }
                | MemoryLayout::Pipe { context, .. }
                | MemoryLayout::Imported { context } => smallvec![context.into()],
            },
            Self::CreateKernels { program, .. } => smallvec![program.into()],
            Self::CloneKernel(kernel)
            | Self::SetArgument { kernel, .. }
            | Self::SetExecutionInfo { kernel, .. }
            | Self::RecordLaunch(kernel) => smallvec![kernel.into()],
            Self::Retain(object) | Self::Release(object) => smallvec![object],
            Self::Build { request, .. } => {
                let headers = request.headers().iter().map(|it| it.program);
                [request.program].into_iter().chain(headers).map(Object::from).collect()
            }
            Self::Link { request, .. } => {
                [request.context.into()].into_iter().chain(each(request.inputs)).collect()
            }
            Self::SetQueueProperties { queue, .. } | Self::Flush(queue) | Self::Finish(queue) => {
                smallvec![queue.into()]
            }
            Self::Enqueue(command) => {
                let kernel = match &command.action {
                    Action::Launch(launch) => Some(launch.kernel.into()),
                    _ => None,
                };
                let memories = command.action.memories().into_iter().map(Object::from);
                in_queue(command.queue, &command.waits).chain(kernel).chain(memories).collect()
            }
            Self::Marker { queue, waits, .. } => in_queue(queue, waits).collect(),
            Self::OtherCommand { queue, waits, memories } => {
                in_queue(queue, waits).chain(each(memories)).collect()
            }
            Self::SetUserEvent { event, .. } | Self::SetCallback { event, .. } => {
                smallvec![event.into()]
            }
            Self::Wait(events) => each(events).collect(),
            Self::Query(query) => query.subject.object().into_iter().collect(),
            Self::Other(objects) => objects.into(),
            Self::ListPlatforms(_)
            | Self::ListDevices(_)
            | Self::CreateContext(_)
            | Self::Free { .. }
            | Self::FindFunction { .. }
            | Self::Malformed => SmallVec::new(),
        }
    }

    /// Whether the application may assume that commands have ended once the call returns.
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

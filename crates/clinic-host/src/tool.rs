//! The one interface between the model and the tools.

use std::sync::Arc;

use crate::model::{Argument, Arguments, KernelRecord, MemoryRecord, QueueRecord};
use crate::{
    ArgumentRequest, Call, Caller, Command, ContextId, ContextRequest, DeviceId, DevicesRequest,
    Driver, Enqueued, EventId, KernelId, ListRequest, MemoryId, Model, PlatformId, Query, QueueId,
    QueueRequest, Reply, Result, Status,
};

bitflags::bitflags! {
    /// Families of calls. Those that no tool asks for are not hooked, and their objects not tracked.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Topics: u16 {
        /// Lists of platforms and devices, and queries about them.
        const DEVICES = 1 << 0;
        const CONTEXTS = 1 << 1;
        const QUEUES = 1 << 2;
        /// Buffers, images, pipes, samplers and allocations.
        const MEMORY = 1 << 3;
        /// Programs, builds and kernels. Repairs need them, so they are always tracked.
        const PROGRAMS = 1 << 4;
        const ARGUMENTS = 1 << 5;
        const LAUNCHES = 1 << 6;
        /// Reads, writes, copies, fills, maps and migrations.
        const TRANSFERS = 1 << 7;
        /// Events, markers and barriers.
        const EVENTS = 1 << 8;
        /// Flushes, waits, polls, markers, callbacks and [checkpoints](Tool::checkpoint).
        const WAITS = 1 << 9;
        /// Requests for the functions of extensions.
        const EXTENSIONS = 1 << 10;
    }
}

/// The three times at which a tool can be shown a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// In [`Tool::admit`].
    Admit,
    /// In the methods that take a [`Next`].
    Intercept,
    /// In [`Tool::observe`].
    Observe,
}

/// A call that comes with every launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// `clSetKernelArg`.
    Argument,
    Launch(KernelId),
}

/// Passes a request on to the later tools, and then to the driver. That may run the application's
/// callbacks, so hold no lock meanwhile.
pub type Next<'a, Request, Reply> = &'a dyn Fn(&Request) -> Result<Reply>;

/// Something that watches an application. Every method but the first is optional, and is called only
/// for the tool's topics, on any thread.
///
/// If a method panics, the user is told and the call goes on as if the tool were not there.
pub trait Tool: Send + Sync {
    /// Asked once.
    fn topics(&self) -> Topics;

    /// The subset of its topics that it acts on at this stage. A tool that every run has should name no more
    /// than it needs, since each topic adds to the time of a launch. Asked once.
    fn topics_at(&self, _stage: Stage) -> Topics {
        self.topics()
    }

    /// Whether the tool need not see this call, provided that the driver accepts it. If no tool needs to, the
    /// call takes the fast path. Tools see it then only if the driver refuses it, and their first `next`
    /// returns that refusal. This must not call the driver.
    fn can_miss(&self, _cx: &CallContext, _routine: Routine) -> bool {
        false
    }

    /// A launch that the tool has missed has given the application an event.
    fn missed_event(&self, _cx: &CallContext, _queue: QueueId) {}

    /// A call has arrived, and neither the model nor the driver has seen it. Its [objects](Call::objects)
    /// may be dead. An error refuses the call: the application gets that status, and tools observe it.
    fn admit(&self, _cx: &CallContext, _call: &Call) -> Result<()> {
        Ok(())
    }

    /// A call is about to return to the application, and the model has its effect.
    fn observe(&self, _cx: &CallContext, _call: &Call, _result: Result<Reply>) {}

    /// Stands between a command and the driver. A tool may try `next` again after a failure.
    fn enqueue(
        &self,
        _cx: &CallContext,
        command: &Command,
        next: Next<Command, Enqueued>,
    ) -> Result<Enqueued> {
        next(command)
    }

    /// The same for a new queue, to which a tool may give other `properties`.
    fn create_queue(
        &self,
        _cx: &CallContext,
        request: &QueueRequest,
        next: Next<QueueRequest, QueueId>,
    ) -> Result<QueueId> {
        next(request)
    }

    /// The same for a new context.
    fn create_context(
        &self,
        _cx: &CallContext,
        request: &ContextRequest,
        next: Next<ContextRequest, ContextId>,
    ) -> Result<ContextId> {
        next(request)
    }

    /// The same for `clSetKernelArg`. The reply is the argument as the driver took it.
    fn set_argument(
        &self,
        _cx: &CallContext,
        request: &ArgumentRequest,
        next: Next<ArgumentRequest, Argument>,
    ) -> Result<Argument> {
        next(request)
    }

    /// The same for the list of platforms. The reply has them all, whatever room the application has.
    fn list_platforms(
        &self,
        _cx: &CallContext,
        request: &ListRequest,
        next: Next<ListRequest, Vec<PlatformId>>,
    ) -> Result<Vec<PlatformId>> {
        next(request)
    }

    /// The same for a list of devices.
    fn list_devices(
        &self,
        _cx: &CallContext,
        request: &DevicesRequest,
        next: Next<DevicesRequest, Vec<DeviceId>>,
    ) -> Result<Vec<DeviceId>> {
        next(request)
    }

    /// Answers a query in the driver's place. The first tool that does so is the only one.
    fn answer(&self, _cx: &CallContext, _query: &Query) -> Option<Result<Vec<u8>>> {
        None
    }

    /// Gives an answer that fits in place of `whole`, for which the application's buffer is too small.
    fn shorten(&self, _cx: &CallContext, _query: &Query, _whole: &[u8]) -> Option<Vec<u8>> {
        None
    }

    /// The application's callback for an event is next. Unlike a checkpoint, this also comes in the middle
    /// of a tool's work, so it must not call the driver.
    fn before_callback(&self, _model: &Model, _event: EventId, _status: Status) {}

    /// The application is about to learn that commands have ended. Its next step may be to crash, so
    /// this is the time to collect their results. The caller is never [`Caller::Tool`].
    fn checkpoint(&self, _model: &Model, _checkpoint: Checkpoint, _caller: Caller) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checkpoint {
    /// A wait or a blocking transfer has returned.
    Wait,
    /// A query has shown that a command has ended.
    Poll,
    /// The callback of an event that has ended in this status is next. The driver may keep the event
    /// locked meanwhile.
    Callback(EventId, Status),
    /// A process that has enqueued a hooked command is ending, and that may still be running. This may
    /// come more than once.
    Exit,
}

/// The circumstances of one call.
pub struct CallContext<'a> {
    /// The name of the OpenCL function.
    pub function: &'static str,
    pub caller: Caller,
    /// What a tool does through this, no tool sees.
    pub driver: &'static dyn Driver,
    pub model: &'a Model,
}

/// An object may have been created in a way that is not hooked, as by sharing with OpenGL. So where the model
/// has no record, these make a temporary one from the driver's answers.
impl CallContext<'_> {
    pub fn queue(&self, id: QueueId) -> Option<Arc<QueueRecord>> {
        self.model.get(id).or_else(|| QueueRecord::describe(self.driver, id).map(Arc::new))
    }

    pub fn memory(&self, id: MemoryId) -> Option<Arc<MemoryRecord>> {
        self.model.get(id).or_else(|| MemoryRecord::describe(self.driver, id).map(Arc::new))
    }

    pub fn kernel(&self, id: KernelId) -> Arc<KernelRecord> {
        self.model.get(id).unwrap_or_else(|| Arc::new(KernelRecord::new(self.driver, id, None)))
    }

    /// Whether the application can set arguments in a way that Clinic does not see.
    pub fn has_unseen_arguments(&self) -> bool {
        self.model.has_unhooked_setter()
    }

    /// What is known to be set on `kernel`: nothing, if the application can set arguments unseen.
    pub fn arguments(&self, kernel: &KernelRecord) -> Arguments {
        if self.model.has_unhooked_setter() { Arguments::default() } else { kernel.arguments() }
    }
}

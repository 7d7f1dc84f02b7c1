//! Takes each call to the model, to the tools and to the driver, in the order that is safe for it.
//!
//! Whatever a tool does, panics included, a request that the driver has accepted is never repeated, and one
//! that it has not seen still reaches it.

mod fast_path;
mod programs;
mod queries;

use std::cell::RefCell;

use opencl_sys::CL_COMPLETE;

pub use self::fast_path::FastPath;
use self::fast_path::FastPathTools;
pub use self::queries::Answer;
use crate::model::{Argument, Pinned};
use crate::{
    Action, ArgumentRequest, Call, CallContext, Caller, Checkpoint, Command, ContextId,
    ContextRequest, DeviceId, DevicesRequest, Driver, Enqueued, EventId, Launcher, ListRequest,
    Model, Next, Object, PlatformId, QueueId, QueueRequest, Reply, Result, Stage, Status, Tool,
    Topics, guarded,
};

/// All that Clinic knows of one process.
pub struct Host {
    launcher: Launcher,
    model: Model,
    tools: Vec<Subscriber>,
    topics: Topics,
    /// For each stage, the union of all tools' topics.
    topics_at: [Topics; 3],
    fast_path_tools: FastPathTools,
}

struct Subscriber {
    topics: Topics,
    topics_at: [Topics; 3],
    tool: Box<dyn Tool>,
}

/// Deals with one call.
pub struct Dispatcher<'a> {
    host: &'a Host,
    cx: CallContext<'a>,
}

/// One of the methods of [`Tool`] that take a [`Next`].
type Interceptor<Q, R> = fn(&dyn Tool, &CallContext, &Q, Next<Q, R>) -> Result<R>;

impl Host {
    /// The first tool is the nearest to the application, and the last to the driver.
    pub fn new(launcher: Launcher, tools: Vec<Box<dyn Tool>>) -> Self {
        const STAGES: [Stage; 3] = [Stage::Admit, Stage::Intercept, Stage::Observe];
        let subscribe = |tool: Box<dyn Tool>| Subscriber {
            topics: tool.topics(),
            topics_at: STAGES.map(|stage| tool.topics_at(stage)),
            tool,
        };
        let tools: Vec<_> = tools.into_iter().map(subscribe).collect();
        let topics = tools.iter().fold(Topics::PROGRAMS, |topics, it| topics | it.topics);
        let topics_at =
            STAGES.map(|stage| tools.iter().map(|it| it.topics_at[stage as usize]).collect());
        let fast_path_tools = FastPathTools::among(&tools);
        Self { launcher, model: Model::default(), tools, topics, topics_at, fast_path_tools }
    }

    /// The calls that must be hooked.
    pub fn topics(&self) -> Topics {
        self.topics
    }

    pub fn launcher(&self) -> &Launcher {
        &self.launcher
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    #[inline]
    pub fn dispatcher(
        &self,
        driver: &'static dyn Driver,
        function: &'static str,
    ) -> Dispatcher<'_> {
        let cx = CallContext { function, caller: Caller::current(), driver, model: &self.model };
        Dispatcher { host: self, cx }
    }

    /// An application may release an event before its callback comes, and still ask about it there.
    pub fn expect_callback(&self, event: EventId) -> Pinned<'_> {
        self.model.pin(event.into())
    }

    /// Runs the application's callback for an event that has got to `status`.
    pub fn run_event_callback(&self, event: EventId, status: Status, callback: impl FnOnce()) {
        for tool in self.subscribers(Topics::WAITS) {
            as_tool(|| tool.before_callback(&self.model, event, status));
        }
        if status <= CL_COMPLETE {
            self.checkpoint(Checkpoint::Callback(event, status));
        }
        self.run_callback(callback);
    }

    /// Runs any other callback of the application's that the driver has called.
    pub fn run_callback(&self, callback: impl FnOnce()) {
        match Caller::current() {
            Caller::Tool => callback(),
            Caller::Application | Caller::Callback => Caller::Callback.during(callback),
        }
    }

    pub fn exit(&self) {
        self.checkpoint(Checkpoint::Exit);
    }

    fn checkpoint(&self, checkpoint: Checkpoint) {
        let caller = Caller::current();
        if caller != Caller::Tool {
            for tool in self.subscribers(Topics::WAITS) {
                as_tool(|| tool.checkpoint(&self.model, checkpoint, caller));
            }
        }
    }

    fn subscribers(&self, topics: Topics) -> impl Iterator<Item = &dyn Tool> {
        self.tools.iter().filter(move |it| it.topics.intersects(topics)).map(|it| &*it.tool)
    }

    /// `None` if there are none, as for most of the calls around a launch.
    #[inline]
    fn subscribers_at(
        &self,
        stage: Stage,
        topics: Topics,
    ) -> Option<impl Iterator<Item = &dyn Tool>> {
        let tools = self.tools.iter().filter(move |it| it.wants(stage, topics));
        self.topics_at[stage as usize].intersects(topics).then(|| tools.map(|it| &*it.tool))
    }
}

impl Subscriber {
    #[inline]
    fn wants(&self, stage: Stage, topics: Topics) -> bool {
        self.topics_at[stage as usize].intersects(topics)
    }
}

impl<'a> Dispatcher<'a> {
    pub fn context(&self) -> &CallContext<'a> {
        &self.cx
    }

    /// Asks the tools whether a call may go on. If one refuses, the call is recorded as having failed.
    pub fn admit(&self, call: &Call) -> Result<()> {
        let Some(mut tools) = self.host.subscribers_at(Stage::Admit, call.topics()) else {
            return Ok(());
        };
        let ask = |tool: &dyn Tool| guarded(|| tool.admit(&self.cx, call)).unwrap_or(Ok(()));
        let verdict = Caller::Tool.during(|| tools.try_for_each(ask));
        verdict.inspect_err(|&status| self.record(call, Err(status)))
    }

    /// Shows a finished call to the model and the tools. For admitted calls that have no method of their own
    /// here.
    pub fn record(&self, call: &Call, result: Result<Reply>) {
        let topics = call.topics();
        if let Ok(reply) = result {
            // An object is tracked only if its releases are hooked.
            let needed = if let Reply::Enqueued(_) = reply { Topics::EVENTS } else { topics };
            if self.host.topics.intersects(needed) {
                guarded(|| self.cx.model.apply(self.cx.driver, call, reply));
            }
        }
        if let Some(tools) = self.host.subscribers_at(Stage::Observe, topics) {
            let show = |tool: &dyn Tool| _ = guarded(|| tool.observe(&self.cx, call, result));
            Caller::Tool.during(|| tools.for_each(show));
        }
        if call.may_wait() {
            self.host.checkpoint(Checkpoint::Wait);
        }
    }

    /// Dispatches a call that returns only a status. Here and below, `pass` passes the application's call to
    /// the driver.
    pub fn forward(&self, call: &Call, pass: impl FnOnce() -> Result<()>) -> Result<()> {
        self.admit(call)?;
        let result = pass();
        self.record(call, result.map(|()| Reply::Nothing));
        result
    }

    pub fn release(&self, object: Object, pass: impl FnOnce() -> Result<()>) -> Result<()> {
        self.forward(&Call::Release(object), || {
            after_forgetting(self.cx.model.release(object), pass)
        })
    }

    pub fn free(
        &self,
        address: usize,
        may_wait: bool,
        pass: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.forward(&Call::Free { address, may_wait }, || {
            after_forgetting(self.cx.model.free(address), pass)
        })
    }

    pub fn list_platforms(
        &self,
        request: &ListRequest,
        pass: Next<ListRequest, Vec<PlatformId>>,
    ) -> Result<Vec<PlatformId>> {
        let call = Call::ListPlatforms(*request);
        let intercept: Interceptor<_, _> = |tool, cx, it, next| tool.list_platforms(cx, it, next);
        self.admit(&call)?;
        let result = self.chain(&self.host.tools, Topics::DEVICES, intercept, request, pass);
        self.record(&call, reply(&result, |all| Reply::Platforms(all)));
        result
    }

    pub fn list_devices(
        &self,
        request: &DevicesRequest,
        pass: Next<DevicesRequest, Vec<DeviceId>>,
    ) -> Result<Vec<DeviceId>> {
        let call = Call::ListDevices(*request);
        let intercept: Interceptor<_, _> = |tool, cx, it, next| tool.list_devices(cx, it, next);
        self.admit(&call)?;
        let result = self.chain(&self.host.tools, Topics::DEVICES, intercept, request, pass);
        self.record(&call, reply(&result, |all| Reply::Devices(all)));
        result
    }

    pub fn create_context(
        &self,
        request: &ContextRequest,
        pass: Next<ContextRequest, ContextId>,
    ) -> Result<ContextId> {
        let intercept: Interceptor<_, _> = |tool, cx, it, next| tool.create_context(cx, it, next);
        self.create(&Call::CreateContext(request), intercept, request, pass)
    }

    pub fn create_queue(
        &self,
        request: &QueueRequest,
        pass: Next<QueueRequest, QueueId>,
    ) -> Result<QueueId> {
        let intercept: Interceptor<_, _> = |tool, cx, it, next| tool.create_queue(cx, it, next);
        self.create(&Call::CreateQueue(request), intercept, request, pass)
    }

    /// The model and the tools are shown the argument that the driver took or, if it took none, the
    /// application's.
    pub fn set_argument(
        &self,
        request: &ArgumentRequest,
        pass: Next<ArgumentRequest, Argument>,
    ) -> Result<()> {
        let call =
            |argument| Call::SetArgument { kernel: request.kernel, index: request.index, argument };
        let intercept: Interceptor<_, _> = |tool, cx, it, next| tool.set_argument(cx, it, next);
        self.admit(&call(&request.argument))?;
        let result = self.chain(&self.host.tools, Topics::ARGUMENTS, intercept, request, pass);
        let argument = result.as_ref().unwrap_or(&request.argument);
        self.record(&call(argument), reply(&result, |_| Reply::Nothing));
        result.map(drop)
    }

    /// The result has an event only if the application wants one.
    pub fn enqueue(&self, command: &Command, pass: Next<Command, Enqueued>) -> Result<Enqueued> {
        self.admit(&Call::Enqueue(command))?;
        let freed = match &command.action {
            Action::Free(addresses) => self.cx.model.allocations_from(addresses),
            _ => Vec::new(),
        };
        let intercept: Interceptor<_, _> = |tool, cx, it, next| tool.enqueue(cx, it, next);
        let mut result = self.chain(&self.host.tools, command.topics(), intercept, command, pass);
        match &mut result {
            Ok(enqueued) if !command.wants_event => enqueued.event = None,
            Ok(enqueued) if self.host.topics.contains(Topics::EVENTS) => {
                guarded(|| self.cx.model.add_event(command.queue, enqueued));
            }
            _ => {}
        }
        self.record(&Call::Enqueue(command), reply(&result, Reply::Enqueued));
        freed.iter().filter(|_| result.is_ok()).for_each(|it| self.cx.model.forget(it));
        result
    }

    fn create<Q, H: Copy + Into<Object>>(
        &self,
        call: &Call,
        intercept: Interceptor<Q, H>,
        request: &Q,
        pass: Next<Q, H>,
    ) -> Result<H> {
        self.admit(call)?;
        let result = self.chain(&self.host.tools, call.topics(), intercept, request, pass);
        let created = result.map(|id| [id.into()]);
        self.record(call, reply(&created, |it| Reply::Created(it)));
        result
    }

    /// Passes `request` through those of `tools` that want its topics, and then to the driver.
    fn chain<Q, R: Clone>(
        &self,
        tools: &[Subscriber],
        topics: Topics,
        intercept: Interceptor<Q, R>,
        request: &Q,
        pass: Next<Q, R>,
    ) -> Result<R> {
        let Some(first) = tools.iter().position(|it| it.wants(Stage::Intercept, topics)) else {
            return self.cx.caller.during(|| pass(request));
        };
        let accepted = RefCell::new(None);
        let next = |request: &Q| {
            let result = self.chain(&tools[first + 1..], topics, intercept, request, pass);
            result.inspect(|reply| drop(accepted.replace(Some(reply.clone()))))
        };
        as_tool(|| intercept(&*tools[first].tool, &self.cx, request, &next))
            .unwrap_or_else(|| accepted.take().map_or_else(|| next(request), Ok))
    }
}

/// The records that the model has removed may hold references of Clinic's, which are released only after the
/// application's.
fn after_forgetting<T>(forgotten: T, pass: impl FnOnce() -> Result<()>) -> Result<()> {
    let result = pass();
    guarded(|| drop(forgotten));
    result
}

#[inline]
fn as_tool<T>(work: impl FnOnce() -> T) -> Option<T> {
    Caller::Tool.during(|| guarded(work))
}

fn reply<'a, T>(result: &'a Result<T>, wrap: impl FnOnce(&'a T) -> Reply<'a>) -> Result<Reply<'a>> {
    result.as_ref().map(wrap).map_err(|&status| status)
}

//! Takes each call to the model, to the tools and to the driver, in the order that is safe for it.
//!
//! Whatever a tool does, panics included, a request that the driver has accepted is not made again,
//! and one that it has not seen is.

mod programs;
mod queries;

use std::cell::RefCell;

use opencl_sys::CL_COMPLETE;

pub use self::queries::Answer;
use crate::model::Pinned;
use crate::{
    Action, Call, CallContext, Caller, Checkpoint, Command, Driver, Enqueued, EventId, Launcher,
    Model, Next, Object, QueueId, QueueRequest, Reply, Result, Status, Tool, Topics, guarded,
};

/// All that Clinic knows of one process.
pub struct Host {
    launcher: Launcher,
    model: Model,
    tools: Vec<Subscriber>,
    topics: Topics,
}

struct Subscriber {
    topics: Topics,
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
        let tools: Vec<_> =
            tools.into_iter().map(|tool| Subscriber { topics: tool.topics(), tool }).collect();
        let topics = tools.iter().fold(Topics::PROGRAMS, |topics, it| topics | it.topics);
        Self { launcher, model: Model::default(), tools, topics }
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
}

impl<'a> Dispatcher<'a> {
    pub fn context(&self) -> &CallContext<'a> {
        &self.cx
    }

    /// For a call that the driver has answered, and that has no method of its own here.
    pub fn record(&self, call: &Call, result: Result<Reply>) {
        let topics = call.topics();
        // An object is tracked only if its releases are hooked.
        if let Ok(reply) = result
            && self.host.topics.intersects(topics)
        {
            guarded(|| self.cx.model.apply(self.cx.driver, call, reply));
        }
        for tool in self.host.subscribers(topics) {
            as_tool(|| tool.observe(&self.cx, call, result));
        }
        if call.may_wait() {
            self.host.checkpoint(Checkpoint::Wait);
        }
    }

    /// Here and below, `pass` makes the application's call of the driver.
    pub fn release(&self, object: Object, pass: impl FnOnce() -> Result<()>) -> Result<()> {
        let forgotten = self.cx.model.release(object);
        let result = pass();
        guarded(|| drop(forgotten));
        self.record(&Call::Release(object), result.map(|()| Reply::Nothing));
        result
    }

    pub fn free(
        &self,
        address: usize,
        may_wait: bool,
        pass: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let forgotten = self.cx.model.free(address);
        let result = pass();
        guarded(|| drop(forgotten));
        self.record(&Call::Free { address, may_wait }, result.map(|()| Reply::Nothing));
        result
    }

    pub fn create_queue(
        &self,
        request: &QueueRequest,
        pass: Next<QueueRequest, QueueId>,
    ) -> Result<QueueId> {
        let intercept: Interceptor<_, _> = |tool, cx, it, next| tool.create_queue(cx, it, next);
        let result = self.chain(&self.host.tools, Topics::QUEUES, intercept, request, pass);
        let created = result.map(|queue| [queue.into()]);
        self.record(&Call::CreateQueue(request), reply(&created, |it| Reply::Created(it)));
        result
    }

    /// The result has an event only if the application wants one.
    pub fn enqueue(&self, command: &Command, pass: Next<Command, Enqueued>) -> Result<Enqueued> {
        if let Action::Free(addresses) = &command.action {
            addresses.iter().for_each(|&address| drop(self.cx.model.free(address)));
        }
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
        let Some(first) = tools.iter().position(|it| it.topics.intersects(topics)) else {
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

fn as_tool<T>(work: impl FnOnce() -> T) -> Option<T> {
    Caller::Tool.during(|| guarded(work))
}

fn reply<'a, T>(result: &'a Result<T>, wrap: impl FnOnce(&'a T) -> Reply<'a>) -> Result<Reply<'a>> {
    result.as_ref().map(wrap).map_err(|&status| status)
}

//! An application and a driver for tests of the model and of tools, which need no OpenCL.

mod driver;

use std::cell::OnceCell;
use std::ffi::CStr;

use opencl_sys::CL_QUEUE_PROPERTIES;

pub use self::driver::FakeDriver;
use crate::driver::Contents;
use crate::model::Argument;
use crate::{
    Action, Answer, ArgumentRequest, BuildRequest, BuildStep, Call, Command, ContextId,
    ContextRequest, Dispatcher, Driver, Enqueued, EventId, Held, Host, KernelId, Launch, Launcher,
    MemoryId, MemoryLayout, MemoryRequest, NdRange, Object, ProgramId, Query, QueueId,
    QueueRequest, Reply, Result, Subject, Tool,
};

/// Each method does for one OpenCL function what the layer's hook does.
pub struct Application {
    pub host: Host,
    pub driver: &'static FakeDriver,
    pub context: ContextId,
}

impl Application {
    pub fn new(launcher: Launcher, tools: Vec<Box<dyn Tool>>) -> Self {
        let driver = FakeDriver::leak();
        let this = Self { host: Host::new(launcher, tools), driver, context: driver.create() };
        this.created(Call::CreateContext(&ContextRequest::default()), this.context);
        this
    }

    pub fn dispatcher(&self) -> Dispatcher<'_> {
        self.host.dispatcher(self.driver, "clFake")
    }

    /// Records a call that has made an object.
    pub fn created<H: Copy + Into<Object>>(&self, call: Call, id: H) -> H {
        self.dispatcher().record(&call, Ok(Reply::Created(&[id.into()])));
        id
    }

    /// Records a call that has given nothing.
    pub fn succeeded(&self, call: Call) {
        _ = self.dispatcher().forward(&call, || Ok(()));
    }

    pub fn retain(&self, object: impl Into<Object>) {
        let object = object.into();
        _ = self.dispatcher().forward(&Call::Retain(object), || self.driver.retain(object));
    }

    pub fn release(&self, object: impl Into<Object>) {
        let object = object.into();
        _ = self.dispatcher().release(object, || {
            self.driver.release(object);
            Ok(())
        });
    }

    pub fn queue(&self, properties: u64) -> Result<QueueId> {
        let (context, device) = (self.context, FakeDriver::DEVICE);
        let request = QueueRequest { context, device, properties, list: Vec::new() };
        self.dispatcher().create_queue(&request, &|request| {
            let (queue, bits) = (self.driver.create(), request.properties.to_ne_bytes());
            self.driver.set_answer(Subject::Queue(queue), CL_QUEUE_PROPERTIES, bits);
            Ok(queue)
        })
    }

    pub fn buffer(&self, size: usize) -> Result<MemoryId> {
        let buffer = self.driver.create_buffer(self.context, Contents::Undefined { size })?;
        let layout = MemoryLayout::Buffer { context: self.context, size, has_properties: false };
        let call = Call::CreateMemory(MemoryRequest { flags: 0, host_address: 0, layout });
        Ok(self.created(call, buffer.hand_over()))
    }

    /// Creates a program and builds it.
    pub fn program(&self, source: &str, options: &CStr) -> Result<ProgramId> {
        let program = self.driver.create_program(self.context, source.as_bytes())?.hand_over();
        self.created(Call::CreateProgram { context: self.context, is_source: true }, program);
        let (step, options) = (BuildStep::Build, Some(options));
        self.dispatcher().build(BuildRequest { step, program, devices: &[], options })?;
        Ok(program)
    }

    pub fn kernel(&self, program: ProgramId, name: &CStr) -> Result<KernelId> {
        let kernel = self.driver.create_kernel(self.dispatcher().built(program), name)?;
        Ok(self.created(Call::CreateKernels { program, name: Some(name) }, kernel.hand_over()))
    }

    pub fn set_argument(&self, kernel: KernelId, index: u32, argument: Argument) {
        let request = ArgumentRequest { kernel, index, argument, host_address: 0 };
        _ = self.dispatcher().set_argument(&request, &|request| Ok(request.argument.clone()));
    }

    /// A command that neither blocks nor waits, and whose event is wanted.
    pub fn enqueue(&self, queue: QueueId, action: Action) -> Result<EventId> {
        let waits = Vec::new();
        let command = Command { queue, action, waits, is_blocking: false, wants_event: true };
        let enqueued = self.dispatcher().enqueue(&command, &|command| Ok(self.accept(command)))?;
        enqueued.event.map(Held::hand_over).ok_or(opencl_sys::CL_INVALID_EVENT)
    }

    pub fn launch(&self, queue: QueueId, kernel: KernelId, items: usize) -> Result<EventId> {
        let range = NdRange { dimensions: 1, global: [items][..].into(), ..NdRange::default() };
        self.enqueue(queue, Action::Launch(Launch { kernel, range }))
    }

    /// What the driver gives for a command.
    pub fn accept(&self, command: &Command) -> Enqueued {
        let event = command.wants_event.then(|| self.driver.command(command.queue));
        Enqueued { event, ..Enqueued::default() }
    }

    pub fn query(&self, subject: Subject, name: u32) -> Result<Vec<u8>> {
        let buffer = OnceCell::new();
        self.dispatcher().query(&Query::new(subject, name), |answer| {
            let bytes = match answer {
                Answer::Bytes(bytes) => bytes,
                Answer::FromDriver(subject) => self.driver.query(subject, name)?,
            };
            Ok(&buffer.get_or_init(|| bytes)[..])
        })?;
        Ok(buffer.into_inner().unwrap_or_default())
    }
}

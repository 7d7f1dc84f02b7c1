//! A driver for tests. It counts references and answers what it has been told to, and runs nothing.

use std::collections::HashMap;
use std::ffi::CStr;
use std::ops::Range;
use std::sync::Mutex;

use opencl_sys::*;

use crate::driver::{Contents, Download, HostBuffer, HostMemory, Region};
use crate::model::Argument;
use crate::{
    BuildRequest, ContextId, DeviceId, Driver, EventId, Handle, Held, KernelId, LinkRequest,
    MemoryId, NdRange, Object, PlatformId, ProgramId, QueueId, Result, Status, Subject, lock,
};

/// Its compiler takes any source that does not call `amd_bfe` without Clinic's help. Its commands have
/// succeeded as soon as they are enqueued.
#[derive(Default)]
pub struct FakeDriver(Mutex<State>);

#[derive(Default)]
struct State {
    created: usize,
    references: HashMap<Object, u32>,
    answers: HashMap<(Subject, u32), Vec<u8>>,
}

impl FakeDriver {
    /// The only device. It belongs to the second platform.
    pub const DEVICE: DeviceId = DeviceId(1);
    pub const PLATFORM: PlatformId = PlatformId(2);
    pub const EMPTY_PLATFORM: PlatformId = PlatformId(3);

    pub fn leak() -> &'static Self {
        Box::leak(Box::default())
    }

    /// A new object with one reference, which is the caller's.
    pub fn create<H: Handle>(&self) -> H {
        let mut state = lock(&self.0);
        state.created += 1;
        let id = H::from(state.created << 8);
        state.references.insert(id.into(), 1);
        id
    }

    pub fn set_answer(&self, subject: Subject, name: u32, bytes: impl Into<Vec<u8>>) {
        lock(&self.0).answers.insert((subject, name), bytes.into());
    }

    pub fn references(&self, object: impl Into<Object>) -> u32 {
        lock(&self.0).references.get(&object.into()).copied().unwrap_or(0)
    }

    /// How many objects have references.
    pub fn live_objects(&self) -> usize {
        lock(&self.0).references.values().filter(|&&references| references > 0).count()
    }

    /// The event of a new command in `queue`.
    pub fn command(&'static self, queue: QueueId) -> Held<EventId> {
        let event = self.create();
        let subject = Subject::Event(event);
        self.set_answer(subject, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_COMPLETE.to_ne_bytes());
        self.set_answer(subject, CL_EVENT_COMMAND_QUEUE, queue.0.to_ne_bytes());
        Held::adopt(self, event)
    }
}

impl Driver for FakeDriver {
    fn platforms(&self) -> Result<Vec<PlatformId>> {
        Ok(vec![Self::EMPTY_PLATFORM, Self::PLATFORM])
    }

    fn devices(&self, platform: PlatformId, _: u64) -> Result<Vec<DeviceId>> {
        if platform == Self::PLATFORM { Ok(vec![Self::DEVICE]) } else { Err(CL_DEVICE_NOT_FOUND) }
    }

    fn query(&self, subject: Subject, name: u32) -> Result<Vec<u8>> {
        let count = |object: Object| Ok(self.references(object).to_ne_bytes().into());
        match (subject, name) {
            (Subject::Program(id), CL_PROGRAM_REFERENCE_COUNT) => count(id.into()),
            (Subject::Event(id), CL_EVENT_REFERENCE_COUNT) => count(id.into()),
            _ => lock(&self.0).answers.get(&(subject, name)).cloned().ok_or(CL_INVALID_VALUE),
        }
    }

    fn retain(&self, object: Object) -> Result<()> {
        let mut state = lock(&self.0);
        let references = state.references.get_mut(&object).filter(|references| **references > 0);
        references.map(|references| *references += 1).ok_or(CL_INVALID_VALUE)
    }

    fn release(&self, object: Object) {
        let mut state = lock(&self.0);
        let references = state.references.entry(object).or_default();
        *references = references.checked_sub(1).expect("an object is released once too often");
    }

    fn create_queue(&'static self, _: ContextId, _: DeviceId) -> Result<Held<QueueId>> {
        Ok(Held::adopt(self, self.create()))
    }

    fn create_buffer(&'static self, _: ContextId, data: Contents) -> Result<Held<MemoryId>> {
        let (buffer, size) = match data {
            Contents::Undefined { size } => (self.create(), size),
            Contents::Bytes(bytes) => (self.create(), bytes.len()),
        };
        self.set_answer(Subject::Memory(buffer), CL_MEM_SIZE, size.to_ne_bytes());
        Ok(Held::adopt(self, buffer))
    }

    fn create_host_buffer(
        &'static self,
        _: ContextId,
        _: HostMemory,
    ) -> Result<Box<dyn HostBuffer>> {
        Err(CL_INVALID_OPERATION)
    }

    fn create_program(&'static self, context: ContextId, source: &[u8]) -> Result<Held<ProgramId>> {
        let program = self.create();
        let subject = Subject::Program(program);
        self.set_answer(subject, CL_PROGRAM_SOURCE, source);
        self.set_answer(subject, CL_PROGRAM_CONTEXT, context.0.to_ne_bytes());
        self.set_answer(subject, CL_PROGRAM_DEVICES, Self::DEVICE.0.to_ne_bytes());
        Ok(Held::adopt(self, program))
    }

    fn create_kernel(&'static self, _: ProgramId, name: &CStr) -> Result<Held<KernelId>> {
        let kernel = self.create();
        self.set_answer(Subject::Kernel(kernel), CL_KERNEL_FUNCTION_NAME, name.to_bytes_with_nul());
        Ok(Held::adopt(self, kernel))
    }

    fn build(&self, request: &BuildRequest) -> Result<()> {
        let source = self.query(Subject::Program(request.program), CL_PROGRAM_SOURCE)?;
        let source = String::from_utf8_lossy(&source);
        let is_known = !source.contains("amd_bfe(") || source.contains("clinic_amd_bfe");
        if is_known { Ok(()) } else { Err(CL_BUILD_PROGRAM_FAILURE) }
    }

    fn link(&'static self, _: &LinkRequest) -> (Option<Held<ProgramId>>, Result<()>) {
        let linked = self.create();
        self.set_answer(Subject::Program(linked), CL_PROGRAM_DEVICES, Self::DEVICE.0.to_ne_bytes());
        (Some(Held::adopt(self, linked)), Ok(()))
    }

    fn set_argument(&self, _: KernelId, _: u32, _: &Argument) -> Result<()> {
        Ok(())
    }

    fn set_execution_info(&self, _: KernelId, _: u32, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn launch(&'static self, queue: QueueId, _: KernelId, _: &NdRange) -> Result<Held<EventId>> {
        Ok(self.command(queue))
    }

    fn fill(
        &'static self,
        queue: QueueId,
        _: MemoryId,
        _: Range<usize>,
        _: u8,
    ) -> Result<Held<EventId>> {
        Ok(self.command(queue))
    }

    fn copy(
        &'static self,
        queue: QueueId,
        _: Region,
        _: MemoryId,
        _: usize,
        _: &[EventId],
    ) -> Result<Held<EventId>> {
        Ok(self.command(queue))
    }

    fn download(&'static self, queue: QueueId, from: Region, _: &[EventId]) -> Result<Download> {
        Ok(Download::new(self, vec![0; from.size()], self.command(queue)))
    }

    fn read(&self, _: QueueId, _: MemoryId, bytes: &mut [u8]) -> Result<()> {
        bytes.fill(0);
        Ok(())
    }

    fn marker(&'static self, queue: QueueId, _: &[EventId]) -> Result<Held<EventId>> {
        Ok(self.command(queue))
    }

    fn flush(&self, _: QueueId) {}

    fn wait(&self, _: EventId) -> Result<()> {
        Ok(())
    }

    fn on_end(&self, _: EventId, notify: Box<dyn FnOnce(Status) + Send>) {
        notify(CL_COMPLETE);
    }
}

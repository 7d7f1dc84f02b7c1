//! The application's objects, from their creation until nothing can name them.
//!
//! Records are shared and change only inside their own short locks, so no lock of the model's is held
//! while a driver or a tool is at work.

mod attachments;
mod bytes;
mod kernel;
mod memory;
mod objects;
mod program;
mod table;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use opencl_sys::{CL_MEM_CONTEXT, CL_PROGRAM_CONTEXT};

pub use self::attachments::Attachments;
pub use self::bytes::Bytes;
pub use self::kernel::{Argument, Arguments, KernelRecord, PointerSetter};
pub use self::memory::{Allocation, ImageLayout, MemoryRecord, Pointee};
pub use self::objects::{ContextRecord, EventRecord, QueueRecord, SamplerRecord};
pub use self::program::{Builds, DeviceBuild, ProgramRecord, StandIn};
use self::table::{Dependency, Forgotten, Table};
use crate::{
    Call, ContextId, Driver, Enqueued, Handle, KernelId, MemoryLayout, MemoryRequest, Object,
    QueueId, Reply, Subject, lock,
};

#[derive(Default)]
pub struct Model {
    objects: Mutex<Table>,
    /// By address.
    allocations: Mutex<BTreeMap<usize, Arc<Allocation>>>,
    has_unhooked_setter: AtomicBool,
}

/// Keeps an object in the model, though the application may have released it.
pub struct Pinned<'a> {
    model: &'a Model,
    dependency: Option<Dependency>,
}

impl Model {
    pub fn get<H: Handle>(&self, id: H) -> Option<Arc<H::Record>> {
        lock(&self.objects).record(id.into())?.downcast().ok()
    }

    /// Lends what is set on a kernel, without a copy. `reader` must call neither the model nor the driver.
    pub fn with_arguments<T>(
        &self,
        kernel: KernelId,
        reader: impl FnOnce(&Arguments) -> T,
    ) -> Option<T> {
        Some(lock(&self.objects).borrow::<KernelRecord>(kernel.into())?.with_arguments(reader))
    }

    /// How many references the application holds. With none, the object lives on for its dependants.
    pub fn references(&self, object: impl Into<Object>) -> Option<u32> {
        lock(&self.objects).references(object.into())
    }

    /// All tracked objects, oldest first.
    pub fn objects(&self) -> Vec<Object> {
        lock(&self.objects).objects()
    }

    /// The allocation that `address` points into, or just past.
    pub fn allocation_at(&self, address: usize) -> Option<Arc<Allocation>> {
        let allocations = lock(&self.allocations);
        let (_, allocation) = allocations.range(..=address).next_back()?;
        (address - allocation.address <= allocation.size).then(|| allocation.clone())
    }

    /// The allocation that has the byte at `address`.
    pub fn allocation_containing(&self, address: usize) -> Option<Arc<Allocation>> {
        self.allocation_at(address).filter(|it| address - it.address < it.size)
    }

    pub fn allocation_starting_at(&self, address: usize) -> Option<Arc<Allocation>> {
        lock(&self.allocations).get(&address).cloned()
    }

    pub(crate) fn has_dependants(&self, object: impl Into<Object>) -> bool {
        lock(&self.objects).has_dependants(object.into())
    }

    /// Whether the application has a function that changes kernels without Clinic's knowledge.
    pub(crate) fn has_unhooked_setter(&self) -> bool {
        self.has_unhooked_setter.load(Relaxed)
    }

    pub(crate) fn pin(&self, object: Object) -> Pinned<'_> {
        Pinned { model: self, dependency: lock(&self.objects).depend_on(object) }
    }

    /// Comes before the driver's release, after which another thread may be given the same handle.
    pub(crate) fn release(&self, object: Object) -> Forgotten {
        lock(&self.objects).release(object)
    }

    /// Comes before the driver frees the memory, for the same reason.
    pub(crate) fn free(&self, address: usize) -> Option<Arc<Allocation>> {
        lock(&self.allocations).remove(&address)
    }

    /// The allocations that begin at these addresses.
    pub(crate) fn allocations_from(&self, addresses: &[usize]) -> Vec<Arc<Allocation>> {
        let allocations = lock(&self.allocations);
        addresses.iter().filter_map(|address| allocations.get(address).cloned()).collect()
    }

    /// Removes an allocation that a command frees, unless another thread has been given its address by now.
    pub(crate) fn forget(&self, freed: &Arc<Allocation>) {
        let mut allocations = lock(&self.allocations);
        if allocations.get(&freed.address).is_some_and(|now| Arc::ptr_eq(now, freed)) {
            allocations.remove(&freed.address);
        }
    }

    /// Applies the effect of any other successful call.
    pub(crate) fn apply(&self, driver: &'static dyn Driver, call: &Call, reply: Reply) {
        match (call, reply) {
            (
                &Call::Marker { queue, .. } | &Call::OtherCommand { queue, .. },
                Reply::Enqueued(command),
            ) => self.add_event(queue, command),
            (_, Reply::Created(objects)) => {
                objects.iter().for_each(|&object| self.create(driver, call, object));
            }
            (&Call::Retain(object), _) => lock(&self.objects).retain(object),
            (&Call::Allocate { context, size, flags }, Reply::Address(address)) => {
                let attachments = Attachments::default();
                self.allocate(Allocation { context, address, size, flags, attachments });
            }
            (&Call::SetArgument { kernel, index, argument }, _) => {
                self.set_argument(kernel, index, argument.clone());
            }
            (&Call::SetExecutionInfo { kernel, name, value }, _) => {
                self.get(kernel).inspect(|kernel| kernel.set_execution_info(name, value));
            }
            (&Call::SetQueueProperties { queue, bits, enables }, _) => {
                self.get(queue).inspect(|queue| queue.set_properties(bits, enables));
            }
            (Call::FindFunction { name, is_hooked: false }, _)
                if name.starts_with("clSetKernel") =>
            {
                self.has_unhooked_setter.store(true, Relaxed);
            }
            _ => {}
        }
    }

    #[inline]
    pub(crate) fn set_argument(&self, kernel: KernelId, index: u32, argument: Argument) {
        if let Some(kernel) = lock(&self.objects).borrow::<KernelRecord>(kernel.into()) {
            kernel.set_argument(index, argument);
        }
    }

    /// Tracks the event of a command, if the application is given one.
    pub(crate) fn add_event(&self, queue: QueueId, enqueued: &Enqueued) {
        if let Some(event) = &enqueued.event {
            let record = EventRecord::new(Some(queue), enqueued.replaced_event.clone());
            self.insert(event.id(), record, None);
        }
    }

    fn create(&self, driver: &'static dyn Driver, call: &Call, object: Object) {
        let context_of =
            |subject, name| driver.handle::<ContextId>(subject, name).map(Object::from);
        match (object, call) {
            (Object::Context(id), _) => self.insert(id, ContextRecord::describe(driver, id), None),
            (Object::Queue(id), Call::CreateQueue(request)) => {
                self.insert(id, QueueRecord::new(request), Some(request.context.into()));
            }
            // Programs may create a buffer for each launch, so the driver is not queried about it.
            (
                Object::Memory(id),
                &Call::CreateMemory(MemoryRequest {
                    flags,
                    layout: MemoryLayout::Buffer { context, size, has_properties: false },
                    ..
                }),
            ) => self.insert(id, MemoryRecord::of_buffer(size, flags), Some(context.into())),
            (Object::Memory(id), _) => {
                let Some(record) = MemoryRecord::describe(driver, id) else { return };
                let parent = record.parent.map(Object::from);
                let parent = parent.or_else(|| context_of(Subject::Memory(id), CL_MEM_CONTEXT));
                self.insert(id, record, parent);
            }
            (Object::Sampler(id), &Call::CreateSampler(context)) => {
                let record = SamplerRecord { attachments: Attachments::default() };
                self.insert(id, record, Some(context.into()));
            }
            (Object::Program(id), _) => {
                let is_source = matches!(call, Call::CreateProgram { is_source: true, .. });
                let context = driver.handle(Subject::Program(id), CL_PROGRAM_CONTEXT);
                let record = ProgramRecord::new(id, context.unwrap_or_default(), is_source);
                self.insert(id, record, context.map(Object::Context));
            }
            (Object::Kernel(id), &Call::CreateKernels { program, .. }) => {
                let record = KernelRecord::new(driver, id, self.get(program));
                self.insert(id, record, Some(program.into()));
            }
            (Object::Kernel(id), &Call::CloneKernel(original)) => {
                let Some(original) = self.get(original) else { return };
                let program = original.program.as_ref().map(|program| program.id.into());
                self.insert(id, original.duplicate(), program);
            }
            (Object::Event(id), _) => self.insert(id, EventRecord::new(None, None), None),
            _ => {}
        }
    }

    fn insert<H: Handle>(&self, id: H, record: H::Record, parent: Option<Object>) {
        let stale = lock(&self.objects).insert(id.into(), Arc::new(record), parent);
        drop(stale);
    }

    fn allocate(&self, allocation: Allocation) {
        let mut allocations = lock(&self.allocations);
        // What lay here before was freed in a way that is not hooked.
        let span = allocation.address..allocation.address + allocation.size;
        let stale: Vec<_> = allocations.extract_if(span, |_, _| true).collect();
        allocations.insert(allocation.address, Arc::new(allocation));
        drop(allocations);
        drop(stale);
    }
}

impl Drop for Pinned<'_> {
    fn drop(&mut self) {
        let forgotten = self.dependency.take().map(|it| lock(&self.model.objects).undepend(it));
        drop(forgotten);
    }
}

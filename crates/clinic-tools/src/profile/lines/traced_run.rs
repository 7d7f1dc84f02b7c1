//! Runs a twin in a queue of its own, on copies of the buffers that it may write.

use std::ffi::CString;

use clinic_host::driver::{Contents, Region};
use clinic_host::model::{Argument, KernelRecord, QueueRecord};
use clinic_host::{
    CallContext, ContextId, Driver, Held, KernelId, MemoryId, NdRange, QueueId, Result, Status,
};
use clinic_profile::{Trace, Tracer};
use opencl_sys::CL_INVALID_MEM_OBJECT;

use super::twin::Twin;

pub(super) struct TracedRun<'a> {
    driver: &'static dyn Driver,
    context: ContextId,
    range: &'a NdRange,
    kernel: Held<KernelId>,
    /// Each with what it is a copy of.
    copies: Vec<(Region, Held<MemoryId>)>,
    log: Option<Held<MemoryId>>,
    queue: Held<QueueId>,
    /// The bytes of each argument's buffer, or 0.
    pub(super) sizes: Vec<u64>,
}

impl<'a> TracedRun<'a> {
    /// The error says why the launch cannot be traced.
    pub(super) fn new(
        cx: &CallContext,
        queue: &QueueRecord,
        kernel: &KernelRecord,
        twin: &Twin,
        range: &'a NdRange,
    ) -> Result<Self, String> {
        let (arguments, driver, context) = (cx.arguments(kernel), cx.driver, queue.context);
        let mut buffers = Vec::new();
        for index in 0..twin.traced.written.len() {
            match arguments.get(index) {
                None => {
                    return Err(format!("its argument {index} was not set by `clSetKernelArg`"));
                }
                Some(Argument::Pointer { .. }) => {
                    return Err("it takes shared virtual memory".to_owned());
                }
                Some(argument) => buffers
                    .push(argument.handle::<MemoryId>().filter(|_| twin.traced.buffers[index])),
            }
        }
        let size =
            |buffer: MemoryId| cx.memory(buffer).map(|it| it.size).ok_or(CL_INVALID_MEM_OBJECT);
        let prepare = || {
            let name = CString::new(&*kernel.name).unwrap_or_default();
            let instance = driver.create_kernel(twin.program.id(), &name)?;
            arguments.set_on(driver, instance.id())?;
            let written = buffers
                .iter()
                .zip(&twin.traced.written)
                .filter_map(|(it, &is_written)| it.filter(|_| is_written));
            let mut written = Vec::from_iter(written);
            written.sort_unstable_by_key(|buffer| buffer.0);
            written.dedup();
            let mut copies = Vec::new();
            for buffer in written {
                let size = size(buffer)?;
                let copy = driver.create_buffer(context, Contents::Undefined { size })?;
                for (index, _) in (0..).zip(&buffers).filter(|(_, it)| **it == Some(buffer)) {
                    driver.set_argument(instance.id(), index, &Argument::of_handle(copy.id()))?;
                }
                copies.push((Region::Buffer { buffer, offset: 0, size }, copy));
            }
            let sizes = buffers
                .iter()
                .map(|it| it.and_then(|it| size(it).ok()).unwrap_or(0) as u64)
                .collect();
            let queue = driver.create_queue(context, queue.device)?;
            Ok(Self { driver, context, range, kernel: instance, copies, log: None, queue, sizes })
        };
        prepare().map_err(|status: Status| format!("its buffers cannot be copied (error {status})"))
    }
}

impl Tracer for TracedRun<'_> {
    type Error = Status;

    fn launch(&mut self, log_size: usize, request: [u32; 4]) -> Result<()> {
        let (driver, queue, kernel) = (self.driver, self.queue.id(), self.kernel.id());
        let log = self
            .log
            .insert(driver.create_buffer(self.context, Contents::Undefined { size: log_size })?)
            .id();
        let (first, request) = (self.sizes.len() as u32, request.map(u32::to_ne_bytes));
        driver.set_argument(kernel, first, &Argument::of_handle(log))?;
        driver.set_argument(kernel, first + 1, &Argument::Value(request.as_flattened().into()))?;
        let mut ready = driver.fill(queue, log, 0..Trace::HEADER_SIZE, 0)?;
        for (original, copy) in &self.copies {
            ready = driver.copy(queue, *original, copy.id(), 0, &[])?;
        }
        // The application may change its buffers as soon as this returns, even if the launch fails.
        driver.flush(queue);
        driver.outcome(ready.id())?;
        let launched = driver.launch(queue, kernel, self.range)?;
        driver.flush(queue);
        driver.outcome(launched.id())
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<()> {
        let log = self.log.as_ref().ok_or(CL_INVALID_MEM_OBJECT)?;
        self.driver.read(self.queue.id(), log.id(), bytes)
    }
}

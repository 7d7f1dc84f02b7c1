//! Transfers and launches.

use std::ops::Range;
use std::ptr::null;
use std::time::Instant;

use bytemuck::Pod;
use opencl3::command_queue::{
    CL_QUEUE_PROFILING_ENABLE, CommandQueue, enqueue_copy_buffer, enqueue_fill_buffer,
    enqueue_read_buffer, enqueue_write_buffer,
};
use opencl3::error_codes::ClError;
use opencl3::memory::ClMem;
use opencl3::types::{CL_NON_BLOCKING, cl_event};

use crate::{Argument, Buffer, Context, Error, Event, Kernel};

/// Runs its commands in order. Reads and writes return when they are done, and the rest at once.
/// To overlap transfers with kernels, give each thread a queue of its own.
pub struct Queue {
    context: Context,
    pub(crate) handle: CommandQueue,
}

impl Context {
    pub fn queue(&self) -> Result<Queue, Error> {
        let handle = CommandQueue::create_default(&self.handle, CL_QUEUE_PROFILING_ENABLE)?;
        Ok(Queue { context: self.clone(), handle })
    }
}

impl Queue {
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// A new buffer that holds `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>, Error> {
        let buffer = self.context.buffer(data.len())?;
        self.write(&buffer, 0, data)?;
        Ok(buffer)
    }

    /// All that the buffer holds.
    pub fn download<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>, Error> {
        let mut data = vec![T::zeroed(); buffer.len()];
        self.read(buffer, 0, &mut data)?;
        Ok(data)
    }

    /// `start` counts elements.
    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, start: usize, data: &[T]) -> Result<(), Error> {
        if data.is_empty() {
            return Ok(());
        }
        let (queue, memory) = (self.handle.get(), buffer.handle.get());
        let (offset, size) = (start.saturating_mul(size_of::<T>()), size_of_val(data));
        let data = data.as_ptr().cast();
        // SAFETY: the command is awaited while `data` is borrowed, and the driver checks the range.
        let event = self.enqueued(|| unsafe {
            enqueue_write_buffer(queue, memory, CL_NON_BLOCKING, offset, size, data, 0, null())
        });
        self.await_transfer(&event?)
    }

    /// Transfers are enqueued without blocking, and awaited here. During a blocking transfer,
    /// NVIDIA's driver stalls other threads' calls. And a blocking write may return once the driver
    /// has copied the data, before another queue can see it.
    fn await_transfer(&self, event: &Event) -> Result<(), Error> {
        self.flush().and_then(|()| event.wait()).inspect_err(|_| _ = self.finish())
    }

    /// `start` counts elements.
    pub fn read<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        start: usize,
        data: &mut [T],
    ) -> Result<(), Error> {
        if data.is_empty() {
            return Ok(());
        }
        let (queue, memory) = (self.handle.get(), buffer.handle.get());
        let (offset, size) = (start.saturating_mul(size_of::<T>()), size_of_val(data));
        let data = data.as_mut_ptr().cast();
        // SAFETY: the command is awaited while `data` is borrowed, and any bytes make a `T`.
        let event = self.enqueued(|| unsafe {
            enqueue_read_buffer(queue, memory, CL_NON_BLOCKING, offset, size, data, 0, null())
        });
        self.await_transfer(&event?)
    }

    /// The size of `T` must be a power of two, up to 128.
    pub fn fill<T: Pod>(&self, buffer: &Buffer<T>, value: T) -> Result<Event, Error> {
        let (queue, memory) = (self.handle.get(), buffer.handle.get());
        let (pattern, size) = (std::ptr::from_ref(&value).cast(), size_of::<T>());
        let total = buffer.len().max(1) * size;
        // SAFETY: the driver copies the pattern before it returns.
        self.enqueued(|| unsafe {
            enqueue_fill_buffer(queue, memory, pattern, size, 0, total, 0, null())
        })
    }

    /// Copies these elements of `from` to those of `to` from `start` on.
    pub fn copy<T: Pod>(
        &self,
        from: &Buffer<T>,
        elements: Range<usize>,
        to: &Buffer<T>,
        start: usize,
    ) -> Result<Event, Error> {
        let (queue, from, to) = (self.handle.get(), from.handle.get(), to.handle.get());
        let [source, target, size] = [elements.start, start, elements.len()]
            .map(|count| count.saturating_mul(size_of::<T>()));
        // SAFETY: no host memory is involved, and the driver checks the ranges.
        self.enqueued(|| unsafe {
            enqueue_copy_buffer(queue, from, to, source, target, size, 0, null())
        })
    }

    /// Starts `kernel` on `global` work-items in groups of `local`, which may be empty to let the
    /// driver choose.
    pub fn launch(
        &self,
        kernel: &Kernel,
        global: &[usize],
        local: &[usize],
        arguments: &[Argument],
    ) -> Result<Event, Error> {
        kernel.bind(arguments)?;
        self.enqueue(kernel, &[], global, local)
    }

    /// Starts a kernel whose arguments are set. `offset` may be empty.
    pub(crate) fn enqueue(
        &self,
        kernel: &Kernel,
        offset: &[usize],
        global: &[usize],
        local: &[usize],
    ) -> Result<Event, Error> {
        let shape = || format!("{global:?} work-items in groups of {local:?}");
        if [offset, local].iter().any(|sizes| !sizes.is_empty() && sizes.len() != global.len()) {
            return Err(kernel.refusal(format!("{} differ in dimensions", shape())));
        }
        let (handle, dimensions) = (kernel.handle.get(), global.len() as u32);
        let [offset, group] =
            [offset, local].map(|it| if it.is_empty() { null() } else { it.as_ptr() });
        let start = Instant::now();
        // SAFETY: the lists have `dimensions` sizes, and the driver keeps the buffers alive.
        let launched = unsafe {
            self.handle.enqueue_nd_range_kernel(
                handle,
                dimensions,
                offset,
                global.as_ptr(),
                group,
                &[],
            )
        };
        launched.map(|event| Event::new(&self.context, event, start)).map_err(|error| {
            match error.into() {
                Error::Driver(error) => {
                    let cause = kernel.misfit(global, local).map(|cause| format!(": {cause}"));
                    kernel.refusal(format!(
                        "{error}, with {}{}",
                        shape(),
                        cause.unwrap_or_default()
                    ))
                }
                other => other,
            }
        })
    }

    /// The event of the command that `enqueue` gives to this queue.
    pub(crate) fn enqueued(
        &self,
        enqueue: impl FnOnce() -> Result<cl_event, i32>,
    ) -> Result<Event, Error> {
        let start = Instant::now();
        let handle = opencl3::event::Event::new(enqueue().map_err(ClError)?);
        Ok(Event::new(&self.context, handle, start))
    }

    /// Sends the commands so far to the device, without waiting for them.
    pub fn flush(&self) -> Result<(), Error> {
        Ok(self.handle.flush()?)
    }

    /// Waits for the commands so far.
    pub fn finish(&self) -> Result<(), Error> {
        Ok(self.handle.finish()?)
    }
}

impl Drop for Queue {
    /// PoCL crashes if the process ends while it still compiles a kernel for a launch.
    fn drop(&mut self) {
        _ = self.handle.finish();
    }
}

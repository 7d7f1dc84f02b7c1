//! The application that the tests of capture and profile watch.

use std::ptr::{null, null_mut};

use opencl3::command_queue::CommandQueue;
use opencl3::event::{Event, create_user_event};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use crate::host::Host;

/// The elements of a buffer. Half as many bytes are a multiple of any device's alignment.
pub(crate) const COUNT: usize = 2048;

pub(crate) struct Watched {
    pub(crate) host: Host,
    pub(crate) program: Program,
    pub(crate) queue: CommandQueue,
}

impl Watched {
    pub(crate) fn new(queue_properties: u64) -> Self {
        let host = Host::new();
        let program = host.try_build(include_str!("watched.cl"), "").unwrap();
        let queue = CommandQueue::create_default(&host.context, queue_properties).unwrap();
        Self { host, program, queue }
    }

    /// It counts up from `first`.
    pub(crate) fn buffer(&self, first: u32, flags: u64) -> Buffer<u32> {
        let mut data: Vec<_> = (first..).take(COUNT).collect();
        let (flags, from) = (flags | CL_MEM_COPY_HOST_PTR, data.as_mut_ptr().cast());
        // SAFETY: the data is copied before the call returns.
        unsafe { Buffer::create(&self.host.context, flags, COUNT, from).unwrap() }
    }

    pub(crate) fn gate(&self) -> Event {
        Event::new(create_user_event(self.host.context.get()).unwrap())
    }

    pub(crate) fn mix_up(&self, data: &Buffer<u32>, rounds: u64, after: &[&Event]) -> Event {
        let kernel = Kernel::create(&self.program, "mix_up").unwrap();
        // SAFETY: these are the kernel's parameters.
        unsafe { kernel.set_arg(0, &data.get()).and(kernel.set_arg(1, &rounds)).unwrap() };
        self.start(&kernel, &[COUNT / 2], after).unwrap()
    }

    pub(crate) fn add(&self, buffers: [&Buffer<u32>; 3]) -> Event {
        let kernel = Kernel::create(&self.program, "add").unwrap();
        for (index, buffer) in (0..).zip(buffers) {
            // SAFETY: all of the kernel's parameters are buffers.
            unsafe { kernel.set_arg(index, &buffer.get()).unwrap() };
        }
        self.start(&kernel, &[COUNT / 2], &[]).unwrap()
    }

    pub(crate) fn start(
        &self,
        kernel: &Kernel,
        items: &[usize; 1],
        after: &[&Event],
    ) -> opencl3::Result<Event> {
        let after: Vec<_> = after.iter().map(|event| event.get()).collect();
        // SAFETY: there is one dimension, and the kernels stay within their buffers.
        unsafe {
            self.queue.enqueue_nd_range_kernel(
                kernel.get(),
                1,
                null(),
                items.as_ptr(),
                null(),
                &after,
            )
        }
    }

    pub(crate) fn read(&self, buffer: &Buffer<u32>) -> Vec<u32> {
        let mut data = vec![0; COUNT];
        // SAFETY: the call blocks.
        unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut data, &[]).unwrap() };
        data
    }

    /// Compiles the units, each with this header, and links them.
    pub(crate) fn link(&self, units: &[&str], options: &std::ffi::CStr, header: &str) -> Kernel {
        use opencl3::program::{compile_program, link_program};
        let (header, devices) = (self.host.program(header), [self.host.device.id()]);
        let units: Vec<_> = units.iter().map(|unit| self.host.program(unit)).collect();
        let units: Vec<_> = units.iter().map(Program::get).collect();
        for &unit in &units {
            compile_program(
                unit,
                &devices,
                options,
                &[header.get()],
                &[c"given.h"],
                None,
                null_mut(),
            )
            .unwrap();
        }
        // SAFETY: the device is the context's.
        let linked = unsafe {
            link_program(self.host.context.get(), &devices, c"", &units, None, null_mut())
        };
        Kernel::new(opencl3::kernel::create_kernel(linked.unwrap(), c"k").unwrap())
    }
}

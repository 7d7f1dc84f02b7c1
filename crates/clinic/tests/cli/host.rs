//! The OpenCL side of the tests' applications.

use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::platform::Platform;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use crate::harness::Clinic;

pub(crate) const POCL: &str = "Portable Computing Language";

/// A kernel `k` that needs a repair on every device but AMD's, and what it writes.
pub(crate) const NEEDS_AMD: &str =
    "kernel void k(global uint *out) { uint i = get_global_id(0); out[i] = amd_bfe(i, 1u, 2u); }";
pub(crate) const FROM_AMD: [u32; 8] = [0, 0, 1, 1, 2, 2, 3, 3];

pub(crate) fn device_choice() -> String {
    std::env::var("CLINIC_TEST_DEVICE").unwrap_or_default()
}

/// Offers `command` two devices of one platform, as only PoCL can: that of the tests, or else the system's.
pub(crate) fn with_two_devices(command: Clinic) -> Clinic {
    std::sync::LazyLock::force(&crate::harness::DRIVERS);
    let command = command.env("POCL_DEVICES", "pthread basic");
    match clinic_runtime::devices().unwrap().iter().any(|device| device.platform == POCL) {
        true => command,
        false => command.env("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/"),
    }
}

pub(crate) struct Host {
    pub(crate) context: Context,
    pub(crate) device: Device,
}

impl Host {
    pub(crate) fn new() -> Self {
        std::sync::LazyLock::force(&crate::harness::DRIVERS);
        let devices = clinic_runtime::devices().unwrap();
        let device = clinic_runtime::select(&devices, Some(&device_choice())).unwrap().handle;
        Self { context: Context::from_device(&device).unwrap(), device }
    }

    pub(crate) fn is_intels_cpu_runtime(&self) -> bool {
        Platform::new(self.device.platform().unwrap()).name().unwrap() == "Intel(R) OpenCL"
    }

    pub(crate) fn is_rusticl(&self) -> bool {
        Platform::new(self.device.platform().unwrap()).name().unwrap() == "rusticl"
    }

    pub(crate) fn program(&self, source: &str) -> Program {
        Program::create_from_source(&self.context, source).unwrap()
    }

    /// The error is the status.
    pub(crate) fn try_build(&self, source: &str, options: &str) -> Result<Program, i32> {
        let mut program = self.program(source);
        program.build(&[self.device.id()], options).map(|()| program).map_err(|refusal| refusal.0)
    }

    /// Builds `source`, and returns what eight work-items of its kernel `k` write.
    pub(crate) fn results(&self, source: &str, options: &str) -> [u32; 8] {
        self.results_of(&self.try_build(source, options).unwrap())
    }

    pub(crate) fn results_of(&self, program: &Program) -> [u32; 8] {
        self.results_of_kernel(&Kernel::create(program, "k").unwrap())
    }

    pub(crate) fn results_of_kernel(&self, kernel: &Kernel) -> [u32; 8] {
        let mut out = [u32::MAX; 8];
        self.launch(kernel, out.len(), &mut [&mut out]);
        out
    }

    /// Launches `kernel` with each of `arrays` as a buffer, and reads them all back.
    pub(crate) fn launch<T>(&self, kernel: &Kernel, items: usize, arrays: &mut [&mut [T]]) {
        self.launch_as(kernel, &[items], None, arrays);
    }

    /// The same in any number of dimensions, and perhaps with the size of a group.
    pub(crate) fn launch_as<T>(
        &self,
        kernel: &Kernel,
        items: &[usize],
        group: Option<&[usize]>,
        arrays: &mut [&mut [T]],
    ) {
        let (dimensions, group) =
            (items.len() as u32, group.map_or(ptr::null(), <[usize]>::as_ptr));
        // SAFETY: each buffer is as long as its array, and every transfer blocks.
        unsafe {
            let queue = CommandQueue::create(&self.context, self.device.id(), 0).unwrap();
            let mut buffers = Vec::new();
            for (index, array) in (0..).zip(arrays.iter()) {
                let mut buffer =
                    Buffer::create(&self.context, CL_MEM_READ_WRITE, array.len(), ptr::null_mut())
                        .unwrap();
                queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, array, &[]).unwrap();
                kernel.set_arg(index, &buffer.get()).unwrap();
                buffers.push(buffer);
            }
            queue
                .enqueue_nd_range_kernel(
                    kernel.get(),
                    dimensions,
                    ptr::null(),
                    items.as_ptr(),
                    group,
                    &[],
                )
                .unwrap();
            for (buffer, array) in buffers.iter().zip(arrays) {
                queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, array, &[]).unwrap();
            }
        }
    }
}

/// A function that the bindings lack, or get wrong.
pub(crate) fn exported<F: Copy>(name: &str) -> F {
    // SAFETY: the loader is the one that the bindings have open, and callers name the right type.
    unsafe { *libloading::Library::new("libOpenCL.so.1").unwrap().get(name).unwrap() }
}

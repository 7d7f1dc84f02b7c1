//! Arguments and launches that go through the functions of extensions.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

use opencl3::kernel::Kernel;
use opencl3::memory::CL_MEM_READ_WRITE;

use crate::harness::assert_has;
use crate::host::{Host, exported};
use crate::sanitized::{MEMORY, in_turn, pass, run, start};

type Handle = *mut c_void;
type SetPointer = extern "C" fn(Handle, u32, *mut u32) -> i32;

impl Host {
    fn extension<F: Copy>(&self, name: &CStr) -> F {
        type Find = extern "C" fn(Handle, *const c_char) -> Handle;
        let platform = self.device.platform().unwrap();
        let address =
            exported::<Find>("clGetExtensionFunctionAddressForPlatform")(platform, name.as_ptr());
        assert!(!address.is_null(), "{name:?}");
        // SAFETY: callers name the function's type.
        unsafe { std::mem::transmute_copy(&address) }
    }

    /// Eight words in each kind of memory that the device can pass by address, with the function for that.
    fn pointers(&self) -> Vec<(*mut u32, SetPointer)> {
        type Virtual = extern "C" fn(Handle, u64, usize, u32) -> *mut u32;
        type Unified = extern "C" fn(Handle, Handle, usize, usize, u32, usize) -> *mut u32;
        let (context, mut pointers) = (self.context.get(), Vec::new());
        if self.device.svm_mem_capability() != 0 {
            let memory = exported::<Virtual>("clSVMAlloc")(context, CL_MEM_READ_WRITE, 32, 0);
            pointers.push((memory, exported("clSetKernelArgSVMPointer")));
        }
        if self.has("cl_intel_unified_shared_memory") {
            let allocate: Unified = self.extension(c"clSharedMemAllocINTEL");
            let memory = allocate(context, self.device.id(), 0, 32, 0, 0);
            pointers.push((memory, self.extension(c"clSetKernelArgMemPointerINTEL")));
        }
        pointers
    }
}

/// Each launch with a pointer begins one word before its allocation, and that with the buffer four.
#[test]
fn a_pointer_replaces_a_buffer_and_has_the_bounds_of_its_allocation() {
    type Clone = extern "C" fn(Handle, *mut i32) -> Handle;
    let outcome = in_turn(|| {
        let host = Host::new();
        let (kernel, queue, buffer) = (host.kernel("backwards"), host.queue(), host.words(8));
        let with_buffer = || {
            pass(&kernel, &buffer);
            start(&queue, &kernel, &[]).unwrap().wait().unwrap();
        };
        // NVIDIA's driver launches no kernel that has a buffer in place of a pointer.
        let is_nvidias = host.device.vendor().unwrap().starts_with("NVIDIA");
        is_nvidias.then(with_buffer);
        for (memory, set) in host.pointers() {
            pass(&kernel, &buffer);
            assert_eq!(set(kernel.get(), 0, memory.wrapping_add(3)), 0);
            let clone = Kernel::new(exported::<Clone>("clCloneKernel")(kernel.get(), null_mut()));
            for kernel in [&kernel, &clone] {
                start(&queue, kernel, &[]).unwrap().wait().unwrap();
            }
        }
        (!is_nvidias).then(with_buffer);
    });
    outcome.assert_summary([1, 1, 0]);
    assert_eq!(
        outcome.with_code("out-of-bounds")[0]["count"],
        2 * Host::new().pointers().len() + 4
    );
}

#[test]
fn a_kernel_in_a_command_buffer_counts_as_unchecked() {
    type Create = extern "C" fn(u32, *const Handle, usize, usize) -> Handle;
    type Sizes = *const usize;
    #[rustfmt::skip]
    type Record = extern "C" fn(Handle, usize, usize, Handle, u32, Sizes, Sizes, Sizes, u32, usize, usize, usize) -> i32;
    let outcome = in_turn(|| {
        let host = Host::new();
        let (kernel, queue, buffer) = (host.kernel("shifted"), host.queue(), host.words(9));
        pass(&kernel, &buffer);
        start(&queue, &kernel, &[]).unwrap().wait().unwrap();
        if host.has("cl_khr_command_buffer") {
            let commands =
                host.extension::<Create>(c"clCreateCommandBufferKHR")(1, &queue.get(), 0, 0);
            let record: Record = host.extension(c"clCommandNDRangeKernelKHR");
            assert_eq!(record(commands, 0, 0, kernel.get(), 1, null(), &8, &8, 0, 0, 0, 0), 0);
        }
    });
    let is_recorded = Host::new().has("cl_khr_command_buffer");
    let counts = if is_recorded { "0 kernels checked, 1 unchecked" } else { "1 kernel checked, 0" };
    assert_has(&outcome.stderr, counts);
    assert_eq!(outcome.stderr.contains("it is recorded in a command buffer"), is_recorded);
}

#[test]
fn kernels_share_their_variables_at_program_scope() {
    let source = "global uint table[8];
        kernel void fill(global uint *out) { local uint l[4]; l[get_local_id(0)] = 3; table[get_global_id(0)] = l[get_local_id(0)]; }
        kernel void k(global uint *out) { local uint l[8]; l[get_local_id(0)] = table[get_global_id(0)]; out[get_global_id(0)] = l[get_local_id(0)]; }";
    let launch = || {
        let host = Host::new();
        // Rusticl has no such variables, and aborts on one.
        let has_them = host.device.max_global_variable_size().is_ok_and(|size| size > 0);
        let options = ["-cl-std=CL2.0", "-cl-std=CL3.0"].into_iter().filter(|_| has_them);
        let mut out = [0u32; 8];
        for program in options.filter_map(|it| host.try_build(source, it).ok()).take(1) {
            for (name, group) in [("fill", 4), ("k", 8)] {
                let kernel = opencl3::kernel::Kernel::create(&program, name).unwrap();
                host.launch_as(&kernel, &[8], Some(&[group]), &mut [&mut out]);
            }
        }
        println!("left: {out:?}");
    };
    // PoCL 3.1 gives each kernel its own.
    let [bare, checked] = [&[], MEMORY].map(|flags| run(flags, launch).stdout);
    assert_eq!(checked.split_once("left: ").unwrap().1, bare.split_once("left: ").unwrap().1);
}

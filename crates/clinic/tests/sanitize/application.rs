//! The application cannot tell that it is being checked.

use std::ptr::{null, null_mut};
use std::time::Duration;

use opencl3::command_queue::*;
use opencl3::event::{
    CL_COMMAND_NDRANGE_KERNEL, CL_COMPLETE, Event, create_user_event, set_user_event_status,
};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::*;
use opencl3::program::{Program, compile_program};
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format, cl_program};

use crate::host::{Host, exported};
use crate::sanitized::{ALL, APPLICATION, in_turn, pass, poll, results, run, start};
use crate::threads::{self, Tally};

const FROM_SHIFTED: [u32; 8] = [u32::MAX, 1, 1, 1, 1, 1, 1, 1];

#[test]
fn queries_errors_and_binaries_are_the_plain_programs() {
    let outcome = in_turn(|| {
        let host = Host::new();
        let program = host.application();
        let kernel = Kernel::create(&program, "shifted").unwrap();
        let queue = host.queue();
        assert_eq!(start(&queue, &kernel, &[]).unwrap_err().0, -52);
        assert_eq!(host.results_of_kernel(&kernel), FROM_SHIFTED);
        assert_eq!(kernel.num_args().unwrap(), 1);
        assert!(kernel.get_arg_name(1).is_err());
        // SAFETY: the value is null.
        assert_eq!(unsafe { set_kernel_arg(kernel.get(), 1, 8, null()) }, Err(-49));
        assert_eq!(program.get_source().unwrap(), APPLICATION);

        let binary = program.get_binaries().unwrap().remove(0);
        assert!(!binary.windows(8).any(|bytes| bytes == b"__clinic"));
        let cached = Program::create_and_build_from_binary(&host.context, &[&binary], "").unwrap();
        let (kernel, mut out) = (Kernel::create(&cached, "shifted").unwrap(), [0u32; 9]);
        host.launch(&kernel, 8, &mut [&mut out]);
        assert_eq!(out[8], 1);
    });
    outcome.assert_summary([1, 1, 0]);
}

#[test]
fn events_keep_their_meaning_on_an_out_of_order_queue() {
    let outcome = in_turn(|| {
        let host = Host::new();
        let wanted = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
        let properties = wanted & host.device.queue_on_host_properties().unwrap();
        let queues =
            [properties; 2].map(|it| CommandQueue::create_default(&host.context, it).unwrap());
        let kernel = host.kernel("shifted");
        let buffers = [host.words(8), host.words(9)];
        let gate = Event::new(create_user_event(host.context.get()).unwrap());
        pass(&kernel, &buffers[1]);
        let earlier = start(&queues[1], &kernel, &[]).unwrap();
        pass(&kernel, &buffers[0]);
        let held = start(&queues[0], &kernel, &[&gate, &earlier]).unwrap();
        // The log of a launch that is held back must not hold back anything else.
        queues[1].finish().unwrap();
        assert!(held.command_execution_status().unwrap().0 > CL_COMPLETE);
        set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
        queues[0].flush().unwrap();
        poll(&held);
        assert_eq!(held.command_type().unwrap().0, CL_COMMAND_NDRANGE_KERNEL);
        let (start, end) = (held.profiling_command_start(), earlier.profiling_command_end());
        let has_clock = host.device.profiling_timer_resolution().unwrap() > 0;
        assert!(start.unwrap() >= end.unwrap() || !has_clock);
        // The process ends with no call that waits or releases.
        std::mem::forget((queues, host));
    });
    outcome.assert_summary([1, 1, 0]);
    assert_eq!(outcome.with_code("out-of-bounds")[0]["count"], 1);
}

#[test]
fn threads_and_clones_keep_their_own_arguments() {
    type Clone = extern "C" fn(*mut std::ffi::c_void, *mut i32) -> *mut std::ffi::c_void;
    let outcome = in_turn(|| {
        let host = Host::new();
        let kernel = host.kernel("shifted");
        std::thread::scope(|scope| {
            for size in [7, 8, 9, 10] {
                let buffer = host.words(size);
                pass(&kernel, &buffer);
                let clone =
                    Kernel::new(exported::<Clone>("clCloneKernel")(kernel.get(), null_mut()));
                let queue = host.queue();
                scope.spawn(move || {
                    (0..25).for_each(|_| drop(start(&queue, &clone, &[]).unwrap()));
                    let mut out = [0; 6];
                    // SAFETY: the read blocks, and lies within the buffer.
                    unsafe {
                        queue.enqueue_read_buffer(&buffer, CL_BLOCKING, 4, &mut out, &[]).unwrap()
                    };
                    assert_eq!(out, [1; 6]);
                });
            }
        });
    });
    outcome.assert_summary([1, 1, 0]);
    assert_eq!(outcome.with_code("out-of-bounds")[0]["count"], 25 * (2 + 1));
}

#[test]
fn what_one_size_of_group_proves_is_checked_for_another() {
    let outcome = in_turn(|| {
        let host = Host::new();
        let kernel = host.kernel("tiled");
        let (queue, buffer) = (host.queue(), host.words(1));
        pass(&kernel, &buffer);
        for shape in [[4, 2], [4, 3], [4, 2]] {
            let shape = shape.as_ptr();
            // SAFETY: both lists have two sizes.
            unsafe {
                queue.enqueue_nd_range_kernel(kernel.get(), 2, null(), shape, shape, &[]).unwrap()
            };
        }
        queue.finish().unwrap();
    });
    outcome.assert_summary([1, 1, 0]);
    assert_eq!(outcome.with_code("out-of-bounds")[0]["count"], 4);
}

#[test]
fn a_large_group_can_still_be_launched() {
    let outcome = in_turn(|| {
        let host = Host::new();
        let kernel = host.kernel("hungry");
        let (queue, buffer) = (host.queue(), host.words(2048));
        pass(&kernel, &buffer);
        // SAFETY: there is one dimension.
        unsafe {
            queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &1024, &1024, &[]).unwrap()
        };
        queue.finish().unwrap();
    });
    outcome.assert_summary([1, 1, 0]);
}

#[test]
fn bounds_pass_between_linked_units() {
    use std::ffi::c_void;
    type Link = extern "C" fn(
        *mut c_void,
        u32,
        usize,
        usize,
        u32,
        *const cl_program,
        usize,
        usize,
        *mut i32,
    ) -> cl_program;
    let units = [
        "void put(global uint *to);\nkernel void k(global uint *out) { put(out + get_global_id(0)); }",
        "\n\nvoid put(global uint *to) { to[1] = 1; }",
    ];
    let outcome = run(ALL, || {
        let host = Host::new();
        let units = units.map(|source| host.program(source));
        let handles = [units[0].get(), units[1].get()];
        for unit in handles {
            compile_program(unit, &[host.device.id()], c"", &[], &[], None, null_mut()).unwrap();
        }
        let linked = exported::<Link>("clLinkProgram")(
            host.context.get(),
            0,
            0,
            0,
            2,
            handles.as_ptr(),
            0,
            0,
            null_mut(),
        );
        let kernel = Kernel::new(opencl3::kernel::create_kernel(linked, c"k").unwrap());
        assert_eq!(host.results_of_kernel(&kernel), FROM_SHIFTED);
    });
    outcome.assert_summary([1, 1, 0]);
    assert_eq!(outcome.with_code("out-of-bounds")[0]["line"], 3);
}

#[test]
fn bounds_pass_to_a_kernel_that_another_calls() {
    let outcome = in_turn(|| assert_eq!(results("calling"), FROM_SHIFTED));
    outcome.assert_summary([1, 1, 0]);
    assert_eq!(outcome.with_code("out-of-bounds")[0]["object"], "out");
}

#[test]
fn the_device_decides_the_macros_and_the_pragmas_stand() {
    let launch = || {
        let (host, mut out) = (Host::new(), [u32::MAX]);
        host.launch(&host.kernel("unfused"), 1, &mut [&mut out]);
        assert_eq!(out, [2]);
    };
    in_turn(launch).assert_summary([0, 1, 0]);
}

/// The bytes are fetched by a function that is always given the same address.
#[test]
fn a_misaligned_read_of_a_local_array_is_carried_out() {
    let outcome = in_turn(|| assert_eq!(results("in_local_bytes"), [0x01040302; 8]));
    outcome.assert_summary([1, 1, 0]);
}

#[test]
fn an_image_that_is_made_of_a_buffer_has_its_width() {
    let outcome = in_turn(|| {
        let host = Host::new();
        let (kernel, texels) = (host.kernel("texels"), host.words(5));
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNSIGNED_INT8,
        };
        // SAFETY: the buffer holds the five texels, and the second parameter is such an image.
        let _image = unsafe {
            let shape = cl_image_desc {
                image_type: CL_MEM_OBJECT_IMAGE1D_BUFFER,
                image_width: 5,
                buffer: texels.get(),
                ..std::mem::zeroed()
            };
            let image =
                Image::create(&host.context, CL_MEM_READ_WRITE, &format, &shape, null_mut())
                    .unwrap();
            kernel.set_arg(1, &image.get()).unwrap();
            image
        };
        assert_eq!(host.results_of_kernel(&kernel)[5..], [0; 3]);
    });
    outcome.assert_summary([1, 1, 0]);
    assert_eq!(outcome.with_code("out-of-bounds")[0]["count"], 3);
}

#[test]
fn sixteen_threads_build_launch_and_release_and_no_fault_is_lost() {
    let outcome =
        run(ALL, || threads::run(Host::new().device, Duration::from_secs(2), false).unwrap());
    let tally = Tally::read(&outcome.stdout).unwrap();
    outcome.assert_summary([1, 2, 0]);
    assert_eq!(outcome.with_code("out-of-bounds")[0]["count"], tally.all_launches);
    // On Intel's runtime, these threads grow the heap by 200 MiB without Clinic.
    let allowed = if Host::new().is_intels_cpu_runtime() { 512 << 20 } else { 8 << 20 };
    assert!(tally.launches > 0 && tally.builds > 0 && tally.growth < allowed, "{tally:?}");
}

/// As a search through nonces does. A log for each launch would take 64 MiB.
#[test]
fn logs_do_not_pile_up_in_an_application_that_only_polls() {
    let outcome = in_turn(|| {
        let host = Host::new();
        let (kernel, buffer) = (host.kernel("shifted"), host.words(1));
        let queue = host.queue();
        pass(&kernel, &buffer);
        let launch = |offset: usize| {
            // SAFETY: there is one dimension, and the sanitizer keeps the kernel within its buffer.
            let event =
                unsafe { queue.enqueue_nd_range_kernel(kernel.get(), 1, &offset, &1, &1, &[]) };
            queue.flush().unwrap();
            poll(&event.unwrap());
        };
        launch(1);
        let before = threads::heap();
        (2..=2000).for_each(launch);
        assert!(threads::heap() - before < 32 << 20);
    });
    assert_eq!(outcome.with_code("out-of-bounds")[0]["count"], 2000);
}

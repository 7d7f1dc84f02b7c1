//! After a repair, the application's handle behaves as if its own build had succeeded.

use std::ffi::c_void;
use std::ptr;
use std::sync::Mutex;

use opencl3::context::Context;
use opencl3::error_codes::CL_INVALID_OPERATION;
use opencl3::kernel::{Kernel, create_kernel, create_program_kernels};
use opencl3::program::{self, CL_BUILD_ERROR, CL_BUILD_SUCCESS, Program, link_program};
use opencl3::types::cl_program;

use crate::harness::{application, assert_has, clinic, headlines};
use crate::host::{FROM_AMD, Host, NEEDS_AMD, POCL, with_two_devices};

const PLAIN: &str =
    "kernel void k(global uint *out) { uint i = get_global_id(0); out[i] = i / 2; }";

#[test]
fn queries_answer_for_the_applications_program() {
    application(|| {
        let host = Host::new();
        let mut program = host.program(NEEDS_AMD);
        program.build(&[host.device.id()], "-D UNUSED=1").unwrap();
        assert_eq!(host.results_of(&program), FROM_AMD);
        assert_eq!(program.get_source().unwrap(), NEEDS_AMD);
        assert_eq!(program.get_kernel_names().unwrap(), "k");
        assert_eq!(program.get_context().unwrap(), host.context.get());
        assert_eq!(program.get_build_status(host.device.id()).unwrap(), CL_BUILD_SUCCESS);
        assert_eq!(program.get_build_options(host.device.id()).unwrap(), "-D UNUSED=1");
        let log = program.get_build_log(host.device.id()).unwrap();
        assert!(!log.contains("error") && !log.contains("amd_"), "{log}");

        let binaries = program.get_binaries().unwrap();
        assert_eq!(
            host.results_of(
                &Program::create_and_build_from_binary(&host.context, &[&binaries[0]], "").unwrap()
            ),
            FROM_AMD
        );
    });
}

#[test]
fn a_source_in_several_strings_is_repaired() {
    type Create = unsafe extern "C" fn(
        *mut c_void,
        u32,
        *const *const u8,
        *const usize,
        *mut i32,
    ) -> cl_program;
    application(|| {
        let host = Host::new();
        let (head, tail) = NEEDS_AMD.split_at(NEEDS_AMD.find("_bfe").unwrap());
        let tail = format!("{tail}\0");
        // SAFETY: the first string has a length and the second a NUL. The bindings cannot pass two.
        let program = unsafe {
            let loader = libloading::Library::new("libOpenCL.so.1").unwrap();
            let create = loader.get::<Create>(c"clCreateProgramWithSource").unwrap();
            create(
                host.context.get(),
                2,
                [head.as_ptr(), tail.as_ptr()].as_ptr(),
                [head.len(), 0].as_ptr(),
                ptr::null_mut(),
            )
        };
        program::build_program(program, &[host.device.id()], c"", None, ptr::null_mut()).unwrap();
        assert_eq!(
            host.results_of_kernel(&Kernel::new(create_kernel(program, c"k").unwrap())),
            FROM_AMD
        );
    });
}

/// The reference counts of a program at each step of a long life.
fn reference_counts(host: &Host, source: &str) -> Vec<u32> {
    let program = host.program(source);
    let (handle, mut counts) = (program.get(), Vec::new());
    let count = || {
        program::get_program_info(handle, program::CL_PROGRAM_REFERENCE_COUNT).unwrap().to_uint()
    };
    // SAFETY: every release has its retain, and a kernel keeps its program alive.
    unsafe {
        program::retain_program(handle).unwrap();
        program::build_program(handle, &[host.device.id()], c"", None, ptr::null_mut()).unwrap();
        counts.push(count());
        let kernel = create_program_kernels(&program).unwrap().remove(0);
        counts.push(count());
        program::release_program(handle).unwrap();
        drop(program);
        assert_eq!(kernel.program().unwrap(), handle);
        // Intel's runtime forgets a handle at its last release, whatever kernels are left.
        if !host.is_intels_cpu_runtime() {
            program::retain_program(handle).unwrap();
            counts.push(count());
            assert_eq!(
                program::get_program_info(handle, program::CL_PROGRAM_SOURCE).unwrap().to_string(),
                format!("{source}\0")
            );
            program::release_program(handle).unwrap();
        }
        assert_eq!(host.results_of_kernel(&kernel), FROM_AMD);
    }
    counts
}

#[test]
fn references_are_counted_as_without_a_repair() {
    application(|| {
        let host = Host::new();
        assert_eq!(reference_counts(&host, NEEDS_AMD), reference_counts(&host, PLAIN));
    });
}

#[test]
fn nothing_keeps_the_context_once_the_program_is_released() {
    application(|| {
        let host = Host::new();
        let before = host.context.reference_count().unwrap();
        let mut program = host.program(NEEDS_AMD);
        for options in ["", "-D AGAIN"] {
            program.build(&[host.device.id()], options).unwrap();
        }
        let kernel = Kernel::create(&program, "k").unwrap();
        drop((program, kernel.clone(), kernel));
        assert_eq!(host.context.reference_count().unwrap(), before);
    });
}

#[test]
fn a_program_can_be_built_again() {
    application(|| {
        let host = Host::new();
        let (devices, start) = ([host.device.id()], std::time::Instant::now());
        let mut program = host.program(
            "kernel void k(global uint *out) { uint i = get_global_id(0); out[i] = VALUE; }",
        );
        program.build(&devices, "-D VALUE=amd_bfe(i,1u,2u)").unwrap();
        let kernel = Kernel::create(&program, "k").unwrap();
        assert_eq!(program.build(&devices, "-D VALUE=7").unwrap_err().0, CL_INVALID_OPERATION);
        drop(kernel);
        program.build(&devices, "-D VALUE=7").unwrap();
        assert_eq!(host.results_of(&program), [7; 8]);
        // Rusticl's queue lets go of the kernel a little after its launch.
        while let Err(error) = program.build(&devices, "-D VALUE=amd_max3(i,9u,2u)") {
            assert_eq!(error.0, CL_INVALID_OPERATION);
            assert!(start.elapsed().as_secs() < 60);
        }
        assert_eq!(host.results_of(&program), [9; 8]);
        assert!(program.build(&devices, "-D VALUE=missing").is_err());
        assert_eq!(program.get_build_status(devices[0]).unwrap(), CL_BUILD_ERROR);
        assert_has(&program.get_build_log(devices[0]).unwrap(), "missing");
    });
}

#[test]
fn the_callback_is_called_once_with_a_finished_program() {
    static CALLS: Mutex<Vec<(usize, usize, bool)>> = Mutex::new(Vec::new());
    unsafe extern "C" fn notify(program: cl_program, data: *mut c_void) {
        let kernel = create_kernel(program, c"k").map(Kernel::new);
        CALLS.lock().unwrap().push((program.addr(), data.addr(), kernel.is_ok()));
    }
    application(|| {
        let host = Host::new();
        for (source, builds) in [(NEEDS_AMD, true), (PLAIN, true), ("kernel void k(", false)] {
            let program = host.program(source);
            _ = program::build_program(
                program.get(),
                &[host.device.id()],
                c"",
                Some(notify),
                ptr::without_provenance_mut(7),
            );
            assert_eq!(
                std::mem::take(&mut *CALLS.lock().unwrap()),
                [(program.get().addr(), 7, builds)],
                "{source}"
            );
        }
    });
}

#[test]
fn compiled_programs_are_repaired_and_link() {
    let told = application(|| {
        let host = Host::new();
        let devices = [host.device.id()];
        let header = host.program("#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable\n#define BIT(i, n) amd_bfe(i, n, 1u)\nuint high(uint i), low(uint i);");
        let compile = |source: &str, options| {
            let mut program = host.program(&format!("#include \"bits.h\"\n{source}"));
            program.compile(&devices, options, &[header.get()], &[c"bits.h"]).unwrap();
            program
        };
        let library = compile("uint high(uint i) { return BIT(i, 2u) * (TWO); }", "-D TWO=2,0");
        let main = compile(
            "kernel void k(global uint *out) { uint i = get_global_id(0); out[i] = high(i) + low(i) + BIT(i, 9u); }",
            "",
        );
        let low = compile("uint low(uint i) { return BIT(i, 1u); }", "-w");
        let (context, inputs) = (host.context.get(), [main.get(), library.get(), low.get()]);
        // SAFETY: the inputs are compiled for the device.
        let linked =
            unsafe { link_program(context, &devices, c"", &inputs, None, ptr::null_mut()) };
        let kernel = Kernel::new(create_kernel(linked.unwrap(), c"k").unwrap());
        assert_eq!(host.results_of_kernel(&kernel), FROM_AMD);
    });
    assert_eq!(
        headlines(&told).iter().filter(|line| line.contains("supplied `amd_bfe`")).count(),
        3,
        "{told}"
    );
}

#[test]
fn a_failed_link_is_explained() {
    let told = application(|| {
        let host = Host::new();
        let main =
            host.program("uint absent(void); kernel void k(global uint *out) { *out = absent(); }");
        program::compile_program(
            main.get(),
            &[host.device.id()],
            c"",
            &[],
            &[],
            None,
            ptr::null_mut(),
        )
        .unwrap();
        let (context, devices) = (host.context.get(), [host.device.id()]);
        let inputs = [main.get()];
        // SAFETY: the input is compiled for the device.
        let linked =
            unsafe { link_program(context, &devices, c"", &inputs, None, ptr::null_mut()) };
        assert!(linked.is_err());
    });
    assert_has(&told, "error[build-failed]: the program does not link");
}

#[test]
fn several_devices_share_a_repair() {
    with_two_devices(clinic(&["run"])).application(|| {
        let devices = clinic_runtime::devices().unwrap();
        let pair: Vec<_> = devices
            .iter()
            .filter(|device| device.platform == POCL)
            .map(|device| device.handle)
            .collect();
        let ids = [pair[0].id(), pair[1].id()];
        let mut host = Host {
            context: Context::from_devices(&ids, &[], None, ptr::null_mut()).unwrap(),
            device: pair[0],
        };
        let (together, mut in_turn) = (host.program(NEEDS_AMD), host.program(NEEDS_AMD));
        program::build_program(together.get(), &ids, c"", None, ptr::null_mut()).unwrap();
        for device in pair {
            host.device = device;
            in_turn.build(&[device.id()], "").unwrap();
            assert!(ids.iter().all(|&id| in_turn.get_build_status(id).unwrap() != CL_BUILD_ERROR));
            assert_eq!(together.get_build_status(device.id()).unwrap(), CL_BUILD_SUCCESS);
            assert_eq!([host.results_of(&together), host.results_of(&in_turn)], [FROM_AMD; 2]);
        }
    });
}

#[test]
fn a_loop_of_builds_does_not_flood_the_terminal() {
    let told = application(|| {
        let host = Host::new();
        (0..12).for_each(|_| drop(host.try_build(NEEDS_AMD, "").unwrap()));
    });
    assert_eq!(headlines(&told).len(), 10, "{told}");
}

#[test]
fn threads_build_at_once() {
    let told = application(|| {
        let host = Host::new();
        std::thread::scope(|scope| {
            for thread in 0..8 {
                let (host, source) = (&host, NEEDS_AMD.replace("2u)", "2u) + THREAD"));
                scope.spawn(move || {
                    assert_eq!(
                        host.results(&source, &format!("-D THREAD={thread}")),
                        FROM_AMD.map(|field| field + thread)
                    )
                });
            }
        });
    });
    assert_eq!(told.matches("Clinic supplied").count(), 8, "{told}");
}

//! A binary is known by the source that Clinic saw it built from, in that run and in later ones.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::ptr::null_mut;

use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_PARTITION_EQUALLY, Device, create_sub_devices};
use opencl3::kernel::{CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, Kernel, create_kernel};
use opencl3::program::{self, Program};
use tempfile::TempDir;

use crate::groups::ask;
use crate::harness::{Clinic, assert_has, clinic, folder, headlines};
use crate::host::{FROM_AMD, Host, NEEDS_AMD};
use crate::launch::launch;

/// The last of eight work-items writes past the end of eight words.
const OVERRUNS: &str = "kernel void k(global uint *out) { out[get_global_id(0) + 1] = 1; }";
const CACHE: &str = "kernel.cache";

/// With a store of its own.
fn run(place: &TempDir, flags: &[&str]) -> Clinic {
    let store = place.path().join("store");
    clinic(&[&["run"], flags].concat()).in_folder(place).env("CLINIC_BINARIES", store)
}

/// As applications keep one: the key is the file's name alone.
fn from_cache(host: &Host, source: &str, options: &str) -> Result<Program, i32> {
    if !fs::exists(CACHE).unwrap() {
        let binaries = host.try_build(source, options).unwrap().get_binaries().unwrap();
        fs::write(CACHE, &binaries[0]).unwrap();
    }
    let (binary, devices) = (fs::read(CACHE).unwrap(), [host.device.id()]);
    // SAFETY: the device is the context's.
    let loaded = unsafe { Program::create_from_binary(&host.context, &devices, &[&binary]) };
    let built = loaded.and_then(|mut program| program.build(&devices, "").map(|()| program));
    built.map_err(|refusal| refusal.0)
}

fn assert_checked(told: &str) {
    assert!(!told.contains("without checks") && told.contains("1 kernel checked"), "{told}");
}

#[test]
fn a_binary_that_is_reloaded_at_once_is_checked_even_without_a_store() {
    let place = folder(&[("store", "A file, so that no folder can be made.")]);
    let told = run(&place, &["--sanitize"]).application(|| {
        let host = Host::new();
        host.results_of(&from_cache(&host, OVERRUNS, "").unwrap());
    });
    assert_has(&told, "error[out-of-bounds]");
    assert_has(&told, "out[get_global_id(0) + 1]");
    assert_checked(&told);
}

#[test]
fn a_later_run_checks_and_captures_the_headers_and_repairs_of_the_build() {
    let place = folder(&[("near/keep", ""), ("far/shift.h", "#define SHIFT 1u")]);
    let source = "#include <shift.h>\n#if __has_include(<extra.h>)\n#define EXTRA 100\n#endif\n\
        #ifndef EXTRA\n#define EXTRA 0\n#endif\n"
        .to_owned()
        + &NEEDS_AMD.replace("1u, 2u)", "SHIFT, WIDTH) + EXTRA");
    let application = || {
        let host = Host::new();
        let program = from_cache(&host, &source, "-I near -I far -D WIDTH=2u").unwrap();
        assert_eq!(host.results_of(&program), FROM_AMD);
    };
    run(&place, &[]).application(application);
    for (name, text) in [("far/shift.h", "#error"), ("near/shift.h", "#error"), ("far/extra.h", "")]
    {
        fs::write(place.path().join(name), text).unwrap();
    }
    let told = run(&place, &["--sanitize", "--capture", "out"]).application(application);
    assert_checked(&told);
    assert_has(&told, "captured 1 launch");
    let replay = launch(&place, &["out"]);
    assert_eq!(replay.status, Some(0), "{replay:?}");
    assert_has(&replay.stdout, "as expected");

    for entry in walkdir::WalkDir::new(place.path().join("store")).into_iter().flatten() {
        assert_eq!(entry.metadata().unwrap().mode() & 0o077, 0, "{entry:?} is open to others");
    }
    let unaware = run(&place, &["--sanitize", "--capture", "out"]).env("CLINIC_BINARIES", "off");
    let told = unaware.application(application);
    for loss in ["runs without checks", "is not captured"] {
        assert_has(&told, &format!("{loss}: its program was loaded as a binary whose source"));
    }
}

#[test]
fn a_linked_binary_and_a_compiled_one_keep_their_units() {
    let place = folder::<&str>(&[]);
    let told = run(&place, &["--sanitize"]).application(|| {
        let host = Host::new();
        let (context, devices) = (host.context.get(), [host.device.id()]);
        let reload = |built| {
            let binaries = program::get_program_info(built, program::CL_PROGRAM_BINARIES);
            let binary = Vec::<Vec<u8>>::from(binaries.unwrap()).remove(0);
            // SAFETY: the device is the context's.
            unsafe { program::create_program_with_binary(context, &devices, &[&binary]).unwrap() }
        };
        let main = "uint place(void); kernel void k(global uint *out) { out[place()] = 1; }";
        let units = [main, "uint place(void) { return get_global_id(0) + 1; }"];
        let units = units.map(|unit| host.program(unit));
        for unit in &units {
            program::compile_program(unit.get(), &devices, c"", &[], &[], None, null_mut())
                .unwrap();
        }
        let inputs = [units[0].get(), reload(units[1].get())];
        // SAFETY: the device is the context's.
        let linked =
            unsafe { program::link_program(context, &devices, c"", &inputs, None, null_mut()) };
        let loaded = reload(linked.unwrap());
        program::build_program(loaded, &devices, c"", None, null_mut()).unwrap();
        host.results_of_kernel(&Kernel::new(create_kernel(loaded, c"k").unwrap()));
    });
    assert_has(&told, "error[out-of-bounds]");
    assert_checked(&told);
}

#[test]
fn a_later_run_is_told_the_size_of_the_sub_groups_that_were_supplied() {
    let place = folder::<&str>(&[]);
    let source = "__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global uint *out) {
        out[get_global_id(0)] = sub_group_shuffle_up(get_max_sub_group_size(), 0); }";
    for _ in 0..2 {
        run(&place, &[]).application(|| {
            let host = Host::new();
            let kernel = Kernel::create(&from_cache(&host, source, "").unwrap(), "k").unwrap();
            let mut sizes = [0u32; 32];
            host.launch_as(&kernel, &[32], Some(&[32]), &mut [&mut sizes]);
            let told = ask(&host, &kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[32]);
            assert_eq!((told, sizes), (8, [8; 32]));
        });
    }
}

/// PoCL refuses the binary of its other device. Other drivers take theirs, whatever the variables say.
#[test]
fn a_binary_of_another_compiler_is_called_stale_or_left_unchecked() {
    let place = folder::<&str>(&[]);
    let application = || {
        let host = Host::new();
        match from_cache(&host, &OVERRUNS.replace("+ 1", ""), "") {
            Ok(program) => assert_eq!(host.results_of(&program), [1; 8]),
            Err(status) => eprintln!("refused with {status}"),
        }
    };
    let first = run(&place, &[]).env("POCL_DEVICES", "basic").env("POCL_EXTRA_BUILD_FLAGS", "-DA");
    assert_eq!(headlines(&first.application(application)), [""; 0]);
    let told = run(&place, &["--sanitize"]).application(application);
    assert_has(&told, "with POCL_EXTRA_BUILD_FLAGS=-DA");
    match told.contains("refused with") {
        true => assert_has(&told, "the binary is stale: it was built for"),
        false => {
            assert_has(&told, "without checks: its program was loaded as a binary that was built")
        }
    }
}

#[test]
fn a_later_run_repeats_a_repair_only_for_the_same_request() {
    let place = folder(&[("shift.h", "#define SHIFT 1u")]);
    let application = || {
        let (host, source) = (Host::new(), NEEDS_AMD.replace("1u, 2u)", "SHIFT, 2u)"));
        let expected = |shift: u32| [0, 1, 2, 3, 4, 5, 6, 7].map(|item: u32| (item >> shift) & 3);
        assert_eq!(expected(1), FROM_AMD);
        for shift in [1, 0] {
            assert_eq!(host.results(&source, &format!("-D SHIFT={shift}u")), expected(shift));
        }
        let shift = u32::from(fs::read_to_string("shift.h").unwrap().contains("1u"));
        let including = format!("#include <shift.h>\n{source}");
        assert_eq!(host.results(&including, "-I ."), expected(shift));
    };
    let told = run(&place, &[]).application(application);
    let stored = walkdir::WalkDir::new(place.path().join("store")).into_iter().flatten();
    assert_eq!(headlines(&told).len(), 3, "{told}");
    assert!(stored.filter(|it| it.file_type().is_file()).count() >= 2);

    fs::write(place.path().join("shift.h"), "#define SHIFT 0u").unwrap();
    let again = run(&place, &["--sanitize"]).application(application);
    assert_eq!(headlines(&again), headlines(&told));
    assert_has(&again, "3 kernels checked");
}

#[test]
fn a_build_that_names_a_sub_device_is_repaired_and_its_binary_checked() {
    let place = folder::<&str>(&[]);
    let told = run(&place, &["--sanitize"]).application(|| {
        let mut host = Host::new();
        // A device that cannot be divided stands for itself.
        if host.device.partition_max_sub_devices().unwrap() > 1 {
            let parts = create_sub_devices(host.device.id(), &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]);
            host.device = Device::new(parts.unwrap()[0]);
        }
        host.context = Context::from_device(&host.device).unwrap();
        let mut program = host.program(NEEDS_AMD);
        program.build(&[host.device.id()], "").unwrap();
        fs::write(CACHE, &program.get_binaries().unwrap()[0]).unwrap();
        assert_eq!(host.results_of(&from_cache(&host, "", "").unwrap()), FROM_AMD);
    });
    assert_checked(&told);
}

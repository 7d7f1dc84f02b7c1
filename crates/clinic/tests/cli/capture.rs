//! `clinic run --capture`. A capture is right if it replays to the bytes that the application got.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use clinic_runtime::Clock;
use opencl3::command_queue::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE};
use opencl3::event::{CL_COMMAND_NDRANGE_KERNEL, CL_COMPLETE, set_user_event_status};
use opencl3::kernel::Kernel;
use opencl3::memory::*;
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_FALSE, cl_image_desc, cl_image_format};
use tempfile::TempDir;

use crate::harness::{Clinic, assert_has, clinic, folder, headlines};
use crate::host::{Host, exported};
use crate::launch::{clock, context, launch, objects, stored};
use crate::watched::{COUNT, Watched};

fn capture(place: &TempDir, more: &[&str]) -> Clinic {
    clinic(&[&["run", "--capture", "out"], more].concat()).in_folder(place)
}

/// Every file below `folder`, by its path from there.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    let paths = entries.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path);
    paths.map(|it| (it.strip_prefix(folder).unwrap().to_owned(), fs::read(it).unwrap())).collect()
}

fn launches(place: &TempDir) -> Vec<String> {
    let names = files(&place.path().join("out")).into_keys();
    names.filter_map(|name| Some(name.to_str()?.strip_suffix(".toml")?.to_owned())).collect()
}

fn text(place: &TempDir, launch: &str) -> String {
    fs::read_to_string(place.path().join(format!("out/{launch}.toml"))).unwrap()
}

/// Replays everything, and returns how many outputs are what they were, bit for bit. All must be.
#[track_caller]
fn replay(place: &impl AsRef<Path>, folder: &str) -> usize {
    let outcome = launch(place, &[folder, "--format", "json"]);
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
    let outputs = objects(&outcome.stdout, "output");
    assert!(outputs.iter().all(|output| output["verdict"] == "identical"), "{outcome:?}");
    outputs.len()
}

#[test]
fn a_capture_of_version_1_replays() {
    assert_eq!(replay(&stored(), "capture-1"), 3);
}

#[test]
fn every_kind_of_memory_replays_and_equal_data_is_stored_once() {
    let place = folder::<&str>(&[]);
    let told = capture(&place, &[]).application(|| {
        let app = Watched::new(0);
        let (whole, hidden) = (app.buffer(1, 0), app.buffer(1, CL_MEM_HOST_NO_ACCESS));
        let mut own: Vec<u32> = (1..).take(COUNT).collect();
        // SAFETY: the vector outlives its buffer's use, and the mapping is only read.
        let (upper, borrowed) = unsafe {
            let from = own.as_mut_ptr().cast();
            let borrowed =
                Buffer::create(&app.host.context, CL_MEM_USE_HOST_PTR, COUNT, from).unwrap();
            app.queue
                .enqueue_map_buffer(
                    &borrowed,
                    CL_BLOCKING,
                    CL_MAP_READ,
                    0,
                    64,
                    &mut null_mut(),
                    &[],
                )
                .unwrap();
            (whole.create_sub_buffer(0, COUNT / 2, COUNT / 2).unwrap(), borrowed)
        };
        app.add([&borrowed, &borrowed, &hidden]);
        app.add([&whole, &hidden, &upper]);
        assert_eq!(app.read(&whole)[COUNT / 2..][..2], [3, 6]);
    });
    assert_has(&told, "captured 2 launches in out");
    assert_has(&text(&place, "0001-add"), "a = \"a-b\"\nb = \"a-b\"");
    assert_has(
        &text(&place, "0002-add"),
        "sum = { buffer = \"a-sum\", offset = 1024, count = 1024 }",
    );
    assert_eq!(files(&place.path().join("out/data")).len(), 3);
    assert_eq!(replay(&place, "out"), 2);
}

#[test]
fn values_keep_their_bits_and_a_name_stays_text() {
    #[repr(C, align(8))]
    struct Mixed(i8, [u8; 7], [f32; 2], u64);
    let place = folder::<&str>(&[]);
    capture(&place, &[]).application(|| {
        let app = Watched::new(0);
        let (context, mut pixels) = (&app.host.context, [7u32; 8]);
        let kernel = Kernel::create(&app.program, "paint$2").unwrap();
        let sampler =
            Sampler::create(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST).unwrap();
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNSIGNED_INT32,
        };
        // SAFETY: zeros are a description, the images have eight words, and the arguments fit.
        unsafe {
            let shape = cl_image_desc {
                image_type: CL_MEM_OBJECT_IMAGE2D,
                image_width: 2,
                image_height: 1,
                ..std::mem::zeroed()
            };
            let images =
                [CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS].map(|access| {
                    Image::create(
                        context,
                        access | CL_MEM_COPY_HOST_PTR,
                        &format,
                        &shape,
                        pixels.as_mut_ptr().cast(),
                    )
                    .unwrap()
                });
            kernel.set_arg(0, &Mixed(-3, [9; 7], [0.1, -0.0], u64::MAX)).unwrap();
            kernel.set_arg(1, &0x7fc0_1234u32).unwrap();
            kernel.set_arg_local_buffer(2, 6).unwrap();
            for (index, handle) in
                (3..).zip([null_mut(), images[0].get(), sampler.get(), images[1].get()])
            {
                kernel.set_arg(index, &handle).unwrap();
            }
            app.queue.enqueue_nd_range_kernel(kernel.get(), 1, &1, &1, &1, &[]).unwrap();
        }
    });
    assert_eq!(launches(&place), ["0001-paint_2"]);
    let written = text(&place, "0001-paint_2");
    assert_has(&written, r#"mixed = { tag = -3, pair = [0.1, -0.0], big = "0xffffffffffffffff" }"#);
    assert_eq!(replay(&place, "out"), 1);
}

#[test]
fn the_headers_that_were_read_move_with_the_capture_and_stay_private() {
    let place = folder(&[
        (
            "headers/searched.h",
            "#pragma once\n#include \"../beside/common.h\"\nenum { SEARCHED = 1 };",
        ),
        ("beside/common.h", "#define BESIDE 20"),
        ("common.h", "#define ABSOLUTE 300"),
        ("headers/skipped.h", "// A secret."),
        ("headers/doubted.h", "// A secret too."),
    ]);
    let main = "#include <searched.h>\n#include \"searched.h\"\n#include \"given.h\"\n\
        #define QUOTE(x) #x\n#define PATH(x) QUOTE(x)\n#include PATH(WHERE/common.h)\n\
        #if 0\n#include \"skipped.h\"\n#endif\n\
        #ifndef __clang_major__\n#include \"doubted.h\"\n#endif\n\
        kernel void k(global int *out) { out += get_global_id(0); *out = SEARCHED + BESIDE + ABSOLUTE + other(*out); }";
    capture(&place, &[]).application(|| {
        let (app, here) = (Watched::new(0), std::env::current_dir().unwrap());
        let options =
            std::ffi::CString::new(format!("-I {0}/headers -D WHERE={0}", here.display()));
        let kernel = app.link(
            &[main, "int other(int minus_one) { return 4001 + minus_one; }"],
            &options.unwrap(),
            "int other(int);",
        );
        assert_eq!(app.host.results_of_kernel(&kernel)[0], 4321);
    });
    let moved = folder::<&str>(&[]);
    fs::rename(place.path().join("out"), moved.path().join("new place")).unwrap();
    drop(place);
    assert_eq!(replay(&moved, "new place"), 1);
    assert!(files(moved.path()).values().all(|it| !String::from_utf8_lossy(it).contains("secret")));
    for entry in walkdir::WalkDir::new(moved.path().join("new place")).into_iter().flatten() {
        assert_eq!(entry.metadata().unwrap().mode() & 0o077, 0, "{entry:?} is open to others");
    }
}

#[test]
fn a_launch_that_is_held_back_is_captured_before_its_output_changes() {
    let place = folder::<&str>(&[]);
    let told = capture(&place, &[]).application(|| {
        let offered = Host::new().device.queue_on_host_properties().unwrap();
        let app = Watched::new(
            offered & (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE),
        );
        let (mut data, gate) = (app.buffer(1, 0), app.gate());
        let first = app.mix_up(&data, 1, &[&gate]);
        let second = app.mix_up(&data, 2, &[&first]);
        // SAFETY: the pattern is copied, and the range is the buffer's.
        let cleared = unsafe {
            app.queue.enqueue_fill_buffer(&mut data, &[0], 0, 4 * COUNT, &[second.get()])
        };
        set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
        cleared.unwrap().wait().unwrap();
        assert_eq!(first.command_type().unwrap().0, CL_COMMAND_NDRANGE_KERNEL);
        let [end, start] =
            [first.profiling_command_end(), second.profiling_command_start()].map(Result::unwrap);
        assert!(end <= start || clock() == Clock::Host);
    });
    assert_has(&told, "captured 2 launches");
    assert_eq!(replay(&place, "out"), 2);
}

#[test]
fn threads_and_processes_add_to_a_folder_and_change_nothing_in_it() {
    let place = folder(&[("out/0007-mix_up.toml.orig", "mine"), ("out/notes.txt", "mine too")]);
    let both = ["sh", "-c", r#""$@" & "$@"; wait $!"#];
    let threads = || {
        let app = Watched::new(0);
        let data = [app.buffer(1, 0), app.buffer(2, 0)];
        std::thread::scope(|scope| {
            for data in data {
                let app = &app;
                scope.spawn(move || app.mix_up(&data, 1, &[]).wait().unwrap());
            }
        });
    };
    assert_has(&capture(&place, &both).application(threads), "captured 4 launches");
    let source = files(place.path()).into_keys().find(|path| path.ends_with("program.cl")).unwrap();
    let edited = fs::read_to_string(place.path().join(&source)).unwrap() + "// An edit.";
    fs::write(place.path().join(source), edited).unwrap();
    let before = files(place.path());

    capture(&place, &[]).application(threads);
    let after = files(place.path());
    assert!(before.iter().all(|(path, bytes)| after[path] == *bytes));
    assert_eq!(after.len() - before.len(), 3, "two launches, and their source");
    assert_eq!(launches(&place).last().unwrap(), "0006-mix_up");
    assert_eq!(replay(&place, "out"), 6);
}

#[test]
fn the_filter_the_count_and_the_limit_hold_and_what_is_missed_is_told() {
    let launching = || {
        let app = Watched::new(0);
        let data = app.buffer(1, 0);
        let unset = Kernel::create(&app.program, "add").unwrap();
        assert_eq!(app.start(&unset, &[1], &[]).unwrap_err().0, -52);
        for _ in 0..10 {
            app.mix_up(&data, 1, &[]);
            app.add([&data; 3]);
        }
        app.queue.finish().unwrap();
    };
    let place = folder::<&str>(&[]);
    let told = capture(&place, &["--capture-kernel", "m*u*,other", "--capture-count", "2"])
        .application(launching);
    assert_eq!(launches(&place), ["0001-mix_up", "0002-mix_up"]);
    assert!(headlines(&told).iter().all(|it| it.contains("[failed-call]")), "{told}");
    let told = capture(&place, &["--capture-kernel", "mix"]).application(launching);
    assert_has(&told, "the program launched add, mix_up");

    let place = folder::<&str>(&[]);
    let told = capture(&place, &["--capture-limit", "40K"]).application(launching);
    assert_has(&told, "`add` is not captured: it does not fit within the size limit");
    assert!(files(place.path()).values().map(Vec::len).sum::<usize>() <= 40 << 10);
    assert_eq!(replay(&place, "out"), 3);
}

#[test]
fn a_binary_is_captured_and_shared_virtual_memory_is_a_buffer() {
    type Allocate = extern "C" fn(*mut c_void, u64, usize, u32) -> *mut u32;
    type Pass = extern "C" fn(*mut c_void, u32, *mut u32) -> i32;
    let place = folder::<&str>(&[]);
    let told = capture(&place, &[]).application(|| {
        let mut app = Watched::new(0);
        let kernel = Kernel::create(&app.program, "mix_up").unwrap();
        let (mut data, flags) = ([7u32; 13], CL_MEM_COPY_HOST_PTR);
        // SAFETY: the data is copied before the call returns.
        let plain = unsafe {
            Buffer::<u32>::create(&app.host.context, flags, 13, data.as_mut_ptr().cast()).unwrap()
        };
        if app.host.device.svm_mem_capability() == 0 {
            // SAFETY: this is the first parameter.
            unsafe { kernel.set_arg(0, &plain.get()).unwrap() };
        } else {
            let memory = exported::<Allocate>("clSVMAlloc")(app.host.context.get(), 0, 64, 0);
            let pass = exported::<Pass>("clSetKernelArgSVMPointer");
            assert_eq!(pass(kernel.get(), 0, memory.wrapping_add(3)), 0);
        }
        // SAFETY: this is the second parameter, and the second launch is refused.
        unsafe {
            kernel.set_arg(1, &1u64).unwrap();
            app.start(&kernel, &[13], &[]).unwrap();
            app.queue
                .enqueue_nd_range_kernel(kernel.get(), 1, null(), &4, &(1 << 20), &[])
                .unwrap_err();
        }
        let binary = app.program.get_binaries().unwrap().remove(0);
        app.program =
            Program::create_and_build_from_binary(&app.host.context, &[&binary], "").unwrap();
        (0..2).for_each(|_| app.mix_up(&app.buffer(1, 0), 1, &[]).wait().unwrap());
    });
    let [refusal] = headlines(&told)[..] else { panic!("{told}") };
    assert_has(refusal, "[failed-call]: `clEnqueueNDRangeKernel` failed");
    assert_has(&text(&place, "0001-mix_up"), "count = 13");
    assert_eq!(replay(&place, "out"), 3);
}

#[test]
fn a_kill_leaves_what_was_written_and_the_launch_that_hung() {
    let place = folder::<&str>(&[]);
    let told =
        capture(&place, &["sh", "-c", r#""$@"; exit $(($? - 137 + 42))"#]).application(|| {
            std::thread::spawn(|| {
                while !Path::new("out/0003-mix_up.toml").exists() {
                    std::thread::sleep(std::time::Duration::from_millis(1));
                }
                rustix::process::kill_process(
                    rustix::process::getpid(),
                    rustix::process::Signal::KILL,
                )
            });
            let app = Watched::new(0);
            let data = app.buffer(1, 0);
            for rounds in [1, 2, 1 << 40] {
                app.mix_up(&data, rounds, &[]).wait().unwrap();
            }
            // A driver that limits loops has ended the kernel.
            std::thread::park();
        });
    assert_has(&told, "captured ");
    let hung = text(&place, "0003-mix_up");
    if !hung.contains("The kernel was not seen to end") {
        assert!(context().device().loop_limit().is_some(), "{hung}");
        return assert_eq!(replay(&place, "out"), 3);
    }
    // With no rounds it ends, and leaves its input as it is.
    let input = hung.split_once("file = ").unwrap().1.split_once(' ').unwrap().0;
    let cured = hung
        .replace(&(1u64 << 40).to_string(), "0")
        .replace(input, &format!("{input}, expect = {input}"));
    fs::write(place.path().join("out/0003-mix_up.toml"), cured).unwrap();
    assert_eq!(replay(&place, "out"), 3);
}

#[test]
fn a_replay_takes_the_branches_that_has_include_chose() {
    let place = folder(&[("found/there.h", ""), ("found/deep/read.h", "#define READ 1000")]);
    let source = "#include <deep/read.h>\n#define HAS(name) __has_include(name)\n\
        kernel void k(global uint *out) { out[get_global_id(0)] = READ\n\
        #if __has_include(<there.h>)\n + 1\n#endif\n\
        #if !__has_include( \\\n\"read.h\")\n + 20\n#endif\n\
        #if 0\n#elif HAS(\"there.h\") && !HAS(\"read.h\")\n + 300\n#endif\n + __LINE__ * 10000; }";
    capture(&place, &[])
        .application(|| assert_eq!(Host::new().results(source, "-I found"), [151_321; 8]));
    fs::remove_dir_all(place.path().join("found")).unwrap();
    assert_eq!(replay(&place, "out"), 1);
}

#[test]
fn a_cancelled_launch_stays_cancelled() {
    let place = folder::<&str>(&[]);
    let told = capture(&place, &[]).application(|| {
        let host = Host::new();
        // Even without Clinic, Intel's runtime crashes once it has cancelled a command out of order.
        let offered = if host.is_intels_cpu_runtime() {
            0
        } else {
            host.device.queue_on_host_properties().unwrap()
        };
        for properties in [0, offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE] {
            let app = Watched::new(properties);
            let (buffers, gate) = ([1, 2, 3].map(|first| app.buffer(first, 0)), app.gate());
            let kernel = Kernel::create(&app.program, "add").unwrap();
            for (index, buffer) in (0..).zip(&buffers) {
                // SAFETY: all of the kernel's parameters are buffers.
                unsafe { kernel.set_arg(index, &buffer.get()).unwrap() };
            }
            let launch = app.start(&kernel, &[COUNT / 2], &[&gate]).unwrap();
            set_user_event_status(gate.get(), -7).unwrap();
            assert_eq!(launch.wait().unwrap_err().0, -14);
        }
    });
    assert_has(&told, "captured 0 launches");
}

#[test]
fn a_sparse_table_is_compressed_and_so_fits_a_limit_below_its_size() {
    let source = "kernel void mark(global uint *table) { table[1021 * get_global_id(0)] += get_global_id(0); }";
    let file = "version = 1\nsource = \"k.cl\"\nglobal = 1024\n[arguments]\ntable = { count = 1048576, fill = 7 }";
    let (place, device) =
        (folder(&[("k.cl", source), ("k.toml", file)]), crate::host::device_choice());
    let launching = [
        "--capture-limit=2M",
        "--",
        &crate::harness::binary().display().to_string(),
        "launch",
        "k.toml",
        "--device",
        &device,
    ];
    assert_has(&capture(&place, &launching).outcome().stderr, "captured 1 launch");
    assert!(files(&place.path().join("out")).values().map(Vec::len).sum::<usize>() < 100_000);
    assert_has(&text(&place, "0001-mark"), "version = 2");
    assert_eq!(replay(&place, "out"), 1);
}

#[test]
fn a_long_capture_is_packed_and_tar_unpacks_it() {
    let place = folder::<&str>(&[]);
    capture(&place, &[]).application(|| {
        let app = Watched::new(0);
        let data = app.buffer(1, 0);
        (0..300).for_each(|_| app.mix_up(&data, 1, &[]).wait().unwrap());
    });
    assert_eq!((launches(&place).len(), replay(&place, "out")), (250, 300));
    assert_eq!(replay(&place, "out/0251-onwards.tar.lz4/0299-mix_up.toml"), 1);

    let mut tar = std::process::Command::new("tar");
    assert!(
        tar.args(["-I", "lz4", "-xf", "0251-onwards.tar.lz4"])
            .current_dir(place.path().join("out"))
            .status()
            .unwrap()
            .success()
    );
    fs::remove_file(place.path().join("out/0251-onwards.tar.lz4")).unwrap();
    assert_eq!((launches(&place).len(), replay(&place, "out")), (300, 300));
}

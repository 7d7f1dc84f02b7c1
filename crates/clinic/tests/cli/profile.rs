//! `clinic run --profile`.

use std::ffi::c_void;
use std::ptr::null_mut;

use opencl3::command_queue::*;
use opencl3::error_codes::CL_PROFILING_INFO_NOT_AVAILABLE;
use opencl3::event::{CL_COMPLETE, Event, set_user_event_status};
use opencl3::kernel::Kernel;
use opencl3::memory::{CL_MAP_READ, ClMem};
use opencl3::types::CL_BLOCKING;
use serde_json::{Value, json};

use crate::harness::{assert_has, clinic, folder};
use crate::host::{Host, exported};
use crate::launch::objects;
use crate::loaders::{LIBRARY, loader};
use crate::watched::{COUNT, Watched};

fn has_clock() -> bool {
    Host::new().device.profiling_timer_resolution().unwrap() > 0
}

#[test]
fn every_command_is_counted_with_the_drivers_own_time_or_else_the_hosts() {
    let place = folder::<&str>(&[]);
    let profile = clinic(&["run", "--format", "json", "--trace", "trace.json"]).in_folder(&place);
    let told = profile.env(LIBRARY, loader("cuda")).application(|| {
        let app = Watched::new(CL_QUEUE_PROFILING_ENABLE);
        let (data, mut mapped) = (app.buffer(1, 0), null_mut());
        let events = [1, 50, 7].map(|rounds| app.mix_up(&data, rounds, &[]));
        (0..600).for_each(|_| drop(app.add([&data; 3])));
        app.read(&data);
        // SAFETY: the mapping is not used.
        unsafe {
            app.queue
                .enqueue_map_buffer(&data, CL_BLOCKING, CL_MAP_READ, 0, 64, &mut mapped, &[])
                .unwrap();
            app.queue.enqueue_unmap_mem_object(data.get(), mapped, &[]).unwrap().wait().unwrap();
        }
        let times = events
            .map(|it| it.profiling_command_end().unwrap() - it.profiling_command_start().unwrap());
        eprintln!("\n{}", json!({ "code": "own", "nanoseconds": times.iter().sum::<u64>() }));
    });
    let rows = objects(&told, "profile");
    let mut counts: Vec<_> =
        rows.iter().map(|it| json!([it["kind"], it["calls"], it["bytes"]]).to_string()).collect();
    counts.sort();
    let expected = json!([
        ["build", 1, 0],
        ["kernel", 3, 0],
        ["kernel", 600, 0],
        ["transfer", 1, 0],
        ["transfer", 1, 64],
        ["transfer", 1, 4 * COUNT],
        ["transfer", 1, 4 * COUNT],
    ]);
    assert_eq!(format!("[{}]", counts.join(",")), expected.to_string());
    let measured =
        rows.iter().find(|row| row["name"] == "mix_up").unwrap()["seconds"].as_f64().unwrap();
    let own = objects(&told, "own")[0]["nanoseconds"].as_f64().unwrap();
    let clock = if has_clock() { "device" } else { "host" };
    assert!(rows.iter().all(|row| row["device"] == "" || row["clock"] == clock), "{told}");
    // Dummy timestamps lie a nanosecond apart.
    assert!(if has_clock() { (measured * 1e9).round() == own } else { measured > 1e-6 }, "{told}");

    let trace: Value =
        serde_json::from_slice(&std::fs::read(place.path().join("trace.json")).unwrap()).unwrap();
    let slices: Vec<_> =
        trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] == "X").collect();
    assert_eq!((slices.len(), &slices[2]["args"]["global"]), (608, &json!([COUNT / 2])));
    // Builds are timed by the host's clock, and commands by the device's.
    let time = |index: usize, key: &str| slices[index][key].as_f64().unwrap();
    let whole = objects(&told, "profile-summary")[0]["seconds"].as_f64().unwrap() * 1e6;
    assert!(time(0, "ts") + time(0, "dur") <= time(2, "ts") && time(607, "ts") < whole);
}

#[test]
fn the_application_cannot_tell() {
    type Create = extern "C" fn(*mut c_void, *mut c_void, *const u64, *mut i32) -> *mut c_void;
    type Ask = extern "C" fn(*mut c_void, u32, usize, *mut [u64; 4], *mut usize) -> i32;
    let told = clinic(&["run", "--profile", "--sanitize"]).application(|| {
        let offered = Host::new().device.queue_on_host_properties().unwrap();
        let app = Watched::new(offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        assert_eq!(
            app.queue.properties().unwrap(),
            offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        );
        let (data, other, gate) = (app.buffer(1, 0), app.buffer(1, 0), app.gate());
        let held = app.mix_up(&data, 1, &[&gate]);
        // A driver need not let a command overtake another in its queue.
        let queue = CommandQueue::create_default(&app.host.context, 0).unwrap();
        let app = Watched { queue, ..app };
        app.mix_up(&other, 1, &[]).wait().unwrap();
        set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
        held.wait().unwrap();
        assert_eq!(held.profiling_command_end().unwrap_err().0, CL_PROFILING_INFO_NOT_AVAILABLE);
        let passing = CommandQueue::create_default(&app.host.context, 0).unwrap();
        // SAFETY: the queue is live, and there is no wait list.
        let marker = unsafe { passing.enqueue_marker_with_wait_list(&[]) }.unwrap();
        marker.wait().unwrap();
        drop(passing);
        assert_eq!(marker.profiling_command_end().unwrap_err().0, CL_PROFILING_INFO_NOT_AVAILABLE);
        let unset = Kernel::create(&app.program, "add").unwrap();
        assert_eq!(app.start(&unset, &[1], &[]).unwrap_err().0, -52);

        for list in [&[][..], &[0], &[CL_QUEUE_PROPERTIES.into(), 0, 0]] {
            let (context, device) = (app.host.context.get(), app.host.device.id());
            let given = if list.is_empty() { std::ptr::null() } else { list.as_ptr() };
            let queue = exported::<Create>("clCreateCommandQueueWithProperties")(
                context,
                device,
                given,
                null_mut(),
            );
            let ask = |name| {
                let (mut words, mut size) = ([0; 4], 0);
                assert_eq!(
                    exported::<Ask>("clGetCommandQueueInfo")(
                        queue, name, 32, &mut words, &mut size
                    ),
                    0
                );
                words[..size / 8].to_vec()
            };
            assert_eq!(
                (ask(CL_QUEUE_PROPERTIES), ask(CL_QUEUE_PROPERTIES_ARRAY)),
                (vec![0], list.to_vec())
            );
        }
    });
    assert_eq!(launches(&told), Some("2"), "{told}");
    assert_eq!(told.contains("so the host's clock timed its commands"), !has_clock(), "{told}");
}

/// A new queue often has the address of one that has been released.
#[test]
fn a_queue_from_an_extension_has_the_profiling_that_it_was_made_with() {
    type Create = extern "C" fn(*mut c_void, *mut c_void, *const u64, *mut i32) -> *mut c_void;
    type Find = extern "C" fn(*mut c_void, *const std::ffi::c_char) -> Option<Create>;
    let told = clinic(&["run", "--profile"]).application(|| {
        let app = Watched::new(0);
        let (context, device) = (app.host.context.get(), app.host.device);
        let find = exported::<Find>("clGetExtensionFunctionAddressForPlatform");
        let create =
            find(device.platform().unwrap(), c"clCreateCommandQueueWithPropertiesKHR".as_ptr())
                .unwrap_or(exported("clCreateCommandQueueWithProperties"));
        let (kernel, data) = (Kernel::create(&app.program, "mix_up").unwrap(), app.buffer(1, 0));
        // SAFETY: these are the kernel's parameters.
        unsafe { kernel.set_arg(0, &data.get()).and(kernel.set_arg(1, &1u64)).unwrap() };
        for bits in [CL_QUEUE_PROFILING_ENABLE, 0].repeat(3) {
            drop(CommandQueue::create_default(&app.host.context, 0));
            let properties = [CL_QUEUE_PROPERTIES.into(), bits, 0];
            let queue = create(context, device.id(), properties.as_ptr(), null_mut());
            // SAFETY: there is one dimension, and the queue is released once.
            unsafe {
                let none = std::ptr::null();
                let launch = enqueue_nd_range_kernel(
                    queue,
                    kernel.get(),
                    1,
                    none,
                    &8,
                    none,
                    0,
                    std::ptr::null(),
                );
                let launch = Event::new(launch.unwrap());
                launch.wait().unwrap();
                assert_eq!(launch.profiling_command_end().is_ok(), bits != 0);
                release_command_queue(queue).unwrap();
            }
        }
    });
    assert_eq!(launches(&told), Some("6"), "{told}");
}

#[test]
fn a_command_that_never_runs_is_counted_apart() {
    let told = clinic(&["run", "--profile"]).application(|| {
        let app = Watched::new(0);
        let data = app.buffer(1, 0);
        app.mix_up(&data, 1, &[]).wait().unwrap();
        let gate = app.gate();
        // Releasing any of these may wait for the command.
        std::mem::forget((app.mix_up(&data, 1, &[&gate]), gate, data, app));
    });
    assert_has(&told, "1 command failed or did not end");
    assert_eq!(launches(&told), Some("1"), "{told}");
}

fn launches(table: &str) -> Option<&str> {
    table.lines().find(|line| line.starts_with("mix_up"))?.split_whitespace().nth(1)
}

#[test]
fn a_place_that_cannot_be_written_stops_the_run_before_it_starts() {
    let place = folder(&[("file", "kept")]);
    for flag in ["--trace=file/trace.json", "--capture=file"] {
        let outcome = clinic(&["run", flag, "--", "echo", "ran"]).in_folder(&place).outcome();
        assert_eq!((outcome.status, &*outcome.stdout), (Some(2), ""));
        assert_has(&outcome.stderr, "cannot ");
    }
}

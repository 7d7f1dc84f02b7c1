//! The tools on a fake driver, which runs no kernel. `clinic`'s own tests have them on real ones.

use std::path::Path;

use clinic_host::driver::decode;
use clinic_host::fake::{Application, FakeDriver};
use clinic_host::model::Argument;
use clinic_host::{Action, Call, Command, Launch, Launcher, NdRange, Subject, lock};
use clinic_instrument::Checks;
use clinic_os::channel::Listener;
use clinic_protocol::{Event, Outcome, Settings};
use clinic_sema::target::{Emulation, Vendor};
use opencl_sys::*;

fn application(settings: Settings) -> Application {
    let launcher = Launcher::new(settings);
    Application::new(launcher.clone(), clinic_tools::start(&launcher))
}

/// The crate's root holds nothing but the list of tools, so a path through it leads to another tool.
#[test]
fn no_tool_knows_another() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(root).min_depth(2).into_iter().map(Result::unwrap);
    let files: Vec<_> = files.filter(|entry| entry.file_type().is_file()).collect();
    assert!(!files.is_empty());
    for file in files {
        let levels = file.depth() - usize::from(file.file_name() == "mod.rs");
        let text = std::fs::read_to_string(file.path()).unwrap();
        let code = text.split("#[cfg(test)]").next().unwrap_or_default();
        let leaves = text.contains("crate::") || code.contains(&"super::".repeat(levels));
        assert!(!leaves, "{} reaches out of its tool", file.path().display());
    }
}

#[test]
fn a_plain_run_adds_no_object_to_a_working_launch() {
    let app = application(Settings::default());
    let program = app.program("kernel void k(global int *out) { *out = 1; }", c"").unwrap();
    let (kernel, queue) = (app.kernel(program, c"k").unwrap(), app.queue(0).unwrap());
    app.set_argument(kernel, 0, Argument::of_handle(app.buffer(4).unwrap()));
    let before = app.driver.live_objects();
    app.release(app.launch(queue, kernel, 1).unwrap());
    assert_eq!(app.driver.live_objects(), before);
}

#[test]
fn emulation_adds_each_extension_once_and_leaves_the_rest_to_the_driver() {
    let device = Subject::Device(FakeDriver::DEVICE);
    let answers = |vendor| {
        let emulation = Emulation { vendor, sub_groups: false };
        let app = application(Settings { emulation, ..Settings::default() });
        app.driver.set_answer(device, CL_DEVICE_EXTENSIONS, "cl_amd_media_ops cl_own\0");
        app.driver.set_answer(device, CL_DEVICE_VENDOR, "Own\0");
        app.driver.set_answer(device, CL_DEVICE_NAME, "Fake\0");
        [CL_DEVICE_EXTENSIONS, CL_DEVICE_VENDOR, CL_DEVICE_NAME]
            .map(|name| decode::text(&app.query(device, name).unwrap()))
    };
    let of_amd = "cl_own cl_amd_media_ops cl_amd_media_ops2 cl_amd_device_attribute_query ";
    assert_eq!(answers(None), ["cl_amd_media_ops cl_own", "Own", "Fake"]);
    assert_eq!(answers(Some(Vendor::Amd)), [of_amd, "Advanced Micro Devices, Inc.", "Fake"]);
}

#[test]
fn the_profile_hides_the_profiling_that_it_adds_and_its_reference_to_an_event() {
    let app = application(Settings { profiles: true, ..Settings::default() });
    for asked in [0, CL_QUEUE_PROFILING_ENABLE] {
        let queue = app.queue(asked).unwrap();
        let real = (app.driver as &dyn clinic_host::Driver)
            .number(Subject::Queue(queue), CL_QUEUE_PROPERTIES);
        assert_eq!(real, Some(CL_QUEUE_PROFILING_ENABLE));
        assert_eq!(
            app.query(Subject::Queue(queue), CL_QUEUE_PROPERTIES).unwrap(),
            asked.to_ne_bytes()
        );

        let event = app.enqueue(queue, Action::Migrate(Vec::new())).unwrap();
        let count = app.query(Subject::Event(event), CL_EVENT_REFERENCE_COUNT);
        assert_eq!(count.unwrap(), 1u32.to_ne_bytes());
        app.driver.set_answer(Subject::EventTimes(event), CL_PROFILING_COMMAND_END, [7; 8]);
        let hidden = (asked == 0).then_some(CL_PROFILING_INFO_NOT_AVAILABLE);
        assert_eq!(app.query(Subject::EventTimes(event), CL_PROFILING_COMMAND_END).err(), hidden);
    }
}

/// The fake driver accepts every launch and leaves every log empty.
#[test]
fn the_sanitizer_launches_the_plain_kernel_if_its_twin_leaves_no_trace() {
    let (listener, _folder) = Listener::open().unwrap();
    let (socket, (sender, outcomes)) = (listener.address().into(), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        for channel in listener.incoming() {
            if let Ok(Event::Launched(launched)) = Event::receive(&channel) {
                sender.send((launched.outcome, launched.gaps[0].message.clone())).unwrap();
            }
        }
    });
    let app =
        application(Settings { socket, checks: Some(Checks::default()), ..Settings::default() });
    let (queue, before) = (app.queue(0).unwrap(), app.driver.live_objects());
    let program = app.program("kernel void k(global int *out) { out[1] = 1; }", c"").unwrap();
    let (kernel, buffer) = (app.kernel(program, c"k").unwrap(), app.buffer(4).unwrap());
    app.set_argument(kernel, 0, Argument::of_handle(buffer));

    let range = NdRange { dimensions: 1, global: [1][..].into(), ..NdRange::default() };
    let (action, waits) = (Action::Launch(Launch { kernel, range }), Vec::new());
    let command = Command { queue, action, waits, is_blocking: false, wants_event: false };
    let launched = std::sync::Mutex::new(Vec::new());
    let pass = |command: &Command| {
        lock(&launched).push(command.action.clone());
        Ok(app.accept(command))
    };
    app.dispatcher().enqueue(&command, &pass).unwrap();
    app.succeeded(Call::Finish(queue));
    assert_eq!(*lock(&launched), [command.action]);
    let warning = "the kernel `k` runs without checks: the driver does not run its checked form";
    assert_eq!(Vec::from_iter(outcomes.try_iter()), [(Outcome::Unchecked, warning.to_owned())]);

    app.release(kernel);
    app.release(program);
    app.release(buffer);
    // The thread of the dry run may not have let go of its objects yet.
    let start = std::time::Instant::now();
    while app.driver.live_objects() > before {
        assert!(start.elapsed().as_secs() < 60, "the sanitizer keeps objects");
        std::thread::yield_now();
    }
}

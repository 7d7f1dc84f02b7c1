//! A machine whose first platform has no device, on the fake driver.

use std::sync::mpsc;

use clinic_host::fake::{Application, FakeDriver};
use clinic_host::{
    ContextDevices, ContextRequest, DeviceId, DevicesRequest, Driver, Launcher, ListRequest,
    PlatformId, Result, Subject,
};
use clinic_os::channel::Listener;
use clinic_protocol::{Event, Settings};
use opencl_sys::*;

const EMPTY: PlatformId = FakeDriver::EMPTY_PLATFORM;
const FULL: PlatformId = FakeDriver::PLATFORM;

/// Runs `program`, and gives the codes of the reports that it gets.
fn codes(program: impl FnOnce(&Application)) -> Vec<String> {
    let ((listener, _folder), (sender, reports)) = (Listener::open().unwrap(), mpsc::channel());
    let launcher =
        Launcher::new(Settings { socket: listener.address().into(), ..Settings::default() });
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            _ = sender.send(Event::receive(&stream).unwrap().reports());
        }
    });
    let app = Application::new(launcher.clone(), clinic_tools::start(&launcher));
    app.driver.set_answer(Subject::Platform(EMPTY), CL_PLATFORM_NAME, "empty");
    app.driver.set_answer(Subject::Platform(FULL), CL_PLATFORM_NAME, "full");
    program(&app);
    reports.try_iter().flatten().map(|report| report.code).collect()
}

fn platforms(app: &Application, room: u32) -> Vec<PlatformId> {
    let request = ListRequest { room, wants_count: true };
    app.dispatcher().list_platforms(&request, &|_| app.driver.platforms()).unwrap()
}

fn devices(app: &Application, platform: PlatformId, wants_count: bool) -> Result<Vec<DeviceId>> {
    let request = DevicesRequest {
        platform,
        kind: CL_DEVICE_TYPE_ALL,
        list: ListRequest { room: 1, wants_count },
    };
    app.dispatcher().list_devices(&request, &|it| app.driver.devices(it.platform, it.kind))
}

/// The driver makes a context only on the platform that has a device, which is not its default.
fn context(app: &Application, request: &ContextRequest) -> Result<()> {
    let pass = |it: &ContextRequest| {
        (it.platform() == Some(FULL)).then(|| app.driver.create()).ok_or(CL_DEVICE_NOT_FOUND)
    };
    app.dispatcher().create_context(request, &pass).map(drop)
}

#[test]
fn room_for_one_platform_gets_one_with_a_device() {
    assert_eq!(codes(|app| assert_eq!(platforms(app, 1)[0], FULL)), ["empty-platform"]);
}

#[test]
fn a_program_that_takes_the_first_of_the_list_is_lent_the_next() {
    let found = codes(|app| {
        let first = platforms(app, 8)[0];
        assert_eq!(devices(app, first, false), Ok(vec![FakeDriver::DEVICE]));
        assert_eq!(app.query(Subject::Platform(first), CL_PLATFORM_NAME).unwrap(), b"full");
        context(app, &ContextRequest::default().on_platform(first)).unwrap();
    });
    assert_eq!(found, ["empty-platform"]);
}

#[test]
fn a_context_on_no_particular_platform_gets_one_with_a_device() {
    let request = ContextRequest {
        properties: Vec::new(),
        devices: ContextDevices::OfType(CL_DEVICE_TYPE_ALL),
    };
    assert_eq!(codes(|app| context(app, &request).unwrap()), ["empty-platform"]);
}

#[test]
fn a_program_that_chooses_sees_the_machine_as_it_is() {
    let takes_the_last =
        |app: &Application| drop(devices(app, platforms(app, 8)[1], false).unwrap());
    let counts = |app: &Application| {
        assert_eq!(platforms(app, 8), [EMPTY, FULL]);
        assert_eq!([EMPTY, FULL].map(|it| devices(app, it, true).is_ok()), [false, true]);
    };
    let reads_names = |app: &Application| {
        let first = platforms(app, 8)[0];
        assert_eq!(app.query(Subject::Platform(first), CL_PLATFORM_NAME).unwrap(), b"empty");
        assert_eq!(devices(app, first, false), Err(CL_DEVICE_NOT_FOUND));
    };
    for found in [codes(takes_the_last), codes(counts), codes(reads_names)] {
        assert!(!found.contains(&"empty-platform".to_owned()), "{found:?}");
    }
}

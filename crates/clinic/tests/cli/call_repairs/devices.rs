//! `--device`, and the default device.

use std::path::PathBuf;
use std::ptr::null_mut;

use opencl3::context::Context;
use opencl3::device::*;
use opencl3::platform::{Platform, get_platforms};

use crate::harness::{Clinic, application, assert_has, clinic};
use crate::host::{Host, device_choice, with_two_devices};
use crate::loaders::{LIBRARY, loader};

// The bindings lack this.
const CL_CONTEXT_PLATFORM: isize = 0x1084;

const NAME: &str = "CLINIC_TEST_NAME";
const TYPE: &str = "CLINIC_TEST_TYPE";

/// The program asks for each type, and must find only the device with this name. Until it has asked for
/// one, the device has its `own` type.
fn shows_only(run: Clinic, name: &str, own: u64) {
    let told = run.env(NAME, name).env(TYPE, own.to_string()).application(|| {
        let [platform] = get_platforms().unwrap()[..] else { panic!("there are other platforms") };
        let only = |kind| match platform.get_devices(kind).unwrap()[..] {
            [device] => Device::new(device),
            _ => panic!("there are other devices"),
        };
        let device = only(CL_DEVICE_TYPE_ALL);
        assert_has(&device.name().unwrap(), &std::env::var(NAME).unwrap());
        let own = device.dev_type().unwrap() & !CL_DEVICE_TYPE_DEFAULT;
        assert_eq!(own.to_string(), std::env::var(TYPE).unwrap());
        for kind in [CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_GPU] {
            assert_eq!(only(kind).id(), device.id());
            assert_eq!(device.dev_type().unwrap() & !CL_DEVICE_TYPE_DEFAULT, kind);
        }
        for kind in [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_ALL] {
            let context = Context::from_device_type(kind, &[], None, null_mut()).unwrap();
            assert_eq!(context.devices(), [device.id()]);
        }
        assert_eq!(device.dev_type().unwrap() & !CL_DEVICE_TYPE_DEFAULT, CL_DEVICE_TYPE_GPU);
    });
    assert_eq!(told, "");
}

#[test]
fn the_device_is_given_for_any_type_under_any_loader() {
    std::sync::LazyLock::force(&crate::harness::DRIVERS);
    let devices = clinic_runtime::devices().unwrap();
    let device = clinic_runtime::select(&devices, Some(&device_choice())).unwrap();
    let own = device.handle.dev_type().unwrap();
    for library in [PathBuf::from("libOpenCL.so.1"), loader("pyopencl"), loader("cuda")] {
        let run = clinic(&["run", "--device", &device_choice()]).env(LIBRARY, library);
        shows_only(run, &device.name, own & !CL_DEVICE_TYPE_DEFAULT);
    }
}

#[test]
fn the_other_devices_of_its_platform_are_hidden() {
    // PoCL 7 has another name for it.
    let listed = with_two_devices(clinic(&["devices"])).outcome().stdout;
    let name = if listed.contains("basic") { "basic" } else { "minimal" };
    shows_only(with_two_devices(clinic(&["run", "--device", name])), name, CL_DEVICE_TYPE_CPU);
}

/// Rusticl 22.3 has none of its own.
#[test]
fn there_is_a_default_device() {
    let told = application(|| {
        let platform = Platform::new(Host::new().device.platform().unwrap());
        let [device] = platform.get_devices(CL_DEVICE_TYPE_DEFAULT).unwrap()[..] else { panic!() };
        let named = [CL_CONTEXT_PLATFORM, platform.id() as isize, 0];
        let context = Context::from_device_type(CL_DEVICE_TYPE_DEFAULT, &named, None, null_mut());
        assert_eq!(context.unwrap().devices(), [device]);
    });
    assert_eq!(told, "");
}

#[test]
fn a_selector_that_matches_nothing_starts_no_program() {
    let outcome = clinic(&["run", "--device", "no such device", "--", "echo", "started"]).outcome();
    assert_eq!((outcome.status, &*outcome.stdout), (Some(2), ""));
    assert_has(&outcome.stderr, "no such device");
}

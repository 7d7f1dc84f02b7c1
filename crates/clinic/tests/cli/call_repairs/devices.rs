//! `--device`, and the repairs of a search for devices.

use std::path::PathBuf;
use std::process::Command;
use std::ptr::null_mut;

use opencl3::context::Context;
use opencl3::device::*;
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::cl_platform_id;

use super::notes;
use crate::harness::{Clinic, DRIVERS, application, assert_has, clinic, folder};
use crate::host::{Host, device_choice, with_two_devices};
use crate::loaders::{LIBRARY, loader};

// The bindings lack this.
const CL_CONTEXT_PLATFORM: isize = 0x1084;

const NAME: &str = "CLINIC_TEST_NAME";
const TYPE: &str = "CLINIC_TEST_TYPE";

/// The program asks for each type, and must find only the device with this name. The device has its
/// `own` type, unless the program has asked only for others.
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
        let other = own ^ (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU);
        for (kind, shown) in [(other, other), (own, own), (CL_DEVICE_TYPE_ACCELERATOR, own)] {
            assert_eq!(only(kind).id(), device.id());
            assert_eq!(device.dev_type().unwrap() & !CL_DEVICE_TYPE_DEFAULT, shown);
        }
        for kind in [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_ALL] {
            let context = Context::from_device_type(kind, &[], None, null_mut()).unwrap();
            assert_eq!(context.devices(), [device.id()]);
        }
        assert_eq!(device.dev_type().unwrap() & !CL_DEVICE_TYPE_DEFAULT, own);
    });
    assert_eq!(told, "");
}

#[test]
fn the_device_is_given_for_any_type_under_any_loader() {
    std::sync::LazyLock::force(&DRIVERS);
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

#[test]
fn a_program_that_takes_the_first_platform_gets_a_device() {
    type GetDevices = unsafe extern "C" fn(cl_platform_id, u64, u32, &mut usize, *mut u32) -> i32;
    let place = folder(&[("empty.c", include_str!("../empty_driver.c"))]);
    let flags = ["-shared", "-fPIC", "-DNAME=\"empty\"", "empty.c"];
    assert!(Command::new("gcc").args(flags).current_dir(&place).status().unwrap().success());
    let mut drivers = place.path().join("a.out:").into_os_string();
    drivers.push(DRIVERS.as_deref().unwrap_or("libpocl.so.2".as_ref()));
    let run = clinic(&["run"]).without_drivers().env(LIBRARY, loader("pyopencl"));
    let run = run.env("OCL_ICD_FILENAMES", drivers).env("OCL_ICD_PLATFORM_SORT", "none");
    let told = run.application(|| {
        let (first, mut device) = (get_platforms().unwrap()[0].id(), 0);
        // SAFETY: the function has this type, and there is room for one device.
        let status = unsafe {
            let library = libloading::Library::new(loader("pyopencl")).unwrap();
            let list = library.get::<GetDevices>(c"clGetDeviceIDs").unwrap();
            list(first, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())
        };
        assert!(status == 0 && device != 0, "{status}");
    });
    let [note] = notes(&told, "empty-platform")[..] else { panic!("{told}") };
    assert_has(note, "the first one, empty, has no device");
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

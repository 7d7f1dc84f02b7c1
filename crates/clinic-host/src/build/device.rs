//! A device and its compiler, as the front end sees them.

use std::ffi::CString;

use clinic_build::Probe;
use clinic_sema::Target;
use clinic_sema::target::Description;
use clinic_syntax::Options;
use opencl_sys::*;

use crate::driver::decode;
use crate::{BuildRequest, BuildStep, ContextId, DeviceId, Driver, Subject};

/// Drivers add these to the options of every build.
const ADDED_OPTIONS: [&str; 3] =
    ["POCL_EXTRA_BUILD_FLAGS", "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"];

pub fn target(driver: &'static dyn Driver, device: DeviceId) -> Target {
    Target::of_device(describe(driver, device))
}

pub(super) fn describe(driver: &'static dyn Driver, device: DeviceId) -> Description {
    let number = |name| driver.device_number(device, name);
    let list = |name| driver.query(Subject::Device(device), name).unwrap_or_default();
    let extensions = driver.device_text(device, CL_DEVICE_EXTENSIONS);
    let (features, standards) =
        (list(CL_DEVICE_OPENCL_C_FEATURES), list(CL_DEVICE_OPENCL_C_ALL_VERSIONS));
    let features = decode::versioned_names(&features).map(|(_, name)| name);
    Description {
        platform: driver.platform_name(device),
        name: driver.device_text(device, CL_DEVICE_NAME),
        is_cpu: driver.is_cpu(device),
        capabilities: extensions.split_whitespace().map(str::to_owned).chain(features).collect(),
        standards: decode::versioned_names(&standards).map(|(version, _)| version).collect(),
        language: driver.device_text(device, CL_DEVICE_OPENCL_C_VERSION),
        address_bits: number(CL_DEVICE_ADDRESS_BITS).unwrap_or(64) as u32,
        local_memory: number(CL_DEVICE_LOCAL_MEM_SIZE).unwrap_or(u64::MAX),
        constant_memory: number(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE).unwrap_or(u64::MAX),
    }
}

/// Identifies the device's compiler: everything besides the source and the options that affects a build.
pub(super) fn compiler(driver: &'static dyn Driver, device: DeviceId) -> String {
    let [name, version] =
        [CL_DEVICE_NAME, CL_DRIVER_VERSION].map(|it| driver.device_text(device, it));
    let added = ADDED_OPTIONS.iter().filter_map(|variable| {
        Some(format!(" with {variable}={}", std::env::var_os(variable)?.display()))
    });
    format!("{name} ({} {version}){}", driver.platform_name(device), String::from_iter(added))
}

/// Asks the compiler of `device` about its macros.
pub fn probe<'a>(
    driver: &'static dyn Driver,
    context: ContextId,
    device: DeviceId,
    options: &'a Options,
) -> Probe<'a, impl Fn(&str, &str) -> Option<Vec<String>>> {
    Probe::new(device.0, options, move |source, options| {
        kernels_in(driver, context, device, source, options)
    })
}

/// Builds a throwaway program, and gives the names of its kernels.
pub(super) fn kernels_in(
    driver: &'static dyn Driver,
    context: ContextId,
    device: DeviceId,
    source: &str,
    options: &str,
) -> Option<Vec<String>> {
    let options = CString::new(options).ok()?;
    let throwaway = driver.create_program(context, source.as_bytes()).ok()?;
    let (step, program) = (BuildStep::Build, throwaway.id());
    let request = BuildRequest { step, program, devices: &[device], options: Some(&options) };
    driver.build(&request).ok().map(|()| driver.kernels_of(program))
}

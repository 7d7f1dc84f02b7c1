//! A device and its compiler, as the front end sees them.

use std::ffi::CString;

use clinic_build::Probe;
use clinic_sema::Target;
use clinic_sema::target::Description;
use clinic_syntax::Options;
use opencl_sys::*;

use crate::driver::{Driver, Step};
use crate::info;

pub(crate) fn target(driver: &Driver, device: cl_device_id) -> Target {
    Target::of_device(describe(driver, device))
}

pub(super) fn describe(driver: &Driver, device: cl_device_id) -> Description {
    let number = |name| driver.device_number(device, name);
    // Each is a `cl_name_version`: a version in four bytes, and a name.
    let list = |name| {
        let bytes = driver.device_info(device, name).unwrap_or_default();
        let entries =
            bytes.chunks_exact(size_of::<cl_name_version>()).map(|entry| entry.split_at(4));
        entries
            .map(|(version, name)| (info::number(version).unwrap_or(0) as u32, info::text(name)))
            .collect::<Vec<_>>()
    };
    let extensions = driver.device_text(device, CL_DEVICE_EXTENSIONS);
    let features = list(CL_DEVICE_OPENCL_C_FEATURES).into_iter().map(|(_, name)| name);
    Description {
        platform: driver.platform_name(device),
        name: driver.device_text(device, CL_DEVICE_NAME),
        is_cpu: number(CL_DEVICE_TYPE).is_some_and(|kind| kind & CL_DEVICE_TYPE_CPU != 0),
        capabilities: extensions.split_whitespace().map(str::to_owned).chain(features).collect(),
        standards: list(CL_DEVICE_OPENCL_C_ALL_VERSIONS)
            .into_iter()
            .map(|(version, _)| version)
            .collect(),
        language: driver.device_text(device, CL_DEVICE_OPENCL_C_VERSION),
        address_bits: number(CL_DEVICE_ADDRESS_BITS).unwrap_or(64) as u32,
        local_memory: number(CL_DEVICE_LOCAL_MEM_SIZE).unwrap_or(u64::MAX),
        constant_memory: number(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE).unwrap_or(u64::MAX),
    }
}

/// Asks the compiler of `device`, in the context of `sibling`.
pub(crate) fn compiler<'a>(
    driver: &'a Driver,
    sibling: cl_program,
    device: cl_device_id,
    options: &'a Options,
) -> Probe<'a, impl Fn(&str, &str) -> Option<Vec<String>> + Copy> {
    Probe::new(device.addr(), options, move |source, options| {
        probe(driver, sibling, device, source, options)
    })
}

/// Builds a throwaway program, and gives the names of its kernels.
pub(super) fn probe(
    driver: &Driver,
    sibling: cl_program,
    device: cl_device_id,
    source: &str,
    options: &str,
) -> Option<Vec<String>> {
    let options = CString::new(options).ok()?;
    let probe = driver.create_beside(sibling, source.as_bytes())?;
    let is_built = driver.run(Step::Build, probe, &[device], Some(&options)) == CL_SUCCESS;
    let kernels = is_built.then(|| driver.kernels_of(probe));
    driver.release(probe);
    kernels
}

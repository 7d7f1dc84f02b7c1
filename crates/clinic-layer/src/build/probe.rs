//! Builds probes beside an application's program.

use std::ffi::CString;

use clinic_probe::Compiler;
use clinic_syntax::Options;
use opencl_sys::{CL_SUCCESS, cl_device_id, cl_program};

use crate::driver::{Driver, Step};

/// The compiler of `device`, in the context of `sibling`.
pub(crate) fn compiler<'a>(
    driver: &'a Driver,
    sibling: cl_program,
    device: cl_device_id,
    options: &'a Options,
) -> Compiler<'a, impl Fn(&str, &str) -> Option<Vec<String>> + Copy> {
    Compiler::new(device.addr(), options, move |source: &str, options: &str| {
        let options = CString::new(options).ok()?;
        let probe = driver.create_beside(sibling, source.as_bytes())?;
        let is_built = driver.run(Step::Build, probe, &[device], Some(&options)) == CL_SUCCESS;
        let kernels = is_built.then(|| driver.kernels_of(probe));
        driver.release(probe);
        kernels
    })
}

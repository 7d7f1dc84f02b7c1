//! Asking a driver to build a program.

use std::ffi::CString;
use std::ptr::null_mut;

use clinic_build::Product;
use clinic_syntax::Options;
use opencl3::error_codes::CL_INVALID_BUILD_OPTIONS;
use opencl3::program::*;
use opencl3::types::{cl_device_id, cl_program};

use crate::{Context, Device, Error};

/// The result of a driver's build.
pub struct Verdict {
    /// The kernels' names, or the status that the driver refused with.
    pub outcome: Result<Vec<String>, i32>,
    pub log: String,
}

/// One reference to a program. The bindings' own type cannot hold a linked one.
pub(crate) struct Handle(pub(crate) cl_program);

// SAFETY: OpenCL's programs may be used from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the reference is this value's own.
        _ = unsafe { release_program(self.0) };
    }
}

impl Device {
    /// Builds the text as it is, with no repairs.
    pub fn build(&self, source: &str, options: &str) -> Result<Verdict, Error> {
        self.verdict(Product::Executable, source, options)
    }

    /// The same for `clCompileProgram`, which gives no kernels.
    pub fn compile(&self, source: &str, options: &str) -> Result<Verdict, Error> {
        self.verdict(Product::Object, source, options)
    }

    fn verdict(&self, product: Product, source: &str, options: &str) -> Result<Verdict, Error> {
        let context = Context::new(self)?;
        let (_, clinic_build::Verdict { status, log, kernels, .. }) =
            verbatim(&context.handle, self.handle.id(), product, source, options);
        Ok(Verdict { outcome: if status == 0 { Ok(kernels) } else { Err(status) }, log })
    }
}

/// Gives the driver a text as it is. The program is returned if it builds.
pub(crate) fn verbatim(
    context: &opencl3::context::Context,
    device: cl_device_id,
    product: Product,
    source: &str,
    options: &str,
) -> (Option<Handle>, clinic_build::Verdict) {
    let failure = |status, log| (None, clinic_build::Verdict { status, log, ..Default::default() });
    // PoCL would crash.
    if let Some(flag) = Options::parse(options).unfinished {
        let log = format!("error: the option `{flag}` needs a value\n");
        return failure(CL_INVALID_BUILD_OPTIONS, log);
    }
    let Ok(options) = CString::new(options) else {
        return failure(CL_INVALID_BUILD_OPTIONS, "error: the options hold a NUL\n".to_owned());
    };
    // To OpenCL a length of 0 means that the string ends in a NUL, so none may be empty.
    let program = match create_program_with_source(context.get(), &[&format!("{source}\n")]) {
        Ok(program) => Handle(program),
        Err(status) => return failure(status, String::new()),
    };
    let kernels = match product {
        Product::Executable => build_program(program.0, &[device], &options, None, null_mut())
            .map(|()| program.kernels()),
        Product::Object => {
            compile_program(program.0, &[device], &options, &[], &[], None, null_mut())
                .map(|()| Vec::new())
        }
    };
    let log = get_program_build_info(program.0, device, CL_PROGRAM_BUILD_LOG);
    let log = log.map(String::from).unwrap_or_default();
    match kernels {
        Ok(kernels) => {
            (Some(program), clinic_build::Verdict { log, kernels, ..Default::default() })
        }
        Err(status) => failure(status, log),
    }
}

impl Context {
    pub(crate) fn link(&self, units: &[cl_program], options: &str) -> Result<Handle, i32> {
        let options = CString::new(options).map_err(|_| CL_INVALID_BUILD_OPTIONS)?;
        let (context, devices) = (self.handle.get(), self.handle.devices());
        // SAFETY: the devices are the context's own.
        unsafe { link_program(context, devices, &options, units, None, null_mut()) }.map(Handle)
    }
}

impl Handle {
    fn kernels(&self) -> Vec<String> {
        // Asked for the names of no kernels, PoCL answers garbage and NVIDIA's driver crashes.
        if get_program_info(self.0, CL_PROGRAM_NUM_KERNELS).map_or(0, usize::from) == 0 {
            return Vec::new();
        }
        let names = get_program_info(self.0, CL_PROGRAM_KERNEL_NAMES).map(String::from);
        names.unwrap_or_default().split(';').map(str::to_owned).collect()
    }
}

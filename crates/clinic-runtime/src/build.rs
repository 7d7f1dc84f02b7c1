//! Asking a driver to build a program.

use std::ffi::CString;
use std::ptr::null_mut;

use clinic_syntax::Options;
use opencl3::error_codes::{CL_INVALID_BUILD_OPTIONS, ClError};
use opencl3::program::*;
use opencl3::types::cl_program;

use crate::{Context, Device, Error};

/// What the driver made of a program.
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

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Build,
    /// Makes a unit, which has no kernels until it is linked.
    Compile,
}

impl Device {
    /// Builds the text as it is, with no repairs.
    pub fn build(&self, source: &str, options: &str) -> Result<Verdict, Error> {
        Ok(Context::new(self)?.verbatim(Step::Build, source, options)?.1)
    }
}

impl Context {
    pub(crate) fn verbatim(
        &self,
        step: Step,
        source: &str,
        options: &str,
    ) -> Result<(Handle, Verdict), Error> {
        // To OpenCL a length of 0 means that the string ends in a NUL, so none may be empty.
        let created = create_program_with_source(self.handle.get(), &[&format!("{source}\n")]);
        let program = Handle(created.map_err(ClError)?);
        // PoCL would crash.
        if let Some(flag) = Options::parse(options).unfinished {
            let log = format!("error: the option `{flag}` needs a value\n");
            return Ok((program, Verdict { outcome: Err(CL_INVALID_BUILD_OPTIONS), log }));
        }
        let options = CString::new(options).map_err(|_| ClError(CL_INVALID_BUILD_OPTIONS))?;
        let devices = self.handle.devices();
        let outcome = match step {
            Step::Build => build_program(program.0, devices, &options, None, null_mut())
                .map(|()| program.kernels()),
            Step::Compile => {
                compile_program(program.0, devices, &options, &[], &[], None, null_mut())
                    .map(|()| Vec::new())
            }
        };
        let log =
            get_program_build_info(program.0, self.device().handle.id(), CL_PROGRAM_BUILD_LOG);
        Ok((program, Verdict { outcome, log: log.map(String::from).unwrap_or_default() }))
    }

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

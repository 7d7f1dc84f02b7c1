//! Asking a driver to build a program.

use std::ffi::CString;

use opencl3::error_codes::{CL_INVALID_BUILD_OPTIONS, ClError};
use opencl3::program::{Program, build_program};

use crate::{Context, Device, Error};

/// What the driver made of a program.
pub struct Verdict {
    /// The kernels' names, or the status that the driver refused with.
    pub outcome: Result<Vec<String>, i32>,
    pub log: String,
}

impl Device {
    /// Builds the text as it is, with no repairs.
    pub fn build(&self, source: &str, options: &str) -> Result<Verdict, Error> {
        Ok(Context::new(self)?.build_verbatim(source, options)?.1)
    }
}

impl Context {
    pub(crate) fn build_verbatim(
        &self,
        source: &str,
        options: &str,
    ) -> Result<(Program, Verdict), Error> {
        // To OpenCL a length of 0 means that the string ends in a NUL, so none may be empty.
        let program = Program::create_from_source(&self.handle, &format!("{source}\n"))?;
        let options = CString::new(options).map_err(|_| ClError(CL_INVALID_BUILD_OPTIONS))?;
        let devices = self.handle.devices();
        let built = build_program(program.get(), devices, &options, None, std::ptr::null_mut());
        // Asked for the names of no kernels, PoCL answers garbage and NVIDIA's driver crashes.
        let kernels = |()| match program.get_num_kernels() {
            Ok(1..) => program
                .get_kernel_names()
                .unwrap_or_default()
                .split(';')
                .map(str::to_owned)
                .collect(),
            _ => Vec::new(),
        };
        let verdict = Verdict {
            outcome: built.map(kernels),
            log: program.get_build_log(self.device().handle.id()).unwrap_or_default(),
        };
        Ok((program, verdict))
    }
}

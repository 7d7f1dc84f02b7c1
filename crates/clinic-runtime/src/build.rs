//! Asking a driver to build a program.

use opencl3::context::Context;
use opencl3::program::Program;

use crate::{Device, Error};

/// What the driver made of a program.
pub struct Verdict {
    /// The kernels' names, or the status that the driver refused with.
    pub outcome: Result<Vec<String>, i32>,
    pub log: String,
}

impl Device {
    pub fn build(&self, source: &str, options: &str) -> Result<Verdict, Error> {
        let context = Context::from_device(&self.handle)?;
        // To OpenCL a length of 0 means that the string ends in a NUL, so none may be empty.
        let mut program = Program::create_from_source(&context, &format!("{source}\n"))?;
        let built = program.build(context.devices(), options).map_err(|refusal| refusal.0);
        // PoCL's list of no names is whatever was in its buffer.
        let count = program.get_num_kernels().unwrap_or(0);
        let kernels =
            |()| program.kernel_names().split(';').take(count).map(str::to_owned).collect();
        Ok(Verdict {
            outcome: built.map(kernels),
            log: program.get_build_log(self.handle.id()).unwrap_or_default(),
        })
    }
}

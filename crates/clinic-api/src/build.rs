//! Building with repairs, in a program's own context.

use clinic_runtime::{Attempt, Device};
use opencl3::context::Context;
use opencl3::program::Program;

use crate::{Error, Finding};

const NAME: &str = "<source>";

/// A program that has been built for all of a context's devices.
#[derive(Debug)]
#[non_exhaustive]
pub struct Built {
    /// Its kernels have the names and arguments that the source gives them.
    pub program: Program,
    /// An announcement for each. Without any, the driver got the source as it is.
    pub repairs: Vec<Finding>,
}

/// Builds `source` for the devices of `context`, with the repairs that `clinic run` would make.
///
/// # Errors
/// If the program does not build even so. [`Error::findings`] then says why.
pub fn build(context: &Context, source: &str, options: &str) -> Result<Built, Error> {
    if options.contains('\0') {
        return Err(Error::new("the build options hold a NUL character"));
    }
    let devices = context.devices().iter().map(|&id| Device::from_id(id));
    let devices = devices.collect::<Result<Vec<_>, _>>().map_err(Error::new)?;
    let mut first_refusal = None;
    for Attempt { source, options, repairs } in Attempt::all(&devices, NAME, source, options) {
        // To OpenCL a length of 0 means that the string ends in a NUL, so none may be empty.
        let mut program =
            Program::create_from_source(context, &format!("{source}\n")).map_err(Error::new)?;
        let Err(status) = program.build(context.devices(), &options) else {
            return Ok(Built { program, repairs: repairs.into_iter().map(Finding).collect() });
        };
        let logs =
            context.devices().iter().filter_map(|&device| program.get_build_log(device).ok());
        first_refusal.get_or_insert((status.0, logs.collect::<String>()));
    }
    let (status, log) = first_refusal.unwrap_or_default();
    let errors = Attempt::causes(&devices, NAME, source, options, &log);
    Err(Error {
        findings: errors.into_iter().map(Finding).collect(),
        ..Error::new(format!("the program does not build (error {status})"))
    })
}

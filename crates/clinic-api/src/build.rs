//! Building with repairs, in a program's own context.

use clinic_build::{Outcome, Request, Verdict};
use clinic_runtime::Device;
use opencl3::context::Context;
use opencl3::program::Program;

use crate::{Error, Finding};

/// A program that has been built for all of a context's devices.
#[derive(Debug)]
#[non_exhaustive]
pub struct Built {
    /// Its kernels have the names and arguments that the source gives them.
    pub program: Program,
    /// A note for each repair. If there is none, the driver got the source unchanged.
    pub repairs: Vec<Finding>,
    /// What may be wrong with the program, though it has no certain repair.
    pub warnings: Vec<Finding>,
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
    let request =
        Request { name: "<source>", source: source.as_bytes(), options, ..Request::default() };
    let (program, build) =
        clinic_runtime::build_with_repairs(context, &devices, &request, |source, options| {
            build_text(context, source, options)
        });
    let findings = |reports: Vec<_>| reports.into_iter().map(Finding).collect();
    let (status, reports) = match build.outcome {
        Outcome::Unchanged => (0, Vec::new()),
        Outcome::Repaired(notes) => (0, notes),
        Outcome::Rejected(failure) | Outcome::Refused(failure) => (failure.status, failure.causes),
        Outcome::Invalid(status) => (status, Vec::new()),
    };
    match program {
        Some(program) => {
            Ok(Built { program, repairs: findings(reports), warnings: findings(build.doubts) })
        }
        None => Err(Error {
            findings: findings(reports),
            ..Error::new(format!("the program does not build (error {status})"))
        }),
    }
}

fn build_text(context: &Context, source: &str, options: &str) -> (Option<Program>, Verdict) {
    // To OpenCL a length of 0 means that the string ends in a NUL, so none may be empty.
    let mut program = match Program::create_from_source(context, &format!("{source}\n")) {
        Ok(program) => program,
        Err(error) => return (None, Verdict { status: error.0, ..Verdict::default() }),
    };
    let status = program.build(context.devices(), options).map_or_else(|error| error.0, |()| 0);
    let logs = context.devices().iter().filter_map(|&device| program.get_build_log(device).ok());
    let kernels = program.kernel_names().split_terminator(';').map(str::to_owned).collect();
    let verdict = Verdict { status, log: logs.collect(), device: 0, kernels };
    (verdict.is_built().then_some(program), verdict)
}

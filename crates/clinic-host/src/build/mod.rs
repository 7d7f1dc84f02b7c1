//! Carries out an application's build through `clinic_build`, and records the result in the model.

pub(crate) mod binaries;
mod device;
mod job;
mod memo;
mod recipe;
mod store;

use std::path::PathBuf;
use std::time::SystemTime;

use clinic_build::{Verdict, is_rejection};
use clinic_protocol::{Event, Program};
use clinic_syntax::Overlay;
use opencl_sys::*;

pub use self::binaries::{Binary, foreign_maker};
pub use self::device::{probe, target};
use self::job::Job;
pub(crate) use self::recipe::record_link;
pub use self::recipe::{Bytes, Compilation, NoSource, Reading, Recipe, Recorded, Text};
use crate::model::ProgramRecord;
use crate::{
    BuildRequest, BuildStep, CallContext, DeviceId, Driver, Launcher, ProgramId, Result, Subject,
    guarded,
};

/// The headers of `clCompileProgram`, in front of the file system.
pub(crate) fn files(driver: &'static dyn Driver, request: &BuildRequest) -> Overlay {
    headers(driver, request).collect()
}

/// The name and the text of each header of `clCompileProgram`.
fn headers(
    driver: &'static dyn Driver,
    request: &BuildRequest,
) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    request.headers().iter().map(move |header| {
        (clinic_os::path::from_bytes(header.name.to_bytes()), driver.source_of(header.program))
    })
}

pub(crate) fn run(cx: &CallContext, launcher: &Launcher, request: &BuildRequest) -> Result<()> {
    let driver = cx.driver;
    let program = match cx.model.get(request.program) {
        Some(program) if program.is_source => program,
        other => return build_binary(driver, launcher, other.as_deref(), request),
    };
    if launcher.settings().hears_programs {
        guarded(|| launcher.send(&Event::Building(Box::new(describe(driver, request)))));
    }
    let mut earlier = program.builds();
    if cx.model.has_dependants(program.id) {
        // A program with kernels cannot be built again. The driver does not know that a stand-in's kernels
        // belong to this one.
        return earlier
            .stand_in
            .map_or_else(|| driver.build(request), |_| Err(CL_INVALID_OPERATION));
    }
    let devices = match (request.devices, driver.devices_of(program.id)) {
        // PoCL lists a parent in the place of its sub-devices, and builds once for all of them.
        (named, own) if named.is_empty() || own.len() == 1 => own,
        (named, _) => named.to_vec(),
    };
    earlier.devices.retain(|build| !devices.contains(&build.device));
    let mut job = Job::new(driver, request, program.clone(), &devices, earlier);
    let start = SystemTime::now();
    let result = guarded(|| job.run(launcher)).unwrap_or_else(|| job.keep_original());
    if result.err().is_none_or(is_rejection) {
        program.forget_recipes(&devices);
    }
    if result.is_ok() {
        guarded(|| recipe::record_build(driver, launcher, &program, request, &devices, start));
    }
    result
}

fn describe(driver: &'static dyn Driver, request: &BuildRequest) -> Program {
    Program {
        source: driver.source_of(request.program),
        options: request.options_text().to_string(),
        working_folder: std::env::current_dir().unwrap_or_default().into(),
        headers: matches!(request.step, BuildStep::Compile(_))
            .then(|| headers(driver, request).map(|(name, text)| (name.into(), text)).collect()),
    }
}

/// A binary cannot be repaired, and keeps the recipe that it came with.
fn build_binary(
    driver: &'static dyn Driver,
    launcher: &Launcher,
    program: Option<&ProgramRecord>,
    request: &BuildRequest,
) -> Result<()> {
    let (recipes, options) = (program.map(ProgramRecord::recipes), request.options_text());
    let recipes = recipes.unwrap_or_default();
    // If Clinic saw it built with these options, it has dealt with them.
    if !recipes.iter().flat_map(|it| &it.units).any(|unit| unit.written.options == options) {
        launcher.report(Vec::from_iter(clinic_build::binary_doubt(&options)));
    }
    driver.build(request)
}

/// The log of a link that has failed.
pub(crate) fn link_log(driver: &'static dyn Driver, linked: ProgramId) -> String {
    verdict(driver, linked, &driver.devices_of(linked), Err(CL_LINK_PROGRAM_FAILURE)).log
}

/// The verdict on a build of `program`, without its kernels.
fn verdict(
    driver: &'static dyn Driver,
    program: ProgramId,
    devices: &[DeviceId],
    result: Result<()>,
) -> Verdict {
    let has_failed = |&device: &DeviceId| {
        let status = driver.query(Subject::Build(program, device), CL_PROGRAM_BUILD_STATUS);
        status.is_ok_and(|status| status == CL_BUILD_ERROR.to_ne_bytes())
    };
    let device = devices.iter().position(has_failed).unwrap_or(0);
    let log = devices.get(device).map(|&it| driver.build_log(program, it)).unwrap_or_default();
    Verdict { status: result.err().unwrap_or(CL_SUCCESS), log, device, kernels: Vec::new() }
}

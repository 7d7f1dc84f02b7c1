//! Carries out an application's build through `clinic_build`, and records the result in the model.

pub(crate) mod binaries;
mod device;
mod recipe;
mod store;

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::time::SystemTime;

use clinic_build::{Compiler, Device, Outcome, Product, Repaired, Verdict, is_rejection};
use clinic_syntax::Overlay;
use opencl_sys::*;

pub use self::binaries::{Binary, foreign_maker};
pub use self::device::{probe, target};
pub(crate) use self::recipe::record_link;
pub use self::recipe::{Bytes, Compilation, NoSource, Reading, Recipe, Recorded, Text};
use crate::model::{Builds, DeviceBuild, ProgramRecord, StandIn};
use crate::{
    BuildRequest, BuildStep, CallContext, DeviceId, Driver, Header, Held, Launcher, ProgramId,
    Result, Subject, guarded,
};

/// A word that no compiler knows, for the log of a build that Clinic refuses.
const REFUSED: &str = "clinic_refused_this_build";

/// The headers of `clCompileProgram`, in front of the file system.
pub(crate) fn files(driver: &'static dyn Driver, request: &BuildRequest) -> Overlay {
    let headers = if let BuildStep::Compile(headers) = request.step { headers } else { &[] };
    let file = |header: &Header| {
        (clinic_os::path::from_bytes(header.name.to_bytes()), driver.source_of(header.program))
    };
    headers.iter().map(file).collect()
}

pub(crate) fn run(cx: &CallContext, launcher: &Launcher, request: &BuildRequest) -> Result<()> {
    let driver = cx.driver;
    let program = match cx.model.get(request.program) {
        Some(program) if program.is_source => program,
        other => return build_binary(driver, launcher, other.as_deref(), request),
    };
    let mut earlier = program.builds();
    if cx.model.has_dependants(program.id) {
        // The driver cannot know of the kernels that a stand-in has.
        return earlier
            .stand_in
            .map_or_else(|| driver.build(request), |_| Err(CL_INVALID_OPERATION));
    }
    let devices = match request.devices {
        [] => driver.devices_of(program.id),
        named => named.to_vec(),
    };
    earlier.devices.retain(|build| !devices.contains(&build.device));
    let mut job = Job { driver, request, program, devices, earlier, own_result: None };
    let start = SystemTime::now();
    let result = guarded(|| job.run(launcher)).unwrap_or_else(|| job.keep_original());
    if result.err().is_none_or(is_rejection) {
        job.program.forget_recipes(&job.devices);
    }
    if result.is_ok() {
        let is_watched =
            launcher.settings().checks.is_some() || launcher.settings().capture.is_some();
        guarded(|| recipe::record_build(driver, &job.program, request, start, is_watched));
    }
    result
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

/// A new program in the context of `sibling`.
fn create_beside(
    driver: &'static dyn Driver,
    sibling: ProgramId,
    source: &[u8],
) -> Result<Held<ProgramId>> {
    let context = driver.handle(Subject::Program(sibling), CL_PROGRAM_CONTEXT);
    driver.create_program(context.ok_or(CL_INVALID_PROGRAM)?, source)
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

/// The driver as the compiler of one build.
struct Job<'a> {
    driver: &'static dyn Driver,
    request: &'a BuildRequest<'a>,
    program: Arc<ProgramRecord>,
    devices: Vec<DeviceId>,
    /// What the program had for other devices.
    earlier: Builds,
    /// The result of the application's own build, once that has been tried.
    own_result: Option<Result<()>>,
}

impl Compiler for Job<'_> {
    fn devices(&self) -> Vec<Device> {
        // The driver will refuse a handle that is none of the program's, and must not be asked about it.
        let known = self.driver.devices_of(self.program.id);
        let describe = |&device: &DeviceId| Device {
            id: device.0,
            description: device::describe(self.driver, device),
        };
        self.devices.iter().filter(|it| known.contains(it)).map(describe).collect()
    }

    fn build_original(&mut self) -> Verdict {
        let (result, program) = (self.own_result(), self.program.id);
        let kernels = match (result, self.request.step) {
            (Err(status), _) if !is_rejection(status) => {
                return Verdict { status, ..Verdict::default() };
            }
            (Ok(()), BuildStep::Build) => self.driver.kernels_of(program),
            _ => Vec::new(),
        };
        Verdict { kernels, ..verdict(self.driver, program, &self.devices, result) }
    }

    /// A repaired text that builds becomes the program's stand-in.
    fn build_repaired(&mut self, repaired: &Repaired) -> Verdict {
        let (driver, source) = (self.driver, repaired.source());
        let reused = self.shared_stand_in().filter(|shared| shared.repaired.source() == source);
        let is_new = reused.is_none();
        let stand_in = reused
            .map_or_else(|| create_beside(driver, self.program.id, &source), |it| Ok(it.program));
        let (Ok(stand_in), Ok(original)) = (stand_in, Held::retain(driver, self.program.id)) else {
            return Verdict { status: CL_OUT_OF_HOST_MEMORY, ..Verdict::default() };
        };
        let build = |devices: &[DeviceId], options: &CStr| {
            let (step, program) = (self.request.step, stand_in.id());
            driver.build(&BuildRequest { step, program, devices, options: Some(options) })
        };
        let options = CString::new(repaired.options.clone()).unwrap_or_default();
        let result = (self.earlier.devices.iter().filter(|_| is_new))
            .filter_map(|earlier| Some((earlier.device, earlier.given.as_ref()?)))
            .try_for_each(|(device, given)| build(&[device], given))
            .and_then(|()| build(self.request.devices, &options));
        let verdict = verdict(driver, stand_in.id(), &self.devices, result);
        if verdict.is_built() {
            let repaired = Arc::new(repaired.clone());
            let stand_in = StandIn { program: stand_in, repaired, _original: original };
            self.record(Some(&options), Some(stand_in));
        }
        verdict
    }

    fn probe(&self, device: usize, source: &str, options: &str) -> Option<Vec<String>> {
        device::kernels_in(self.driver, self.program.id, DeviceId(device), source, options)
    }
}

impl Job<'_> {
    fn run(&mut self, launcher: &Launcher) -> Result<()> {
        assert!(std::env::var_os("CLINIC_INJECT_PANIC").is_none(), "CLINIC_INJECT_PANIC is set");
        let emulation = launcher.settings().emulation;
        let earlier = self.shared_stand_in();
        let request = clinic_build::Request {
            name: "<source>",
            source: &self.driver.source_of(self.program.id),
            options: &self.request.options_text(),
            headers: files(self.driver, self.request),
            product: match self.request.step {
                BuildStep::Build => Product::Executable,
                BuildStep::Compile(_) => Product::Object,
            },
            emulated_macros: &emulation.macros(),
            emulated_vendor: emulation.vendor,
            earlier: earlier.as_ref().map(|stand_in| &*stand_in.repaired),
        };
        let build = clinic_build::build(self, &request);
        let result = match &build.outcome {
            Outcome::Repaired(_) => Ok(()),
            Outcome::Refused(failure) => {
                self.spoil_original();
                Err(failure.status)
            }
            Outcome::Unchanged | Outcome::Rejected(_) | Outcome::Invalid(_) => self.keep_original(),
        };
        launcher.report(build.reports());
        result
    }

    /// Gives the program the status and the log of a failed build.
    fn spoil_original(&self) {
        let options =
            format!("{} -Dkernel={REFUSED} -D__kernel={REFUSED}", self.request.options_text());
        let options = CString::new(options).ok();
        _ = self.driver.build(&BuildRequest { options: options.as_deref(), ..*self.request });
        self.record(None, self.shared_stand_in());
    }

    /// The stand-in, if other devices than this build's have been built for in it.
    fn shared_stand_in(&self) -> Option<StandIn> {
        let is_shared = self.earlier.devices.iter().any(|build| build.given.is_some());
        self.earlier.stand_in.clone().filter(|_| is_shared)
    }

    fn own_result(&mut self) -> Result<()> {
        *self.own_result.get_or_insert_with(|| self.driver.build(self.request))
    }

    /// Lets the application's own build stand, whatever its result.
    fn keep_original(&mut self) -> Result<()> {
        let (result, shared) = (self.own_result(), self.shared_stand_in());
        if result.err().is_none_or(is_rejection) {
            let is_built = result.is_ok() && shared.is_none();
            self.record(is_built.then(|| self.request.options.unwrap_or_default()), shared);
        }
        result
    }

    /// `given` are the options that the driver built with, if it did.
    fn record(&self, given: Option<&CStr>, stand_in: Option<StandIn>) {
        let new = self.devices.iter().map(|&device| DeviceBuild {
            device,
            asked: self.request.options.unwrap_or_default().into(),
            given: given.map(CString::from),
        });
        let devices = self.earlier.devices.iter().cloned().chain(new).collect();
        self.program.set_builds(Builds { devices, stand_in });
    }
}

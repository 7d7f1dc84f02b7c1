//! Carries out an application's build through `clinic_build`, and records the result.

mod device;

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use clinic_build::{Compiler, Device, Outcome, Product, Repaired, Verdict};
use clinic_rules::{AMD_EXTENSIONS, SUB_GROUP_EXTENSIONS};
use clinic_syntax::Overlay;
use opencl_sys::*;

pub(crate) use self::device::{compiler, target};
use crate::driver::{Driver, Step};
use crate::info;
use crate::programs::{self, Build, Handle, Program, StandIn};
use crate::tell::{self, SETTINGS};

/// A word that no compiler knows, for the log of a build that Clinic refuses.
const REFUSED: &str = "clinic_refused_this_build";

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) step: Step<'a>,
    pub(crate) program: cl_program,
    /// None means all of the program's.
    pub(crate) devices: &'a [cl_device_id],
    pub(crate) options: Option<&'a CStr>,
}

impl Request<'_> {
    pub(crate) fn options_text(&self) -> std::borrow::Cow<'_, str> {
        self.options.unwrap_or_default().to_string_lossy()
    }
}

/// The headers of `clCompileProgram`, in front of the file system.
pub(crate) fn files(driver: &Driver, request: &Request) -> Overlay {
    let headers = if let Step::Compile(headers) = request.step { headers } else { &[] };
    headers
        .iter()
        .map(|header| (OsStr::from_bytes(header.name.to_bytes()), driver.source_of(header.program)))
        .collect()
}

/// The status for the application. `None` if the program was not made from source.
pub(crate) fn run(driver: &Driver, request: &Request) -> Option<cl_int> {
    let Some(mut record) = programs::lock().get(request.program).cloned() else {
        tell::reports(Vec::from_iter(clinic_build::binary_doubt(&request.options_text())));
        return None;
    };
    if record.kernels > 0 {
        // The driver cannot know of the kernels that a stand-in has.
        return record.stand_in.map(|_| CL_INVALID_OPERATION);
    }
    let devices = if request.devices.is_empty() {
        driver.devices_of(request.program)
    } else {
        request.devices.to_vec()
    };
    record.builds.retain(|build| !devices.contains(&build.device.0));
    let mut job = Job { driver, request, devices, earlier: record, own_status: None };
    Some(tell::guarded(|| job.run()).unwrap_or_else(|| job.keep_original()))
}

/// `linked` may be null, and then there is no log.
pub(crate) fn explain_link(driver: &Driver, linked: cl_program, status: cl_int) {
    let log = match linked.is_null() {
        true => String::new(),
        false => verdict(driver, linked, &driver.devices_of(linked), status).log,
    };
    tell::reports(clinic_build::link_failure(status, &log));
}

/// The verdict on a build of `program` that ended with `status`, without its kernels.
fn verdict(
    driver: &Driver,
    program: cl_program,
    devices: &[cl_device_id],
    status: cl_int,
) -> Verdict {
    let has_failed = |&device: &cl_device_id| {
        driver.build_info(program, device, CL_PROGRAM_BUILD_STATUS) == CL_BUILD_ERROR.to_ne_bytes()
    };
    let device = devices.iter().position(has_failed).unwrap_or(0);
    let log = devices.get(device).map(|&it| driver.build_info(program, it, CL_PROGRAM_BUILD_LOG));
    Verdict { status, log: info::text(&log.unwrap_or_default()), device, kernels: Vec::new() }
}

/// The driver as the compiler of one build.
struct Job<'a> {
    driver: &'a Driver,
    request: &'a Request<'a>,
    devices: Vec<cl_device_id>,
    /// The program as it was, with its builds for other devices.
    earlier: Program,
    /// The result of the application's own build, once that has been tried.
    own_status: Option<cl_int>,
}

impl Compiler for Job<'_> {
    fn devices(&self) -> Vec<Device> {
        // The driver will refuse a handle that is none of the program's, and must not be asked about it.
        let known = self.driver.devices_of(self.request.program);
        let describe = |&device: &cl_device_id| Device {
            id: device.addr(),
            description: device::describe(self.driver, device),
        };
        self.devices.iter().filter(|it| known.contains(it)).map(describe).collect()
    }

    fn build_original(&mut self) -> Verdict {
        let (status, Request { step, program, .. }) = (self.own_status(), *self.request);
        if status != CL_SUCCESS && !clinic_build::is_rejection(status) {
            return Verdict { status, ..Verdict::default() };
        }
        let has_kernels = status == CL_SUCCESS && matches!(step, Step::Build);
        let kernels = if has_kernels { self.driver.kernels_of(program) } else { Vec::new() };
        Verdict { kernels, ..verdict(self.driver, program, &self.devices, status) }
    }

    /// A repaired text that builds becomes the program's stand-in.
    fn build_repaired(&mut self, repaired: &Repaired) -> Verdict {
        let (driver, Request { step, program, devices, .. }) = (self.driver, *self.request);
        let (source, options) =
            (repaired.source(), CString::new(repaired.options.clone()).unwrap_or_default());
        let reused = self
            .shared_stand_in()
            .filter(|shared| shared.repaired.source() == source)
            .map(|shared| shared.program.0);
        let Some(stand_in) = reused.or_else(|| driver.create_beside(program, &source)) else {
            return Verdict { status: CL_OUT_OF_HOST_MEMORY, ..Verdict::default() };
        };
        let to_repeat =
            self.earlier.builds.iter().filter(|build| reused.is_none() && build.given.is_some());
        let status = to_repeat
            .map(|build| driver.run(step, stand_in, &[build.device.0], build.given.as_deref()))
            .find(|&status| status != CL_SUCCESS)
            .unwrap_or_else(|| driver.run(step, stand_in, devices, Some(&options)));
        let verdict = verdict(driver, stand_in, &self.devices, status);
        if verdict.is_built() {
            if repaired.sub_groups().is_some() {
                crate::hooks::sub_groups::note_supplied();
            }
            let repaired = Arc::new(repaired.clone());
            self.record(Some(&options), Some(StandIn { program: Handle(stand_in), repaired }));
        } else if reused.is_none() {
            driver.release(stand_in);
        }
        verdict
    }

    fn probe(&self, device: usize, source: &str, options: &str) -> Option<Vec<String>> {
        let device = *self.devices.iter().find(|it| it.addr() == device)?;
        device::probe(self.driver, self.request.program, device, source, options)
    }
}

impl Job<'_> {
    fn run(&mut self) -> cl_int {
        assert!(std::env::var_os("CLINIC_INJECT_PANIC").is_none(), "CLINIC_INJECT_PANIC is set");
        let of_amd = AMD_EXTENSIONS.into_iter().filter(|_| SETTINGS.emulates_amd);
        let of_sub_groups =
            SUB_GROUP_EXTENSIONS.into_iter().filter(|_| SETTINGS.emulates_sub_groups);
        let earlier = self.shared_stand_in();
        let request = clinic_build::Request {
            name: "<source>",
            source: &self.driver.source_of(self.request.program),
            options: &self.request.options_text(),
            headers: files(self.driver, self.request),
            product: match self.request.step {
                Step::Build => Product::Executable,
                Step::Compile(_) => Product::Object,
            },
            emulated_macros: &Vec::from_iter(of_amd.chain(of_sub_groups)),
            earlier: earlier.as_ref().map(|stand_in| &*stand_in.repaired),
        };
        let build = clinic_build::build(self, &request);
        let status = match &build.outcome {
            Outcome::Repaired(_) => CL_SUCCESS,
            Outcome::Refused(failure) => {
                self.spoil_original();
                failure.status
            }
            Outcome::Unchanged | Outcome::Rejected(_) | Outcome::Invalid(_) => self.keep_original(),
        };
        tell::reports(build.reports());
        status
    }

    /// Gives the program the status and the log of a failed build.
    fn spoil_original(&self) {
        let Request { step, program, devices, .. } = *self.request;
        let options =
            format!("{} -Dkernel={REFUSED} -D__kernel={REFUSED}", self.request.options_text());
        self.driver.run(step, program, devices, CString::new(options).ok().as_deref());
        self.record(None, self.shared_stand_in());
    }

    /// The stand-in, if other devices than this build's have been built for in it.
    fn shared_stand_in(&self) -> Option<StandIn> {
        self.earlier
            .stand_in
            .clone()
            .filter(|_| self.earlier.builds.iter().any(|build| build.given.is_some()))
    }

    fn own_status(&mut self) -> cl_int {
        let Request { step, program, devices, options } = *self.request;
        *self.own_status.get_or_insert_with(|| self.driver.run(step, program, devices, options))
    }

    /// Lets the application's own build stand, whatever its result.
    fn keep_original(&mut self) -> cl_int {
        let status = self.own_status();
        let shared = self.shared_stand_in();
        if status == CL_SUCCESS || clinic_build::is_rejection(status) {
            let built = self
                .request
                .options
                .or(Some(c""))
                .filter(|_| status == CL_SUCCESS && shared.is_none());
            self.record(built, shared);
        }
        status
    }

    /// `given` are the options that the driver built with, if it did.
    fn record(&self, given: Option<&CStr>, stand_in: Option<StandIn>) {
        let asked = self.request.options.unwrap_or_default();
        let new = self.devices.iter().map(|&device| Build {
            device: Handle(device),
            asked: asked.into(),
            given: given.map(CString::from),
        });
        let builds = self.earlier.builds.iter().cloned().chain(new).collect();
        let releases =
            programs::lock().set_builds(self.driver, self.request.program, builds, stand_in);
        releases.make(self.driver);
    }
}

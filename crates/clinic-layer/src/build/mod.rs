//! Decides what the driver is given for one build, and what the user is told.
//!
//! The application's own build comes first, so one that works costs nothing and reaches the driver
//! byte for byte. Only a build that could succeed and be wrong is examined beforehand.

mod examine;
mod explain;
mod probe;

use std::ffi::{CStr, CString};
use std::sync::Arc;

use clinic_report::Report;
use clinic_rules::Repaired;
use clinic_syntax::Options;
use opencl_sys::*;

use self::examine::{Diagnosis, examine};
pub(crate) use self::examine::{files, target};
pub(crate) use self::explain::explain_link;
pub(crate) use self::probe::compiler;
use crate::driver::{Driver, Step};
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

/// Whether the driver turned down the source or the options, rather than the call.
pub(crate) fn is_refusal(status: cl_int) -> bool {
    matches!(
        status,
        CL_BUILD_PROGRAM_FAILURE
            | CL_COMPILE_PROGRAM_FAILURE
            | CL_LINK_PROGRAM_FAILURE
            | CL_INVALID_BUILD_OPTIONS
            | CL_INVALID_COMPILER_OPTIONS
            | CL_INVALID_LINKER_OPTIONS
            // NVIDIA's answer when its assembler fails.
            | CL_INVALID_BINARY
    )
}

/// The status for the application. `None` if the program was not made from source.
pub(crate) fn run(driver: &Driver, request: &Request) -> Option<cl_int> {
    let Some(mut record) = programs::lock().get(request.program).cloned() else {
        explain::cached_binary(request);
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
    Some(tell::guarded(|| job.run()).unwrap_or_else(|| job.settle_for_own()))
}

struct Job<'a> {
    driver: &'a Driver,
    request: &'a Request<'a>,
    devices: Vec<cl_device_id>,
    /// The program as it was, with its builds for other devices.
    earlier: Program,
    /// The result of the application's own build, once that has been tried.
    own_status: Option<cl_int>,
}

enum Outcome {
    NotNeeded,
    /// With an announcement for each repair.
    Repaired(Vec<Report>),
    /// With the driver's log.
    Failed(String),
}

impl Job<'_> {
    fn run(&mut self) -> cl_int {
        let pretends = SETTINGS.emulates_amd || SETTINGS.emulates_sub_groups;
        if !(pretends
            || self.may_mislead()
            || self.shared_stand_in().is_some()
            || self.is_refused()
            || self.may_fail_to_link()
            || self.has_renamed_a_kernel())
        {
            return self.settle_for_own();
        }
        let mut diagnosis = self.diagnose(pretends);
        if diagnosis.repaired.as_ref().is_some_and(|repaired| repaired.is_refusal) {
            return self.refuse(diagnosis);
        }
        let mut outcome = self.repair(&diagnosis);
        if let (Outcome::Failed(log), false) = (&outcome, diagnosis.defined_macros.is_empty()) {
            explain::withdrawn_macros(self.driver, self.request, diagnosis, log);
            diagnosis = self.diagnose(false);
            outcome = self.repair(&diagnosis);
        }
        let repaired_log = match outcome {
            Outcome::Repaired(announcements) => {
                explain::repairs(diagnosis, announcements);
                return CL_SUCCESS;
            }
            Outcome::Failed(log) => Some(log),
            Outcome::NotNeeded => None,
        };
        let status = self.settle_for_own();
        explain::outcome(self.driver, self.request, &self.devices, status, diagnosis, repaired_log);
        status
    }

    fn may_mislead(&self) -> bool {
        let source = self.driver.source_of(self.request.program);
        let lacks_double = |&device: &cl_device_id| {
            !self.driver.device_text(device, CL_DEVICE_EXTENSIONS).contains("cl_khr_fp64")
        };
        clinic_rules::may_mislead(
            &String::from_utf8_lossy(&source),
            &self.request.options_text(),
            || self.devices.iter().any(lacks_double),
        )
    }

    /// Fails a build that the driver would carry out with a wrong value.
    fn refuse(&self, diagnosis: Diagnosis) -> cl_int {
        let status = match self.request.step {
            Step::Build => CL_BUILD_PROGRAM_FAILURE,
            Step::Compile(_) => CL_COMPILE_PROGRAM_FAILURE,
        };
        // The program must have the status and the log of a failed build.
        let Request { step, program, devices, .. } = *self.request;
        let options =
            format!("{} -Dkernel={REFUSED} -D__kernel={REFUSED}", self.request.options_text());
        self.driver.run(step, program, devices, CString::new(options).ok().as_deref());
        self.record(None, self.shared_stand_in());
        explain::outcome(self.driver, self.request, &self.devices, status, diagnosis, None);
        status
    }

    /// A first look is quick, but may have followed the wrong `#if`. If it finds nothing that must be
    /// repaired and yet the driver refuses, a thorough one follows.
    fn diagnose(&mut self, pretends: bool) -> Diagnosis {
        let look = |job: &Self| {
            examine(
                job.driver,
                job.request,
                &job.devices,
                pretends,
                job.own_status.is_some_and(|status| status != CL_SUCCESS),
            )
        };
        let first = look(self);
        let is_settled =
            first.is_final || first.repaired.as_ref().is_some_and(|repaired| repaired.is_essential);
        if !is_settled && self.is_refused() { look(self) } else { first }
    }

    fn repair(&mut self, diagnosis: &Diagnosis) -> Outcome {
        let mut repaired = diagnosis.repaired.clone();
        // The devices that were built for earlier need the stand-in, so these join them there.
        if let Some(shared) = self.shared_stand_in() {
            repaired
                .get_or_insert_with(|| shared.repaired.with_options(&self.request.options_text()))
                .merge(&shared.repaired);
        }
        let Some(repaired) = repaired.filter(|repaired| repaired.is_essential || self.is_refused())
        else {
            return Outcome::NotNeeded;
        };
        let mut first_log = None;
        for attempt in repaired.attempts() {
            if !diagnosis.holds_under(self.driver, self.request, &attempt.options) {
                continue;
            }
            let announcements = attempt.announcements.clone();
            match self.build_stand_in(attempt) {
                Ok(()) => return Outcome::Repaired(announcements),
                Err(log) => _ = first_log.get_or_insert(log),
            }
        }
        Outcome::Failed(first_log.unwrap_or_default())
    }

    /// Tries the application's own build, if that has not been done.
    fn is_refused(&mut self) -> bool {
        let status = self.own_status();
        // NVIDIA's answer to some quoted paths.
        is_refusal(status)
            || (status == CL_INVALID_VALUE && self.request.options_text().contains('"'))
    }

    /// NVIDIA compiles a call of an unknown function with a warning, and fails only when that is linked.
    /// Intel's CPU runtime declares AMD's functions without having them, and so does not even warn.
    fn may_fail_to_link(&self) -> bool {
        let has_warned = || {
            explain::log(self.driver, self.request.program, &self.devices)
                .contains("implicit declaration")
        };
        let is_intels = |&device: &cl_device_id| {
            self.driver.device_text(device, CL_DEVICE_VENDOR).starts_with("Intel")
        };
        matches!(self.request.step, Step::Compile(_))
            && self.own_status == Some(CL_SUCCESS)
            && (Options::parse(&self.request.options_text()).inhibit_warnings
                || has_warned()
                || self.devices.iter().any(is_intels))
    }

    /// PoCL builds a kernel that is named like a built-in function under a name of its own.
    fn has_renamed_a_kernel(&self) -> bool {
        matches!(self.request.step, Step::Build)
            && self.own_status == Some(CL_SUCCESS)
            && self
                .driver
                .kernels_of(self.request.program)
                .iter()
                .any(|name| name.starts_with("_cl_"))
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
    fn settle_for_own(&mut self) -> cl_int {
        let status = self.own_status();
        let shared = self.shared_stand_in();
        if status == CL_SUCCESS || is_refusal(status) {
            let built = self
                .request
                .options
                .or(Some(c""))
                .filter(|_| status == CL_SUCCESS && shared.is_none());
            self.record(built, shared);
        }
        status
    }

    /// The error is the driver's log.
    fn build_stand_in(&mut self, repaired: Repaired) -> Result<(), String> {
        let (driver, Request { step, program, devices, .. }) = (self.driver, *self.request);
        let (source, options) =
            (repaired.source(), CString::new(repaired.options.clone()).unwrap_or_default());
        let reused = self
            .shared_stand_in()
            .filter(|shared| shared.repaired.source() == source)
            .map(|shared| shared.program.0);
        let stand_in =
            reused.or_else(|| driver.create_beside(program, &source)).ok_or_else(String::new)?;
        let mut to_repeat =
            self.earlier.builds.iter().filter(|build| reused.is_none() && build.given.is_some());
        let is_built = to_repeat.all(|build| {
            driver.run(step, stand_in, &[build.device.0], build.given.as_deref()) == CL_SUCCESS
        }) && driver.run(step, stand_in, devices, Some(&options)) == CL_SUCCESS;
        if !is_built {
            let log = explain::log(driver, stand_in, &self.devices);
            if reused.is_none() {
                driver.release(stand_in);
            }
            return Err(log);
        }
        if repaired.sub_groups().is_some() {
            crate::hooks::sub_groups::note_supplied();
        }
        self.record(
            Some(&options),
            Some(StandIn { program: Handle(stand_in), repaired: Arc::new(repaired) }),
        );
        Ok(())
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

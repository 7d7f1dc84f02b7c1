//! One build from source, with the driver as the compiler.

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::sync::Arc;

use clinic_build::{Compiler, Device, Outcome, Product, Repaired, Verdict, is_rejection};
use clinic_report::Report;
use clinic_rules::SubGroups;
use opencl_sys::CL_OUT_OF_HOST_MEMORY;
use serde::{Deserialize, Serialize};

use super::device::{describe, kernels_in};
use super::memo::Memo;
use super::{Text, files, verdict};
use crate::model::{Builds, DeviceBuild, ProgramRecord, StandIn};
use crate::{BuildRequest, BuildStep, DeviceId, Driver, Held, Launcher, Result};

/// A word that no compiler knows, for the log of a build that Clinic refuses.
const REFUSED: &str = "clinic_refused_this_build";

/// The outcome of a successful build in an earlier run.
#[derive(Serialize, Deserialize)]
struct CachedBuild {
    /// `None` if the driver got the program's own text.
    repair: Option<(Text, Option<SubGroups>)>,
    reports: Vec<Report>,
}

pub(super) struct Job<'a> {
    driver: &'static dyn Driver,
    request: &'a BuildRequest<'a>,
    program: Arc<ProgramRecord>,
    devices: &'a [DeviceId],
    /// The program's builds for other devices.
    earlier: Builds,
    /// The result of the application's own build, once that has been tried.
    own_result: Option<Result<()>>,
    /// A probe has failed. That may be transient, so the outcome is not cached.
    lacks_an_answer: Cell<bool>,
}

impl Compiler for Job<'_> {
    fn devices(&self) -> Vec<Device> {
        // The driver will refuse a handle that is none of the program's, and must not be asked about it.
        let known = self.driver.devices_of(self.program.id);
        let describe = |&device: &DeviceId| Device {
            id: device.0,
            description: describe(self.driver, device),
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
        Verdict { kernels, ..verdict(self.driver, program, self.devices, result) }
    }

    fn build_repaired(&mut self, repaired: &Repaired) -> Verdict {
        let text = Text { source: repaired.source().into(), options: repaired.options.clone() };
        self.build_stand_in(text, repaired.sub_groups(), Some(repaired))
    }

    fn probe(&self, device: usize, source: &str, options: &str) -> Option<Vec<String>> {
        let kernels =
            kernels_in(self.driver, self.program.context, DeviceId(device), source, options);
        self.lacks_an_answer.update(|lacks| lacks || kernels.is_none());
        kernels
    }
}

impl<'a> Job<'a> {
    pub(super) fn new(
        driver: &'static dyn Driver,
        request: &'a BuildRequest<'a>,
        program: Arc<ProgramRecord>,
        devices: &'a [DeviceId],
        earlier: Builds,
    ) -> Self {
        let (own_result, lacks_an_answer) = Default::default();
        Self { driver, request, program, devices, earlier, own_result, lacks_an_answer }
    }

    pub(super) fn run(&mut self, launcher: &Launcher) -> Result<()> {
        assert!(std::env::var_os("CLINIC_INJECT_PANIC").is_none(), "CLINIC_INJECT_PANIC is set");
        let source = self.driver.source_of(self.program.id).into();
        let written = Text { source, options: self.request.options_text().into() };
        let memo = self.memo(launcher, &written);
        if let Some(CachedBuild { repair, reports }) = memo.as_ref().and_then(Memo::get)
            && self.repeat(repair)
        {
            launcher.report(reports);
            return Ok(());
        }
        let (result, reports) = self.examine_and_build(launcher, &written);
        if let Some(memo) = memo.filter(|_| result.is_ok() && !self.lacks_an_answer.get()) {
            memo.put(&CachedBuild { repair: self.repair(), reports: reports.clone() });
        }
        launcher.report(reports);
        result
    }

    /// `None` if the outcome may also depend on files, or on other devices, which share the program's text.
    fn memo(&self, launcher: &Launcher, written: &Text) -> Option<Memo> {
        let [device] = self.driver.devices_of(self.program.id)[..] else { return None };
        if written.with_includes().is_some() {
            return None;
        }
        let step = if let BuildStep::Build = self.request.step { "build" } else { "compile" };
        Memo::new(self.driver, launcher, device, (step, &written.options), &[&written.source])
    }

    fn examine_and_build(
        &mut self,
        launcher: &Launcher,
        written: &Text,
    ) -> (Result<()>, Vec<Report>) {
        let emulation = launcher.settings().emulation;
        let earlier = self.shared_stand_in();
        let request = clinic_build::Request {
            name: "<source>",
            source: &written.source,
            options: &written.options,
            headers: files(self.driver, self.request),
            product: match self.request.step {
                BuildStep::Build => Product::Executable,
                BuildStep::Compile(_) => Product::Object,
            },
            emulated_macros: &emulation.macros(),
            emulated_vendor: emulation.vendor,
            earlier: earlier.as_ref().and_then(|stand_in| stand_in.repaired.as_deref()),
        };
        let build = clinic_build::build(self, &request);
        let result = match &build.outcome {
            Outcome::Repaired(_) => Ok(()),
            Outcome::Refused(failure) => {
                self.fail_original();
                Err(failure.status)
            }
            Outcome::Unchanged | Outcome::Rejected(_) | Outcome::Invalid(_) => self.keep_original(),
        };
        (result, build.reports())
    }

    /// Repeats a cached build. False if the driver refuses it this time.
    fn repeat(&mut self, repair: Option<(Text, Option<SubGroups>)>) -> bool {
        match repair {
            Some((text, sub_groups)) => self.build_stand_in(text, sub_groups, None).is_built(),
            None => self.own_result().and_then(|()| self.keep_original()).is_ok(),
        }
    }

    /// What the program's only device was given in place of the program's own text.
    fn repair(&self) -> Option<(Text, Option<SubGroups>)> {
        let Builds { devices, stand_in } = self.program.builds();
        let StandIn { source, sub_groups, .. } = stand_in?;
        let options = devices.first()?.given.as_ref()?.to_string_lossy().into();
        Some((Text { source, options }, sub_groups))
    }

    /// A repaired text that builds becomes the program's stand-in.
    fn build_stand_in(
        &mut self,
        Text { source, options }: Text,
        sub_groups: Option<SubGroups>,
        repaired: Option<&Repaired>,
    ) -> Verdict {
        let driver = self.driver;
        let reused = self.shared_stand_in().filter(|shared| shared.source == source);
        let is_new = reused.is_none();
        let stand_in = reused.map_or_else(
            || driver.create_program(self.program.context, &source),
            |it| Ok(it.program),
        );
        let (Ok(program), Ok(_original)) = (stand_in, Held::retain(driver, self.program.id)) else {
            return Verdict { status: CL_OUT_OF_HOST_MEMORY, ..Verdict::default() };
        };
        let build = |devices: &[DeviceId], options: &CStr| {
            let (step, program) = (self.request.step, program.id());
            driver.build(&BuildRequest { step, program, devices, options: Some(options) })
        };
        let options = CString::new(options).unwrap_or_default();
        let result = (self.earlier.devices.iter().filter(|_| is_new))
            .filter_map(|earlier| Some((earlier.device, earlier.given.as_ref()?)))
            .try_for_each(|(device, given)| build(&[device], given))
            .and_then(|()| build(self.request.devices, &options));
        let verdict = verdict(driver, program.id(), self.devices, result);
        if verdict.is_built() {
            let repaired = repaired.cloned().map(Arc::new);
            let stand_in = StandIn { program, source, sub_groups, repaired, _original };
            self.record(Some(&options), Some(stand_in));
        }
        verdict
    }

    /// Gives the program the status and the log of a failed build.
    fn fail_original(&self) {
        let options =
            format!("{} -Dkernel={REFUSED} -D__kernel={REFUSED}", self.request.options_text());
        let options = CString::new(options).ok();
        _ = self.driver.build(&BuildRequest { options: options.as_deref(), ..*self.request });
        self.record(None, self.shared_stand_in());
    }

    /// The stand-in, if it also holds builds for devices outside this request.
    fn shared_stand_in(&self) -> Option<StandIn> {
        let is_shared = self.earlier.devices.iter().any(|build| build.given.is_some());
        self.earlier.stand_in.clone().filter(|_| is_shared)
    }

    fn own_result(&mut self) -> Result<()> {
        *self.own_result.get_or_insert_with(|| self.driver.build(self.request))
    }

    /// Lets the application's own build stand, whatever its result.
    pub(super) fn keep_original(&mut self) -> Result<()> {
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

//! Runs the front end on an application's program, as each device's compiler would see it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use clinic_probe::Question;
use clinic_protocol::codes::{BUILD_FAILED, EMULATION};
use clinic_report::{Report, Severity};
use clinic_rules::{
    AMD_EXTENSIONS, DECIMAL_COMMA, Examination, LONG_LONG, Program, Repaired, SUB_GROUP_EXTENSIONS,
    may_have_decimal_comma,
};
use clinic_sema::Target;
use clinic_sema::target::Description;
use clinic_syntax::{Options, Overlay, Source, Workspace};
use opencl_sys::*;

use super::Request;
use super::probe::compiler;
use crate::driver::{Driver, Step};
use crate::info;
use crate::tell::SETTINGS;

/// The macros that `--emulate` defines where a device lacks them.
fn emulated_macros() -> impl Iterator<Item = &'static str> {
    let of_amd = AMD_EXTENSIONS.into_iter().filter(|_| SETTINGS.emulates_amd);
    of_amd.chain(SUB_GROUP_EXTENSIONS.into_iter().filter(|_| SETTINGS.emulates_sub_groups))
}

#[derive(Default)]
pub(super) struct Diagnosis {
    pub(super) repaired: Option<Repaired>,
    /// Findings that have a repair, and the errors and warnings that have none.
    pub(super) repairable: Vec<Report>,
    errors: Vec<Report>,
    pub(super) warnings: Vec<Report>,
    /// Warnings worth showing even if the build succeeds.
    pub(super) doubts: Vec<Report>,
    /// An announcement for each emulated macro that the repair defines.
    pub(super) defined_macros: Vec<Report>,
    /// The device's compiler was asked about its macros, so another look would find the same.
    pub(super) is_final: bool,
    /// For each device that was asked, the questions and the target that answers as it does.
    branches: Vec<(cl_device_id, Target, Vec<Question>)>,
}

pub(super) fn source(driver: &Driver, request: &Request) -> Option<Source> {
    Source::decode("<source>", driver.source_of(request.program)).ok()
}

/// The headers of `clCompileProgram`, in front of the file system.
pub(crate) fn files(driver: &Driver, request: &Request) -> Overlay {
    let headers = if let Step::Compile(headers) = request.step { headers } else { &[] };
    headers
        .iter()
        .map(|header| (OsStr::from_bytes(header.name.to_bytes()), driver.source_of(header.program)))
        .collect()
}

pub(super) fn examine(
    driver: &Driver,
    request: &Request,
    devices: &[cl_device_id],
    pretends: bool,
    has_failed: bool,
) -> Diagnosis {
    assert!(std::env::var_os("CLINIC_INJECT_PANIC").is_none(), "CLINIC_INJECT_PANIC is set");
    let mut diagnosis = Diagnosis { is_final: true, ..Diagnosis::default() };
    let options = request.options_text();
    let Some(source) = source(driver, request).map(Rc::new) else { return diagnosis };
    let mut workspace = Workspace::new(files(driver, request));
    let (mut examined, mut targets, mut defined) = (Vec::new(), Vec::new(), Vec::new());
    let mut open_question = None;
    for &device in devices {
        let mut target = target(driver, device);
        if examined.contains(&target) {
            continue;
        }
        examined.push(target.clone());
        let pretended: Vec<_> = emulated_macros()
            .filter(|name| pretends && !target.capabilities.contains(*name))
            .collect();
        target.macros.extend(pretended.iter().map(|&name| (name.to_owned(), Some("1".to_owned()))));
        let mut look = |target: &Target| {
            let program = Program { source: source.clone(), options: &options, target };
            let examination = clinic_rules::examine(&mut workspace, &program);
            let mut questions = examination.queries.clone();
            questions.retain(|(name, _)| !pretended.contains(&name.as_str()));
            (examination, questions)
        };
        let mut reading = look(&target);
        let asked = |examination: &Examination| {
            let is_asked = |name: &&str| examination.queries.iter().any(|(asked, _)| asked == name);
            pretended.iter().copied().filter(is_asked).collect::<Vec<_>>()
        };
        // Asking costs a build, which a program that needs nothing must not pay for.
        if has_failed
            || may_have_decimal_comma(&options)
            || reading.0.needs_repair()
            || !asked(&reading.0).is_empty()
        {
            let options = &Options::parse(&options);
            let compiler = compiler(driver, request.program, device, options);
            match compiler.settle(&mut target, &mut reading, look) {
                Ok(()) => diagnosis.branches.push((device, target.clone(), reading.1)),
                Err(question) => open_question = Some(question),
            }
        } else {
            diagnosis.is_final = false;
        }
        let examination = reading.0;
        diagnosis.add(&examination);
        defined.extend(asked(&examination));
        if has_failed || examination.needs_repair() || !defined.is_empty() {
            targets.push(target);
        }
    }
    defined.sort_unstable();
    defined.dedup();
    diagnosis.repaired =
        clinic_rules::repair(&mut workspace, &source, &options, &targets, &defined);
    if let Some(question) = open_question.filter(|_| diagnosis.repaired.take().is_some()) {
        diagnosis.doubts.push(unanswered(&question));
        return diagnosis;
    }
    let announce =
        |name| Report::new(Severity::Note, EMULATION, format!("Clinic defined the macro `{name}`"));
    diagnosis.defined_macros = defined.into_iter().map(announce).collect();
    diagnosis
}

fn unanswered(question: &str) -> Report {
    let message =
        "Clinic makes no repair, since it cannot tell which `#if` branches the driver takes";
    Report::new(Severity::Warning, BUILD_FAILED, message)
        .note(format!("the driver's compiler gives no answer about `{question}`"))
}

impl Diagnosis {
    /// Whether the compilers answer as the front end took them to, under a repair's `options` too.
    pub(super) fn holds_under(&self, driver: &Driver, request: &Request, options: &str) -> bool {
        let (sibling, options) = (request.program, &Options::parse(options));
        self.branches.iter().all(|&(device, ref target, ref questions)| {
            compiler(driver, sibling, device, options).agrees(target, questions)
        })
    }

    /// The errors that the repairs leave, shown in the application's own text where they stand there too.
    pub(super) fn remaining_errors(&self) -> Vec<Report> {
        let written =
            || self.errors.iter().chain(&self.repairable).filter(|report| report.is_error());
        let Some(repaired) = &self.repaired else { return written().cloned().collect() };
        let mut errors = Vec::new();
        for error in &repaired.errors {
            let same: Vec<_> =
                written().filter(|report| report.message == error.message).cloned().collect();
            add_new(&mut errors, if same.is_empty() { vec![error.clone()] } else { same });
        }
        errors
    }

    fn add(&mut self, examination: &Examination) {
        for finding in examination.findings.iter().filter(|finding| !finding.is_repeat) {
            let list = match (finding.is_repairable(), finding.report.is_error()) {
                (true, is_error) if is_error || finding.is_essential() => &mut self.repairable,
                (true, _) if finding.report.code == LONG_LONG.name => &mut self.doubts,
                (true, _) => continue,
                (false, true) => &mut self.errors,
                (false, false) if finding.report.code == DECIMAL_COMMA.name => &mut self.doubts,
                (false, false) => &mut self.warnings,
            };
            add_new(list, [finding.report.clone()]);
        }
    }
}

fn add_new(list: &mut Vec<Report>, reports: impl IntoIterator<Item = Report>) {
    for report in reports {
        if !list.contains(&report) {
            list.push(report);
        }
    }
}

pub(crate) fn target(driver: &Driver, device: cl_device_id) -> Target {
    let number = |name| driver.device_number(device, name);
    // Each is a `cl_name_version`: a version in four bytes, and a name.
    let list = |name| {
        let bytes = driver.device_info(device, name).unwrap_or_default();
        let entries =
            bytes.chunks_exact(size_of::<cl_name_version>()).map(|entry| entry.split_at(4));
        entries
            .map(|(version, name)| (info::number(version).unwrap_or(0) as u32, info::text(name)))
            .collect::<Vec<_>>()
    };
    let extensions = driver.device_text(device, CL_DEVICE_EXTENSIONS);
    let features = list(CL_DEVICE_OPENCL_C_FEATURES).into_iter().map(|(_, name)| name);
    Target::of_device(Description {
        platform: driver.platform_name(device),
        name: driver.device_text(device, CL_DEVICE_NAME),
        capabilities: extensions.split_whitespace().map(str::to_owned).chain(features).collect(),
        standards: list(CL_DEVICE_OPENCL_C_ALL_VERSIONS)
            .into_iter()
            .map(|(version, _)| version)
            .collect(),
        language: driver.device_text(device, CL_DEVICE_OPENCL_C_VERSION),
        address_bits: number(CL_DEVICE_ADDRESS_BITS).unwrap_or(64) as u32,
        local_memory: number(CL_DEVICE_LOCAL_MEM_SIZE).unwrap_or(u64::MAX),
        constant_memory: number(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE).unwrap_or(u64::MAX),
    })
}

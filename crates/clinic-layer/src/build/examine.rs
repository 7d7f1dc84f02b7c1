//! Runs the front end on an application's program, as each device's compiler would see it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use clinic_protocol::codes::EMULATION;
use clinic_report::{Report, Severity};
use clinic_rules::{DECIMAL_COMMA, Examination, Program, Repaired, may_have_decimal_comma};
use clinic_sema::Target;
use clinic_syntax::{Options, Overlay, Source, Workspace};
use opencl_sys::*;

use super::{Request, probe};
use crate::driver::{Driver, Step};
use crate::info;

const AMD_MACROS: [&str; 2] = ["cl_amd_media_ops", "cl_amd_media_ops2"];

/// An answer from the compiler can lead into a branch with new questions, but not for long.
const ROUNDS_OF_QUESTIONS: usize = 4;

#[derive(Default)]
pub(super) struct Diagnosis {
    pub(super) repaired: Option<Repaired>,
    /// Findings that have a repair, and the errors and warnings that have none.
    pub(super) repairable: Vec<Report>,
    pub(super) errors: Vec<Report>,
    pub(super) warnings: Vec<Report>,
    /// Warnings worth showing even if the build succeeds.
    pub(super) doubts: Vec<Report>,
    /// The repair defines AMD's macros.
    pub(super) is_pretending: bool,
    /// The device's compiler was asked about its macros, so another look would find the same.
    pub(super) is_final: bool,
}

pub(super) fn source(driver: &Driver, request: &Request) -> Option<Source> {
    Source::decode("<source>", driver.source_of(request.program)).ok()
}

/// The headers of `clCompileProgram`, in front of the file system.
pub(super) fn files(driver: &Driver, request: &Request) -> Overlay {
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
    let mut examined = Vec::new();
    for &device in devices {
        let mut target = target(driver, device);
        if examined.contains(&target) {
            continue;
        }
        examined.push(target.clone());
        let pretended: Vec<_> = AMD_MACROS
            .into_iter()
            .filter(|name| pretends && !target.capabilities.contains(*name))
            .collect();
        target.macros.extend(pretended.iter().map(|&name| (name.to_owned(), Some("1".to_owned()))));
        let mut look = |target: &Target| {
            clinic_rules::examine(
                &mut workspace,
                &Program { source: source.clone(), options: &options, target },
            )
        };
        let mut examination = look(&target);
        // Asking costs a build, which a program that needs nothing must not pay for.
        if has_failed
            || may_have_decimal_comma(&options)
            || examination.repaired(&pretended).is_some()
        {
            let parsed = Options::parse(&options);
            for _ in 0..ROUNDS_OF_QUESTIONS {
                if !probe::learn_macros(
                    driver,
                    request.program,
                    device,
                    &parsed,
                    &examination.queries,
                    &mut target,
                ) {
                    break;
                }
                examination = look(&target);
            }
        } else {
            diagnosis.is_final = false;
        }
        diagnosis.add(&examination, &pretended);
    }
    diagnosis
}

impl Diagnosis {
    fn add(&mut self, examination: &Examination, pretended: &[&str]) {
        if let Some(mut repaired) = examination.repaired(pretended) {
            for (name, _) in
                examination.queries.iter().filter(|(name, _)| pretended.contains(&name.as_str()))
            {
                self.is_pretending = true;
                repaired.announcements.insert(
                    0,
                    Report::new(
                        Severity::Note,
                        EMULATION,
                        format!("Clinic defined the macro `{name}`"),
                    ),
                );
            }
            let merged = self.repaired.get_or_insert_with(|| repaired.clone());
            merged.merge(&repaired);
            add_new(&mut merged.announcements, repaired.announcements);
        }
        for finding in examination.findings.iter().filter(|finding| !finding.is_repeat) {
            let list = match (finding.is_repairable(), finding.report.is_error()) {
                (true, _) => &mut self.repairable,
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

fn target(driver: &Driver, device: cl_device_id) -> Target {
    let extensions = driver.device_text(device, CL_DEVICE_EXTENSIONS);
    let features = driver.device_info(device, CL_DEVICE_OPENCL_C_FEATURES).unwrap_or_default();
    let features = features
        .chunks(size_of::<cl_name_version>())
        .filter_map(|feature| feature.get(4..).map(info::text));
    let address_bits = driver.device_number(device, CL_DEVICE_ADDRESS_BITS).unwrap_or(64) as u32;
    Target::new(extensions.split_whitespace().map(str::to_owned).chain(features), address_bits)
}

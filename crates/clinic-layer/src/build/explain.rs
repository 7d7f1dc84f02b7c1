//! What the user is told about a build that was not repaired.

use clinic_protocol::codes::{BUILD_FAILED, EMULATION};
use clinic_report::{Report, Severity, driver_log};
use clinic_rules::{DECIMAL_COMMA, LONG_LONG};
use clinic_syntax::{Disk, Source};
use opencl_sys::*;

use super::examine::{self, Diagnosis};
use super::{Request, is_refusal};
use crate::driver::Driver;
use crate::{info, tell};

/// The first of `devices` that `program` failed to build for.
fn failed_device(
    driver: &Driver,
    program: cl_program,
    devices: &[cl_device_id],
) -> Option<cl_device_id> {
    let has_failed = |device: &&cl_device_id| {
        driver.build_info(program, **device, CL_PROGRAM_BUILD_STATUS)
            == CL_BUILD_ERROR.to_ne_bytes()
    };
    devices.iter().find(has_failed).or(devices.first()).copied()
}

pub(super) fn log(driver: &Driver, program: cl_program, devices: &[cl_device_id]) -> String {
    failed_device(driver, program, devices)
        .map(|device| info::text(&driver.build_info(program, device, CL_PROGRAM_BUILD_LOG)))
        .unwrap_or_default()
}

pub(super) fn repairs(mut diagnosis: Diagnosis, announcements: Vec<Report>) {
    let is_narrowed = announcements.iter().any(|announcement| announcement.code == LONG_LONG.name);
    diagnosis.doubts.retain(|doubt| !is_narrowed || doubt.code != LONG_LONG.name);
    tell::reports([diagnosis.defined_macros, announcements, diagnosis.doubts].concat());
}

/// The front end's errors or, if it found none, the driver's.
fn causes(driver: &Driver, request: &Request, errors: Vec<Report>, log: &str) -> Vec<Report> {
    if !errors.is_empty() {
        return errors;
    }
    let source = examine::source(driver, request).unwrap_or_else(|| Source::new("<source>", ""));
    driver_log::errors(log, &source, &examine::files(driver, request))
}

pub(super) fn withdrawn_macros(
    driver: &Driver,
    request: &Request,
    diagnosis: Diagnosis,
    log: &str,
) {
    let macros =
        if tell::SETTINGS.emulates_sub_groups { "the emulated macros" } else { "AMD's macros" };
    let message = format!(
        "the program cannot work here with {macros} defined, so Clinic tries it without them"
    );
    tell::reports(
        [
            vec![Report::new(Severity::Warning, EMULATION, message)],
            causes(driver, request, diagnosis.remaining_errors(), log),
        ]
        .concat(),
    );
}

/// `repaired_log` is the log of a repaired program that failed to build.
pub(super) fn outcome(
    driver: &Driver,
    request: &Request,
    devices: &[cl_device_id],
    status: cl_int,
    diagnosis: Diagnosis,
    repaired_log: Option<String>,
) {
    let errors = diagnosis.remaining_errors();
    let Diagnosis { mut repairable, warnings, doubts, .. } = diagnosis;
    repairable.retain(|report| !errors.contains(report));
    if !is_refusal(status) {
        let unrepaired = repairable.into_iter().filter(|_| repaired_log.is_some());
        let unrepaired = unrepaired.map(|report| {
            report.note("Clinic's repair did not build, so the program runs as it is")
        });
        return tell::reports(unrepaired.chain(doubts).collect());
    }
    let device = failed_device(driver, request.program, devices)
        .map(|device| driver.device_text(device, CL_DEVICE_NAME));
    let message =
        format!("the program does not build for {} (error {status})", device.unwrap_or_default());
    let mut failure = Report::new(Severity::Error, BUILD_FAILED, message);
    if !request.options_text().trim().is_empty() {
        failure = failure.note(format!("its options are `{}`", request.options_text().trim()));
    }
    if repaired_log.is_some() && !repairable.is_empty() {
        let mut repaired: Vec<_> =
            repairable.iter().map(|report| report.message.as_str()).collect();
        repaired.sort_unstable();
        repaired.dedup();
        failure = failure.note(format!(
            "Clinic can repair this much, but that is not enough: {}",
            repaired.join("; ")
        ));
    }
    // What is a warning elsewhere, such as an unknown option, may be why this driver refused.
    let suspects = if errors.is_empty() { warnings } else { Vec::new() };
    let log = repaired_log.unwrap_or_else(|| log(driver, request.program, devices));
    tell::reports(
        [vec![failure], causes(driver, request, errors, &log), suspects, doubts].concat(),
    );
}

/// `linked` may be null, and then there is no log.
pub(crate) fn explain_link(driver: &Driver, linked: cl_program, status: cl_int) {
    let failure = Report::new(
        Severity::Error,
        BUILD_FAILED,
        format!("the program does not link (error {status})"),
    )
    .help("each function that is called needs one definition among the linked programs");
    let log = if linked.is_null() {
        String::new()
    } else {
        log(driver, linked, &driver.devices_of(linked))
    };
    tell::reports(
        [vec![failure], driver_log::errors(&log, &Source::new("<source>", ""), &Disk)].concat(),
    );
}

/// A binary that the application cached keeps whatever value it was once built with.
pub(super) fn cached_binary(request: &Request) {
    if clinic_rules::has_printed_decimal_comma(&request.options_text()) {
        let doubt = Report::new(
            Severity::Warning,
            DECIMAL_COMMA,
            "a program is loaded as a binary, and its options seem to have a decimal comma",
        )
        .note(format!("its options are `{}`", request.options_text().trim()))
        .help(
            "if that binary was first built without Clinic, clear the application's kernel cache",
        );
        tell::reports(vec![doubt]);
    }
}

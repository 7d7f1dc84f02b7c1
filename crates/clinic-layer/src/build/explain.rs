//! What the user is told about a build that was not repaired.

use clinic_protocol::codes::BUILD_FAILED;
use clinic_report::{Report, Severity, driver_log};
use clinic_rules::DECIMAL_COMMA;
use clinic_syntax::{Disk, Source};
use opencl_sys::*;

use super::examine::{self, Diagnosis};
use super::{Request, is_refusal};
use crate::driver::Driver;
use crate::{info, tell};

/// Of a log in a form that Clinic cannot read, this many lines are quoted.
const LINES_QUOTED: usize = 20;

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

/// `repaired_log` is the log of a repaired program that failed to build.
pub(super) fn outcome(
    driver: &Driver,
    request: &Request,
    devices: &[cl_device_id],
    status: cl_int,
    diagnosis: Diagnosis,
    repaired_log: Option<String>,
) {
    let Diagnosis { repairable, errors, warnings, doubts, .. } = diagnosis;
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
        let repaired: Vec<_> = repairable.iter().map(|report| report.message.as_str()).collect();
        failure = failure.note(format!(
            "Clinic can repair this much, but that is not enough: {}",
            repaired.join("; ")
        ));
    }
    let mut causes = errors;
    if causes.is_empty() {
        let log = repaired_log.unwrap_or_else(|| log(driver, request.program, devices));
        let source =
            examine::source(driver, request).unwrap_or_else(|| Source::new("<source>", ""));
        causes = driver_log::read(&log, &source, &examine::files(driver, request));
        causes.retain(Report::is_error);
        if causes.is_empty() {
            failure = quote(failure, &log);
        }
        // What is a warning elsewhere, such as an unknown option, may be why this driver refused.
        causes.extend(warnings);
    }
    tell::reports([vec![failure], causes, doubts].concat());
}

/// `linked` may be null, and then there is no log.
pub(crate) fn explain_link(driver: &Driver, linked: cl_program, status: cl_int) {
    let failure = Report::new(
        Severity::Error,
        BUILD_FAILED,
        format!("the program does not link (error {status})"),
    );
    let log = if linked.is_null() {
        String::new()
    } else {
        log(driver, linked, &driver.devices_of(linked))
    };
    let causes: Vec<_> = driver_log::read(&log, &Source::new("<source>", ""), &Disk)
        .into_iter()
        .filter(Report::is_error)
        .collect();
    let failure = if causes.is_empty() {
        quote(failure, &log)
            .help("each function that is called needs one definition among the linked programs")
    } else {
        failure
    };
    tell::reports([vec![failure], causes].concat());
}

fn quote(failure: Report, log: &str) -> Report {
    match log.trim().lines().take(LINES_QUOTED).collect::<Vec<_>>().join("\n") {
        lines if lines.is_empty() => failure.note("the driver gives no reason"),
        lines => failure.note(format!("the driver says:\n{lines}")),
    }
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

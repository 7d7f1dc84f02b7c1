//! The findings that Linux and Windows share. Each system adds its own help.

use clinic_report::{Report, Severity};

use super::probe::Seen;
use crate::codes::{BROKEN_DRIVER, COMMA_LOCALE};

/// A fault is only a warning while some device works.
pub(super) fn severity(devices: &[Seen]) -> Severity {
    if devices.is_empty() { Severity::Error } else { Severity::Warning }
}

/// A finding for each device that cannot build an empty kernel.
pub(super) fn failing_devices(devices: &[Seen], help: &str) -> impl Iterator<Item = Report> {
    devices.iter().filter_map(move |device| {
        let message = format!("{} cannot build an empty kernel", device.name);
        let report = Report::new(Severity::Error, BROKEN_DRIVER, message);
        Some(report.note(device.failure.as_ref()?).help(help))
    })
}

pub(super) fn comma_locale(message: impl Into<String>) -> Report {
    Report::new(Severity::Warning, COMMA_LOCALE, message).note(
        "a program that prints a number into its build options then fails to build, or computes with a wrong value",
    )
}

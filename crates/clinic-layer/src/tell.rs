//! The way to the user.

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{LazyLock, Once};

use clinic_instrument::Fault;
use clinic_protocol::{Event, Launched, Settings, codes};
use clinic_report::{Report, Severity};

pub(crate) static SETTINGS: LazyLock<Settings> =
    LazyLock::new(|| Settings::from_environment().unwrap_or_default());

pub(crate) fn attached() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| _ = Event::Attached.send(&SETTINGS));
}

/// What the launcher only sums up is lost if the program has outlived it.
pub(crate) fn launched(launched: Launched) {
    let gaps = launched.gaps.clone();
    if Event::Launched(launched).send(&SETTINGS).is_err() {
        print(&gaps);
    }
}

pub(crate) fn shadow(size: usize) {
    _ = Event::Shadow(size as u64).send(&SETTINGS);
}

pub(crate) fn faults(faults: Vec<Fault>) {
    if !faults.is_empty() && Event::Faults(faults.clone()).send(&SETTINGS).is_err() {
        print(&faults.iter().map(Fault::in_words).collect::<Vec<_>>());
    }
}

pub(crate) fn reports(reports: Vec<Report>) {
    // The launcher is gone if the program has outlived it.
    if !reports.is_empty() && Event::Reports(reports.clone()).send(&SETTINGS).is_err() {
        print(&reports);
    }
}

fn print(reports: &[Report]) {
    let text: String = reports.iter().map(|report| report.text(false) + "\n").collect();
    _ = std::io::stderr().write_all(text.as_bytes());
}

/// Runs `work`. If it panics, the user is told and the result is `None`.
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    // This library has a standard library of its own, so a Rust application keeps its hook.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
            let failure = Report::new(
                Severity::Warning,
                codes::INTERNAL_ERROR,
                "Clinic failed, so the program gets the driver's own result",
            )
            .note(format!("panicked{place}: {}", panic.payload_as_str().unwrap_or("no message")))
            .help("this is a fault in Clinic; please report it");
            reports(vec![failure]);
        }));
    });
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

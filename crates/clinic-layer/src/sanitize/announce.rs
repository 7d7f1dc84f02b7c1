//! Tells the launcher what has become of a kernel's launches, once for each outcome.

use std::collections::HashSet;
use std::sync::{LazyLock, Mutex};

use clinic_instrument::codes::{LOST_LOG, UNCHECKED};
use clinic_protocol::{KernelId, Launched, Outcome};
use clinic_report::{Report, Severity};

use super::twin::Obstacle;
use crate::{lock, tell};

/// For a launch that has its checks, but for these `gaps`.
pub(super) fn progress(kernel: &KernelId, outcome: Outcome, gaps: &[String]) {
    let warning = |gap| {
        let message = format!("the kernel `{}` is checked in part: {gap}", kernel.name);
        Report::new(Severity::Warning, UNCHECKED, message)
    };
    once(kernel, outcome, gaps.iter().map(warning).collect());
}

pub(super) fn unchecked(kernel: &KernelId, Obstacle { reason, place, note }: Obstacle) {
    let message = format!("the kernel `{}` runs without checks: {reason}", kernel.name);
    let report = Report {
        place: place.map(|place| *place),
        notes: note.into_iter().collect(),
        ..Report::new(Severity::Warning, UNCHECKED, message)
    };
    once(kernel, Outcome::Unchecked, vec![report]);
}

pub(super) fn lost(kernel: &KernelId, reason: &str) {
    let message = format!("a launch of `{}` is not checked: {reason}", kernel.name);
    once(kernel, Outcome::Lost, vec![Report::new(Severity::Error, LOST_LOG, message)]);
}

fn once(kernel: &KernelId, outcome: Outcome, gaps: Vec<Report>) {
    static TOLD: LazyLock<Mutex<HashSet<Launched>>> = LazyLock::new(Mutex::default);
    let launched = Launched { kernel: kernel.clone(), outcome, gaps };
    // Another thread must not go on, and perhaps end the process, before this has been sent.
    let mut told = lock(&TOLD);
    if !told.contains(&launched) {
        told.insert(launched.clone());
        tell::launched(launched);
    }
}

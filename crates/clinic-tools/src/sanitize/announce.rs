//! Tells the launcher what has become of a kernel's launches, once for each outcome.

use std::collections::HashSet;
use std::sync::Mutex;

use clinic_host::build::NoSource;
use clinic_host::{Launcher, lock};
use clinic_instrument::Fault;
use clinic_instrument::codes::{LOST_LOG, UNCHECKED};
use clinic_os::call_site::CallSite;
use clinic_protocol::{Event, KernelKey, LaunchFaults, Launched, Outcome};
use clinic_report::{Place, Report, Severity};

use super::unwritten::Creations;

pub(super) struct Announcer {
    launcher: Launcher,
    told: Mutex<HashSet<Launched>>,
}

/// Why a kernel cannot be checked.
#[derive(Clone)]
pub(super) struct Obstacle {
    pub(super) reason: String,
    pub(super) place: Option<Box<Place>>,
    pub(super) note: Option<String>,
}

impl Obstacle {
    pub(super) fn of(cause: NoSource) -> Self {
        Self { note: cause.note(), ..cause.to_string().into() }
    }
}

impl<T: Into<String>> From<T> for Obstacle {
    fn from(reason: T) -> Self {
        Self { reason: reason.into(), place: None, note: None }
    }
}

impl Announcer {
    pub(super) fn new(launcher: &Launcher) -> Self {
        Self { launcher: launcher.clone(), told: Mutex::default() }
    }

    /// For a launch that is checked, apart from these `gaps`.
    pub(super) fn progress(&self, kernel: &KernelKey, outcome: Outcome, gaps: &[String]) {
        let warning = |gap| {
            let message = format!("the kernel `{}` is checked in part: {gap}", kernel.name);
            Report::new(Severity::Warning, UNCHECKED, message)
        };
        self.once(kernel, outcome, gaps.iter().map(warning).collect());
    }

    pub(super) fn unchecked(&self, kernel: &KernelKey, Obstacle { reason, place, note }: Obstacle) {
        let message = format!("the kernel `{}` runs without checks: {reason}", kernel.name);
        let report = Report {
            place: place.map(|place| *place),
            notes: note.into_iter().collect(),
            ..Report::new(Severity::Warning, UNCHECKED, message)
        };
        self.once(kernel, Outcome::Unchecked, vec![report]);
    }

    pub(super) fn lost(&self, kernel: &KernelKey, reason: &str) {
        let message = format!("a launch of `{}` is not checked: {reason}", kernel.name);
        self.once(kernel, Outcome::Lost, vec![Report::new(Severity::Error, LOST_LOG, message)]);
    }

    pub(super) fn faults(
        &self,
        kernel: &KernelKey,
        site: Option<CallSite>,
        creations: &Creations,
        faults: Vec<Fault>,
    ) {
        if !faults.is_empty() {
            let (kernel, trace) = (kernel.clone(), site.map(|site| site.trace()));
            let creations =
                creations.iter().map(|(name, site)| (name.clone(), site.trace())).collect();
            self.launcher.send(&Event::Faults(LaunchFaults { kernel, faults, trace, creations }));
        }
    }

    pub(super) fn new_shadow(&self, size: usize) {
        self.launcher.send(&Event::Shadow(size as u64));
    }

    fn once(&self, kernel: &KernelKey, outcome: Outcome, gaps: Vec<Report>) {
        let launched = Launched { kernel: kernel.clone(), outcome, gaps };
        // Another thread must not go on, and perhaps end the process, before this has been sent.
        let mut told = lock(&self.told);
        if !told.contains(&launched) {
            told.insert(launched.clone());
            self.launcher.send(&Event::Launched(launched));
        }
    }
}

//! Which kernels the sanitizer can vouch for. A launch counts once its log has shown that it ran,
//! or it has been proved safe and has ended.

use std::collections::HashMap;

use clinic_protocol::{KernelKey, Outcome};

#[derive(Default)]
pub(super) struct Coverage(HashMap<KernelKey, Launches>);

/// What has become of a kernel's launches.
#[derive(Default)]
struct Launches {
    are_some_checked: bool,
    are_some_unchecked: bool,
    have_gaps: bool,
    have_logs: bool,
}

/// Numbers of kernels.
pub(super) struct Counts {
    /// Those that were checked in every launch.
    pub(super) checked: usize,
    /// Checked kernels that have gaps in their checks.
    pub(super) in_part: usize,
    /// Checked kernels that never ran with instrumentation, since every launch was proved safe.
    pub(super) proved: usize,
    pub(super) unchecked: usize,
}

impl Coverage {
    pub(super) fn add(&mut self, kernel: KernelKey, outcome: Outcome, has_gaps: bool) {
        let launches = self.0.entry(kernel).or_default();
        launches.have_gaps |= has_gaps;
        match outcome {
            Outcome::Begun => {}
            Outcome::Checked(_) => (launches.are_some_checked, launches.have_logs) = (true, true),
            Outcome::Proved => launches.are_some_checked = true,
            Outcome::Lost | Outcome::Unchecked => launches.are_some_unchecked = true,
        }
    }

    pub(super) fn kernels(&self) -> impl Iterator<Item = &KernelKey> {
        self.0.keys()
    }

    pub(super) fn has_checked_a_launch(&self) -> bool {
        self.0.values().any(|launches| launches.are_some_checked)
    }

    pub(super) fn counts(&self) -> Counts {
        let checked = || self.0.values().filter(|it| it.are_some_checked && !it.are_some_unchecked);
        Counts {
            checked: checked().count(),
            in_part: checked().filter(|launches| launches.have_gaps).count(),
            proved: checked().filter(|launches| !launches.have_logs).count(),
            unchecked: self.0.values().filter(|launches| launches.are_some_unchecked).count(),
        }
    }
}

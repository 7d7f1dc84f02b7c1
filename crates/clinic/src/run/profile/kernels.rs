//! Joins each kernel's traced launches with the times of all its launches.

use std::collections::HashMap;

use clinic_profile::KernelProfile;
use clinic_protocol::codes::NOT_PROFILED;
use clinic_protocol::{KernelKey, Timing, TracedLaunch, Work};
use clinic_report::{Report, Severity};

/// By kernel and device.
#[derive(Default)]
pub(super) struct Kernels(HashMap<(KernelKey, String), Kernel>);

#[derive(Default)]
struct Kernel {
    profile: Option<KernelProfile>,
    obstacle: Option<String>,
    /// `launches` and `items` count all its launches; `timed` and `nanoseconds` only those that have a
    /// time.
    launches: u64,
    items: f64,
    timed: u64,
    nanoseconds: u64,
}

impl Kernels {
    pub(super) fn add_timing(&mut self, Timing { work, device, duration, .. }: &Timing) {
        let Work::Kernel { key, global, .. } = work else { return };
        let kernel = self.0.entry((key.clone(), device.clone())).or_default();
        kernel.launches += 1;
        kernel.items += global.iter().map(|&size| size as f64).product::<f64>();
        kernel.timed += u64::from(duration.is_some());
        kernel.nanoseconds = kernel.nanoseconds.saturating_add(duration.unwrap_or(0));
    }

    pub(super) fn add_traced(&mut self, TracedLaunch { key, device, outcome }: TracedLaunch) {
        let kernel = self.0.entry((key, device)).or_default();
        match (outcome, &mut kernel.profile) {
            (Ok(later), Some(profile)) => {
                profile.counted.add(&later.counted);
                profile.listing.0.extend(later.listing.0);
            }
            (Ok(first), None) => kernel.profile = Some(first),
            (Err(reason), _) => kernel.obstacle = Some(reason),
        }
    }

    /// The profiles by descending total time, and a warning for each kernel that has none.
    pub(super) fn finish(self) -> (Vec<KernelProfile>, Vec<Report>) {
        let mut kernels = Vec::from_iter(self.0);
        kernels.sort_by(|(a, of_a), (b, of_b)| {
            (of_b.nanoseconds, &a.0.name).cmp(&(of_a.nanoseconds, &b.0.name))
        });
        let (mut profiles, mut warnings) = (Vec::new(), Vec::new());
        for ((key, _), Kernel { profile, obstacle, launches, items, timed, nanoseconds }) in kernels
        {
            if let Some(mut profile) = profile {
                profile.counted.extrapolate(launches, items);
                let share = timed as f64 / profile.counted.launches as f64;
                profile.seconds = (timed > 0).then(|| nanoseconds as f64 / 1e9 / share);
                profiles.push(profile);
            } else if let Some(reason) = obstacle {
                let message = format!("the lines of `{}` are not counted: {reason}", key.name);
                warnings.push(Report::new(Severity::Warning, NOT_PROFILED, message));
            }
        }
        (profiles, warnings)
    }
}

//! Advice on time lost in the host's code: transfers between launches, repeated builds, and waits that
//! leave the device idle.

use std::collections::HashMap;

use clinic_profile::verdict::{Advice, Cause};
use clinic_protocol::{Timing, Work};
use clinic_report::units;

use crate::output::counted;

/// A loss is reported if it is at least this share of the kernels' time, and occurs `FEWEST_TIMES` times or
/// more.
const LEAST_SHARE: f64 = 0.25;
const FEWEST_TIMES: usize = 4;
/// A longer pause, in nanoseconds, is the host's own work and not the cost of a wait.
const LONGEST_ROUND_TRIP: u64 = 500_000;

#[derive(Default)]
pub(super) struct HostTimes {
    kernels: u64,
    transfers: Loss,
    builds: Loss,
    waits: Loss,
    processes: HashMap<u32, Process>,
}

#[derive(Clone, Copy, Default)]
struct Loss {
    times: usize,
    nanoseconds: u64,
}

#[derive(Default)]
struct Process {
    /// When its latest launch ended.
    last_end: Option<u64>,
    /// The time of the transfers since that launch. It counts once another launch follows.
    transfers: u64,
}

impl Loss {
    fn add(&mut self, nanoseconds: u64) {
        self.times += 1;
        self.nanoseconds = self.nanoseconds.saturating_add(nanoseconds);
    }
}

impl HostTimes {
    pub(super) fn add(&mut self, process: u32, timing: &Timing) {
        let (process, Some(duration)) =
            (self.processes.entry(process).or_default(), timing.duration)
        else {
            return;
        };
        match timing.work {
            Work::Build { is_repeated: true, .. } => self.builds.add(duration),
            Work::Build { .. } => {}
            Work::Transfer { .. } => process.transfers = process.transfers.saturating_add(duration),
            Work::Kernel { follows_wait, .. } => {
                self.kernels = self.kernels.saturating_add(duration);
                let transfers = std::mem::take(&mut process.transfers);
                let Some(last_end) =
                    process.last_end.replace(timing.start.saturating_add(duration))
                else {
                    return;
                };
                match timing.start.saturating_sub(last_end) {
                    _ if transfers > 0 => self.transfers.add(transfers),
                    pause @ ..=LONGEST_ROUND_TRIP if follows_wait => self.waits.add(pause),
                    _ => {}
                }
            }
        }
    }

    /// The greatest loss first.
    pub(super) fn advice(&self) -> Vec<Advice> {
        let mut losses = [
            (Cause::Transfers, self.transfers),
            (Cause::Builds, self.builds),
            (Cause::Waits, self.waits),
        ];
        losses.sort_by_key(|(_, loss)| std::cmp::Reverse(loss.nanoseconds));
        let all = losses.iter().map(|(_, loss)| loss.nanoseconds as f64).sum::<f64>()
            + self.kernels as f64;
        let matters = |(_, loss): &(Cause, Loss)| {
            loss.times >= FEWEST_TIMES
                && self.kernels > 0
                && loss.nanoseconds as f64 >= LEAST_SHARE * self.kernels as f64
        };
        let advise = |(cause, Loss { times, nanoseconds })| {
            let (what, help) = match cause {
                Cause::Transfers => (
                    "transfers between launches take".to_owned(),
                    "keep the data on the device from one launch to the next, or transfer in a second queue while kernels run",
                ),
                Cause::Builds => (
                    format!("{} of programs that were built before take", counted(times, "build")),
                    "build each program once, and keep it and its kernels",
                ),
                _ => (
                    format!(
                        "the host waits before each of {times} launches, and the device idles for"
                    ),
                    "enqueue many launches before one `clFinish`; a queue keeps their order",
                ),
            };
            let message = format!(
                "{what} {}, against {} for the kernels",
                units::nanoseconds(nanoseconds),
                units::nanoseconds(self.kernels)
            );
            Advice {
                cause,
                gain: all / (all - nanoseconds as f64),
                line: None,
                message,
                help: help.to_owned(),
            }
        };
        losses.into_iter().filter(matters).map(advise).collect()
    }
}

#[cfg(test)]
mod tests {
    use clinic_protocol::KernelKey;

    use super::*;

    /// The causes for ten launches of 10 µs, each after `before` has taken 30 µs.
    fn causes(before: Option<Work>, follows_wait: bool) -> Vec<Cause> {
        let mut times = HostTimes::default();
        for start in (0..10).map(|launch| 40_000 * launch) {
            let timing = |work, start, duration| Timing {
                work,
                device: String::new(),
                track: 2,
                start,
                duration: Some(duration),
                is_by_host: false,
            };
            before.iter().for_each(|work| times.add(1, &timing(work.clone(), start, 30_000)));
            let key = KernelKey { program: 0, name: String::new() };
            let (resources, global, local) = Default::default();
            times.add(
                1,
                &timing(
                    Work::Kernel { key, resources, follows_wait, global, local },
                    start + 30_000,
                    10_000,
                ),
            );
        }
        times.advice().iter().map(|advice| advice.cause).collect()
    }

    #[test]
    fn only_what_is_repeated_between_launches_is_a_loss() {
        let build = |is_repeated| Work::Build {
            step: String::new(),
            kernels: Vec::new(),
            is_repeated,
            has_failed: false,
        };
        assert_eq!(
            causes(Some(Work::Transfer { name: String::new(), bytes: 1 }), true),
            [Cause::Transfers]
        );
        assert_eq!(causes(Some(build(true)), false), [Cause::Builds]);
        assert_eq!(causes(None, true), [Cause::Waits]);
        assert_eq!(causes(Some(build(false)), false), []);
    }
}

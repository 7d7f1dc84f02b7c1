//! The failed calls of a program, which are held back until its end shows whether they mattered.
//!
//! They are held here, and not in the program, so that they outlast a crash or an `_exit`.

use std::collections::{HashSet, VecDeque};
use std::io::stderr;
use std::path::Path;
use std::time::{Duration, Instant};

use clinic_calls::flights::Activity;
use clinic_calls::late;
use clinic_os::process::{self, Exit};
use clinic_protocol::codes::{FAILED_CALL, USED_AFTER_FORK};
use clinic_protocol::{Failure, Gravity};
use clinic_report::{Report, Severity};

use super::WatchOptions;
use super::callers::Callers;
use crate::arguments::Format;
use crate::output::{self, counted};

const MOST_HELD: usize = 256;
/// The last failures are preferred, since they most likely caused the program's own failure.
const MOST_SHOWN: usize = 5;
/// A launch that keeps failing for this long is not a tuner's probe, so it is shown while the program still
/// runs.
const LONGEST_PROBE: Duration = Duration::from_secs(3);
/// It must also have failed more often than this, since a single retry may follow a slow build.
const MOST_TRIES: u32 = 16;

pub(super) struct Failures {
    format: Format,
    /// Under `--calls`, nothing is held back.
    logs_calls: bool,
    /// The sanitizer says more about a kernel that fails on the device.
    is_sanitized: bool,
    /// The latest is last.
    held: Vec<Held>,
    /// The latest calls that looked wrong to the layer, the latest last.
    suspicions: VecDeque<Failure>,
    /// What has been shown before the program's end. Each worker of a pool may fail in the same way.
    shown: HashSet<Report>,
    callers: Callers,
}

struct Held {
    failure: Failure,
    count: u32,
    since: Instant,
    /// A failed launch of a kernel that the program later launched successfully.
    was_probe: bool,
    /// Known only at the end: the process has launched a kernel since.
    has_gone_on: bool,
}

impl Failures {
    pub(super) fn new(arguments: &WatchOptions) -> Self {
        Self {
            format: arguments.format,
            logs_calls: arguments.calls,
            is_sanitized: arguments.sanitize.is_on(),
            held: Vec::new(),
            suspicions: VecDeque::new(),
            shown: HashSet::new(),
            callers: Callers::default(),
        }
    }

    pub(super) fn add(&mut self, failure: Failure) {
        if failure.gravity == Gravity::Suspicion {
            self.suspicions.drain(..self.suspicions.len().saturating_sub(MOST_HELD));
            return self.suspicions.push_back(failure);
        }
        // The driver has rejected the suspicious call itself, so the failure replaces the suspicion.
        self.suspicions.pop_back_if(|it| {
            (it.process, &it.trace) == (failure.process, &failure.trace)
                && it.report.message.ends_with(cause_of(&failure.report))
        });
        let is_left_to_sanitizer = self.is_sanitized && failure.report.is_error();
        let is_urgent = failure.gravity == Gravity::Urgent && !is_left_to_sanitizer;
        if !self.logs_calls && self.shown.contains(&failure.report) {
            return;
        }
        if self.logs_calls || is_urgent {
            self.shown.extend(is_urgent.then(|| failure.report.clone()));
            let report = self.callers.locate(failure.report, &failure.trace);
            return self.show(&[report]);
        }
        let earlier = self.held.iter().position(|held| held.is_repeated_by(&failure));
        let earlier = earlier.map(|at| self.held.remove(at)).filter(|it| !it.was_probe);
        let (count, since) =
            earlier.map_or((1, Instant::now()), |it| (it.count.saturating_add(1), it.since));
        let held = Held { failure, count, since, was_probe: false, has_gone_on: false };
        if held.lost_kernel().is_some() && count > MOST_TRIES && since.elapsed() > LONGEST_PROBE {
            let report = self.report(&held, Severity::Warning);
            self.show(&[report.note("the program goes on, but these launches never run")]);
            self.shown.insert(held.failure.report);
            return;
        }
        if self.held.len() == MOST_HELD {
            let worth = |held: &Held| {
                (held.lost_kernel().is_some(), held.failure.gravity != Gravity::Query)
            };
            let least = (0..MOST_HELD).min_by_key(|&at| worth(&self.held[at]));
            self.held.remove(least.unwrap_or(0));
        }
        self.held.push(held);
    }

    pub(super) fn withdraw(&mut self, process: u32, kernel: &str) {
        for held in &mut self.held {
            held.was_probe |= held.failure.process == process && held.lost_kernel() == Some(kernel);
        }
    }

    /// `folder` has the records of the processes that did not end well.
    pub(super) fn close(&mut self, exit: Exit, folder: &Path) {
        let mut held = std::mem::take(&mut self.held);
        // NVIDIA's driver calls the context's callback from its own thread, even about the current call. A
        // message that another report quotes is dropped.
        let reports = held.iter().map(|it| &it.failure.report).chain(&self.shown);
        let quoted = HashSet::<String>::from_iter(reports.flat_map(|it| it.notes.clone()));
        held.retain(|it| !quoted.contains(&it.failure.report.message));
        if exit == Exit::SUCCESS {
            let reports = self.lost_launches(&held);
            return self.show(&reports);
        }
        let mut activities = Activity::left_in(folder);
        for Held { failure, has_gone_on, .. } in &mut held {
            let own = activities.iter().find(|it| it.process == failure.process);
            *has_gone_on = own.is_some_and(|it| it.launches != failure.launches);
        }
        // A working program may be stopped with Ctrl-C, but so may one that hangs after a failure.
        if let Exit::Killed(_) = exit {
            held.retain(|it| {
                it.lost_kernel().is_some()
                    || !(it.has_gone_on || it.failure.gravity == Gravity::Query)
            });
        }
        let mut reports = self.last_failures(&held);
        let has_just_failed =
            held.iter().any(|it| !it.has_gone_on && it.failure.gravity != Gravity::Query);
        activities.retain(|it| !process::exists(it.process));
        if let Some(last) = activities.last() {
            let suspect = self.suspect(last);
            reports.extend(self.abrupt_end(exit, last, has_just_failed, suspect.is_some()));
            reports.extend(suspect.filter(|_| !reports.is_empty() || !self.shown.is_empty()));
        }
        self.show(&reports);
    }

    /// The last call that looked wrong, unless a later launch has finished since.
    fn suspect(&mut self, ended: &Activity) -> Option<Report> {
        let last = self.suspicions.iter().rfind(|it| it.process == ended.process)?;
        let launches_since = ended.launches.wrapping_sub(last.launches) as usize;
        let is_recent = launches_since <= ended.pending().count();
        is_recent.then(|| self.callers.locate(last.report.clone(), &last.trace))
    }

    fn abrupt_end(
        &self,
        exit: Exit,
        activity: &Activity,
        has_just_failed: bool,
        has_suspect: bool,
    ) -> Option<Report> {
        let has_forked = self.shown.iter().any(|report| report.code == USED_AFTER_FORK.name);
        match (exit, exit.fault()) {
            _ if self.is_sanitized && activity.pending().next().is_some() => None,
            // The failed call explains the end: the program asserted on its status, or used its missing
            // result.
            _ if has_just_failed && activity.call.is_none() => None,
            (_, Some(signal)) => late::crash(signal, activity),
            // A child that hangs is killed by its parent.
            (Exit::Code(_), None) => late::disappearance(activity).filter(|_| !has_forked),
            _ => {
                let message = format!("`{}` had not returned", activity.call?.name);
                (self.logs_calls || has_suspect)
                    .then(|| Report::new(Severity::Note, FAILED_CALL, message))
            }
        }
    }

    /// For a program that has succeeded: the first failed launch of each kernel, after what caused it.
    fn lost_launches(&mut self, held: &[Held]) -> Vec<Report> {
        let mut lost: Vec<&Held> = Vec::new();
        for launch in held.iter().filter(|it| it.lost_kernel().is_some()) {
            if lost.iter().all(|it| it.lost_kernel() != launch.lost_kernel()) {
                lost.push(launch);
            }
        }
        let left_out = lost.split_off(lost.len().min(MOST_SHOWN)).len();
        let is_cause = |Held { failure, .. }: &&Held| {
            let follows = |launch: &&Held| {
                launch.failure.is_consequence && launch.failure.process == failure.process
            };
            failure.gravity == Gravity::Attempt
                && !failure.is_consequence
                && lost.iter().any(follows)
        };
        let causes = Vec::from_iter(held.iter().filter(is_cause));
        let causes = &causes[causes.len().saturating_sub(MOST_SHOWN)..];
        let mut reports =
            Vec::from_iter(causes.iter().map(|it| self.report(it, Severity::Warning)));
        for launch in lost {
            let report = self.report(launch, Severity::Warning);
            reports.push(
                report.note("the program went on and exited with 0, but this launch never ran"),
            );
        }
        reports.extend(omission(left_out));
        reports
    }

    /// For a program that has failed. A query that something else followed was probably a probe.
    fn last_failures(&mut self, held: &[Held]) -> Vec<Report> {
        let causes = Vec::from_iter(held.iter().filter(|it| !it.failure.is_consequence));
        let has_cause = causes.iter().any(|it| it.failure.gravity != Gravity::Query);
        let candidates = if has_cause { causes } else { held.iter().collect() };
        let severity = |at: usize| match candidates[at] {
            Held { was_probe: true, .. } => Severity::Note,
            Held { failure: Failure { gravity: Gravity::Query, .. }, has_gone_on, .. }
                if *has_gone_on || at + 1 < candidates.len() =>
            {
                Severity::Note
            }
            Held {
                failure: Failure { gravity: Gravity::Attempt, .. }, has_gone_on: true, ..
            } => Severity::Warning,
            _ => Severity::Error,
        };
        let mut chosen = Vec::from_iter(0..candidates.len());
        // The first error is often the cause of the others, and the last that of the exit.
        let first_error = chosen.iter().copied().find(|&at| severity(at) == Severity::Error);
        chosen.sort_by_key(|&at| {
            (Some(at) == first_error, candidates[at].lost_kernel().is_some(), severity(at), at)
        });
        let left_out = chosen.drain(..chosen.len().saturating_sub(MOST_SHOWN)).count();
        chosen.sort();

        let reports = chosen.into_iter().map(|at| {
            let report = self.report(candidates[at], severity(at));
            if candidates[at].has_gone_on {
                report.note("the program went on to launch kernels")
            } else {
                report
            }
        });
        omission(left_out).into_iter().chain(reports).collect()
    }

    fn report(&mut self, held: &Held, at_most: Severity) -> Report {
        let report = held.failure.report.clone();
        let report = Report { severity: report.severity.min(at_most), ..report };
        let report = self.callers.locate(report, &held.failure.trace);
        if held.count > 1 { report.note("this happened more than once") } else { report }
    }

    fn show(&self, reports: &[Report]) {
        _ = output::reports(stderr(), self.format, reports);
    }
}

/// What follows the call and its status in the first line.
fn cause_of(report: &Report) -> &str {
    report.message.split_once(": ").map_or("", |(_, cause)| cause)
}

fn omission(count: usize) -> Option<Report> {
    let message = format!(
        "Clinic leaves out {}; `--calls` shows them all",
        counted(count, "other failed call")
    );
    (count > 0).then(|| Report::new(Severity::Note, FAILED_CALL, message))
}

impl Held {
    fn is_repeated_by(&self, other: &Failure) -> bool {
        let Failure { process, report, trace, gravity, .. } = &self.failure;
        (process, report, trace, gravity)
            == (&other.process, &other.report, &other.trace, &other.gravity)
    }

    /// The kernel's name, if this is a failed launch and no later launch of that kernel succeeded.
    fn lost_kernel(&self) -> Option<&str> {
        match &self.failure.gravity {
            Gravity::Launch(kernel) if !self.was_probe => Some(kernel),
            _ => None,
        }
    }
}

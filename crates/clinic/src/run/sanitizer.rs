//! Sums up what the sanitizer finds in all of a program's processes.
//!
//! A site's count is known only at the end. Text output shows a fault when it is first seen, and its count
//! again at the end if that has grown. JSON has one object for each site, so it is printed only at the end.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::io::stderr;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clinic_calls::flights::Activity;
use clinic_instrument::codes::{LOST_LOG, UNCHECKED};
use clinic_instrument::{Checks, Fault, HostCall};
use clinic_os::call_site::Trace;
use clinic_protocol::codes::NOTHING_CHECKED;
use clinic_protocol::{
    HostChecks, HostEvent, LaunchFaults, Launched, Outcome, Settings, UnreadLogs,
};
use clinic_report::{Place, Report, Severity};
use serde_json::json;

use super::arguments::{Kind, Sanitize};
use super::callers::Callers;
use super::coverage::{Counts, Coverage};
use super::host_findings::HostFindings;
use super::suppression::Suppressions;
use crate::arguments::Format;
use crate::output::{self, counted};
use crate::{FOUND, TROUBLE};

pub(crate) const UNFINISHED: &str =
    "the counts of faults in any launch that had not ended are lost";

pub(super) struct Sanitizer {
    kinds: Vec<Kind>,
    suppressions: Suppressions,
    format: Format,
    /// In the order in which they were found.
    faults: Vec<Fault>,
    /// The indices of those that have been printed, each with its count at that time.
    printed: HashMap<usize, u64>,
    /// Each site's index in `faults`, unless it is suppressed.
    sites: HashMap<Site, Option<usize>>,
    coverage: Coverage,
    host: HostFindings,
    /// The reports about gaps in the checks, and other warnings, that have been printed.
    gaps: HashSet<Report>,
    /// The largest shadow of a launch, in bytes.
    shadow: u64,
    /// Whether the first fault ends the program.
    stops: bool,
    callers: Callers,
}

#[derive(PartialEq, Eq, Hash)]
struct Site {
    code: String,
    /// The place and its trail of macros.
    places: Vec<Place>,
    /// For a fault in the host's calls: those calls, and the parameter's name, or the message if their
    /// lines are unknown.
    calls: Option<(Vec<HostCall>, String)>,
    is_suppressed: bool,
}

impl Sanitizer {
    /// `None` without `--sanitize`.
    pub(super) fn new(arguments: &Sanitize, format: Format) -> anyhow::Result<Option<Self>> {
        if !arguments.is_on() {
            return Ok(None);
        }
        let (kinds, stops) = (arguments.kinds(), arguments.sanitize_stop);
        let suppressions = Suppressions::read(&arguments.suppress, &arguments.suppressions)?;
        let (faults, printed, sites, coverage, host, gaps, shadow, callers) = Default::default();
        Ok(Some(Self {
            kinds,
            suppressions,
            format,
            faults,
            printed,
            sites,
            coverage,
            host,
            gaps,
            shadow,
            stops,
            callers,
        }))
    }

    /// Whether the program is to end now, or has been ended.
    pub(super) fn has_stopped(&self) -> bool {
        self.stops && !self.faults.is_empty()
    }

    fn wants(&self, kind: Kind) -> bool {
        self.kinds.iter().any(|asked| asked.includes(kind))
    }

    pub(super) fn checks(&self) -> Checks {
        // The race check counts barriers to tell epochs apart, which is valid only if no barrier diverges.
        let races = self.wants(Kind::Race);
        Checks {
            races,
            barriers: races || self.wants(Kind::DivergentBarrier),
            unwritten: self.wants(Kind::Unwritten),
            copies: self.wants(Kind::AsyncCopy),
            numeric: self.wants(Kind::Numeric),
        }
    }

    pub(super) fn host_checks(&self) -> HostChecks {
        HostChecks {
            hazards: self.wants(Kind::Hazard),
            access_flags: self.wants(Kind::AccessFlags),
            releases: self.wants(Kind::UseAfterRelease),
            argument_types: self.wants(Kind::ArgumentType),
            leaks: self.wants(Kind::Leak),
        }
    }

    /// Whether none of the kinds that were asked for needs a checked kernel.
    fn is_about_the_host(&self) -> bool {
        let is_of_host =
            |kind| matches!(kind, Kind::Host | Kind::Leak) || Kind::Host.includes(kind);
        self.kinds.iter().copied().all(is_of_host)
    }

    /// Whether a kernel with these checks looks for any of the kinds that were asked for.
    fn is_served_by(&self, checks: Checks) -> bool {
        self.is_about_the_host()
            || self.wants(Kind::OutOfBounds)
            || self.wants(Kind::Misaligned)
            || (checks.unwritten && self.wants(Kind::Unwritten))
            || (checks.copies && self.wants(Kind::AsyncCopy))
            || (checks.numeric && self.wants(Kind::Numeric))
            || (checks.races && self.wants(Kind::Race))
            || (checks.barriers && self.wants(Kind::DivergentBarrier))
    }

    pub(super) fn launched(&mut self, Launched { kernel, outcome, mut gaps }: Launched) {
        let has_gaps = !gaps.is_empty();
        gaps.retain(|gap| {
            !self.suppressions.cover(gap, &kernel.name) && self.gaps.insert(gap.clone())
        });
        _ = output::reports(stderr(), self.format, &gaps);
        let outcome = match outcome {
            Outcome::Checked(checks) if !self.is_served_by(checks) => Outcome::Unchecked,
            _ => outcome,
        };
        self.coverage.add(kernel, outcome, has_gaps);
    }

    /// Reports the logs that the program's processes have left unread.
    fn give_up_on(&mut self, unread: &UnreadLogs) -> anyhow::Result<()> {
        let is_unread = unread.read().context("cannot tell whether all launches were checked")?;
        let mut lost: Vec<_> =
            self.coverage.kernels().filter(|it| is_unread(it)).cloned().collect();
        lost.sort_by(|this, that| this.name.cmp(&that.name));
        for kernel in lost {
            let message = format!("the log of a launch of `{}` is lost", kernel.name);
            let report = Report::new(Severity::Error, LOST_LOG, message)
                .note("its process crashed or ended before it had waited for the launch, or is still running")
                .note("so faults may be missing, and their counts too low");
            self.launched(Launched { kernel, outcome: Outcome::Lost, gaps: vec![report] });
        }
        Ok(())
    }

    pub(super) fn host(&mut self, event: HostEvent) {
        let is_awaited = self.stops || self.format == Format::Text;
        match event {
            HostEvent::Found(_, it) if is_awaited && it.report.is_error() && !it.is_provisional => {
                let call = it.calls.first().map(|call| (call.function.clone(), call.trace.clone()));
                let fault = self.host.locate(*it);
                self.count(fault);
                if let Some((function, trace)) = call.filter(|_| self.has_stopped()) {
                    self.add_stack(0, &format!("`{function}` was called"), &trace);
                }
                self.print_new();
            }
            _ => self.host.add(event),
        }
    }

    /// Gives the faults from this index on the host's call stack.
    fn add_stack(&mut self, first: usize, verb: &str, trace: &Trace) {
        let stack = self.callers.stack(verb, trace);
        self.faults[first..].iter_mut().for_each(|it| it.report.notes.extend(stack.clone()));
    }

    /// Adds the host's faults to the others, and prints its warnings and notes.
    fn settle_host(&mut self) {
        for finding in self.host.take() {
            if finding.report.is_error() {
                self.count(finding);
            } else if !self.is_suppressed(&finding) && self.gaps.insert(finding.report.clone()) {
                _ = output::reports(stderr(), self.format, &[finding.report]);
            }
        }
    }

    /// Leaks are counted by an exit handler, which a process that is ended by force never runs.
    fn warn_of_uncounted_leaks(&self, folder: &Path) {
        if self.wants(Kind::Leak) && Activity::left_in(folder).iter().any(|it| !it.has_exited) {
            let report = Report::new(
                Severity::Warning,
                UNCHECKED,
                "leaks were not counted at a process's exit",
            )
            .note("it crashed, was killed, ended without its exit handlers, or is still running")
            .note("so only a leak of very many objects would have been reported");
            _ = output::reports(stderr(), self.format, &[report]);
        }
    }

    fn is_suppressed(&self, Fault { report, kernel, other, calls, .. }: &Fault) -> bool {
        let mut kernels = calls.iter().filter_map(|call| call.kernel.as_ref()).chain([kernel]);
        kernels.any(|kernel| self.suppressions.cover(report, kernel))
            || other.iter().any(|other| self.suppressions.cover_place(&report.code, kernel, other))
    }

    pub(super) fn add(&mut self, mut found: LaunchFaults) {
        found.faults.iter_mut().for_each(|it| self.host.cite_creation(it, &found.creations));
        let (exchanges, faults) =
            found.faults.into_iter().partition::<Vec<_>, _>(Fault::is_exchange);
        exchanges.into_iter().for_each(|exchange| self.warn_of(exchange));
        let known = self.faults.len();
        faults.into_iter().for_each(|fault| self.count(fault));
        if self.stops && self.faults.len() > known {
            // Its process ends before it can say so.
            self.coverage.add(found.kernel, Outcome::Checked(self.checks()), false);
            found.trace.inspect(|trace| self.add_stack(known, "launched", trace));
        }
        self.print_new();
    }

    fn warn_of(&mut self, exchange: Fault) {
        // Its message names its kernel.
        let is_new = self.gaps.iter().all(|told| told.message != exchange.report.message);
        if is_new && !self.is_suppressed(&exchange) && self.gaps.insert(exchange.report.clone()) {
            _ = output::reports(stderr(), self.format, &[exchange.report]);
        }
    }

    /// A race of which only one access is known is held until the end, since a later report may name both.
    fn print_new(&mut self) {
        if self.format != Format::Text {
            return;
        }
        for (index, fault) in self.faults.iter().enumerate().filter(|it| !is_one_sided_race(it.1)) {
            if let Entry::Vacant(new) = self.printed.entry(index) {
                new.insert(fault.count);
                _ = output::reports(stderr(), Format::Text, &[fault.in_words()]);
            }
        }
    }

    fn count(&mut self, fault: Fault) {
        let Fault { report, calls, .. } = &fault;
        let is_suppressed = !Kind::of(&report.code).is_some_and(|kind| self.wants(kind))
            || self.is_suppressed(&fault);
        let places = report
            .place
            .iter()
            .chain(&report.related)
            .map(|at| Place { label: String::new(), ..at.clone() });
        let is_located = calls.iter().all(|call| call.line.is_some());
        let message = if is_located { fault.object.clone() } else { Some(report.message.clone()) };
        let calls = (!calls.is_empty()).then(|| (calls.clone(), message.unwrap_or_default()));
        let site =
            Site { code: report.code.clone(), places: places.collect(), calls, is_suppressed };
        match self.sites.get(&site) {
            Some(&Some(index)) => {
                let known = &mut self.faults[index];
                let count = known.count + fault.count;
                if known.other.is_none() && fault.other.is_some() {
                    *known = fault;
                }
                known.count = count;
            }
            Some(None) => {}
            None if is_suppressed => drop(self.sites.insert(site, None)),
            None => {
                self.sites.insert(site, Some(self.faults.len()));
                self.faults.push(fault);
            }
        }
    }

    pub(super) fn shadow(&mut self, size: u64) {
        self.shadow = self.shadow.max(size);
    }

    /// Whether `fault` names one access of a race for which another report names both.
    fn is_half_of_race(&self, fault: &Fault) -> bool {
        let position = |place: &Place| (place.line, place.column, place.text.clone());
        let mut others = self.faults.iter().filter_map(|whole| whole.other.as_ref().map(position));
        is_one_sided_race(fault)
            && others.any(|other| fault.report.place.as_ref().map(position) == Some(other))
    }

    /// Prints the faults and the summary. Returns the status for a program that has succeeded.
    pub(super) fn close(mut self, settings: &Settings) -> anyhow::Result<ExitCode> {
        let has_stopped = self.has_stopped();
        // After a stop, unread logs are expected, and provisional findings are unproven.
        if !has_stopped {
            settings.mirrors.salvage().into_iter().for_each(|found| self.add(found));
            self.give_up_on(&settings.unread_logs)?;
            self.settle_host();
            self.warn_of_uncounted_leaks(&settings.folder);
        }
        let shown: Vec<_> =
            self.faults.iter().enumerate().filter(|(_, it)| !self.is_half_of_race(it)).collect();
        let (faults, suppressed) = (shown.len(), self.sites.len() - self.faults.len());
        let has_looked = match self.is_about_the_host() {
            true => self.host.has_looked,
            false => self.coverage.has_checked_a_launch(),
        };
        let is_blind = faults == 0 && !has_looked;
        if is_blind {
            let message = "nothing was checked: no launch is known to have run with the checks that were asked for";
            let report = Report::new(Severity::Error, NOTHING_CHECKED, message);
            output::reports(stderr(), self.format, &[report])?;
        }
        let Counts { checked, in_part, proved, unchecked } = self.coverage.counts();
        let unless_none = |count, text| if count > 0 { text } else { String::new() };
        let message = format!(
            "{}{}; {} checked, {unchecked} unchecked{}{}",
            counted(faults, "fault"),
            unless_none(suppressed, format!(" and {suppressed} suppressed")),
            counted(checked, "kernel"),
            unless_none(in_part, format!("; {in_part} checked only in part")),
            if has_stopped { "; stopped at the first fault" } else { "" },
        );
        if self.format == Format::Text {
            let new = shown.iter().filter(|(index, _)| !self.printed.contains_key(index));
            let new = Vec::from_iter(new.map(|(_, fault)| fault.in_words()));
            output::reports(stderr(), self.format, &new)?;
            for (index, fault) in &shown {
                if self.printed.get(index).is_some_and(|&count| count < fault.count) {
                    output::remark(&total(fault));
                }
            }
            output::remark(&format!("clinic: {message}"));
        } else {
            let counts = json!({
                "faults": faults, "suppressed": suppressed, "checked": checked,
                "in_part": in_part, "proved": proved, "unchecked": unchecked, "shadow": self.shadow,
            });
            let summary = output::note("summary", &message, counts);
            // A fault that is known only from a log's mirror has no count, but has happened at least once.
            let counted =
                shown.iter().map(|&(_, it)| Fault { count: it.count.max(1), ..it.clone() });
            let lines = counted.map(|fault| serde_json::to_string(&fault)).chain([Ok(summary)]);
            output::remark(&lines.collect::<Result<Vec<_>, _>>()?.join("\n"));
        }
        let has_lost_a_log = self.gaps.iter().any(|gap| gap.code == LOST_LOG.name);
        Ok(match faults {
            0 if is_blind || has_lost_a_log => TROUBLE.into(),
            0 => ExitCode::SUCCESS,
            _ => FOUND.into(),
        })
    }
}

fn is_one_sided_race(fault: &Fault) -> bool {
    Kind::of(&fault.report.code) == Some(Kind::Race) && fault.other.is_none()
}

/// For a fault that has been printed with a lower count.
fn total(fault: &Fault) -> String {
    let Report { code, place, .. } = &fault.report;
    let place = place.as_ref().map(|at| format!(" at {}:{}:{}", at.file, at.line, at.column));
    format!("clinic: {code}{}: {}", place.unwrap_or_default(), fault.frequency())
}

//! Sums up what the sanitizer finds in all of a program's processes.
//!
//! A site's count is known only at the end, so that is when faults are reported.

use std::collections::{HashMap, HashSet};
use std::io::{IsTerminal, stderr};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use clinic_instrument::codes::UNCHECKED;
use clinic_instrument::{Checks, Fault};
use clinic_protocol::Launched;
use clinic_report::{Place, Report, Severity};
use serde_json::json;

use super::arguments::{Kind, Sanitize};
use super::suppression::Suppressions;
use crate::arguments::Format;
use crate::output::{self, counted};

pub(crate) const UNFINISHED: &str = "the faults of any launch that had not ended are lost";

pub(super) struct Sanitizer {
    kinds: Vec<Kind>,
    suppressions: Suppressions,
    format: Format,
    /// In the order in which they were found.
    faults: Vec<Fault>,
    /// Each site's index in `faults`, unless it is suppressed.
    sites: HashMap<Site, Option<usize>>,
    /// Whether all launches of a kernel were checked.
    kernels: HashMap<(u64, String), bool>,
    gaps: HashSet<Report>,
    /// The largest shadow of a launch, in bytes.
    shadow: u64,
}

/// The code, the place and its trail of macros, and whether the site is suppressed.
type Site = (String, Vec<Place>, bool);

impl Sanitizer {
    /// `None` without `--sanitize`.
    pub(super) fn new(arguments: &Sanitize, format: Format) -> anyhow::Result<Option<Self>> {
        let Some(kinds) = arguments.sanitize.clone() else { return Ok(None) };
        let suppressions = Suppressions::read(&arguments.suppress, &arguments.suppressions)?;
        let (faults, sites, kernels, gaps, shadow) = Default::default();
        Ok(Some(Self { kinds, suppressions, format, faults, sites, kernels, gaps, shadow }))
    }

    fn wants(&self, kind: Kind) -> bool {
        self.kinds.iter().any(|asked| asked.includes(kind))
    }

    pub(super) fn checks(&self) -> Checks {
        // Epochs are counted by barriers, so they mean something only if the group keeps together.
        let races = self.wants(Kind::Race);
        Checks { races, barriers: races || self.wants(Kind::DivergentBarrier) }
    }

    pub(super) fn launched(
        &mut self,
        Launched { program, kernel, is_checked, mut gaps }: Launched,
    ) {
        gaps.retain(|gap| !self.suppressions.cover(gap, &kernel) && self.gaps.insert(gap.clone()));
        _ = output::reports(stderr(), self.format, &gaps);
        *self.kernels.entry((program, kernel)).or_insert(true) &= is_checked;
    }

    pub(super) fn add(&mut self, fault: Fault) {
        let Fault { report, kernel, .. } = &fault;
        let is_suppressed = !Kind::of(&report.code).is_some_and(|kind| self.wants(kind))
            || self.suppressions.cover(report, kernel)
            || fault
                .other
                .iter()
                .any(|other| self.suppressions.cover_place(&report.code, kernel, other));
        let places = report
            .place
            .iter()
            .chain(&report.related)
            .map(|at| Place { label: String::new(), ..at.clone() });
        let site = (report.code.clone(), places.collect(), is_suppressed);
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
                if self.faults.is_empty() && self.format == Format::Text && stderr().is_terminal() {
                    output::remark(&format!(
                        "clinic: found a fault in `{kernel}`; reports follow when the program ends"
                    ));
                }
                self.sites.insert(site, Some(self.faults.len()));
                self.faults.push(fault);
            }
        }
    }

    pub(super) fn shadow(&mut self, size: u64) {
        self.shadow = self.shadow.max(size);
    }

    /// Whether `fault` names one side of a race that another report names in full.
    fn is_half_of_race(&self, fault: &Fault) -> bool {
        let position = |place: &Place| (place.line, place.column, place.text.clone());
        let mut others = self.faults.iter().filter_map(|whole| whole.other.as_ref().map(position));
        Kind::of(&fault.report.code) == Some(Kind::Race)
            && fault.other.is_none()
            && others.any(|other| fault.report.place.as_ref().map(position) == Some(other))
    }

    /// Prints the faults and the summary. True if there were faults.
    pub(super) fn close(&self, status: ExitStatus) -> anyhow::Result<bool> {
        if status.signal().is_some() && !self.kernels.is_empty() {
            let message = format!("a signal ended the program, so {UNFINISHED}");
            let gap = Report::new(Severity::Warning, UNCHECKED, message);
            output::reports(stderr(), self.format, &[gap])?;
        }
        let shown: Vec<_> =
            self.faults.iter().filter(|fault| !self.is_half_of_race(fault)).collect();
        let (faults, checked) =
            (shown.len(), self.kernels.values().filter(|&&is_checked| is_checked).count());
        let (suppressed, unchecked) =
            (self.sites.len() - self.faults.len(), self.kernels.len() - checked);
        let hidden =
            if suppressed > 0 { format!(" and {suppressed} suppressed") } else { String::new() };
        let message = format!(
            "{}{hidden}; {} checked, {unchecked} unchecked",
            counted(faults, "fault"),
            counted(checked, "kernel")
        );
        if self.format == Format::Text {
            output::reports(
                stderr(),
                self.format,
                &shown.iter().map(|fault| fault.in_words()).collect::<Vec<_>>(),
            )?;
            output::remark(&format!("clinic: {message}"));
        } else {
            let counts = json!({
                "faults": faults, "suppressed": suppressed, "checked": checked,
                "unchecked": unchecked, "shadow": self.shadow,
            });
            let summary = output::note("summary", &message, counts);
            let lines = shown.iter().map(serde_json::to_string).chain([Ok(summary)]);
            output::remark(&lines.collect::<Result<Vec<_>, _>>()?.join("\n"));
        }
        Ok(faults > 0)
    }
}

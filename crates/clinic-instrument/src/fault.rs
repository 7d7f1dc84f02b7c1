//! From the records of a log to reports.

use clinic_report::{Place, Report, Severity};
use clinic_sema::types::Space;
use clinic_syntax::Code;
use serde::{Deserialize, Serialize};

use crate::catalogue::{Action, NULL_OBJECT, Site, UNKNOWN_OBJECT};
use crate::codes::{DIVERGENT_BARRIER, MISALIGNED, OUT_OF_BOUNDS, RACE};
use crate::lines::line_of;
use crate::log::{Kind, Log, Record};
use crate::runtime::{EPOCHS, ITEMS};
use crate::{Catalogue, LOG_SIZE};

/// The code of the rule that finds such exchanges without running the kernel.
const LOCK_STEP: &str = "lock-step";

/// The faults of one kind at one site. The details are those of the first to be recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    #[serde(flatten)]
    pub report: Report,
    pub kernel: String,
    /// The global id.
    pub work_item: Option<[u64; 3]>,
    /// The argument, variable or member that was accessed.
    pub object: Option<String>,
    /// From the start of the object, in bytes; in an image, the coordinate.
    pub offset: Option<i64>,
    /// Of the access, in bytes.
    pub size: Option<u64>,
    pub count: u64,
    /// In a race, the access that this one conflicts with.
    pub other: Option<Place>,
    /// The calls that have a part in a fault of the host's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<HostCall>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HostCall {
    pub function: String,
    pub kernel: Option<String>,
    /// Known if the program has debug information.
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Fault {
    /// Whether it is no fault of this device or vendor, but an exchange that lock-step orders.
    pub fn is_exchange(&self) -> bool {
        self.report.code == LOCK_STEP
    }

    /// For what would be a race, had the two work-items not been lanes of one warp.
    fn into_exchange(mut self) -> Self {
        let report = &mut self.report;
        (report.code, report.severity) = (LOCK_STEP.to_owned(), Severity::Warning);
        report.message = format!(
            "the kernel `{}` passes data between the lanes of a warp with no barrier",
            self.kernel
        );
        report.related.extend(self.other.clone());
        report.notes.push("lock-step keeps this order, and other devices may not; further such exchanges in this kernel are not shown".to_owned());
        self
    }

    /// The report, with all that the fields say.
    pub fn in_words(&self) -> Report {
        let mut report = self.report.clone();
        if !self.calls.is_empty() {
            report.notes.extend((self.count > 1).then(|| format!("at least {} times", self.count)));
            return report;
        }
        report.related.extend(self.other.clone());
        let item = self.work_item.map(|[x, y, z]| format!(", in work-item ({x}, {y}, {z})"));
        let times =
            if self.count == 1 { "once".to_owned() } else { format!("{} times", self.count) };
        let shown = if self.count == 1 || item.is_none() { "" } else { "; shown is one" };
        let note =
            format!("{times} in the kernel `{}`{shown}{}", self.kernel, item.unwrap_or_default());
        report.notes.insert(0, note);
        report
    }
}

#[derive(Debug, Default)]
pub struct Findings {
    pub faults: Vec<Fault>,
    /// The checks that ended before the launch did, each with its reason.
    pub gaps: Vec<String>,
}

impl Catalogue {
    /// What launches of `kernel` have left in `log`.
    pub fn findings(&self, kernel: &str, log: &[u8; LOG_SIZE]) -> Findings {
        let (log, mut findings) = (Log::read(log), Findings::default());
        if log.is_full {
            findings.gaps.push("one launch had faults at more sites than its log holds".to_owned());
        }
        if log.has_too_many_barriers {
            let gap =
                format!("races are looked for only until a group has passed {EPOCHS} barriers");
            findings.gaps.push(gap);
        }
        if let Some(site) = log.unbounded.and_then(|site| self.sites.get(site)) {
            let line = line_of(&site.report);
            findings.gaps.push(format!(
                "Clinic cannot tell which object the pointer at {line} belongs to, so accesses through such pointers pass"
            ));
        }
        for record in &log.records {
            let fault = match record.kind {
                Kind::TooManyItems => {
                    let items = ITEMS / 2;
                    findings.gaps.push(format!(
                        "races are looked for only among a launch's first {items} work-items"
                    ));
                    continue;
                }
                Kind::OutOfBounds | Kind::Misaligned => self.bad_access(kernel, record),
                Kind::Race | Kind::LockStep if let Some(doubt) = self.doubt(kernel, record) => {
                    findings.gaps.push(doubt);
                    continue;
                }
                Kind::Race => self.race(kernel, record, &log),
                Kind::LockStep => self.race(kernel, record, &log).map(Fault::into_exchange),
                Kind::Divergent => self.divergence(kernel, record),
            };
            findings.faults.extend(fault);
        }
        findings
    }

    fn bad_access(&self, kernel: &str, record: &Record) -> Option<Fault> {
        let Record { offset, extent, size, .. } = *record;
        let site = self.sites.get(record.site)?;
        if let Some(image) = &site.image {
            let axis = ["x", "y", "z", "the layer"].get(record.object)?;
            let message = format!("{} outside the image `{image}`", site.action.noun());
            let label = format!("{axis} is {offset}, and must be from 0 to below {extent}");
            let fault = site.fault(OUT_OF_BOUNDS, message, label, kernel, record);
            return Some(Fault { object: Some(image.clone()), offset: Some(offset), ..fault });
        }
        let object = self.objects.get(record.object)?;
        let (access, whole) =
            (format!("{} of {}", site.action.noun(), bytes(size)), &object.description);
        let (code, message, label) = match (record.kind, record.object as u32) {
            (Kind::Misaligned, _) if site.action == Action::Argument => (
                MISALIGNED,
                format!("{whole} is not aligned for its type"),
                format!("the address must be a multiple of {}", site.alignment),
            ),
            (Kind::Misaligned, number) => (
                MISALIGNED,
                match number {
                    UNKNOWN_OBJECT => format!("{access} at the address {offset:#x}"),
                    _ => format!("{access} at offset {offset} of {whole}"),
                },
                format!("the address must be a multiple of {}", site.alignment),
            ),
            (_, NULL_OBJECT) => (
                OUT_OF_BOUNDS,
                format!("{access} through {whole}"),
                "there is no object".to_owned(),
            ),
            _ => (
                OUT_OF_BOUNDS,
                format!("{access} at offset {offset} of {whole}, which has {}", bytes(extent)),
                match u64::try_from(offset) {
                    Ok(offset) => {
                        format!(
                            "ends {} past the end",
                            bytes(offset.saturating_add(size).saturating_sub(extent))
                        )
                    }
                    Err(_) => format!("begins {} before the start", bytes(offset.unsigned_abs())),
                },
            ),
        };
        let mut fault = site.fault(code, message, label, kernel, record);
        if let Some(element) = &object.element
            && record.kind == Kind::OutOfBounds
            && offset >= 0
        {
            fault.report.notes.extend(element.notes(extent));
        }
        Some(Fault {
            object: Some(object.name.clone()).filter(|name| !name.is_empty()),
            offset: Some(offset),
            size: Some(size),
            ..fault
        })
    }

    /// Why a conflict need not be a race. A lock in global memory is not taken to guard local memory.
    fn doubt(&self, kernel: &str, record: &Record) -> Option<String> {
        let site = self.sites.get(record.site)?;
        let mut handovers = self.kernel(kernel)?.handovers.iter();
        let handover =
            handovers.find(|it| (it.space, site.space) != (Space::Global, Space::Local))?;
        Some(format!(
            "the {} at {} is a race unless the atomic at {} orders it, which Clinic cannot tell",
            site.action.noun(),
            line_of(&site.report),
            handover.line
        ))
    }

    /// Either access may have come second. The report stands at the one that is later in the source.
    fn race(&self, kernel: &str, record: &Record, log: &Log) -> Option<Fault> {
        let [own_item, other_item, group_shift] = record.item;
        let mut own = (self.sites.get(record.site)?, own_item);
        let ranked = record.other_rank.checked_sub(1).and_then(|rank| self.ranked.get(rank));
        // A cell names one access of many, which need not be the one that conflicts.
        let mut other = ranked
            .map(|&site| (&self.sites[site as usize], other_item))
            .filter(|(site, _)| site.action != own.0.action || site.action.is_plain_write());
        if let Some(other) = other.as_mut().filter(|(site, _)| site.position() > own.0.position()) {
            std::mem::swap(&mut own, other);
        }
        let is_certain = own_item != other_item;
        let who = |item: u64| match log.global_id(item, group_shift) {
            _ if !is_certain => "a work-item".to_owned(),
            Some([x, y, z]) => format!("work-item ({x}, {y}, {z})"),
            None => "an asynchronous copy".to_owned(),
        };
        let object = self.objects.get(record.object)?;
        let message = format!(
            "{} at offset {} of {} races with {}",
            own.0.action.noun(),
            record.offset,
            object.description,
            other.map_or("another access".to_owned(), |(site, _)| format!(
                "another work-item's {}",
                site.action.noun()
            )),
        );
        let label = format!("{} by {}", own.0.action.noun(), who(own.1));
        let mut fault = own.0.fault(RACE, message, label, kernel, record);
        fault.report.help = Some(if own_item >> group_shift == other_item >> group_shift {
            "put a barrier, with the fence for this memory, between the two".to_owned()
        } else {
            "no barrier orders different work-groups; use atomics, or two launches".to_owned()
        });
        Some(Fault {
            work_item: log.global_id(own.1, group_shift),
            object: Some(object.name.clone()),
            offset: Some(record.offset),
            size: Some(own.0.size),
            other: other.and_then(|(site, item)| {
                let label = format!("{} by {}", site.action.noun(), who(item));
                Some(Place { label, ..site.report.place.clone()? })
            }),
            ..fault
        })
    }

    fn divergence(&self, kernel: &str, record: &Record) -> Option<Fault> {
        let message = format!(
            "only {} of a group's {} work-items reach this barrier",
            record.offset, record.extent
        );
        let site = self.sites.get(record.site)?;
        let label = "the others have returned or taken another branch".to_owned();
        Some(site.fault(DIVERGENT_BARRIER, message, label, kernel, record))
    }
}

impl Site {
    fn fault(
        &self,
        code: &Code,
        message: String,
        label: String,
        kernel: &str,
        record: &Record,
    ) -> Fault {
        let place = self.report.place.clone().map(|place| Place { label, ..place });
        Fault {
            report: Report { code: code.name.to_owned(), message, place, ..self.report.clone() },
            kernel: kernel.to_owned(),
            work_item: Some(record.item),
            object: None,
            offset: None,
            size: None,
            count: record.count,
            other: None,
            calls: Vec::new(),
        }
    }

    fn position(&self) -> Option<(&str, u32, usize)> {
        self.report.place.as_ref().map(|place| (place.file.as_str(), place.line, place.column))
    }
}

impl Action {
    fn noun(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Update => "update",
            Self::Atomic => "atomic access",
            Self::Argument => "argument",
            Self::Barrier => "barrier",
        }
    }

    pub(crate) fn is_plain_write(self) -> bool {
        matches!(self, Self::Write | Self::Update)
    }
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

//! From the records of a log to reports.

mod copies;
pub(crate) mod numeric;
mod races;
mod unwritten;

use clinic_report::{Place, Report};
use clinic_syntax::Code;
use serde::{Deserialize, Serialize};

use crate::catalogue::{Action, NULL_OBJECT, Site, UNKNOWN_OBJECT};
use crate::checks::PENDING;
use crate::codes::{DIVERGENT_BARRIER, MISALIGNED, OUT_OF_BOUNDS};
use crate::kind::Kind;
use crate::lines::line_of;
use crate::log::{Log, Record};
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
    /// 0 until a log with the fault has been read.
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
    /// Whether it is only an exchange between lanes, which lock-step orders on this device or the
    /// emulated one.
    pub fn is_exchange(&self) -> bool {
        self.report.code == LOCK_STEP
    }

    /// The report, extended by the conflicting access and the fault's frequency.
    pub fn in_words(&self) -> Report {
        let mut report = self.report.clone();
        if self.calls.is_empty() {
            report.related.extend(self.other.clone());
            report.notes.insert(0, self.frequency());
        } else if self.count > 1 {
            report.notes.push(self.frequency());
        }
        report
    }

    /// How often it happened, and where.
    pub fn frequency(&self) -> String {
        if !self.calls.is_empty() {
            return format!("at least {} times", self.count);
        }
        let item = self.work_item.map(|[x, y, z]| format!(", in work-item ({x}, {y}, {z})"));
        let times = match self.count {
            0 => "at least once".to_owned(),
            1 => "once".to_owned(),
            count => format!("{count} times"),
        };
        let shown = if self.count <= 1 || item.is_none() { "" } else { "; one of them is shown" };
        format!("{times} in the kernel `{}`{shown}{}", self.kernel, item.unwrap_or_default())
    }
}

#[derive(Debug, Default)]
pub struct Findings {
    /// The driver has ended loops early, so the results may be wrong.
    pub is_cut_short: bool,
    pub faults: Vec<Fault>,
    /// The checks that ended before the launch did, each with its reason.
    pub gaps: Vec<String>,
}

impl Catalogue {
    /// What launches of `kernel` have left in `log`.
    pub fn findings(&self, kernel: &str, log: &[u8; LOG_SIZE]) -> Findings {
        self.findings_in(kernel, Log::read(log))
    }

    pub(crate) fn findings_in(&self, kernel: &str, log: Log) -> Findings {
        let mut findings = Findings::default();
        // The driver has cut the checks' own loops short too, so the other records mean nothing.
        if log.records.iter().any(|record| record.kind == Kind::OutOfTurns) {
            return Findings { is_cut_short: true, ..findings };
        }
        if log.is_full {
            findings.gaps.push("one launch had faults at more sites than its log holds".to_owned());
        }
        if let Some(limit) = log.barrier_limit {
            let gap =
                format!("races are looked for only until a group has passed {limit} barriers");
            findings.gaps.push(gap);
        }
        if let Some(site) = log.unbounded.and_then(|site| self.sites.get(site)) {
            let line = line_of(&site.report);
            findings.gaps.push(format!(
                "Clinic cannot tell which object the pointer at {line} belongs to, so accesses through such pointers pass unchecked"
            ));
        }
        for record in &log.records {
            let fault = match record.kind {
                Kind::TooManyItems => {
                    let items = record.extent;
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
                Kind::Unwritten => self.unwritten(kernel, record, &log),
                Kind::Garbage => self.garbage(kernel, record),
                Kind::GarbageShared | Kind::OutOfTurns => continue,
                Kind::Divergent => self.divergence(kernel, record),
                Kind::UnequalFences => self.unequal_fences(kernel, record),
                Kind::NoSuchLane => self.missing_lane(kernel, record),
                Kind::NotFinite
                | Kind::DivisionByZero
                | Kind::Overflow
                | Kind::Beyond24Bits
                | Kind::OutOfRange => self.numeric(kernel, record),
                Kind::TooManyCopies => {
                    findings
                        .gaps
                        .push(format!("only {PENDING} pending copies are followed at once"));
                    continue;
                }
                Kind::BeforeWait | Kind::MissingWait | Kind::PartialWait | Kind::UnequalCopy => {
                    self.bad_copy(kernel, record)
                }
            };
            findings.faults.extend(fault);
        }
        self.drop_echoes_of_copies(&log, &mut findings.faults);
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

    fn missing_lane(&self, kernel: &str, record: &Record) -> Option<Fault> {
        let (site, Record { offset, extent, .. }) = (self.sites.get(record.site)?, record);
        let message =
            format!("{} of lane {offset} of a vector that has {extent}", site.action.noun());
        let label = format!("the subscript must be from 0 to below {extent}");
        let fault = site.fault(OUT_OF_BOUNDS, message, label, kernel, record);
        Some(Fault { offset: Some(*offset), ..fault })
    }

    fn unequal_fences(&self, kernel: &str, record: &Record) -> Option<Fault> {
        const FLAGS: [&str; 3] =
            ["CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "CLK_IMAGE_MEM_FENCE"];
        let [own, first] = [record.offset as u64, record.extent].map(|bits| {
            let set = (0..FLAGS.len()).filter(|bit| bits >> bit & 1 == 1).map(|bit| FLAGS[bit]);
            if bits == 0 { "0".to_owned() } else { set.collect::<Vec<_>>().join(" | ") }
        });
        let message = "the work-items of a group pass different flags to this barrier".to_owned();
        let label = format!("the work-item passes `{own}`, and its group's first `{first}`");
        Some(self.sites.get(record.site)?.fault(DIVERGENT_BARRIER, message, label, kernel, record))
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
            Self::Copy => "copy",
            Self::Arithmetic => "operation",
        }
    }

    pub(crate) fn is_plain_write(self) -> bool {
        matches!(self, Self::Write | Self::Update)
    }
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

//! Time for each kernel, kind of transfer and build.

use std::collections::{BTreeSet, HashMap};

use clinic_profile::Resources;
use clinic_protocol::{Timing, Work};
use clinic_report::units;
use serde_json::json;

use super::table::table;
use crate::output::{self, counted};

const KERNEL: &str = "kernel";
const TRANSFER: &str = "transfer";
const BUILD: &str = "build";
/// In the order of the tables.
const KINDS: [&str; 3] = [KERNEL, TRANSFER, BUILD];
/// How many of a program's kernels name its build.
const NAMED: usize = 3;

#[derive(Default)]
pub(super) struct Summary {
    /// By kind, name and device.
    rows: HashMap<(&'static str, String, String), Row>,
    unmeasured: usize,
}

/// Times are in nanoseconds.
struct Row {
    calls: u64,
    total: u64,
    min: u64,
    max: u64,
    bytes: u64,
    is_by_host: bool,
    /// Of a kernel's longest launch.
    shape: Option<Shape>,
}

struct Shape {
    global: Vec<usize>,
    /// Empty if the driver has chosen.
    local: Vec<usize>,
    resources: Resources,
}

impl Shape {
    fn text(&self) -> String {
        let groups = match &self.local[..] {
            [] => "the driver's groups".to_owned(),
            local => format!("groups of {}", units::dimensions(local)),
        };
        let launch = format!("{} in {groups}", units::dimensions(&self.global));
        Vec::from_iter([launch].into_iter().chain(self.resources.phrases())).join("; ")
    }
}

/// Its kind and its name.
pub(super) fn title(work: &Work) -> (&'static str, String) {
    match work {
        Work::Kernel { key, .. } => (KERNEL, key.name.clone()),
        Work::Transfer { name, .. } => (TRANSFER, name.clone()),
        Work::Build { step, has_failed: true, .. } => (BUILD, format!("{step} (failed)")),
        Work::Build { step, kernels, .. } if kernels.is_empty() => (BUILD, step.clone()),
        Work::Build { step, kernels, .. } => {
            let (named, rest) = kernels.split_at(kernels.len().min(NAMED));
            let rest =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            (BUILD, format!("{step} {}{rest}", named.join(", ")))
        }
    }
}

pub(super) fn clock(is_by_host: bool) -> &'static str {
    if is_by_host { "host" } else { "device" }
}

impl Summary {
    pub(super) fn add(&mut self, Timing { work, device, duration, is_by_host, .. }: &Timing) {
        let Some(duration) = *duration else { return self.unmeasured += 1 };
        let (kind, name) = title(work);
        let first = Row {
            calls: 0,
            total: 0,
            min: duration,
            max: duration,
            bytes: 0,
            is_by_host: false,
            shape: None,
        };
        let row = self.rows.entry((kind, name, device.clone())).or_insert(first);
        row.calls += 1;
        row.is_by_host |= is_by_host;
        row.total = row.total.saturating_add(duration);
        (row.min, row.max) = (row.min.min(duration), row.max.max(duration));
        match *work {
            Work::Transfer { bytes, .. } => row.bytes += bytes,
            Work::Kernel { ref global, ref local, resources, .. } if duration == row.max => {
                row.shape = Some(Shape { global: global.clone(), local: local.clone(), resources });
            }
            _ => {}
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The run's time, and then that of each kind.
    pub(super) fn seconds(&self, elapsed: u64) -> [(&'static str, f64); 4] {
        let [kernels, transfers, builds] = KINDS.map(|kind| self.total(kind));
        let all = [
            ("in all", elapsed),
            ("in kernels", kernels),
            ("in transfers", transfers),
            ("in builds", builds),
        ];
        all.map(|(meaning, nanoseconds)| (meaning, nanoseconds as f64 / 1e9))
    }

    /// The rows of one kind by descending total time, each with its name and its device.
    fn rows(&self, kind: &str) -> Vec<(&str, &str, &Row)> {
        let rows = self.rows.iter().filter(|((own, ..), _)| *own == kind);
        let mut rows: Vec<_> =
            rows.map(|((_, name, device), row)| (&**name, &**device, row)).collect();
        rows.sort_by_key(|&(name, device, row)| (std::cmp::Reverse(row.total), name, device));
        rows
    }

    fn total(&self, kind: &str) -> u64 {
        self.rows(kind).iter().fold(0, |total, (.., row)| total.saturating_add(row.total))
    }

    fn headline(&self, elapsed: u64) -> String {
        let [kernels, transfers, builds] = KINDS.map(|kind| units::nanoseconds(self.total(kind)));
        let unmeasured = match self.unmeasured {
            0 => String::new(),
            count => format!("; {} failed or did not end", counted(count, "command")),
        };
        let elapsed = units::nanoseconds(elapsed);
        format!(
            "in {elapsed}: kernels {kernels}, transfers {transfers}, builds {builds}{unmeasured}"
        )
    }

    pub(super) fn text(&self, elapsed: u64) -> String {
        let devices: BTreeSet<_> =
            self.rows.keys().map(|(.., it)| it).filter(|it| !it.is_empty()).collect();
        let mut lines = Vec::new();
        for kind in KINDS.into_iter().filter(|kind| !self.rows(kind).is_empty()) {
            let more: &[_] = if kind == TRANSFER { &["size", "rate"] } else { &[] };
            let heading = [&[kind, "calls", "total", "share", "mean", "min", "max"], more].concat();
            lines.extend([Vec::new(), heading.into_iter().map(str::to_owned).collect()]);
            let whole = self.total(kind).max(1) as f64;
            lines.extend(self.rows(kind).into_iter().map(|(name, device, row)| {
                let place = if devices.len() > 1 && !device.is_empty() {
                    format!(" on {device}")
                } else {
                    String::new()
                };
                let mut cells = vec![
                    format!("{name}{place}"),
                    row.calls.to_string(),
                    units::nanoseconds(row.total),
                ];
                cells.push(format!("{:.1}%", 100.0 * row.total as f64 / whole));
                cells.extend([row.total / row.calls, row.min, row.max].map(units::nanoseconds));
                if row.bytes > 0 {
                    let rate = row.bytes as f64 * 1e9 / row.total.max(1) as f64;
                    cells.extend([units::bytes(row.bytes), units::bytes(rate as u64) + "/s"]);
                }
                cells
            }));
        }
        let by_host = self.rows.iter().filter(|(_, row)| row.is_by_host).map(|((.., it), _)| it);
        let remarks = devices.intersection(&by_host.collect()).map(|device| {
            format!(
                "\n\nclinic: {device} gives no timestamps, so the host's clock timed its commands, with the driver's overhead"
            )
        }).collect::<String>();
        // The kernels' rows come first, after two empty lines and a heading.
        let shapes = self.rows(KERNEL).into_iter().filter_map(|(.., row)| row.shape.as_ref());
        let mut shapes = [None; 3].into_iter().chain(shapes.map(Some));
        let with_shape = |row: &str| match shapes.next().flatten() {
            Some(shape) => format!("{row}  {}", shape.text()),
            None => row.to_owned(),
        };
        let table = Vec::from_iter(table(&lines).split('\n').map(with_shape)).join("\n");
        format!("clinic: {}{table}{remarks}", self.headline(elapsed))
    }

    pub(super) fn json(&self, elapsed: u64) -> String {
        let seconds = |nanoseconds: u64| nanoseconds as f64 / 1e9;
        let rows = KINDS.into_iter().flat_map(|kind| {
            self.rows(kind).into_iter().map(move |(name, device, row)| {
                output::note("profile", &format!("{name}: {}", units::nanoseconds(row.total)), json!({
                    "kind": kind, "name": name, "device": device, "calls": row.calls, "bytes": row.bytes,
                    "seconds": seconds(row.total), "min": seconds(row.min), "max": seconds(row.max),
                    "clock": clock(row.is_by_host), "global": row.shape.as_ref().map(|it| &it.global),
                    "local": row.shape.as_ref().map(|it| &it.local), "resources": row.shape.as_ref().map(|it| it.resources),
                }))
            })
        });
        let [kernels, transfers, builds] = KINDS.map(|kind| seconds(self.total(kind)));
        let whole = output::note(
            "profile-summary",
            &self.headline(elapsed),
            json!({
                "seconds": seconds(elapsed), "kernels": kernels, "transfers": transfers, "builds": builds,
                "unmeasured": self.unmeasured,
            }),
        );
        rows.chain([whole]).collect::<Vec<_>>().join("\n")
    }
}

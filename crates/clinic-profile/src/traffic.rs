//! Which lines' memory traffic differs between two versions of a kernel.

use serde::{Deserialize, Serialize};
use similar::{Algorithm, capture_diff_slices};

use crate::{Line, LineProfile, Listing};

/// Two samples of the same accesses may differ by this share.
const NOISE: f64 = 0.06;
/// A line with less than this share of all traffic is not worth a row.
const NEGLIGIBLE: f64 = 0.001;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub requests: f64,
    pub sectors: f64,
    pub bank_conflicts: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LineTraffic {
    pub line: Line,
    pub text: String,
    pub traffic: Traffic,
}

/// By version.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub totals: [Traffic; 2],
    /// As in a diff, each has the version that it is from.
    pub lines: Vec<(usize, LineTraffic)>,
}

impl Traffic {
    fn numbers(self) -> [f64; 3] {
        [self.requests, self.sectors, self.bank_conflicts]
    }

    fn is_like(self, other: Self) -> bool {
        self.numbers()
            .into_iter()
            .zip(other.numbers())
            .all(|(a, b)| (a - b).abs() <= NOISE * a.max(b))
    }

    fn weight(self) -> f64 {
        self.numbers().iter().sum()
    }

    fn plus(self, other: Self) -> Self {
        Self {
            requests: self.requests + other.requests,
            sectors: self.sectors + other.sectors,
            bank_conflicts: self.bank_conflicts + other.bank_conflicts,
        }
    }
}

/// The lines that have any traffic.
pub fn of(counted: &LineProfile, listing: &Listing) -> Vec<LineTraffic> {
    let lines = counted.lines.iter().map(|it| {
        let crate::Counts { requests, sectors, bank_conflicts, .. } = it.counts;
        let (line, text) = (it.line.clone(), listing.text(&it.line).trim().to_owned());
        LineTraffic { line, text, traffic: Traffic { requests, sectors, bank_conflicts } }
    });
    lines.filter(|it| it.traffic.weight() > 0.0).collect()
}

/// Lines are paired by a diff of their text, since an edit changes their numbers. If a hunk
/// replaces lines by as many others, those are paired in order.
pub fn changes(versions: [&[LineTraffic]; 2]) -> Changes {
    let totals =
        versions.map(|lines| lines.iter().fold(Traffic::default(), |sum, it| sum.plus(it.traffic)));
    let [old, new] = versions.map(|lines| {
        Vec::from_iter(lines.iter().map(|it| it.text.replace(char::is_whitespace, "")))
    });
    let mut changed = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (before, after) =
            (&versions[0][operation.old_range()], &versions[1][operation.new_range()]);
        match before.len() == after.len() {
            true => {
                let differing =
                    before.iter().zip(after).filter(|(a, b)| !a.traffic.is_like(b.traffic));
                changed.extend(differing.flat_map(|(a, b)| [(0, a), (1, b)]));
            }
            false => changed
                .extend(before.iter().map(|it| (0, it)).chain(after.iter().map(|it| (1, it)))),
        }
    }
    let least = NEGLIGIBLE * totals[0].weight().max(totals[1].weight());
    let lines = changed.into_iter().filter(|(_, it)| it.traffic.weight() > least);
    Changes { totals, lines: lines.map(|(version, it)| (version, it.clone())).collect() }
}

//! All that is known of one kernel's launches.

use serde::{Deserialize, Serialize};

use crate::verdict::Hardware;
use crate::{Counts, Lanes, Line, Listing, Resources};

/// The totals of one launch, or of several.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LineProfile {
    pub lanes: Lanes,
    pub launches: u64,
    /// The launches that were traced. The counts of the others are extrapolated from these.
    pub traced_launches: u64,
    pub groups: f64,
    pub items: f64,
    /// Every work-item of every launch was traced to its end.
    pub is_exact: bool,
    /// The share of the longest path that fitted the log. Below 1, the counts are extrapolated from
    /// the starts of the paths.
    pub coverage: f64,
    /// The compulsory traffic to the device's memory, in bytes, assuming perfect caches.
    pub bytes: f64,
    /// In the order of the lines.
    pub lines: Vec<LineCounts>,
    /// For groups that fill half a warp at most, the same as if neighbouring groups were joined.
    pub regrouped: Option<Vec<LineCounts>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LineCounts {
    pub line: Line,
    pub counts: Counts,
    /// The bytes from one lane's address to the next one's, where that wastes sectors.
    pub stride: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelProfile {
    pub name: String,
    pub hardware: Hardware,
    pub resources: Resources,
    /// The device's time for all launches. `None` if none was measured.
    pub seconds: Option<f64>,
    pub counted: LineProfile,
    pub listing: Listing,
    /// What the kernel does that is not counted.
    pub gaps: Vec<String>,
}

impl LineProfile {
    pub fn total(&self) -> Counts {
        total(&self.lines)
    }

    pub fn group_size(&self) -> f64 {
        self.items / self.groups
    }

    /// Adds other launches of the same kernel.
    pub fn add(&mut self, other: &Self) {
        if self.regrouped.is_some() || other.regrouped.is_some() {
            let regrouped = self.regrouped.get_or_insert_with(|| self.lines.clone());
            merge(regrouped, other.regrouped.as_ref().unwrap_or(&other.lines));
        }
        merge(&mut self.lines, &other.lines);
        self.launches += other.launches;
        self.traced_launches += other.traced_launches;
        self.groups += other.groups;
        self.items += other.items;
        self.bytes += other.bytes;
        self.is_exact &= other.is_exact;
        self.coverage = self.coverage.min(other.coverage);
    }

    /// Lets the launches that were traced stand for all `launches`, which have `items` together.
    pub fn extrapolate(&mut self, launches: u64, items: f64) {
        if launches <= self.launches {
            return;
        }
        let factor = items / self.items;
        for line in self.lines.iter_mut().chain(self.regrouped.iter_mut().flatten()) {
            line.counts = line.counts.times(factor);
        }
        (self.groups, self.bytes) = (self.groups * factor, self.bytes * factor);
        (self.launches, self.items, self.is_exact) = (launches, items, false);
    }
}

pub(crate) fn total(lines: &[LineCounts]) -> Counts {
    Counts::sum(lines.iter().map(|line| &line.counts))
}

fn merge(lines: &mut Vec<LineCounts>, others: &[LineCounts]) {
    for other in others {
        match lines.binary_search_by(|it| it.line.cmp(&other.line)) {
            Ok(found) => {
                lines[found].counts.add(&other.counts, 1.0);
                lines[found].stride = lines[found].stride.or(other.stride);
            }
            Err(place) => lines.insert(place, other.clone()),
        }
    }
}

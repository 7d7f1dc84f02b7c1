//! The host memory that commands have yet to read, which the host must leave as it is: the source of a
//! non-blocking transfer, or what lay under a buffer with `CL_MEM_USE_HOST_PTR` that has been released.

use std::collections::VecDeque;

use clinic_analysis::footprint::Evidence;

use super::super::region::Region;
use super::super::reporter::{Origin, Reporter};
use super::super::snapshot::Snapshot;
use super::order::Stamp;
use super::reports;
use super::uses::Use;

/// Beyond these limits, the oldest source is compared one last time and dropped.
const MOST_SOURCES: usize = 256;
const MOST_BYTES: usize = 32 << 20;

/// Oldest first.
#[derive(Default)]
pub(super) struct Sources(VecDeque<Source>);

struct Source {
    stamp: Stamp,
    /// The transfer, or the release of the buffer.
    origin: Origin,
    /// For a buffer, the command's use of it.
    reader: Option<Use>,
    snapshot: Snapshot,
}

impl Sources {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn watch(
        &mut self,
        reporter: &Reporter,
        stamp: Stamp,
        transfer: Origin,
        region: Region,
    ) {
        self.add(reporter, stamp, transfer, None, region);
    }

    pub(super) fn watch_released(
        &mut self,
        reporter: &Reporter,
        stamp: Stamp,
        reader: Use,
        release: Origin,
    ) {
        let region = reader.region;
        self.add(reporter, stamp, release, Some(reader), region);
    }

    fn add(
        &mut self,
        reporter: &Reporter,
        stamp: Stamp,
        origin: Origin,
        reader: Option<Use>,
        region: Region,
    ) {
        let snapshot = (!reporter.has(origin)).then(|| Snapshot::of(region)).flatten();
        self.0.extend(snapshot.map(|snapshot| Source { stamp, origin, reader, snapshot }));
        while (self.0.len() > MOST_SOURCES
            || self.0.iter().map(|it| it.snapshot.size()).sum::<usize>() > MOST_BYTES)
            && let Some(oldest) = self.0.pop_front()
        {
            oldest.compare(reporter, || Some(origin));
        }
    }

    /// Compares and forgets those that `is_due` picks by their command and their memory. `call` is
    /// the one at hand, unless that is a callback.
    pub(super) fn settle(
        &mut self,
        reporter: &Reporter,
        is_due: impl Fn(Stamp, Region) -> bool,
        call: impl Fn() -> Option<Origin>,
    ) {
        self.0.retain(|source| {
            let is_due = is_due(source.stamp, source.snapshot.region);
            if is_due {
                source.compare(reporter, &call);
            }
            !is_due
        });
    }
}

impl Source {
    fn compare(&self, reporter: &Reporter, call: impl FnOnce() -> Option<Origin>) {
        let Some(change) = self.snapshot.change() else { return };
        let Some(reader) = &self.reader else {
            return reporter.once(self.origin, || reports::reuse(self.origin, change, call()));
        };
        if let Evidence::Shown(access) = reader.is_affected_by(change) {
            reporter.once(self.origin, || reports::taken_back(reader, access, change, self.origin));
        }
    }
}

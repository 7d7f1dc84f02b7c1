//! The host memory that non-blocking transfers have yet to read, which the host must leave as it is.

use std::collections::VecDeque;

use super::super::region::Region;
use super::super::reporter::{Origin, Reporter};
use super::super::snapshot::Snapshot;
use super::order::Stamp;
use super::words;

/// Beyond these, the oldest is compared for the last time.
const MOST_SOURCES: usize = 256;
const MOST_BYTES: usize = 32 << 20;

/// Oldest first.
#[derive(Default)]
pub(super) struct Sources(VecDeque<Source>);

struct Source {
    stamp: Stamp,
    transfer: Origin,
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
        let snapshot = (!reporter.has(transfer)).then(|| Snapshot::of(region)).flatten();
        self.0.extend(snapshot.map(|snapshot| Source { stamp, transfer, snapshot }));
        while (self.0.len() > MOST_SOURCES
            || self.0.iter().map(|it| it.snapshot.size()).sum::<usize>() > MOST_BYTES)
            && let Some(oldest) = self.0.pop_front()
        {
            oldest.compare(reporter, || Some(transfer));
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
        if let Some(change) = self.snapshot.change() {
            reporter.once(self.transfer, || words::reuse(self.transfer, change, call()));
        }
    }
}

//! A hash of the application's memory, to tell whether that has changed.

use std::hash::{DefaultHasher, Hasher};

use super::region::Region;

/// Of more memory than these windows hold, only a sample is read.
const WINDOWS: usize = 16;
const WINDOW: usize = 64 << 10;

pub(super) struct Digest {
    pub(super) region: Region,
    hash: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Change {
    Written,
    /// It can no longer be read.
    Freed,
}

impl Digest {
    /// `None` if the memory cannot be read.
    pub(super) fn of(region: Region) -> Option<Self> {
        let each_row = region.row(0).len().div_ceil(WINDOW);
        let all = region.rows() * each_row;
        let (taken, mut hasher) = (all.min(WINDOWS), DefaultHasher::new());
        for window in (0..taken).map(|index| index * (all - 1) / (taken - 1).max(1)) {
            let row = region.row(window / each_row);
            let start = row.start + window % each_row * WINDOW;
            hasher.write(&clinic_os::memory::read(start, WINDOW.min(row.end - start))?);
        }
        Some(Self { region, hash: hasher.finish() })
    }

    pub(super) fn change(&self) -> Option<Change> {
        match Self::of(self.region) {
            Some(now) => (now.hash != self.hash).then_some(Change::Written),
            // The read also fails in a process that has run out of files.
            None => clinic_os::memory::read(std::ptr::from_ref(self).expose_provenance(), 1)
                .map(|_| Change::Freed),
        }
    }
}

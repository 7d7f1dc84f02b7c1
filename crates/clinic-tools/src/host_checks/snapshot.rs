//! A copy of the application's memory, to tell where that has changed.

use super::region::Region;

/// If the memory is larger than these windows together, only a sample is copied.
const WINDOWS: usize = 64;
const WINDOW: usize = 16 << 10;

pub(super) struct Snapshot {
    pub(super) region: Region,
    /// Each with its address, in ascending order.
    windows: Vec<(usize, Vec<u8>)>,
}

#[derive(Clone, Copy)]
pub(super) enum Change {
    /// With the addresses of the first and the last byte that differ.
    Written([usize; 2]),
    /// It can no longer be read.
    Freed,
}

impl Snapshot {
    /// `None` if the memory cannot be read.
    pub(super) fn of(region: Region) -> Option<Self> {
        let each_row = region.row(0).len().div_ceil(WINDOW);
        let all = region.rows() * each_row;
        let taken = all.min(WINDOWS);
        let copy = |index: usize| {
            let window = index * (all - 1) / (taken - 1).max(1);
            let row = region.row(window / each_row);
            let start = row.start + window % each_row * WINDOW;
            Some((start, clinic_os::memory::read(start, WINDOW.min(row.end - start))?))
        };
        Some(Self { region, windows: (0..taken).map(copy).collect::<Option<_>>()? })
    }

    /// The bytes that it holds.
    pub(super) fn size(&self) -> usize {
        self.windows.iter().map(|(_, bytes)| bytes.len()).sum()
    }

    pub(super) fn change(&self) -> Option<Change> {
        let Some(now) = Self::of(self.region) else {
            // The read also fails in a process that has run out of file descriptors, so a valid address is
            // tried too.
            let can_read = clinic_os::memory::read(std::ptr::from_ref(self).expose_provenance(), 1);
            return can_read.map(|_| Change::Freed);
        };
        let changed = self.windows.iter().zip(&now.windows).filter(|(old, new)| old != new);
        let mut addresses = changed.flat_map(|((start, old), (_, new))| {
            (0..old.len()).filter(|&index| old[index] != new[index]).map(move |it| start + it)
        });
        let first = addresses.next()?;
        Some(Change::Written([first, addresses.next_back().unwrap_or(first)]))
    }
}

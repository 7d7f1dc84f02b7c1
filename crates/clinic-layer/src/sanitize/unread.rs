//! Counts the logs that have not been read, where the launcher finds the count after any crash.

use std::fs::File;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};

use clinic_protocol::{KernelId, UnreadLogs};
use memmap2::MmapRaw;

use crate::tell::SETTINGS;

/// Empty if the program has outlived the launcher.
static SHARED: LazyLock<&[AtomicU32]> = LazyLock::new(|| map().unwrap_or_default());
static OWN: AtomicUsize = AtomicUsize::new(0);

/// Stands for one log. If it is dropped, and not closed, the log counts as lost.
pub(super) struct Unread(Option<&'static AtomicU32>);

impl Unread {
    pub(super) fn open(kernel: &KernelId) -> Self {
        OWN.fetch_add(1, SeqCst);
        Self(SHARED.get(kernel.counter()).inspect(|counter| _ = counter.fetch_add(1, SeqCst)))
    }

    /// The launcher has been told all that the log held.
    pub(super) fn close(self) {
        self.0.inspect(|counter| _ = counter.fetch_sub(1, SeqCst));
        OWN.fetch_sub(1, SeqCst);
    }

    /// In this process.
    pub(super) fn are_any() -> bool {
        OWN.load(SeqCst) > 0
    }
}

fn map() -> Option<&'static [AtomicU32]> {
    let file = File::options().read(true).write(true).open(&SETTINGS.unread_logs.0).ok()?;
    let map = Box::leak(Box::new(MmapRaw::map_raw(&file).ok()?));
    // SAFETY: the mapping is aligned to a page, long enough and never undone. Every process changes
    // it only by atomics.
    (map.len() == size_of::<[AtomicU32; UnreadLogs::COUNTERS]>())
        .then(|| unsafe { std::slice::from_raw_parts(map.as_ptr().cast(), UnreadLogs::COUNTERS) })
}

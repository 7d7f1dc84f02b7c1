//! Counts the logs that have not been read, where the launcher finds the count after any crash.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};

use clinic_protocol::{KernelKey, UnreadLogs};

/// A log that is opened and never closed counts as lost.
pub(super) struct Unread {
    /// For all processes, by kernel. Empty if the program has outlived the launcher.
    shared: &'static [AtomicU32],
    own: AtomicUsize,
}

impl Unread {
    pub(super) fn new(file: &UnreadLogs) -> Self {
        let shared = clinic_os::memory::shared_counters(&file.0).unwrap_or_default();
        Self { shared, own: 0.into() }
    }

    pub(super) fn open(&self, kernel: &KernelKey) {
        self.own.fetch_add(1, SeqCst);
        self.shared.get(kernel.counter()).inspect(|counter| _ = counter.fetch_add(1, SeqCst));
    }

    /// The launcher has been told all that the log held.
    pub(super) fn close(&self, kernel: &KernelKey) {
        self.shared.get(kernel.counter()).inspect(|counter| _ = counter.fetch_sub(1, SeqCst));
        self.own.fetch_sub(1, SeqCst);
    }

    /// In this process.
    pub(super) fn are_any(&self) -> bool {
        self.own.load(SeqCst) > 0
    }
}

//! Work on other threads, for waits that the calling thread cannot be sure will end.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Duration;

use clinic_host::Caller;

/// A time limit that shrinks once it has run out, since a program that hits it once would do so often.
pub(super) struct Timeout {
    limit: Duration,
    has_run_out: AtomicBool,
}

impl Timeout {
    pub(super) fn new(limit: Duration) -> Self {
        Self { limit, has_run_out: false.into() }
    }

    /// Does `work` on another thread. `None` if that takes too long; the thread then goes on alone.
    pub(super) fn wait_for<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let (sender, receiver) = mpsc::channel();
        spawn(move || _ = sender.send(work()));
        let limit = if self.has_run_out.load(Relaxed) { self.limit / 100 } else { self.limit };
        receiver.recv_timeout(limit).inspect_err(|_| self.has_run_out.store(true, Relaxed)).ok()
    }
}

/// False if there is no thread to be had.
pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> bool {
    std::thread::Builder::new().spawn(|| Caller::Tool.during(work)).is_ok()
}

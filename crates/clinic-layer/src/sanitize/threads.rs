//! Where the sanitizer may wait for the driver, and how it waits elsewhere.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Duration;

use crate::{route, tell};

/// What a thread is in the middle of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Activity {
    Application,
    /// The driver may need this thread to make progress.
    Callback,
    /// The thread holds the sanitizer's locks. A driver may still run a callback on it.
    Sanitizer,
}

thread_local! {
    static ACTIVITY: Cell<Activity> = const { Cell::new(Activity::Application) };
}

impl Activity {
    pub(super) fn current() -> Self {
        ACTIVITY.get()
    }

    pub(super) fn during<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Activity);
        impl Drop for Restore {
            fn drop(&mut self) {
                ACTIVITY.set(self.0);
            }
        }
        let _restore = Restore(ACTIVITY.replace(self));
        work()
    }
}

/// A limit on waits that might never end. A program that runs into it once would do so often, so
/// from then on it is much shorter.
pub(super) struct Patience {
    limit: Duration,
    is_spent: AtomicBool,
}

impl Patience {
    pub(super) const fn seconds(seconds: u64) -> Self {
        Self { limit: Duration::from_secs(seconds), is_spent: AtomicBool::new(false) }
    }

    /// Does `work` on another thread. `None` if that takes too long; the thread then goes on alone.
    pub(super) fn wait_for<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let (sender, receiver) = mpsc::channel();
        spawn(move || _ = sender.send(work()));
        let limit = if self.is_spent.load(Relaxed) { self.limit / 100 } else { self.limit };
        receiver.recv_timeout(limit).inspect_err(|_| self.is_spent.store(true, Relaxed)).ok()
    }
}

/// False if there is no thread to be had.
pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> bool {
    let work = || route::within(|| Activity::Sanitizer.during(|| _ = tell::guarded(work)));
    std::thread::Builder::new().spawn(work).is_ok()
}

//! Waits for commands in an application's queue, and gives up where the wait might never end.

use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{Call, Driver, QueueId};

/// A launch from a callback may not start until the callback returns, and a program that does this once does it
/// often. So after the first timeout the limit is short.
const FIRST_LIMIT: Duration = Duration::from_secs(10);
const LATER_LIMIT: Duration = Duration::from_millis(100);
const EXIT_LIMIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Waiter {
    has_timed_out: AtomicBool,
    pub user_events: UserEvents,
}

/// Counts the user events that have no status yet. Any command may be waiting for one.
#[derive(Default)]
pub struct UserEvents(AtomicIsize);

impl UserEvents {
    /// Must be shown each call about events that has succeeded.
    pub fn observe(&self, call: &Call) {
        match call {
            Call::CreateUserEvent(_) => _ = self.0.fetch_add(1, Relaxed),
            Call::SetUserEvent { .. } => _ = self.0.fetch_sub(1, Relaxed),
            _ => {}
        }
    }

    pub fn are_any_unset(&self) -> bool {
        self.0.load(Relaxed) > 0
    }
}

impl Waiter {
    /// Waits briefly at the exit. The application may have seen a later command end, while the driver
    /// does not yet say so of the copies before it.
    pub fn wait_at_exit(&self, has_ended: impl Fn() -> bool) {
        let start = Instant::now();
        while !has_ended() && !self.user_events.are_any_unset() && start.elapsed() < EXIT_LIMIT {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Flushes `queue` and polls `has_ended`. False on a timeout, or if a user event is unset.
    pub fn wait(&self, driver: &dyn Driver, queue: QueueId, has_ended: impl Fn() -> bool) -> bool {
        driver.flush(queue);
        let start = Instant::now();
        while !has_ended() {
            let limit = if self.has_timed_out.load(Relaxed) { LATER_LIMIT } else { FIRST_LIMIT };
            if start.elapsed() > limit {
                self.has_timed_out.store(true, Relaxed);
                return false;
            }
            if self.user_events.are_any_unset() {
                return false;
            }
            std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(5)));
        }
        true
    }
}

//! Times a command by the host's clock, where the driver has no timestamps or only dummies.
//!
//! A marker goes before the command and waits for the same events. Each is flushed by itself, and
//! a callback notes when it ends. So nothing blocks.

use std::sync::{Arc, OnceLock};

use clinic_host::{Driver, EventId, QueueId, Status};
use clinic_protocol::nanoseconds_now;
use opencl_sys::{CL_COMPLETE, CL_QUEUED};

/// When an event ended, and with which status.
type Stamp = Arc<OnceLock<(u64, Status)>>;

pub(super) struct Stopwatch {
    ready: Stamp,
    /// The command began no earlier than this.
    earliest: u64,
    end: Stamp,
}

impl Stopwatch {
    /// Before the command is enqueued.
    pub(super) fn new(driver: &'static dyn Driver, queue: QueueId, waits: &[EventId]) -> Self {
        let ready = Stamp::default();
        if let Ok(marker) = driver.marker(queue, waits) {
            stamp_end(driver, marker.id(), ready.clone());
            driver.flush(queue);
        }
        Self { ready, earliest: nanoseconds_now(), end: Stamp::default() }
    }

    /// Once the command is enqueued.
    pub(super) fn start(&mut self, driver: &'static dyn Driver, queue: QueueId, event: EventId) {
        // Unless the call has blocked, its own time, in which a later tool may build, is left out.
        if driver.status(event) == Some(CL_QUEUED) {
            self.earliest = nanoseconds_now();
        }
        stamp_end(driver, event, self.end.clone());
        driver.flush(queue);
    }

    pub(super) fn has_stopped(&self) -> bool {
        self.end.get().is_some()
    }

    /// The start and the duration of a command that has succeeded.
    pub(super) fn read(&self) -> Option<(u64, u64)> {
        let &(end, CL_COMPLETE) = self.end.get()? else { return None };
        let start = self.ready.get().map_or(0, |&(time, _)| time).max(self.earliest).min(end);
        Some((start, end - start))
    }
}

fn stamp_end(driver: &dyn Driver, event: EventId, stamp: Stamp) {
    driver.on_end(event, Box::new(move |status| _ = stamp.set((nanoseconds_now(), status))));
}

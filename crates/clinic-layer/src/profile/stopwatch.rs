//! Times a command by the host's clock, where the driver has no timestamps or only dummies.
//!
//! A marker goes before the command and waits for the same events. Each is flushed by itself, and
//! a callback notes when it ends. So nothing blocks.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use clinic_protocol::nanoseconds_now;
use opencl_sys::*;

use crate::driver::{Driver, call, list};
use crate::objects::Owned;

/// When an event ended, and with which status.
type Stamp = Arc<OnceLock<(u64, cl_int)>>;

pub(super) struct Stopwatch {
    ready: Stamp,
    /// The command began no earlier than this.
    earliest: u64,
    end: Stamp,
}

impl Stopwatch {
    /// Before the command is enqueued.
    pub(super) fn new(driver: &Driver, queue: cl_command_queue, waits: &[cl_event]) -> Self {
        let (count, waits, mut marker) = (waits.len() as cl_uint, list(waits), null_mut());
        call!(driver, clEnqueueMarkerWithWaitList(queue, count, waits, &mut marker));
        let ready = Stamp::default();
        if let Some(marker) = Owned::new(marker, driver.0.clReleaseEvent) {
            stamp_end(driver, &marker, &ready);
            call!(driver, clFlush(queue));
        }
        Self { ready, earliest: nanoseconds_now(), end: Stamp::default() }
    }

    /// Once the command is enqueued.
    pub(super) fn start(&mut self, driver: &Driver, queue: cl_command_queue, event: &Owned) {
        // Unless the call has blocked, its own time, in which a twin may be built, is left out.
        if driver.status(event) == Some(CL_QUEUED) {
            self.earliest = nanoseconds_now();
        }
        stamp_end(driver, event, &self.end);
        call!(driver, clFlush(queue));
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

fn stamp_end(driver: &Driver, event: &Owned, stamp: &Stamp) {
    unsafe extern "C" fn ended(_: cl_event, status: cl_int, stamp: *mut c_void) {
        // SAFETY: a callback is called once, with the reference that was made for it.
        let stamp: Stamp = unsafe { Arc::from_raw(stamp.cast_const().cast()) };
        _ = stamp.set((nanoseconds_now(), status));
    }
    let data = Arc::into_raw(stamp.clone()).cast_mut().cast();
    let status = call!(driver, clSetEventCallback(event.get(), CL_COMPLETE, Some(ended), data));
    if status != CL_SUCCESS {
        // SAFETY: the driver has not kept the reference.
        unsafe { ended(event.get(), status, data) };
    }
}

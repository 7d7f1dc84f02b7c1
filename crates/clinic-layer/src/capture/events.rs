//! Waiting for a launch that is being captured, and doing without when that might never end.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicIsize, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use opencl_sys::*;

use crate::driver::{Driver, call, list, succeed};
use crate::lock;
use crate::objects::Owned;

/// In milliseconds. A launch that is made from a callback may not start until that returns, and a
/// program that makes one such makes many.
static PATIENCE: AtomicU64 = AtomicU64::new(10_000);
const LATER_PATIENCE: u64 = 100;

/// The user events that have no status yet. Any command may be waiting for one.
static GATES: AtomicIsize = AtomicIsize::new(0);

/// By the address of each marker that the application was given: the marker, and the launch's event.
/// Both are kept for good, so that the address means nothing else.
static MARKERS: Mutex<BTreeMap<usize, [Owned; 2]>> = Mutex::new(BTreeMap::new());

pub(crate) fn count_gates(change: isize) {
    GATES.fetch_add(change, Relaxed);
}

/// Whether what `has_ended` asks about has ended by the time that this gives up.
pub(super) fn wait(driver: &Driver, queue: cl_command_queue, has_ended: impl Fn() -> bool) -> bool {
    call!(driver, clFlush(queue));
    let start = Instant::now();
    while !has_ended() {
        if start.elapsed() > Duration::from_millis(PATIENCE.load(Relaxed)) {
            PATIENCE.store(LATER_PATIENCE, Relaxed);
            return false;
        }
        if GATES.load(Relaxed) > 0 {
            return false;
        }
        std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(5)));
    }
    true
}

/// An event to stand for `launch`, which ends only once `copies` have been made. Else a command
/// that waits for the launch could change its outputs first.
pub(super) fn marker(
    driver: &Driver,
    queue: cl_command_queue,
    launch: &Owned,
    copies: &[cl_event],
) -> Option<cl_event> {
    let (launch, mut marker) = (driver.share_event(launch.get())?, null_mut());
    let (count, copies) = (copies.len() as cl_uint, list(copies));
    succeed(call!(driver, clEnqueueMarkerWithWaitList(queue, count, copies, &mut marker))).ok()?;
    lock(&MARKERS).insert(marker.addr(), [driver.share_event(marker)?, launch]);
    Some(marker)
}

/// The launch's own event, if `event` is a marker that stands for one.
pub(crate) fn behind(event: cl_event) -> Option<cl_event> {
    lock(&MARKERS).get(&event.addr()).map(|[_, launch]| launch.get())
}

//! The logs that kernels write their faults to, until they have been read.
//!
//! A log is read through a queue of the layer's own, once its launches are known to have ended.
//! So the application's queues get no command that could wait for anything.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use clinic_instrument::{LOG_FLAGS_SIZE, LOG_SIZE};

use super::launch::announce;
use super::station::Station;
use super::twin::Twin;
use crate::launch::Shape;
use crate::objects::Owned;
use crate::programs::Handle;
use crate::{lock, route, settle, tell};

/// The logs that have not been read.
pub(super) static PENDING: Mutex<Vec<Log>> = Mutex::new(Vec::new());

/// With more than these, the layer does not wait for the application to wait.
const MANY_PENDING: usize = 64;

/// Held while logs are read, since a thread that finds none left may end the process. True once
/// that is ending.
static TURN: Mutex<bool> = Mutex::new(false);

/// Launches that are alike in all this share a log.
#[derive(PartialEq, Eq)]
pub(super) struct Series {
    pub(super) kernel: String,
    pub(super) queue: Handle,
    /// With a shadow, by which a race names its work-items.
    pub(super) shape: Option<Shape>,
}

pub(super) struct Log {
    pub(super) series: Series,
    pub(super) twin: Arc<Twin>,
    pub(super) buffer: Owned,
    pub(super) launches: Vec<Owned>,
    /// It takes no further launches, or one that is always in flight would keep it from being read.
    pub(super) is_awaited: bool,
    pub(super) station: Arc<Station>,
}

/// Reads the logs whose launches have ended, and passes on what they hold.
pub(crate) fn collect() {
    let _turn = lock(&TURN);
    read_ended();
}

fn read_ended() {
    let has_ended = |log: &mut Log| {
        log.is_awaited = true;
        log.launches.iter().all(|launch| log.station.driver.has_ended(launch))
    };
    let ended: Vec<_> = lock(&PENDING).extract_if(.., has_ended).collect();
    ended.into_iter().for_each(Log::read);
}

/// An application may learn that a launch has ended in ways that the layer does not watch, such as
/// polling. Its logs must neither pile up nor be lost.
pub(super) fn collect_unasked() {
    static IS_UNDER_WAY: AtomicBool = AtomicBool::new(false);
    settle::at_exit();
    if lock(&PENDING).len() <= MANY_PENDING || IS_UNDER_WAY.swap(true, Relaxed) {
        return;
    }
    // A launch may come from a callback, in which the layer must not block.
    let reading = std::thread::Builder::new().spawn(|| {
        let is_ending = lock(&TURN);
        if !*is_ending {
            route::within(|| tell::guarded(read_ended));
        }
        IS_UNDER_WAY.store(false, Relaxed);
    });
    if reading.is_err() {
        IS_UNDER_WAY.store(false, Relaxed);
    }
}

/// The process is ending, so no thread may begin to read.
pub(crate) fn stop_collecting_unasked() {
    *lock(&TURN) = true;
}

impl Log {
    fn read(self) {
        let Self { series: Series { kernel, .. }, twin, buffer, station, .. } = self;
        let mut bytes = Box::new([0; LOG_SIZE]);
        let mut read = |size| {
            station
                .download(&buffer, &mut bytes[..size])
                .map(|()| bytes[..LOG_FLAGS_SIZE] == [0; LOG_FLAGS_SIZE])
        };
        let is_clean = read(LOG_FLAGS_SIZE)
            .and_then(|is_clean| if is_clean { Ok(true) } else { read(LOG_SIZE) });
        match (is_clean, &twin.instrumented) {
            (Ok(false), Ok(instrumented)) => {
                let findings = instrumented.catalogue.findings(&kernel, &bytes);
                announce(twin.identity, &kernel, Ok(&findings.gaps));
                tell::faults(findings.faults);
            }
            (Ok(_), _) => station.keep_log(buffer),
            (Err(status), _) => {
                announce(
                    twin.identity,
                    &kernel,
                    Err(format!("its log could not be read (error {status})").into()),
                );
            }
        }
    }
}

//! The sanitizer's memory on a device: logs, and shadows.
//!
//! A log is read through a queue of the layer's own, once its launches are known to have ended.
//! So the application's queues get no command that could wait for anything.

use std::sync::{Arc, LazyLock, Mutex, Once, Weak};

use clinic_instrument::{LOG_FLAGS_SIZE, LOG_SIZE};
use opencl_sys::*;

use super::launch::{Shape, announce};
use super::lock;
use super::objects::Owned;
use super::twin::Twin;
use crate::driver::Driver;
use crate::programs::Handle;
use crate::{route, tell};

/// A station lasts as long as a twin needs it, so that it keeps no context alive.
static STATIONS: Mutex<Vec<Weak<Station>>> = Mutex::new(Vec::new());

/// The logs that have not been read.
pub(super) static PENDING: Mutex<Vec<Log>> = Mutex::new(Vec::new());

pub(super) struct Station {
    pub(super) driver: &'static Driver,
    pub(super) context: Handle,
    pub(super) device: Handle,
    queue: Owned,
    clean_logs: Mutex<Vec<Owned>>,
    shadows: Mutex<Vec<Shadow>>,
}

/// Launches that are alike in all this share a log.
#[derive(PartialEq, Eq)]
pub(super) struct Series {
    pub(super) kernel: String,
    pub(super) queue: Handle,
    pub(super) shape: Shape,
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

pub(super) struct Shadow {
    pub(super) buffer: Owned,
    size: usize,
    /// The queue and the event of the latest command that uses it.
    queue: Handle,
    pub(super) latest: Owned,
}

impl Station {
    pub(super) fn open(
        driver: &'static Driver,
        context: cl_context,
        device: cl_device_id,
    ) -> Result<Arc<Self>, cl_int> {
        let (context, device) = (Handle(context), Handle(device));
        let mut stations = lock(&STATIONS);
        let is_here = |station: &Arc<Self>| (station.context, station.device) == (context, device);
        if let Some(station) = stations.iter().filter_map(Weak::upgrade).find(is_here) {
            return Ok(station);
        }
        let queue = driver.new_queue(context.0, device.0)?;
        let (clean_logs, shadows) = Default::default();
        let station = Arc::new(Self { driver, context, device, queue, clean_logs, shadows });
        stations.retain(|station| station.strong_count() > 0);
        stations.push(Arc::downgrade(&station));
        Ok(station)
    }

    pub(super) fn clean_log(&self) -> Result<Owned, cl_int> {
        let spare = lock(&self.clean_logs).pop();
        spare.map_or_else(|| self.driver.upload(self.context.0, &vec![0; LOG_SIZE]), Ok)
    }

    /// A shadow that `queue` is clearing. One that is in use serves only if the queue's own order
    /// keeps the two uses apart, since a wait that the application did not ask for might never end.
    pub(super) fn clean_shadow(
        &self,
        queue: cl_command_queue,
        is_in_order: bool,
        size: usize,
    ) -> Result<Shadow, cl_int> {
        let queue = Handle(queue);
        let is_free = |shadow: &mut Shadow| {
            (is_in_order && shadow.queue == queue) || self.driver.has_ended(&shadow.latest)
        };
        let largest = lock(&self.shadows).extract_if(.., is_free).max_by_key(|shadow| shadow.size);
        let (buffer, capacity) = match largest.filter(|shadow| shadow.size >= size) {
            Some(shadow) => (shadow.buffer, shadow.size),
            None => (
                self.driver.new_buffer(self.context.0, size).inspect(|_| tell::shadow(size))?,
                size,
            ),
        };
        Ok(Shadow {
            latest: self.driver.clear(queue.0, &buffer, size)?,
            buffer,
            size: capacity,
            queue,
        })
    }

    pub(super) fn keep(&self, shadow: Shadow) {
        lock(&self.shadows).push(shadow);
    }
}

/// Reads the logs whose launches have ended, and passes on what they hold.
pub(crate) fn collect() {
    // A thread that finds nothing may end the process, so it waits for those that found something.
    static COLLECTING: Mutex<()> = Mutex::new(());
    let _turn = lock(&COLLECTING);
    let has_ended = |log: &mut Log| {
        log.is_awaited = true;
        log.launches.iter().all(|launch| log.station.driver.has_ended(launch))
    };
    let ended: Vec<_> = lock(&PENDING).extract_if(.., has_ended).collect();
    ended.into_iter().for_each(Log::read);
}

/// An application may learn in ways that the layer does not watch that its last launch has ended.
pub(super) fn collect_at_exit() {
    static PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);
    static ONCE: Once = Once::new();
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> cl_int;
    }
    extern "C" fn handler() {
        // The child of a fork has no driver that works.
        if *PROCESS == std::process::id() {
            route::within(|| tell::guarded(collect));
        }
    }
    // Handlers run in reverse, so this one runs before those of a driver that is at work by now.
    ONCE.call_once(|| {
        LazyLock::force(&PROCESS);
        atexit(handler);
    });
}

impl Log {
    fn read(self) {
        let Self { series: Series { kernel, .. }, twin, buffer, station, .. } = self;
        let mut bytes = Box::new([0; LOG_SIZE]);
        let mut read = |size| {
            station
                .driver
                .download(&station.queue, &buffer, &mut bytes[..size])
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
            (Ok(_), _) => lock(&station.clean_logs).push(buffer),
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

//! The sanitizer's memory on a device: logs and shadows, which are used again.

use std::ptr::null_mut;
use std::sync::{Arc, Mutex, Weak};

use clinic_instrument::{Header, Hidden, Kernel, LOG_SIZE};
use opencl_sys::*;

use crate::driver::Driver;
use crate::lock;
use crate::objects::Owned;
use crate::programs::Handle;
use crate::tell;

/// What a burst of launches needed is not kept for good.
const MOST_SPARE_LOGS: usize = 16;

/// A station lasts as long as a twin needs it, so that it keeps no context alive.
static STATIONS: Mutex<Vec<Weak<Station>>> = Mutex::new(Vec::new());

pub(super) struct Station {
    pub(super) driver: &'static Driver,
    pub(super) context: Handle,
    pub(super) device: Handle,
    queue: Owned,
    has_late_statuses: bool,
    clean_logs: Mutex<Vec<LogBuffer>>,
    shadows: Mutex<Vec<Shadow>>,
}

pub(super) struct LogBuffer {
    memory: Owned,
    /// What its count of runs was when it was last read.
    runs: u32,
}

pub(super) struct Shadow {
    buffer: Owned,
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
        let has_late_statuses = driver.has_late_statuses(device.0);
        let station =
            Self { driver, context, device, queue, has_late_statuses, clean_logs, shadows };
        let station = Arc::new(station);
        stations.retain(|station| station.strong_count() > 0);
        stations.push(Arc::downgrade(&station));
        Ok(station)
    }

    /// An event whose status cannot be had has failed.
    pub(super) fn status(&self, event: &Owned) -> cl_int {
        if self.has_late_statuses {
            self.driver.catch_up(event);
        }
        self.driver.status(event).unwrap_or(CL_INVALID_EVENT)
    }

    pub(super) fn clean_log(&self) -> Result<LogBuffer, cl_int> {
        let new = || self.driver.upload(self.context.0, &vec![0; LOG_SIZE]);
        let spare = lock(&self.clean_logs).pop();
        spare.map_or_else(|| Ok(LogBuffer { memory: new()?, runs: 0 }), Ok)
    }

    pub(super) fn keep_log(&self, clean: LogBuffer) {
        let mut spare = lock(&self.clean_logs);
        if spare.len() < MOST_SPARE_LOGS {
            spare.push(clean);
        }
    }

    /// With the runs since it was last read.
    pub(super) fn read_header(&self, log: &mut LogBuffer) -> Result<Header, cl_int> {
        let mut bytes = [0; Header::SIZE];
        self.download(log, &mut bytes)?;
        let header = Header::read(&bytes);
        let earlier = std::mem::replace(&mut log.runs, header.runs);
        Ok(Header { runs: header.runs.wrapping_sub(earlier), ..header })
    }

    pub(super) fn download(&self, log: &LogBuffer, bytes: &mut [u8]) -> Result<(), cl_int> {
        self.driver.download(&self.queue, &log.memory, bytes)
    }

    /// Sets the arguments that `twin` takes after those of `kernel`.
    pub(super) fn set_hidden(
        &self,
        twin: &Owned,
        kernel: &Kernel,
        log: &LogBuffer,
        shadow: Option<&Shadow>,
        hidden: &Hidden,
    ) -> Result<(), cl_int> {
        let (driver, first) = (self.driver, kernel.parameters);
        driver.set_value(twin, first, &log.memory.get())?;
        driver.set_value(twin, first + 1, &shadow.map_or(null_mut(), |it| it.buffer.get()))?;
        let mut values = (first + 2..).zip(&hidden.values);
        values.try_for_each(|(index, value)| driver.set_value(twin, index, value))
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

    pub(super) fn keep_shadow(&self, shadow: Shadow) {
        lock(&self.shadows).push(shadow);
    }
}

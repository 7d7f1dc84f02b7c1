//! The sanitizer's own objects on a device: a queue, and logs and shadows that are used again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use clinic_host::driver::Contents;
use clinic_host::model::Argument;
use clinic_host::{
    ContextId, DeviceId, Driver, EventId, Held, KernelId, MemoryId, QueueId, Result, Status, lock,
};
use clinic_instrument::{Header, Hidden, Kernel, LOG_SIZE};
use opencl_sys::CL_INVALID_EVENT;

use super::announce::Announcer;

/// What a burst of launches needed is not kept for good.
const MOST_SPARE_LOGS: usize = 16;

/// Resources last only as long as a twin needs them, so that they keep no context alive.
#[derive(Default)]
pub(super) struct ResourcePool(Mutex<HashMap<(ContextId, DeviceId), Weak<Resources>>>);

pub(super) struct Resources {
    pub(super) driver: &'static dyn Driver,
    pub(super) context: ContextId,
    pub(super) device: DeviceId,
    queue: Held<QueueId>,
    has_late_statuses: bool,
    /// Rusticl keeps a kernel's arguments alive for as long as the kernel.
    pub(super) retains_arguments: bool,
    clean_logs: Mutex<Vec<LogBuffer>>,
    shadows: Mutex<Vec<Shadow>>,
}

pub(super) struct LogBuffer {
    memory: Held<MemoryId>,
    /// What its count of runs was when it was last read.
    runs: u32,
}

pub(super) struct Shadow {
    buffer: Held<MemoryId>,
    size: usize,
    /// The queue and the event of the latest command that uses it.
    queue: QueueId,
    pub(super) latest: Held<EventId>,
}

impl ResourcePool {
    pub(super) fn get(
        &self,
        driver: &'static dyn Driver,
        context: ContextId,
        device: DeviceId,
    ) -> Result<Arc<Resources>> {
        let known = lock(&self.0).get(&(context, device)).and_then(Weak::upgrade);
        if let Some(known) = known {
            return Ok(known);
        }
        let new = Arc::new(Resources {
            driver,
            context,
            device,
            queue: driver.create_queue(context, device)?,
            has_late_statuses: driver.has_late_statuses(device),
            retains_arguments: driver.platform_name(device) == "rusticl",
            clean_logs: Mutex::default(),
            shadows: Mutex::default(),
        });
        let mut pool = lock(&self.0);
        pool.retain(|_, resources| resources.strong_count() > 0);
        // Another thread may have been quicker.
        let kept = pool.entry((context, device)).or_insert_with(|| Arc::downgrade(&new)).upgrade();
        drop(pool);
        Ok(kept.unwrap_or(new))
    }
}

impl Resources {
    /// An event whose status cannot be had has failed.
    pub(super) fn status(&self, event: EventId) -> Status {
        if self.has_late_statuses {
            self.driver.refresh_status(event);
        }
        self.driver.status(event).unwrap_or(CL_INVALID_EVENT)
    }

    pub(super) fn clean_log(&self) -> Result<LogBuffer> {
        let new = || self.driver.create_buffer(self.context, Contents::Bytes(&vec![0; LOG_SIZE]));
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
    pub(super) fn read_header(&self, log: &mut LogBuffer) -> Result<Header> {
        let mut bytes = [0; Header::SIZE];
        self.read(log, &mut bytes)?;
        let header = Header::read(&bytes);
        let earlier = std::mem::replace(&mut log.runs, header.runs);
        Ok(Header { runs: header.runs.wrapping_sub(earlier), ..header })
    }

    pub(super) fn read(&self, log: &LogBuffer, bytes: &mut [u8]) -> Result<()> {
        self.driver.read(self.queue.id(), log.memory.id(), bytes)
    }

    /// Sets the arguments that `twin` takes after those of `kernel`.
    pub(super) fn set_hidden(
        &self,
        twin: KernelId,
        kernel: &Kernel,
        log: &LogBuffer,
        shadow: Option<&Shadow>,
        hidden: &Hidden,
    ) -> Result<()> {
        let buffers = [log.memory.id(), shadow.map(|it| it.buffer.id()).unwrap_or_default()];
        let values = hidden.values.iter().map(|words| words.map(u64::to_ne_bytes));
        let values = values.map(|words| Argument::Value(words.as_flattened().into()));
        let arguments = buffers.into_iter().map(Argument::of_handle).chain(values);
        (kernel.parameters as u32..)
            .zip(arguments)
            .try_for_each(|(index, argument)| self.driver.set_argument(twin, index, &argument))
    }

    /// A shadow that `queue` is clearing. One that is in use serves only if the queue's own order
    /// keeps the two uses apart, since a wait that the application did not ask for might never end.
    pub(super) fn clean_shadow(
        &self,
        queue: QueueId,
        is_in_order: bool,
        size: usize,
        announcer: &Announcer,
    ) -> Result<Shadow> {
        let is_free = |shadow: &mut Shadow| {
            (is_in_order && shadow.queue == queue) || self.driver.has_ended(shadow.latest.id())
        };
        let free: Vec<_> = lock(&self.shadows).extract_if(.., is_free).collect();
        let largest = free.into_iter().max_by_key(|shadow| shadow.size);
        let (buffer, capacity) = match largest.filter(|shadow| shadow.size >= size) {
            Some(shadow) => (shadow.buffer, shadow.size),
            None => {
                let buffer =
                    self.driver.create_buffer(self.context, Contents::Undefined { size })?;
                announcer.new_shadow(size);
                (buffer, size)
            }
        };
        let latest = self.driver.clear(queue, buffer.id(), size)?;
        Ok(Shadow { buffer, size: capacity, queue, latest })
    }

    pub(super) fn keep_shadow(&self, shadow: Shadow) {
        lock(&self.shadows).push(shadow);
    }
}

//! The sanitizer's own objects on a device: a queue, and logs and shadows that are used again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use clinic_host::driver::Contents;
use clinic_host::model::Argument;
use clinic_host::{
    ContextId, DeviceId, Driver, EventId, Held, KernelId, MemoryId, QueueId, Result, Status, lock,
};
use clinic_instrument::{Hidden, Kernel, LOG_SIZE};
use clinic_protocol::MirrorFiles;
use opencl_sys::CL_INVALID_EVENT;

use super::announce::Announcer;
use super::log_buffer::LogBuffer;
use super::mirror::{Mirror, Mirrors};

/// Enough for every kernel of a large program. What a burst of launches needed is not kept for good.
const MOST_SPARE_LOGS: usize = 128;

/// Resources last only as long as a twin needs them, so that they keep no context alive.
pub(super) struct ResourcePool {
    by_device: Mutex<HashMap<(ContextId, DeviceId), Weak<Resources>>>,
    mirror_files: MirrorFiles,
}

pub(super) struct Resources {
    pub(super) driver: &'static dyn Driver,
    pub(super) context: ContextId,
    pub(super) device: DeviceId,
    queue: Held<QueueId>,
    has_late_statuses: bool,
    /// Rusticl keeps a kernel's arguments alive for as long as the kernel.
    pub(super) retains_arguments: bool,
    pub(super) mirrors: Mirrors,
    clean_logs: Mutex<Vec<LogBuffer>>,
    shadows: Mutex<Vec<Shadow>>,
}

pub(super) struct Shadow {
    buffer: Held<MemoryId>,
    size: usize,
    /// The queue and the event of the latest command that uses it.
    queue: QueueId,
    pub(super) latest: Held<EventId>,
}

impl ResourcePool {
    pub(super) fn new(mirror_files: MirrorFiles) -> Self {
        Self { by_device: Mutex::default(), mirror_files }
    }

    pub(super) fn get(
        &self,
        driver: &'static dyn Driver,
        context: ContextId,
        device: DeviceId,
    ) -> Result<Arc<Resources>> {
        let known = lock(&self.by_device).get(&(context, device)).and_then(Weak::upgrade);
        if let Some(known) = known {
            return Ok(known);
        }
        let new = Arc::new(Resources {
            driver,
            context,
            device,
            queue: driver.create_queue(context, device)?,
            has_late_statuses: driver.has_late_statuses(device),
            retains_arguments: driver.is_rusticl(device),
            mirrors: Mirrors::new(driver, device, &self.mirror_files),
            clean_logs: Mutex::default(),
            shadows: Mutex::default(),
        });
        let mut pool = lock(&self.by_device);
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
        let mirror = || self.mirrors.create(self.driver, self.context, self.device, &self.queue);
        let spare = lock(&self.clean_logs).pop();
        spare.map_or_else(|| self.new_log(mirror()), Ok)
    }

    fn new_log(&self, mirror: Option<Mirror>) -> Result<LogBuffer> {
        let memory =
            self.driver.create_buffer(self.context, Contents::Bytes(&vec![0; LOG_SIZE]))?;
        Ok(LogBuffer::new(memory, mirror))
    }

    pub(super) fn keep_log(&self, clean: LogBuffer) {
        clean.mirror.iter().for_each(Mirror::forget_geometry);
        let mut spare = lock(&self.clean_logs);
        if spare.len() < MOST_SPARE_LOGS {
            spare.push(clean);
        }
    }

    /// A mirror costs more to create than a log, so it is kept and given a new log.
    pub(super) fn keep_mirror(&self, used: LogBuffer) {
        used.mirror.iter().for_each(Mirror::wipe);
        if let Some(Ok(log)) = used.mirror.map(|mirror| self.new_log(Some(mirror))) {
            self.keep_log(log);
        }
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
        marks: &[Option<Held<MemoryId>>],
    ) -> Result<()> {
        let hidden = if log.is_linked { hidden } else { &hidden.linking() };
        let mirror = log.mirror.as_ref().map(Mirror::id).unwrap_or_default();
        let buffers =
            [log.memory.id(), mirror, shadow.map(|it| it.buffer.id()).unwrap_or_default()];
        let values = hidden.values.iter().map(|words| words.map(u64::to_ne_bytes));
        let values = values.map(|words| Argument::Value(words.as_flattened().into()));
        let marks = (0..kernel.marked_buffers().count()).map(|index| marks.get(index)?.as_ref());
        let marks = marks.map(|marks| Argument::of_handle(marks.map(Held::id).unwrap_or_default()));
        let arguments = buffers.into_iter().map(Argument::of_handle).chain(values).chain(marks);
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
        let latest = self.driver.fill(queue, buffer.id(), 0..size, 0)?;
        Ok(Shadow { buffer, size: capacity, queue, latest })
    }

    pub(super) fn keep_shadow(&self, shadow: Shadow) {
        lock(&self.shadows).push(shadow);
    }
}

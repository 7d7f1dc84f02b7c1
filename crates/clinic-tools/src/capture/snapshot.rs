//! Copies of a launch's memory, made by commands in the application's own queue.
//!
//! None blocks: the queue may be waiting for something that the application does next. Each waits for the
//! one before, since Intel's CPU runtime crashes if a failure reaches one command along two paths.

use clinic_host::driver::{Contents, Download, Region};
use clinic_host::{Driver, EventId, QueueId, Result, Subject};
use opencl_sys::{CL_INVALID_COMMAND_QUEUE, CL_QUEUE_CONTEXT};

pub(super) struct Snapshot {
    driver: &'static dyn Driver,
    downloads: Vec<Download>,
}

impl Snapshot {
    /// Copies each region, once `waits` have ended.
    pub(super) fn take(
        driver: &'static dyn Driver,
        queue: QueueId,
        waits: &[EventId],
        regions: impl Iterator<Item = Region>,
    ) -> Result<Self> {
        let mut snapshot = Self { driver, downloads: Vec::new() };
        for region in regions {
            let previous = snapshot.last_event();
            let waits = if previous.is_some() { previous.as_slice() } else { waits };
            let direct = driver.download(queue, region, waits);
            let download =
                direct.or_else(|_| download_through_buffer(driver, queue, region, waits));
            snapshot.downloads.push(download?);
        }
        Ok(snapshot)
    }

    /// The event of the last copy, which ends after all the others. `None` if there was nothing to copy.
    pub(super) fn last_event(&self) -> Option<EventId> {
        self.downloads.last().map(Download::event)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.downloads.iter().all(Download::has_ended)
    }

    /// `None` unless every copy has been made.
    pub(super) fn bytes(&self) -> Option<Vec<&[u8]>> {
        let downloads = self.downloads.iter();
        downloads.map(|it| it.bytes().filter(|_| has_run(self.driver, it.event()))).collect()
    }
}

/// Intel's CPU runtime reports a cancelled command as complete. Only a wait for it fails.
pub(super) fn has_run(driver: &'static dyn Driver, event: EventId) -> bool {
    driver.has_succeeded(event) && driver.wait(event).is_ok()
}

/// For memory that the host may not read.
fn download_through_buffer(
    driver: &'static dyn Driver,
    queue: QueueId,
    region: Region,
    waits: &[EventId],
) -> Result<Download> {
    let context = driver.handle(Subject::Queue(queue), CL_QUEUE_CONTEXT);
    let (context, size) = (context.ok_or(CL_INVALID_COMMAND_QUEUE)?, region.size());
    let between = driver.create_buffer(context, Contents::Undefined { size })?;
    let copied = driver.copy(queue, region, between.id(), 0, waits)?;
    driver.download(queue, Region::Buffer { buffer: between.id(), offset: 0, size }, &[copied.id()])
}

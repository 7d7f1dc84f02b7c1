//! Copies of a launch's memory, made by commands in the application's own queue.
//!
//! None blocks: the queue may be waiting for something that the application does next.

use clinic_host::driver::{Contents, Download, Region};
use clinic_host::{Driver, EventId, QueueId, Result, Subject};
use opencl_sys::{CL_INVALID_COMMAND_QUEUE, CL_QUEUE_CONTEXT};

pub(super) struct Snapshot(Vec<Download>);

impl Snapshot {
    /// Copies each region, once `waits` have ended.
    pub(super) fn take(
        driver: &'static dyn Driver,
        queue: QueueId,
        waits: &[EventId],
        regions: impl Iterator<Item = Region>,
    ) -> Result<Self> {
        let download = |region| {
            let direct = driver.download(queue, region, waits);
            direct.or_else(|_| download_through_buffer(driver, queue, region, waits))
        };
        regions.map(download).collect::<Result<_>>().map(Self)
    }

    pub(super) fn events(&self) -> impl Iterator<Item = EventId> {
        self.0.iter().map(Download::event)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.0.iter().all(Download::has_ended)
    }

    /// `None` unless every copy has been made.
    pub(super) fn bytes(&self) -> Option<Vec<&[u8]>> {
        self.0.iter().map(Download::bytes).collect()
    }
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
    let copied = driver.copy(queue, region, between.id(), waits)?;
    driver.download(queue, Region::Buffer { buffer: between.id(), offset: 0, size }, &[copied.id()])
}

//! The calls that Clinic makes for itself.

pub mod decode;
mod download;
mod host_buffer;
mod queries;

use std::any::Any;
use std::ffi::CStr;
use std::ops::Range;

pub use self::download::Download;
pub use self::host_buffer::{HostBuffer, HostMemory};
use crate::model::Argument;
use crate::{
    BuildRequest, ContextId, DeviceId, EventId, Held, KernelId, LinkRequest, MemoryId, NdRange,
    Object, PlatformId, ProgramId, QueueId, Result, Status, Subject,
};

/// An OpenCL implementation. Its handles must be live, as they must be in OpenCL itself: the
/// application's during the call that names them, and any other for as long as it is [`Held`].
///
/// Only [`Self::query`] is sure not to run a callback of the application's.
pub trait Driver: Any + Sync {
    /// A driver that is called directly, and not through a loader, lists at most its own platforms.
    fn platforms(&self) -> Result<Vec<PlatformId>>;
    /// `kind` has the bits of a `cl_device_type`.
    fn devices(&self, platform: PlatformId, kind: u64) -> Result<Vec<DeviceId>>;
    fn query(&self, subject: Subject, name: u32) -> Result<Vec<u8>>;
    fn retain(&self, object: Object) -> Result<()>;
    fn release(&self, object: Object);

    /// An in-order queue.
    fn create_queue(&'static self, context: ContextId, device: DeviceId) -> Result<Held<QueueId>>;
    fn create_buffer(&'static self, context: ContextId, data: Contents) -> Result<Held<MemoryId>>;
    fn create_host_buffer(
        &'static self,
        context: ContextId,
        memory: HostMemory,
    ) -> Result<Box<dyn HostBuffer>>;
    fn create_program(&'static self, context: ContextId, source: &[u8]) -> Result<Held<ProgramId>>;
    fn create_kernel(&'static self, program: ProgramId, name: &CStr) -> Result<Held<KernelId>>;

    /// Builds or compiles, and waits for the result.
    fn build(&self, request: &BuildRequest) -> Result<()>;
    /// A link that fails may still give a program, for its log.
    fn link(&'static self, request: &LinkRequest) -> (Option<Held<ProgramId>>, Result<()>);
    fn set_argument(&self, kernel: KernelId, index: u32, argument: &Argument) -> Result<()>;
    fn set_execution_info(&self, kernel: KernelId, name: u32, value: &[u8]) -> Result<()>;

    fn launch(
        &'static self,
        queue: QueueId,
        kernel: KernelId,
        range: &NdRange,
    ) -> Result<Held<EventId>>;
    /// Gives `value` to each of these bytes of `buffer`.
    fn fill(
        &'static self,
        queue: QueueId,
        buffer: MemoryId,
        bytes: Range<usize>,
        value: u8,
    ) -> Result<Held<EventId>>;
    /// Copies `from` to `offset` in `buffer`.
    fn copy(
        &'static self,
        queue: QueueId,
        from: Region,
        buffer: MemoryId,
        offset: usize,
        waits: &[EventId],
    ) -> Result<Held<EventId>>;
    /// Does not block.
    fn download(&'static self, queue: QueueId, from: Region, waits: &[EventId])
    -> Result<Download>;
    /// Reads the start of `buffer`, and blocks.
    fn read(&self, queue: QueueId, buffer: MemoryId, bytes: &mut [u8]) -> Result<()>;
    fn marker(&'static self, queue: QueueId, waits: &[EventId]) -> Result<Held<EventId>>;

    fn flush(&self, queue: QueueId);
    fn wait(&self, event: EventId) -> Result<()>;
    /// Calls `notify` once: with the command's last status, or at once with the driver's refusal.
    fn on_end(&self, event: EventId, notify: Box<dyn FnOnce(Status) + Send>);
}

/// What a new buffer holds.
#[derive(Clone, Copy)]
pub enum Contents<'a> {
    Undefined { size: usize },
    Bytes(&'a [u8]),
}

/// Bytes that a device can read.
#[derive(Clone, Copy, Debug)]
pub enum Region {
    Buffer {
        buffer: MemoryId,
        offset: usize,
        size: usize,
    },
    /// Starts at the image's origin. `pixel` is the size of a pixel in bytes.
    Image {
        image: MemoryId,
        pixels: [usize; 3],
        pixel: usize,
    },
    /// In shared virtual memory.
    Shared {
        address: usize,
        size: usize,
    },
}

impl Region {
    pub fn size(self) -> usize {
        match self {
            Self::Buffer { size, .. } | Self::Shared { size, .. } => size,
            Self::Image { pixels, pixel, .. } => {
                pixels.into_iter().fold(pixel, usize::saturating_mul)
            }
        }
    }
}

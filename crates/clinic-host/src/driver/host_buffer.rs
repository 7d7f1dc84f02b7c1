//! Buffers in the host's memory, which the host reads while kernels write to them.

use std::sync::atomic::AtomicU32;

use clinic_os::shared_file::MappedFile;

use crate::{DeviceId, Held, MemoryId, QueueId};

/// OpenCL does not promise that the host sees a running kernel's writes here, so the caller must test that.
pub trait HostBuffer: Send + Sync {
    fn id(&self) -> MemoryId;
    fn words(&self) -> &[AtomicU32];
}

/// Where a [`HostBuffer`] lies.
pub enum HostMemory {
    /// For a device that runs in this process.
    File(MappedFile),
    /// Memory that NVIDIA's driver pins for `device`, with undefined contents. Mapping it blocks
    /// on `queue`.
    Pinned { device: DeviceId, queue: Held<QueueId>, size: usize },
}

//! The copy of a log that a kernel keeps in the host's memory.
//!
//! It shows the launches that ran and each site's first fault at once, with no command to read them.
//! The counts stay in the log, since millions of atomics would take seconds to cross a bus.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use clinic_host::driver::{HostBuffer, HostMemory};
use clinic_host::{ContextId, DeviceId, Driver, Held, MemoryId, QueueId};
use clinic_instrument::{Header, LOG_SIZE};
use clinic_protocol::{Label, MirrorFiles};
use opencl_sys::CL_DEVICE_WARP_SIZE_NV;

use super::background::Timeout;

const WORD: usize = size_of::<u32>();

#[derive(Clone)]
pub(super) struct Mirror(Arc<dyn HostBuffer>);

/// Makes the mirrors for one device.
pub(super) struct Mirrors {
    home: Option<Home>,
    have_failed: AtomicBool,
}

enum Home {
    /// Kernels run in this process and may crash it, so the launcher must find what they wrote.
    Files(MirrorFiles),
    /// The driver may be unable to map memory while this thread waits for it.
    Pinned(Timeout),
}

impl Mirrors {
    pub(super) fn new(driver: &'static dyn Driver, device: DeviceId, files: &MirrorFiles) -> Self {
        let home = match driver.device_number(device, CL_DEVICE_WARP_SIZE_NV) {
            // llvmpipe's compiler takes minutes over the stores to a mirror.
            _ if driver.is_llvmpipe(device) => None,
            _ if driver.is_cpu(device) => Some(Home::Files(files.clone())),
            Some(_) => Some(Home::Pinned(Timeout::new(Duration::from_secs(1)))),
            None => None,
        };
        Self { home, have_failed: false.into() }
    }

    /// `None` if there is none to be had. A log works without one.
    pub(super) fn create(
        &self,
        driver: &'static dyn Driver,
        context: ContextId,
        device: DeviceId,
        queue: &Held<QueueId>,
    ) -> Option<Mirror> {
        let buffer = match self.home.as_ref().filter(|_| !self.have_failed.load(Relaxed))? {
            Home::Files(files) => {
                driver.create_host_buffer(context, HostMemory::File(files.add_mirror().ok()?))
            }
            Home::Pinned(timeout) => {
                let memory = HostMemory::Pinned { device, queue: queue.clone(), size: LOG_SIZE };
                timeout.wait_for(move || driver.create_host_buffer(context, memory))?
            }
        };
        let mirror = Mirror(buffer.inspect_err(|_| self.give_up()).ok()?.into());
        mirror.wipe();
        Some(mirror)
    }

    /// Stops making mirrors, for a device whose writes do not show in them.
    pub(super) fn give_up(&self) {
        self.have_failed.store(true, Relaxed);
    }
}

impl Mirror {
    pub(super) fn id(&self) -> MemoryId {
        self.0.id()
    }

    pub(super) fn header(&self) -> Header {
        let mut bytes = [0; Header::SIZE];
        self.read(&mut bytes);
        Header::read(&bytes)
    }

    pub(super) fn snapshot(&self) -> Box<[u8; LOG_SIZE]> {
        let mut bytes = Box::new([0; LOG_SIZE]);
        self.read(&mut *bytes);
        bytes
    }

    /// In ascending order, since a record's first word says that the others are there.
    fn read(&self, bytes: &mut [u8]) {
        for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(self.0.words()) {
            *bytes = word.load(Acquire).to_ne_bytes();
        }
    }

    /// For a new log.
    pub(super) fn wipe(&self) {
        zero(&self.0.words()[..LOG_SIZE / WORD]);
    }

    /// For a clean log that is to serve other launches.
    pub(super) fn forget_geometry(&self) {
        zero(&self.0.words()[Header::GEOMETRY.start / WORD..Header::GEOMETRY.end / WORD]);
    }

    /// Asks for the label only if the mirror is a file.
    pub(super) fn label(&self, label: impl FnOnce() -> Option<Label>) {
        let room = &self.0.words()[LOG_SIZE / WORD..];
        let Some(length) = room.first() else { return };
        length.store(0, Relaxed);
        let bytes = label().map(Label::encode).unwrap_or_default();
        for (word, bytes) in room.iter().zip(bytes.as_chunks().0) {
            word.store(u32::from_ne_bytes(*bytes), Relaxed);
        }
    }
}

fn zero(words: &[AtomicU32]) {
    words.iter().for_each(|word| word.store(0, Relaxed));
}

//! A device that is open for work.

use std::sync::{Arc, OnceLock};

use crate::{Clock, Device, Error};

/// Makes programs, buffers and queues, which work only with others of the same context. Clones are
/// the same context.
#[derive(Clone)]
pub struct Context {
    device: Arc<Device>,
    pub(crate) handle: Arc<opencl3::context::Context>,
    pub(crate) clock: Arc<OnceLock<Clock>>,
}

impl Context {
    pub fn new(device: &Device) -> Result<Self, Error> {
        let handle = opencl3::context::Context::from_device(&device.handle)?;
        Ok(Self {
            device: Arc::new(device.clone()),
            handle: Arc::new(handle),
            clock: Arc::default(),
        })
    }

    /// Opens the device that [`select`](crate::select) chooses.
    pub fn open(wanted: Option<&str>) -> Result<Self, Error> {
        Self::new(crate::select(&crate::devices()?, wanted)?)
    }

    pub fn device(&self) -> &Device {
        &self.device
    }
}

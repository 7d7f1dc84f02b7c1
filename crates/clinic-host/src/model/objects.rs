//! Contexts, queues, samplers and events.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use opencl_sys::*;

use super::Attachments;
use crate::driver::decode;
use crate::{ContextId, DeviceId, Driver, EventId, Held, QueueId, QueueRequest, Subject};

pub struct ContextRecord {
    pub devices: Vec<DeviceId>,
    pub attachments: Attachments,
}

/// A queue as the application asked for it. A tool may have added properties to the driver's queue.
pub struct QueueRecord {
    pub context: ContextId,
    pub device: DeviceId,
    /// As in [`QueueRequest`].
    pub list: Vec<u64>,
    properties: AtomicU64,
    pub attachments: Attachments,
}

pub struct SamplerRecord {
    pub attachments: Attachments,
}

pub struct EventRecord {
    /// `None` for a user event, or an imported one.
    pub queue: Option<QueueId>,
    /// As in [`crate::Enqueued`].
    pub(crate) replaced_event: Option<Held<EventId>>,
    pub attachments: Attachments,
}

impl ContextRecord {
    pub(super) fn describe(driver: &'static dyn Driver, id: ContextId) -> Self {
        let devices = driver.query(Subject::Context(id), CL_CONTEXT_DEVICES).unwrap_or_default();
        Self { devices: decode::handles(&devices), attachments: Attachments::default() }
    }
}

impl QueueRecord {
    pub(super) fn new(request: &QueueRequest) -> Self {
        Self {
            context: request.context,
            device: request.device,
            list: request.list.clone(),
            properties: request.properties.into(),
            attachments: Attachments::default(),
        }
    }

    pub(crate) fn describe(driver: &'static dyn Driver, id: QueueId) -> Option<Self> {
        let queue = Subject::Queue(id);
        Some(Self::new(&QueueRequest {
            context: driver.handle(queue, CL_QUEUE_CONTEXT)?,
            device: driver.handle(queue, CL_QUEUE_DEVICE)?,
            properties: driver.number(queue, CL_QUEUE_PROPERTIES)?,
            list: Vec::new(),
        }))
    }

    pub fn properties(&self) -> u64 {
        self.properties.load(Relaxed)
    }

    pub fn is_in_order(&self) -> bool {
        self.properties() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    pub(super) fn set_properties(&self, bits: u64, enables: bool) {
        match enables {
            true => self.properties.fetch_or(bits, Relaxed),
            false => self.properties.fetch_and(!bits, Relaxed),
        };
    }
}

impl EventRecord {
    pub(super) fn new(queue: Option<QueueId>, replaced_event: Option<Held<EventId>>) -> Self {
        Self { queue, replaced_event, attachments: Attachments::default() }
    }
}

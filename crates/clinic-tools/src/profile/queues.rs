//! Turns profiling on in the application's queues, and hides that from its queries.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use clinic_host::model::QueueRecord;
use clinic_host::{CallContext, Driver, Next, Query, QueueId, QueueRequest, Result, Subject, lock};
use opencl_sys::*;

/// The queues that were given profiling. Events outlive their queue's record, so a handle stays here
/// until the driver uses it again.
#[derive(Default)]
pub(super) struct Queues(Mutex<HashSet<QueueId>>);

impl Queues {
    /// Makes a queue with profiling or, failing that, as it was asked for.
    pub(super) fn create(
        &self,
        request: &QueueRequest,
        next: Next<QueueRequest, QueueId>,
    ) -> Result<QueueId> {
        if request.properties & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE) == 0 {
            let properties = request.properties | CL_QUEUE_PROFILING_ENABLE;
            if let Ok(queue) = next(&QueueRequest { properties, ..request.clone() }) {
                lock(&self.0).insert(queue);
                return Ok(queue);
            }
        }
        next(request).inspect(|queue| _ = lock(&self.0).remove(queue))
    }

    /// The answers that would show the added profiling.
    pub(super) fn answer(&self, cx: &CallContext, query: &Query) -> Option<Result<Vec<u8>>> {
        match (query.subject, query.name) {
            (Subject::Queue(queue), CL_QUEUE_PROPERTIES) => {
                let bits = disguised(cx, queue).and(cx.driver.number(query.subject, query.name))?;
                Some(Ok((bits & !CL_QUEUE_PROFILING_ENABLE).to_ne_bytes().into()))
            }
            (Subject::Queue(queue), CL_QUEUE_PROPERTIES_ARRAY) => {
                let queue = disguised(cx, queue)?;
                let list = queue.list.iter().flat_map(|word| word.to_ne_bytes());
                // A driver before OpenCL 3.0 refuses the query.
                Some(cx.driver.query(query.subject, query.name).map(|_| list.collect()))
            }
            (Subject::EventTimes(event), _) => {
                let queue: QueueId =
                    cx.driver.handle(Subject::Event(event), CL_EVENT_COMMAND_QUEUE)?;
                let is_disguised = match cx.model.get(queue) {
                    Some(_) => disguised(cx, queue).is_some(),
                    None => lock(&self.0).contains(&queue),
                };
                is_disguised.then_some(Err(CL_PROFILING_INFO_NOT_AVAILABLE))
            }
            _ => None,
        }
    }
}

pub(super) fn has_timestamps(driver: &'static dyn Driver, queue: QueueId) -> bool {
    let properties = driver.number(Subject::Queue(queue), CL_QUEUE_PROPERTIES);
    properties.is_some_and(|bits| bits & CL_QUEUE_PROFILING_ENABLE != 0)
}

/// The queue, if it has profiling that the application did not ask for.
fn disguised(cx: &CallContext, queue: QueueId) -> Option<Arc<QueueRecord>> {
    let is_asked_for = |record: &QueueRecord| record.properties() & CL_QUEUE_PROFILING_ENABLE != 0;
    cx.model.get(queue).filter(|record| !is_asked_for(record) && has_timestamps(cx.driver, queue))
}

//! Queues that time their commands, and look as the application asked for them.

use std::sync::Arc;

use clinic_host::model::QueueRecord;
use clinic_host::{CallContext, Driver, Next, Query, QueueId, QueueRequest, Result, Subject};
use opencl_sys::*;

/// Makes a queue with profiling or, failing that, as it was asked for.
pub(super) fn create(request: &QueueRequest, next: Next<QueueRequest, QueueId>) -> Result<QueueId> {
    if request.properties & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE) != 0 {
        return next(request);
    }
    let properties = request.properties | CL_QUEUE_PROFILING_ENABLE;
    next(&QueueRequest { properties, ..request.clone() }).or_else(|_| next(request))
}

pub(super) fn has_timestamps(driver: &'static dyn Driver, queue: QueueId) -> bool {
    let properties = driver.number(Subject::Queue(queue), CL_QUEUE_PROPERTIES);
    properties.is_some_and(|bits| bits & CL_QUEUE_PROFILING_ENABLE != 0)
}

/// The answers that would show the added profiling.
pub(super) fn answer(cx: &CallContext, query: &Query) -> Option<Result<Vec<u8>>> {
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
            let queue = cx.driver.handle(Subject::Event(event), CL_EVENT_COMMAND_QUEUE)?;
            disguised(cx, queue).map(|_| Err(CL_PROFILING_INFO_NOT_AVAILABLE))
        }
        _ => None,
    }
}

/// The queue, if it has profiling that the application did not ask for.
fn disguised(cx: &CallContext, queue: QueueId) -> Option<Arc<QueueRecord>> {
    let is_asked_for = |record: &QueueRecord| record.properties() & CL_QUEUE_PROFILING_ENABLE != 0;
    cx.model.get(queue).filter(|record| !is_asked_for(record) && has_timestamps(cx.driver, queue))
}

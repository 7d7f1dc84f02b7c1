//! Queues that measure their commands, and look as the application asked for them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use opencl_sys::*;

use crate::lock;

/// The queues that were asked for without profiling, by address, each with its list of properties.
/// An entry outlives its queue, until another queue has the address.
static DISGUISED: Mutex<BTreeMap<usize, Vec<cl_queue_properties>>> = Mutex::new(BTreeMap::new());

/// Makes a queue with profiling added to `bits`, or else as it was asked for. `list` is what the
/// application gave, if it gave a list.
pub(crate) fn create(
    bits: cl_command_queue_properties,
    list: &[cl_queue_properties],
    make: impl Fn(Option<cl_command_queue_properties>) -> cl_command_queue,
) -> cl_command_queue {
    let is_plain = bits & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE) == 0;
    let measuring = is_plain.then(|| make(Some(bits | CL_QUEUE_PROFILING_ENABLE)));
    if let Some(queue) = measuring.filter(|queue| !queue.is_null()) {
        lock(&DISGUISED).insert(queue.addr(), list.to_vec());
        return queue;
    }
    let queue = make(None);
    lock(&DISGUISED).remove(&queue.addr());
    queue
}

/// The application's list of properties, if the queue measures without having been asked to.
pub(crate) fn disguise(queue: cl_command_queue) -> Option<Vec<cl_queue_properties>> {
    lock(&DISGUISED).get(&queue.addr()).cloned()
}

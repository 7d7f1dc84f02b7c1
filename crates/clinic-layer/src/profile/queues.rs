//! Queues that measure their commands, and look as the application asked for them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use opencl_sys::*;

use crate::lock;

/// The queues that were asked for without profiling, by address. An entry ends with the application's
/// last reference, since the address may then go to a queue that is made past the layer.
static DISGUISED: Mutex<BTreeMap<usize, Disguise>> = Mutex::new(BTreeMap::new());

struct Disguise {
    properties: Vec<cl_queue_properties>,
    references: u32,
}

/// Makes a queue with profiling added to `bits`, or else as it was asked for. `list` is what the
/// application gave, if it gave a list.
pub(crate) fn create(
    bits: cl_command_queue_properties,
    list: &[cl_queue_properties],
    make: impl Fn(Option<cl_command_queue_properties>) -> cl_command_queue,
) -> cl_command_queue {
    let is_plain = bits & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE) == 0;
    let measuring = is_plain.then(|| make(Some(bits | CL_QUEUE_PROFILING_ENABLE)));
    let Some(queue) = measuring.filter(|queue| !queue.is_null()) else { return make(None) };
    lock(&DISGUISED).insert(queue.addr(), Disguise { properties: list.to_vec(), references: 1 });
    queue
}

pub(crate) fn retained(queue: cl_command_queue) {
    lock(&DISGUISED).entry(queue.addr()).and_modify(|disguise| disguise.references += 1);
}

pub(crate) fn released(queue: cl_command_queue) {
    let mut disguised = lock(&DISGUISED);
    match disguised.get_mut(&queue.addr()) {
        Some(Disguise { references: references @ 2.., .. }) => *references -= 1,
        _ => drop(disguised.remove(&queue.addr())),
    }
}

/// The application has itself turned profiling on or off.
pub(crate) fn reveal(queue: cl_command_queue) {
    lock(&DISGUISED).remove(&queue.addr());
}

/// The application's list of properties, if the queue measures without having been asked to.
pub(crate) fn disguise(queue: cl_command_queue) -> Option<Vec<cl_queue_properties>> {
    lock(&DISGUISED).get(&queue.addr()).map(|disguise| disguise.properties.clone())
}

//! The hooks for launches and maps, and the conversion that all enqueued commands share.

use std::ffi::c_void;
use std::ptr::null_mut;

use clinic_host::{
    Action, Call, Command, Dispatcher, Enqueued, FastPath, Held, Launch, Location, NdRange, Result,
    Storage,
};
use opencl_sys::*;

use super::transfers::in_image;
use super::{Refusal, Sizes, forward};
use crate::LAYER;
use crate::convert::{
    RawList, id, ids, list, pointer_result, pointers_to, raw, return_pointer, store, to_result,
    to_status, triple,
};

/// The last three arguments of every command.
#[derive(Clone, Copy)]
pub(super) struct Events(pub(super) cl_uint, pub(super) *const cl_event, pub(super) *mut cl_event);

hooks! { |on, next, pass|
    clEnqueueNDRangeKernel(queue: cl_command_queue, kernel: cl_kernel, dimensions: cl_uint, offset: Sizes, global: Sizes, local: Sizes, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for LAUNCHES | EVENTS => match on.launch_fast(id(queue), id(kernel), !event.is_null(), || to_result(pass())) {
            FastPath::Done => {
                LAYER.exit.register_after_a_launch();
                CL_SUCCESS
            }
            FastPath::Left(refusal) => {
                let refusal = Refusal::new(refusal);
                match nd_range(dimensions, [offset, global, local]) {
                    Some(range) => launch(on, queue, kernel, range, Events(count, waits, event), |launch, Events(count, waits, event)| {
                        let [offset, global, local] = pointers_to(&launch.range)?;
                        to_result(refusal.or(|| next(queue, raw(launch.kernel), launch.range.dimensions, offset, global, local, count, waits, event)))
                    }),
                    None => forward(on, Call::Malformed, || refusal.or(pass)),
                }
            }
        };
    clEnqueueTask(queue: cl_command_queue, kernel: cl_kernel, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for LAUNCHES | EVENTS => launch(on, queue, kernel, one_work_item(), Events(count, waits, event), |launch, Events(count, waits, event)| {
            to_result(next(queue, raw(launch.kernel), count, waits, event))
        });

    clEnqueueMapBuffer(queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool, flags: cl_map_flags, offset: usize, size: usize, count: cl_uint, waits: *const cl_event, event: *mut cl_event, status: *mut cl_int) -> *mut c_void,
        for TRANSFERS | EVENTS | WAITS => {
            let action = Action::Map { at: Location::linear(Storage::Buffer(id(buffer)), offset), size: [size, 1, 1], flags };
            return_pointer(enqueue(on, queue, blocks, action, Events(count, waits, event), |_, Events(count, waits, event)| {
                pointer_result(|status| next(queue, buffer, blocks, flags, offset, size, count, waits, event, status))
            }), status)
        };
    clEnqueueMapImage(queue: cl_command_queue, image: cl_mem, blocks: cl_bool, flags: cl_map_flags, origin: Sizes, region: Sizes, row: *mut usize, slice: *mut usize, count: cl_uint, waits: *const cl_event, event: *mut cl_event, status: *mut cl_int) -> *mut c_void,
        for TRANSFERS | EVENTS | WAITS => {
            let action = Action::Map { at: in_image(image, origin), size: triple(region), flags };
            return_pointer(enqueue(on, queue, blocks, action, Events(count, waits, event), |_, Events(count, waits, event)| {
                pointer_result(|status| next(queue, image, blocks, flags, origin, region, row, slice, count, waits, event, status))
            }), status)
        };
}

/// `next` gives the driver a command as the tools have left it, and returns the address of a mapping.
pub(super) unsafe fn enqueue(
    on: &Dispatcher,
    queue: cl_command_queue,
    blocks: cl_bool,
    action: Action,
    Events(count, waits, event): Events,
    next: impl Fn(&Action, Events) -> Result<*mut c_void>,
) -> Result<*mut c_void> {
    // SAFETY: the application's list.
    let given = unsafe { ids(count, waits) };
    let is_malformed = given.is_none();
    let pass = |command: &Command| {
        let (list, mut own) = (RawList::new(&command.waits), null_mut());
        // If the count and the pointer disagree, the driver gets both as given and chooses the status. But it
        // may accept a count of 0 with a pointer, and must then still get the events that a tool has added.
        let is_passed_as_given = is_malformed && (count > 0 || command.waits.is_empty());
        let (count, waits) =
            if is_passed_as_given { (count, waits) } else { (list.count(), list.pointer()) };
        let place = if command.wants_event { &raw mut own } else { null_mut() };
        let mapping = id(next(&command.action, Events(count, waits, place))?);
        let event = (!own.is_null()).then(|| Held::adopt(on.context().driver, id(own)));
        Ok(Enqueued { event, replaced_event: None, mapping })
    };
    let (is_blocking, wants_event) = (blocks != CL_FALSE, !event.is_null());
    let waits = given.unwrap_or_default();
    let command = Command { queue: id(queue), action, waits, is_blocking, wants_event };
    let enqueued = on.enqueue(&command, &pass)?;
    LAYER.exit.register_after(&command.action);
    if let Some(held) = enqueued.event {
        // SAFETY: the application's place for the event.
        unsafe { store(event, raw(held.hand_over())) };
    }
    Ok(raw(enqueued.mapping))
}

#[inline(never)]
unsafe fn launch(
    on: &Dispatcher,
    queue: cl_command_queue,
    kernel: cl_kernel,
    range: NdRange,
    events: Events,
    next: impl Fn(&Launch, Events) -> Result<()>,
) -> cl_int {
    let action = Action::Launch(Launch { kernel: id(kernel), range });
    let next = |action: &Action, events| match action {
        Action::Launch(launch) => next(launch, events).map(|()| null_mut()),
        _ => Err(CL_INVALID_OPERATION),
    };
    // SAFETY: the application's events.
    to_status(unsafe { enqueue(on, queue, CL_FALSE, action, events, next) })
}

#[inline(never)]
unsafe fn nd_range(dimensions: cl_uint, lists: [Sizes; 3]) -> Option<NdRange> {
    (1..=3).contains(&dimensions).then(|| {
        // SAFETY: each of the application's lists is null, or has a size for each dimension.
        let read =
            |sizes| unsafe { list(dimensions as usize, sizes) }.into_iter().flatten().collect();
        let [offset, global, local] = lists.map(read);
        NdRange { dimensions, offset, global, local }
    })
}

fn one_work_item() -> NdRange {
    let [offset, global, local] = [0, 1, 1].map(|size| [size][..].into());
    NdRange { dimensions: 1, offset, global, local }
}

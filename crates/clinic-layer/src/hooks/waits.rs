//! Events, and the calls that order commands or wait for them.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use clinic_host::{Call, Dispatcher, Enqueued, EventId, Held, Reply};
use opencl_sys::*;

use super::commands::Events;
use super::objects::{release, retain};
use super::{create, record};
use crate::callbacks::{EventCallback, set_on_event};
use crate::convert::{id, ids, to_result};

hooks! { |on, next, pass|
    clCreateUserEvent(context: cl_context, status: *mut cl_int) -> cl_event,
        for EVENTS => create::<EventId>(on, Call::CreateUserEvent(id(context)), status, |status| next(context, status));
    clSetUserEventStatus(event: cl_event, status: cl_int) -> cl_int,
        for EVENTS => record(on, Call::SetUserEvent { event: id(event), status }, pass());
    clRetainEvent(event: cl_event) -> cl_int, for EVENTS => retain::<EventId>(on, event, pass);
    clReleaseEvent(event: cl_event) -> cl_int, for EVENTS => release::<EventId>(on, event, pass);
    clSetEventCallback(event: cl_event, status: cl_int, callback: EventCallback, data: *mut c_void) -> cl_int,
        for QUEUES | MEMORY | LAUNCHES | TRANSFERS | EVENTS | WAITS => set_on_event(id(event), callback, data, |relay, own| next(event, status, relay, own));

    clEnqueueMarkerWithWaitList(queue: cl_command_queue, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for EVENTS => marker(on, queue, false, Events(count, waits, event), pass());
    clEnqueueBarrierWithWaitList(queue: cl_command_queue, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for EVENTS => marker(on, queue, true, Events(count, waits, event), pass());
    clEnqueueMarker(queue: cl_command_queue, event: *mut cl_event) -> cl_int,
        for EVENTS => marker(on, queue, false, Events(0, null(), event), pass());
    clEnqueueBarrier(queue: cl_command_queue) -> cl_int,
        for EVENTS => marker(on, queue, true, Events(0, null(), null_mut()), pass());
    clEnqueueWaitForEvents(queue: cl_command_queue, count: cl_uint, waits: *const cl_event) -> cl_int,
        for EVENTS => marker(on, queue, true, Events(count, waits, null_mut()), pass());

    clFlush(queue: cl_command_queue) -> cl_int, for WAITS => record(on, Call::Flush(id(queue)), pass());
    clFinish(queue: cl_command_queue) -> cl_int, for WAITS => record(on, Call::Finish(id(queue)), pass());
    clWaitForEvents(count: cl_uint, events: *const cl_event) -> cl_int,
        for WAITS => record(on, Call::Wait(&ids(count, events).unwrap_or_default()), pass());
}

/// After the driver has answered with `status`.
unsafe fn marker(
    on: &Dispatcher,
    queue: cl_command_queue,
    is_barrier: bool,
    Events(count, waits, event): Events,
    status: cl_int,
) -> cl_int {
    // SAFETY: the application's list, and its place for the event, which a success has filled.
    let (waits, event) = unsafe {
        (&ids(count, waits).unwrap_or_default(), event.as_ref().filter(|_| status == CL_SUCCESS))
    };
    let event = event.map(|&event| Held::adopt(on.context().driver, id(event)));
    let enqueued = Enqueued { event, ..Enqueued::default() };
    let result = to_result(status).map(|()| Reply::Enqueued(&enqueued));
    on.record(&Call::Marker { queue: id(queue), waits, is_barrier }, result);
    enqueued.event.map(Held::hand_over);
    status
}

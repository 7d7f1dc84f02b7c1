//! Events, and the calls that order commands or wait for them.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use clinic_host::{Call, Dispatcher, Enqueued, EventId, Held, MemoryId, Reply};
use opencl_sys::*;

use super::commands::Events;
use super::{create, forward, release, retain};
use crate::callbacks::{EventCallback, set_on_event};
use crate::convert::{id, ids, to_result};

type NativeKernel = Option<unsafe extern "C" fn(*mut c_void)>;

hooks! { |on, next, pass|
    clCreateUserEvent(context: cl_context, status: *mut cl_int) -> cl_event,
        for EVENTS => create::<EventId>(on, Call::CreateUserEvent(id(context)), status, |status| next(context, status));
    clCreateEventFromGLsyncKHR(context: cl_context, sync: cl_GLsync, status: *mut cl_int) -> cl_event,
        for EVENTS => create::<EventId>(on, Call::ImportEvent(id(context)), status, |status| next(context, sync, status));
    clCreateEventFromEGLSyncKHR(context: cl_context, sync: *mut c_void, display: *mut c_void, status: *mut cl_int) -> cl_event,
        for EVENTS => create::<EventId>(on, Call::ImportEvent(id(context)), status, |status| next(context, sync, display, status));
    clSetUserEventStatus(event: cl_event, status: cl_int) -> cl_int,
        for EVENTS => forward(on, Call::SetUserEvent { event: id(event), status }, pass);
    clRetainEvent(event: cl_event) -> cl_int, for EVENTS => retain::<EventId>(on, event, pass);
    clReleaseEvent(event: cl_event) -> cl_int, for EVENTS => release::<EventId>(on, event, pass);
    clSetEventCallback(event: cl_event, status: cl_int, callback: EventCallback, data: *mut c_void) -> cl_int,
        for QUEUES | MEMORY | LAUNCHES | TRANSFERS | EVENTS | WAITS => forward(on, Call::SetCallback { event: id(event), status }, || {
            set_on_event(id(event), callback, data, |relay, own| next(event, status, relay, own))
        });

    clEnqueueMarkerWithWaitList(queue: cl_command_queue, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for EVENTS | WAITS => marker(on, queue, false, Events(count, waits, event), pass);
    clEnqueueBarrierWithWaitList(queue: cl_command_queue, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for EVENTS | WAITS => marker(on, queue, true, Events(count, waits, event), pass);
    clEnqueueMarker(queue: cl_command_queue, event: *mut cl_event) -> cl_int,
        for EVENTS | WAITS => marker(on, queue, false, Events(0, null(), event), pass);
    clEnqueueBarrier(queue: cl_command_queue) -> cl_int,
        for EVENTS | WAITS => marker(on, queue, true, Events(0, null(), null_mut()), pass);
    clEnqueueWaitForEvents(queue: cl_command_queue, count: cl_uint, waits: *const cl_event) -> cl_int,
        for EVENTS | WAITS => marker(on, queue, true, Events(count, waits, null_mut()), pass);

    clEnqueueNativeKernel(queue: cl_command_queue, function: NativeKernel, arguments: *mut c_void, size: usize, length: cl_uint, memories: *const cl_mem, places: *mut *const c_void, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for TRANSFERS | EVENTS => other_command(on, queue, ids(length, memories), Events(count, waits, event), pass);
    clEnqueueSVMMigrateMem(queue: cl_command_queue, length: cl_uint, pointers: *mut *const c_void, sizes: *const usize, flags: cl_mem_migration_flags, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for TRANSFERS | EVENTS => other_command(on, queue, None, Events(count, waits, event), pass);
    clEnqueueAcquireGLObjects(queue: cl_command_queue, length: cl_uint, memories: *const cl_mem, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for TRANSFERS | EVENTS => other_command(on, queue, ids(length, memories), Events(count, waits, event), pass);
    clEnqueueReleaseGLObjects(queue: cl_command_queue, length: cl_uint, memories: *const cl_mem, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for TRANSFERS | EVENTS => other_command(on, queue, ids(length, memories), Events(count, waits, event), pass);
    clEnqueueAcquireEGLObjectsKHR(queue: cl_command_queue, length: cl_uint, memories: *const cl_mem, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for TRANSFERS | EVENTS => other_command(on, queue, ids(length, memories), Events(count, waits, event), pass);
    clEnqueueReleaseEGLObjectsKHR(queue: cl_command_queue, length: cl_uint, memories: *const cl_mem, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for TRANSFERS | EVENTS => other_command(on, queue, ids(length, memories), Events(count, waits, event), pass);

    clFlush(queue: cl_command_queue) -> cl_int, for WAITS => forward(on, Call::Flush(id(queue)), pass);
    clFinish(queue: cl_command_queue) -> cl_int, for WAITS => forward(on, Call::Finish(id(queue)), pass);
    clWaitForEvents(count: cl_uint, events: *const cl_event) -> cl_int,
        for WAITS => forward(on, Call::Wait(&ids(count, events).unwrap_or_default()), pass);
}

unsafe fn marker(
    on: &Dispatcher,
    queue: cl_command_queue,
    is_barrier: bool,
    Events(count, waits, event): Events,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    // SAFETY: the application's list, and its place for the event.
    unsafe {
        let waits = &ids(count, waits).unwrap_or_default();
        pass_command(on, &Call::Marker { queue: id(queue), waits, is_barrier }, event, pass)
    }
}

pub(super) unsafe fn other_command(
    on: &Dispatcher,
    queue: cl_command_queue,
    memories: Option<Vec<MemoryId>>,
    Events(count, waits, event): Events,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    // SAFETY: the application's list, and its place for the event.
    unsafe {
        let (waits, memories) =
            (&ids(count, waits).unwrap_or_default(), &memories.unwrap_or_default());
        pass_command(on, &Call::OtherCommand { queue: id(queue), waits, memories }, event, pass)
    }
}

/// For a command that no tool can change.
unsafe fn pass_command(
    on: &Dispatcher,
    call: &Call,
    event: *mut cl_event,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    if let Err(refusal) = on.admit(call) {
        return refusal;
    }
    let status = pass();
    // SAFETY: the application's place for the event, which a success has filled.
    let event = unsafe { event.as_ref() }.filter(|_| status == CL_SUCCESS);
    let event = event.map(|&event| Held::adopt(on.context().driver, id(event)));
    let enqueued = Enqueued { event, ..Enqueued::default() };
    on.record(call, to_result(status).map(|()| Reply::Enqueued(&enqueued)));
    enqueued.event.map(Held::hand_over);
    status
}

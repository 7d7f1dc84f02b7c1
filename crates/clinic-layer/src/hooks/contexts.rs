//! The hooks that create, retain and release devices, contexts and queues.

use std::ffi::c_void;

use clinic_host::{
    Call, ContextDevices, ContextId, ContextRequest, Dispatcher, Held, Object, QueueId,
    QueueRequest, Result,
};
use opencl_sys::*;

use super::{forward, release, retain};
use crate::callbacks::{MessageCallback, ObjectCallback, set_destructor};
use crate::convert::{id, ids, pointer_result, raw, return_pointer, store};
use crate::table::Table;

hooks! { |on, next, pass|
    clCreateSubDevices(device: cl_device_id, properties: *const cl_device_partition_property, room: cl_uint, devices: *mut cl_device_id, count: *mut cl_uint) -> cl_int,
        for DEVICES => forward(on, Call::Other(&[]), pass);
    clRetainDevice(device: cl_device_id) -> cl_int, for DEVICES => forward(on, Call::Other(&[]), pass);
    clReleaseDevice(device: cl_device_id) -> cl_int, for DEVICES => forward(on, Call::Other(&[]), pass);
    clUnloadPlatformCompiler(platform: cl_platform_id) -> cl_int, for DEVICES => forward(on, Call::Other(&[]), pass);

    clCreateContext(properties: *const cl_context_properties, count: cl_uint, devices: *const cl_device_id, notify: MessageCallback, data: *mut c_void, status: *mut cl_int) -> cl_context,
        for CONTEXTS => create_context(on, properties, ContextDevices::Listed(ids(count, devices).unwrap_or_default()), notify, data, status, |properties, notify, data, status| {
            next(properties, count, devices, notify, data, status)
        });
    clCreateContextFromType(properties: *const cl_context_properties, kind: cl_device_type, notify: MessageCallback, data: *mut c_void, status: *mut cl_int) -> cl_context,
        for CONTEXTS => create_context(on, properties, ContextDevices::OfType(kind), notify, data, status, |properties, notify, data, status| {
            next(properties, kind, notify, data, status)
        });
    clRetainContext(context: cl_context) -> cl_int, for CONTEXTS => retain::<ContextId>(on, context, pass);
    clReleaseContext(context: cl_context) -> cl_int, for CONTEXTS | WAITS => release::<ContextId>(on, context, pass);
    clSetContextDestructorCallback(context: cl_context, callback: ObjectCallback, data: *mut c_void) -> cl_int,
        for CONTEXTS | WAITS => forward(on, Call::Other(&[Object::Context(id(context))]), || {
            set_destructor(callback, data, |relay, own| next(context, relay, own))
        });

    clCreateCommandQueue(context: cl_context, device: cl_device_id, properties: cl_command_queue_properties, status: *mut cl_int) -> cl_command_queue,
        for QUEUES => {
            let request = QueueRequest { context: id(context), device: id(device), properties, list: Vec::new() };
            create_queue(on, &request, status, |properties, status| next(context, device, properties, status))
        };
    clCreateCommandQueueWithProperties(context: cl_context, device: cl_device_id, list: *const cl_queue_properties, status: *mut cl_int) -> cl_command_queue,
        for QUEUES => create_queue_from_list(on, context, device, list, status, next);
    clRetainCommandQueue(queue: cl_command_queue) -> cl_int, for QUEUES => retain::<QueueId>(on, queue, pass);
    clReleaseCommandQueue(queue: cl_command_queue) -> cl_int, for QUEUES | WAITS => release::<QueueId>(on, queue, pass);
    clSetCommandQueueProperty(queue: cl_command_queue, bits: cl_command_queue_properties, enables: cl_bool, old: *mut cl_command_queue_properties) -> cl_int,
        for QUEUES => set_queue_properties(on, id(queue), bits, enables != CL_FALSE, old, pass);
    clSetDefaultDeviceCommandQueue(context: cl_context, device: cl_device_id, queue: cl_command_queue) -> cl_int,
        for QUEUES => forward(on, Call::Other(&[Object::Context(id(context)), Object::Queue(id(queue))]), pass);
}

/// A list of properties with its final 0, or nothing if it is null.
unsafe fn property_list<'a, T: Default + PartialEq>(given: *const T) -> &'a [T] {
    // SAFETY: a list of properties is null, or pairs up to a 0.
    unsafe {
        let end = || (0..).step_by(2).find(|&index| *given.add(index) == T::default()).unwrap_or(0);
        if given.is_null() { &[] } else { std::slice::from_raw_parts(given, end() + 1) }
    }
}

/// `next` makes a context of the application's own `devices`.
unsafe fn create_context(
    on: &Dispatcher,
    given: *const cl_context_properties,
    devices: ContextDevices,
    notify: MessageCallback,
    data: *mut c_void,
    status: *mut cl_int,
    next: impl Fn(*const cl_context_properties, MessageCallback, *mut c_void, *mut cl_int) -> cl_context,
) -> cl_context {
    // SAFETY: the application's list.
    let properties = unsafe { property_list(given) }.as_chunks().0.to_vec();
    let own = ContextRequest { properties, devices };
    let pass = |request: &ContextRequest| -> Result<ContextId> {
        let changed = [request.properties.as_flattened(), &[0]].concat();
        let properties =
            if request.properties == own.properties { given } else { changed.as_ptr() };
        match (&request.devices, Table::behind(on.context().driver)) {
            (devices, _) if *devices == own.devices => {
                pointer_result(|status| next(properties, notify, data, status))
                    .map(|context| id(context))
            }
            (ContextDevices::Listed(devices), Some(table)) => {
                // SAFETY: the list ends in 0, and the callback is the application's, with its own data.
                unsafe { table.create_context(properties, devices, notify, data) }
                    .map(Held::hand_over)
            }
            _ => Err(CL_INVALID_OPERATION),
        }
    };
    // SAFETY: the application's place for the status.
    unsafe { return_pointer(on.create_context(&own, &pass).map(raw), status) }
}

/// `next` takes the bits of the properties, and a place for the status.
unsafe fn create_queue(
    on: &Dispatcher,
    request: &QueueRequest,
    status: *mut cl_int,
    next: impl Fn(u64, *mut cl_int) -> cl_command_queue,
) -> cl_command_queue {
    let pass = |request: &QueueRequest| -> Result<QueueId> {
        pointer_result(|status| next(request.properties, status)).map(|queue| id(queue))
    };
    // SAFETY: the application's place for the status.
    unsafe { return_pointer(on.create_queue(request, &pass).map(raw), status) }
}

pub(super) unsafe fn create_queue_from_list(
    on: &Dispatcher,
    context: cl_context,
    device: cl_device_id,
    given: *const cl_queue_properties,
    status: *mut cl_int,
    next: impl Fn(cl_context, cl_device_id, *const cl_queue_properties, *mut cl_int) -> cl_command_queue,
) -> cl_command_queue {
    const KEY: u64 = CL_QUEUE_PROPERTIES as u64;
    // SAFETY: the application's list.
    let list = unsafe { property_list(given) };
    let pairs = list.as_chunks::<2>().0;
    let own = pairs.iter().position(|&[key, _]| key == KEY);
    let properties = own.map_or(0, |own| pairs[own][1]);
    let next = |bits, status| {
        let others = pairs.iter().enumerate().filter(|&(index, _)| Some(index) != own);
        let changed = Vec::from_iter(others.flat_map(|(_, &pair)| pair).chain([KEY, bits, 0]));
        next(context, device, if bits == properties { given } else { changed.as_ptr() }, status)
    };
    let request =
        QueueRequest { context: id(context), device: id(device), properties, list: list.to_vec() };
    // SAFETY: the application's place for the status.
    unsafe { create_queue(on, &request, status, next) }
}

unsafe fn set_queue_properties(
    on: &Dispatcher,
    queue: QueueId,
    bits: u64,
    enables: bool,
    old: *mut u64,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    forward(on, Call::SetQueueProperties { queue, bits, enables }, || {
        let status = pass();
        // The driver would tell of the properties that a tool has added.
        if let Some(known) = on.context().model.get(queue).filter(|_| status == CL_SUCCESS) {
            // SAFETY: the application's place for the bits.
            unsafe { store(old, known.properties()) };
        }
        status
    })
}

//! Queues and events, which must not show that the layer measures or copies.
//!
//! Each function has the contract of the OpenCL function that it hooks.

use std::ffi::c_void;

use opencl_sys::*;

use super::waiting;
use crate::driver::Driver;
use crate::info::Answer;
use crate::objects::handle;
use crate::profile::queues;
use crate::{capture, profile, route, sanitize, settle, tell};

pub(super) unsafe fn create(
    driver: &Driver,
    context: cl_context,
    device: cl_device_id,
    bits: cl_command_queue_properties,
    status: *mut cl_int,
) -> cl_command_queue {
    queues::create(bits, &[], |changed| {
        // SAFETY: the application's arguments, with at most one more bit.
        unsafe { driver.clCreateCommandQueue(context, device, changed.unwrap_or(bits), status) }
    })
}

pub(super) unsafe fn create_with_list(
    driver: &Driver,
    context: cl_context,
    device: cl_device_id,
    properties: *const cl_queue_properties,
    status: *mut cl_int,
) -> cl_command_queue {
    // SAFETY: the application's arguments, or a list like its own.
    unsafe {
        create_from_list(properties, |properties| {
            driver.clCreateCommandQueueWithProperties(context, device, properties, status)
        })
    }
}

pub(super) unsafe fn create_from_list(
    properties: *const cl_queue_properties,
    make: impl Fn(*const cl_queue_properties) -> cl_command_queue,
) -> cl_command_queue {
    // SAFETY: a list of properties is null, or pairs up to a 0.
    let list = unsafe {
        let end = || (0..).step_by(2).find(|&index| *properties.add(index) == 0).unwrap_or(0);
        if properties.is_null() { &[] } else { std::slice::from_raw_parts(properties, end() + 1) }
    };
    let key = cl_queue_properties::from(CL_QUEUE_PROPERTIES);
    let pairs = list.as_chunks::<2>().0;
    let own = pairs.iter().position(|pair| pair[0] == key);
    queues::create(own.map_or(0, |own| pairs[own][1]), list, |changed| {
        let others = pairs
            .iter()
            .enumerate()
            .filter(|&(index, _)| Some(index) != own)
            .flat_map(|(_, it)| *it);
        let changed = changed.map(|bits| Vec::from_iter(others.chain([key, bits, 0])));
        make(changed.as_ref().map_or(properties, Vec::as_ptr))
    })
}

pub(super) unsafe fn retain(driver: &Driver, queue: cl_command_queue) -> cl_int {
    queues::retained(queue);
    // SAFETY: the application's argument, unchanged.
    unsafe { driver.clRetainCommandQueue(queue) }
}

pub(super) unsafe fn release(driver: &Driver, queue: cl_command_queue) -> cl_int {
    queues::released(queue);
    // SAFETY: the application's argument, unchanged.
    unsafe { waiting::release_queue(driver, queue) }
}

pub(super) unsafe fn set_property(
    driver: &Driver,
    queue: cl_command_queue,
    bits: cl_command_queue_properties,
    enables: cl_bool,
    old: *mut cl_command_queue_properties,
) -> cl_int {
    // SAFETY: the application's arguments, unchanged. `old` is null or a place for the bits.
    unsafe {
        let status = driver.clSetCommandQueueProperty(queue, bits, enables, old);
        if status == CL_SUCCESS && queues::disguise(queue).is_some() {
            old.as_mut().into_iter().for_each(|old| *old &= !CL_QUEUE_PROFILING_ENABLE);
            if bits & CL_QUEUE_PROFILING_ENABLE != 0 {
                queues::reveal(queue);
            }
        }
        status
    }
}

pub(super) unsafe fn info(
    driver: &Driver,
    queue: cl_command_queue,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    // SAFETY: the application's arguments, unchanged.
    unsafe {
        let answer = Answer::new(size, value, size_ret);
        let is_known = || {
            driver.clGetCommandQueueInfo(queue, name, 0, std::ptr::null_mut(), &mut 0) == CL_SUCCESS
        };
        match (name, queues::disguise(queue)) {
            (CL_QUEUE_PROPERTIES, Some(_)) if let Some(bits) = driver.queue_number(queue, name) => {
                answer.bytes(&(bits & !CL_QUEUE_PROFILING_ENABLE).to_ne_bytes())
            }
            (CL_QUEUE_PROPERTIES_ARRAY, Some(list)) if is_known() => {
                answer.bytes(&Vec::from_iter(list.iter().flat_map(|word| word.to_ne_bytes())))
            }
            _ => driver.clGetCommandQueueInfo(queue, name, size, value, size_ret),
        }
    }
}

pub(super) unsafe fn event_info(
    driver: &Driver,
    event: cl_event,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let is_held = || profile::holds(event) || capture::behind(event).is_some();
    // SAFETY: the application's arguments, or the launch's event that its own stands for.
    unsafe {
        match name {
            CL_EVENT_REFERENCE_COUNT
                if is_held()
                    && let Some(count) = driver.event_number(event, name) =>
            {
                Answer::new(size, value, size_ret).bytes(&(count as cl_uint - 1).to_ne_bytes())
            }
            CL_EVENT_COMMAND_TYPE if let Some(launch) = capture::behind(event) => {
                driver.clGetEventInfo(launch, name, size, value, size_ret)
            }
            CL_EVENT_COMMAND_EXECUTION_STATUS if !value.is_null() => {
                let status = driver.clGetEventInfo(event, name, size, value, size_ret);
                if status == CL_SUCCESS && value.cast::<cl_int>().read_unaligned() <= CL_COMPLETE {
                    settle::after_poll();
                }
                status
            }
            _ => driver.clGetEventInfo(event, name, size, value, size_ret),
        }
    }
}

pub(super) unsafe fn event_time(
    driver: &Driver,
    event: cl_event,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let event = capture::behind(event).unwrap_or(event);
    let queue = driver.event_number(event, CL_EVENT_COMMAND_QUEUE).map(handle);
    if queue.and_then(queues::disguise).is_some() {
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    }
    // SAFETY: as for `event_info`.
    let status = unsafe { driver.clGetEventProfilingInfo(event, name, size, value, size_ret) };
    // Only a command that has ended has times.
    if status == CL_SUCCESS {
        tell::guarded(sanitize::collect);
    }
    status
}

pub(super) unsafe fn create_gate(
    driver: &Driver,
    context: cl_context,
    status: *mut cl_int,
) -> cl_event {
    // SAFETY: the application's arguments, unchanged.
    let event = unsafe { driver.clCreateUserEvent(context, status) };
    capture::count_gates((!event.is_null()).into());
    event
}

pub(super) unsafe fn open_gate(driver: &Driver, event: cl_event, outcome: cl_int) -> cl_int {
    // SAFETY: the application's arguments, unchanged. The driver may run its callbacks.
    let status = route::leave(|| unsafe { driver.clSetUserEventStatus(event, outcome) });
    capture::count_gates(-isize::from(status == CL_SUCCESS));
    status
}

//! Arguments and launches, which are hooked only if something watches them.
//!
//! Each function has the contract of the OpenCL function that it hooks.

use std::ffi::c_void;

use opencl_sys::*;

use super::FreeCallback;
use super::building::list;
use crate::bindings::{self, Binding, SetPointer};
use crate::driver::{self, Driver};
use crate::launch::Launch;

unsafe fn bytes(value: *const c_void, size: usize) -> Option<Box<[u8]>> {
    // SAFETY: the driver has accepted the value, so it is null or has this size.
    (!value.is_null()).then(|| unsafe { std::slice::from_raw_parts(value.cast(), size) }.into())
}

pub(super) unsafe fn set_argument(
    driver: &Driver,
    kernel: cl_kernel,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> cl_int {
    // SAFETY: the application's arguments, unchanged.
    unsafe {
        let status = driver.clSetKernelArg(kernel, index, size, value);
        if status == CL_SUCCESS {
            bindings::bind(kernel, Binding::Argument { index, size, value: bytes(value, size) });
        }
        status
    }
}

pub(super) unsafe fn set_pointer(
    driver: &Driver,
    kernel: cl_kernel,
    index: cl_uint,
    pointer: *const c_void,
) -> cl_int {
    let setter = driver.0.clSetKernelArgSVMPointer;
    // SAFETY: the application's arguments, unchanged.
    setter.map_or(CL_INVALID_OPERATION, |it| unsafe { set_pointer_by(it, kernel, index, pointer) })
}

pub(super) unsafe fn set_pointer_by(
    setter: SetPointer,
    kernel: cl_kernel,
    index: cl_uint,
    pointer: *const c_void,
) -> cl_int {
    // SAFETY: the application's arguments, unchanged.
    let status = unsafe { setter(kernel, index, pointer) };
    if status == CL_SUCCESS {
        let address = pointer.expose_provenance();
        bindings::bind(kernel, Binding::Pointer { index, address, setter });
    }
    status
}

pub(super) unsafe fn set_information(
    driver: &Driver,
    kernel: cl_kernel,
    name: cl_uint,
    size: usize,
    value: *const c_void,
) -> cl_int {
    // SAFETY: the application's arguments, unchanged.
    unsafe {
        let status = driver.clSetKernelExecInfo(kernel, name, size, value);
        if status == CL_SUCCESS {
            bindings::bind(
                kernel,
                Binding::Information { name, value: bytes(value, size).unwrap_or_default() },
            );
        }
        status
    }
}

pub(super) unsafe fn allocate(
    driver: &Driver,
    context: cl_context,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> *mut c_void {
    // SAFETY: the application's arguments, unchanged.
    allocated(unsafe { driver.clSVMAlloc(context, flags, size, alignment) }, size)
}

pub(super) fn allocated(pointer: *mut c_void, size: usize) -> *mut c_void {
    if !pointer.is_null() {
        bindings::allocated(pointer.addr(), size);
    }
    pointer
}

pub(super) unsafe fn free(driver: &Driver, context: cl_context, pointer: *mut c_void) {
    bindings::freed(pointer.addr());
    // SAFETY: the application's arguments, unchanged.
    unsafe { driver.clSVMFree(context, pointer) }
}

#[allow(clippy::too_many_arguments)]
pub(super) unsafe fn free_later(
    driver: &Driver,
    queue: cl_command_queue,
    length: cl_uint,
    pointers: *mut *mut c_void,
    callback: FreeCallback,
    data: *mut c_void,
    count: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application's arguments, unchanged.
    unsafe {
        list(length, pointers).into_iter().flatten().for_each(|it| bindings::freed(it.addr()));
        driver.clEnqueueSVMFree(queue, length, pointers, callback, data, count, events, event)
    }
}

#[allow(clippy::too_many_arguments)]
pub(super) unsafe fn range(
    driver: &'static Driver,
    queue: cl_command_queue,
    kernel: cl_kernel,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    count: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application's arguments, or the layer's in their place. A call whose arguments
    // contradict each other goes to the driver, which knows what to answer.
    unsafe {
        let enqueue = |kernel, count, events, event| {
            driver.clEnqueueNDRangeKernel(
                queue, kernel, dimensions, offset, global, local, count, events, event,
            )
        };
        let Some(waits) = list(count, events).filter(|_| (1..=3).contains(&dimensions)) else {
            return enqueue(kernel, count, events, event);
        };
        let shape = [offset, global, local]
            .map(|sizes| list(dimensions, sizes).unwrap_or_default().to_vec());
        let launch = Launch { queue, kernel, shape, waits, event: event.as_mut() };
        launch.start(driver, &|kernel, waits, event| {
            enqueue(kernel, waits.len() as cl_uint, driver::list(waits), event)
        })
    }
}

pub(super) unsafe fn task(
    driver: &'static Driver,
    queue: cl_command_queue,
    kernel: cl_kernel,
    count: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: as for `range`.
    unsafe {
        let Some(waits) = list(count, events) else {
            return driver.clEnqueueTask(queue, kernel, count, events, event);
        };
        let launch = Launch {
            queue,
            kernel,
            shape: [vec![0], vec![1], vec![1]],
            waits,
            event: event.as_mut(),
        };
        launch.start(driver, &|kernel, waits, event| {
            driver.clEnqueueTask(queue, kernel, waits.len() as cl_uint, driver::list(waits), event)
        })
    }
}

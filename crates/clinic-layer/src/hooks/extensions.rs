//! The functions of extensions, which are in no table: the application asks for their addresses.
//!
//! It is given a hook in place of each one that matters. A C function carries no state, so every
//! hook exists a few times, once for each driver that has the function.

use std::ffi::{CStr, c_char, c_void};
use std::sync::{Once, OnceLock};

use opencl_sys::*;

use super::building::list;
use super::transfers::{transfer, work};
use super::{Sizes, launching, queue};
use crate::driver::Driver;
use crate::{bindings, capture, profile, route, sanitize, settle};

/// Has the contract of `clGetExtensionFunctionAddressForPlatform`.
pub(super) unsafe fn of_platform(
    driver: &'static Driver,
    platform: cl_platform_id,
    name: *const c_char,
) -> *mut c_void {
    // SAFETY: the application's arguments, unchanged.
    unsafe {
        replace(driver, name, driver.clGetExtensionFunctionAddressForPlatform(platform, name))
    }
}

/// Has the contract of `clGetExtensionFunctionAddress`.
pub(super) unsafe fn of_any(driver: &'static Driver, name: *const c_char) -> *mut c_void {
    // SAFETY: the application's argument, unchanged.
    unsafe { replace(driver, name, driver.clGetExtensionFunctionAddress(name)) }
}

/// # Safety
/// `function` must be null, or the driver's function with this name.
unsafe fn replace(
    driver: &'static Driver,
    name: *const c_char,
    function: *mut c_void,
) -> *mut c_void {
    if function.is_null() {
        return function;
    }
    // SAFETY: the driver has read the name.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    if name == "clCommandNDRangeKernelKHR" && capture::is_on() {
        static ONCE: Once = Once::new();
        ONCE.call_once(capture::warn_of_command_buffers);
    }
    // SAFETY: the caller vouches for it.
    unsafe { hook_for(driver, &name, function) }.unwrap_or_else(|| {
        if name.starts_with("clSetKernel") {
            bindings::distrust();
        }
        function
    })
}

/// In each body, `$next` is the driver's own function.
macro_rules! extensions {
    ($driver:ident, $next:ident; $($($name:ident)|+ ($($parameter:ident: $ty:ty),*) -> $result:ty, if $is_wanted:expr => $body:expr;)+) => {
        /// # Safety
        /// `function` must be the driver's function with this name.
        unsafe fn hook_for(driver: &'static Driver, name: &str, function: *mut c_void) -> Option<*mut c_void> {
            $(if [$(stringify!($name)),+].contains(&name) && $is_wanted {
                type Function = unsafe extern "C" fn($($ty),*) -> $result;
                static SLOTS: [OnceLock<(&Driver, Function)>; 8] = [const { OnceLock::new() }; _];
                unsafe extern "C" fn hook<const SLOT: usize>($($parameter: $ty),*) -> $result {
                    #[allow(unused_variables)]
                    let ($driver, $next) = *SLOTS[SLOT].wait();
                    // SAFETY: the application vouches for its arguments, as it does to a driver.
                    unsafe { route::guard(|| $body, || $next($($parameter),*)) }
                }
                let hooks: [Function; 8] =
                    [hook::<0>, hook::<1>, hook::<2>, hook::<3>, hook::<4>, hook::<5>, hook::<6>, hook::<7>];
                // SAFETY: the extension gives the function this signature.
                let next = unsafe { std::mem::transmute::<*mut c_void, Function>(function) };
                let is_own = |slot: &OnceLock<_>| std::ptr::fn_addr_eq(slot.get_or_init(|| (driver, next)).1, next);
                return SLOTS.iter().position(is_own).map(|slot| hooks[slot] as *mut c_void);
            })+
            None
        }
    };
}

#[rustfmt::skip]
extensions! { driver, next;
    clSetKernelArgMemPointerINTEL | clSetKernelArgSVMPointerARM (kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> cl_int,
        if bindings::are_needed() => launching::set_pointer_by(next, kernel, index, pointer);
    // It takes a `cl_ulong`.
    clSetKernelArgDevicePointerEXT (kernel: cl_kernel, index: cl_uint, address: *const c_void) -> cl_int,
        if bindings::are_needed() && cfg!(target_pointer_width = "64") => launching::set_pointer_by(next, kernel, index, address);
    clHostMemAllocINTEL (context: cl_context, properties: *const cl_ulong, size: usize, alignment: cl_uint, status: *mut cl_int) -> *mut c_void,
        if bindings::are_needed() => launching::allocated(next(context, properties, size, alignment, status), size);
    clDeviceMemAllocINTEL | clSharedMemAllocINTEL (context: cl_context, device: cl_device_id, properties: *const cl_ulong, size: usize, alignment: cl_uint, status: *mut cl_int) -> *mut c_void,
        if bindings::are_needed() => launching::allocated(next(context, device, properties, size, alignment, status), size);
    clMemFreeINTEL | clMemBlockingFreeINTEL (context: cl_context, pointer: *mut c_void) -> cl_int,
        if settle::is_needed() => {
            bindings::freed(pointer.addr());
            let status = route::leave(|| next(context, pointer));
            settle::now();
            status
        };

    clEnqueueMemcpyINTEL (queue: cl_command_queue, blocks: cl_bool, to: *mut c_void, from: *const c_void, size: usize, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if settle::is_needed() => transfer(driver, queue, blocks, list(count, events), event.as_mut(), || work("copy shared memory", size), |event| {
            next(queue, blocks, to, from, size, count, events, event)
        });
    clEnqueueMemFillINTEL (queue: cl_command_queue, to: *mut c_void, pattern: *const c_void, each: usize, size: usize, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfer(driver, queue, CL_FALSE, list(count, events), event.as_mut(), || work("fill shared memory", size), |event| {
            next(queue, to, pattern, each, size, count, events, event)
        });

    clCreateCommandQueueWithPropertiesKHR | clCreateCommandQueueWithPropertiesINTEL (context: cl_context, device: cl_device_id, properties: *const cl_queue_properties, status: *mut cl_int) -> cl_command_queue,
        if profile::is_on() => queue::create_from_list(properties, |properties| next(context, device, properties, status));

    clCommandNDRangeKernelKHR (buffer: *mut c_void, queue: cl_command_queue, properties: *const cl_ulong, kernel: cl_kernel, axes: cl_uint, offset: Sizes, global: Sizes, local: Sizes, count: cl_uint, waits: *const cl_uint, point: *mut cl_uint, command: *mut c_void) -> cl_int,
        if sanitize::is_on() => {
            let status = next(buffer, queue, properties, kernel, axes, offset, global, local, count, waits, point, command);
            if status == CL_SUCCESS {
                crate::tell::guarded(|| sanitize::recorded(driver, kernel));
            }
            status
        };
}

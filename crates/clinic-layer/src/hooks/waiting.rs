//! The calls after which an application knows that its commands have ended.
//!
//! Each function has the contract of the OpenCL function that it hooks.

use std::ffi::c_void;

use opencl_sys::*;

use super::EventCallback;
use crate::driver::Driver;
use crate::{route, sanitize, settle};

macro_rules! settle_after {
    ($($hook:ident = $name:ident($($parameter:ident: $ty:ty),*);)+) => {$(
        pub(super) unsafe fn $hook(driver: &Driver, $($parameter: $ty),*) -> cl_int {
            // SAFETY: the application's arguments, unchanged. The driver may run its callbacks.
            let status = route::leave(|| unsafe { driver.$name($($parameter),*) });
            settle::now();
            status
        }
    )+};
}

settle_after! {
    finish = clFinish(queue: cl_command_queue);
    events = clWaitForEvents(count: cl_uint, events: *const cl_event);
    release_queue = clReleaseCommandQueue(queue: cl_command_queue);
    release_context = clReleaseContext(context: cl_context);
}

pub(super) unsafe fn set_callback(
    driver: &Driver,
    event: cl_event,
    status: cl_int,
    callback: EventCallback,
    data: *mut c_void,
) -> cl_int {
    type Own = (unsafe extern "C" fn(cl_event, cl_int, *mut c_void), *mut c_void);
    unsafe extern "C" fn relay(event: cl_event, status: cl_int, own: *mut c_void) {
        // SAFETY: a callback is called once, with the box that was made for it.
        let (callback, data) = *unsafe { Box::from_raw(own.cast::<Own>()) };
        // SAFETY: the application's callback, with its own data.
        let call = || route::leave(|| unsafe { callback(event, status, data) });
        sanitize::around_callback(event, status, call);
    }
    // SAFETY: the application's arguments, or the relay with its box, which a driver that refuses
    // the call does not keep.
    unsafe {
        let Some(callback) = callback else {
            return driver.clSetEventCallback(event, status, None, data);
        };
        let own = Box::into_raw(Box::<Own>::new((callback, data)));
        let outcome = driver.clSetEventCallback(event, status, Some(relay), own.cast());
        if outcome != CL_SUCCESS {
            drop(Box::from_raw(own));
        }
        outcome
    }
}

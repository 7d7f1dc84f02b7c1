//! The calls after which an application knows that its commands have ended.
//!
//! Each function has the contract of the OpenCL function that it hooks.

use opencl_sys::*;

use crate::driver::Driver;
use crate::{route, settle};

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

//! The calls after which an application knows that a launch has ended, so that its log can be read.
//!
//! Each function has the contract of the OpenCL function that it hooks.

use std::ffi::c_void;

use opencl_sys::*;

use crate::driver::Driver;
use crate::{route, sanitize, tell};

/// A call that does not block may come from a callback, in which the layer must not block either.
macro_rules! collect_after {
    ($($hook:ident = $name:ident($($parameter:ident: $ty:ty),*) -> $result:ty $(, if $blocks:ident)?;)+) => {$(
        #[allow(clippy::too_many_arguments)]
        pub(super) unsafe fn $hook(driver: &Driver, $($parameter: $ty),*) -> $result {
            // SAFETY: the application's arguments, unchanged. The driver may run its callbacks.
            let result = route::leave(|| unsafe { driver.$name($($parameter),*) });
            if true $(&& $blocks != CL_FALSE)? {
                tell::guarded(sanitize::collect);
            }
            result
        }
    )+};
}

collect_after! {
    finish = clFinish(queue: cl_command_queue) -> cl_int;
    events = clWaitForEvents(count: cl_uint, events: *const cl_event) -> cl_int;
    release_queue = clReleaseCommandQueue(queue: cl_command_queue) -> cl_int;
    release_context = clReleaseContext(context: cl_context) -> cl_int;
    read_buffer = clEnqueueReadBuffer(queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool, offset: usize, size: usize, to: *mut c_void, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int, if blocks;
    read_image = clEnqueueReadImage(queue: cl_command_queue, image: cl_mem, blocks: cl_bool, origin: *const usize, region: *const usize, row: usize, slice: usize, to: *mut c_void, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int, if blocks;
    map_buffer = clEnqueueMapBuffer(queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool, flags: cl_map_flags, offset: usize, size: usize, count: cl_uint, events: *const cl_event, event: *mut cl_event, status: *mut cl_int) -> *mut c_void, if blocks;
}

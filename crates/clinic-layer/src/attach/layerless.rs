//! The entry point under a loader that has no layers, such as CUDA's or ocl-icd 2.2.12.
//!
//! Such a loader still loads drivers, and the launcher names this library as the first, in
//! `OCL_ICD_FILENAMES` or with an `.icd` file. Asked for its platforms, it has none; but it loads the real
//! drivers and puts its hooks into their dispatch tables, through which every loader calls. So it does not
//! matter how the program finds its loader, and the program keeps the loader that it would have had.

use std::env;
use std::ffi::{c_char, c_void};
use std::ptr;

use clinic_host::guarded;
use clinic_loaders::Loader;
use opencl_sys::{CL_INVALID_PLATFORM, CL_PLATFORM_NOT_FOUND_KHR, cl_int, cl_platform_id, cl_uint};

use super::tables::{self, GET_PLATFORMS};
use super::{drivers, is_first_copy, restore_library_lists};
use crate::LAYER;
use crate::convert::string;

/// On Windows the forwarder has the export of this name.
#[cfg_attr(not(windows), unsafe(no_mangle))]
#[cfg_attr(windows, expect(non_snake_case))]
pub(super) unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the loader passes a C string.
    match unsafe { string(name) } {
        Some(name) if name == GET_PLATFORMS => get_platforms as *mut c_void,
        Some(name) if name == c"clGetPlatformInfo" => get_platform_info as *mut c_void,
        _ => ptr::null_mut(),
    }
}

/// ocl-icd skips a driver that lacks this function before it asks for platforms.
extern "C" fn get_platform_info(
    _: cl_platform_id,
    _: cl_uint,
    _: usize,
    _: *mut c_void,
    _: *mut usize,
) -> cl_int {
    CL_INVALID_PLATFORM
}

unsafe extern "C" fn get_platforms(
    _: cl_uint,
    _: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    guarded(|| {
        if !is_first_copy() {
            return;
        }
        restore_library_lists();
        let loader = drivers::calling_loader();
        let drivers = drivers::open(&loader);
        if !will_load_layer(&loader) {
            tables::hook(&drivers);
        }
    });
    // SAFETY: the loader passes null or a place for the count.
    if let Some(count) = unsafe { count.as_mut() } {
        *count = 0;
    }
    CL_PLATFORM_NOT_FOUND_KHR
}

/// False if the loader has no layers, or the program has replaced the launcher's list of them.
fn will_load_layer(loader: &Loader) -> bool {
    LAYER.host.launcher().settings().library_lists.iter().any(|(variable, list)| {
        loader.layers == Some(variable) && env::var_os(variable).is_some_and(|now| now == *list)
    })
}

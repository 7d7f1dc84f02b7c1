//! The two ways in: as a layer, and for loaders without layers, by way of the drivers' tables.

mod layer;
mod layerless;

use std::ffi::c_void;

use opencl_sys::cl_icd::cl_icd_dispatch;

/// The entries of a table that has all the functions which the bindings know.
const ENTRIES: usize = size_of::<cl_icd_dispatch>() / size_of::<*const c_void>();

/// Copies a table that has only `entries` functions. The others are left empty.
///
/// # Safety
/// `table` must point to at least `entries` function pointers.
unsafe fn copy_table(table: *const cl_icd_dispatch, entries: usize) -> cl_icd_dispatch {
    // SAFETY: every entry is an optional pointer, so zeros are valid; the caller vouches for the rest.
    unsafe {
        let mut copy: cl_icd_dispatch = std::mem::zeroed();
        table
            .cast::<*const c_void>()
            .copy_to_nonoverlapping((&raw mut copy).cast(), entries.min(ENTRIES));
        copy
    }
}

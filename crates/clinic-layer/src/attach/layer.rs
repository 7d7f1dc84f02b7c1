//! The exports of cl_loader_layers. Loaders differ in which they call, so all are here.

use std::ffi::c_void;

use clinic_host::guarded;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_layer::{CL_LAYER_API_VERSION, CL_LAYER_NAME};
use opencl_sys::{
    CL_INVALID_PROPERTY, CL_INVALID_VALUE, CL_OUT_OF_RESOURCES, CL_SUCCESS, cl_int, cl_properties,
    cl_uint,
};

use super::{ENTRIES, announce, copy_table, drivers, is_first_copy, restore_library_lists, tables};
use crate::convert::AnswerBuffer;
use crate::route;

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let answer: &[u8] = match name {
        CL_LAYER_API_VERSION => &100u32.to_ne_bytes(),
        CL_LAYER_NAME => b"Clinic\0",
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the loader passes the usual buffer and size.
    unsafe { AnswerBuffer { size, value, size_ret }.write(answer) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    entries: cl_uint,
    target: *const cl_icd_dispatch,
    entries_ret: *mut cl_uint,
    table_ret: *mut *const cl_icd_dispatch,
) -> cl_int {
    if target.is_null() || entries_ret.is_null() || table_ret.is_null() || entries == 0 {
        return CL_INVALID_VALUE;
    }
    let table = guarded(|| {
        is_first_copy().then(restore_library_lists)?;
        // SAFETY: the loader's table has as many entries as it says.
        let table = route::open(unsafe { copy_table(target, entries as usize) })?;
        announce();
        // A library with a loader of its own may only use objects that it is handed. That loader is then never
        // initialised and loads no layer, so the drivers' tables are hooked too.
        guarded(|| tables::hook(&drivers::open(&drivers::calling_loader())));
        Some(Box::leak(Box::new(table)))
    });
    let Some(table) = table.flatten() else { return CL_OUT_OF_RESOURCES };
    // SAFETY: the loader passes places for both results, and neither is null.
    unsafe { (*entries_ret, *table_ret) = (entries.min(ENTRIES as cl_uint), table) };
    CL_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    entries: cl_uint,
    target: *const cl_icd_dispatch,
    entries_ret: *mut cl_uint,
    table_ret: *mut *const cl_icd_dispatch,
    properties: *const cl_properties,
) -> cl_int {
    // SAFETY: a list of properties is null or ends in 0, and the rest is passed on as it came.
    unsafe {
        match properties.as_ref() {
            None | Some(0) => clInitLayer(entries, target, entries_ret, table_ret),
            Some(_) => CL_INVALID_PROPERTY,
        }
    }
}

/// There is nothing to undo: the layer stays loaded.
#[unsafe(no_mangle)]
extern "C" fn clDeinitLayer() -> cl_int {
    CL_SUCCESS
}

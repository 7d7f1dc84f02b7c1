//! How the hooks get into a process: as a layer; through the drivers' dispatch tables, for loaders without
//! layers; and on Windows in the loader's place.

mod drivers;
#[cfg(windows)]
mod forwarder;
mod layer;
mod layerless;
mod tables;

use std::ffi::c_void;
use std::sync::LazyLock;

use clinic_protocol::{Event, Settings};
use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::LAYER;

/// The entries of a table that has all the functions which the bindings know.
const ENTRIES: usize = size_of::<cl_icd_dispatch>() / size_of::<*const c_void>();

/// The settings of the `clinic run` that started the program, or else of its attached folder.
pub(crate) fn settings() -> Settings {
    let settings = Settings::from_environment();
    #[cfg(windows)]
    let settings = settings.or_else(forwarder::settings);
    settings.unwrap_or_default()
}

/// Under `clinic run`, a program in an attached folder loads two copies of this library. Only the first acts.
fn is_first_copy() -> bool {
    static IS_FIRST: LazyLock<bool> = LazyLock::new(|| clinic_os::process::claim("clinic-layer"));
    *IS_FIRST
}

fn announce() {
    LAYER.has_announced_itself.call_once(|| LAYER.host.launcher().send(&Event::Attached));
}

/// Loaders split their lists of libraries in place, by writing NULs into the environment. That would leave only
/// this library in each list, and hide the user's drivers and layers from child processes.
fn restore_library_lists() {
    for (variable, whole) in &LAYER.host.launcher().settings().library_lists {
        let now = std::env::var_os(variable).unwrap_or_default();
        if whole
            .as_encoded_bytes()
            .strip_prefix(now.as_encoded_bytes())
            .is_some_and(|rest| rest.starts_with(b":"))
        {
            // SAFETY: the variable exists, so the C library swaps one pointer and frees nothing. The
            // loader, and any other thread, can go on reading the old text.
            unsafe { std::env::set_var(variable, whole) };
        }
    }
}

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

//! The way in under a loader that has no layers, such as CUDA's.
//!
//! Such a loader still loads the drivers named in `OCL_ICD_FILENAMES`, and the launcher names this
//! library first. Asked for its platforms, it has none; but it loads the real drivers and puts its
//! hooks into their dispatch tables, through which every loader calls. So it does not matter how
//! the program finds its loader, and the program keeps the loader that it would have had.

use std::ffi::{CStr, OsString, c_char, c_void};
use std::path::PathBuf;
use std::{env, fs, ptr};

use clinic_host::{Driver, Subject, guarded};
use clinic_os::library::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{
    CL_PLATFORM_NOT_FOUND_KHR, CL_PLATFORM_VERSION, CL_SUCCESS, cl_int, cl_platform_id, cl_uint,
};

use super::{announce, copy_table, restore_library_lists};
use crate::convert::id;
use crate::table::Table;
use crate::{LAYER, route};

type GetAddress = unsafe extern "C" fn(*const c_char) -> *mut c_void;
type GetPlatforms = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;

const GET_PLATFORMS: &CStr = c"clIcdGetPlatformIDsKHR";

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the loader passes a C string.
    let is_known = !name.is_null() && unsafe { CStr::from_ptr(name) } == GET_PLATFORMS;
    if is_known { get_platforms as GetPlatforms as *mut c_void } else { ptr::null_mut() }
}

unsafe extern "C" fn get_platforms(
    _: cl_uint,
    _: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    guarded(|| {
        restore_library_lists();
        LAYER.has_hooked_drivers.call_once(hook_drivers);
    });
    // SAFETY: the loader passes null or a place for the count.
    if let Some(count) = unsafe { count.as_mut() } {
        *count = 0;
    }
    CL_PLATFORM_NOT_FOUND_KHR
}

fn hook_drivers() {
    let mut hooked = Vec::new();
    for platform in driver_libraries().into_iter().filter_map(platforms).flatten() {
        // SAFETY: cl_khr_icd requires every object to begin with a pointer to its driver's table.
        let table = unsafe { *platform.cast::<*mut cl_icd_dispatch>() };
        if !table.is_null() && !hooked.contains(&table) {
            hooked.push(table);
            // SAFETY: the table is the platform's, and the loader is not yet calling through it.
            if unsafe { hook_table(table, platform) }.is_some() {
                announce();
            }
        }
    }
}

/// The libraries that the loader is about to load.
fn driver_libraries() -> Vec<OsString> {
    let named = env::var_os("OCL_ICD_FILENAMES").unwrap_or_default();
    let folder = env::var_os("OCL_ICD_VENDORS")
        .map_or_else(|| PathBuf::from("/etc/OpenCL/vendors"), PathBuf::from);
    let registrations =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let registered =
        registrations.filter(|path| path.extension().is_some_and(|extension| extension == "icd"));
    let registered =
        registered.filter_map(|path| Some(fs::read_to_string(path).ok()?.trim().into()));
    env::split_paths(&named)
        .map(PathBuf::into_os_string)
        .chain(registered)
        .filter(|name| !name.is_empty())
        .collect()
}

fn platforms(library: OsString) -> Option<Vec<cl_platform_id>> {
    // SAFETY: these are the steps that cl_khr_icd prescribes for a loader, on a registered driver.
    unsafe {
        let library = Library::open(&library).ok()?;
        // A library that is a layer too is this one, or that of an outer `clinic run`.
        if library.exports(c"clInitLayerWithProperties") {
            return None;
        }
        let get_address = library.function::<GetAddress>(c"clGetExtensionFunctionAddress")?;
        let get_platforms = std::mem::transmute::<*mut c_void, Option<GetPlatforms>>(get_address(
            GET_PLATFORMS.as_ptr(),
        ))?;
        let mut count = 0;
        (get_platforms(0, ptr::null_mut(), &mut count) == CL_SUCCESS).then_some(())?;
        let mut platforms = vec![ptr::null_mut(); count as usize];
        (get_platforms(count, platforms.as_mut_ptr(), ptr::null_mut()) == CL_SUCCESS)
            .then_some(platforms)
    }
}

/// # Safety
/// `table` must be the dispatch table of `platform`, and no other thread may be using it.
unsafe fn hook_table(table: *mut cl_icd_dispatch, platform: cl_platform_id) -> Option<()> {
    const POINTER: usize = size_of::<*const c_void>();
    // A table ends with the functions of its driver's version, which the first entries can tell.
    // SAFETY: every table begins with the two functions about platforms.
    let version = Table(unsafe { copy_table(table, 2) })
        .query(Subject::Platform(id(platform)), CL_PLATFORM_VERSION)
        .ok()?;
    let last = match version.strip_prefix(b"OpenCL ")? {
        [b'1', b'.', b'0' | b'1', ..] => std::mem::offset_of!(cl_icd_dispatch, clEnqueueTask),
        [b'1', ..] => {
            std::mem::offset_of!(cl_icd_dispatch, clGetExtensionFunctionAddressForPlatform)
        }
        [b'2', b'.', b'0', ..] => std::mem::offset_of!(cl_icd_dispatch, clGetKernelSubGroupInfoKHR),
        _ => std::mem::offset_of!(cl_icd_dispatch, clGetKernelSubGroupInfo),
    };
    let entries = last / POINTER + 1;
    // SAFETY: the table has that many entries. It is data, which may have been made read-only after linking.
    unsafe {
        let hooked = route::open(copy_table(table, entries))?;
        let overwrite = || {
            table
                .cast::<*const c_void>()
                .copy_from_nonoverlapping((&raw const hooked).cast(), entries)
        };
        clinic_os::memory::with_writable(table.cast(), entries * POINTER, overwrite).ok()
    }
}

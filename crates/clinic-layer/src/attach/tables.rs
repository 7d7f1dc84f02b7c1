//! Puts the hooks into a driver's own dispatch tables, through which every loader calls.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::Mutex;

use clinic_host::{Driver, Subject, lock};
use clinic_os::library::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_PLATFORM_VERSION, CL_SUCCESS, cl_int, cl_platform_id, cl_uint};

use super::{announce, copy_table};
use crate::convert::{id, to_result};
use crate::route;
use crate::table::Table;

type GetAddress = unsafe extern "C" fn(*const c_char) -> *mut c_void;
type GetPlatforms = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;

pub(super) const GET_PLATFORMS: &CStr = c"clIcdGetPlatformIDsKHR";

/// A driver whose tables cannot be hooked is left as it is.
pub(super) fn hook(drivers: &[Library]) {
    drivers.iter().for_each(|driver| _ = hook_driver(driver));
}

fn hook_driver(driver: &Library) -> Option<()> {
    /// The addresses of the tables. Platforms may share one, and loaders a driver.
    static HOOKED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    // SAFETY: these are the steps that cl_khr_icd prescribes for a loader, on a registered driver. It
    // requires every object to begin with a pointer to its driver's table.
    unsafe {
        let get_address = driver.function::<GetAddress>(c"clGetExtensionFunctionAddress")?;
        let get_platforms = std::mem::transmute::<*mut c_void, Option<GetPlatforms>>(get_address(
            GET_PLATFORMS.as_ptr(),
        ))?;
        let mut count = 0;
        to_result(get_platforms(0, ptr::null_mut(), &mut count)).ok()?;
        let mut platforms = vec![ptr::null_mut(); count as usize];
        to_result(get_platforms(count, platforms.as_mut_ptr(), ptr::null_mut())).ok()?;
        for platform in platforms.into_iter().filter(|platform| !platform.is_null()) {
            let (table, mut hooked) = (*platform.cast::<*mut cl_icd_dispatch>(), lock(&HOOKED));
            if !table.is_null() && !hooked.contains(&table.addr()) {
                hooked.push(table.addr());
                hook_table(table, platform, get_platforms).inspect(|()| announce());
            }
        }
    }
    Some(())
}

/// # Safety
/// `table` must be the dispatch table of `platform`, and no other thread may be using it.
unsafe fn hook_table(
    table: *mut cl_icd_dispatch,
    platform: cl_platform_id,
    get_platforms: GetPlatforms,
) -> Option<()> {
    const POINTER: usize = size_of::<*const c_void>();
    // The length of a table depends on its driver's OpenCL version, which the first entries can be asked for.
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
        [b'2', ..] => std::mem::offset_of!(cl_icd_dispatch, clSetDefaultDeviceCommandQueue),
        _ => std::mem::offset_of!(cl_icd_dispatch, clSetContextDestructorCallback),
    };
    let entries = last / POINTER + 1;
    // SAFETY: the table has that many entries. It is data, which may have been made read-only after linking.
    unsafe {
        let hooked = route::open(without_icd2_tags(copy_table(table, entries), get_platforms))?;
        let overwrite = || {
            table
                .cast::<*const c_void>()
                .copy_from_nonoverlapping((&raw const hooked).cast(), entries)
        };
        clinic_os::memory::with_writable(table.cast(), entries * POINTER, overwrite).ok()
    }
}

/// A driver of cl_khr_icd 2.0 puts a tag in two entries that no loader calls through the table. A loader that
/// sees the tag fills a table of its own, which bypasses the hooks. So the tag is replaced, and the driver
/// looks like an older one.
fn without_icd2_tags(mut table: cl_icd_dispatch, get_platforms: GetPlatforms) -> cl_icd_dispatch {
    const TAG: usize = u64::from_be_bytes(*b"OPENCL31") as usize;
    extern "C" fn unload_compiler() -> cl_int {
        CL_SUCCESS
    }
    if table.clGetPlatformIDs.is_some_and(|entry| entry as usize == TAG) {
        table.clGetPlatformIDs = Some(get_platforms);
        table.clUnloadCompiler = Some(unload_compiler);
    }
    table
}

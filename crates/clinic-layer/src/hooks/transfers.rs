//! The commands that move bytes. Each is measured, and one that blocks is a wait too.
//!
//! Each function has the contract of the OpenCL function that it hooks.

use std::ffi::c_void;

use clinic_protocol::Work;
use opencl_sys::*;

use super::Sizes;
use super::building::list;
use crate::driver::Driver;
use crate::launch::place;
use crate::{profile, route, settle};

/// A call that does not block may come from a callback, in which the layer must not block either.
pub(super) fn transfer(
    driver: &'static Driver,
    queue: cl_command_queue,
    blocks: cl_bool,
    waits: Option<&[cl_event]>,
    event: Option<&mut cl_event>,
    describe: impl FnOnce() -> Work,
    enqueue: impl FnOnce(*mut cl_event) -> cl_int,
) -> cl_int {
    // The driver may run callbacks. But a second route that took this for a new call would measure it again.
    let status =
        profile::command(driver, queue, waits.unwrap_or_default(), event, describe, |event| {
            match profile::is_on() {
                true => enqueue(place(event)),
                false => route::leave(|| enqueue(place(event))),
            }
        });
    if blocks != CL_FALSE {
        settle::now();
    }
    status
}

pub(super) fn work(name: &str, bytes: usize) -> Work {
    Work::Transfer { name: name.to_owned(), bytes: bytes as u64 }
}

/// # Safety
/// `region` must point to three sizes.
unsafe fn volume(region: *const usize) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe { *region.cast::<[usize; 3]>() }.into_iter().fold(1, usize::saturating_mul)
}

fn pixel(driver: &Driver, image: cl_mem) -> usize {
    driver.image_number(image, CL_IMAGE_ELEMENT_SIZE).unwrap_or(0) as usize
}

/// Each takes a queue before these parameters, and the usual three about events after them.
macro_rules! transfers {
    ($driver:ident; $($hook:ident = $name:ident($($parameter:ident: $ty:ty),*), $blocks:expr, $title:literal, $bytes:expr;)+) => {$(
        #[allow(clippy::too_many_arguments)]
        pub(super) unsafe fn $hook(
            $driver: &'static Driver,
            queue: cl_command_queue,
            $($parameter: $ty,)*
            count: cl_uint,
            events: *const cl_event,
            event: *mut cl_event,
        ) -> cl_int {
            // SAFETY: the application's arguments, which are read only once the driver has accepted them.
            unsafe {
                transfer($driver, queue, $blocks, list(count, events), event.as_mut(), || work($title, $bytes), |event| {
                    $driver.$name(queue, $($parameter,)* count, events, event)
                })
            }
        }
    )+};
}

#[rustfmt::skip]
transfers! { driver;
    read_buffer = clEnqueueReadBuffer(buffer: cl_mem, blocks: cl_bool, offset: usize, size: usize, to: *mut c_void),
        blocks, "read buffer", size;
    write_buffer = clEnqueueWriteBuffer(buffer: cl_mem, blocks: cl_bool, offset: usize, size: usize, from: *const c_void),
        blocks, "write buffer", size;
    copy_buffer = clEnqueueCopyBuffer(from: cl_mem, to: cl_mem, source: usize, target: usize, size: usize),
        CL_FALSE, "copy buffer", size;
    fill_buffer = clEnqueueFillBuffer(buffer: cl_mem, pattern: *const c_void, each: usize, offset: usize, size: usize),
        CL_FALSE, "fill buffer", size;
    read_rectangle = clEnqueueReadBufferRect(buffer: cl_mem, blocks: cl_bool, source: Sizes, target: Sizes, region: Sizes, row: usize, slice: usize, host_row: usize, host_slice: usize, to: *mut c_void),
        blocks, "read buffer", volume(region);
    write_rectangle = clEnqueueWriteBufferRect(buffer: cl_mem, blocks: cl_bool, target: Sizes, source: Sizes, region: Sizes, row: usize, slice: usize, host_row: usize, host_slice: usize, from: *const c_void),
        blocks, "write buffer", volume(region);
    copy_rectangle = clEnqueueCopyBufferRect(from: cl_mem, to: cl_mem, source: Sizes, target: Sizes, region: Sizes, row: usize, slice: usize, to_row: usize, to_slice: usize),
        CL_FALSE, "copy buffer", volume(region);
    read_image = clEnqueueReadImage(image: cl_mem, blocks: cl_bool, origin: Sizes, region: Sizes, row: usize, slice: usize, to: *mut c_void),
        blocks, "read image", volume(region) * pixel(driver, image);
    write_image = clEnqueueWriteImage(image: cl_mem, blocks: cl_bool, origin: Sizes, region: Sizes, row: usize, slice: usize, from: *const c_void),
        blocks, "write image", volume(region) * pixel(driver, image);
    copy_image = clEnqueueCopyImage(from: cl_mem, to: cl_mem, source: Sizes, target: Sizes, region: Sizes),
        CL_FALSE, "copy image", volume(region) * pixel(driver, from);
    fill_image = clEnqueueFillImage(image: cl_mem, colour: *const c_void, origin: Sizes, region: Sizes),
        CL_FALSE, "fill image", volume(region) * pixel(driver, image);
    image_to_buffer = clEnqueueCopyImageToBuffer(from: cl_mem, to: cl_mem, origin: Sizes, region: Sizes, offset: usize),
        CL_FALSE, "copy image to buffer", volume(region) * pixel(driver, from);
    buffer_to_image = clEnqueueCopyBufferToImage(from: cl_mem, to: cl_mem, offset: usize, origin: Sizes, region: Sizes),
        CL_FALSE, "copy buffer to image", volume(region) * pixel(driver, to);
    unmap = clEnqueueUnmapMemObject(memory: cl_mem, pointer: *mut c_void),
        CL_FALSE, "unmap", 0;
    migrate = clEnqueueMigrateMemObjects(length: cl_uint, memories: *const cl_mem, flags: cl_mem_migration_flags),
        CL_FALSE, "migrate", 0;
    copy_shared = clEnqueueSVMMemcpy(blocks: cl_bool, to: *mut c_void, from: *const c_void, size: usize),
        blocks, "copy shared memory", size;
    fill_shared = clEnqueueSVMMemFill(to: *mut c_void, pattern: *const c_void, each: usize, size: usize),
        CL_FALSE, "fill shared memory", size;
    map_shared = clEnqueueSVMMap(blocks: cl_bool, flags: cl_map_flags, pointer: *mut c_void, size: usize),
        blocks, "map shared memory", size;
    unmap_shared = clEnqueueSVMUnmap(pointer: *mut c_void),
        CL_FALSE, "unmap", 0;
}

/// The same for those that return a pointer, and take a place for their status last.
macro_rules! maps {
    ($driver:ident; $($hook:ident = $name:ident($($parameter:ident: $ty:ty),*), $blocks:expr, $title:literal, $bytes:expr;)+) => {$(
        #[allow(clippy::too_many_arguments)]
        pub(super) unsafe fn $hook(
            $driver: &'static Driver,
            queue: cl_command_queue,
            $($parameter: $ty,)*
            count: cl_uint,
            events: *const cl_event,
            event: *mut cl_event,
            status: *mut cl_int,
        ) -> *mut c_void {
            let mut mapped = std::ptr::null_mut();
            // SAFETY: as for the other transfers.
            unsafe {
                transfer($driver, queue, $blocks, list(count, events), event.as_mut(), || work($title, $bytes), |event| {
                    mapped = $driver.$name(queue, $($parameter,)* count, events, event, status);
                    if mapped.is_null() { CL_MAP_FAILURE } else { CL_SUCCESS }
                });
            }
            mapped
        }
    )+};
}

#[rustfmt::skip]
maps! { driver;
    map_buffer = clEnqueueMapBuffer(buffer: cl_mem, blocks: cl_bool, flags: cl_map_flags, offset: usize, size: usize),
        blocks, "map buffer", size;
    map_image = clEnqueueMapImage(image: cl_mem, blocks: cl_bool, flags: cl_map_flags, origin: Sizes, region: Sizes, row: *mut usize, slice: *mut usize),
        blocks, "map image", volume(region) * pixel(driver, image);
}

//! The commands that move bytes.

use std::ffi::c_void;

use clinic_host::{Action, Dispatcher, Location, Storage};
use opencl_sys::*;

use super::Sizes;
use super::commands::{Events, enqueue};
use crate::convert::{id, ids, to_result, to_status, triple};

type FreeCallback =
    Option<unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void)>;

/// Each function takes a queue before these parameters, and the three about events after them. Its
/// expression is a pair: whether it blocks, and what it does.
macro_rules! transfers {
    ($($name:ident($($parameter:ident: $ty:ty),*), for $($topic:ident)|+ => $command:expr;)+) => {
        hooks! { |on, next, pass|
            $($name(queue: cl_command_queue, $($parameter: $ty,)* count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
                for EVENTS $(| $topic)+ => transfer(on, queue, $command, Events(count, waits, event), |Events(count, waits, event)| {
                    next(queue, $($parameter,)* count, waits, event)
                });)+
        }
    };
}

transfers! {
    clEnqueueReadBuffer(buffer: cl_mem, blocks: cl_bool, offset: usize, size: usize, to: *mut c_void),
        for TRANSFERS | WAITS => (blocks, copy(in_buffer(buffer, offset), at(to), row_of(size)));
    clEnqueueWriteBuffer(buffer: cl_mem, blocks: cl_bool, offset: usize, size: usize, from: *const c_void),
        for TRANSFERS | WAITS => (blocks, copy(at(from), in_buffer(buffer, offset), row_of(size)));
    clEnqueueCopyBuffer(from: cl_mem, to: cl_mem, source: usize, target: usize, size: usize),
        for TRANSFERS => (CL_FALSE, copy(in_buffer(from, source), in_buffer(to, target), row_of(size)));
    clEnqueueFillBuffer(buffer: cl_mem, pattern: *const c_void, each: usize, offset: usize, size: usize),
        for TRANSFERS => (CL_FALSE, Action::Fill { to: in_buffer(buffer, offset), size: row_of(size) });

    clEnqueueReadBufferRect(buffer: cl_mem, blocks: cl_bool, source: Sizes, target: Sizes, region: Sizes, row: usize, slice: usize, host_row: usize, host_slice: usize, to: *mut c_void),
        for TRANSFERS | WAITS => (blocks, copy(boxed(in_buffer(buffer, 0), source, row, slice), boxed(at(to), target, host_row, host_slice), triple(region)));
    clEnqueueWriteBufferRect(buffer: cl_mem, blocks: cl_bool, target: Sizes, source: Sizes, region: Sizes, row: usize, slice: usize, host_row: usize, host_slice: usize, from: *const c_void),
        for TRANSFERS | WAITS => (blocks, copy(boxed(at(from), source, host_row, host_slice), boxed(in_buffer(buffer, 0), target, row, slice), triple(region)));
    clEnqueueCopyBufferRect(from: cl_mem, to: cl_mem, source: Sizes, target: Sizes, region: Sizes, row: usize, slice: usize, to_row: usize, to_slice: usize),
        for TRANSFERS => (CL_FALSE, copy(boxed(in_buffer(from, 0), source, row, slice), boxed(in_buffer(to, 0), target, to_row, to_slice), triple(region)));

    clEnqueueReadImage(image: cl_mem, blocks: cl_bool, origin: Sizes, region: Sizes, row: usize, slice: usize, to: *mut c_void),
        for TRANSFERS | WAITS => (blocks, copy(in_image(image, origin), Location { pitches: [row, slice], ..at(to) }, triple(region)));
    clEnqueueWriteImage(image: cl_mem, blocks: cl_bool, origin: Sizes, region: Sizes, row: usize, slice: usize, from: *const c_void),
        for TRANSFERS | WAITS => (blocks, copy(Location { pitches: [row, slice], ..at(from) }, in_image(image, origin), triple(region)));
    clEnqueueCopyImage(from: cl_mem, to: cl_mem, source: Sizes, target: Sizes, region: Sizes),
        for TRANSFERS => (CL_FALSE, copy(in_image(from, source), in_image(to, target), triple(region)));
    clEnqueueFillImage(image: cl_mem, colour: *const c_void, origin: Sizes, region: Sizes),
        for TRANSFERS => (CL_FALSE, Action::Fill { to: in_image(image, origin), size: triple(region) });
    clEnqueueCopyImageToBuffer(from: cl_mem, to: cl_mem, origin: Sizes, region: Sizes, offset: usize),
        for TRANSFERS => (CL_FALSE, copy(in_image(from, origin), in_buffer(to, offset), triple(region)));
    clEnqueueCopyBufferToImage(from: cl_mem, to: cl_mem, offset: usize, origin: Sizes, region: Sizes),
        for TRANSFERS => (CL_FALSE, copy(in_buffer(from, offset), in_image(to, origin), triple(region)));

    clEnqueueUnmapMemObject(memory: cl_mem, pointer: *mut c_void),
        for TRANSFERS => (CL_FALSE, Action::Unmap { memory: Some(id(memory)), address: id(pointer) });
    clEnqueueMigrateMemObjects(length: cl_uint, memories: *const cl_mem, flags: cl_mem_migration_flags),
        for TRANSFERS => (CL_FALSE, Action::Migrate(ids(length, memories).unwrap_or_default()));

    clEnqueueSVMMemcpy(blocks: cl_bool, to: *mut c_void, from: *const c_void, size: usize),
        for TRANSFERS | WAITS => (blocks, copy(at(from), at(to), row_of(size)));
    clEnqueueSVMMemFill(to: *mut c_void, pattern: *const c_void, each: usize, size: usize),
        for TRANSFERS => (CL_FALSE, Action::Fill { to: at(to), size: row_of(size) });
    clEnqueueSVMMap(blocks: cl_bool, flags: cl_map_flags, pointer: *mut c_void, size: usize),
        for TRANSFERS | WAITS => (blocks, Action::Map { at: at(pointer), size: row_of(size), flags });
    clEnqueueSVMUnmap(pointer: *mut c_void),
        for TRANSFERS => (CL_FALSE, Action::Unmap { memory: None, address: id(pointer) });
    clEnqueueSVMFree(length: cl_uint, pointers: *mut *mut c_void, callback: FreeCallback, data: *mut c_void),
        for MEMORY => (CL_FALSE, Action::Free(ids(length, pointers).unwrap_or_default()));
}

pub(super) unsafe fn transfer(
    on: &Dispatcher,
    queue: cl_command_queue,
    (blocks, action): (cl_bool, Action),
    events: Events,
    next: impl Fn(Events) -> cl_int,
) -> cl_int {
    let next = |_: &Action, events| to_result(next(events)).map(|()| std::ptr::null_mut());
    // SAFETY: the application's events.
    to_status(unsafe { enqueue(on, queue, blocks, action, events, next) })
}

pub(super) fn copy(from: Location, to: Location, size: [usize; 3]) -> Action {
    Action::Copy { from, to, size }
}

pub(super) fn row_of(bytes: usize) -> [usize; 3] {
    [bytes, 1, 1]
}

pub(super) fn at(pointer: *const c_void) -> Location {
    Location::linear(Storage::Address(id(pointer)), 0)
}

fn in_buffer(buffer: cl_mem, offset: usize) -> Location {
    Location::linear(Storage::Buffer(id(buffer)), offset)
}

pub(super) unsafe fn in_image(image: cl_mem, origin: Sizes) -> Location {
    // SAFETY: the application's origin.
    unsafe { boxed(Location::linear(Storage::Image(id(image)), 0), origin, 0, 0) }
}

unsafe fn boxed(within: Location, origin: Sizes, row: usize, slice: usize) -> Location {
    // SAFETY: the application's origin.
    Location { origin: unsafe { triple(origin) }, pitches: [row, slice], ..within }
}

//! The lives of contexts, queues and memory.

use std::ffi::{c_char, c_void};

use clinic_host::{
    Call, ContextId, Dispatcher, Handle, MemoryId, MemoryLayout, MemoryRequest, QueueId,
    QueueRequest, Reply, Result,
};
use opencl_sys::*;

use super::{create, record};
use crate::callbacks::{ObjectCallback, set_destructor};
use crate::convert::{id, pointer_result, raw, return_pointer, store, to_result, to_status};

type Notify = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

hooks! { |on, next, pass|
    clCreateContext(properties: *const cl_context_properties, count: cl_uint, devices: *const cl_device_id, notify: Notify, data: *mut c_void, status: *mut cl_int) -> cl_context,
        for CONTEXTS => create::<ContextId>(on, Call::CreateContext, status, |status| next(properties, count, devices, notify, data, status));
    clCreateContextFromType(properties: *const cl_context_properties, kind: cl_device_type, notify: Notify, data: *mut c_void, status: *mut cl_int) -> cl_context,
        for CONTEXTS => create::<ContextId>(on, Call::CreateContext, status, |status| next(properties, kind, notify, data, status));
    clRetainContext(context: cl_context) -> cl_int, for CONTEXTS => retain::<ContextId>(on, context, pass);
    clReleaseContext(context: cl_context) -> cl_int, for CONTEXTS | WAITS => release::<ContextId>(on, context, pass);
    clSetContextDestructorCallback(context: cl_context, callback: ObjectCallback, data: *mut c_void) -> cl_int,
        for CONTEXTS | WAITS => set_destructor(callback, data, |relay, own| next(context, relay, own));

    clCreateCommandQueue(context: cl_context, device: cl_device_id, properties: cl_command_queue_properties, status: *mut cl_int) -> cl_command_queue,
        for QUEUES => {
            let request = QueueRequest { context: id(context), device: id(device), properties, list: Vec::new() };
            create_queue(on, &request, status, |properties, status| next(context, device, properties, status))
        };
    clCreateCommandQueueWithProperties(context: cl_context, device: cl_device_id, list: *const cl_queue_properties, status: *mut cl_int) -> cl_command_queue,
        for QUEUES => create_queue_from_list(on, context, device, list, status, next);
    clRetainCommandQueue(queue: cl_command_queue) -> cl_int, for QUEUES => retain::<QueueId>(on, queue, pass);
    clReleaseCommandQueue(queue: cl_command_queue) -> cl_int, for QUEUES | WAITS => release::<QueueId>(on, queue, pass);
    clSetCommandQueueProperty(queue: cl_command_queue, bits: cl_command_queue_properties, enables: cl_bool, old: *mut cl_command_queue_properties) -> cl_int,
        for QUEUES => set_queue_properties(on, id(queue), bits, enables != CL_FALSE, old, pass);

    clCreateBuffer(context: cl_context, flags: cl_mem_flags, size: usize, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, buffer(context, flags, size, host), status, |status| next(context, flags, size, host, status));
    clCreateBufferWithProperties(context: cl_context, properties: *const cl_mem_properties, flags: cl_mem_flags, size: usize, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, buffer(context, flags, size, host), status, |status| next(context, properties, flags, size, host, status));
    clCreateSubBuffer(parent: cl_mem, flags: cl_mem_flags, kind: cl_buffer_create_type, region: *const c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, sub_buffer(parent, flags, kind, region), status, |status| next(parent, flags, kind, region, status));
    clCreateImage(context: cl_context, flags: cl_mem_flags, format: *const cl_image_format, shape: *const cl_image_desc, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, image(context, flags, host), status, |status| next(context, flags, format, shape, host, status));
    clCreateImageWithProperties(context: cl_context, properties: *const cl_mem_properties, flags: cl_mem_flags, format: *const cl_image_format, shape: *const cl_image_desc, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, image(context, flags, host), status, |status| next(context, properties, flags, format, shape, host, status));
    clCreateImage2D(context: cl_context, flags: cl_mem_flags, format: *const cl_image_format, width: usize, height: usize, row: usize, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, image(context, flags, host), status, |status| next(context, flags, format, width, height, row, host, status));
    clCreateImage3D(context: cl_context, flags: cl_mem_flags, format: *const cl_image_format, width: usize, height: usize, depth: usize, row: usize, slice: usize, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, image(context, flags, host), status, |status| next(context, flags, format, width, height, depth, row, slice, host, status));
    clCreatePipe(context: cl_context, flags: cl_mem_flags, packet: cl_uint, packets: cl_uint, properties: *const cl_pipe_properties, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, pipe(context, flags), status, |status| next(context, flags, packet, packets, properties, status));
    clRetainMemObject(memory: cl_mem) -> cl_int, for MEMORY => retain::<MemoryId>(on, memory, pass);
    clReleaseMemObject(memory: cl_mem) -> cl_int, for MEMORY => release::<MemoryId>(on, memory, pass);
    clSetMemObjectDestructorCallback(memory: cl_mem, callback: ObjectCallback, data: *mut c_void) -> cl_int,
        for MEMORY | WAITS => set_destructor(callback, data, |relay, own| next(memory, relay, own));

    clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint) -> *mut c_void,
        for MEMORY => allocate(on, context, size, std::ptr::null_mut(), |_| pass());
    clSVMFree(context: cl_context, pointer: *mut c_void) -> (),
        for MEMORY => _ = on.free(id(pointer), false, || { pass(); Ok(()) });
}

pub(super) fn retain<H: Handle>(
    on: &Dispatcher,
    handle: *mut c_void,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    record(on, Call::Retain(id::<H>(handle).into()), pass())
}

pub(super) fn release<H: Handle>(
    on: &Dispatcher,
    handle: *mut c_void,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    to_status(on.release(id::<H>(handle).into(), || to_result(pass())))
}

/// `next` takes the bits of the properties, and a place for the status.
unsafe fn create_queue(
    on: &Dispatcher,
    request: &QueueRequest,
    status: *mut cl_int,
    next: impl Fn(u64, *mut cl_int) -> cl_command_queue,
) -> cl_command_queue {
    let pass = |request: &QueueRequest| -> Result<QueueId> {
        pointer_result(|status| next(request.properties, status)).map(|queue| id(queue))
    };
    // SAFETY: the application's place for the status.
    unsafe { return_pointer(on.create_queue(request, &pass).map(raw), status) }
}

pub(super) unsafe fn create_queue_from_list(
    on: &Dispatcher,
    context: cl_context,
    device: cl_device_id,
    given: *const cl_queue_properties,
    status: *mut cl_int,
    next: impl Fn(cl_context, cl_device_id, *const cl_queue_properties, *mut cl_int) -> cl_command_queue,
) -> cl_command_queue {
    const KEY: u64 = CL_QUEUE_PROPERTIES as u64;
    // SAFETY: a list of properties is null, or pairs up to a 0.
    let list = unsafe {
        let end = || (0..).step_by(2).find(|&index| *given.add(index) == 0).unwrap_or(0);
        if given.is_null() { &[] } else { std::slice::from_raw_parts(given, end() + 1) }
    };
    let pairs = list.as_chunks::<2>().0;
    let own = pairs.iter().position(|&[key, _]| key == KEY);
    let properties = own.map_or(0, |own| pairs[own][1]);
    let next = |bits, status| {
        let others = pairs.iter().enumerate().filter(|&(index, _)| Some(index) != own);
        let changed = Vec::from_iter(others.flat_map(|(_, &pair)| pair).chain([KEY, bits, 0]));
        next(context, device, if bits == properties { given } else { changed.as_ptr() }, status)
    };
    let request =
        QueueRequest { context: id(context), device: id(device), properties, list: list.to_vec() };
    // SAFETY: the application's place for the status.
    unsafe { create_queue(on, &request, status, next) }
}

unsafe fn set_queue_properties(
    on: &Dispatcher,
    queue: QueueId,
    bits: u64,
    enables: bool,
    old: *mut u64,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    let status = pass();
    // The driver would tell of the properties that a tool has added.
    if let Some(known) = on.context().model.get(queue).filter(|_| status == CL_SUCCESS) {
        // SAFETY: the application's place for the bits.
        unsafe { store(old, known.properties()) };
    }
    record(on, Call::SetQueueProperties { queue, bits, enables }, status)
}

fn memory(flags: cl_mem_flags, host: *mut c_void, layout: MemoryLayout) -> Call<'static> {
    Call::CreateMemory(MemoryRequest { flags, host_address: id(host), layout })
}

fn buffer(
    context: cl_context,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
) -> Call<'static> {
    memory(flags, host, MemoryLayout::Buffer { context: id(context), size })
}

unsafe fn sub_buffer(
    parent: cl_mem,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: *const c_void,
) -> Call<'static> {
    let is_region = kind == CL_BUFFER_CREATE_TYPE_REGION && !region.is_null();
    // SAFETY: it is a `cl_buffer_region`, which is these two.
    let read = || unsafe { region.cast::<[usize; 2]>().read_unaligned() };
    let [offset, size] = if is_region { read() } else { [0; 2] };
    memory(
        flags,
        std::ptr::null_mut(),
        MemoryLayout::SubBuffer { parent: id(parent), offset, size },
    )
}

fn image(context: cl_context, flags: cl_mem_flags, host: *mut c_void) -> Call<'static> {
    memory(flags, host, MemoryLayout::Image { context: id(context) })
}

fn pipe(context: cl_context, flags: cl_mem_flags) -> Call<'static> {
    memory(flags, std::ptr::null_mut(), MemoryLayout::Pipe { context: id(context) })
}

/// `next` takes a place for the status, which `clSVMAlloc` does not use: its failure is a null.
pub(super) unsafe fn allocate(
    on: &Dispatcher,
    context: cl_context,
    size: usize,
    status: *mut cl_int,
    next: impl FnOnce(*mut cl_int) -> *mut c_void,
) -> *mut c_void {
    let result = pointer_result(next);
    let address = result.and_then(|pointer| match id(pointer) {
        0 => Err(CL_MEM_OBJECT_ALLOCATION_FAILURE),
        address => Ok(Reply::Address(address)),
    });
    on.record(&Call::Allocate { context: id(context), size }, address);
    // SAFETY: the application's place for the status.
    unsafe { return_pointer(result, status) }
}

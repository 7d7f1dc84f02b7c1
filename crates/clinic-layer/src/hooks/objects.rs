//! The lives of devices, contexts, queues, memory and samplers.

use std::ffi::c_void;
use std::ptr::null_mut;

use clinic_host::{
    Call, ContextDevices, ContextId, ContextRequest, Dispatcher, Handle, Held, ImageFormat,
    ImageShape, MemoryId, MemoryLayout, MemoryRequest, Object, QueueId, QueueRequest, Reply,
    Result, SamplerId,
};
use opencl_sys::*;

use super::create;
use crate::callbacks::{ObjectCallback, set_destructor};
use crate::convert::{id, ids, pointer_result, raw, return_pointer, store, to_result, to_status};
use crate::table::{Notify, Table};

hooks! { |on, next, pass|
    clCreateSubDevices(device: cl_device_id, properties: *const cl_device_partition_property, room: cl_uint, devices: *mut cl_device_id, count: *mut cl_uint) -> cl_int,
        for DEVICES => forward(on, Call::Other(&[]), pass);
    clRetainDevice(device: cl_device_id) -> cl_int, for DEVICES => forward(on, Call::Other(&[]), pass);
    clReleaseDevice(device: cl_device_id) -> cl_int, for DEVICES => forward(on, Call::Other(&[]), pass);
    clUnloadPlatformCompiler(platform: cl_platform_id) -> cl_int, for DEVICES => forward(on, Call::Other(&[]), pass);

    clCreateContext(properties: *const cl_context_properties, count: cl_uint, devices: *const cl_device_id, notify: Notify, data: *mut c_void, status: *mut cl_int) -> cl_context,
        for CONTEXTS => create_context(on, properties, ContextDevices::Listed(ids(count, devices).unwrap_or_default()), notify, data, status, |properties, notify, data, status| {
            next(properties, count, devices, notify, data, status)
        });
    clCreateContextFromType(properties: *const cl_context_properties, kind: cl_device_type, notify: Notify, data: *mut c_void, status: *mut cl_int) -> cl_context,
        for CONTEXTS => create_context(on, properties, ContextDevices::OfType(kind), notify, data, status, |properties, notify, data, status| {
            next(properties, kind, notify, data, status)
        });
    clRetainContext(context: cl_context) -> cl_int, for CONTEXTS => retain::<ContextId>(on, context, pass);
    clReleaseContext(context: cl_context) -> cl_int, for CONTEXTS | WAITS => release::<ContextId>(on, context, pass);
    clSetContextDestructorCallback(context: cl_context, callback: ObjectCallback, data: *mut c_void) -> cl_int,
        for CONTEXTS | WAITS => forward(on, Call::Other(&[Object::Context(id(context))]), || {
            set_destructor(callback, data, |relay, own| next(context, relay, own))
        });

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
    clSetDefaultDeviceCommandQueue(context: cl_context, device: cl_device_id, queue: cl_command_queue) -> cl_int,
        for QUEUES => forward(on, Call::Other(&[Object::Context(id(context)), Object::Queue(id(queue))]), pass);

    clCreateBuffer(context: cl_context, flags: cl_mem_flags, size: usize, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, buffer(context, std::ptr::null(), flags, size, host), status, |status| next(context, flags, size, host, status));
    clCreateBufferWithProperties(context: cl_context, properties: *const cl_mem_properties, flags: cl_mem_flags, size: usize, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, buffer(context, properties, flags, size, host), status, |status| next(context, properties, flags, size, host, status));
    clCreateSubBuffer(parent: cl_mem, flags: cl_mem_flags, kind: cl_buffer_create_type, region: *const c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, sub_buffer(parent, flags, kind, region), status, |status| next(parent, flags, kind, region, status));
    clCreateImage(context: cl_context, flags: cl_mem_flags, format: *const cl_image_format, shape: *const cl_image_desc, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, image(context, flags, format, image_shape(shape), host), status, |status| next(context, flags, format, shape, host, status));
    clCreateImageWithProperties(context: cl_context, properties: *const cl_mem_properties, flags: cl_mem_flags, format: *const cl_image_format, shape: *const cl_image_desc, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, image(context, flags, format, image_shape(shape), host), status, |status| next(context, properties, flags, format, shape, host, status));
    clCreateImage2D(context: cl_context, flags: cl_mem_flags, format: *const cl_image_format, width: usize, height: usize, row: usize, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, image(context, flags, format, plain_shape(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row, 0]), host), status, |status| next(context, flags, format, width, height, row, host, status));
    clCreateImage3D(context: cl_context, flags: cl_mem_flags, format: *const cl_image_format, width: usize, height: usize, depth: usize, row: usize, slice: usize, host: *mut c_void, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, image(context, flags, format, plain_shape(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row, slice]), host), status, |status| next(context, flags, format, width, height, depth, row, slice, host, status));
    clCreatePipe(context: cl_context, flags: cl_mem_flags, packet: cl_uint, packets: cl_uint, properties: *const cl_pipe_properties, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, pipe(context, flags, packet, packets), status, |status| next(context, flags, packet, packets, properties, status));
    clRetainMemObject(memory: cl_mem) -> cl_int, for MEMORY => retain::<MemoryId>(on, memory, pass);
    clReleaseMemObject(memory: cl_mem) -> cl_int, for MEMORY => release::<MemoryId>(on, memory, pass);
    clSetMemObjectDestructorCallback(memory: cl_mem, callback: ObjectCallback, data: *mut c_void) -> cl_int,
        for MEMORY | WAITS => forward(on, Call::Other(&[Object::Memory(id(memory))]), || {
            set_destructor(callback, data, |relay, own| next(memory, relay, own))
        });

    clCreateFromGLBuffer(context: cl_context, flags: cl_mem_flags, name: cl_uint, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, imported(context, flags), status, |status| next(context, flags, name, status));
    clCreateFromGLRenderbuffer(context: cl_context, flags: cl_mem_flags, name: cl_uint, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, imported(context, flags), status, |status| next(context, flags, name, status));
    clCreateFromGLTexture(context: cl_context, flags: cl_mem_flags, target: cl_uint, level: cl_int, name: cl_uint, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, imported(context, flags), status, |status| next(context, flags, target, level, name, status));
    clCreateFromGLTexture2D(context: cl_context, flags: cl_mem_flags, target: cl_uint, level: cl_int, name: cl_uint, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, imported(context, flags), status, |status| next(context, flags, target, level, name, status));
    clCreateFromGLTexture3D(context: cl_context, flags: cl_mem_flags, target: cl_uint, level: cl_int, name: cl_uint, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, imported(context, flags), status, |status| next(context, flags, target, level, name, status));
    clCreateFromEGLImageKHR(context: cl_context, display: *mut c_void, image: *mut c_void, flags: cl_mem_flags, properties: *const isize, status: *mut cl_int) -> cl_mem,
        for MEMORY => create::<MemoryId>(on, imported(context, flags), status, |status| next(context, display, image, flags, properties, status));

    clCreateSampler(context: cl_context, normalizes: cl_bool, addressing: cl_addressing_mode, filter: cl_filter_mode, status: *mut cl_int) -> cl_sampler,
        for MEMORY => create::<SamplerId>(on, Call::CreateSampler(id(context)), status, |status| next(context, normalizes, addressing, filter, status));
    clCreateSamplerWithProperties(context: cl_context, properties: *const cl_sampler_properties, status: *mut cl_int) -> cl_sampler,
        for MEMORY => create::<SamplerId>(on, Call::CreateSampler(id(context)), status, |status| next(context, properties, status));
    clRetainSampler(sampler: cl_sampler) -> cl_int, for MEMORY => retain::<SamplerId>(on, sampler, pass);
    clReleaseSampler(sampler: cl_sampler) -> cl_int, for MEMORY => release::<SamplerId>(on, sampler, pass);

    clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint) -> *mut c_void,
        for MEMORY => allocate(on, context, size, flags, null_mut(), |_| pass());
    clSVMFree(context: cl_context, pointer: *mut c_void) -> (),
        for MEMORY => _ = on.free(id(pointer), false, || { pass(); Ok(()) });
}

/// For a call that gives no more than a status.
pub(super) fn forward(on: &Dispatcher, call: Call, pass: impl FnOnce() -> cl_int) -> cl_int {
    to_status(on.forward(&call, || to_result(pass())))
}

pub(super) fn retain<H: Handle>(
    on: &Dispatcher,
    handle: *mut c_void,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    forward(on, Call::Retain(id::<H>(handle).into()), pass)
}

pub(super) fn release<H: Handle>(
    on: &Dispatcher,
    handle: *mut c_void,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    to_status(on.release(id::<H>(handle).into(), || to_result(pass())))
}

/// A list of properties with its final 0, or nothing if it is null.
unsafe fn property_list<'a, T: Default + PartialEq>(given: *const T) -> &'a [T] {
    // SAFETY: a list of properties is null, or pairs up to a 0.
    unsafe {
        let end = || (0..).step_by(2).find(|&index| *given.add(index) == T::default()).unwrap_or(0);
        if given.is_null() { &[] } else { std::slice::from_raw_parts(given, end() + 1) }
    }
}

/// `next` makes a context of the application's own `devices`.
unsafe fn create_context(
    on: &Dispatcher,
    given: *const cl_context_properties,
    devices: ContextDevices,
    notify: Notify,
    data: *mut c_void,
    status: *mut cl_int,
    next: impl Fn(*const cl_context_properties, Notify, *mut c_void, *mut cl_int) -> cl_context,
) -> cl_context {
    // SAFETY: the application's list.
    let properties = unsafe { property_list(given) }.as_chunks().0.to_vec();
    let own = ContextRequest { properties, devices };
    let pass = |request: &ContextRequest| -> Result<ContextId> {
        let changed = [request.properties.as_flattened(), &[0]].concat();
        let properties =
            if request.properties == own.properties { given } else { changed.as_ptr() };
        match (&request.devices, Table::behind(on.context().driver)) {
            (devices, _) if *devices == own.devices => {
                pointer_result(|status| next(properties, notify, data, status))
                    .map(|context| id(context))
            }
            (ContextDevices::Listed(devices), Some(table)) => {
                // SAFETY: the list ends in 0, and the callback is the application's, with its own data.
                unsafe { table.create_context(properties, devices, notify, data) }
                    .map(Held::hand_over)
            }
            _ => Err(CL_INVALID_OPERATION),
        }
    };
    // SAFETY: the application's place for the status.
    unsafe { return_pointer(on.create_context(&own, &pass).map(raw), status) }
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
    // SAFETY: the application's list.
    let list = unsafe { property_list(given) };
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
    forward(on, Call::SetQueueProperties { queue, bits, enables }, || {
        let status = pass();
        // The driver would tell of the properties that a tool has added.
        if let Some(known) = on.context().model.get(queue).filter(|_| status == CL_SUCCESS) {
            // SAFETY: the application's place for the bits.
            unsafe { store(old, known.properties()) };
        }
        status
    })
}

fn memory(flags: cl_mem_flags, host: *mut c_void, layout: MemoryLayout) -> Call<'static> {
    Call::CreateMemory(MemoryRequest { flags, host_address: id(host), layout })
}

unsafe fn buffer(
    context: cl_context,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
) -> Call<'static> {
    // SAFETY: the application's list, which is null or has at least its final 0.
    let has_properties = unsafe { properties.as_ref() }.is_some_and(|&first| first != 0);
    memory(flags, host, MemoryLayout::Buffer { context: id(context), size, has_properties })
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
    memory(flags, null_mut(), MemoryLayout::SubBuffer { parent: id(parent), offset, size })
}

unsafe fn image(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    shape: Option<ImageShape>,
    host: *mut c_void,
) -> Call<'static> {
    // SAFETY: the application's format.
    let format = unsafe { format.as_ref() }.map(|format| ImageFormat {
        channel_order: format.image_channel_order,
        channel_type: format.image_channel_data_type,
    });
    memory(flags, host, MemoryLayout::Image { context: id(context), format, shape })
}

unsafe fn image_shape(shape: *const cl_image_desc) -> Option<ImageShape> {
    // SAFETY: the application's description.
    unsafe { shape.as_ref() }.map(|shape| ImageShape {
        kind: shape.image_type,
        width: shape.image_width,
        height: shape.image_height,
        depth: shape.image_depth,
        layers: shape.image_array_size,
        pitches: [shape.image_row_pitch, shape.image_slice_pitch],
        mip_levels: shape.num_mip_levels,
        samples: shape.num_samples,
        parent: (!shape.buffer.is_null()).then(|| id(shape.buffer)),
    })
}

fn plain_shape(
    kind: u32,
    [width, height, depth]: [usize; 3],
    pitches: [usize; 2],
) -> Option<ImageShape> {
    Some(ImageShape { kind, width, height, depth, pitches, ..ImageShape::default() })
}

fn pipe(context: cl_context, flags: cl_mem_flags, packet_size: u32, packets: u32) -> Call<'static> {
    memory(flags, null_mut(), MemoryLayout::Pipe { context: id(context), packet_size, packets })
}

fn imported(context: cl_context, flags: cl_mem_flags) -> Call<'static> {
    memory(flags, null_mut(), MemoryLayout::Imported { context: id(context) })
}

/// `next` takes a place for the status, which `clSVMAlloc` does not use: its failure is a null.
pub(super) unsafe fn allocate(
    on: &Dispatcher,
    context: cl_context,
    size: usize,
    flags: cl_svm_mem_flags,
    status: *mut cl_int,
    next: impl FnOnce(*mut cl_int) -> *mut c_void,
) -> *mut c_void {
    let call = Call::Allocate { context: id(context), size, flags };
    if let Err(refusal) = on.admit(&call) {
        // SAFETY: the application's place for the status.
        return unsafe { return_pointer(Err(refusal), status) };
    }
    let result = pointer_result(next);
    let address = result.and_then(|pointer| match id(pointer) {
        0 => Err(CL_MEM_OBJECT_ALLOCATION_FAILURE),
        address => Ok(Reply::Address(address)),
    });
    on.record(&call, address);
    // SAFETY: the application's place for the status.
    unsafe { return_pointer(result, status) }
}

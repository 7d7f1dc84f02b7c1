//! The hooks that create, retain and release buffers, images, pipes, samplers and shared virtual memory.

use std::ffi::c_void;
use std::ptr::null_mut;

use clinic_host::{
    Call, Dispatcher, ImageFormat, ImageShape, MemoryId, MemoryLayout, MemoryRequest, Object,
    Reply, SamplerId,
};
use opencl_sys::*;

use super::{create, forward, release, retain};
use crate::callbacks::{ObjectCallback, set_destructor};
use crate::convert::{id, pointer_result, return_pointer};

hooks! { |on, next, pass|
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

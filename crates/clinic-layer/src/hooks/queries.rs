//! The `clGet...Info` functions, and the other calls that only ask.

use std::ffi::c_void;

use clinic_host::{
    Answer, Call, DevicesRequest, Dispatcher, ListRequest, Object, Query, Result, Subject,
};
use opencl_sys::*;

use super::forward;
use crate::convert::{AnswerBuffer, bytes, id, list, raw, store, to_result, to_status};

/// Each function takes its handles, and then the usual four parameters.
macro_rules! queries {
    ($($name:ident($($handle:ident),+), for $($topic:ident)|+ => $subject:ident;)+) => {
        hooks! { |on, next, pass|
            $($name($($handle: *mut c_void,)+ name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int,
                for $($topic)|+ => {
                    let query = Query::new(Subject::$subject($(id($handle)),+), name);
                    ask(on, query, AnswerBuffer { size, value, size_ret }, |subject, size_ret| match subject {
                        Subject::$subject($($handle),+) => next($(raw($handle),)+ name, size, value, size_ret),
                        _ => CL_INVALID_VALUE,
                    })
                };)+
            clGetKernelSubGroupInfo(kernel: cl_kernel, device: cl_device_id, name: cl_uint, length: usize, input: *const c_void, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int,
                for PROGRAMS => ask(on, of_sub_groups(kernel, device, name, length, input), AnswerBuffer { size, value, size_ret }, |_, size_ret| {
                    next(kernel, device, name, length, input, size, value, size_ret)
                });
            clGetKernelSubGroupInfoKHR(kernel: cl_kernel, device: cl_device_id, name: cl_uint, length: usize, input: *const c_void, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int,
                for PROGRAMS => ask(on, of_sub_groups(kernel, device, name, length, input), AnswerBuffer { size, value, size_ret }, |_, size_ret| {
                    next(kernel, device, name, length, input, size, value, size_ret)
                });
            clGetKernelArgInfo(kernel: cl_kernel, index: cl_uint, name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int,
                for PROGRAMS => ask(on, Query::new(Subject::Parameter(id(kernel), index), name), AnswerBuffer { size, value, size_ret }, |_, size_ret| {
                    next(kernel, index, name, size, value, size_ret)
                });

            clGetPlatformIDs(room: cl_uint, platforms: *mut cl_platform_id, count: *mut cl_uint) -> cl_int,
                for DEVICES => give_list(on, room, platforms, count, pass, |request| {
                    on.list_platforms(&request, &|_| on.context().driver.platforms())
                });
            clGetDeviceIDs(platform: cl_platform_id, kind: cl_device_type, room: cl_uint, devices: *mut cl_device_id, count: *mut cl_uint) -> cl_int,
                for DEVICES => give_list(on, room, devices, count, pass, |list| {
                    let request = DevicesRequest { platform: id(platform), kind, list };
                    on.list_devices(&request, &|request| on.context().driver.devices(request.platform, request.kind))
                });
            clGetSupportedImageFormats(context: cl_context, flags: cl_mem_flags, kind: cl_mem_object_type, room: cl_uint, formats: *mut cl_image_format, count: *mut cl_uint) -> cl_int,
                for MEMORY => forward(on, Call::Other(&[Object::Context(id(context))]), pass);
            clGetDeviceAndHostTimer(device: cl_device_id, of_device: *mut cl_ulong, of_host: *mut cl_ulong) -> cl_int,
                for DEVICES => forward(on, Call::Other(&[]), pass);
            clGetHostTimer(device: cl_device_id, of_host: *mut cl_ulong) -> cl_int,
                for DEVICES => forward(on, Call::Other(&[]), pass);
        }
    };
}

queries! {
    clGetPlatformInfo(platform), for DEVICES => Platform;
    clGetDeviceInfo(device), for DEVICES => Device;
    clGetContextInfo(context), for CONTEXTS => Context;
    clGetCommandQueueInfo(queue), for QUEUES => Queue;
    clGetMemObjectInfo(memory), for MEMORY => Memory;
    clGetImageInfo(image), for MEMORY => Image;
    clGetPipeInfo(pipe), for MEMORY => Pipe;
    clGetSamplerInfo(sampler), for MEMORY => Sampler;
    clGetProgramInfo(program), for PROGRAMS => Program;
    clGetProgramBuildInfo(program, device), for PROGRAMS => Build;
    clGetKernelInfo(kernel), for PROGRAMS => Kernel;
    clGetKernelWorkGroupInfo(kernel, device), for LAUNCHES => WorkGroup;
    clGetEventInfo(event), for EVENTS | WAITS => Event;
    clGetEventProfilingInfo(event), for EVENTS | WAITS => EventTimes;
}

/// `next` asks the driver about a subject, with this place for the size of the answer.
unsafe fn ask(
    on: &Dispatcher,
    query: Query,
    buffer: AnswerBuffer,
    next: impl Fn(Subject, *mut usize) -> cl_int,
) -> cl_int {
    let (has_buffer, wants_size) = (!buffer.value.is_null(), !buffer.size_ret.is_null());
    let query = &Query {
        room: buffer.size,
        has_buffer,
        wants_size,
        host_address: buffer.value.addr(),
        ..query
    };
    let mut own_size = buffer.size;
    // Drivers may refuse a query that wants neither the answer nor its size.
    let is_lent = has_buffer && !wants_size;
    let size_ret = if is_lent { &raw mut own_size } else { buffer.size_ret };
    // SAFETY: the application's buffer. After a success, it holds as many bytes as `size_ret` says.
    to_status(on.query(query, |answer| unsafe {
        to_result(match answer {
            Answer::Bytes(bytes) => AnswerBuffer { size_ret, ..buffer }.write(&bytes),
            Answer::FromDriver(subject) => next(subject, size_ret),
        })?;
        if let (Subject::Program(program), CL_PROGRAM_BINARIES) = (query.subject, query.name) {
            super::programs::remember_binaries(on, program, buffer);
        }
        let size = if size_ret.is_null() { 0 } else { buffer.size.min(size_ret.read_unaligned()) };
        Ok(bytes(buffer.value, size).unwrap_or_default())
    }))
}

unsafe fn of_sub_groups(
    kernel: cl_kernel,
    device: cl_device_id,
    name: cl_uint,
    length: usize,
    input: *const c_void,
) -> Query {
    let count =
        if length.is_multiple_of(size_of::<usize>()) { length / size_of::<usize>() } else { 0 };
    // SAFETY: the application's input has `length` bytes. One size more than any query takes is enough.
    let input =
        unsafe { list(count.min(4), input.cast::<usize>()) }.into_iter().flatten().collect();
    Query { input, ..Query::new(Subject::SubGroups(id(kernel), id(device)), name) }
}

/// Gives the application as many of the handles that `find` lists as it has room for.
unsafe fn give_list<H: Into<usize>>(
    on: &Dispatcher,
    room: cl_uint,
    handles: *mut *mut c_void,
    count: *mut cl_uint,
    pass: impl FnOnce() -> cl_int,
    find: impl FnOnce(ListRequest) -> Result<Vec<H>>,
) -> cl_int {
    if handles.is_null() && count.is_null() || !handles.is_null() && room == 0 {
        return forward(on, Call::Malformed, pass);
    }
    let room = if handles.is_null() { 0 } else { room };
    let wants_count = !count.is_null() && !crate::watch::has_lent_count();
    let found = find(ListRequest { room, wants_count });
    let status = to_status(found.as_ref().map_err(|&status| status));
    if matches!(status, CL_SUCCESS | CL_DEVICE_NOT_FOUND | CL_PLATFORM_NOT_FOUND_KHR) {
        let found = found.unwrap_or_default();
        // SAFETY: the application's place for the count, and its list, which has `room` entries.
        unsafe {
            store(count, found.len() as cl_uint);
            for (index, handle) in found.into_iter().take(room as usize).enumerate() {
                store(handles.add(index), raw(handle));
            }
        }
    }
    status
}

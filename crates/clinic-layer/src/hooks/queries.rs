//! The `clGet...Info` functions.

use std::ffi::c_void;

use clinic_host::{Answer, Dispatcher, Query, Subject};
use opencl_sys::*;

use crate::convert::{AnswerBuffer, bytes, id, list, raw, to_result, to_status};

/// Each function takes its handles, and then the usual four parameters.
macro_rules! queries {
    ($($name:ident($($handle:ident),+), for $($topic:ident)|+ => $subject:ident;)+) => {
        hooks! { |on, next, pass|
            $($name($($handle: *mut c_void,)+ name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int,
                for $($topic)|+ => {
                    let query = Query { room: size, ..Query::new(Subject::$subject($(id($handle)),+), name) };
                    ask(on, &query, AnswerBuffer { size, value, size_ret }, |subject, size_ret| match subject {
                        Subject::$subject($($handle),+) => next($(raw($handle),)+ name, size, value, size_ret),
                        _ => CL_INVALID_VALUE,
                    })
                };)+
            clGetKernelSubGroupInfo(kernel: cl_kernel, device: cl_device_id, name: cl_uint, length: usize, input: *const c_void, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int,
                for PROGRAMS => ask(on, &of_sub_groups(kernel, device, name, length, input, size), AnswerBuffer { size, value, size_ret }, |_, size_ret| {
                    next(kernel, device, name, length, input, size, value, size_ret)
                });
            clGetKernelSubGroupInfoKHR(kernel: cl_kernel, device: cl_device_id, name: cl_uint, length: usize, input: *const c_void, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int,
                for PROGRAMS => ask(on, &of_sub_groups(kernel, device, name, length, input, size), AnswerBuffer { size, value, size_ret }, |_, size_ret| {
                    next(kernel, device, name, length, input, size, value, size_ret)
                });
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
    query: &Query,
    buffer: AnswerBuffer,
    next: impl FnOnce(Subject, *mut usize) -> cl_int,
) -> cl_int {
    let mut own_size = buffer.size;
    // Drivers may refuse a query that wants neither the answer nor its size.
    let is_lent = buffer.size_ret.is_null() && !buffer.value.is_null();
    let size_ret = if is_lent { &raw mut own_size } else { buffer.size_ret };
    // SAFETY: the application's buffer. After a success, it holds as many bytes as `size_ret` says.
    to_status(on.query(query, |answer| unsafe {
        to_result(match answer {
            Answer::Bytes(bytes) => AnswerBuffer { size_ret, ..buffer }.write(&bytes),
            Answer::FromDriver(subject) => next(subject, size_ret),
        })?;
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
    room: usize,
) -> Query {
    let count =
        if length.is_multiple_of(size_of::<usize>()) { length / size_of::<usize>() } else { 0 };
    // SAFETY: the application's input has `length` bytes. One size more than any query takes is enough.
    let input =
        unsafe { list(count.min(4), input.cast::<usize>()) }.into_iter().flatten().collect();
    Query { subject: Subject::SubGroups(id(kernel), id(device)), name, input, room }
}

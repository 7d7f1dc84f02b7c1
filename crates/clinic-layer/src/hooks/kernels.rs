//! The lives of kernels, and their arguments.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use clinic_host::model::{Argument, PointerSetter};
use clinic_host::{Call, Dispatcher, KernelId, Object, ProgramId, Reply};
use opencl_sys::*;

use super::objects::{release, retain};
use super::{create, record};
use crate::convert::{bytes, id, ids, raw, string, to_result};

hooks! { |on, next, pass|
    clCreateKernel(program: cl_program, name: *const c_char, status: *mut cl_int) -> cl_kernel,
        for PROGRAMS => {
            let call = Call::CreateKernels { program: id(program), name: string(name) };
            create::<KernelId>(on, call, status, |status| next(raw(on.built(id(program))), name, status))
        };
    clCreateKernelsInProgram(program: cl_program, room: cl_uint, kernels: *mut cl_kernel, count: *mut cl_uint) -> cl_int,
        for PROGRAMS => create_all(on, id(program), room, kernels, count, next);
    clCloneKernel(kernel: cl_kernel, status: *mut cl_int) -> cl_kernel,
        for PROGRAMS => create::<KernelId>(on, Call::CloneKernel(id(kernel)), status, |status| next(kernel, status));
    clRetainKernel(kernel: cl_kernel) -> cl_int, for PROGRAMS => retain::<KernelId>(on, kernel, pass);
    clReleaseKernel(kernel: cl_kernel) -> cl_int, for PROGRAMS => release::<KernelId>(on, kernel, pass);

    clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void) -> cl_int,
        for ARGUMENTS => {
            let status = pass();
            let argument = &accepted(value, size, status).map_or(Argument::Size(size), |it| Argument::Value(it.into()));
            record(on, Call::SetArgument { kernel: id(kernel), index, argument }, status)
        };
    clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> cl_int,
        for ARGUMENTS => set_pointer(on, kernel, index, pointer, next);
    clSetKernelExecInfo(kernel: cl_kernel, name: cl_uint, size: usize, value: *const c_void) -> cl_int,
        for ARGUMENTS => {
            let status = pass();
            let value = accepted(value, size, status).unwrap_or_default();
            record(on, Call::SetExecutionInfo { kernel: id(kernel), name, value }, status)
        };
}

/// A common mistake is a size that is larger than the value, so one that is refused is not read.
unsafe fn accepted<'a>(value: *const c_void, size: usize, status: cl_int) -> Option<&'a [u8]> {
    // SAFETY: the driver has accepted the size.
    (status == CL_SUCCESS).then(|| unsafe { bytes(value, size) }).flatten()
}

unsafe fn create_all(
    on: &Dispatcher,
    program: ProgramId,
    room: cl_uint,
    kernels: *mut cl_kernel,
    count: *mut cl_uint,
    next: impl FnOnce(cl_program, cl_uint, *mut cl_kernel, *mut cl_uint) -> cl_int,
) -> cl_int {
    let mut own_count = 0;
    let count = if count.is_null() { &raw mut own_count } else { count };
    let status = next(raw(on.built(program)), room, kernels, count);
    // SAFETY: on success the driver has written `count` kernels, within `room`.
    let made = to_result(status).ok().and_then(|()| unsafe { ids(room.min(*count), kernels) });
    let made: Vec<_> = made.into_iter().flatten().map(Object::Kernel).collect();
    let result = to_result(status).map(|()| Reply::Created(&made));
    on.record(&Call::CreateKernels { program, name: None }, result);
    status
}

pub(super) fn set_pointer(
    on: &Dispatcher,
    kernel: cl_kernel,
    index: cl_uint,
    pointer: *const c_void,
    next: impl Fn(cl_kernel, cl_uint, *const c_void) -> cl_int + Send + Sync + 'static,
) -> cl_int {
    let status = next(kernel, index, pointer);
    let set = move |kernel: KernelId, index, address: usize| {
        to_result(next(raw(kernel), index, raw(address)))
    };
    let argument =
        &Argument::Pointer { address: id(pointer), setter: PointerSetter(Arc::new(set)) };
    record(on, Call::SetArgument { kernel: id(kernel), index, argument }, status)
}

//! The hooks that create, retain and release kernels, and set their arguments.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use clinic_host::model::{Argument, PointerSetter};
use clinic_host::{
    ArgumentRequest, Call, Dispatcher, FastPath, KernelId, Object, ProgramId, Reply,
};
use opencl_sys::*;

use super::{Refusal, create, forward, release, retain};
use crate::convert::{LOWEST_ADDRESS, bytes, id, ids, raw, string, to_result, to_status};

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
        for ARGUMENTS => set_argument(on, kernel, index, size, value, pass);
    clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> cl_int,
        for ARGUMENTS => set_pointer(on, kernel, index, pointer, next);
    clSetKernelExecInfo(kernel: cl_kernel, name: cl_uint, size: usize, value: *const c_void) -> cl_int,
        for ARGUMENTS => set_execution_info(on, id(kernel), name, size, value, pass);
}

unsafe fn set_argument(
    on: &Dispatcher,
    kernel: cl_kernel,
    index: cl_uint,
    size: usize,
    value: *const c_void,
    pass: impl Fn() -> cl_int,
) -> cl_int {
    let read = || {
        // SAFETY: the application's value. One that is larger than a handle has been accepted by the driver.
        unsafe { bytes(value, size) }.map_or(Argument::Size(size), |it| Argument::Value(it.into()))
    };
    let refusal =
        match on.set_argument_fast(id(kernel), index, || to_result(pass()).map(|()| read())) {
            FastPath::Done => return CL_SUCCESS,
            FastPath::Left(refusal) => Refusal::new(refusal),
        };
    let pass = || refusal.or(&pass);
    let is_readable =
        value.is_null() || (size <= size_of::<u64>() && value.addr() >= LOWEST_ADDRESS);
    let argument = if is_readable { read() } else { Argument::Unread(size) };
    let own = ArgumentRequest {
        kernel: id(kernel),
        index,
        argument,
        host_address: value.expose_provenance(),
    };
    to_status(on.set_argument(&own, &|request| {
        let ArgumentRequest { kernel, index, argument, .. } = request;
        match argument {
            Argument::Unread(_) => to_result(pass()).map(|()| read()),
            _ if std::ptr::eq(request, &own) => to_result(pass()).map(|()| argument.clone()),
            _ => on
                .context()
                .driver
                .set_argument(*kernel, *index, argument)
                .map(|()| argument.clone()),
        }
    }))
}

/// A value that the driver refuses is not read, since its size may be wrong.
unsafe fn set_execution_info(
    on: &Dispatcher,
    kernel: KernelId,
    name: cl_uint,
    size: usize,
    value: *const c_void,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    to_status(on.admit(&Call::SetExecutionInfo { kernel, name, value: &[] }).and_then(|()| {
        let result = to_result(pass());
        // SAFETY: the driver has accepted the size.
        let value = result.ok().and_then(|()| unsafe { bytes(value, size) }).unwrap_or_default();
        on.record(&Call::SetExecutionInfo { kernel, name, value }, result.map(|()| Reply::Nothing));
        result
    }))
}

unsafe fn create_all(
    on: &Dispatcher,
    program: ProgramId,
    room: cl_uint,
    kernels: *mut cl_kernel,
    count: *mut cl_uint,
    next: impl FnOnce(cl_program, cl_uint, *mut cl_kernel, *mut cl_uint) -> cl_int,
) -> cl_int {
    let call = Call::CreateKernels { program, name: None };
    if let Err(refusal) = on.admit(&call) {
        return refusal;
    }
    let mut own_count = 0;
    let count = if count.is_null() { &raw mut own_count } else { count };
    let status = next(raw(on.built(program)), room, kernels, count);
    // SAFETY: on success the driver has written `count` kernels, within `room`.
    let made = to_result(status).ok().and_then(|()| unsafe { ids(room.min(*count), kernels) });
    let made: Vec<_> = made.into_iter().flatten().map(Object::Kernel).collect();
    let result = to_result(status).map(|()| Reply::Created(&made));
    on.record(&call, result);
    status
}

pub(super) fn set_pointer(
    on: &Dispatcher,
    kernel: cl_kernel,
    index: cl_uint,
    pointer: *const c_void,
    next: impl Fn(cl_kernel, cl_uint, *const c_void) -> cl_int + Send + Sync + 'static,
) -> cl_int {
    let setter = PointerSetter(Arc::new(move |kernel: KernelId, index, address: usize| {
        to_result(next(raw(kernel), index, raw(address)))
    }));
    let (kernel, address) = (id(kernel), id(pointer));
    let argument = &Argument::Pointer { address, setter: setter.clone() };
    forward(on, Call::SetArgument { kernel, index, argument }, || {
        to_status(setter.0(kernel, index, address))
    })
}

//! The hooks that create, retain, release, build, compile and link programs.
//!
//! A repair depends on a build's result, so the driver builds synchronously, and the application's callback is
//! called here.

use std::ffi::{c_char, c_void};

use clinic_build::is_rejection;
use clinic_host::build::Binary;
use clinic_host::{
    BuildRequest, BuildStep, Call, DeviceId, Dispatcher, Header, LinkRequest, Object, ProgramId,
};
use opencl_sys::*;

use super::{create, forward, record, release, retain};
use crate::callbacks::ObjectCallback;
use crate::convert::{AnswerBuffer, bytes, id, ids, list, raw, store, string, to_status};

hooks! { |on, next, pass|
    clCreateProgramWithSource(context: cl_context, count: cl_uint, strings: *mut *const c_char, lengths: *const usize, status: *mut cl_int) -> cl_program,
        for PROGRAMS => create::<ProgramId>(on, program(context, true), status, |status| next(context, count, strings, lengths, status));
    clCreateProgramWithBinary(context: cl_context, count: cl_uint, devices: *const cl_device_id, lengths: *const usize, binaries: *mut *const u8, statuses: *mut cl_int, status: *mut cl_int) -> cl_program,
        for PROGRAMS => load(on, context, Binaries { count, devices, lengths, binaries }, status, |status| next(context, count, devices, lengths, binaries, statuses, status));
    clCreateProgramWithIL(context: cl_context, code: *const c_void, length: usize, status: *mut cl_int) -> cl_program,
        for PROGRAMS => create::<ProgramId>(on, program(context, false), status, |status| next(context, code, length, status));
    clCreateProgramWithBuiltInKernels(context: cl_context, count: cl_uint, devices: *const cl_device_id, names: *const c_char, status: *mut cl_int) -> cl_program,
        for PROGRAMS => create::<ProgramId>(on, program(context, false), status, |status| next(context, count, devices, names, status));
    clRetainProgram(program: cl_program) -> cl_int, for PROGRAMS => retain::<ProgramId>(on, program, pass);
    clReleaseProgram(program: cl_program) -> cl_int, for PROGRAMS => release::<ProgramId>(on, program, pass);
    clSetProgramReleaseCallback(program: cl_program, callback: ObjectCallback, data: *mut c_void) -> cl_int,
        for PROGRAMS => forward(on, Call::Other(&[Object::Program(id(program))]), pass);
    clSetProgramSpecializationConstant(program: cl_program, constant: cl_uint, size: usize, value: *const c_void) -> cl_int,
        for PROGRAMS => forward(on, Call::Other(&[Object::Program(id(program))]), pass);

    clBuildProgram(program: cl_program, count: cl_uint, devices: *const cl_device_id, options: *const c_char, callback: ObjectCallback, data: *mut c_void) -> cl_int,
        for PROGRAMS => BuildArguments { count, devices, options, callback, data }
            .build(on, program, BuildStep::Build)
            .unwrap_or_else(|| forward(on, Call::Malformed, pass));
    clCompileProgram(program: cl_program, count: cl_uint, devices: *const cl_device_id, options: *const c_char, length: cl_uint, programs: *const cl_program, names: *mut *const c_char, callback: ObjectCallback, data: *mut c_void) -> cl_int,
        for PROGRAMS => headers(length, programs, names)
            .and_then(|headers| BuildArguments { count, devices, options, callback, data }.build(on, program, BuildStep::Compile(&headers)))
            .unwrap_or_else(|| forward(on, Call::Malformed, pass));
    clLinkProgram(context: cl_context, count: cl_uint, devices: *const cl_device_id, options: *const c_char, length: cl_uint, inputs: *const cl_program, callback: ObjectCallback, data: *mut c_void, status: *mut cl_int) -> cl_program,
        for PROGRAMS => ids(length, inputs)
            .and_then(|inputs| BuildArguments { count, devices, options, callback, data }.link(on, context, &inputs, status))
            .unwrap_or_else(|| malformed_link(on, status, |status| next(context, count, devices, options, length, inputs, callback, data, status)));
}

fn program(context: cl_context, is_source: bool) -> Call<'static> {
    Call::CreateProgram { context: id(context), is_source }
}

/// The arguments of `clCreateProgramWithBinary`.
struct Binaries {
    count: cl_uint,
    devices: *const cl_device_id,
    lengths: *const usize,
    binaries: *const *const u8,
}

impl Binaries {
    unsafe fn list<'a>(self) -> Option<Vec<Binary<'a>>> {
        let count = self.count as usize;
        // SAFETY: the application's three lists, and the binaries that they describe.
        unsafe {
            let extents = list(count, self.binaries)?.zip(list(count, self.lengths)?);
            let binary = |(device, (start, length)): (_, (*const u8, _))| {
                Some(Binary { device, bytes: bytes(start.cast(), length)? })
            };
            ids(self.count, self.devices)?.into_iter().zip(extents).map(binary).collect()
        }
    }
}

unsafe fn load(
    on: &Dispatcher,
    context: cl_context,
    binaries: Binaries,
    status: *mut cl_int,
    next: impl FnOnce(*mut cl_int) -> cl_program,
) -> cl_program {
    // SAFETY: the application's arguments. A driver that has made a program has found its lists sound.
    unsafe {
        let loaded = create::<ProgramId>(on, program(context, false), status, next);
        if !loaded.is_null() {
            for binary in binaries.list().unwrap_or_default() {
                on.recognise(id(loaded), binary);
            }
        }
        loaded
    }
}

/// Stores the recipes of the binaries that `CL_PROGRAM_BINARIES` has returned. `buffer` holds their addresses.
pub(super) unsafe fn remember_binaries(on: &Dispatcher, program: ProgramId, buffer: AnswerBuffer) {
    let count = buffer.size / size_of::<*const c_void>();
    // SAFETY: the application's list, where the driver has filled each entry that is not null.
    unsafe {
        let Some(starts) = list(count, buffer.value.cast::<*const c_void>()) else { return };
        for ((device, size), start) in on.binary_sizes(program).into_iter().zip(starts) {
            bytes(start, size).inspect(|&bytes| on.remember(program, Binary { device, bytes }));
        }
    }
}

unsafe fn headers<'a>(
    length: cl_uint,
    programs: *const cl_program,
    names: *const *const c_char,
) -> Option<Vec<Header<'a>>> {
    // SAFETY: the application's two lists.
    unsafe {
        let pairs = ids(length, programs)?.into_iter().zip(list(length as usize, names)?);
        pairs.map(|(program, name)| Some(Header { name: string(name)?, program })).collect()
    }
}

/// The arguments that building, compiling and linking share. The methods give `None` if these contradict each
/// other.
struct BuildArguments {
    count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    callback: ObjectCallback,
    data: *mut c_void,
}

impl BuildArguments {
    unsafe fn build(self, on: &Dispatcher, program: cl_program, step: BuildStep) -> Option<cl_int> {
        // SAFETY: the application's arguments.
        unsafe {
            let (devices, options) = (&self.devices()?, string(self.options));
            let result = on.build(BuildRequest { step, program: id(program), devices, options });
            if result.err().is_none_or(is_rejection) {
                self.callback.inspect(|callback| callback(program, self.data));
            }
            Some(to_status(result))
        }
    }

    unsafe fn link(
        self,
        on: &Dispatcher,
        context: cl_context,
        inputs: &[ProgramId],
        status: *mut cl_int,
    ) -> Option<cl_program> {
        // SAFETY: the application's arguments.
        unsafe {
            let (devices, options) = (&self.devices()?, string(self.options));
            let (linked, result) =
                on.link(LinkRequest { context: id(context), devices, options, inputs });
            let linked = raw(linked.unwrap_or_default());
            store(status, to_status(result));
            if !linked.is_null() || result == Err(CL_LINK_PROGRAM_FAILURE) {
                self.callback.inspect(|callback| callback(linked, self.data));
            }
            Some(linked)
        }
    }

    unsafe fn devices(&self) -> Option<Vec<DeviceId>> {
        // SAFETY: the application's list.
        unsafe { ids(self.count, self.devices) }
            .filter(|_| self.callback.is_some() || self.data.is_null())
    }
}

unsafe fn malformed_link(
    on: &Dispatcher,
    status: *mut cl_int,
    next: impl FnOnce(*mut cl_int) -> cl_program,
) -> cl_program {
    let mut own = CL_SUCCESS;
    let linked = next(&mut own);
    // SAFETY: the application's place for the status.
    unsafe { store(status, record(on, Call::Malformed, own)) };
    linked
}

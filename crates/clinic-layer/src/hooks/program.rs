//! A program's life and its queries.
//!
//! Each function has the contract of the OpenCL function that it hooks.

use std::ffi::{c_char, c_void};

use opencl_sys::*;

use crate::driver::Driver;
use crate::info::Answer;
use crate::programs;

pub(super) unsafe fn create(
    driver: &Driver,
    context: cl_context,
    count: cl_uint,
    strings: *mut *const c_char,
    lengths: *const usize,
    status: *mut cl_int,
) -> cl_program {
    // SAFETY: the application's arguments, unchanged.
    let program =
        unsafe { driver.clCreateProgramWithSource(context, count, strings, lengths, status) };
    if !program.is_null() {
        programs::lock().add(program);
    }
    program
}

pub(super) unsafe fn retain(driver: &Driver, program: cl_program) -> cl_int {
    // Under the lock, so that a build on another thread cannot swap the stand-in meanwhile.
    let mut programs = programs::lock();
    if let Some(stand_in) = programs.retain(program) {
        driver.retain(stand_in);
    }
    // SAFETY: the application's argument, unchanged.
    unsafe { driver.clRetainProgram(program) }
}

pub(super) unsafe fn release(driver: &Driver, program: cl_program) -> cl_int {
    let releases = programs::lock().release(program);
    releases.make(driver);
    // SAFETY: the application's argument, unchanged.
    unsafe { driver.clReleaseProgram(program) }
}

pub(super) unsafe fn info(
    driver: &Driver,
    program: cl_program,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let stand_in = programs::lock().stand_in(program).filter(|_| name != CL_PROGRAM_SOURCE);
    // SAFETY: the application's arguments, or a stand-in that lives as long as its program.
    unsafe { driver.clGetProgramInfo(stand_in.unwrap_or(program), name, size, value, size_ret) }
}

pub(super) unsafe fn build_info(
    driver: &Driver,
    program: cl_program,
    device: cl_device_id,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let repaired = programs::lock().repaired_build(program, device);
    // SAFETY: the application's arguments, or a stand-in that lives as long as its program.
    unsafe {
        match repaired {
            Some((_, Some(options))) if name == CL_PROGRAM_BUILD_OPTIONS => {
                Answer::new(size, value, size_ret).bytes(options.as_bytes_with_nul())
            }
            _ => driver.clGetProgramBuildInfo(
                repaired.map_or(program, |(stand_in, _)| stand_in),
                device,
                name,
                size,
                value,
                size_ret,
            ),
        }
    }
}

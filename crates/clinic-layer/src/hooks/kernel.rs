//! Kernels come from the stand-in, and name the application's program as theirs.
//!
//! Each function has the contract of the OpenCL function that it hooks.

use std::ffi::{c_char, c_void};

use opencl_sys::*;

use crate::driver::Driver;
use crate::info::Answer;
use crate::programs;

pub(super) unsafe fn create(
    driver: &Driver,
    program: cl_program,
    name: *const c_char,
    status: *mut cl_int,
) -> cl_kernel {
    let built = programs::lock().built(program);
    // SAFETY: the application's arguments, or a stand-in that lives as long as its program.
    let kernel = unsafe { driver.clCreateKernel(built, name, status) };
    programs::lock().add_kernel(kernel, program);
    kernel
}

pub(super) unsafe fn create_all(
    driver: &Driver,
    program: cl_program,
    room: cl_uint,
    kernels: *mut cl_kernel,
    count_ret: *mut cl_uint,
) -> cl_int {
    let built = programs::lock().built(program);
    let mut own_count = 0;
    let count = if count_ret.is_null() { &raw mut own_count } else { count_ret };
    // SAFETY: as for `create`. On success the driver has written `count` kernels, within `room`.
    unsafe {
        let status = driver.clCreateKernelsInProgram(built, room, kernels, count);
        if status == CL_SUCCESS && !kernels.is_null() {
            let mut programs = programs::lock();
            for &kernel in std::slice::from_raw_parts(kernels, room.min(*count) as usize) {
                programs.add_kernel(kernel, program);
            }
        }
        status
    }
}

pub(super) unsafe fn clone(driver: &Driver, kernel: cl_kernel, status: *mut cl_int) -> cl_kernel {
    // SAFETY: the application's arguments, unchanged.
    let clone = unsafe { driver.clCloneKernel(kernel, status) };
    let mut programs = programs::lock();
    if let Some(program) = programs.program_of(kernel) {
        programs.add_kernel(clone, program);
        let bindings = programs.bindings(kernel).cloned().unwrap_or_default();
        programs.bindings(clone).into_iter().for_each(|cloned| cloned.clone_from(&bindings));
    }
    clone
}

pub(super) unsafe fn retain(driver: &Driver, kernel: cl_kernel) -> cl_int {
    programs::lock().retain_kernel(kernel);
    // SAFETY: the application's argument, unchanged.
    unsafe { driver.clRetainKernel(kernel) }
}

pub(super) unsafe fn release(driver: &Driver, kernel: cl_kernel) -> cl_int {
    let releases = programs::lock().release_kernel(kernel);
    // SAFETY: the application's argument, unchanged.
    let status = unsafe { driver.clReleaseKernel(kernel) };
    releases.make(driver);
    status
}

pub(super) unsafe fn info(
    driver: &Driver,
    kernel: cl_kernel,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let program = programs::lock().program_of(kernel).filter(|_| name == CL_KERNEL_PROGRAM);
    // SAFETY: the application's arguments, unchanged.
    unsafe {
        match program {
            Some(program) => {
                Answer::new(size, value, size_ret).bytes(&program.expose_provenance().to_ne_bytes())
            }
            None => driver.clGetKernelInfo(kernel, name, size, value, size_ret),
        }
    }
}

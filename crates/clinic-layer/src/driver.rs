//! The calls that the layer makes for itself. They go down the table, never through a loader's
//! exports, which would come back to the hooks.
//!
//! Handles come from the application or from the driver, and are as valid as the application's own
//! use of them requires.

use std::ffi::CStr;
use std::ptr;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::info;

pub(crate) struct Driver(pub(crate) cl_icd_dispatch);

// SAFETY: the table holds only addresses of functions, which OpenCL lets any thread call.
unsafe impl Send for Driver {}
// SAFETY: as above, and the table is never changed.
unsafe impl Sync for Driver {}

/// Calls a function of the table that returns a status.
macro_rules! call {
    ($driver:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match $driver.0.$function {
            // SAFETY: the arguments are the application's own, or buffers made for this call.
            Some(function) => unsafe { function($($argument),*) },
            None => opencl_sys::CL_INVALID_OPERATION,
        }
    };
}

pub(crate) use call;

/// A header of `clCompileProgram`.
pub(crate) struct Header<'a> {
    pub(crate) name: &'a CStr,
    pub(crate) program: cl_program,
}

#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Build,
    Compile(&'a [Header<'a>]),
}

impl Driver {
    /// A new program in the context of `sibling`.
    pub(crate) fn create_beside(&self, sibling: cl_program, source: &[u8]) -> Option<cl_program> {
        let context =
            *info::handles(&self.program_info(sibling, CL_PROGRAM_CONTEXT).ok()?).first()?;
        let mut text = source.as_ptr().cast();
        // SAFETY: one string is passed, with its length.
        let program = unsafe {
            self.0.clCreateProgramWithSource?(context, 1, &mut text, &source.len(), ptr::null_mut())
        };
        (!program.is_null()).then_some(program)
    }

    /// Builds or compiles, and waits for the result. No `devices` means all of the program's.
    pub(crate) fn run(
        &self,
        step: Step,
        program: cl_program,
        devices: &[cl_device_id],
        options: Option<&CStr>,
    ) -> cl_int {
        let (count, devices) = (devices.len() as cl_uint, list(devices));
        let options = options.map_or(ptr::null(), CStr::as_ptr);
        match step {
            Step::Build => {
                call!(self, clBuildProgram(program, count, devices, options, None, ptr::null_mut()))
            }
            Step::Compile(headers) => {
                let (programs, names): (Vec<_>, Vec<_>) =
                    headers.iter().map(|header| (header.program, header.name.as_ptr())).unzip();
                let (length, programs, names) =
                    (headers.len() as cl_uint, list(&programs), list(&names).cast_mut());
                call!(
                    self,
                    clCompileProgram(
                        program,
                        count,
                        devices,
                        options,
                        length,
                        programs,
                        names,
                        None,
                        ptr::null_mut()
                    )
                )
            }
        }
    }

    pub(crate) fn retain(&self, program: cl_program) -> cl_int {
        call!(self, clRetainProgram(program))
    }

    pub(crate) fn release(&self, program: cl_program) -> cl_int {
        call!(self, clReleaseProgram(program))
    }
}

pub(crate) fn succeed(status: cl_int) -> Result<(), cl_int> {
    if status == CL_SUCCESS { Ok(()) } else { Err(status) }
}

/// OpenCL wants an empty list to be null.
pub(crate) fn list<T>(items: &[T]) -> *const T {
    if items.is_empty() { ptr::null() } else { items.as_ptr() }
}

//! The OpenCL objects that the layer makes for itself.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::driver::{Driver, call, list, succeed};
use crate::launch::Shape;
use crate::programs::Handle;

type Release = Option<unsafe extern "C" fn(*mut c_void) -> cl_int>;

/// One reference, which is given up when this is dropped.
pub(crate) struct Owned(Handle, Release);

impl Owned {
    pub(crate) fn new(handle: *mut c_void, release: Release) -> Option<Self> {
        (!handle.is_null()).then(|| Self(Handle(handle), release))
    }

    pub(crate) fn get(&self) -> *mut c_void {
        self.0.0
    }

    /// Hands the reference to the caller.
    pub(crate) fn into_raw(self) -> *mut c_void {
        std::mem::ManuallyDrop::new(self).get()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the reference is this value's own, and the function is the one for its kind.
        self.1.map(|release| unsafe { release(self.get()) });
    }
}

/// Calls a function of the table that makes an object and takes a place for its status last.
macro_rules! create {
    ($driver:expr, $function:ident($($argument:expr),*), $release:ident) => {{
        let mut status = CL_INVALID_OPERATION;
        // SAFETY: the arguments are live objects, or buffers made for this call.
        let handle = $driver.0.$function.map(|create| unsafe { create($($argument,)* &mut status) });
        let owned = Owned::new(handle.unwrap_or_default(), $driver.0.$release);
        owned.filter(|_| status == CL_SUCCESS).ok_or(status)
    }};
}

pub(crate) fn handle(address: u64) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

impl Driver {
    pub(crate) fn share_event(&self, event: cl_event) -> Option<Owned> {
        succeed(call!(self, clRetainEvent(event))).ok()?;
        Owned::new(event, self.0.clReleaseEvent)
    }

    pub(crate) fn new_queue(
        &self,
        context: cl_context,
        device: cl_device_id,
    ) -> Result<Owned, cl_int> {
        create!(self, clCreateCommandQueue(context, device, 0), clReleaseCommandQueue)
    }

    pub(crate) fn new_program(&self, context: cl_context, source: &[u8]) -> Result<Owned, cl_int> {
        let mut text = source.as_ptr().cast();
        create!(
            self,
            clCreateProgramWithSource(context, 1, &mut text, &source.len()),
            clReleaseProgram
        )
    }

    pub(crate) fn link(
        &self,
        context: cl_context,
        device: cl_device_id,
        units: &[Owned],
        options: &CStr,
    ) -> Result<Owned, cl_int> {
        let units: Vec<_> = units.iter().map(Owned::get).collect();
        let (count, options) = (units.len() as cl_uint, options.as_ptr());
        create!(
            self,
            clLinkProgram(context, 1, &device, options, count, list(&units), None, null_mut()),
            clReleaseProgram
        )
    }

    pub(crate) fn new_kernel(&self, program: &Owned, name: &CStr) -> Result<Owned, cl_int> {
        create!(self, clCreateKernel(program.get(), name.as_ptr()), clReleaseKernel)
    }

    pub(crate) fn new_buffer(&self, context: cl_context, size: usize) -> Result<Owned, cl_int> {
        create!(
            self,
            clCreateBuffer(context, CL_MEM_READ_WRITE, size, null_mut()),
            clReleaseMemObject
        )
    }

    pub(crate) fn upload(&self, context: cl_context, bytes: &[u8]) -> Result<Owned, cl_int> {
        let (flags, from) =
            (CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes.as_ptr().cast_mut().cast());
        create!(self, clCreateBuffer(context, flags, bytes.len(), from), clReleaseMemObject)
    }

    pub(crate) fn download(
        &self,
        queue: &Owned,
        buffer: &Owned,
        bytes: &mut [u8],
    ) -> Result<(), cl_int> {
        let (size, to) = (bytes.len(), bytes.as_mut_ptr().cast());
        succeed(call!(
            self,
            clEnqueueReadBuffer(
                queue.get(),
                buffer.get(),
                CL_TRUE,
                0,
                size,
                to,
                0,
                null(),
                null_mut()
            )
        ))
    }

    /// Returns the command's event.
    pub(crate) fn clear(
        &self,
        queue: cl_command_queue,
        buffer: &Owned,
        size: usize,
    ) -> Result<Owned, cl_int> {
        let (zero, mut event) = (std::ptr::from_ref(&0u64), null_mut());
        succeed(call!(
            self,
            clEnqueueFillBuffer(
                queue,
                buffer.get(),
                zero.cast(),
                size_of::<u64>(),
                0,
                size,
                0,
                null(),
                &mut event
            )
        ))?;
        Owned::new(event, self.0.clReleaseEvent).ok_or(CL_INVALID_EVENT)
    }

    /// Returns the launch's event.
    pub(crate) fn launch(
        &self,
        queue: &Owned,
        kernel: &Owned,
        shape: &Shape,
    ) -> Result<Owned, cl_int> {
        let ([offset, global, local], mut event) =
            (shape.each_ref().map(|it| list(it)), null_mut());
        let (queue, kernel, axes) = (queue.get(), kernel.get(), shape[1].len() as cl_uint);
        succeed(call!(
            self,
            clEnqueueNDRangeKernel(
                queue,
                kernel,
                axes,
                offset,
                global,
                local,
                0,
                null(),
                &mut event
            )
        ))?;
        Owned::new(event, self.0.clReleaseEvent).ok_or(CL_INVALID_EVENT)
    }

    /// The error is the status that the command has failed with.
    pub(crate) fn wait(&self, event: &Owned) -> Result<(), cl_int> {
        let waited = call!(self, clWaitForEvents(1, &event.get()));
        succeed(self.status(event).filter(|&status| status < CL_COMPLETE).unwrap_or(waited))
    }

    /// Brings the status of `event` up to date, on a device that [has late ones](Self::has_late_statuses).
    pub(crate) fn catch_up(&self, event: &Owned) {
        if self.status(event) == Some(CL_SUBMITTED) {
            _ = self.wait(event);
        }
    }

    pub(crate) fn set_value<T>(
        &self,
        kernel: &Owned,
        index: usize,
        value: &T,
    ) -> Result<(), cl_int> {
        let value = std::ptr::from_ref(value).cast();
        succeed(call!(self, clSetKernelArg(kernel.get(), index as cl_uint, size_of::<T>(), value)))
    }
}

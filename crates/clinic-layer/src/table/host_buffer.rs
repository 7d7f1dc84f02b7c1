//! The two kinds of buffer whose memory the host shares with running kernels.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use clinic_host::driver::HostBuffer;
use clinic_host::{ContextId, DeviceId, Driver, Held, MemoryId, PlatformId, QueueId, Result};
use clinic_host::{Subject, guarded};
use clinic_os::shared_file::MappedFile;
use opencl_sys::*;

use super::Table;
use crate::convert::{raw, to_result};
use crate::route;

/// From cl_nv_create_buffer.
const CL_MEM_LOCATION_HOST_NV: cl_bitfield = 1;
type CreateBufferNv = unsafe extern "C" fn(
    cl_context,
    cl_mem_flags,
    cl_bitfield,
    usize,
    *mut c_void,
    *mut cl_int,
) -> cl_mem;

pub(super) struct OverFile {
    buffer: Held<MemoryId>,
    file: Arc<MappedFile>,
}

pub(super) struct Pinned {
    table: &'static Table,
    buffer: Held<MemoryId>,
    queue: Held<QueueId>,
    /// Where the buffer is mapped, for as long as this lasts.
    address: usize,
    size: usize,
}

impl OverFile {
    pub(super) fn new(table: &'static Table, context: ContextId, file: MappedFile) -> Result<Self> {
        unsafe extern "C" fn destroyed(_: cl_mem, file: *mut c_void) {
            // SAFETY: a callback is called once, with the reference that was made for it.
            let file = unsafe { Arc::<MappedFile>::from_raw(file.cast()) };
            guarded(|| drop(file));
        }
        let (file, flags) = (Arc::new(file), CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR);
        let (size, start) = (size_of_val(file.words()), file.words().as_ptr().cast_mut().cast());
        let buffer: Held<MemoryId> =
            create!(table, clCreateBuffer(raw(context), flags, size, start))?;
        // The driver may use the memory after the buffer's release, so the destructor callback holds the file.
        // If the driver refuses the callback, the file is leaked.
        let kept = Arc::into_raw(file.clone()).cast_mut().cast();
        call!(table, clSetMemObjectDestructorCallback(raw(buffer.id()), Some(destroyed), kept))?;
        Ok(Self { buffer, file })
    }
}

impl HostBuffer for OverFile {
    fn id(&self) -> MemoryId {
        self.buffer.id()
    }

    fn words(&self) -> &[AtomicU32] {
        self.file.words()
    }
}

impl Pinned {
    #[rustfmt::skip]
    pub(super) fn new(table: &'static Table, context: ContextId, device: DeviceId, queue: Held<QueueId>, size: usize) -> Result<Self> {
        let platform = (table as &dyn Driver).handle::<PlatformId>(Subject::Device(device), CL_DEVICE_PLATFORM);
        let (platform, name) = (raw(platform.ok_or(CL_INVALID_PLATFORM)?), c"clCreateBufferNV".as_ptr());
        let function = try_call!(table, clGetExtensionFunctionAddressForPlatform(platform, name));
        let function = function.filter(|it| !it.is_null()).ok_or(CL_INVALID_OPERATION)?;
        let mut status = CL_INVALID_OPERATION;
        // SAFETY: the extension gives the function this type, and `Driver` requires a live context.
        let buffer = route::down(|| unsafe {
            let create = std::mem::transmute::<*mut c_void, CreateBufferNv>(function);
            create(raw(context), CL_MEM_READ_WRITE, CL_MEM_LOCATION_HOST_NV, size, null_mut(), &mut status)
        });
        let buffer: Held<MemoryId> = to_result(status).and(table.adopt(buffer).ok_or(CL_OUT_OF_RESOURCES))?;
        let start = try_call!(table, clEnqueueMapBuffer(
            raw(queue.id()), raw(buffer.id()), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, null(), null_mut(), &mut status
        ));
        let start = to_result(status).and(start.filter(|it| !it.is_null()).ok_or(CL_MAP_FAILURE))?;
        Ok(Self { table, buffer, queue, address: start.expose_provenance(), size })
    }
}

impl HostBuffer for Pinned {
    fn id(&self) -> MemoryId {
        self.buffer.id()
    }

    fn words(&self) -> &[AtomicU32] {
        let start = std::ptr::with_exposed_provenance(self.address);
        // SAFETY: the mapping is aligned for every type and lasts as long as `self`, and any bits are a word.
        unsafe { std::slice::from_raw_parts(start, self.size / size_of::<u32>()) }
    }
}

impl Drop for Pinned {
    #[rustfmt::skip]
    fn drop(&mut self) {
        let (queue, buffer) = (self.queue.id(), raw(self.buffer.id()));
        _ = call!(self.table, clEnqueueUnmapMemObject(raw(queue), buffer, raw(self.address), 0, null(), null_mut()));
        self.table.flush(queue);
    }
}

//! Memory on the device, and memory on the host that the device reaches quickly.

use std::ops::{Deref, DerefMut};
use std::ptr::null_mut;

use bytemuck::Pod;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem_flags};

use crate::{Context, Error, Queue};

/// An array on the device. Its contents are undefined until it is written.
pub struct Buffer<T> {
    pub(crate) handle: opencl3::memory::Buffer<T>,
    len: usize,
}

impl<T> Buffer<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

/// A slice in pinned host memory, which a GPU reads and writes several times as fast as a `Vec`,
/// and while its kernels run.
pub struct Staging<T> {
    start: *mut T,
    buffer: Buffer<T>,
    queue: Queue,
}

impl Context {
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>, Error> {
        self.allocate(len, CL_MEM_READ_WRITE)
    }

    /// It starts as zeros.
    pub fn staging<T: Pod>(&self, len: usize) -> Result<Staging<T>, Error> {
        let buffer = self.allocate::<T>(len, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR)?;
        let (queue, mut start) = (self.queue()?, null_mut());
        let (access, size) = (CL_MAP_READ | CL_MAP_WRITE, len.max(1) * size_of::<T>());
        // SAFETY: the whole buffer is mapped before the call returns, so `size` bytes can be written.
        unsafe {
            let (queue, buffer) = (&queue.handle, &buffer.handle);
            queue.enqueue_map_buffer(buffer, CL_BLOCKING, access, 0, size, &mut start, &[])?;
            start.cast::<u8>().write_bytes(0, size);
        }
        Ok(Staging { start: start.cast(), buffer, queue })
    }

    fn allocate<T: Pod>(&self, len: usize, flags: cl_mem_flags) -> Result<Buffer<T>, Error> {
        let (bytes, limit) = (len as u128 * size_of::<T>() as u128, self.device().limits.buffer);
        if bytes > limit.into() {
            return Err(Error::TooLarge { bytes, limit, device: self.device().name.clone() });
        }
        // SAFETY: no host pointer is given. OpenCL has no empty buffer, so there is one element at least.
        let handle = unsafe {
            opencl3::memory::Buffer::create(&self.handle, flags, len.max(1), null_mut())
        }?;
        Ok(Buffer { handle, len })
    }
}

// SAFETY: it owns its mapping, as a `Box` owns its memory.
unsafe impl<T: Send> Send for Staging<T> {}

impl<T> Deref for Staging<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is initialized, lasts as long as `self`, and is given to no command.
        unsafe { std::slice::from_raw_parts(self.start, self.buffer.len) }
    }
}

impl<T> DerefMut for Staging<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.buffer.len) }
    }
}

impl<T> Drop for Staging<T> {
    fn drop(&mut self) {
        let (queue, memory) = (&self.queue.handle, self.buffer.handle.get());
        // SAFETY: `start` came from mapping this buffer, and no borrow of it is left.
        _ = unsafe { queue.enqueue_unmap_mem_object(memory, self.start.cast(), &[]) };
    }
}

//! Buffers, images and allocations, and the part of them that an argument names.

use opencl_sys::*;

use super::{Argument, Attachments};
use crate::driver::decode;
use crate::{CallContext, ContextId, Driver, MemoryId, Subject};

/// A buffer, a sub-buffer, an image or a pipe.
pub struct MemoryRecord {
    /// The object whose bytes a sub-buffer or an image shares, and where in that a sub-buffer begins.
    pub parent: Option<MemoryId>,
    pub offset: usize,
    pub size: usize,
    pub flags: u64,
    pub image: Option<ImageLayout>,
    pub attachments: Attachments,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    /// A `cl_mem_object_type`.
    pub kind: u32,
    /// As `clEnqueueReadImage` takes them: an array's layers follow its last dimension.
    pub pixels: [usize; 3],
    /// The size of a pixel in bytes.
    pub pixel: usize,
    pub channel_order: u32,
    pub channel_type: u32,
}

/// Shared virtual or unified memory.
pub struct Allocation {
    pub context: ContextId,
    pub address: usize,
    pub size: usize,
    /// As in [`crate::Call::Allocate`].
    pub flags: u64,
    pub attachments: Attachments,
}

/// The bytes that a pointer argument may reach. For a null pointer all fields are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pointee {
    /// Equal for arguments that may overlap: the handle of the whole buffer, or an allocation's address.
    pub whole: usize,
    /// The start of the bytes within `whole`, and their number.
    pub start: usize,
    pub size: usize,
    /// Where the argument points, counted from `start`.
    pub offset: usize,
}

impl MemoryRecord {
    pub(super) fn of_buffer(size: usize, flags: u64) -> Self {
        Self {
            parent: None,
            offset: 0,
            size,
            flags,
            image: None,
            attachments: Attachments::default(),
        }
    }

    pub(crate) fn describe(driver: &'static dyn Driver, id: MemoryId) -> Option<Self> {
        let ask = |name| driver.number(Subject::Memory(id), name);
        Some(Self {
            size: ask(CL_MEM_SIZE)? as usize,
            parent: driver.handle(Subject::Memory(id), CL_MEM_ASSOCIATED_MEMOBJECT),
            offset: ask(CL_MEM_OFFSET).unwrap_or(0) as usize,
            flags: ask(CL_MEM_FLAGS).unwrap_or(0),
            image: ask(CL_MEM_TYPE).and_then(|kind| ImageLayout::describe(driver, id, kind as u32)),
            attachments: Attachments::default(),
        })
    }
}

impl ImageLayout {
    fn describe(driver: &'static dyn Driver, id: MemoryId, kind: u32) -> Option<Self> {
        let dimensions: &[_] = match kind {
            CL_MEM_OBJECT_IMAGE1D | CL_MEM_OBJECT_IMAGE1D_BUFFER => &[CL_IMAGE_WIDTH],
            CL_MEM_OBJECT_IMAGE1D_ARRAY => &[CL_IMAGE_WIDTH, CL_IMAGE_ARRAY_SIZE],
            CL_MEM_OBJECT_IMAGE2D => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_ARRAY_SIZE],
            CL_MEM_OBJECT_IMAGE3D => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH],
            _ => return None,
        };
        let ask = |name| driver.number(Subject::Image(id), name).map(|number| number as usize);
        let mut pixels = [1; 3];
        for (size, &name) in pixels.iter_mut().zip(dimensions) {
            *size = ask(name)?;
        }
        let format = driver.query(Subject::Image(id), CL_IMAGE_FORMAT).ok()?;
        let (&[order, ty], []) = format.as_chunks() else { return None };
        Some(Self {
            kind,
            pixels,
            pixel: ask(CL_IMAGE_ELEMENT_SIZE)?,
            channel_order: u32::from_ne_bytes(order),
            channel_type: u32::from_ne_bytes(ty),
        })
    }
}

impl CallContext<'_> {
    /// For the argument of a global or constant pointer. `None` if the driver did not allocate its memory.
    pub fn pointee(&self, argument: &Argument) -> Option<Pointee> {
        match *argument {
            Argument::Value(ref bytes) if let Some(id) = decode::handle(bytes) => {
                let buffer = self.memory(id)?;
                let whole = buffer.parent.unwrap_or(id).0;
                Some(Pointee { whole, start: buffer.offset, size: buffer.size, offset: 0 })
            }
            Argument::Pointer { address: address @ 1.., .. } => {
                let allocation = self.model.allocation_at(address)?;
                let (whole, size) = (allocation.address, allocation.size);
                Some(Pointee { whole, start: 0, size, offset: address - whole })
            }
            _ => Some(Pointee::default()),
        }
    }
}

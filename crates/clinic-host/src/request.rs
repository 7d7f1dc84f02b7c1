//! The arguments of the calls that find devices, make objects, build programs or set a kernel's arguments.

use std::borrow::Cow;
use std::ffi::CStr;

use opencl_sys::CL_CONTEXT_PLATFORM;

use crate::model::Argument;
use crate::{ContextId, DeviceId, KernelId, MemoryId, PlatformId, ProgramId};

/// What the application asks for when it lists platforms or devices.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListRequest {
    /// How many it has room for.
    pub room: u32,
    /// Whether it has passed a pointer for the total number.
    pub wants_count: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct DevicesRequest {
    pub platform: PlatformId,
    /// The bits of a `cl_device_type`.
    pub kind: u64,
    pub list: ListRequest,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContextRequest {
    /// Each name with its value.
    pub properties: Vec<[isize; 2]>,
    pub devices: ContextDevices,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ContextDevices {
    /// Empty if the count and the pointer disagree.
    Listed(Vec<DeviceId>),
    /// The bits of a `cl_device_type`.
    OfType(u64),
}

#[derive(Clone, Debug, Default)]
pub struct QueueRequest {
    pub context: ContextId,
    pub device: DeviceId,
    /// The bits of `CL_QUEUE_PROPERTIES`.
    pub properties: u64,
    /// The application's list of properties with its final 0, if it gave one.
    pub list: Vec<u64>,
}

#[derive(Clone, Debug)]
pub struct MemoryRequest {
    pub flags: u64,
    /// 0 for none.
    pub host_address: usize,
    pub layout: MemoryLayout,
}

impl MemoryRequest {
    /// Whether it is for a buffer without contents, which only commands can write.
    pub fn is_blank(&self) -> bool {
        use opencl_sys::*;
        // Any other flag gives a buffer its contents, or may do so in a way that Clinic does not know.
        const PLAIN: u64 = CL_MEM_READ_WRITE
            | CL_MEM_WRITE_ONLY
            | CL_MEM_READ_ONLY
            | CL_MEM_ALLOC_HOST_PTR
            | CL_MEM_HOST_WRITE_ONLY
            | CL_MEM_HOST_READ_ONLY
            | CL_MEM_HOST_NO_ACCESS;
        matches!(self.layout, MemoryLayout::Buffer { has_properties: false, .. })
            && self.flags & !PLAIN == 0
            && self.host_address == 0
    }
}

#[derive(Clone, Debug)]
pub enum MemoryLayout {
    Buffer {
        context: ContextId,
        size: usize,
        /// Properties may import memory, or give the buffer an address by which kernels reach it.
        has_properties: bool,
    },
    SubBuffer {
        parent: MemoryId,
        offset: usize,
        size: usize,
    },
    /// The format or the shape is `None` if its pointer was null.
    Image {
        context: ContextId,
        format: Option<ImageFormat>,
        shape: Option<ImageShape>,
    },
    Pipe {
        context: ContextId,
        packet_size: u32,
        packets: u32,
    },
    /// A buffer or an image of OpenGL's or EGL's.
    Imported {
        context: ContextId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    pub channel_order: u32,
    pub channel_type: u32,
}

/// A `cl_image_desc`. The fields that its kind does not use may hold anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageShape {
    /// A `cl_mem_object_type`.
    pub kind: u32,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub layers: usize,
    /// The bytes from one row to the next, and from one slice to the next.
    pub pitches: [usize; 2],
    pub mip_levels: u32,
    pub samples: u32,
    /// The buffer or the image whose bytes it is to share.
    pub parent: Option<MemoryId>,
}

#[derive(Clone, Debug)]
pub struct ArgumentRequest {
    pub kernel: KernelId,
    pub index: u32,
    pub argument: Argument,
    /// Where the application keeps the value, or 0.
    pub host_address: usize,
}

impl Default for ContextDevices {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

impl ContextRequest {
    const PLATFORM: isize = CL_CONTEXT_PLATFORM;

    /// The platform that the properties name.
    pub fn platform(&self) -> Option<PlatformId> {
        let named = self.properties.iter().find(|&&[name, _]| name == Self::PLATFORM);
        named.map(|&[_, value]| PlatformId(value as usize))
    }

    /// The same request, of another platform.
    pub fn on_platform(&self, platform: PlatformId) -> Self {
        let mut changed = self.clone();
        changed.properties.retain(|&[name, _]| name != Self::PLATFORM);
        changed.properties.push([Self::PLATFORM, platform.0 as isize]);
        changed
    }
}

#[derive(Clone, Copy, Debug)]
pub struct BuildRequest<'a> {
    pub step: BuildStep<'a>,
    pub program: ProgramId,
    /// If empty, all of the program's devices.
    pub devices: &'a [DeviceId],
    pub options: Option<&'a CStr>,
}

#[derive(Clone, Copy, Debug)]
pub enum BuildStep<'a> {
    Build,
    Compile(&'a [Header<'a>]),
}

#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    pub name: &'a CStr,
    pub program: ProgramId,
}

#[derive(Clone, Copy, Debug)]
pub struct LinkRequest<'a> {
    pub context: ContextId,
    /// If empty, all of the context's devices.
    pub devices: &'a [DeviceId],
    pub options: Option<&'a CStr>,
    pub inputs: &'a [ProgramId],
}

impl<'a> BuildRequest<'a> {
    /// Those of `clCompileProgram`. A build in one step has none.
    pub(crate) fn headers(&self) -> &'a [Header<'a>] {
        if let BuildStep::Compile(headers) = self.step { headers } else { &[] }
    }

    pub(crate) fn options_text(&self) -> Cow<'_, str> {
        self.options.unwrap_or_default().to_string_lossy()
    }
}

//! A plan's buffer or image, on the device.

use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clinic_launch::{ImageShape, Memory};
use opencl3::command_queue::{enqueue_read_image, enqueue_write_image};
use opencl3::error_codes::*;
use opencl3::memory::*;
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format, cl_mem};

use crate::{Buffer, Context, Error, Kind, Queue};

pub(super) struct Allocation {
    storage: Storage,
    is_written: AtomicBool,
    /// The initial bytes. They are kept from the start if they are costly to make, and otherwise
    /// from the first restore.
    initial: OnceLock<Vec<u8>>,
    /// A copy of them on a GPU with room to spare, since a copy on the device is far faster than an
    /// upload.
    pristine: OnceLock<Option<Buffer<u8>>>,
}

/// A buffer has a copy on the device if the device's memory is at least this many times its size.
const SPARE_SHARE: u64 = 32;
/// The bytes that are read back at a time to see if they have changed.
const PIECE: usize = 8 << 20;

enum Storage {
    Buffer(Buffer<u8>),
    /// An `image1d_buffer_t` has a buffer behind it. Transfers go to that, since on Rusticl a kernel
    /// does not see those to the image.
    Image {
        image: Image,
        region: [usize; 3],
        size: usize,
        behind: Option<Buffer<u8>>,
    },
}

// SAFETY: OpenCL's memory objects may be used from any thread.
unsafe impl Sync for Storage {}

impl Allocation {
    pub(super) fn new(queue: &Queue, memory: &Memory) -> Result<Self, Error> {
        let storage = match memory.image {
            Some(shape) => image(queue.context(), memory, shape)?,
            None => Storage::Buffer(queue.context().buffer(memory.size())?),
        };
        let allocation = Self {
            storage,
            is_written: false.into(),
            initial: OnceLock::new(),
            pristine: OnceLock::new(),
        };
        match memory.is_uniform() {
            true => allocation.write(queue, &memory.initial()?.bytes)?,
            false => allocation.write(queue, allocation.initial(memory)?)?,
        }
        Ok(allocation)
    }

    pub(super) fn handle(&self) -> cl_mem {
        match &self.storage {
            Storage::Buffer(buffer) => buffer.handle.get(),
            Storage::Image { image, .. } => image.get(),
        }
    }

    pub(super) fn buffer(&self) -> Option<&Buffer<u8>> {
        match &self.storage {
            Storage::Buffer(buffer) => Some(buffer),
            Storage::Image { .. } => None,
        }
    }

    pub(super) fn mark_written(&self) {
        self.is_written.store(true, Relaxed);
    }

    pub(super) fn restore(&self, queue: &Queue, memory: &Memory) -> Result<(), Error> {
        if self.is_written.load(Relaxed) {
            let (initial, device) = (self.initial(memory)?, queue.context().device());
            let is_worthwhile = device.kind == Kind::Gpu
                && (PIECE as u64..=device.memory / SPARE_SHARE).contains(&(initial.len() as u64));
            let upload =
                || self.buffer().filter(|_| is_worthwhile).and_then(|_| queue.upload(initial).ok());
            match self.pristine.get_or_init(upload).as_ref().zip(self.buffer()) {
                Some((pristine, buffer)) => {
                    queue.copy(pristine, 0..initial.len(), buffer, 0)?.wait()?
                }
                None => self.write(queue, initial)?,
            }
            self.is_written.store(false, Relaxed);
        }
        Ok(())
    }

    /// An image stays as it is.
    pub(super) fn fill(&self, queue: &Queue, byte: u8) -> Result<(), Error> {
        self.mark_written();
        self.buffer().map_or(Ok(()), |buffer| queue.fill(buffer, byte)?.wait())
    }

    pub(super) fn has_changed(&self, queue: &Queue, memory: &Memory) -> Result<bool, Error> {
        let initial = self.initial(memory)?;
        let mut now = vec![0; PIECE.min(initial.len())];
        let Some(buffer) = self.buffer() else {
            return self.read(queue, &mut now).map(|()| now != initial);
        };
        for (index, was) in initial.chunks(PIECE).enumerate() {
            let now = &mut now[..was.len()];
            queue.read(buffer, index * PIECE, now)?;
            if now != was {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn initial(&self, memory: &Memory) -> Result<&[u8], Error> {
        let made = self.initial.get().is_none().then(|| memory.initial()).transpose()?;
        Ok(self.initial.get_or_init(|| made.map(|it| it.bytes).unwrap_or_default()))
    }

    fn write(&self, queue: &Queue, bytes: &[u8]) -> Result<(), Error> {
        match &self.storage {
            Storage::Buffer(buffer) | Storage::Image { behind: Some(buffer), .. } => {
                queue.write(buffer, 0, bytes)
            }
            Storage::Image { image, region, size, .. } => {
                let (handle, from) =
                    (queue.handle.get(), bytes[..*size].as_ptr().cast_mut().cast());
                let (origin, region) = (ORIGIN.as_ptr(), region.as_ptr());
                // SAFETY: the call blocks, and only reads the bytes, which are as many as the image has.
                queue
                    .enqueued(|| unsafe {
                        enqueue_write_image(
                            handle,
                            image.get(),
                            CL_BLOCKING,
                            origin,
                            region,
                            0,
                            0,
                            from,
                            0,
                            null(),
                        )
                    })?
                    .wait()
            }
        }
    }

    pub(super) fn read(&self, queue: &Queue, bytes: &mut Vec<u8>) -> Result<(), Error> {
        match &self.storage {
            Storage::Buffer(buffer) | Storage::Image { behind: Some(buffer), .. } => {
                bytes.resize(buffer.len(), 0);
                queue.read(buffer, 0, bytes)
            }
            Storage::Image { image, region, size, .. } => {
                bytes.resize(*size, 0);
                let (handle, to) = (queue.handle.get(), bytes.as_mut_ptr().cast());
                let (origin, region) = (ORIGIN.as_ptr(), region.as_ptr());
                // SAFETY: the call blocks, and there are as many bytes as the image has.
                queue.enqueued(|| unsafe {
                    enqueue_read_image(
                        handle,
                        image.get(),
                        CL_BLOCKING,
                        origin,
                        region,
                        0,
                        0,
                        to,
                        0,
                        null(),
                    )
                })?;
                Ok(())
            }
        }
    }
}

static ORIGIN: [usize; 3] = [0; 3];

fn image(context: &Context, memory: &Memory, shape: ImageShape) -> Result<Storage, Error> {
    let ImageShape { kind, region: region @ [width, height, depth], channels, format } = shape;
    let is_on_buffer = kind == CL_MEM_OBJECT_IMAGE1D_BUFFER;
    let behind = is_on_buffer.then(|| context.buffer::<u8>(memory.size())).transpose()?;
    let format = cl_image_format { image_channel_order: channels, image_channel_data_type: format };
    let description = cl_image_desc {
        image_type: kind,
        image_width: width,
        image_height: height,
        image_depth: depth,
        image_array_size: if kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { height } else { depth },
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: behind.as_ref().map_or(null_mut(), |buffer| buffer.handle.get()),
    };
    let refusal = |reason: String| Error::Image {
        name: memory.name.clone(),
        device: context.device().name.clone(),
        reason,
    };
    // PoCL ends the process when it is asked for some images that it lacks.
    let offered =
        context.handle.get_supported_image_formats(CL_MEM_READ_WRITE, kind).unwrap_or_default();
    let key = |it: &cl_image_format| (it.image_channel_order, it.image_channel_data_type);
    if !offered.iter().any(|it| key(it) == key(&format)) {
        let [channels, format] = shape.names();
        return Err(refusal(format!(
            "it has no such image with the channels `{channels}` in the format `{format}`"
        )));
    }
    // SAFETY: both descriptions outlive the call, and no host pointer is given.
    let image = unsafe {
        Image::create(&context.handle, CL_MEM_READ_WRITE, &format, &description, null_mut())
    };
    let image = image.map_err(|error| match error.0 {
        CL_INVALID_IMAGE_SIZE => refusal(format!("a size of {region:?} is too large")),
        _ => refusal(Error::from(error).to_string()),
    })?;
    // Reads and writes trust this size.
    if image.element_size()? != memory.element.size() {
        return Err(refusal(format!("its pixels are not `{}`s", memory.element.name())));
    }
    Ok(Storage::Image { image, region, size: memory.size(), behind })
}

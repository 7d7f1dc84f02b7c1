//! Where the bytes of a buffer, an image or a pointer lie, so that all aliases of a byte get the same address.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use clinic_analysis::footprint::Reach;
use clinic_analysis::ranges::Interval;
use clinic_host::model::{Argument, ImageLayout, MemoryRecord};
use clinic_host::{CallContext, Location, MemoryId, MemoryRequest, Storage, Subject};
use opencl_sys::*;

use super::region::Region;

const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;

/// A range of addresses. The bytes of two spaces are never the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Space {
    /// Also shared virtual memory, and buffers with `CL_MEM_USE_HOST_PTR`.
    Host,
    /// By the address of its record, which [`Owner`] keeps from being used again.
    Object(usize),
}

/// The record of an object or an allocation. Once that has gone, nothing can use its bytes.
#[derive(Clone, Default)]
pub(super) struct Owner(Option<Weak<dyn Any + Send + Sync>>);

#[derive(Clone)]
pub(super) struct Placement {
    pub(super) space: Space,
    pub(super) owner: Owner,
    pub(super) bytes: Range<usize>,
    /// Where the whole buffer or allocation begins, from which reports count.
    pub(super) base: usize,
    /// Where the handle or the pointer points.
    pub(super) origin: usize,
    /// With its pitches.
    pub(super) image: Option<(ImageLayout, [usize; 2])>,
    pub(super) flags: u64,
    /// It has an address of the host's, and a device may keep a copy of it.
    pub(super) needs_map: bool,
}

/// Attached to a buffer with `CL_MEM_USE_HOST_PTR`.
#[derive(Default)]
struct HostAddress(OnceLock<usize>);

impl PartialEq for Owner {
    fn eq(&self, other: &Self) -> bool {
        let address = |owner: &Self| owner.0.as_ref().map(|record| record.as_ptr().addr());
        address(self) == address(other)
    }
}

impl Owner {
    pub(super) fn of(record: &Arc<impl Any + Send + Sync>) -> Self {
        Self(Some(Arc::downgrade(record) as _))
    }

    /// The owner of the host's memory under a released buffer. Commands in flight still use those bytes.
    pub(super) fn released() -> Self {
        static LASTING: LazyLock<Arc<()>> = LazyLock::new(Arc::default);
        Self::of(&LASTING)
    }

    /// True for ordinary host memory, which has no record.
    pub(super) fn is_none(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn has_gone(&self) -> bool {
        self.0.as_ref().is_some_and(|record| record.strong_count() == 0)
    }
}

impl Placement {
    /// Notes what the model does not keep of a new object.
    pub(super) fn created(record: &MemoryRecord, request: &MemoryRequest) {
        if request.flags & CL_MEM_USE_HOST_PTR != 0 && record.image.is_none() {
            _ = record.attachments.get::<HostAddress>().0.set(request.host_address);
        }
    }

    /// `None` if the object was made in a way that Clinic does not see.
    pub(super) fn of_memory(cx: &CallContext, id: MemoryId) -> Option<Self> {
        let record = cx.model.get(id)?;
        let packed = |it: ImageLayout| {
            let row = it.pixels[0] * it.pixel;
            (it, [row, row * it.pixels[1]])
        };
        let own = || {
            let (space, base) = match record.attachments.get::<HostAddress>().0.get() {
                Some(&address) => (Space::Host, address),
                None => (Space::Object(Arc::as_ptr(&record).addr()), 0),
            };
            let image = record.image.map(packed);
            let size = image.map_or(record.size, |(it, pitches)| pitches[1] * it.pixels[2]);
            let (owner, flags) = (Owner::of(&record), record.flags);
            // A buffer over shared memory is that memory, and follows its rules.
            let needs_map = space == Space::Host && Self::of_address(cx, base).owner.is_none();
            let bytes = base..base + size;
            Self { space, owner, bytes, base, origin: base, image, flags, needs_map }
        };
        let Some(parent) = record.parent else { return Some(own()) };
        let parent = Self::of_memory(cx, parent)?;
        let inherited = if record.flags & KERNEL_ACCESS == 0 { parent.flags } else { 0 };
        let flags =
            record.flags | (inherited & KERNEL_ACCESS) | (parent.flags & CL_MEM_USE_HOST_PTR);
        let (origin, size, image) = match (record.image, parent.image) {
            (None, _) => (parent.origin + record.offset, record.size, None),
            (Some(image), None) => {
                let (_, [tight, _]) = packed(image);
                let told = cx.driver.number(Subject::Image(id), CL_IMAGE_ROW_PITCH);
                let row = told.map_or(tight, |row| tight.max(row as usize));
                let size = row * image.pixels[1];
                (parent.origin, size, Some((image, [row, size])))
            }
            (Some(it), Some((whole, _)))
                if (it.pixels, it.pixel) == (whole.pixels, whole.pixel) =>
            {
                return Some(Self { flags, ..parent });
            }
            // It is one plane of its parent, and only the driver knows where.
            (Some(_), Some(_)) => return Some(Self { flags, ..own() }),
        };
        Some(Self { bytes: origin..origin + size, origin, image, flags, ..parent })
    }

    /// Outside an allocation, nothing is known of where the memory ends.
    pub(super) fn of_address(cx: &CallContext, address: usize) -> Self {
        let allocation = cx.model.allocation_containing(address);
        let (owner, bytes, flags) = match allocation {
            Some(it) => (Owner::of(&it), it.address..it.address + it.size, it.flags),
            None => (Owner::default(), address..usize::MAX, 0),
        };
        let (space, base) = (Space::Host, bytes.start);
        // Unified memory has no flags.
        let needs_map = flags != 0 && flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0;
        Self { space, owner, bytes, base, origin: address, image: None, flags, needs_map }
    }

    /// Whether it is shared virtual or unified memory.
    pub(super) fn is_shared(&self) -> bool {
        self.space == Space::Host && !self.owner.is_none() && self.flags & CL_MEM_USE_HOST_PTR == 0
    }

    pub(super) fn of_storage(cx: &CallContext, storage: Storage) -> Option<Self> {
        match storage {
            Storage::Buffer(id) | Storage::Image(id) => Self::of_memory(cx, id),
            Storage::Address(address) => Some(Self::of_address(cx, address)),
        }
    }

    /// `None` also for a null pointer.
    pub(super) fn of_argument(cx: &CallContext, argument: &Argument) -> Option<Self> {
        match *argument {
            Argument::Pointer { address: address @ 1.., .. } => Some(Self::of_address(cx, address)),
            _ => Self::of_memory(cx, argument.handle()?),
        }
    }

    pub(super) fn whole(&self) -> Option<Region> {
        match self.image {
            Some((image, _)) => self.pixels([0; 3], image.pixels),
            None => Region::linear(self.bytes.clone()),
        }
    }

    /// This side of a transfer. If the other side is an `image`, the size counts its pixels.
    pub(super) fn transferred(
        &self,
        at: Location,
        mut size: [usize; 3],
        image: Option<ImageLayout>,
    ) -> Option<Region> {
        if self.image.is_some() {
            return self.pixels(at.origin, size);
        }
        let mut pitches = at.pitches;
        if let Some(image) = image {
            size[0] = size[0].checked_mul(image.pixel)?;
            // Each layer of such an array is a slice of one row.
            if image.kind == CL_MEM_OBJECT_IMAGE1D_ARRAY && pitches[1] != 0 {
                pitches = [pitches[1], 0];
            }
        }
        Region::boxed(self.origin, at.origin, size, pitches)
    }

    fn pixels(&self, [x, y, z]: [usize; 3], [width, rows, slices]: [usize; 3]) -> Option<Region> {
        let (ImageLayout { pixel, .. }, pitches) = self.image?;
        let (x, width) = (x.checked_mul(pixel)?, width.checked_mul(pixel)?);
        Region::boxed(self.origin, [x, y, z], [width, rows, slices], pitches)
    }

    /// The bytes among which a kernel's access lies, and whether it uses them all. `None` if it lies
    /// outside the buffer.
    pub(super) fn reached(&self, reach: Reach) -> Option<(Region, bool)> {
        match (reach, self.image) {
            (Reach::Bytes { offsets, width }, None) => {
                let Range { start, end } = self.bytes;
                let clip = |offset: i128| {
                    (self.origin as i128 + offset).clamp(start as i128, end as i128) as usize
                };
                let bytes = clip(offsets.low)..clip(offsets.high + i128::from(width));
                Some((Region::linear(bytes)?, offsets.low == offsets.high))
            }
            (Reach::Pixel(axes), Some((image, _))) => {
                // A sampler may turn a coordinate outside the image into any inside it.
                let within = |Interval { low, high, .. }, size: usize| match high < size as i128 {
                    true if low >= 0 => (low as usize, (high - low) as usize + 1),
                    _ => (0, size),
                };
                let axes = [0, 1, 2].map(|axis| within(axes[axis], image.pixels[axis]));
                let size = axes.map(|(_, size)| size);
                Some((self.pixels(axes.map(|(first, _)| first), size)?, size == [1; 3]))
            }
            _ => Some((self.whole()?, false)),
        }
    }

    /// Whether a kernel reaches the same bytes through both.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        (self.space, &self.bytes, self.origin, self.image)
            == (other.space, &other.bytes, other.origin, other.image)
    }
}

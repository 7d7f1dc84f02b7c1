//! The creation of images and samplers.

use std::mem::offset_of;

use opencl_sys::*;

use super::case::{Case, enumerate, product};
use super::{Cause, buffers, handles};
use crate::call::{self, Call};
use crate::constants::{
    ADDRESSING_MODES, BOOLEANS, CHANNEL_ORDERS, CHANNEL_TYPES, FILTER_MODES, IMAGE_TYPES,
};
use crate::flights::shape;
use crate::{Class, Live};

/// One dimension of a type of image: what it is called, the query for its size, and that for its limit.
type Dimension = (&'static str, u32, u32);

#[rustfmt::skip]
pub(super) fn dimensions(image_type: u32) -> Option<&'static [Dimension]> {
    const WIDTH: Dimension = ("width", CL_IMAGE_WIDTH, CL_DEVICE_IMAGE2D_MAX_WIDTH);
    const HEIGHT: Dimension = ("height", CL_IMAGE_HEIGHT, CL_DEVICE_IMAGE2D_MAX_HEIGHT);
    const LAYERS: Dimension = ("array size", CL_IMAGE_ARRAY_SIZE, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
    Some(match image_type {
        CL_MEM_OBJECT_IMAGE1D => &[WIDTH],
        CL_MEM_OBJECT_IMAGE1D_BUFFER => &[("width", CL_IMAGE_WIDTH, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)],
        CL_MEM_OBJECT_IMAGE1D_ARRAY => &[WIDTH, LAYERS],
        CL_MEM_OBJECT_IMAGE2D => &[WIDTH, HEIGHT],
        CL_MEM_OBJECT_IMAGE2D_ARRAY => &[WIDTH, HEIGHT, LAYERS],
        CL_MEM_OBJECT_IMAGE3D => &[
            ("width", CL_IMAGE_WIDTH, CL_DEVICE_IMAGE3D_MAX_WIDTH),
            ("height", CL_IMAGE_HEIGHT, CL_DEVICE_IMAGE3D_MAX_HEIGHT),
            ("depth", CL_IMAGE_DEPTH, CL_DEVICE_IMAGE3D_MAX_DEPTH),
        ],
        _ => return None,
    })
}

/// What one of the functions that create an image asks for.
pub(crate) struct ImageRequest {
    pub(crate) kind: u32,
    /// One for each of the type's dimensions.
    sizes: Vec<u64>,
    row_pitch: u64,
    slice_pitch: u64,
    has_levels_or_samples: bool,
    parent: u64,
}

impl ImageRequest {
    pub(crate) fn of(call: &Call) -> Option<Self> {
        let Some(address) = call.argument("image_desc") else {
            let sizes = ["image_width", "image_height", "image_depth"].into_iter();
            let sizes = Vec::from_iter(sizes.filter_map(|name| call.argument(name)));
            return Some(Self {
                kind: if sizes.len() == 3 { CL_MEM_OBJECT_IMAGE3D } else { CL_MEM_OBJECT_IMAGE2D },
                sizes,
                row_pitch: call.argument("image_row_pitch")?,
                slice_pitch: call.argument("image_slice_pitch").unwrap_or(0),
                has_levels_or_samples: false,
                parent: 0,
            });
        };
        let bytes = call::bytes(address, size_of::<cl_image_desc>())?;
        macro_rules! field {
            ($name:ident: $ty:ty) => {
                call::number(&bytes[offset_of!(cl_image_desc, $name)..][..size_of::<$ty>()])
            };
        }
        let kind = field!(image_type: u32)? as u32;
        let sizes = dimensions(kind).into_iter().flatten().map(|&(_, query, _)| match query {
            CL_IMAGE_WIDTH => field!(image_width: usize),
            CL_IMAGE_HEIGHT => field!(image_height: usize),
            CL_IMAGE_DEPTH => field!(image_depth: usize),
            _ => field!(image_array_size: usize),
        });
        Some(Self {
            kind,
            sizes: sizes.collect::<Option<_>>()?,
            row_pitch: field!(image_row_pitch: usize)?,
            slice_pitch: field!(image_slice_pitch: usize)?,
            has_levels_or_samples: field!(num_mip_levels: u32)? != 0
                || field!(num_samples: u32)? != 0,
            parent: field!(buffer: usize)?,
        })
    }

    pub(crate) fn shape(&self) -> String {
        shape(&self.sizes)
    }
}

/// An image that exists.
pub(super) struct Image {
    pub(super) kind: u32,
    pub(super) sizes: Vec<u64>,
    pub(super) format: [u32; 2],
    pub(super) pixel: u64,
}

impl Image {
    pub(super) fn of(case: &Case, image: Live) -> Option<Self> {
        let kind = case.number(image, CL_MEM_TYPE)? as u32;
        let sizes = dimensions(kind)?.iter().map(|&(_, query, _)| case.number(image, query));
        Some(Self {
            kind,
            sizes: sizes.collect::<Option<_>>()?,
            format: call::as_format(&case.implementation.ask(image, 0, CL_IMAGE_FORMAT)?)?,
            pixel: case.number(image, CL_IMAGE_ELEMENT_SIZE)?,
        })
    }
}

pub(crate) fn show_format([order, data_type]: [u32; 2]) -> String {
    format!("{} with {}", CHANNEL_ORDERS.show(order.into()), CHANNEL_TYPES.show(data_type.into()))
}

/// The bytes of a pixel. `None` for a format that the core does not define.
#[allow(non_upper_case_globals)]
fn pixel_size([order, data_type]: [u32; 2]) -> Option<u64> {
    let channel = match data_type {
        CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 => {
            return matches!(order, CL_RGB | CL_RGBx).then_some(2);
        }
        CL_UNORM_INT_101010 => return matches!(order, CL_RGB | CL_RGBx).then_some(4),
        CL_UNORM_INT_101010_2 => return (order == CL_RGBA).then_some(4),
        CL_SNORM_INT8 | CL_UNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8 => 1,
        CL_SNORM_INT16 | CL_UNORM_INT16 | CL_SIGNED_INT16 | CL_UNSIGNED_INT16 | CL_HALF_FLOAT => 2,
        CL_SIGNED_INT32 | CL_UNSIGNED_INT32 | CL_FLOAT => 4,
        _ => return None,
    };
    let is_integer = (CL_SIGNED_INT8..=CL_UNSIGNED_INT32).contains(&data_type);
    let channels = match order {
        CL_R | CL_A => 1,
        CL_INTENSITY | CL_LUMINANCE if !is_integer => 1,
        CL_DEPTH if matches!(data_type, CL_UNORM_INT16 | CL_FLOAT) => 1,
        CL_RG | CL_RA | CL_Rx => 2,
        CL_RGx => 3,
        CL_sRGB if data_type == CL_UNORM_INT8 => 3,
        CL_RGBA => 4,
        CL_BGRA | CL_ARGB | CL_ABGR if channel == 1 => 4,
        CL_sRGBA | CL_sBGRA | CL_sRGBx if data_type == CL_UNORM_INT8 => 4,
        _ => return None,
    };
    Some(channel * channels)
}

fn requested_format(case: &Case) -> Option<[u32; 2]> {
    call::image_format(case.argument("image_format")?)
}

pub(super) fn format(case: &Case) -> Option<()> {
    let status = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    certain!(case, case.argument("image_format")? == 0, status, "`image_format` is null");
    let format @ [order, data_type] = requested_format(case)?;
    presumed!(
        case,
        CHANNEL_ORDERS.name(order.into()).is_none(),
        status,
        "{order:#x} is no channel order"
    );
    presumed!(
        case,
        CHANNEL_TYPES.name(data_type.into()).is_none(),
        status,
        "{data_type:#x} is no data type of a channel"
    );
    presumed!(case, pixel_size(format).is_none(), status, "OpenCL does not allow {}", show_format(format);
        "CL_RGBA goes with every plain data type; CL_RGB takes only packed ones, such as CL_UNORM_SHORT_565");
    Some(())
}

pub(super) fn description(case: &Case) -> Option<()> {
    // Drivers differ in which of the two they give for the same fault.
    let status = if case.status == CL_INVALID_IMAGE_SIZE {
        case.status
    } else {
        CL_INVALID_IMAGE_DESCRIPTOR
    };
    certain!(case, case.argument("image_desc") == Some(0), status, "`image_desc` is null");
    let image = ImageRequest::of(case)?;
    certain!(
        case,
        dimensions(image.kind).is_none(),
        status,
        "`image_type` is {:#x}, which is no type of image",
        image.kind
    );
    for (&(name, ..), &size) in dimensions(image.kind)?.iter().zip(&image.sizes) {
        certain!(case, size == 0, status, "the image's {name} is 0";
            "{} needs at least 1 there", IMAGE_TYPES.show(image.kind.into()));
    }
    within_limits(case, "the image", image.kind, &image.sizes);
    presumed!(case, case.is("clCreateImage3D") && image.sizes[2] == 1, status, "the image's depth is 1";
        "this function needs at least 2; use `clCreateImage`");
    presumed!(
        case,
        image.has_levels_or_samples,
        status,
        "`num_mip_levels` or `num_samples` is not 0"
    );

    let ImageRequest { row_pitch, slice_pitch, .. } = image;
    let has_data = case.argument("host_ptr")? != 0 || image.parent != 0;
    certain!(case, !has_data && row_pitch | slice_pitch != 0, status, "the image has a pitch, but `host_ptr` is null";
        "pass 0 for both pitches, which describe the host's data");
    let pixel = pixel_size(requested_format(case)?)?;
    let (row, help) =
        (image.sizes[0].saturating_mul(pixel), "a pitch counts bytes; pass 0 for packed data");
    certain!(case, row_pitch != 0 && row_pitch < row, status,
        "the row pitch is {row_pitch}, and a row has {row} bytes"; "{help}");
    certain!(case, !row_pitch.is_multiple_of(pixel), status,
        "the row pitch is {row_pitch}, which is no multiple of a pixel's {pixel} bytes"; "{help}");
    let rows = match image.kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => 1,
        CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE3D => image.sizes[1],
        _ => return Some(()),
    };
    let (row, slice) = (row.max(row_pitch), row.max(row_pitch).saturating_mul(rows));
    certain!(case, slice_pitch != 0 && slice_pitch < slice, status,
        "the slice pitch is {slice_pitch}, and a slice has {slice} bytes"; "{help}");
    certain!(case, row != 0 && !slice_pitch.is_multiple_of(row), status,
        "the slice pitch is {slice_pitch}, which is no multiple of the row pitch, {row}"; "{help}");
    Some(())
}

pub(super) fn within_limits(case: &Case, subject: &str, kind: u32, sizes: &[u64]) -> Option<()> {
    for (&(name, _, query), &size) in dimensions(kind)?.iter().zip(sizes) {
        let most = case.limit(query)?;
        certain!(
            case,
            size > most.value,
            CL_INVALID_IMAGE_SIZE,
            "the {name} of {subject} is {size}, and the limit is {most}"
        );
    }
    Some(())
}

/// The buffer or the image whose bytes a new image is to share.
pub(super) fn parent(case: &Case) -> Option<()> {
    let (image, status) = (ImageRequest::of(case)?, CL_INVALID_IMAGE_DESCRIPTOR);
    let (needs_parent, kind) =
        (image.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER, IMAGE_TYPES.name(image.kind.into())?);
    (image.parent != 0 || needs_parent).then_some(())?;
    certain!(
        case,
        !needs_parent && image.kind != CL_MEM_OBJECT_IMAGE2D,
        status,
        "`mem_object` is not null, and {kind} cannot be made from another object"
    );
    let subject = "the description's `mem_object`";
    case.add(handles::invalid(case, subject, Class::Memory, image.parent, status));
    let parent = case.alive(Class::Memory, image.parent)?;
    buffers::inherited_flags(case, parent);

    let (format, status) = (requested_format(case)?, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    if let Some(original) = Image::of(case, parent) {
        let help = "an image that is made from another may change only the channel order, as from CL_RGBA to CL_sRGBA";
        certain!(case, original.sizes != image.sizes, status,
            "the image is {}, and its parent {}", image.shape(), shape(&original.sizes); "{help}");
        presumed!(case, original.format != format, status,
            "the image has {}, and its parent {}", show_format(format), show_format(original.format); "{help}");
        presumed!(case, true, CL_INVALID_OPERATION, "the driver cannot make an image from another"; "copy with `clEnqueueCopyImage`");
        return Some(());
    }
    let pixel = pixel_size(format)?;
    let row = image.row_pitch.max(image.sizes[0].saturating_mul(pixel));
    let (needed, size) =
        (row.saturating_mul(product(&image.sizes[1..])), case.number(parent, CL_MEM_SIZE)?);
    certain!(case, needed > size, CL_INVALID_IMAGE_SIZE, "the image needs {needed} bytes, and its buffer has {size}";
        "make the buffer larger, or the image smaller");
    let alignment = case.limit(CL_DEVICE_IMAGE_PITCH_ALIGNMENT).filter(|_| !needs_parent)?;
    certain!(case, alignment.value == 0, CL_INVALID_OPERATION,
        "the device cannot make a 2D image from a buffer (cl_khr_image2d_from_buffer)";
        "copy with `clEnqueueCopyBufferToImage`");
    certain!(case, alignment.value != 0 && !row.is_multiple_of(alignment.value * pixel), status,
        "a row has {row} bytes, and must have a multiple of {alignment} pixels of {pixel} bytes";
        "pad the buffer's rows, and give that as the row pitch");
    let base = case.limit(CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT).filter(|it| it.value != 0)?;
    presumed!(case, !case.number(parent, CL_MEM_HOST_PTR)?.is_multiple_of(base.value * pixel), status,
        "the buffer's host pointer is not aligned to {base} pixels of {pixel} bytes"; "align that allocation");
    Some(())
}

pub(super) fn support(case: &Case) -> Option<()> {
    case.only_for(&[
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        CL_INVALID_OPERATION,
        CL_INVALID_VALUE,
    ])?;
    let (format, kind) = (requested_format(case)?, ImageRequest::of(case)?.kind);
    let (flags, kind_name) =
        (case.argument("flags")? & buffers::KERNEL_ACCESS, IMAGE_TYPES.name(kind.into())?);
    let flags = if flags.count_ones() == 1 { flags } else { CL_MEM_READ_WRITE };
    let offered = case.implementation.image_formats(case.context()?, flags, kind);
    (!offered.contains(&format)).then_some(())?;
    let access = crate::constants::MEMORY_FLAGS.show(flags);
    let message = format!(
        "the device does not offer {} for a {kind_name} that is {access}",
        show_format(format)
    );
    let mut cause = Cause::certain(CL_IMAGE_FORMAT_NOT_SUPPORTED, message);
    let alike = Vec::from_iter(
        offered.iter().filter(|[_, data_type]| *data_type == format[1]).map(|&[order, _]| order),
    );
    if !alike.is_empty() {
        let orders = enumerate(alike.iter().map(|&order| CHANNEL_ORDERS.show(order.into())));
        cause =
            cause.note(format!("with {} it offers {orders}", CHANNEL_TYPES.show(format[1].into())));
    }
    if matches!(format[0], CL_LUMINANCE | CL_INTENSITY | CL_A) && alike.contains(&CL_R) {
        cause = cause
            .help("CL_R is the portable order for one channel; a kernel finds its value in `.x`");
    }
    case.add(cause);
    Some(())
}

pub(super) fn sampler(case: &Case) -> Option<()> {
    for (property, name, names) in [
        (CL_SAMPLER_NORMALIZED_COORDS, "CL_SAMPLER_NORMALIZED_COORDS", BOOLEANS),
        (CL_SAMPLER_ADDRESSING_MODE, "CL_SAMPLER_ADDRESSING_MODE", ADDRESSING_MODES),
        (CL_SAMPLER_FILTER_MODE, "CL_SAMPLER_FILTER_MODE", FILTER_MODES),
    ] {
        let unknown = case.property(property).filter(|&value| names.name(value).is_none());
        certain!(case, unknown.is_some(), CL_INVALID_VALUE, "{name} is {:#x}, which is none of its constants", unknown?;
            "it takes {}", enumerate(names.all().map(str::to_owned)));
    }
    let mode =
        case.argument("addressing_mode").or_else(|| case.property(CL_SAMPLER_ADDRESSING_MODE))?;
    let is_normalized = case
        .argument("normalized_coords")
        .or_else(|| case.property(CL_SAMPLER_NORMALIZED_COORDS))?
        != 0;
    presumed!(case, !is_normalized && matches!(mode as u32, CL_ADDRESS_REPEAT | CL_ADDRESS_MIRRORED_REPEAT), CL_INVALID_VALUE,
        "{} needs normalized coordinates", ADDRESSING_MODES.show(mode); "normalize them, or clamp");
    Some(())
}

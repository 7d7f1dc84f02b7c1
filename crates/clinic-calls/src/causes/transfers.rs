//! Reads, writes, copies, fills and maps.
//!
//! The specification names the parameters of a source and a target alike: `buffer` has `offset`, and
//! `src_buffer` has `src_offset`. So one check serves all commands, by the prefix of each end.

use opencl_sys::*;

use super::buffers;
use super::case::{Case, if_negative, product};
use super::images::{self, Image, show_format};
use crate::constants::{MAP_FLAGS, MEMORY_FLAGS};
use crate::flights::shape;
use crate::{Class, Live};

const ENDS: [&str; 3] = ["", "src_", "dst_"];
const IN_BYTES: &str =
    "offsets and sizes count bytes; compare them with the size that the buffer was created with";

/// Each buffer of the command, with its prefix.
fn buffers(case: &Case) -> impl Iterator<Item = (&'static str, Live)> {
    ENDS.into_iter().filter_map(|end| Some((end, case.object(&format!("{end}buffer"))?)))
}

fn images(case: &Case) -> impl Iterator<Item = (&'static str, Image)> {
    ENDS.into_iter()
        .filter_map(|end| Some((end, Image::of(case, case.object(&format!("{end}image"))?)?)))
}

pub(super) fn buffer_ranges(case: &Case) -> Option<()> {
    let of_image =
        || Some(product(&case.triple("region")?).saturating_mul(images(case).next()?.1.pixel));
    let size = case.argument("size").or_else(of_image)?;
    for (end, buffer) in buffers(case) {
        let (offset, whole) =
            (case.argument(&format!("{end}offset"))?, case.number(buffer, CL_MEM_SIZE)?);
        certain!(case, offset.saturating_add(size) > whole, CL_INVALID_VALUE,
            "the command covers {size} bytes{} from byte {offset}{}, and `{end}buffer` has {whole}",
            if_negative(size), if_negative(offset); "{IN_BYTES}");
    }
    presumed!(case, case.argument("size") == Some(0), CL_INVALID_VALUE, "`size` is 0";
        "leave the call out when there is no data");
    Some(())
}

/// A box of bytes in a buffer or on the host.
struct Rectangle {
    origin: [u64; 3],
    region: [u64; 3],
    row: u64,
    slice: u64,
}

impl Rectangle {
    /// A pitch of 0 is replaced by the packed one.
    fn of(case: &Case, end: &str) -> Option<Self> {
        let (origin, region) = (case.triple(&format!("{end}origin"))?, case.triple("region")?);
        let pitch = |name| case.argument(&format!("{end}{name}_pitch")).filter(|&pitch| pitch != 0);
        let row = pitch("row").unwrap_or(region[0]);
        Some(Self {
            origin,
            region,
            row,
            slice: pitch("slice").unwrap_or(row.saturating_mul(region[1])),
        })
    }

    fn start(&self) -> u64 {
        self.offset_of(self.origin)
    }

    fn end(&self) -> u64 {
        let [width, height, depth] = self.region;
        self.start().saturating_add(self.offset_of([
            width,
            height.saturating_sub(1),
            depth.saturating_sub(1),
        ]))
    }

    fn offset_of(&self, [x, y, z]: [u64; 3]) -> u64 {
        x.saturating_add(y.saturating_mul(self.row)).saturating_add(z.saturating_mul(self.slice))
    }
}

fn has_empty_region(case: &Case) -> Option<bool> {
    let region = case.triple("region")?;
    certain!(case, region.contains(&0), CL_INVALID_VALUE, "`region` is {}, and none of the three may be 0", shape(&region);
        "pass 1 for a dimension that is not used");
    Some(region.contains(&0))
}

pub(super) fn rectangles(case: &Case) -> Option<()> {
    (!has_empty_region(case)? && case.function.name.ends_with("Rect")).then_some(())?;
    let help =
        "pitches, `region[0]` and the first of an origin count bytes; a pitch of 0 means packed";
    for end in ["buffer_", "host_", "src_", "dst_"] {
        let Some(Rectangle { region: [width, height, _], row, slice, .. }) =
            Rectangle::of(case, end)
        else {
            continue;
        };
        certain!(case, row < width, CL_INVALID_VALUE, "`{end}row_pitch` is {row}, and a row of the region has {width} bytes"; "{help}");
        certain!(case, slice < row.saturating_mul(height), CL_INVALID_VALUE,
            "`{end}slice_pitch` is {slice}, which is less than {height} rows of {row} bytes"; "{help}");
        certain!(case, !slice.is_multiple_of(row), CL_INVALID_VALUE,
            "`{end}slice_pitch` is {slice}, which is no multiple of the row pitch, {row}"; "{help}");
    }
    for (end, buffer) in buffers(case) {
        let reach = Rectangle::of(case, if end.is_empty() { "buffer_" } else { end })?.end();
        let whole = case.number(buffer, CL_MEM_SIZE)?;
        certain!(case, reach > whole, CL_INVALID_VALUE, "the rectangle ends at byte {reach}, and `{end}buffer` has {whole}"; "{help}");
    }
    let (from, to) = (Rectangle::of(case, "src_")?, Rectangle::of(case, "dst_")?);
    let is_one_buffer = case.argument("src_buffer") == case.argument("dst_buffer");
    presumed!(case, is_one_buffer && (from.row, from.slice) != (to.row, to.slice), CL_INVALID_VALUE,
        "the copy is within one buffer, but its source and its target have different pitches";
        "give both the same pitches, or copy through a second buffer");
    Some(())
}

pub(super) fn image_regions(case: &Case) -> Option<()> {
    for (end, image) in images(case) {
        let (origin, region) = (case.triple(&format!("{end}origin"))?, case.triple("region")?);
        for (axis, (start, size)) in origin.into_iter().zip(region).enumerate() {
            match images::dimensions(image.kind)?.get(axis) {
                Some(&(name, ..)) => {
                    certain!(case, start.saturating_add(size) > image.sizes[axis], CL_INVALID_VALUE,
                    "`region[{axis}]` is {size} from {start}, and the {name} of `{end}image` is {}", image.sizes[axis];
                    "an image's origin and region count pixels, and must lie within it")
                }
                None => certain!(case, (start, size) != (0, 1), CL_INVALID_VALUE,
                    "`{end}image` has no dimension {axis}, but `{end}origin[{axis}]` is {start} and `region[{axis}]` is {size}";
                    "pass 0 and 1 for a dimension that the image lacks"),
            }
        }
        let has_slices = image.sizes.len() == 3 || image.kind == CL_MEM_OBJECT_IMAGE1D_ARRAY;
        certain!(case, has_slices && case.argument("image_slice_pitch") == Some(0), CL_INVALID_VALUE,
            "`image_slice_pitch` is null, and the image has slices"; "pass a place for it");
        let (pitch, slice) = (
            case.argument("row_pitch|input_row_pitch"),
            case.argument("slice_pitch|input_slice_pitch"),
        );
        let (Some(pitch), Some(slice)) = (pitch, slice) else { continue };
        let (row, help) =
            (region[0].saturating_mul(image.pixel), "a pitch counts bytes; pass 0 for packed data");
        certain!(case, pitch != 0 && pitch < row, CL_INVALID_VALUE, "the row pitch is {pitch}, and a row has {row} bytes"; "{help}");
        certain!(case, !has_slices && slice != 0, CL_INVALID_VALUE, "the slice pitch is {slice}, and the image has no slices"; "pass 0");
        let least =
            row.max(pitch).saturating_mul(if image.sizes.len() == 3 { region[1] } else { 1 });
        certain!(case, slice != 0 && slice < least, CL_INVALID_VALUE, "the slice pitch is {slice}, and a slice has {least} bytes"; "{help}");
    }
    let (image, (end, buffer)) = (case.object("src_image|dst_image")?, buffers(case).next()?);
    certain!(case, case.related(image, CL_MEM_ASSOCIATED_MEMOBJECT) == Some(buffer), CL_INVALID_MEM_OBJECT,
        "the image was created from `{end}buffer`, so the two have the same bytes"; "leave the copy out");
    Some(())
}

/// An object needs to suit only one device of its context until a command uses it.
pub(super) fn on_this_device(case: &Case) -> Option<()> {
    case.objects(Class::Memory)
        .into_iter()
        .for_each(|(name, it)| _ = suits_device(case, &format!("`{name}`"), it));
    Some(())
}

pub(super) fn suits_device(case: &Case, subject: &str, memory: Live) -> Option<()> {
    case.only_for(&[
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        CL_INVALID_IMAGE_SIZE,
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
    ])?;
    let Some(image) = Image::of(case, memory) else {
        return buffers::alignment(case, subject, case.number(memory, CL_MEM_OFFSET)?);
    };
    presumed!(
        case,
        true,
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
        "{subject} has {}, which {} does not offer",
        show_format(image.format),
        case.device_name(case.device()?)
    );
    images::within_limits(case, subject, image.kind, &image.sizes)
}

pub(super) fn host_access(case: &Case) -> Option<()> {
    let (flags, mapping) = (
        case.number(case.object("buffer|image")?, CL_MEM_FLAGS)?,
        case.argument("map_flags").unwrap_or(0),
    );
    let reads = case.is("clEnqueueRead*") || mapping & CL_MAP_READ != 0;
    let writes = case.is("clEnqueueWrite*")
        || mapping & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION) != 0;
    for (does, verb, forbidding) in
        [(reads, "read", CL_MEM_HOST_WRITE_ONLY), (writes, "write", CL_MEM_HOST_READ_ONLY)]
    {
        let forbidding = flags & (forbidding | CL_MEM_HOST_NO_ACCESS);
        certain!(case, does && forbidding != 0, CL_INVALID_OPERATION,
            "the host may not {verb} an object that was created with {}", MEMORY_FLAGS.show_bits(forbidding);
            "create it without that flag");
    }
    Some(())
}

pub(super) fn buffer_overlap(case: &Case) -> Option<()> {
    let span = |end: &str| {
        let buffer = case.object(&format!("{end}buffer"))?;
        let whole = case.related(buffer, CL_MEM_ASSOCIATED_MEMOBJECT).unwrap_or(buffer);
        let (start, stop) = match case.argument(&format!("{end}offset")) {
            Some(offset) => (offset, offset.saturating_add(case.argument("size")?)),
            None => Rectangle::of(case, end).map(|it| (it.start(), it.end()))?,
        };
        let base = case.number(buffer, CL_MEM_OFFSET)?;
        Some((whole, base.saturating_add(start)..base.saturating_add(stop)))
    };
    let ((source, from), (target, to)) = (span("src_")?, span("dst_")?);
    // Two rectangles may interleave without touching, which only the driver has worked out.
    presumed!(
        case,
        source == target && from.start < to.end && to.start < from.end,
        CL_MEM_COPY_OVERLAP,
        "the source lies in bytes {from:?} and the target in bytes {to:?} of the same buffer"
    );
    Some(())
}

pub(super) fn image_copy(case: &Case) -> Option<()> {
    let [(_, from), (_, to)] = &Vec::from_iter(images(case))[..] else { return None };
    certain!(
        case,
        from.format != to.format,
        CL_IMAGE_FORMAT_MISMATCH,
        "`src_image` has {}, and `dst_image` has {}",
        show_format(from.format),
        show_format(to.format)
    );
    let (source, target, region) =
        (case.triple("src_origin")?, case.triple("dst_origin")?, case.triple("region")?);
    let overlaps = (0..3).all(|axis| source[axis].abs_diff(target[axis]) < region[axis]);
    certain!(
        case,
        overlaps && case.argument("src_image") == case.argument("dst_image"),
        CL_MEM_COPY_OVERLAP,
        "the regions of {} at {source:?} and at {target:?} overlap in the same image",
        shape(&region)
    );
    Some(())
}

pub(super) fn pattern(case: &Case) -> Option<()> {
    let each = case.argument("pattern_size")?;
    certain!(case, !each.is_power_of_two() || each > 128, CL_INVALID_VALUE, "`pattern_size` is {each}";
        "it must be a power of two up to 128; a vector of three takes the room of four");
    for name in ["offset", "size", "svm_ptr"] {
        certain!(case, case.argument(name).is_some_and(|it| !it.is_multiple_of(each)), CL_INVALID_VALUE,
            "`{name}` is {}, which is no multiple of `pattern_size`, {each}", case.argument(name)?;
            "fill with whole patterns; all three count bytes");
    }
    Some(())
}

pub(super) fn mapping(case: &Case) -> Option<()> {
    let flags = case.argument("map_flags")?;
    let others = flags & (CL_MAP_READ | CL_MAP_WRITE);
    certain!(case, flags & CL_MAP_WRITE_INVALIDATE_REGION != 0 && others != 0, CL_INVALID_VALUE,
        "CL_MAP_WRITE_INVALIDATE_REGION excludes {}", MAP_FLAGS.show_bits(others); "give it alone");
    let memory = case.object("buffer|image")?;
    presumed!(case, case.number(memory, CL_MEM_MAP_COUNT)? > 0, CL_INVALID_OPERATION,
        "the object is mapped already, and regions may not overlap while one is mapped for writing"; "unmap it first");
    presumed!(
        case,
        true,
        CL_MAP_FAILURE,
        "the driver found no room on the host for an object of {} bytes",
        case.number(memory, CL_MEM_SIZE)?
    );
    Some(())
}

pub(super) fn unmapping(case: &Case) -> Option<()> {
    let (memory, pointer) = (case.object("memobj")?, case.argument("mapped_ptr")?);
    certain!(case, case.number(memory, CL_MEM_TYPE)? == u64::from(CL_MEM_OBJECT_PIPE), CL_INVALID_MEM_OBJECT,
        "`memobj` is a pipe, which cannot be mapped"; "leave the call out");
    case.only_if_sound()?;
    let state = if case.number(memory, CL_MEM_MAP_COUNT) == Some(0) {
        "; that object is not mapped"
    } else {
        ""
    };
    presumed!(case, true, CL_INVALID_VALUE, "`mapped_ptr` is {pointer:#x}, which is no mapping of `memobj`{state}";
        "pass the very pointer that the map returned, with the same object, and only once");
    Some(())
}

pub(super) fn shared_memory(case: &Case) -> Option<()> {
    if let (Some(to), Some(from), Some(size)) =
        (case.argument("dst_ptr"), case.argument("src_ptr"), case.argument("size"))
    {
        certain!(
            case,
            to != 0 && from != 0 && to.abs_diff(from) < size,
            CL_MEM_COPY_OVERLAP,
            "`dst_ptr` and `src_ptr` are {} bytes apart, and the copy has {size}",
            to.abs_diff(from)
        );
    }
    case.only_if_sound()?;
    // PoCL has a status of its own for this.
    let status = if case.status == CL_INVALID_OPERATION { case.status } else { CL_INVALID_VALUE };
    presumed!(case, case.is("clEnqueueSVMMigrateMem clEnqueueSVMMap clEnqueueSVMUnmap clEnqueueSVMMemFill"), status,
        "the memory does not lie within one allocation of `clSVMAlloc` in this context";
        "see that it has not been freed, and that the size counts bytes");
    Some(())
}

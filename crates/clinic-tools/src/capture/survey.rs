//! Works out what a launch's arguments are, and which memory must be copied for them.

use std::ops::Range;

use clinic_host::driver::Region;
use clinic_host::{CallContext, DeviceId, Launch, MemoryId, NdRange, Subject, model};
use clinic_launch::capture::{Kind, Outline, Parameter, Record};
use clinic_launch::{Argument, ImageShape, Sampler};
use opencl_sys::*;

use super::folder::Miss;
use super::sources;

/// What one parameter can reach.
struct Use {
    parameter: usize,
    /// The image, the buffer that may have sub-buffers, or the allocation.
    whole: usize,
    bytes: Range<usize>,
    region: Region,
    image: Option<ImageShape>,
    is_writable: bool,
}

/// The record, and where each of its memories lies. The error says why there is none.
pub(super) fn survey(
    cx: &CallContext,
    device: DeviceId,
    launch: &Launch,
) -> Result<(Record, Vec<Region>), Miss> {
    let kernel = cx.kernel(launch.kernel);
    let sources = sources::of(cx.driver, &kernel, device)?;
    let count = cx.driver.number(Subject::Kernel(launch.kernel), CL_KERNEL_NUM_ARGS);
    let signature = sources
        .signature(&kernel.name)
        .filter(|signature| Some(signature.parameters.len() as u64) == count)
        .ok_or("Clinic did not find it in its source")?
        .clone();

    let (given, mut arguments, mut uses) = (cx.arguments(&kernel), Vec::new(), Vec::new());
    for (index, parameter) in signature.parameters.iter().enumerate() {
        let argument = (given.get(index).ok_or("was set by a function of an extension"))
            .and_then(|given| argument(cx, given, index, parameter, &mut uses));
        arguments.push(
            argument.map_err(|reason| format!("its argument `{}` {reason}", parameter.name))?,
        );
    }
    let (memories, regions) = share_memories(uses, &mut arguments);
    let device = cx.driver.device_text(device, CL_DEVICE_NAME);
    let NdRange { offset, global, local, .. } = &launch.range;
    let shape = [offset, global, local].map(|sizes| sizes.to_vec());
    Ok((Record { sources, signature, device, shape, arguments, memories }, regions))
}

/// Gives each use its memory. Those that overlap share one, so that they overlap in the replay too.
fn share_memories(mut uses: Vec<Use>, arguments: &mut [Argument]) -> (Vec<Outline>, Vec<Region>) {
    let (mut memories, mut regions) = (Vec::new(), Vec::new());
    uses.sort_by_key(|it| (it.whole, it.bytes.start));
    let mut rest = &uses[..];
    while let [first, ..] = rest {
        let mut span = first.bytes.clone();
        let overlapping = rest.iter().take_while(|it| {
            let overlaps = it.whole == first.whole && it.bytes.start < span.end;
            span.end = span.end.max(if overlaps { it.bytes.end } else { 0 });
            overlaps
        });
        let group;
        (group, rest) = rest.split_at(overlapping.count().max(1));
        for it in group {
            arguments[it.parameter] = match it.bytes == span {
                true => Argument::Memory(memories.len()),
                false => Argument::Part(
                    memories.len(),
                    it.bytes.start - span.start..it.bytes.end - span.start,
                ),
            };
        }
        let (size, is_writable) = (span.len(), group.iter().any(|it| it.is_writable));
        memories.push(Outline { size, image: first.image, is_writable });
        regions.push(match first.region {
            region if first.bytes == span => region,
            Region::Shared { address, .. } => Region::Shared { address, size },
            _ => Region::Buffer { buffer: MemoryId(first.whole), offset: span.start, size },
        });
    }
    (memories, regions)
}

/// Converts one argument. A buffer or an image is added to `uses`, and is null until [`share_memories`]
/// replaces it.
fn argument(
    cx: &CallContext,
    given: &model::Argument,
    index: usize,
    parameter: &Parameter,
    uses: &mut Vec<Use>,
) -> Result<Argument, &'static str> {
    match parameter.kind {
        Kind::Value(ref ty) => match given {
            model::Argument::Value(bytes) if bytes.len() == ty.size() => {
                Ok(Argument::Value(bytes[..].into()))
            }
            _ => Err("was not given as many bytes as its type has"),
        },
        Kind::Local(_) => Ok(Argument::Local(given.size())),
        Kind::Sampler => sampler(cx, given).map(Argument::Sampler).ok_or("is no sampler"),
        Kind::Buffer { is_writable, .. } => {
            let pointee =
                cx.pointee(given).ok_or("points to memory that the driver did not allocate")?;
            let bytes = pointee.start + pointee.offset..pointee.start + pointee.size;
            let (whole, size) = (pointee.whole, bytes.len());
            let region = match *given {
                model::Argument::Pointer { address, .. } => Region::Shared { address, size },
                _ => Region::Buffer { buffer: given.handle().unwrap_or_default(), offset: 0, size },
            };
            if size > 0 {
                uses.push(Use { parameter: index, whole, bytes, region, image: None, is_writable });
            }
            Ok(Argument::Null)
        }
        Kind::Image { is_writable, .. } => {
            let described = given.handle().and_then(|id| Some((id, image(cx, id)?)));
            let (MemoryId(whole), (shape, region)) =
                described.ok_or("is an image of a kind that launch files lack")?;
            let (bytes, image) = (0..region.size(), Some(shape));
            uses.push(Use { parameter: index, whole, bytes, region, image, is_writable });
            Ok(Argument::Null)
        }
        Kind::Other => Err("is of a kind that launch files lack"),
    }
}

fn sampler(cx: &CallContext, given: &model::Argument) -> Option<Sampler> {
    let sampler = Subject::Sampler(given.handle()?);
    let ask = |name| cx.driver.number(sampler, name).map(|number| number as u32);
    Some(Sampler {
        is_normalized: ask(CL_SAMPLER_NORMALIZED_COORDS)? != 0,
        addressing: ask(CL_SAMPLER_ADDRESSING_MODE)?,
        filter: ask(CL_SAMPLER_FILTER_MODE)?,
    })
}

fn image(cx: &CallContext, image: MemoryId) -> Option<(ImageShape, Region)> {
    let record = cx.memory(image)?;
    let model::ImageLayout { kind, pixels, pixel, channel_order, channel_type } = record.image?;
    let shape = ImageShape { kind, region: pixels, channels: channel_order, format: channel_type };
    let region = Region::Image { image, pixels, pixel };
    let region = match (kind, record.parent) {
        // On Rusticl, reading such an image does not give what a kernel sees.
        (CL_MEM_OBJECT_IMAGE1D_BUFFER, Some(buffer)) => {
            Region::Buffer { buffer, offset: 0, size: region.size() }
        }
        _ => region,
    };
    (shape.pixel()?.size() == pixel).then_some((shape, region))
}

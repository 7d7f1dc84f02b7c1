//! Works out what a launch's arguments are, and which memory must be copied for them.

use std::ops::Range;

use clinic_instrument::Origin;
use clinic_launch::capture::{Kind, Outline, Parameter, Record};
use clinic_launch::{Argument, ImageShape, Sampler};
use opencl_sys::*;

use super::programs::sources;
use super::snapshot::Region;
use crate::bindings::{self, Binding};
use crate::driver::Driver;
use crate::launch::Launch;
use crate::objects::handle;
use crate::{info, programs};

pub(super) const FROM_BINARY: &str = "its program was loaded as a binary";

/// What one parameter can reach.
struct Use {
    parameter: usize,
    /// The image, the buffer that may have sub-buffers, or the shared virtual allocation.
    whole: usize,
    bytes: Range<usize>,
    region: Region,
    is_writable: bool,
}

/// The record, and where each of its memories lies. The error says why there is none.
pub(super) fn survey(
    driver: &Driver,
    launch: &Launch,
    kernel: &str,
) -> Result<(Record, Vec<Region>), String> {
    let device = driver.queue_device(launch.queue);
    let program = programs::lock().program_of(launch.kernel);
    let sources = program.and_then(|program| sources(program, device)).ok_or(FROM_BINARY)?;
    let bindings = programs::lock().bindings(launch.kernel).cloned().unwrap_or_default();
    let count = driver.kernel_number(launch.kernel, CL_KERNEL_NUM_ARGS);
    let signature = sources
        .signature(kernel)
        .filter(|signature| Some(signature.parameters.len() as u64) == count)
        .ok_or("Clinic did not find it in its source")?
        .clone();

    let (mut arguments, mut uses) = (Vec::new(), Vec::new());
    for (index, parameter) in signature.parameters.iter().enumerate() {
        let argument = argument(driver, &bindings, index, parameter, &mut uses);
        arguments.push(
            argument.map_err(|reason| format!("its argument `{}` {reason}", parameter.name))?,
        );
    }
    let (mut memories, mut regions) = (Vec::new(), Vec::new());
    uses.sort_by_key(|it| (it.whole, it.bytes.start));
    let mut rest = &uses[..];
    while let [first, ..] = rest {
        // Those that overlap must share their memory in the replay too.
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
        let is_writable = group.iter().any(|it| it.is_writable);
        let image = if let Region::Image(_, shape) = first.region { Some(shape) } else { None };
        memories.push(Outline { size: span.len(), image, is_writable });
        regions.push(match first.region {
            Region::Buffer(..) if first.bytes != span => {
                Region::Buffer(handle(first.whole as u64), span.start)
            }
            // On Rusticl, reading such an image does not give what a kernel sees.
            Region::Image(image, ImageShape { kind: CL_MEM_OBJECT_IMAGE1D_BUFFER, .. })
                if let Some(buffer @ 1..) =
                    driver.memory_number(image, CL_MEM_ASSOCIATED_MEMOBJECT) =>
            {
                Region::Buffer(handle(buffer), 0)
            }
            region => region,
        });
    }
    let device = driver.device_text(device, CL_DEVICE_NAME);
    Ok((
        Record { sources, signature, device, shape: launch.shape.clone(), arguments, memories },
        regions,
    ))
}

/// One that is memory is added to `uses`, and is null for now.
fn argument(
    driver: &Driver,
    bindings: &[Binding],
    index: usize,
    parameter: &Parameter,
    uses: &mut Vec<Use>,
) -> Result<Argument, &'static str> {
    let binding =
        bindings::argument(bindings, index).ok_or("was set by a function of an extension")?;
    let (size, value) = match binding {
        Binding::Argument { size, value, .. } => (*size, value.as_deref()),
        _ => (0, None),
    };
    let object = value.and_then(info::number).map(handle).unwrap_or_default();
    match parameter.kind {
        Kind::Value(ref ty) => match value.filter(|_| size == ty.size()) {
            Some(bytes) => Ok(Argument::Value(bytes.into())),
            None => Err("was not given as many bytes as its type has"),
        },
        Kind::Local(_) => Ok(Argument::Local(size)),
        Kind::Sampler => sampler(driver, object).map(Argument::Sampler).ok_or("is no sampler"),
        Kind::Buffer { is_writable, .. } => {
            let extent = bindings::extent(driver, bindings, Origin::Buffer(index))
                .ok_or("points to memory that the driver did not allocate")?;
            let bytes =
                (extent.start + extent.offset) as usize..(extent.start + extent.size) as usize;
            let region = match *binding {
                Binding::Pointer { address, .. } => Region::Shared(address),
                _ => Region::Buffer(object, 0),
            };
            if !bytes.is_empty() {
                uses.push(Use {
                    parameter: index,
                    whole: extent.allocation,
                    bytes,
                    region,
                    is_writable,
                });
            }
            Ok(Argument::Null)
        }
        Kind::Image { is_writable, .. } => {
            let (shape, size) =
                image(driver, object).ok_or("is an image of a kind that launch files lack")?;
            let region = Region::Image(object, shape);
            uses.push(Use {
                parameter: index,
                whole: object.addr(),
                bytes: 0..size,
                region,
                is_writable,
            });
            Ok(Argument::Null)
        }
        Kind::Other => Err("is of a kind that launch files lack"),
    }
}

fn sampler(driver: &Driver, sampler: cl_sampler) -> Option<Sampler> {
    let ask = |name| driver.sampler_number(sampler, name).map(|number| number as u32);
    Some(Sampler {
        is_normalized: ask(CL_SAMPLER_NORMALIZED_COORDS)? != 0,
        addressing: ask(CL_SAMPLER_ADDRESSING_MODE)?,
        filter: ask(CL_SAMPLER_FILTER_MODE)?,
    })
}

/// With its size in bytes.
fn image(driver: &Driver, image: cl_mem) -> Option<(ImageShape, usize)> {
    let ask = |name| driver.image_number(image, name).map(|number| number as usize);
    let kind = driver.memory_number(image, CL_MEM_TYPE)? as cl_mem_object_type;
    let dimensions: &[_] = match kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => &[CL_IMAGE_WIDTH, CL_IMAGE_ARRAY_SIZE],
        CL_MEM_OBJECT_IMAGE2D => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT],
        CL_MEM_OBJECT_IMAGE2D_ARRAY => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_ARRAY_SIZE],
        CL_MEM_OBJECT_IMAGE3D => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH],
        _ => &[CL_IMAGE_WIDTH],
    };
    let mut region = [1; 3];
    for (size, &name) in region.iter_mut().zip(dimensions) {
        *size = ask(name)?;
    }
    // A `cl_image_format` is two words.
    let words = driver.image_number(image, CL_IMAGE_FORMAT)?;
    let shape = ImageShape { kind, region, channels: words as u32, format: (words >> 32) as u32 };
    let pixel = ask(CL_IMAGE_ELEMENT_SIZE)
        .filter(|&size| shape.pixel().is_some_and(|it| it.size() == size))?;
    Some((shape, region.iter().product::<usize>() * pixel))
}

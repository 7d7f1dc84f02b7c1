//! The images that the supplied block functions cannot serve. They remake an image's bytes from its
//! channels, and only a launch shows the format.

use std::ops::RangeInclusive;

/// From `CL_R` to `CL_RA`, and from `CL_RGBA` to `CL_LUMINANCE`.
const ORDERS: [RangeInclusive<u32>; 2] = [0x10b0..=0x10b3, 0x10b5..=0x10b9];
/// `CL_UNORM_INT8` and `CL_UNORM_INT16`, and from `CL_SIGNED_INT8` to `CL_FLOAT`. A signed normalized
/// channel has two values for -1.
const TYPES: [RangeInclusive<u32>; 2] = [0x10d2..=0x10d3, 0x10d7..=0x10de];

pub const LOSSY_IMAGE: &str = "the program has Clinic's stand-ins for Intel's block functions, \
    which cannot give the raw bytes of an image in this format";

/// Whether a text that a driver is given has those functions.
pub fn has_image_blocks(source: &[u8]) -> bool {
    memchr::memmem::find(source, b"clinic_format_of").is_some()
}

/// Takes a `cl_channel_order` and a `cl_channel_type`.
pub fn loses_bytes(order: u32, kind: u32) -> bool {
    !(ORDERS.iter().any(|it| it.contains(&order)) && TYPES.iter().any(|it| it.contains(&kind)))
}

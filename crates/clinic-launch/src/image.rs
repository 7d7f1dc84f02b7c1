//! Images and samplers: the format's words for OpenCL's constants.

use clinic_sema::types::{Image, Scalar};

use crate::DataType;
use crate::error::Result;
use crate::node::Node;

/// Each `cl_channel_order`, and how many channels it has.
pub(crate) const CHANNELS: &[(&str, (u32, u8))] = &[
    ("r", (0x10b0, 1)),
    ("a", (0x10b1, 1)),
    ("rg", (0x10b2, 2)),
    ("ra", (0x10b3, 2)),
    ("rgb", (0x10b4, 3)),
    ("rgba", (0x10b5, 4)),
    ("bgra", (0x10b6, 4)),
    ("argb", (0x10b7, 4)),
    ("intensity", (0x10b8, 1)),
    ("luminance", (0x10b9, 1)),
    ("rgbx", (0x10bc, 4)),
    ("depth", (0x10bd, 1)),
    ("srgba", (0x10c1, 4)),
    ("sbgra", (0x10c2, 4)),
    ("abgr", (0x10c3, 4)),
];

/// Each `cl_channel_type`, and what a channel is stored as.
pub(crate) const FORMATS: &[(&str, (u32, Scalar))] = &[
    ("snorm_int8", (0x10d0, Scalar::Char)),
    ("snorm_int16", (0x10d1, Scalar::Short)),
    ("unorm_int8", (0x10d2, Scalar::UChar)),
    ("unorm_int16", (0x10d3, Scalar::UShort)),
    ("unorm_short_565", (0x10d4, Scalar::UShort)),
    ("unorm_short_555", (0x10d5, Scalar::UShort)),
    ("unorm_int_101010", (0x10d6, Scalar::UInt)),
    ("signed_int8", (0x10d7, Scalar::Char)),
    ("signed_int16", (0x10d8, Scalar::Short)),
    ("signed_int32", (0x10d9, Scalar::Int)),
    ("unsigned_int8", (0x10da, Scalar::UChar)),
    ("unsigned_int16", (0x10db, Scalar::UShort)),
    ("unsigned_int32", (0x10dc, Scalar::UInt)),
    ("half_float", (0x10dd, Scalar::Half)),
    ("float", (0x10de, Scalar::Float)),
    ("unorm_int_101010_2", (0x10e0, Scalar::UInt)),
];

/// The formats that hold all channels in one number.
const PACKED: [u32; 4] = [0x10d4, 0x10d5, 0x10d6, 0x10e0];

const ADDRESSING: &[(&str, u32)] = &[
    ("none", 0x1130),
    ("clamp_to_edge", 0x1131),
    ("clamp", 0x1132),
    ("repeat", 0x1133),
    ("mirrored_repeat", 0x1134),
];
const FILTERS: &[(&str, u32)] = &[("nearest", 0x1140), ("linear", 0x1141)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    /// A `cl_mem_object_type`.
    pub kind: u32,
    /// In pixels, as `clEnqueueReadImage` takes it: an array's layers follow its last dimension.
    pub region: [usize; 3],
    /// A `cl_channel_order`.
    pub channels: u32,
    /// A `cl_channel_type`.
    pub format: u32,
}

/// The `cl_mem_object_type` for a parameter, and the keys that give the region of such an image.
pub(crate) fn geometry(image: Image) -> Option<(u32, &'static [&'static str])> {
    Some(match image {
        Image::D2 | Image::D2Depth => (0x10f1, &["width", "height"]),
        Image::D3 => (0x10f2, &["width", "height", "depth"]),
        Image::D2Array | Image::D2ArrayDepth => (0x10f3, &["width", "height", "layers"]),
        Image::D1 => (0x10f4, &["width"]),
        Image::D1Array => (0x10f5, &["width", "layers"]),
        Image::D1Buffer => (0x10f6, &["width"]),
        _ => return None,
    })
}

impl ImageShape {
    /// What one pixel is stored as. `None` for a vendor's own format.
    pub fn pixel(&self) -> Option<DataType> {
        let &(_, (_, count)) = CHANNELS.iter().find(|(_, it)| it.0 == self.channels)?;
        let &(_, (_, scalar)) = FORMATS.iter().find(|(_, it)| it.0 == self.format)?;
        Some(DataType::Vector(scalar, if PACKED.contains(&self.format) { 1 } else { count }))
    }

    /// The words for its channels and its format.
    pub fn names(&self) -> [&'static str; 2] {
        let channels = CHANNELS.iter().find(|(_, it)| it.0 == self.channels).map(|it| it.0);
        let format = FORMATS.iter().find(|(_, it)| it.0 == self.format).map(|it| it.0);
        [channels, format].map(Option::unwrap_or_default)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    pub is_normalized: bool,
    /// A `cl_addressing_mode`.
    pub addressing: u32,
    /// A `cl_filter_mode`.
    pub filter: u32,
}

impl Sampler {
    pub(crate) fn text(self) -> String {
        let [addressing, filter] =
            [(ADDRESSING, self.addressing), (FILTERS, self.filter)].map(|(choices, value)| {
                choices.iter().find(|it| it.1 == value).unwrap_or(&choices[0]).0
            });
        let normalized = self.is_normalized;
        format!(
            r#"{{ normalized = {normalized}, addressing = "{addressing}", filter = "{filter}" }}"#
        )
    }

    pub(crate) fn read(node: &Node) -> Result<Self> {
        node.allow("a sampler", &["normalized", "addressing", "filter"])?;
        let choice = |key, prefix, choices: &[_], usual: usize| {
            node.get(key)
                .map_or(Ok(choices[usual]).map(|(_, it)| it), |it| it.choice(prefix, choices))
        };
        Ok(Self {
            is_normalized: node.get("normalized").map_or(Ok(false), Node::boolean)?,
            addressing: choice("addressing", "CL_ADDRESS_", ADDRESSING, 1)?,
            filter: choice("filter", "CL_FILTER_", FILTERS, 0)?,
        })
    }
}

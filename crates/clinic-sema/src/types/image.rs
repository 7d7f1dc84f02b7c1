//! Images and the other opaque types.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Image {
    D1,
    D1Array,
    D1Buffer,
    D2,
    D2Array,
    D2Depth,
    D2ArrayDepth,
    D2Msaa,
    D2ArrayMsaa,
    D2MsaaDepth,
    D2ArrayMsaaDepth,
    D3,
}

impl Image {
    pub const ALL: [Self; 12] = {
        use Image::*;
        [
            D1,
            D1Array,
            D1Buffer,
            D2,
            D2Array,
            D2Depth,
            D2ArrayDepth,
            D2Msaa,
            D2ArrayMsaa,
            D2MsaaDepth,
            D2ArrayMsaaDepth,
            D3,
        ]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::D1 => "image1d_t",
            Self::D1Array => "image1d_array_t",
            Self::D1Buffer => "image1d_buffer_t",
            Self::D2 => "image2d_t",
            Self::D2Array => "image2d_array_t",
            Self::D2Depth => "image2d_depth_t",
            Self::D2ArrayDepth => "image2d_array_depth_t",
            Self::D2Msaa => "image2d_msaa_t",
            Self::D2ArrayMsaa => "image2d_array_msaa_t",
            Self::D2MsaaDepth => "image2d_msaa_depth_t",
            Self::D2ArrayMsaaDepth => "image2d_array_msaa_depth_t",
            Self::D3 => "image3d_t",
        }
    }

    /// The lanes of a vector with one number for each dimension.
    pub(crate) fn gradient_lanes(self) -> u8 {
        match self {
            Self::D1 | Self::D1Array | Self::D1Buffer => 1,
            Self::D3 => 4,
            _ => 2,
        }
    }

    /// An array of images takes its index as one more coordinate.
    pub(crate) fn coordinate_lanes(self) -> u8 {
        self.gradient_lanes() << u8::from(self.name().contains("array"))
    }

    pub(crate) fn texel_lanes(self) -> u8 {
        if self.name().contains("depth") { 1 } else { 4 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

impl Access {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read_only",
            Self::Write => "write_only",
            Self::ReadWrite => "read_write",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opaque {
    Sampler,
    Event,
    Queue,
    ClkEvent,
    ReserveId,
    NdRange,
}

impl Opaque {
    pub const ALL: [Self; 6] =
        [Self::Sampler, Self::Event, Self::Queue, Self::ClkEvent, Self::ReserveId, Self::NdRange];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sampler => "sampler_t",
            Self::Event => "event_t",
            Self::Queue => "queue_t",
            Self::ClkEvent => "clk_event_t",
            Self::ReserveId => "reserve_id_t",
            Self::NdRange => "ndrange_t",
        }
    }
}

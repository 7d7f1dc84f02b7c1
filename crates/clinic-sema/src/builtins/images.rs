//! Image functions.

use super::family::Shape::{Coordinate, Exactly, Gradient, Images, Size, Texel};
use super::family::*;
use crate::types::Access::{self, Read, ReadWrite, Write};
use crate::types::Image::{self, *};
use crate::types::Scalar::{Float, Half, Int, UInt};
use crate::types::Type;

const SAMPLER: Shape = Exactly(Type::SAMPLER);
const READS: &[Access] = &[Read, ReadWrite];
const WRITES: &[Access] = &[Write, ReadWrite];
const ANY_ACCESS: &[Access] = &[Read, Write, ReadWrite];

const FILTERED: &[Image] = &[D1, D1Array, D2, D2Array, D3];
const COLOUR: &[Image] = &[D1, D1Array, D1Buffer, D2, D2Array, D3];
const DEPTH: &[Image] = &[D2Depth, D2ArrayDepth];
const FLAT: &[Image] =
    &[D2, D2Array, D2Depth, D2ArrayDepth, D2Msaa, D2ArrayMsaa, D2MsaaDepth, D2ArrayMsaaDepth];
const MULTISAMPLED: &[Image] = &[D2Msaa, D2ArrayMsaa, D2MsaaDepth, D2ArrayMsaaDepth];
const ARRAYS: &[Image] = &[D1Array, D2Array, D2ArrayDepth, D2ArrayMsaa, D2ArrayMsaaDepth];

const MSAA: &str = "cl_khr_gl_msaa_sharing";
const MIPMAP: Gate =
    Gate::Both(&Gate::Since(clinic_syntax::Version::Cl20), &Gate::Has("cl_khr_mipmap_image"));
const MIPMAP_WRITES: Gate = Gate::Both(&MIPMAP, &Gate::Has("cl_khr_mipmap_image_writes"));

/// The reads and writes whose texels have one element type.
macro_rules! texels {
    ($suffix:literal, $element:ident, $filtered:expr, $all:expr) => {{
        const READ: &str = concat!("read_image", $suffix);
        const WRITE: &str = concat!("write_image", $suffix);
        const TEXEL: Shape = Texel($element);
        const SAMPLED: Shape = Images($filtered, &[Read]);
        &[
            family(READ, TEXEL, &[SAMPLED, SAMPLER, Coordinate(Int)]).over(&[$element], SCALAR),
            family(READ, TEXEL, &[SAMPLED, SAMPLER, Coordinate(Float)]).over(&[$element], SCALAR),
            family(READ, TEXEL, &[Images($all, READS), Coordinate(Int)])
                .over(&[$element], SCALAR)
                .since(clinic_syntax::Version::Cl12),
            family(WRITE, VOID, &[Images($all, WRITES), Coordinate(Int), TEXEL])
                .over(&[$element], SCALAR),
        ]
    }};
}

macro_rules! mipmaps {
    ($suffix:literal, $element:ident, $images:expr) => {{
        const READ: &str = concat!("read_image", $suffix);
        const SAMPLED: Shape = Images($images, READS);
        &[
            family(READ, Texel($element), &[SAMPLED, SAMPLER, Coordinate(Float), FLOAT])
                .when(MIPMAP),
            family(
                READ,
                Texel($element),
                &[SAMPLED, SAMPLER, Coordinate(Float), Gradient, Gradient],
            )
            .when(MIPMAP),
            family(
                concat!("write_image", $suffix),
                VOID,
                &[Images($images, WRITES), Coordinate(Int), INT, Texel($element)],
            )
            .when(MIPMAP_WRITES),
        ]
    }};
}

#[rustfmt::skip]
pub(super) const FAMILIES: &[&[Family]] = &[
    texels!("f", Float, FILTERED, COLOUR),
    texels!("f", Float, DEPTH, DEPTH),
    texels!("h", Half, FILTERED, COLOUR),
    texels!("i", Int, FILTERED, COLOUR),
    texels!("ui", UInt, FILTERED, COLOUR),
    mipmaps!("f", Float, FILTERED),
    mipmaps!("f", Float, DEPTH),
    mipmaps!("i", Int, FILTERED),
    mipmaps!("ui", UInt, FILTERED),
    &[
        family("read_imagef", Texel(Float), &[Images(MULTISAMPLED, READS), Coordinate(Int), INT]).needs(MSAA),
        family("read_imagei", Texel(Int), &[Images(&[D2Msaa, D2ArrayMsaa], READS), Coordinate(Int), INT]).needs(MSAA),
        family("read_imageui", Texel(UInt), &[Images(&[D2Msaa, D2ArrayMsaa], READS), Coordinate(Int), INT]).needs(MSAA),
        family("get_image_channel_data_type get_image_channel_order get_image_width", INT, &[Images(&Image::ALL, ANY_ACCESS)]),
        family("get_image_height", INT, &[Images(FLAT, ANY_ACCESS)]),
        family("get_image_depth get_image_height", INT, &[Images(&[D3], ANY_ACCESS)]),
        family("get_image_dim", exactly(Int, 2), &[Images(FLAT, ANY_ACCESS)]),
        family("get_image_dim", exactly(Int, 4), &[Images(&[D3], ANY_ACCESS)]),
        family("get_image_array_size", Size, &[Images(ARRAYS, ANY_ACCESS)]),
        family("get_image_num_samples", INT, &[Images(MULTISAMPLED, ANY_ACCESS)]).needs(MSAA),
        family("get_image_num_mip_levels", INT, &[Images(FILTERED, ANY_ACCESS)]).when(MIPMAP),
        family("get_image_num_mip_levels", INT, &[Images(DEPTH, ANY_ACCESS)]).when(MIPMAP),
    ],
];

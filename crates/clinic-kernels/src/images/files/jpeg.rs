//! JPEG. YCbCr and CMYK are read as RGB.

use jpeg_encoder::{ColorType, Encoder, EncodingError, SamplingFactor};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Container, Metadata, Still, damaged, full_range_pixels, reserve};
use crate::images::{Color, Depth, Error, Format, Picture};

const QUALITY: u8 = 95;
/// The most bytes of Exif that its one segment holds.
const LONGEST_EXIF: usize = 65527;

pub(super) fn decode(file: &[u8]) -> Result<Still, Error> {
    if !has_end_marker(file) {
        return Err(damaged("JPEG", "its end marker is missing"));
    }
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers().map_err(refusal)?;
    let space = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => ColorSpace::Luma,
        _ => ColorSpace::RGB,
    };
    decoder.set_options(options.jpeg_set_out_colorspace(space));
    let size = decoder.dimensions().unwrap_or_default().into();
    let format = Format::with_planes(size, space.num_components(), Depth::EIGHT);
    let mut pixels = reserve(format)?;
    decoder.decode_into(&mut pixels).map_err(refusal)?;
    let metadata = Metadata::new(Container::Jpeg, decoder.exif().cloned(), decoder.icc_profile());
    Ok(Still { picture: Picture::from_interleaved(format, &pixels)?, metadata })
}

/// The decoder paints the missing part of a truncated file gray. Segments are stepped over, as a
/// thumbnail in one has an end marker of its own.
fn has_end_marker(mut rest: &[u8]) -> bool {
    loop {
        rest = match rest {
            [] => return false,
            [0xff, 0xd9, ..] => return true,
            [0xff, 0xc0..=0xcf | 0xda..=0xfe, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([*high, *low]))..).unwrap_or_default()
            }
            [_, after @ ..] => after,
        };
    }
}

fn refusal(error: DecodeErrors) -> Error {
    match error {
        DecodeErrors::Unsupported(_) => {
            Error::Input(format!("this JPEG is not supported: {error}"))
        }
        _ => damaged("JPEG", error),
    }
}

pub(super) fn encode(Still { picture, metadata }: &Still) -> Result<Vec<u8>, EncodingError> {
    let (format, mut file) = (picture.format, Vec::new());
    let mut encoder = Encoder::new(&mut file, QUALITY);
    encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
    if let Some(exif) = metadata.exif.as_ref().filter(|exif| exif.len() <= LONGEST_EXIF) {
        encoder.add_exif_metadata(exif)?;
    }
    if let Some(profile) = &metadata.icc_profile {
        encoder.add_icc_profile(profile)?;
    }
    let pixel = if format.color == Color::Rgb { ColorType::Rgb } else { ColorType::Luma };
    encoder.encode(
        &full_range_pixels(picture),
        format.width as u16,
        format.height as u16,
        pixel,
    )?;
    Ok(file)
}

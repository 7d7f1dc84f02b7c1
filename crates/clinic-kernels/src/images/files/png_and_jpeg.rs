//! PNG and JPEG, through the `image` crate.

use std::io::Cursor;

use image::codecs::jpeg::{JpegDecoder, JpegEncoder};
use image::codecs::png::{CompressionType, FilterType, PngDecoder, PngEncoder};
use image::metadata::Orientation;
use image::{ColorType, ImageDecoder, ImageEncoder, ImageError};

use super::{Container, Metadata, Still, damaged, full_range_pixels, reserve};
use crate::images::{Color, Depth, Error, Format, Picture};

const JPEG_QUALITY: u8 = 95;

pub(super) fn decode_png(file: &[u8]) -> Result<Still, Error> {
    let decoder = PngDecoder::new(Cursor::new(file)).map_err(refusal("PNG"))?;
    if decoder.is_apng().map_err(refusal("PNG"))? {
        return Err(Error::input("it is an animated PNG; convert it to Y4M video"));
    }
    decode(decoder, Container::Png, "PNG")
}

pub(super) fn decode_jpeg(file: &[u8]) -> Result<Still, Error> {
    if !has_end_marker(file) {
        return Err(damaged("JPEG", "its end marker is missing"));
    }
    decode(JpegDecoder::new(Cursor::new(file)).map_err(refusal("JPEG"))?, Container::Jpeg, "JPEG")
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

fn decode(
    mut decoder: impl ImageDecoder,
    container: Container,
    name: &str,
) -> Result<Still, Error> {
    let exif = decoder.exif_metadata().map_err(refusal(name))?;
    let metadata = Metadata {
        container: Some(container),
        orientation: exif.as_deref().and_then(Orientation::from_exif_chunk),
        exif,
        icc_profile: decoder.icc_profile().map_err(refusal(name))?,
        is_premultiplied: false,
    };
    Ok(Still { picture: read_pixels(decoder, name)?, metadata })
}

pub(super) fn read_pixels(decoder: impl ImageDecoder, name: &str) -> Result<Picture, Error> {
    let ((width, height), pixel) = (decoder.dimensions(), decoder.color_type());
    let format = Format {
        width: width as usize,
        height: height as usize,
        color: if pixel.has_color() { Color::Rgb } else { Color::Gray },
        has_alpha: pixel.has_alpha(),
        depth: if pixel.bytes_per_pixel() == pixel.channel_count() {
            Depth::EIGHT
        } else {
            Depth::SIXTEEN
        },
    };
    let mut pixels = reserve(format)?;
    decoder.read_image(&mut pixels).map_err(refusal(name))?;
    Picture::from_interleaved(format, &pixels)
}

pub(super) fn refusal(name: &str) -> impl Fn(ImageError) -> Error {
    move |error| match error {
        ImageError::Unsupported(_) | ImageError::Limits(_) => Error::input(error),
        _ => damaged(name, std::error::Error::source(&error).unwrap_or(&error)),
    }
}

pub(super) fn encode_png(still: &Still) -> Result<Vec<u8>, Error> {
    let mut file = Vec::new();
    encode(
        PngEncoder::new_with_quality(&mut file, CompressionType::Level(3), FilterType::Adaptive),
        still,
    )?;
    Ok(file)
}

pub(super) fn encode_jpeg(still: &Still) -> Result<Vec<u8>, Error> {
    let mut file = Vec::new();
    encode(JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY), still)?;
    Ok(file)
}

fn encode(
    mut encoder: impl ImageEncoder,
    Still { picture, metadata }: &Still,
) -> Result<(), Error> {
    use ColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
    if let Some(profile) = &metadata.icc_profile {
        encoder.set_icc_profile(profile.clone()).map_err(Error::output)?;
    }
    if let Some(exif) = &metadata.exif {
        encoder.set_exif_metadata(exif.clone()).map_err(Error::output)?;
    }
    let format = picture.format;
    let pixels =
        if format.depth.bytes() == 1 { [L8, La8, Rgb8, Rgba8] } else { [L16, La16, Rgb16, Rgba16] };
    let (width, height, pixel) =
        (format.width as u32, format.height as u32, pixels[format.planes() - 1]);
    encoder
        .write_image(&full_range_pixels(picture), width, height, pixel.into())
        .map_err(Error::output)
}

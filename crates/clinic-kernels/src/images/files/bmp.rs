//! BMP. A palette of grays is read as gray, and any other as RGB.

use std::io::Cursor;

use image::codecs::bmp::{BmpDecoder, BmpEncoder};
use image::{ExtendedColorType, ImageDecoder, ImageError};

use super::fact::{Density, Fact};
use super::{Container, Metadata, Still, damaged, full_range_pixels, reserve};
use crate::images::{Color, Depth, Error, Format, Picture};

/// Where the header begins, and where its fields lie in it.
const HEADER: usize = 14;
const BITS: usize = 14;
const DENSITY: usize = 24;
const COLOR_SPACE: usize = 56;
const CALIBRATION: std::ops::Range<usize> = 60..108;
const PROFILE: usize = 112;
/// The length of the oldest kind of header, and where it has the bits of a pixel.
const CORE_HEADER_BYTES: u8 = 12;
const CORE_BITS: usize = 10;

pub(super) fn decode(file: &[u8]) -> Result<Still, Error> {
    let refusal = |error| match error {
        ImageError::Unsupported(cause) => {
            Error::Input(format!("this BMP is not supported: {cause}"))
        }
        _ => damaged("BMP", error),
    };
    let decoder = BmpDecoder::new(Cursor::new(file)).map_err(refusal)?;
    let mut metadata = Metadata::new(Container::Bmp, None, None);
    read_header(&file[HEADER..], &mut metadata);
    if let Some(palette) = decoder.get_palette() {
        let at = if file[HEADER] == CORE_HEADER_BYTES { CORE_BITS } else { BITS };
        let used = palette.iter().rposition(|&color| color != [0; 3]).map_or(0, |last| last + 1);
        // The decoder pads a short palette with black.
        metadata.note_palette(palette.iter().copied().take(used.max(2)), file[HEADER + at].into());
    }
    let is_gray = |palette: &[[u8; 3]]| palette.iter().all(|color| *color == [color[0]; 3]);
    let is_gray = decoder.get_palette().is_some_and(is_gray);
    let size = <[u32; 2]>::from(decoder.dimensions()).map(|side| side as usize);
    let format =
        Format::with_planes(size, decoder.color_type().channel_count().into(), Depth::EIGHT);
    let mut pixels = reserve(format)?;
    decoder.read_image(&mut pixels).map_err(refusal)?;
    let mut picture = Picture::from_interleaved(format, &pixels)?;
    if is_gray && !format.has_alpha {
        picture.format.color = Color::Gray;
        picture.bytes.truncate(picture.format.bytes());
    }
    Ok(Still { picture, metadata })
}

/// Later versions of the header have more fields.
fn read_header(rest: &[u8], metadata: &mut Metadata) -> Option<()> {
    let header = rest.get(..u32::from_le_bytes(*rest.first_chunk()?) as usize)?;
    let field = |at: usize| Some(u32::from_le_bytes(*header.get(at..)?.first_chunk()?));
    metadata
        .facts
        .extend(Density::from_metres([field(DENSITY)?, field(DENSITY + 4)?]).map(Fact::Density));
    let profile = || rest.get(field(PROFILE)? as usize..)?.get(..field(PROFILE + 4)? as usize);
    match &field(COLOR_SPACE)?.to_be_bytes() {
        b"sRGB" | b"Win " => {}
        [0, 0, 0, 0] if header.get(CALIBRATION)?.iter().all(|&byte| byte == 0) => {}
        b"MBED" if let Some(profile) = profile() => metadata.icc_profile = Some(profile.to_vec()),
        _ => metadata.lost.push("the colour space".to_owned()),
    }
    Some(())
}

pub(super) fn density(fact: &Fact) -> Option<[u32; 2]> {
    if let Fact::Density(density) = fact { density.per_metre() } else { None }
}

pub(super) fn encode(still @ Still { picture, metadata }: &Still) -> Result<Vec<u8>, ImageError> {
    let (format, mut file) = (picture.format, Vec::new());
    let pixel = match format.planes() {
        1 => ExtendedColorType::L8,
        2 => return encode(&still.in_rgb()),
        3 => ExtendedColorType::Rgb8,
        _ => ExtendedColorType::Rgba8,
    };
    let [width, height] = [format.width, format.height].map(|side| side as u32);
    BmpEncoder::new(&mut file).encode(&full_range_pixels(picture), width, height, pixel)?;
    let density = metadata.facts.iter().find_map(density).unwrap_or_default();
    file[HEADER + DENSITY..][..8].copy_from_slice(density.map(u32::to_le_bytes).as_flattened());
    Ok(file)
}

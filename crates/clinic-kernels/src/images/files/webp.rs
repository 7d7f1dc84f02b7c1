//! WebP. It is written without loss.

use std::io::Cursor;

use image::AnimationDecoder;
use image_webp::{ColorType, EncodingError, WebPDecoder, WebPEncoder};

use super::fact::Fact;
use super::{Container, Metadata, Still, animation, damaged, full_range_pixels, reserve};
use crate::images::{Depth, Error, Format, Picture};

pub(super) fn decode(file: &[u8]) -> Result<Vec<Still>, Error> {
    let metadata = read_chunks(file).ok_or_else(|| damaged("WebP", "it ends too soon"))?;
    let refusal = |error| damaged("WebP", error);
    let mut decoder = WebPDecoder::new(Cursor::new(file)).map_err(refusal)?;
    let size = <[u32; 2]>::from(decoder.dimensions()).map(|side| side as usize);
    let format = Format::with_planes(size, 3 + usize::from(decoder.has_alpha()), Depth::EIGHT);
    let mut pixels = reserve(format)?;
    if decoder.is_animated() {
        let decoder = image::codecs::webp::WebPDecoder::new(Cursor::new(file));
        let frames = decoder.map_err(|error| damaged("WebP", error))?.into_frames();
        return animation::decode("WebP", frames, metadata);
    }
    decoder.read_image(&mut pixels).map_err(refusal)?;
    Ok(vec![Still { picture: Picture::from_interleaved(format, &pixels)?, metadata }])
}

/// Takes the name and the data of a RIFF chunk from `rest`.
fn next_chunk<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let (name, length) = (rest.split_off(..4)?, rest.split_off(..4)?.try_into().ok()?);
    let data = rest.split_off(..u32::from_le_bytes(length) as usize)?;
    _ = rest.split_off(..data.len() % 2);
    Some((name, data))
}

fn read_chunks(mut file: &[u8]) -> Option<Metadata> {
    let mut rest = next_chunk(&mut file)?.1.get(b"WEBP".len()..)?;
    let (mut exif, mut profile, mut facts, mut lost) = (None, None, Vec::new(), Vec::new());
    while !rest.is_empty() {
        match next_chunk(&mut rest)? {
            (b"VP8 " | b"VP8L" | b"VP8X" | b"ALPH" | b"ANIM" | b"ANMF", _) => {}
            (b"EXIF", data) => exif = Some(data.strip_prefix(b"Exif\0\0").unwrap_or(data).to_vec()),
            (b"ICCP", data) => profile = Some(data.to_vec()),
            (b"XMP ", data) => facts.push(Fact::Xmp(data.to_vec())),
            (name, _) => lost.push(format!("the {} chunk", name.escape_ascii())),
        }
    }
    let mut metadata = Metadata { facts, lost, ..Metadata::new(Container::Webp, exif, profile) };
    metadata.note_trailer(file);
    Some(metadata)
}

pub(super) fn encode(Still { picture, metadata }: &Still) -> Result<Vec<u8>, EncodingError> {
    let (format, mut file) = (picture.format, Vec::new());
    let mut encoder = WebPEncoder::new(&mut file);
    encoder.set_exif_metadata(metadata.exif.clone().unwrap_or_default());
    encoder.set_icc_profile(metadata.icc_profile.clone().unwrap_or_default());
    for fact in &metadata.facts {
        if let Fact::Xmp(packet) = fact {
            encoder.set_xmp_metadata(packet.clone());
        }
    }
    let pixel =
        [ColorType::L8, ColorType::La8, ColorType::Rgb8, ColorType::Rgba8][format.planes() - 1];
    encoder.encode(
        &full_range_pixels(picture),
        format.width as u32,
        format.height as u32,
        pixel,
    )?;
    Ok(file)
}

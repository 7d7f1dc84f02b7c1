//! PNG. Palettes and fewer bits are read as 8, and a transparent colour as alpha.

mod facts;

use std::borrow::Cow;
use std::io::Cursor;

use image::AnimationDecoder;
use image::codecs::png::PngDecoder;
use png::chunk::ChunkType;
use png::{
    BitDepth, ColorType, Decoder, DeflateCompression, Encoder, EncodingError, Info, Transformations,
};

pub(super) use self::facts::{chunk, interpret};
use super::{
    Container, Extra, ExtraKind, Metadata, Still, animation, damaged, full_range_pixels, reserve,
    swap_big_endian,
};
use crate::images::{Depth, Error, Format, Picture};

const SIGNATURE_BYTES: usize = 8;
/// Chunks whose names forbid a program to copy them unless it knows that they stay true.
const STILL_TRUE: [&[u8; 4]; 11] = [
    b"cHRM", b"cICP", b"cLLI", b"gAMA", b"mDCV", b"pCAL", b"sCAL", b"sPLT", b"sRGB", b"sTER",
    b"tIME",
];

pub(super) fn decode(file: &[u8]) -> Result<Vec<Still>, Error> {
    let refusal = |error| damaged("PNG", error);
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(refusal)?;
    let ((width, height), (pixel, bits)) = (reader.info().size(), reader.output_color_type());
    let depth = if bits == BitDepth::Sixteen { Depth::SIXTEEN } else { Depth::EIGHT };
    let format = Format::with_planes([width as usize, height as usize], pixel.samples(), depth);
    let mut pixels = reserve(format)?;
    reader.next_frame(&mut pixels).map_err(refusal)?;
    swap_big_endian(&mut pixels, depth);
    // Exif may follow the pixels. They are whole, whatever is wrong after them.
    _ = reader.finish();
    let [exif, profile] = [&reader.info().exif_metadata, &reader.info().icc_profile]
        .map(|chunk| chunk.as_deref().map(<[u8]>::to_vec));
    let mut metadata = Metadata::new(Container::Png, exif, profile);
    read_extras(file, reader.info(), format, &mut metadata);
    if reader.info().animation_control.is_some_and(|animation| animation.num_frames > 1) {
        if depth != Depth::EIGHT {
            return Err(Error::input(
                "it is an animated PNG of 16 bits; write it as video, such as .mkv",
            ));
        }
        let decoder = PngDecoder::new(Cursor::new(file)).and_then(PngDecoder::apng);
        let frames = decoder.map_err(|error| damaged("PNG", error))?.into_frames();
        return animation::decode("PNG", frames, metadata);
    }
    Ok(vec![Still { picture: Picture::from_interleaved(format, &pixels)?, metadata }])
}

/// Takes the next chunk's name and data from `rest`.
fn next_chunk<'a>(rest: &mut &'a [u8]) -> Option<([u8; 4], &'a [u8])> {
    let (length, after) = rest.split_first_chunk()?;
    let (name, after) = after.split_first_chunk()?;
    let (data, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    // The checksum.
    *rest = after.get(4..)?;
    Some((*name, data))
}

fn read_extras(file: &[u8], info: &Info, format: Format, metadata: &mut Metadata) {
    let is_indexed = info.color_type == ColorType::Indexed;
    let has_same_depth = info.bit_depth as u8 >= 8;
    let (mut rest, mut follows_pixels) = (&file[SIGNATURE_BYTES..], false);
    while let Some((name, data)) = next_chunk(&mut rest) {
        let extra = |bytes: &[u8], only_for| Extra {
            kind: ExtraKind::PngChunk { name, follows_pixels },
            only_for,
            bytes: bytes.to_vec(),
        };
        match &name {
            b"IEND" => break,
            b"IDAT" => follows_pixels = true,
            // These say how the pixels are stored. Apple's `iDOT` is an index of them.
            b"IHDR" | b"tRNS" | b"iDOT" => {}
            b"acTL" | b"fcTL" | b"fdAT"
                if info.animation_control.is_some_and(|it| it.num_frames > 1) => {}
            b"PLTE" if is_indexed => {
                metadata.note_palette(data.as_chunks().0.iter().copied(), info.bit_depth as usize)
            }
            b"iCCP" if metadata.icc_profile.is_some() => {}
            b"eXIf" if metadata.exif.as_deref() == Some(data) => {}
            b"bKGD" if is_indexed && let Some(color) = palette_color(info, data) => {
                metadata.extras.push(extra(&color, Some(format)))
            }
            b"bKGD" if has_same_depth && !is_indexed => {
                metadata.extras.push(extra(data, Some(format)))
            }
            b"sBIT" if data.len() == format.planes() => {
                metadata.extras.push(extra(data, Some(format)))
            }
            // A small last letter marks a chunk that does not depend on the pixels.
            _ if name != *b"eXIf"
                && (name[3].is_ascii_lowercase() || STILL_TRUE.contains(&&name)) =>
            {
                metadata.extras.push(extra(data, None))
            }
            _ => metadata.lost.push(extra(&[], None).name()),
        }
    }
    metadata.note_trailer(rest);
}

/// An entry of the palette, as a `bKGD` chunk gives a colour for RGB.
fn palette_color(info: &Info, index: &[u8]) -> Option<Vec<u8>> {
    let color = info.palette.as_ref()?.chunks_exact(3).nth(usize::from(*index.first()?))?;
    Some(color.iter().flat_map(|&sample| [0, sample]).collect())
}

pub(super) fn encode(Still { picture, metadata }: &Still) -> Result<Vec<u8>, EncodingError> {
    use ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
    let (format, mut file) = (picture.format, Vec::new());
    let mut info = Info::with_size(format.width as u32, format.height as u32);
    info.color_type = [Grayscale, GrayscaleAlpha, Rgb, Rgba][format.planes() - 1];
    info.bit_depth = if format.depth.bytes() == 1 { BitDepth::Eight } else { BitDepth::Sixteen };
    info.exif_metadata = metadata.exif.as_deref().map(Cow::from);
    info.icc_profile = metadata.icc_profile.as_deref().map(Cow::from);
    let mut encoder = Encoder::with_info(&mut file, info)?;
    encoder.set_deflate_compression(DeflateCompression::Level(3));
    let (mut writer, mut pixels) = (encoder.write_header()?, full_range_pixels(picture));
    swap_big_endian(&mut pixels, format.depth);
    let write_extras = |writer: &mut png::Writer<_>, is_after_pixels| {
        metadata.extras.iter().try_for_each(|extra| match extra.kind {
            ExtraKind::PngChunk { name, follows_pixels } if follows_pixels == is_after_pixels => {
                writer.write_chunk(ChunkType(name), &extra.bytes)
            }
            _ => Ok(()),
        })
    };
    for (name, data) in metadata.facts.iter().filter_map(chunk) {
        writer.write_chunk(ChunkType(name), &data)?;
    }
    write_extras(&mut writer, false)?;
    writer.write_image_data(&pixels)?;
    write_extras(&mut writer, true)?;
    writer.finish()?;
    Ok(file)
}

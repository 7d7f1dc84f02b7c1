//! TIFF, as gray or RGB.

mod colors;
mod encode;
mod extras;

use std::io::Cursor;

use tiff::decoder::{Decoder, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError, TiffResult};

pub(super) use self::encode::encode;
use super::{Container, Metadata, Still, damaged, reserve, unpacked};
use crate::images::{Depth, Error, Format, Picture};

/// Values of `SampleFormat`.
const UNSIGNED: u16 = 1;
const FLOAT: u16 = 3;
/// Values of `ExtraSamples`.
const PREMULTIPLIED_ALPHA: u16 = 1;
const STRAIGHT_ALPHA: u16 = 2;
/// A value of `PlanarConfiguration`.
const SEPARATE_PLANES: u16 = 2;

type Reader<'a> = Decoder<Cursor<&'a [u8]>>;

pub(super) fn decode(file: &[u8]) -> Result<Still, Error> {
    let mut reader = open(file)?;
    let picture = colors::read(file, &mut reader)?;
    let mut metadata = Metadata {
        container: Some(Container::Tiff),
        orientation: first(&mut reader, Tag::Orientation),
        icc_profile: reader.get_tag_u8_vec(Tag::IccProfile).ok(),
        is_premultiplied: first(&mut reader, Tag::ExtraSamples) == Some(PREMULTIPLIED_ALPHA),
        ..Metadata::default()
    };
    extras::read(file, &mut metadata);
    if reader.more_images() {
        metadata.lost.push("the preview".to_owned());
    }
    // Only the next page is looked at, as a damaged file's pages can form a circle.
    let is_preview =
        |reader: &mut Reader| first(reader, Tag::NewSubfileType).is_some_and(|bits| bits & 1 != 0);
    if reader.more_images() && reader.next_image().is_ok() && !is_preview(&mut reader) {
        return Err(Error::input(
            "it is a TIFF of several pages; split it, or convert it to Y4M video",
        ));
    }
    Ok(Still { picture, metadata })
}

fn open(file: &[u8]) -> Result<Reader<'_>, Error> {
    Decoder::new(Cursor::new(file)).map_err(refusal)
}

/// The samples as they are stored, whatever they mean. Four are called RGB with alpha.
fn read_samples(file: &[u8]) -> Result<Picture, Error> {
    let mut reader = open(file)?;
    let (format, bits) = read_format(&mut reader)?;
    let mut samples = reserve(format)?;
    // One strip may hold the whole picture.
    let mut limits = Limits::default();
    limits.decoding_buffer_size += samples.len();
    limits.intermediate_buffer_size += file.len();
    let mut reader = reader.with_limits(limits);

    if format.planes() > 1 && first(&mut reader, Tag::PlanarConfiguration) == Some(SEPARATE_PLANES)
    {
        read_planes(&mut reader, format, &mut samples).map_err(refusal)?;
        return Picture::new(format, samples);
    }
    reader.read_image_bytes(&mut samples).map_err(refusal)?;
    if bits < 8 {
        let rows =
            samples.chunks((format.width * usize::from(bits)).div_ceil(8)).take(format.height);
        samples = rows.flat_map(|row| unpacked(row, bits).take(format.width)).collect();
    }
    Picture::from_interleaved(format, &samples)
}

/// Chunk by chunk, as `read_image_bytes` panics on the padding below the tiles of later planes.
fn read_planes(reader: &mut Reader, format: Format, samples: &mut [u8]) -> TiffResult<()> {
    let (columns, rows) = reader.chunk_dimensions();
    let [row, chunk_row] =
        [format.width, columns as usize].map(|count| count * format.depth.bytes());
    let planes = samples.chunks_mut(row * format.height);
    let mut index = 0;
    for band in planes.flat_map(|plane| plane.chunks_mut(row * rows as usize)) {
        for left in (0..row).step_by(chunk_row) {
            let (mut chunk, length) = (reader.read_chunk(index)?, chunk_row.min(row - left));
            for (to, from) in
                band.chunks_mut(row).zip(chunk.as_buffer(0).as_bytes().chunks_exact(length))
            {
                to[left..][..length].copy_from_slice(from);
            }
            index += 1;
        }
    }
    Ok(())
}

fn first(reader: &mut Reader, tag: Tag) -> Option<u16> {
    reader.find_tag_unsigned_vec(tag).ok()??.first().copied()
}

/// With the bits that a sample has in the file.
fn read_format(reader: &mut Reader) -> Result<(Format, u8), Error> {
    let (width, height) = reader.dimensions().map_err(refusal)?;
    let (planes, bits) = match reader.colortype().map_err(refusal)? {
        ColorType::Gray(bits) => (1, bits),
        ColorType::GrayA(bits) | ColorType::Multiband { bit_depth: bits, num_samples: 2 } => {
            (2, bits)
        }
        ColorType::RGB(bits) | ColorType::YCbCr(bits) => (3, bits),
        ColorType::RGBA(bits) | ColorType::CMYK(bits) => (4, bits),
        other => return Err(unsupported(format!("its pixels are {other:?}"))),
    };
    let depth = match (first(reader, Tag::SampleFormat).unwrap_or(UNSIGNED), bits) {
        (UNSIGNED, 1 | 2 | 4) if planes == 1 => Depth::Integer((1 << bits) - 1),
        (UNSIGNED, 8) => Depth::EIGHT,
        (UNSIGNED, 16) => Depth::SIXTEEN,
        (FLOAT, 32) => Depth::Float,
        (UNSIGNED, _) => return Err(unsupported(format!("its samples are {bits}-bit integers"))),
        (FLOAT, _) => return Err(unsupported(format!("its samples are {bits}-bit floats"))),
        _ => return Err(unsupported("its samples are signed")),
    };
    Ok((Format::with_planes([width as usize, height as usize], planes, depth), bits))
}

fn refusal(error: TiffError) -> Error {
    match error {
        TiffError::UnsupportedError(cause) => unsupported(cause),
        _ => damaged("TIFF", error),
    }
}

fn unsupported(cause: impl std::fmt::Display) -> Error {
    Error::Input(format!(
        "this TIFF is not supported: {cause}; convert it to gray or RGB of 8 bits, 16 bits or 32-bit floats"
    ))
}

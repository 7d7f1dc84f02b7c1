//! TIFF, through the `tiff` crate, since `image` has no gray floats.

use std::io::Cursor;

use image::metadata::Orientation;
use tiff::decoder::{Decoder, Limits};
use tiff::encoder::TiffEncoder;
use tiff::tags::{Tag, Type};
use tiff::{ColorType, Directory, TiffError, TiffResult};

use super::{Container, Metadata, Still, damaged, full_range_pixels, reserve};
use crate::images::{Color, Depth, Error, Format, Picture};

/// Values of `SampleFormat`.
const UNSIGNED: u16 = 1;
const FLOAT: u16 = 3;
/// Values of `ExtraSamples`.
const PREMULTIPLIED_ALPHA: u16 = 1;
const STRAIGHT_ALPHA: u16 = 2;
/// A value of `PlanarConfiguration`.
const SEPARATE_PLANES: u16 = 2;

const STRIP_BYTES: usize = 1 << 20;

type Reader<'a> = Decoder<Cursor<&'a [u8]>>;

pub(super) fn decode(file: &[u8]) -> Result<Still, Error> {
    let mut reader = Decoder::new(Cursor::new(file)).map_err(refusal)?;
    let format = read_format(&mut reader)?;
    let mut samples = reserve(format)?;
    // One strip may hold the whole picture.
    let mut limits = Limits::default();
    limits.decoding_buffer_size += samples.len();
    limits.intermediate_buffer_size += file.len();
    let mut reader = reader.with_limits(limits);

    let picture = if first(&mut reader, Tag::PlanarConfiguration) == Some(SEPARATE_PLANES) {
        read_planes(&mut reader, format, &mut samples).map_err(refusal)?;
        Picture::new(format, samples)?
    } else {
        reader.read_image_bytes(&mut samples).map_err(refusal)?;
        Picture::from_interleaved(format, &samples)?
    };
    let metadata = Metadata {
        container: Some(Container::Tiff),
        orientation: first(&mut reader, Tag::Orientation)
            .and_then(|tag| Orientation::from_exif(tag as u8)),
        exif: None,
        icc_profile: reader.get_tag_u8_vec(Tag::IccProfile).ok(),
        is_premultiplied: first(&mut reader, Tag::ExtraSamples) == Some(PREMULTIPLIED_ALPHA),
    };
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

fn read_format(reader: &mut Reader) -> Result<Format, Error> {
    let (width, height) = reader.dimensions().map_err(refusal)?;
    let (color, has_alpha, bits) = match reader.colortype().map_err(refusal)? {
        ColorType::Gray(bits) => (Color::Gray, false, bits),
        ColorType::GrayA(bits) | ColorType::Multiband { bit_depth: bits, num_samples: 2 } => {
            (Color::Gray, true, bits)
        }
        ColorType::RGB(bits) => (Color::Rgb, false, bits),
        ColorType::RGBA(bits) => (Color::Rgb, true, bits),
        other => return Err(unsupported(format!("its pixels are {other:?}"))),
    };
    let depth = match (first(reader, Tag::SampleFormat).unwrap_or(UNSIGNED), bits) {
        (UNSIGNED, 8) => Depth::EIGHT,
        (UNSIGNED, 16) => Depth::SIXTEEN,
        (FLOAT, 32) => Depth::Float,
        (UNSIGNED, _) => return Err(unsupported(format!("its samples are {bits}-bit integers"))),
        (FLOAT, _) => return Err(unsupported(format!("its samples are {bits}-bit floats"))),
        _ => return Err(unsupported("its samples are signed")),
    };
    Ok(Format { width: width as usize, height: height as usize, color, has_alpha, depth })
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

/// Uncompressed, which every program reads. The crate's own picture types lack gray with alpha.
pub(super) fn encode(Still { picture, metadata }: &Still) -> TiffResult<Vec<u8>> {
    let (format, mut file) = (picture.format, Cursor::new(Vec::new()));
    let mut encoder = TiffEncoder::new(&mut file)?;
    let mut page = encoder.image_directory()?;

    let row = format.bytes() / format.height;
    let (rows, mut starts, mut lengths) = (STRIP_BYTES.div_ceil(row), Vec::new(), Vec::new());
    for strip in full_range_pixels(picture).chunks(rows * row) {
        starts.push(u32::try_from(page.write_data(strip)?)?);
        lengths.push(u32::try_from(strip.len())?);
    }
    page.write_tag(Tag::StripOffsets, &*starts)?;
    page.write_tag(Tag::StripByteCounts, &*lengths)?;
    page.write_tag(Tag::RowsPerStrip, rows as u32)?;
    page.write_tag(Tag::ImageWidth, format.width as u32)?;
    page.write_tag(Tag::ImageLength, format.height as u32)?;
    page.write_tag(Tag::Compression, 1u16)?;
    page.write_tag(
        Tag::PhotometricInterpretation,
        if format.color == Color::Rgb { 2u16 } else { 1 },
    )?;

    let for_each_plane = |value: u16| vec![value; format.planes()];
    page.write_tag(Tag::SamplesPerPixel, format.planes() as u16)?;
    page.write_tag(Tag::BitsPerSample, &*for_each_plane(8 * format.depth.bytes() as u16))?;
    page.write_tag(
        Tag::SampleFormat,
        &*for_each_plane(if format.depth == Depth::Float { FLOAT } else { UNSIGNED }),
    )?;
    if format.has_alpha {
        page.write_tag(
            Tag::ExtraSamples,
            if metadata.is_premultiplied { PREMULTIPLIED_ALPHA } else { STRAIGHT_ALPHA },
        )?;
    }
    if let Some(orientation) = metadata.orientation {
        page.write_tag(Tag::Orientation, u16::from(orientation.to_exif()))?;
    }
    if let Some(profile) = &metadata.icc_profile {
        let entry = page.write_entry_bytes(Type::UNDEFINED, profile)?;
        page.extend_from(&Directory::from_iter([(Tag::IccProfile, entry)]));
    }
    page.finish()?;
    Ok(file.into_inner())
}

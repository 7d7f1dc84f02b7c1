//! Writes TIFF.

use std::io::Cursor;

use tiff::encoder::TiffEncoder;
use tiff::tags::{Tag, Type};
use tiff::{Directory, TiffResult};

use super::{FLOAT, PREMULTIPLIED_ALPHA, STRAIGHT_ALPHA, UNSIGNED};
use crate::images::files::{Extra, ExtraKind, Still, full_range_pixels};
use crate::images::{Color, Depth};

const STRIP_BYTES: usize = 1 << 20;

/// Uncompressed, which every program reads. The crate's own picture types lack gray with alpha.
pub(in crate::images::files) fn encode(Still { picture, metadata }: &Still) -> TiffResult<Vec<u8>> {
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
        page.write_tag(Tag::Orientation, orientation)?;
    }
    if let Some(profile) = &metadata.icc_profile {
        let entry = page.write_entry_bytes(Type::UNDEFINED, profile)?;
        page.extend_from(&Directory::from_iter([(Tag::IccProfile, entry)]));
    }
    for Extra { kind, bytes } in &metadata.extras {
        if let &ExtraKind::TiffField { tag, value_type } = kind
            && let Some(value_type) = Type::from_u16(value_type)
        {
            let entry = page.write_entry_bytes(value_type, bytes)?;
            page.extend_from(&Directory::from_iter([(Tag::from_u16_exhaustive(tag), entry)]));
        }
    }
    page.finish()?;
    Ok(file.into_inner())
}

//! Makes RGB of a TIFF's palette, CMYK or YCbCr.
//!
//! The `tiff` crate refuses palettes and subsampled chroma, but it can decompress them from a copy
//! of the file whose tags call them gray.

use tiff::tags::Tag;

use super::{Reader, first, read_samples, refusal, unsupported};
use crate::images::files::tags::Tags;
use crate::images::files::{damaged, rescaled};
use crate::images::{Color, Depth, Error, Format, Picture};

/// Values of `PhotometricInterpretation`.
const GRAY: u32 = 1;
const PALETTE: u16 = 3;
const CMYK: u16 = 5;
const YCBCR: u16 = 6;
/// A value of `Compression`. The JPEG decoder gives every pixel its own chroma.
const JPEG: u16 = 7;

const LUMA_SHARES: Tag = Tag::Unknown(529);
const BLACK_AND_WHITE: Tag = Tag::Unknown(532);

pub(super) fn read(file: &[u8], reader: &mut Reader) -> Result<Picture, Error> {
    match first(reader, Tag::PhotometricInterpretation) {
        Some(PALETTE) => from_palette(&read_as_gray(file, &[])?, reader),
        Some(CMYK) => Ok(from_cmyk(&read_samples(file)?)),
        Some(YCBCR) => Ok(from_ycbcr(&read_ycbcr(file, reader)?, reader)),
        _ => read_samples(file).map(|picture| match picture.format.depth {
            // Fewer bits have no room for the grays that filters make.
            Depth::Integer(..255) => rescaled(&picture, Depth::EIGHT).into_owned(),
            _ => picture,
        }),
    }
}

fn read_as_gray(file: &[u8], changes: &[(Tag, u32)]) -> Result<Picture, Error> {
    let mut copy = file.to_vec();
    if let Some(mut tags) = Tags::new(&mut copy) {
        tags.set(Tag::PhotometricInterpretation.to_u16(), GRAY);
        changes.iter().for_each(|&(tag, value)| tags.set(tag.to_u16(), value));
    }
    read_samples(&copy)
}

fn from_palette(indices: &Picture, reader: &mut Reader) -> Result<Picture, Error> {
    let palette = reader.get_tag_u16_vec(Tag::ColorMap).map_err(refusal)?;
    let colors = indices.format.depth.white() as usize + 1;
    if palette.len() != 3 * colors || indices.format.depth == Depth::Float {
        return Err(damaged("TIFF", "its palette does not fit its samples"));
    }
    // The entries have 16 bits, though some programs put 8 there.
    let shift = if palette.iter().all(|&entry| entry < 256) { 0 } else { 8 };
    let format = Format { color: Color::Rgb, depth: Depth::EIGHT, ..indices.format };
    let [index, alpha] = [0, indices.format.planes() - 1].map(|plane| indices.plane(plane));
    Ok(Picture::from_fn(format, |plane, x, y| match (plane, x as isize, y as isize) {
        (3, x, y) => alpha(x, y) * 255.0 / indices.format.depth.white(),
        (_, x, y) => (palette[plane * colors + index(x, y) as usize] >> shift).into(),
    }))
}

/// Each ink takes its share of the light away, as the JPEG decoder has it. No profile is applied.
fn from_cmyk(inks: &Picture) -> Picture {
    let (planes, white) = ([0, 1, 2, 3].map(|plane| inks.plane(plane)), inks.format.depth.white());
    Picture::from_fn(Format { has_alpha: false, ..inks.format }, |plane, x, y| {
        let light = |plane: usize| white - planes[plane](x as isize, y as isize);
        light(plane) * light(3) / white
    })
}

/// With chroma for every pixel. A file has a block of lumas, then its Cb and Cr, then the next block.
fn read_ycbcr(file: &[u8], reader: &mut Reader) -> Result<Picture, Error> {
    let [across, down] = match reader.get_tag_u32_vec(Tag::ChromaSubsampling).as_deref() {
        _ if first(reader, Tag::Compression) == Some(JPEG) => return read_samples(file),
        Ok([1, 1]) => return read_samples(file),
        Ok(&[across @ 1..=4, down @ 1..=4]) => [across, down],
        _ => [2, 2],
    };
    let (width, height) = reader.dimensions().map_err(refusal)?;
    let format =
        Format::with_planes([width as usize, height as usize], 3, Depth::EIGHT).checked()?;
    let is_plain = [Tag::PlanarConfiguration, Tag::Predictor, Tag::TileWidth]
        .into_iter()
        .all(|tag| first(reader, tag).unwrap_or(1) == 1);
    if !is_plain || first(reader, Tag::BitsPerSample) != Some(8) {
        return Err(unsupported("its subsampled YCbCr is not in plain strips of 8 bits"));
    }
    let (lumas, rows) = (across * down, reader.chunk_dimensions().1);
    let changes = [
        (Tag::SamplesPerPixel, 1),
        (Tag::BitsPerSample, 8),
        (Tag::ImageWidth, width.div_ceil(across).saturating_mul(lumas + 2)),
        (Tag::ImageLength, height.div_ceil(down)),
        (Tag::RowsPerStrip, rows.div_ceil(down)),
    ];
    let blocks = read_as_gray(file, &changes)?;
    let (stored, [across, down, lumas]) =
        (blocks.plane(0), [across, down, lumas].map(|n| n as usize));
    Ok(Picture::from_fn(format, |plane, x, y| {
        let within = if plane == 0 { y % down * across + x % across } else { lumas + plane - 1 };
        stored((x / across * (lumas + 2) + within) as isize, (y / down) as isize)
    }))
}

fn from_ycbcr(stored: &Picture, reader: &mut Reader) -> Picture {
    let white = stored.format.depth.white();
    let middle = (white / 2.0).ceil();
    let [red, green, blue] = fractions(reader, LUMA_SHARES).unwrap_or([0.299, 0.587, 0.114]);
    let levels =
        fractions(reader, BLACK_AND_WHITE).unwrap_or([0.0, white, middle, white, middle, white]);
    let planes = [0, 1, 2].map(|plane| stored.plane(plane));
    Picture::from_fn(stored.format, |plane, x, y| {
        let [luma, cb, cr] = [0, 1, 2].map(|plane| {
            let (zero, top) = (levels[2 * plane], levels[2 * plane + 1]);
            let range = if plane == 0 { white } else { white - middle };
            (planes[plane](x as isize, y as isize) - zero) * range / (top - zero)
        });
        let (r, b) = (luma + cr * (2.0 - 2.0 * red), luma + cb * (2.0 - 2.0 * blue));
        [r, (luma - red * r - blue * b) / green, b][plane]
    })
}

fn fractions<const COUNT: usize>(reader: &mut Reader, tag: Tag) -> Option<[f64; COUNT]> {
    use tiff::decoder::ifd::Value::{List, Rational};
    let Ok(List(values)) = reader.get_tag(tag) else { return None };
    let fraction = |value| match value {
        Rational(above, below @ 1..) => Some(f64::from(above) / f64::from(below)),
        _ => None,
    };
    values.into_iter().map(fraction).collect::<Option<Vec<_>>>()?.try_into().ok()
}

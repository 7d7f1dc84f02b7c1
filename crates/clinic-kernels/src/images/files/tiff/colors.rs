//! Makes RGB of a TIFF's palette, CMYK or YCbCr.

use super::raster::{self, Raster};
use super::{CMYK, JPEG, PALETTE, YCBCR, unsupported};
use crate::images::files::damaged;
use crate::images::files::ifd::{Directory, tag};
use crate::images::{Color, Depth, Error, Format, Picture};

pub(super) fn read(file: &[u8], page: &Directory, photometric: u64) -> Result<Picture, Error> {
    match (photometric, page.number(tag::SAMPLES_PER_PIXEL).unwrap_or(1)) {
        (PALETTE, 1 | 2) => from_palette(&read_samples(file, page)?, page),
        (CMYK, 4) => Ok(from_cmyk(&read_samples(file, page)?)),
        (YCBCR, 3) => Ok(from_ycbcr(&read_ycbcr(file, page)?, page)),
        (PALETTE | CMYK | YCBCR, bands) => Err(unsupported(format!("it has {bands} bands"))),
        (8..=10, _) => Err(unsupported("its colours are L*a*b*; convert it to RGB")),
        _ => Err(unsupported(format!(
            "its photometric interpretation is {photometric}; convert it to RGB"
        ))),
    }
}

fn read_samples(file: &[u8], page: &Directory) -> Result<Picture, Error> {
    Raster::read(file, page)?.into_picture()
}

/// In 8 bits. The entries have 16, though some programs put 8 there.
pub(super) fn palette(page: &Directory) -> Vec<[u8; 3]> {
    let entries = page.numbers(tag::COLOR_MAP);
    let shift = if entries.iter().all(|&entry| entry < 256) { 0 } else { 8 };
    let count = entries.len() / 3;
    let color = |index| [0, 1, 2].map(|plane| (entries[plane * count + index] >> shift) as u8);
    (0..count).map(color).collect()
}

fn from_palette(indices: &Picture, page: &Directory) -> Result<Picture, Error> {
    let (palette, depth) = (palette(page), indices.format.depth);
    if palette.len() != depth.white() as usize + 1 || depth == Depth::Float {
        return Err(damaged("TIFF", "its palette does not fit its samples"));
    }
    let format = Format { color: Color::Rgb, depth: Depth::EIGHT, ..indices.format };
    let [index, alpha] = [0, indices.format.planes() - 1].map(|plane| indices.plane(plane));
    Ok(Picture::from_fn(format, |plane, x, y| match (plane, x as isize, y as isize) {
        (3, x, y) => alpha(x, y) * 255.0 / depth.white(),
        (_, x, y) => palette[index(x, y) as usize][plane].into(),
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
fn read_ycbcr(file: &[u8], page: &Directory) -> Result<Picture, Error> {
    let [across, down] = match page.numbers(tag::SUBSAMPLING)[..] {
        // The JPEG decoder gives every pixel its own chroma.
        _ if page.number(tag::COMPRESSION) == Some(JPEG) => return read_samples(file, page),
        [1, 1] => return read_samples(file, page),
        [across @ 1..=4, down @ 1..=4] => [across, down],
        _ => [2, 2],
    };
    let size = raster::size(page)?;
    let (format, [width, height]) =
        (Format::with_planes(size, 3, Depth::EIGHT), size.map(|it| it as u64));
    let is_plain = [tag::PLANAR_CONFIGURATION, tag::PREDICTOR, tag::TILE_WIDTH]
        .into_iter()
        .all(|tag| page.number(tag).unwrap_or(1) == 1);
    if !is_plain || page.number(tag::BITS_PER_SAMPLE) != Some(8) {
        return Err(unsupported("its subsampled YCbCr is not in plain strips of 8 bits"));
    }
    let (lumas, rows) = (across * down, page.number(tag::ROWS_PER_STRIP).unwrap_or(height));
    let mut gray = page.clone();
    gray.set_numbers(tag::SAMPLES_PER_PIXEL, &[1]);
    gray.set_numbers(tag::WIDTH, &[width.div_ceil(across) * (lumas + 2)]);
    gray.set_numbers(tag::HEIGHT, &[height.div_ceil(down)]);
    gray.set_numbers(tag::ROWS_PER_STRIP, &[rows.div_ceil(down)]);
    let blocks = read_samples(file, &gray)?;
    let (stored, [across, down, lumas]) =
        (blocks.plane(0), [across, down, lumas].map(|n| n as usize));
    Ok(Picture::from_fn(format, |plane, x, y| {
        let within = if plane == 0 { y % down * across + x % across } else { lumas + plane - 1 };
        stored((x / across * (lumas + 2) + within) as isize, (y / down) as isize)
    }))
}

fn from_ycbcr(stored: &Picture, page: &Directory) -> Picture {
    let white = stored.format.depth.white();
    let middle = (white / 2.0).ceil();
    let [red, green, blue] = page.fractions(tag::LUMA_SHARES).unwrap_or([0.299, 0.587, 0.114]);
    let levels =
        page.fractions(tag::BLACK_AND_WHITE).unwrap_or([0.0, white, middle, white, middle, white]);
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

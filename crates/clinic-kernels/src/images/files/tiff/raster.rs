//! A page's samples as they are stored, whatever they mean.
//!
//! The `tiff` crate refuses palettes, subsampled chroma and odd numbers of bits, and passes over
//! further bands. So it is given a small file that has the same data, and calls it gray strips.
//! Tiles go into that one below another, since the crate fails on some narrow ones in LZW.

use std::io::Cursor;

use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};

use super::{Coding, GRAY, SEPARATE_PLANES, UNCOMPRESSED, unsupported};
use crate::images::files::ifd::{Directory, Layout, Writer, tag};
use crate::images::files::{damaged, unpacked, zeros};
use crate::images::picture::transpose;
use crate::images::{Depth, Error, Format, Picture};

/// The share of the values' range by which single precision may miss one.
const PRECISION: f64 = 1e-5;

pub(super) struct Raster {
    size: [usize; 2],
    bands: usize,
    pub(super) coding: Coding,
    /// Band after band, each sample in whole bytes.
    pub(super) samples: Vec<u8>,
}

impl Raster {
    pub(super) fn read(file: &[u8], page: &Directory) -> Result<Self, Error> {
        let [width, height] = size(page)?;
        let bands = page.number(tag::SAMPLES_PER_PIXEL).unwrap_or(1) as usize;
        if !(1..=4).contains(&bands) {
            return Err(unsupported(format!("it has {bands} bands")));
        }
        if page.number(tag::FILL_ORDER) == Some(2) {
            return Err(unsupported("the bits of its bytes are in reverse order"));
        }
        let coding = Coding::of_page(page)?;
        let planes =
            if page.number(tag::PLANAR_CONFIGURATION) == Some(SEPARATE_PLANES) { bands } else { 1 };
        let (together, mut samples) = (bands / planes, Vec::new());
        for plane in 0..planes {
            let part = Part { file, page, plane, planes, bands: together, bits: coding.bits };
            let mut stored = part.decompress([width, height])?;
            if !coding.bits.is_multiple_of(8) {
                let rows = stored.chunks(stored.len() / height);
                let numbers =
                    rows.flat_map(|row| unpacked(row, coding.bits).take(width * together));
                stored = numbers
                    .flat_map(|it| it.to_le_bytes().into_iter().take(coding.bytes()))
                    .collect();
            }
            samples.extend(transpose(&stored, together, coding.bytes()));
        }
        Ok(Self { size: [width, height], bands, coding, samples })
    }

    fn numbers(&self) -> impl Iterator<Item = f64> {
        self.samples.chunks(self.coding.bytes()).map(|sample| self.coding.number(sample))
    }

    /// Takes note of the value for no data, if a sample has it.
    pub(super) fn mark_gaps(&mut self, no_data: Option<f64>) {
        let mut sample = vec![0; self.coding.bytes()];
        let stored = no_data.and_then(|value| {
            self.coding.store(value, &mut sample);
            Some(self.coding.number(&sample)).filter(|it| (it - value).abs() <= 1e-3 * value.abs())
        });
        self.coding.no_data = stored.filter(|&value| self.numbers().any(|it| it == value));
    }

    /// Four bands are called RGB with alpha.
    pub(super) fn into_picture(self) -> Result<Picture, Error> {
        let (coding, format) =
            (self.coding, Format::with_planes(self.size, self.bands, self.coding.depth()));
        if coding.is_direct() {
            return Picture::new(format, self.samples);
        }
        if coding.bits > 16 && format.depth == Depth::Float {
            self.check_precision()?;
        }
        let mut samples = self.samples.chunks(coding.bytes());
        Ok(Picture::from_fn(format, |plane, _, _| {
            coding.decode(samples.next().unwrap_or_default(), plane == format.color_planes())
        }))
    }

    fn check_precision(&self) -> Result<(), Error> {
        let (mut least, mut most, mut error) = (f64::INFINITY, f64::NEG_INFINITY, 0.0f64);
        for number in self.numbers().filter(|&it| it.is_finite() && Some(it) != self.coding.no_data)
        {
            (least, most) = (least.min(number), most.max(number));
            error = error.max((f64::from(number as f32) - number).abs());
        }
        if most > least && error > PRECISION * (most - least) {
            return Err(unsupported(format!(
                "the filters work in single precision, which cannot tell apart values from {least:e} to {most:e}; shift and scale them"
            )));
        }
        Ok(())
    }
}

pub(super) fn size(page: &Directory) -> Result<[usize; 2], Error> {
    let [Some(width), Some(height)] = [tag::WIDTH, tag::HEIGHT].map(|tag| page.number(tag)) else {
        return Err(damaged("TIFF", "it gives no size"));
    };
    Ok(Format::gray(width as usize, height as usize, Depth::EIGHT).checked()?.plane_size(0))
}

/// The tags that give the offsets and the lengths of a page's strips or tiles.
pub(super) fn chunk_tags(page: &Directory) -> [u16; 2] {
    match page.fields.contains_key(&tag::TILE_OFFSETS) {
        true => [tag::TILE_OFFSETS, tag::TILE_BYTE_COUNTS],
        false => [tag::STRIP_OFFSETS, tag::STRIP_BYTE_COUNTS],
    }
}

/// The strips or tiles of one plane, in which `bands` are interleaved.
struct Part<'a> {
    file: &'a [u8],
    page: &'a Directory,
    plane: usize,
    planes: usize,
    bands: usize,
    bits: usize,
}

impl Part<'_> {
    /// Rows of whole bytes.
    fn decompress(&self, [width, height]: [usize; 2]) -> Result<Vec<u8>, Error> {
        let (page, row) = (self.page, self.bytes(width));
        if !page.fields.contains_key(&tag::TILE_OFFSETS) {
            let rows = page.number(tag::ROWS_PER_STRIP).unwrap_or(u64::MAX).min(height as u64);
            return self.strips([width, height], rows);
        }
        let side = |tag, most: usize| {
            page.number(tag).map(|it| it as usize).filter(|it| (1..=2 * most + 4096).contains(it))
        };
        let columns = side(tag::TILE_WIDTH, width).filter(|it| (it * self.bits).is_multiple_of(8));
        let (Some(columns), Some(rows)) = (columns, side(tag::TILE_LENGTH, height)) else {
            return Err(damaged("TIFF", "its tiles do not suit its size"));
        };
        let (across, tile_row) = (width.div_ceil(columns), self.bytes(columns));
        let size = [columns, across * height.next_multiple_of(rows)];
        let tiles = self.strips(size, rows as u64)?;
        let mut whole = zeros(row * height)?;
        for (y, line) in whole.chunks_mut(row).enumerate() {
            for (nth, part) in line.chunks_mut(tile_row).enumerate() {
                let start = ((y / rows * across + nth) * rows + y % rows) * tile_row;
                part.copy_from_slice(&tiles[start..][..part.len()]);
            }
        }
        Ok(whole)
    }

    /// The length of a row of so many pixels.
    fn bytes(&self, pixels: usize) -> usize {
        (pixels * self.bands * self.bits).div_ceil(8)
    }

    fn strips(&self, size: [usize; 2], rows_in_strip: u64) -> Result<Vec<u8>, Error> {
        let length = self.bytes(size[0]) * size[1];
        let strips =
            self.chunks(length).ok_or_else(|| damaged("TIFF", "some of its pixels are missing"))?;
        let mut gray = self.describe(size)?;
        let mut writer = Writer::new(Layout { is_big_tiff: true, ..self.page.layout }, &[]);
        gray.set_numbers(tag::ROWS_PER_STRIP, &[rows_in_strip]);
        gray.set_numbers(
            tag::STRIP_OFFSETS,
            &Vec::from_iter(strips.iter().map(|it| writer.data(it))),
        );
        gray.set_numbers(
            tag::STRIP_BYTE_COUNTS,
            &Vec::from_iter(strips.iter().map(|it| it.len() as u64)),
        );
        writer.chain(&gray);
        let file = writer.finish();

        let mut rows = zeros(length)?;
        // One strip may hold the whole picture.
        let mut limits = Limits::default();
        limits.decoding_buffer_size += length;
        limits.intermediate_buffer_size += file.len();
        let decoder = Decoder::new(Cursor::new(file));
        match decoder.and_then(|it| it.with_limits(limits).read_image_bytes(&mut rows)) {
            Ok(()) => Ok(rows),
            Err(TiffError::UnsupportedError(cause)) => Err(unsupported(cause)),
            Err(error) => Err(damaged("TIFF", error)),
        }
    }

    fn describe(&self, [width, height]: [usize; 2]) -> Result<Directory, Error> {
        let (page, mut gray) = (self.page, Directory::default());
        let copied = [tag::COMPRESSION, tag::PREDICTOR, tag::JPEG_TABLES];
        gray.fields.extend(
            copied.into_iter().filter_map(|tag| Some((tag, page.fields.get(&tag)?.clone()))),
        );
        gray.set_numbers(tag::PHOTOMETRIC, &[GRAY]);
        gray.set_numbers(tag::HEIGHT, &[height as u64]);
        if self.bits.is_multiple_of(8) {
            gray.set_numbers(tag::WIDTH, &[width as u64]);
            gray.set_numbers(tag::SAMPLES_PER_PIXEL, &[self.bands as u64]);
            gray.set_numbers(tag::BITS_PER_SAMPLE, &[self.bits as u64]);
            gray.set_numbers(tag::SAMPLE_FORMAT, &[Coding::of_page(page)?.kind as u64]);
        } else if page.number(tag::PREDICTOR).unwrap_or(1) == 1 {
            gray.set_numbers(tag::WIDTH, &[self.bytes(width) as u64]);
            gray.set_numbers(tag::BITS_PER_SAMPLE, &[8]);
        } else {
            return Err(unsupported(format!(
                "it has a predictor for samples of {} bits",
                self.bits
            )));
        }
        Ok(gray)
    }

    /// `length` is what the strips or tiles take when they are not compressed.
    fn chunks(&self, length: usize) -> Option<Vec<&[u8]>> {
        let [offsets, counts] = chunk_tags(self.page).map(|tag| self.page.numbers(tag));
        let each = offsets.len() / self.planes;
        let is_plain = self.page.number(tag::COMPRESSION).unwrap_or(UNCOMPRESSED) == UNCOMPRESSED;
        let chunk = |index: usize| {
            let (rest, count) =
                (self.file.get(offsets[index] as usize..)?, *counts.get(index)? as usize);
            // Some programs count the last strip as a full one.
            rest.get(..count).or(is_plain.then_some(rest))
        };
        let chunks: Vec<_> =
            (self.plane * each..(self.plane + 1) * each).map(chunk).collect::<Option<_>>()?;
        let total: usize = chunks.iter().map(|chunk| chunk.len()).sum();
        (if is_plain { length } else { 1 }..=self.file.len() + 2 * length)
            .contains(&total)
            .then_some(chunks)
    }
}

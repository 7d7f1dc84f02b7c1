//! Writes TIFF, with the samples and the lossless compression that each page came with.

use std::io;

use tiff::encoder::compression::{CompressionAlgorithm, Deflate, Lzw, Packbits, Uncompressed};

use super::{
    Coding, GRAY, Kind, PREMULTIPLIED_ALPHA, RGB, SEPARATE_PLANES, STRAIGHT_ALPHA, Storage,
    UNCOMPRESSED, UNSPECIFIED, WHITE_IS_ZERO,
};
use crate::images::files::ifd::{Directory, Layout, UNDEFINED, Writer, tag};
use crate::images::files::{Still, full_range};
use crate::images::picture::transpose;
use crate::images::{Color, Picture};

const STRIP_BYTES: usize = 1 << 20;
/// Values of `Compression`.
const LZW: u64 = 5;
const DEFLATE: [u64; 2] = [8, 32946];
const PACK_BITS: u64 = 32773;

pub(in crate::images::files) fn encode(pages: &[Still]) -> io::Result<Vec<u8>> {
    let layout = pages[0].metadata.tags.layout;
    let file = encode_in(pages, layout)?;
    if layout.is_big_tiff || u32::try_from(file.len()).is_ok() {
        return Ok(file);
    }
    drop(file);
    encode_in(pages, Layout { is_big_tiff: true, ..layout })
}

fn encode_in(pages: &[Still], layout: Layout) -> io::Result<Vec<u8>> {
    let mut directories = Vec::from_iter(pages.iter().map(|page| page.metadata.tags.clone()));
    let mut writer = Writer::new(layout, &directories);
    // ImageJ counts on one page's pixels following another's.
    for (page, directory) in pages.iter().zip(&mut directories) {
        let depth = page.picture.format.depth;
        let storage =
            page.metadata.storage.as_ref().filter(|storage| storage.coding.depth() == depth);
        let coding = storage.map_or(Coding::of_depth(depth), |storage| storage.coding);
        let samples = match storage {
            Some(storage) => stored_samples(&page.picture, storage),
            None => full_range(&page.picture).bytes.clone(),
        };
        let is_lossless = |it: &u64| [LZW, PACK_BITS].contains(it) || DEFLATE.contains(it);
        let compression =
            storage.map(|it| it.compression).filter(is_lossless).unwrap_or(UNCOMPRESSED);
        let format = page.picture.format;
        let is_planar = directory.number(tag::PLANAR_CONFIGURATION) == Some(SEPARATE_PLANES);
        let planes = if is_planar { format.planes() } else { 1 };
        let pixels = if is_planar {
            samples
        } else {
            transpose(&samples, format.width * format.height, coding.bytes())
        };
        let rows = packed(pixels, format.width * format.planes() / planes, coding, layout);
        write_strips(&mut writer, directory, &rows, [planes, format.height], compression)?;
        describe(directory, page, coding);
    }
    directories.iter().for_each(|directory| writer.chain(directory));
    Ok(writer.finish())
}

/// Plane after plane. A sample that the filter left alone keeps all its precision, and a gap
/// stays a gap.
fn stored_samples(picture: &Picture, Storage { coding, exact, .. }: &Storage) -> Vec<u8> {
    if coding.is_direct() {
        return picture.bytes.clone();
    }
    let (format, size) = (picture.format, coding.bytes());
    let area = format.width * format.height;
    let mut samples = vec![0; area * format.planes() * size];
    let values = picture.bytes.chunks(format.depth.bytes()).map(|it| format.depth.read(it));
    for (index, (sample, value)) in samples.chunks_mut(size).zip(values).enumerate() {
        let is_alpha = index >= area * format.color_planes();
        let is_unchanged = |old: &&[u8]| {
            let is_gap = Some(coding.number(old)) == coding.no_data;
            let old = coding.decode(old, is_alpha) as f32;
            old == value as f32 || old.is_nan() && (value.is_nan() || is_gap && !is_alpha)
        };
        match exact
            .as_ref()
            .and_then(|it| it.get(index * size..(index + 1) * size))
            .filter(is_unchanged)
        {
            Some(old) => sample.copy_from_slice(old),
            None => coding.encode(value, is_alpha, sample),
        }
    }
    samples
}

/// Rows of `count` samples, as the file has them.
fn packed(mut samples: Vec<u8>, count: usize, coding: Coding, layout: Layout) -> Vec<u8> {
    if coding.bits.is_multiple_of(8) {
        layout.reorder(&mut samples, coding.bytes());
        return samples;
    }
    let mut bytes = Vec::new();
    for row in samples.chunks(count * coding.bytes()) {
        let (mut pending, mut bits) = (0, 0);
        for sample in row.chunks(coding.bytes()) {
            (pending, bits) =
                (pending << coding.bits | Layout::default().get(sample), bits + coding.bits);
            while bits >= 8 {
                bits -= 8;
                bytes.push((pending >> bits) as u8);
            }
        }
        bytes.extend((bits > 0).then(|| (pending << (8 - bits)) as u8));
    }
    bytes
}

fn write_strips(
    writer: &mut Writer,
    directory: &mut Directory,
    pixels: &[u8],
    [planes, height]: [usize; 2],
    compression: u64,
) -> io::Result<()> {
    let row = pixels.len() / planes / height;
    let rows = STRIP_BYTES.div_ceil(row).min(height);
    let (mut starts, mut lengths) = (Vec::new(), Vec::new());
    for strip in pixels.chunks(height * row).flat_map(|plane| plane.chunks(rows * row)) {
        let mut bytes = Vec::new();
        match compression {
            UNCOMPRESSED => Uncompressed.write_to(&mut bytes, strip),
            LZW => Lzw.write_to(&mut bytes, strip),
            PACK_BITS => strip.chunks(row).map(|row| Packbits.write_to(&mut bytes, row)).sum(),
            _ => Deflate::default().write_to(&mut bytes, strip),
        }?;
        starts.push(writer.data(&bytes));
        lengths.push(bytes.len() as u64);
    }
    directory.set_numbers(tag::STRIP_OFFSETS, &starts);
    directory.set_numbers(tag::STRIP_BYTE_COUNTS, &lengths);
    directory.set_numbers(tag::ROWS_PER_STRIP, &[rows as u64]);
    directory.set_numbers(tag::COMPRESSION, &[compression]);
    Ok(())
}

fn describe(directory: &mut Directory, Still { picture, metadata }: &Still, coding: Coding) {
    let (format, planes) = (picture.format, picture.format.planes());
    let gray = if coding.is_inverted { WHITE_IS_ZERO } else { GRAY };
    directory.set_numbers(tag::WIDTH, &[format.width as u64]);
    directory.set_numbers(tag::HEIGHT, &[format.height as u64]);
    directory.set_numbers(tag::PHOTOMETRIC, &[if format.color == Color::Rgb { RGB } else { gray }]);
    directory.set_numbers(tag::SAMPLES_PER_PIXEL, &[planes as u64]);
    directory.set_numbers(tag::BITS_PER_SAMPLE, &vec![coding.bits as u64; planes]);
    if coding.kind != Kind::Unsigned || directory.fields.contains_key(&tag::SAMPLE_FORMAT) {
        directory.set_numbers(tag::SAMPLE_FORMAT, &vec![coding.kind as u64; planes]);
    }
    if format.has_alpha {
        let meaning = match &metadata.storage {
            Some(storage) if storage.has_extra_band => UNSPECIFIED,
            _ if metadata.is_premultiplied => PREMULTIPLIED_ALPHA,
            _ => STRAIGHT_ALPHA,
        };
        directory.set_numbers(tag::EXTRA_SAMPLES, &[meaning]);
    }
    if let Some(profile) = &metadata.icc_profile {
        directory.set(tag::ICC_PROFILE, UNDEFINED, profile.clone());
    }
}

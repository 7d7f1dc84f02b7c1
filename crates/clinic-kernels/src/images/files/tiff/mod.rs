//! TIFF, as gray or RGB.

mod coding;
mod colors;
mod encode;
mod raster;
mod tags;

use std::sync::Arc;

use self::coding::{Coding, Kind};
pub(super) use self::encode::encode;
use self::raster::Raster;
pub(super) use self::tags::{export, has_channels, import};
use super::ifd::{Directory, Reader, tag};
use super::metadata::orientation;
use super::{Container, Metadata, Still, damaged, jpeg};
use crate::images::{Color, Depth, Error, Format, Picture};

/// Values of `ExtraSamples`.
const UNSPECIFIED: u64 = 0;
const PREMULTIPLIED_ALPHA: u64 = 1;
const STRAIGHT_ALPHA: u64 = 2;
/// Values of `PhotometricInterpretation`.
const WHITE_IS_ZERO: u64 = 0;
const GRAY: u64 = 1;
const RGB: u64 = 2;
const PALETTE: u64 = 3;
const CMYK: u64 = 5;
const YCBCR: u64 = 6;
/// Values of `Compression`.
const UNCOMPRESSED: u64 = 1;
const JPEG: u64 = 7;
/// A value of `PlanarConfiguration`.
const SEPARATE_PLANES: u64 = 2;
/// Bits of `NewSubfileType`.
const REDUCED: u64 = 1;
const MASK: u64 = 4;

pub(super) const EXTRA_BAND: &str = "the band after the colours";

/// How a page was stored, so that it can be stored so again.
#[derive(Clone, Debug)]
pub(super) struct Storage {
    coding: Coding,
    compression: u64,
    /// The plane after the colours is a band of another kind than alpha.
    pub(super) has_extra_band: bool,
    /// The samples as they were, if single precision does not tell them all apart.
    exact: Option<Arc<Vec<u8>>>,
}

impl Storage {
    /// The kind of samples, if no other container has it.
    pub(super) fn unique_kind(&self) -> Option<String> {
        let Coding { kind, bits, .. } = self.coding;
        (kind == Kind::Signed || bits > if kind == Kind::Float { 32 } else { 16 })
            .then(|| self.coding.to_string())
    }

    /// As [`Still::unit`], for a picture of this depth.
    pub(super) fn unit(&self, depth: Depth) -> f64 {
        if depth == Depth::Float { self.coding.peak() } else { 1.0 }
    }

    /// As [`Still::fill_partial_gaps`]. With unsigned samples the no-data value, usually 0, is also a
    /// saturated colour's. Without the exact copy, the gaps could not be put back.
    pub(super) fn fill_partial_gaps(&self, picture: &mut Picture) {
        let (Coding { kind: Kind::Unsigned, no_data: Some(no_data), .. }, Some(_)) =
            (self.coding, &self.exact)
        else {
            return;
        };
        let Format { color: Color::Rgb, depth: Depth::Float, width, height, .. } = picture.format
        else {
            return;
        };
        let (samples, area) = (picture.bytes.as_chunks_mut().0, width * height);
        let filling = ((no_data / self.coding.peak()) as f32).to_ne_bytes();
        for pixel in 0..area {
            let bands = [0, 1, 2].map(|band| band * area + pixel);
            let are_gaps = bands.map(|at| f32::from_ne_bytes(samples[at]).is_nan());
            for (at, is_gap) in bands.into_iter().zip(are_gaps) {
                if is_gap && are_gaps != [true; 3] {
                    samples[at] = filling;
                }
            }
        }
    }

    /// For a picture whose samples have moved.
    pub(super) fn forget_places(&mut self) {
        self.exact = None;
    }

    /// The picture in plain integers, if only its gaps had made floats of them.
    pub(super) fn without_gaps(&self, picture: &Picture) -> Option<Picture> {
        let depth = Coding { no_data: None, ..self.coding }.depth();
        let samples =
            self.exact.as_deref().filter(|_| depth != Depth::Float && !self.coding.is_inverted)?;
        Picture::new(Format { depth, ..picture.format }, samples.clone()).ok()
    }
}

pub(super) fn decode(file: &[u8]) -> Result<Vec<Still>, Error> {
    let unreadable = || damaged("TIFF", "a directory cannot be read");
    let mut reader = Reader::new(file).ok_or_else(unreadable)?;
    let (mut pages, mut lost) = (Vec::new(), Vec::new());
    while reader.has_more() {
        let page = reader.next_directory().ok_or_else(unreadable)?;
        let bits = page.number(tag::SUBFILE_TYPE).unwrap_or(0);
        let is_preview_of_raw = bits & REDUCED != 0 && page.fields.contains_key(&tag::SUB_IFDS);
        if is_preview_of_raw || file.get(8..11) == Some(b"CR\x02") {
            return Err(Error::input("it is a camera's raw file; develop it to TIFF first"));
        }
        let is_only_page = pages.is_empty() && !reader.has_more();
        match bits {
            _ if bits & MASK != 0 => lost.push("the mask".to_owned()),
            _ if bits & REDUCED != 0 && !is_only_page => lost.push("the preview".to_owned()),
            _ => pages.push(decode_page(file, page)?),
        }
    }
    let count = pages.len();
    let first = &mut pages.first_mut().ok_or_else(|| damaged("TIFF", "it has no page"))?.metadata;
    if let Some(described) = tags::described_pages(&first.tags).filter(|&it| it > 1 && count == 1) {
        return Err(unsupported(format!("it has {described} pages, but a directory for only one")));
    }
    first.lost.extend(lost);
    Ok(pages)
}

fn decode_page(file: &[u8], mut page: Directory) -> Result<Still, Error> {
    let extra = page.number(tag::EXTRA_SAMPLES);
    let mut metadata = Metadata {
        container: Some(Container::Tiff),
        orientation: orientation(&page),
        icc_profile: page.fields.remove(&tag::ICC_PROFILE).map(|field| field.bytes),
        is_premultiplied: extra == Some(PREMULTIPLIED_ALPHA),
        ..Metadata::default()
    };
    let photometric = page.number(tag::PHOTOMETRIC).unwrap_or(GRAY);
    let compression = page.number(tag::COMPRESSION).unwrap_or(UNCOMPRESSED);
    check_compression(compression)?;
    let (picture, coding, exact) = match photometric {
        WHITE_IS_ZERO | GRAY | RGB => read_plain(file, &page, photometric)?,
        _ => {
            let picture = colors::read(file, &page, photometric)?;
            let coding = Coding::of_depth(picture.format.depth);
            (picture, coding, None)
        }
    };
    let has_extra_band = extra == Some(UNSPECIFIED) && picture.format.has_alpha;
    metadata.unfiltered.extend(has_extra_band.then(|| EXTRA_BAND.to_owned()));
    metadata.lost.extend((photometric == CMYK).then(|| "the CMYK inks".to_owned()));
    if photometric == PALETTE {
        let bits = page.number(tag::BITS_PER_SAMPLE).unwrap_or(1);
        metadata.note_palette(colors::palette(&page), bits as usize);
    }
    if compression == JPEG {
        check_jpeg(file, &page, &mut metadata)?;
    }
    metadata.storage =
        Some(Storage { coding, compression, has_extra_band, exact: exact.map(Arc::new) });
    metadata.tags = tags::carried(page, file.len(), &mut metadata.lost);
    Ok(Still { picture, metadata })
}

/// The `tiff` crate's refusal has only the number of most of these.
fn check_compression(compression: u64) -> Result<(), Error> {
    let name = match compression {
        2..=4 => "fax",
        6 => "old-style JPEG",
        33003..=33005 | 34712 => "JPEG 2000",
        34887 => "LERC",
        34925 => "LZMA",
        34926 | 50000 => "Zstandard",
        34927 | 50001 => "WebP",
        50002 | 52546 => "JPEG XL",
        _ => return Ok(()),
    };
    Err(unsupported(format!("it has {name} compression; save it with LZW or Deflate")))
}

/// The `tiff` crate paints the damaged part of a JPEG strip or tile gray.
fn check_jpeg(file: &[u8], page: &Directory, metadata: &mut Metadata) -> Result<(), Error> {
    let tables = page.fields.get(&tag::JPEG_TABLES).map_or(&[][..], |field| &field.bytes);
    let [offsets, counts] = raster::chunk_tags(page).map(|tag| page.numbers(tag));
    let strip = |(offset, count)| file.get(offset as usize..)?.get(..count as usize);
    for strip in offsets.into_iter().zip(counts).filter_map(strip) {
        if jpeg::check_strip(tables, strip)? {
            metadata.lost.push(jpeg::UNFIT_DATA.to_owned());
        }
    }
    Ok(())
}

fn read_plain(
    file: &[u8],
    page: &Directory,
    photometric: u64,
) -> Result<(Picture, Coding, Option<Vec<u8>>), Error> {
    let (colors, bands) =
        (if photometric == RGB { 3 } else { 1 }, page.number(tag::SAMPLES_PER_PIXEL).unwrap_or(1));
    if !(colors..=colors + 1).contains(&bands) {
        return Err(unsupported(format!(
            "it has {bands} bands, which are not gray or RGB with one more"
        )));
    }
    let mut raster = Raster::read(file, page)?;
    raster.coding.is_inverted = photometric == WHITE_IS_ZERO;
    raster.mark_gaps(page.text(tag::NO_DATA).and_then(|text| text.trim().parse().ok()));
    let (coding, exact) =
        (raster.coding, raster.coding.needs_exact_copy().then(|| raster.samples.clone()));
    let picture = raster.into_picture()?;
    // Fewer bits have no room for the grays that filters make.
    if let Depth::Integer(..255) = picture.format.depth {
        let coding = Coding { bits: 8, ..coding };
        return Ok((super::rescaled(&picture, Depth::EIGHT).into_owned(), coding, None));
    }
    Ok((picture, coding, exact))
}

fn unsupported(cause: impl std::fmt::Display) -> Error {
    Error::Input(format!("this TIFF is not supported: {cause}"))
}

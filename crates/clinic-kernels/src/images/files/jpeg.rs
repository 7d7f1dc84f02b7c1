//! JPEG. YCbCr and CMYK are read as RGB.

use jpeg_encoder::{ColorType, Encoder, EncodingError, SamplingFactor};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Container, Extra, ExtraKind, Metadata, Still, damaged, full_range_pixels, reserve};
use crate::images::{Color, Depth, Error, Format, Picture};

const QUALITY: u8 = 95;
/// The most bytes of Exif that its one segment holds.
pub(super) const LONGEST_EXIF: usize = 65527;

/// Markers of segments.
const APP0: u8 = 0xe0;
const APP1: u8 = 0xe1;
const APP2: u8 = 0xe2;
const APP14: u8 = 0xee;
const APP15: u8 = 0xef;
const COMMENT: u8 = 0xfe;
const JFIF: &[u8] = b"JFIF\0";

/// The markers and data of a file's segments, and what follows its end marker.
struct Segments<'a> {
    list: Vec<(u8, &'a [u8])>,
    trailer: &'a [u8],
}

pub(super) fn decode(file: &[u8]) -> Result<Still, Error> {
    // The decoder paints the missing part of a truncated file gray.
    let segments = segments(file).ok_or_else(|| damaged("JPEG", "its end marker is missing"))?;
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers().map_err(refusal)?;
    let space = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => ColorSpace::Luma,
        _ => ColorSpace::RGB,
    };
    decoder.set_options(options.jpeg_set_out_colorspace(space));
    let size = decoder.dimensions().unwrap_or_default().into();
    let format = Format::with_planes(size, space.num_components(), Depth::EIGHT);
    let mut pixels = reserve(format)?;
    decoder.decode_into(&mut pixels).map_err(refusal)?;
    let mut metadata =
        Metadata::new(Container::Jpeg, decoder.exif().cloned(), decoder.icc_profile());
    read_extras(&segments, &mut metadata);
    Ok(Still { picture: Picture::from_interleaved(format, &pixels)?, metadata })
}

/// `None` without an end marker. That of a thumbnail does not count, since it lies in a segment.
fn segments(mut rest: &[u8]) -> Option<Segments<'_>> {
    let mut list = Vec::new();
    loop {
        rest = match rest {
            [] => return None,
            [0xff, 0xd9, trailer @ ..] => return Some(Segments { list, trailer }),
            [0xff, marker @ (0xc0..=0xcf | 0xda..=0xfe), high, low, after @ ..] => {
                let length = usize::from(u16::from_be_bytes([*high, *low])).saturating_sub(2);
                let (data, after) = after.split_at_checked(length)?;
                list.push((*marker, data));
                after
            }
            [_, after @ ..] => after,
        };
    }
}

fn read_extras(segments: &Segments, metadata: &mut Metadata) {
    for &(marker, data) in &segments.list {
        let exif = data.strip_prefix(b"Exif\0\0");
        match marker {
            // After its version: no unit, square pixels and no thumbnail, as the encoder writes.
            APP0 if data.starts_with(JFIF) && data.get(7..) == Some(&[0, 0, 1, 0, 1, 0, 0]) => {}
            APP1 if exif.is_some() && exif == metadata.exif.as_deref() => {}
            APP2 if data.starts_with(b"ICC_PROFILE\0") && metadata.icc_profile.is_some() => {}
            APP2 if data.starts_with(b"MPF\0") => {
                metadata.lost.push("the index of further pictures (MPF)".to_owned())
            }
            // It says how the pixels are stored.
            APP14 if data.starts_with(b"Adobe") => {}
            APP0..=APP15 | COMMENT => metadata
                .extras
                .push(Extra { kind: ExtraKind::JpegSegment { marker }, bytes: data.to_vec() }),
            _ => {}
        }
    }
    metadata.note_trailer(segments.trailer);
}

pub(super) fn segment_name(marker: u8) -> String {
    match marker {
        COMMENT => "a comment".to_owned(),
        _ => format!("the APP{} segment", marker - APP0),
    }
}

fn refusal(error: DecodeErrors) -> Error {
    match error {
        DecodeErrors::Unsupported(_) => {
            Error::Input(format!("this JPEG is not supported: {error}"))
        }
        _ => damaged("JPEG", error),
    }
}

pub(super) fn encode(Still { picture, metadata }: &Still) -> Result<Vec<u8>, EncodingError> {
    let (format, mut file) = (picture.format, Vec::new());
    let mut encoder = Encoder::new(&mut file, QUALITY);
    encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
    if let Some(exif) = &metadata.exif {
        encoder.add_exif_metadata(exif)?;
    }
    if let Some(profile) = &metadata.icc_profile {
        encoder.add_icc_profile(profile)?;
    }
    let pixel = if format.color == Color::Rgb { ColorType::Rgb } else { ColorType::Luma };
    encoder.encode(
        &full_range_pixels(picture),
        format.width as u16,
        format.height as u16,
        pixel,
    )?;
    Ok(with_extras(&file, &metadata.extras))
}

/// The encoder writes no comments, and a JFIF header of its own, which must make way for the input's.
fn with_extras(file: &[u8], extras: &[Extra]) -> Vec<u8> {
    let (start, mut rest) = file.split_at(2);
    let mut segments = Vec::new();
    while let [0xff, marker @ APP0..=APP15, high, low, after @ ..] = rest {
        let (data, after) = after.split_at(usize::from(u16::from_be_bytes([*high, *low])) - 2);
        segments.push((*marker, data));
        rest = after;
    }
    for Extra { kind, bytes } in extras {
        let &ExtraKind::JpegSegment { marker } = kind else { continue };
        segments.retain(|&(old, data)| {
            !(old == marker && data.starts_with(JFIF) && bytes.starts_with(JFIF))
        });
        segments.push((marker, bytes));
    }
    // JFIF's segments must come first.
    segments.sort_by_key(|&(marker, _)| marker != APP0);
    let mut whole = start.to_vec();
    for (marker, data) in segments {
        whole.extend([[0xff, marker], (data.len() as u16 + 2).to_be_bytes()].as_flattened());
        whole.extend(data);
    }
    whole.extend(rest);
    whole
}

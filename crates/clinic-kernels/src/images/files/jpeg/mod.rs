//! JPEG. YCbCr and CMYK are read as RGB.

mod facts;
mod huffman;
mod scans;

use jpeg_encoder::{ColorType, Encoder, EncodingError, SamplingFactor};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

pub(super) use self::facts::{interpret, segment};
use self::scans::Verdict;
use super::ifd::{Directory, tag};
use super::{Container, Extra, ExtraKind, Metadata, Still, damaged, full_range_pixels, reserve};
use crate::images::{Color, Depth, Error, Format, Picture};

const QUALITY: u8 = 95;
/// The sum of the standard's table for luma, which is quality 50.
const STANDARD_STEPS: f64 = 3688.0;
/// The most bytes of Exif that its one segment holds.
pub(super) const LONGEST_EXIF: usize = 65527;

/// Markers of segments.
const QUANTISATION: u8 = 0xdb;
const APP0: u8 = 0xe0;
const APP1: u8 = 0xe1;
const APP2: u8 = 0xe2;
const APP13: u8 = 0xed;
const APP14: u8 = 0xee;
const APP15: u8 = 0xef;
const COMMENT: u8 = 0xfe;
const JFIF: &[u8] = b"JFIF\0";
const INDEX: &[u8] = b"MPF\0";
const EXTENDED_XMP: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";

/// The name of what no output gets from a file whose scans do not quite fit its picture.
pub(super) const UNFIT_DATA: &str =
    "compressed data that does not fit the picture (a sign of damage)";

/// The markers and data of a file's segments, each with the bytes from its start to the file's end,
/// and what follows the end marker.
struct Segments<'a> {
    list: Vec<(u8, &'a [u8], usize)>,
    trailer: &'a [u8],
}

pub(super) fn decode(file: &[u8]) -> Result<Still, Error> {
    let segments = segments(file).ok_or_else(|| damaged("JPEG", "its end marker is missing"))?;
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers().map_err(refusal)?;
    let space = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => ColorSpace::Luma,
        _ => ColorSpace::RGB,
    };
    let size = decoder.dimensions().unwrap_or_default().into();
    let format = Format::with_planes(size, space.num_components(), Depth::EIGHT);
    let mut pixels = reserve(format)?;
    // Outside its strict mode, the decoder paints what is missing or damaged gray.
    let verdict = scans::check(file, &segments);
    if let Verdict::Damaged(cause) = verdict {
        return Err(damaged("JPEG", cause));
    }
    let options = options.set_strict_mode(verdict == Verdict::Unchecked);
    decoder.set_options(options.jpeg_set_out_colorspace(space));
    decoder.decode_into(&mut pixels).map_err(refusal)?;
    let mut metadata =
        Metadata::new(Container::Jpeg, decoder.exif().cloned(), decoder.icc_profile());
    read_extras(&segments, format, &mut metadata);
    metadata.lost.extend((verdict == Verdict::Doubtful).then(|| UNFIT_DATA.to_owned()));
    if matches!(decoder.input_colorspace(), Some(ColorSpace::CMYK | ColorSpace::YCCK)) {
        metadata.lost.push("the CMYK inks".to_owned());
    }
    Ok(Still { picture: Picture::from_interleaved(format, &pixels)?, metadata })
}

/// Refuses a TIFF's damaged strip or tile, and says whether it has [`UNFIT_DATA`]. `tables` is the
/// stream of tables that the strips share, if there is one.
pub(super) fn check_strip(tables: &[u8], strip: &[u8]) -> Result<bool, Error> {
    const END: &[u8] = b"\xff\xd9";
    let stream = [tables.strip_suffix(END).unwrap_or(tables), strip, END].concat();
    match segments(&stream).map(|segments| scans::check(&stream, &segments)) {
        Some(Verdict::Damaged(cause)) => Err(damaged("TIFF", cause)),
        verdict => Ok(verdict == Some(Verdict::Doubtful)),
    }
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
                list.push((*marker, data, data.len() + after.len()));
                after
            }
            [_, after @ ..] => after,
        };
    }
}

fn read_extras(segments: &Segments, format: Format, metadata: &mut Metadata) {
    let Segments { ref list, trailer } = *segments;
    let only_for = Some(format);
    for &(marker, data, to_end) in list {
        let exif = data.strip_prefix(b"Exif\0\0");
        match marker {
            // After its version: no unit, square pixels and no thumbnail, as the encoder writes.
            APP0 if data.starts_with(JFIF) && data.get(7..) == Some(&[0, 0, 1, 0, 1, 0, 0]) => {}
            APP1 if exif.is_some() && exif == metadata.exif.as_deref() => {}
            APP2 if data.starts_with(b"ICC_PROFILE\0") && metadata.icc_profile.is_some() => {}
            APP2 if data.starts_with(INDEX) => {
                let kind = ExtraKind::JpegIndex { distance: to_end - trailer.len() };
                metadata.extras.push(Extra { only_for, ..Extra::new(kind, data) });
            }
            QUANTISATION
                if let [0, steps @ ..] = data
                    && let Some(steps) = steps.first_chunk() =>
            {
                metadata.jpeg_quality = Some(quality_of(steps).max(QUALITY));
            }
            // It says how the pixels are stored.
            APP14 if data.starts_with(b"Adobe") => {}
            APP0..=APP15 | COMMENT => {
                metadata.extras.push(Extra::new(ExtraKind::JpegSegment { marker }, data))
            }
            _ => {}
        }
    }
    // Phones find their videos from the file's end. What else may lie there is found from its start.
    let has_index = metadata.extras.iter().any(|it| matches!(it.kind, ExtraKind::JpegIndex { .. }));
    let has_video = trailer.ends_with(b"SEFT") || trailer.get(4..8) == Some(b"ftyp");
    if !trailer.is_empty() && (has_index || has_video) {
        metadata.extras.push(Extra { only_for, ..Extra::new(ExtraKind::JpegTrailer, trailer) });
        metadata.unfiltered.push("the pictures or video after the first picture".to_owned());
    } else {
        metadata.note_trailer(trailer);
    }
}

/// The setting that gives such a table for luma, if that is above 50.
fn quality_of(steps: &[u8; 64]) -> u8 {
    let sum: f64 = steps.iter().copied().map(f64::from).sum();
    if sum <= 64.0 { 100 } else { (100.0 - 50.0 * sum / STANDARD_STEPS).round() as u8 }
}

pub(super) fn segment_name(marker: u8, data: &[u8]) -> String {
    match marker {
        COMMENT => "a comment".to_owned(),
        APP1 if data.starts_with(EXTENDED_XMP) => "extended XMP".to_owned(),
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
    let mut encoder = Encoder::new(&mut file, metadata.jpeg_quality.unwrap_or(QUALITY));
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
    Ok(with_extras(&file, metadata))
}

/// The encoder writes no comments, and a JFIF header of its own, which must make way for the input's.
fn with_extras(file: &[u8], Metadata { facts, extras, .. }: &Metadata) -> Vec<u8> {
    let (start, mut rest) = file.split_at(2);
    let mut segments = Vec::new();
    while let [0xff, marker @ APP0..=APP15, high, low, after @ ..] = rest {
        let (data, after) = after.split_at(usize::from(u16::from_be_bytes([*high, *low])) - 2);
        segments.push((*marker, data.to_vec()));
        rest = after;
    }
    let copied = extras.iter().filter_map(|extra| match extra.kind {
        ExtraKind::JpegSegment { marker } => Some((marker, extra.bytes.clone())),
        _ => None,
    });
    for (marker, bytes) in copied.chain(facts.iter().filter_map(segment)) {
        segments.retain(|(old, data)| {
            !(*old == marker && data.starts_with(JFIF) && bytes.starts_with(JFIF))
        });
        segments.push((marker, bytes));
    }
    // JFIF's segments must come first.
    segments.sort_by_key(|&(marker, _)| marker != APP0);
    let mut whole = start.to_vec();
    segments.iter().for_each(|(marker, data)| push_segment(&mut whole, *marker, data));
    for Extra { kind, bytes, .. } in extras {
        if let ExtraKind::JpegIndex { distance } = *kind {
            let (new_distance, mut index) = (bytes.len() + rest.len(), bytes.clone());
            let moved = (new_distance as u64).wrapping_sub(distance as u64);
            move_pictures(&mut index[INDEX.len()..], whole.len() + 4 + new_distance, moved);
            push_segment(&mut whole, APP2, &index);
        }
    }
    whole.extend(rest);
    whole.extend(
        extras.iter().filter(|it| it.kind == ExtraKind::JpegTrailer).flat_map(|it| &it.bytes),
    );
    whole
}

fn push_segment(file: &mut Vec<u8>, marker: u8, data: &[u8]) {
    file.extend([[0xff, marker], (data.len() as u16 + 2).to_be_bytes()].as_flattened());
    file.extend(data);
}

/// Each entry of the index has a picture's length, and its offset from the index, or 0 for the first.
fn move_pictures(index: &mut [u8], first_length: usize, moved: u64) -> Option<()> {
    let Directory { layout, fields, .. } = Directory::of(index)?;
    let entries = fields.get(&tag::PICTURE_INDEX)?;
    for entry in index[entries.offset..][..entries.bytes.len()].chunks_exact_mut(16) {
        match layout.get(&entry[8..12]) {
            0 => layout.put(first_length as u64, &mut entry[4..8]),
            offset => layout.put(offset.wrapping_add(moved), &mut entry[8..12]),
        }
    }
    Some(())
}

//! Image file directories, of which TIFF files and Exif are made.
//!
//! The `tiff` crate decompresses pixels, but cannot write a directory back as it was: in its byte
//! order, with its sub-directories, and with a maker's note in its place.

mod read;
pub(super) mod tag;
mod write;

use std::collections::BTreeMap;

pub(super) use self::read::Reader;
pub(super) use self::write::Writer;

/// The types of values.
pub(super) const BYTE: u16 = 1;
pub(super) const ASCII: u16 = 2;
pub(super) const SHORT: u16 = 3;
pub(super) const LONG: u16 = 4;
pub(super) const RATIONAL: u16 = 5;
pub(super) const UNDEFINED: u16 = 7;
pub(super) const IFD: u16 = 13;
pub(super) const LONG8: u16 = 16;
pub(super) const IFD8: u16 = 18;

/// How a file writes numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Layout {
    pub(super) is_big_endian: bool,
    pub(super) is_big_tiff: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Directory {
    pub(super) layout: Layout,
    pub(super) fields: BTreeMap<u16, Field>,
    /// Exif, GPS and the like, under the tags that point to them.
    pub(super) children: BTreeMap<u16, Directory>,
    /// The tags whose values could not be read.
    pub(super) damaged: Vec<u16>,
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    pub(super) kind: u16,
    /// Little-endian.
    pub(super) bytes: Vec<u8>,
    /// Where they were read.
    pub(super) offset: usize,
}

impl Layout {
    /// The bytes of a count or an offset.
    fn word(self) -> usize {
        if self.is_big_tiff { 8 } else { 4 }
    }

    /// The bytes of the number of a directory's entries.
    fn count(self) -> usize {
        if self.is_big_tiff { 8 } else { 2 }
    }

    /// Turns little-endian numbers of this size to the file's order, or back.
    pub(super) fn reorder(self, bytes: &mut [u8], size: usize) {
        if self.is_big_endian && size > 1 {
            bytes.chunks_mut(size).for_each(<[u8]>::reverse);
        }
    }

    /// Fills `bytes` with a number.
    pub(super) fn put(self, number: u64, bytes: &mut [u8]) {
        bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]);
        self.reorder(bytes, bytes.len());
    }

    pub(super) fn get(self, bytes: &[u8]) -> u64 {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.is_big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rfold(0, append)
        }
    }
}

/// The bytes of one value, and of each number in it that has a byte order.
fn sizes(tag: u16, kind: u16) -> Option<(usize, usize)> {
    Some(match kind {
        // Photoshop calls these bytes longs.
        LONG if tag == tag::IPTC => (4, 1),
        1 | 2 | 6 | 7 => (1, 1),
        3 | 8 => (2, 2),
        4 | 9 | 11 | 13 => (4, 4),
        5 | 10 => (8, 4),
        12 | 16..=18 => (8, 8),
        _ => return None,
    })
}

impl Field {
    /// Empty unless they are unsigned integers.
    pub(super) fn numbers(&self) -> Vec<u64> {
        let size = match self.kind {
            BYTE => 1,
            SHORT => 2,
            LONG | IFD => 4,
            LONG8 | IFD8 => 8,
            _ => return Vec::new(),
        };
        self.bytes.chunks(size).map(|bytes| Layout::default().get(bytes)).collect()
    }

    pub(super) fn count(&self, tag: u16) -> usize {
        sizes(tag, self.kind).map_or(0, |(size, _)| self.bytes.len() / size)
    }

    /// Most makers' notes hold offsets from the start of the file, and so cannot move.
    pub(super) fn is_anchored(&self, tag: u16) -> bool {
        const MOVABLE: [&[u8]; 6] =
            [b"Apple iOS", b"FUJIFILM", b"Nikon\0\x02", b"OLYMPUS\0", b"OM SYSTEM", b"PENTAX \0"];
        tag == tag::MAKER_NOTE && !MOVABLE.iter().any(|start| self.bytes.starts_with(start))
    }
}

impl Directory {
    /// The first directory of Exif.
    pub(super) fn of(exif: &[u8]) -> Option<Self> {
        Reader::new(exif)?.next_directory()
    }

    pub(super) fn numbers(&self, tag: u16) -> Vec<u64> {
        self.fields.get(&tag).map(Field::numbers).unwrap_or_default()
    }

    /// The first of them.
    pub(super) fn number(&self, tag: u16) -> Option<u64> {
        self.numbers(tag).first().copied()
    }

    pub(super) fn fractions<const COUNT: usize>(&self, tag: u16) -> Option<[f64; COUNT]> {
        let field = self.fields.get(&tag).filter(|field| field.kind == RATIONAL)?;
        let part = |bytes| Layout::default().get(bytes) as f64;
        let fractions = field.bytes.chunks(8).map(|it| part(&it[..4]) / part(&it[4..]));
        Vec::from_iter(fractions.take_while(|it| it.is_finite())).try_into().ok()
    }

    pub(super) fn text(&self, tag: u16) -> Option<String> {
        let text = String::from_utf8_lossy(&self.fields.get(&tag)?.bytes);
        Some(text.trim_end_matches('\0').to_owned())
    }

    pub(super) fn set(&mut self, tag: u16, kind: u16, bytes: Vec<u8>) {
        self.fields.insert(tag, Field { kind, bytes, offset: 0 });
    }

    /// In the smallest type that holds them.
    pub(super) fn set_numbers(&mut self, tag: u16, numbers: &[u64]) {
        let (kind, size) = match numbers.iter().max() {
            Some(0x1_0000_0000..) => (LONG8, 8),
            Some(0x1_0000..) => (LONG, 4),
            _ => (SHORT, 2),
        };
        let bytes = numbers.iter().flat_map(|it| it.to_le_bytes().into_iter().take(size));
        self.set(tag, kind, bytes.collect());
    }

    pub(super) fn set_fractions(&mut self, tag: u16, values: &[f64]) {
        let fraction = |&value: &f64| {
            let mut scales = [1e5, 1e2].into_iter().filter(|_| value.fract() != 0.0);
            let scale = scales.find(|scale| value * scale < u32::MAX.into()).unwrap_or(1.0);
            [(value * scale).round(), scale].map(|part| (part as u32).to_le_bytes())
        };
        self.set(tag, RATIONAL, values.iter().flat_map(fraction).flatten().collect());
    }
}

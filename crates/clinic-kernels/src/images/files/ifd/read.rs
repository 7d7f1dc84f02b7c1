//! Reads the chain of a file's directories.

use std::collections::HashSet;

use super::{Directory, Field, Layout, sizes, tag};

pub(in crate::images::files) struct Reader<'a> {
    file: &'a [u8],
    layout: Layout,
    /// Where the next directory lies, or 0 after the last.
    next: usize,
    /// A damaged file's directories can form a circle.
    seen: HashSet<usize>,
    /// Entries can share their values, so a small damaged file could fill all memory.
    bytes_left: usize,
}

impl<'a> Reader<'a> {
    pub(in crate::images::files) fn new(file: &'a [u8]) -> Option<Self> {
        let layout = match file {
            [b'I', b'I', version @ (42 | 43), 0, ..] | [b'M', b'M', 0, version @ (42 | 43), ..] => {
                Layout { is_big_endian: file[0] == b'M', is_big_tiff: *version == 43 }
            }
            _ => return None,
        };
        let bytes_left = 4 * file.len() + (16 << 20);
        let mut reader = Self { file, layout, next: 0, seen: HashSet::new(), bytes_left };
        reader.next = reader.number(layout.word(), layout.word())?;
        Some(reader)
    }

    pub(in crate::images::files) fn has_more(&self) -> bool {
        self.next != 0
    }

    /// `None` if it is damaged, or there is none.
    pub(in crate::images::files) fn next_directory(&mut self) -> Option<Directory> {
        let start = Some(self.next).filter(|&start| start != 0 && self.seen.insert(start))?;
        let (directory, end) = self.directory(start, 0)?;
        self.next = self.number(end, self.layout.word()).unwrap_or(0);
        Some(directory)
    }

    /// With where its entries end. Each is a tag, a type, a count, and the values or their offset.
    fn directory(&mut self, start: usize, depth: usize) -> Option<(Directory, usize)> {
        let (layout, entry_size) = (self.layout, 4 + 2 * self.layout.word());
        let length = self.number(start, layout.count())?.checked_mul(entry_size)?;
        let first = start + layout.count();
        self.take(first, length)?;
        let mut directory = Directory { layout, ..Directory::default() };
        for entry in (first..first + length).step_by(entry_size) {
            let tag = self.number(entry, 2)? as u16;
            let read = if tag::is_directory(tag) {
                self.child(entry, depth).map(|child| _ = directory.children.insert(tag, child))
            } else {
                self.field(entry, tag).map(|field| _ = directory.fields.insert(tag, field))
            };
            if read.is_none() {
                directory.damaged.push(tag);
            }
        }
        Some((directory, first + length))
    }

    fn child(&mut self, entry: usize, depth: usize) -> Option<Directory> {
        let start = *self.field(entry, 0).filter(|_| depth < 2)?.numbers().first()?;
        Some(self.directory(start.try_into().ok()?, depth + 1)?.0)
    }

    fn field(&mut self, entry: usize, tag: u16) -> Option<Field> {
        let (kind, word) = (self.number(entry + 2, 2)? as u16, self.layout.word());
        let (size, ordered) = sizes(tag, kind)?;
        let (length, place) = (self.number(entry + 4, word)?.checked_mul(size)?, entry + 4 + word);
        let offset = if length <= word { place } else { self.number(place, word)? };
        let mut bytes = self.take(offset, length)?.to_vec();
        self.layout.reorder(&mut bytes, ordered);
        Some(Field { kind, bytes, offset })
    }

    fn take(&mut self, start: usize, length: usize) -> Option<&'a [u8]> {
        let bytes = self.file.get(start..)?.get(..length)?;
        self.bytes_left = self.bytes_left.checked_sub(length)?;
        Some(bytes)
    }

    fn number(&self, start: usize, size: usize) -> Option<usize> {
        self.layout.get(self.file.get(start..)?.get(..size)?).try_into().ok()
    }
}

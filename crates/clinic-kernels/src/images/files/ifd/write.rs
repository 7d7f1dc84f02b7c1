//! Writes directories, and the data that they point to.

use std::collections::BTreeMap;

use super::{Directory, Field, IFD8, LONG, Layout, sizes};

pub(in crate::images::files) struct Writer {
    file: Vec<u8>,
    layout: Layout,
    /// Where the offset of the next directory belongs.
    link: usize,
    /// The values that keep their offsets, around which all else flows.
    anchored: BTreeMap<usize, Vec<u8>>,
}

impl Writer {
    /// `directories` are those that will be written, or at least have their makers' notes.
    pub(in crate::images::files) fn new(layout: Layout, directories: &[Directory]) -> Self {
        let (mut file, word) = (vec![0; 2 * layout.word()], layout.word());
        file[..2].fill(if layout.is_big_endian { b'M' } else { b'I' });
        layout.put(42 + u64::from(layout.is_big_tiff), &mut file[2..4]);
        if layout.is_big_tiff {
            layout.put(8, &mut file[4..6]);
        }
        let fields =
            directories.iter().flat_map(|it| it.children.values()).flat_map(|it| &it.fields);
        let notes = fields.filter(|&(&tag, field)| field.is_anchored(tag));
        let mut anchored = BTreeMap::from_iter(notes.map(|(_, it)| (it.offset, it.bytes.clone())));
        let mut free = file.len();
        anchored.retain(|&start, bytes| {
            let is_apart = start >= free && bytes.len() > word;
            free = if is_apart { start + bytes.len() } else { free };
            is_apart
        });
        Self { file, layout, link: word, anchored }
    }

    /// Returns their offset.
    pub(in crate::images::files) fn data(&mut self, bytes: &[u8]) -> u64 {
        self.aligned(bytes, 1) as u64
    }

    /// Adds a directory to the file's chain.
    pub(in crate::images::files) fn chain(&mut self, directory: &Directory) {
        let (start, link) = self.directory(directory);
        self.layout.put(start as u64, &mut self.file[self.link..][..self.layout.word()]);
        self.link = link;
    }

    pub(in crate::images::files) fn finish(mut self) -> Vec<u8> {
        for (start, bytes) in self.anchored {
            self.file.resize(self.file.len().max(start + bytes.len()), 0);
            self.file[start..][..bytes.len()].copy_from_slice(&bytes);
        }
        self.file
    }

    fn aligned(&mut self, bytes: &[u8], alignment: usize) -> usize {
        let mut start = self.file.len().next_multiple_of(alignment);
        for (&anchor, note) in &self.anchored {
            if anchor < start + bytes.len() && start < anchor + note.len() {
                start = (anchor + note.len()).next_multiple_of(alignment);
            }
        }
        self.file.resize(start, 0);
        self.file.extend(bytes);
        start
    }

    /// Returns its offset, and that of its link to the next.
    fn directory(&mut self, directory: &Directory) -> (usize, usize) {
        let (layout, word) = (self.layout, self.layout.word());
        let mut entries = BTreeMap::new();
        for (&tag, field) in &directory.fields {
            entries.extend(self.entry(tag, field).map(|entry| (tag, entry)));
        }
        for (&tag, child) in &directory.children {
            let bytes = (self.directory(child).0 as u64).to_le_bytes()[..word].to_vec();
            let pointer = Field { kind: if word == 8 { IFD8 } else { LONG }, bytes, offset: 0 };
            entries.extend(self.entry(tag, &pointer).map(|entry| (tag, entry)));
        }
        let mut table = vec![0; layout.count()];
        layout.put(entries.len() as u64, &mut table);
        table.extend(entries.into_values().flatten().chain(vec![0; word]));
        let start = self.aligned(&table, 2);
        (start, start + table.len() - word)
    }

    fn entry(&mut self, tag: u16, field: &Field) -> Option<Vec<u8>> {
        let (layout, word, (size, ordered)) =
            (self.layout, self.layout.word(), sizes(tag, field.kind)?);
        let (mut entry, mut bytes) = (vec![0; 4 + 2 * word], field.bytes.clone());
        layout.put(tag.into(), &mut entry[..2]);
        layout.put(field.kind.into(), &mut entry[2..4]);
        layout.put((bytes.len() / size) as u64, &mut entry[4..][..word]);
        layout.reorder(&mut bytes, ordered);
        if bytes.len() <= word {
            entry[4 + word..][..bytes.len()].copy_from_slice(&bytes);
        } else {
            let is_in_place = self.anchored.get(&field.offset) == Some(&bytes);
            let offset = if is_in_place { field.offset } else { self.aligned(&bytes, 2) };
            layout.put(offset as u64, &mut entry[4 + word..]);
        }
        Some(entry)
    }
}

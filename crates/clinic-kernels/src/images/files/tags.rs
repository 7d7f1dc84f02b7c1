//! The first directory of a TIFF file or of Exif, which has the same layout, read and edited in place.

pub(super) const ORIENTATION: u16 = 274;

/// The types of values.
const SHORT: u64 = 3;
const LONG: u64 = 4;

/// An entry of the directory.
pub(super) struct Field {
    pub(super) tag: u16,
    pub(super) value_type: u16,
    /// In the host's byte order. `None` if they cannot be read, or are not of classic TIFF's types.
    pub(super) values: Option<Vec<u8>>,
}

pub(super) fn name(tag: u16) -> String {
    match tag {
        330 => "further pictures (SubIFDs)".to_owned(),
        34665 => "Exif".to_owned(),
        34853 => "the GPS position".to_owned(),
        _ => format!("the TIFF tag {tag}"),
    }
}

pub(super) struct Tags<B> {
    bytes: B,
    is_big_endian: bool,
    /// The bytes of a count or an offset, which BigTIFF doubles.
    word: usize,
}

impl<B: AsRef<[u8]>> Tags<B> {
    pub(super) fn new(bytes: B) -> Option<Self> {
        let mut tags = Self { is_big_endian: bytes.as_ref().starts_with(b"MM"), bytes, word: 4 };
        tags.word = if tags.read(2, 2)? == 43 { 8 } else { 4 };
        Some(tags)
    }

    /// The value of a tag that has one small number.
    pub(super) fn get(&self, tag: u16) -> Option<u16> {
        let entry = self.find(tag)?;
        let size = if self.read(entry + 2, 2)? == SHORT { 2 } else { 4 };
        self.read(entry + 4 + self.word, size)?.try_into().ok()
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = Field> {
        self.entries().into_iter().flatten().filter_map(|entry| {
            let (tag, value_type) = (self.read(entry, 2)? as u16, self.read(entry + 2, 2)? as u16);
            Some(Field { tag, value_type, values: self.values(entry, value_type) })
        })
    }

    fn values(&self, entry: usize, value_type: u16) -> Option<Vec<u8>> {
        // A fraction is two numbers.
        let (size, numbers) = match value_type {
            1 | 2 | 6 | 7 => (1, 1),
            3 | 8 => (2, 1),
            4 | 9 | 11 => (4, 1),
            5 | 10 => (4, 2),
            12 => (8, 1),
            _ => return None,
        };
        let length = (self.read(entry + 4, self.word)? as usize).checked_mul(size * numbers)?;
        let place = entry + 4 + self.word;
        let start = if length <= self.word { place } else { self.read(place, self.word)? as usize };
        let mut values = self.bytes.as_ref().get(start..)?.get(..length)?.to_vec();
        if self.is_big_endian != cfg!(target_endian = "big") {
            values.chunks_mut(size).for_each(<[u8]>::reverse);
        }
        Some(values)
    }

    fn find(&self, tag: u16) -> Option<usize> {
        self.entries()?.find(|&entry| self.read(entry, 2) == Some(tag.into()))
    }

    /// Where each entry begins: its tag, its type, the count of its values, and those.
    fn entries(&self) -> Option<impl Iterator<Item = usize>> {
        let (count_size, entry_size) = (if self.word == 8 { 8 } else { 2 }, 4 + 2 * self.word);
        let start = self.read(self.word, self.word)?.try_into().ok()?;
        let count = self.read(start, count_size)?.try_into().ok()?;
        let entries = self.bytes.as_ref()[start + count_size..].chunks_exact(entry_size).len();
        Some((0..entries.min(count)).map(move |index| start + count_size + index * entry_size))
    }

    fn read(&self, at: usize, size: usize) -> Option<u64> {
        let bytes = self.bytes.as_ref().get(at..)?.get(..size)?;
        let byte = |place| u64::from(bytes[self.index(place, size)]) << (8 * place);
        Some((0..size).map(byte).sum())
    }

    /// Where the byte of a number lies that has `place` less significant ones.
    fn index(&self, place: usize, size: usize) -> usize {
        if self.is_big_endian { size - 1 - place } else { place }
    }
}

impl<B: AsRef<[u8]> + AsMut<[u8]>> Tags<B> {
    /// Gives a tag this one value, if the directory has the tag.
    pub(super) fn set(&mut self, tag: u16, value: u32) {
        let Some(entry) = self.find(tag) else { return };
        let (kind, size) = if value <= u16::MAX.into() { (SHORT, 2) } else { (LONG, 4) };
        self.write(entry + 2, 2, kind);
        self.write(entry + 4, self.word, 1);
        self.write(entry + 4 + self.word, size, value.into());
    }

    fn write(&mut self, at: usize, size: usize, value: u64) {
        for (place, byte) in value.to_le_bytes().into_iter().take(size).enumerate() {
            let index = at + self.index(place, size);
            self.bytes.as_mut()[index] = byte;
        }
    }
}

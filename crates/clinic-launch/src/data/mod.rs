//! Typed data: what lies in a buffer, how it is made, and how two arrays differ.
//!
//! Bytes are little-endian, as they are on every device and host that Clinic runs on.

mod contents;
mod data_type;
mod difference;
pub(crate) mod encoded;
pub(crate) mod lz4;
pub(crate) mod npy;
mod number;

use std::io::{self, Write};
use std::path::Path;

use clinic_os::files::{Content, Output, is_stream, resolve};

pub(crate) use self::contents::Contents;
pub use self::data_type::DataType;
pub(crate) use self::data_type::Record;
pub use self::difference::{Difference, Mismatch, Tolerance};
pub use self::number::Number;
pub(crate) use self::number::range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    pub element: DataType,
    pub bytes: Vec<u8>,
}

impl DataType {
    /// Visits the floats of `now` whose bits differ from those of `before`, each with its offset in
    /// its element. In a buffer of bytes, the changed words count as floats if all are NaNs, since
    /// a kernel may cast its pointer.
    pub fn changed_floats(&self, now: &[u8], before: &[u8], mut visitor: impl FnMut(usize, f64)) {
        let stride = self.size().max(1);
        let size = if self.has_floats() { now.len().min(before.len()) } else { 0 };
        self.visit_all(size, &mut |offset, scalar| {
            let [now, was] = [now, before].map(|it| &it[offset..][..scalar.size() as usize]);
            if scalar.is_float() && now != was {
                visitor(offset % stride, Number::read(scalar, now).as_float());
            }
        });
        let words = now.as_chunks().0.iter().zip(before.as_chunks().0);
        let changed =
            words.filter(|(now, was)| now != was).map(|(now, _)| u32::from_ne_bytes(*now));
        let is_made_nan = |word: u32| matches!(word, 0x7fc0_0000 | 0xffc0_0000 | 0x7fff_ffff);
        if stride == 1 && changed.clone().all(is_made_nan) {
            changed.for_each(|_| visitor(0, f64::NAN));
        }
    }
}

/// Whether all `bytes` are this one.
pub fn is_all(bytes: &[u8], byte: u8) -> bool {
    bytes.split_last().is_none_or(|(last, rest)| *last == byte && *rest == bytes[1..])
}

impl Array {
    /// Every lane and member of every element, without the padding.
    pub fn numbers(&self) -> Vec<Number> {
        let mut numbers = Vec::new();
        self.element.visit_all(self.bytes.len(), &mut |offset, scalar| {
            numbers.push(Number::read(scalar, &self.bytes[offset..]));
        });
        numbers
    }

    /// Writes a `.npy` file if the name says so, and else the bare bytes. `shape` counts elements.
    pub fn save(&self, path: &Path, shape: &[usize]) -> io::Result<()> {
        let header = if npy::is_named(path) { npy::header(&self.element, shape) } else { vec![] };
        if let Some(folder) = resolve(path).parent().filter(|_| !is_stream(path)) {
            std::fs::create_dir_all(folder)?;
        }
        let mut output = Output::create(path, Content::Data)?;
        output.write_all(&header)?;
        output.finish(&self.bytes)
    }
}

//! Writes an application's launch as a launch file that stands alone, in a folder shared with others.
//!
//! The file is written twice: with its inputs, if possible before the kernel can crash or hang, and
//! then with what the kernel made of them.

mod folder;
mod sources;
mod text;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::folder::next_number;
use self::folder::{Folder, Stored};
pub use self::sources::Sources;
pub use crate::signature::{Kind, Parameter, Signature};
use crate::{Argument, ImageShape};

/// A launch, without its data.
pub struct Record {
    pub sources: Arc<Sources>,
    pub signature: Signature,
    pub device: String,
    /// The global offset, the global size and the local size. Those that were not given are empty.
    pub shape: [Vec<usize>; 3],
    /// One for each parameter.
    pub arguments: Vec<Argument>,
    pub memories: Vec<Outline>,
}

#[derive(Clone, Copy)]
pub struct Outline {
    /// In bytes.
    pub size: usize,
    pub image: Option<ImageShape>,
    pub is_writable: bool,
}

/// A launch file that has been written, and awaits its outputs.
pub struct Entry {
    folder: Folder,
    path: PathBuf,
    /// Where each unit's source lies.
    units: Vec<String>,
    inputs: Vec<Data>,
    /// What it has added to the folder or, until its outputs are known, the most that it can add.
    cost: u64,
}

/// What a memory holds.
enum Data {
    Zeros,
    File(String),
}

/// More than an `expect` adds to the text.
const EXPECTATION: usize = 64;

impl Record {
    fn reserve(&self) -> u64 {
        let outputs = self.memories.iter().filter(|memory| memory.is_writable);
        outputs.map(|memory| (memory.size + EXPECTATION) as u64).sum()
    }

    /// Writes the launch with the bytes of its memories, unless that could take more than `room`.
    pub fn begin(
        &self,
        folder: &Path,
        number: u64,
        inputs: &[&[u8]],
        room: u64,
    ) -> io::Result<Option<Entry>> {
        let folder = Folder::new(folder);
        let mut stored = Stored::default();
        let units: Vec<_> =
            self.sources.units.iter().map(|unit| folder.place_unit(unit, &mut stored)).collect();
        let inputs: Vec<_> =
            inputs.iter().map(|bytes| folder.place_data(bytes, &mut stored)).collect();
        let text = self.text(&units, &inputs, None);
        let cost = stored.size() + text.len() as u64 + self.reserve();
        if cost > room {
            return Ok(None);
        }
        folder.store(stored)?;
        let path = folder.add_launch(number, &self.signature.kernel, &text)?;
        Ok(Some(Entry { folder, path, units, inputs, cost }))
    }
}

impl Entry {
    pub fn cost(&self) -> u64 {
        self.cost
    }

    /// Adds what the writable memories held afterwards. Returns how much of the cost was not needed.
    pub fn finish(self, record: &Record, outputs: &[&[u8]]) -> io::Result<u64> {
        let mut stored = Stored::default();
        let outputs: Vec<_> =
            outputs.iter().map(|bytes| self.folder.place_data(bytes, &mut stored)).collect();
        let spare = record.reserve() - stored.size() - (EXPECTATION * outputs.len()) as u64;
        self.folder.store(stored)?;
        let text = record.text(&self.units, &self.inputs, Some(&outputs));
        self.folder.replace_launch(&self.path, &text).map(|()| spare)
    }

    /// The driver refused the launch. Its data stays, since another launch may have come to share it.
    pub fn withdraw(self) -> io::Result<()> {
        std::fs::remove_file(self.path)
    }
}

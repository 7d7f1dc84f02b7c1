//! Writes an application's launch as a launch file that stands alone, in a folder shared with others.
//!
//! The file is written twice: with its inputs, if possible before the kernel can crash or hang, and
//! then with its outputs too. In a long capture the second version goes into a [pack](crate::pack).

mod folder;
mod packer;
mod sources;
mod text;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::folder::next_number;
use self::folder::{Folder, LEAST_COMPRESSED, Stored};
pub use self::packer::Packer;
pub use self::sources::Sources;
pub use crate::signature::{Kind, Parameter, Signature};
use crate::{Argument, ImageShape, pack};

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

/// Where a launch is to be written.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub folder: &'a Path,
    pub number: u64,
    /// Its file and its small data go into a pack.
    pub is_packed: bool,
}

/// A launch file that has been written, and awaits its outputs.
pub struct Entry {
    folder: Folder,
    path: PathBuf,
    number: u64,
    is_packed: bool,
    /// Where each unit's source lies.
    units: Vec<String>,
    inputs: Vec<Data>,
    /// `stored` counts the bytes of data and sources that it has added to the folder. `reserved`
    /// counts those of its text, and the room that is kept for its outputs.
    stored: u64,
    reserved: u64,
}

/// What a memory holds.
#[derive(Clone)]
enum Data {
    Zeros,
    File(String),
}

/// Upper bounds on the bytes that an `expect` adds to the text, and that a pack adds to a member.
const EXPECTATION: usize = 64;
const FRAMING: usize = 256;

impl Record {
    /// Writes the launch with the bytes of its memories, unless that takes more than `room`. There must
    /// also be room for the outputs that are too small to be compressed.
    pub fn begin(
        &self,
        to: Destination,
        inputs: &[&[u8]],
        room: u64,
        packer: &mut Packer,
    ) -> io::Result<Option<Entry>> {
        let (Destination { number, is_packed, .. }, folder) = (to, Folder::new(to.folder));
        let mut stored = Stored::default();
        let units = Vec::from_iter(
            self.sources.units.iter().map(|unit| folder.place_unit(unit, &mut stored)),
        );
        let inputs = inputs
            .iter()
            .map(|bytes| folder.place_data(bytes, is_packed.then_some(packer), &mut stored));
        let inputs = inputs.collect::<io::Result<Vec<_>>>()?;
        let text = self.text(&units, &inputs, None);

        let framing = if is_packed { FRAMING } else { 0 };
        let sizes =
            self.memories.iter().filter(|memory| memory.is_writable).map(|memory| memory.size);
        let outputs = sizes
            .map(|size| EXPECTATION + framing + if size < LEAST_COMPRESSED { size } else { 0 });
        let (size, reserved) =
            (stored.size(), (text.len() + framing + outputs.sum::<usize>()) as u64);
        if size + reserved > room {
            return Ok(None);
        }
        folder.store(stored, number, packer)?;
        let path = folder.add_launch(number, &self.signature.kernel, &text)?;
        Ok(Some(Entry { folder, path, number, is_packed, units, inputs, stored: size, reserved }))
    }
}

impl Entry {
    /// The bytes that it counts against the capture's size limit.
    pub fn cost(&self) -> u64 {
        self.stored + self.reserved
    }

    /// Adds what the writable memories held afterwards, unless that takes over `room` further bytes.
    /// Returns its cost in the end.
    pub fn finish(
        self,
        record: &Record,
        [inputs, outputs]: [&[&[u8]]; 2],
        room: u64,
        packer: &mut Packer,
    ) -> io::Result<Option<u64>> {
        let mut stored = Stored::default();
        let written = (0..inputs.len()).filter(|&index| record.memories[index].is_writable);
        let outputs = written.zip(outputs).map(|(index, &bytes)| match bytes == inputs[index] {
            true => Ok(self.inputs[index].clone()),
            false => self.folder.place_data(bytes, self.is_packed.then_some(packer), &mut stored),
        });
        let outputs = outputs.collect::<io::Result<Vec<_>>>()?;
        let text = record.text(&self.units, &self.inputs, Some(&outputs));
        let name = self.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let frame = self.is_packed.then(|| pack::frame(&name, text.as_bytes())).transpose()?;
        let cost = self.stored + stored.size() + frame.as_ref().map_or(text.len(), Vec::len) as u64;
        if cost > self.cost() + room {
            return Ok(None);
        }
        self.folder.store(stored, self.number, packer)?;
        match frame {
            Some(frame) => {
                packer.append(&self.folder.0, self.number, name, &frame)?;
                std::fs::remove_file(&self.path)?;
            }
            None => self.folder.replace_launch(&self.path, &text)?,
        }
        Ok(Some(cost))
    }

    /// The driver refused the launch. Its data stays, since another launch may have come to share it.
    pub fn withdraw(self) -> io::Result<()> {
        std::fs::remove_file(self.path)
    }
}

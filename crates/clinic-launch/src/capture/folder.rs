//! The files of a capture. Each appears whole or not at all, and none that was there is changed.
//! They hold an application's sources and data, so only their owner may read them.

use std::borrow::Cow;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use clinic_os::files::Draft;
use clinic_os::folders;

use super::sources::CapturedUnit;
use super::{Data, Packer};
use crate::data::lz4;
use crate::{is_all, pack};

/// Data under `LEAST_COMPRESSED` bytes gets no `.lz4` file. Data of up to `LARGEST_PACKED` bytes
/// may go into a pack.
pub(super) const LEAST_COMPRESSED: usize = 64 << 10;
const LARGEST_PACKED: usize = 16 << 10;

pub(super) struct Folder(pub(super) PathBuf);

/// Files that have their names, and are yet to be written.
#[derive(Default)]
pub(super) struct Stored<'a> {
    files: Vec<(String, Cow<'a, [u8]>)>,
    /// The members for the pack, each with its LZ4 frame.
    packed: Vec<(String, Vec<u8>)>,
}

impl Stored<'_> {
    pub(super) fn size(&self) -> u64 {
        let files = self.files.iter().map(|(_, bytes)| bytes.len());
        files.chain(self.packed.iter().map(|(_, frame)| frame.len())).sum::<usize>() as u64
    }
}

/// The number after those of the launch files in `folder`.
pub fn next_number(folder: &Path) -> io::Result<u64> {
    let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    let paths = paths.flat_map(|path| {
        if pack::is_named(&path) { pack::launches(&path).unwrap_or_default() } else { vec![path] }
    });
    let numbers = paths.filter_map(|path| {
        path.file_name()?.to_str()?.strip_suffix(".toml")?.split_once('-')?.0.parse::<u32>().ok()
    });
    Ok(numbers.max().map_or(1, |last| u64::from(last) + 1))
}

/// `name` with nothing in it that a file system or a shell would mind.
pub(super) fn plain(name: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
    name.chars()
        .take(80)
        .map(|character| if is_plain(character) { character } else { '_' })
        .collect()
}

impl Folder {
    pub(super) fn new(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// With a `packer`, small data goes into its pack.
    pub(super) fn place_data<'a>(
        &self,
        bytes: &'a [u8],
        packer: Option<&Packer>,
        stored: &mut Stored<'a>,
    ) -> io::Result<Data> {
        if is_all(bytes, 0) {
            return Ok(Data::Zeros);
        }
        if let Some(packer) = packer.filter(|_| bytes.len() <= LARGEST_PACKED) {
            // Nobody edits a pack, so a long hash identifies the bytes, and they need not be
            // compared.
            let name = format!("data/{}.bin", &blake3::hash(bytes).to_hex()[..20]);
            if !packer.has(&name) && stored.packed.iter().all(|(planned, _)| *planned != name) {
                stored.packed.push((name.clone(), pack::frame(&name, bytes)?));
            }
            return Ok(Data::File(name));
        }
        let compressed =
            (bytes.len() >= LEAST_COMPRESSED).then(|| lz4::compress(bytes)).transpose()?;
        let (ending, bytes) = match compressed.filter(|it| it.len() < bytes.len() / 4 * 3) {
            Some(compressed) => (format!(".bin{}", lz4::ENDING), compressed.into()),
            None => (".bin".to_owned(), bytes.into()),
        };
        Ok(Data::File(self.place("data", vec![(ending.clone(), bytes)], stored) + &ending))
    }

    /// Returns the folder for its files.
    pub(super) fn place_unit<'a>(&self, unit: &'a CapturedUnit, stored: &mut Stored<'a>) -> String {
        let files =
            unit.files.iter().map(|(name, text)| (format!("/{name}"), text.as_bytes().into()));
        self.place("sources", files.collect(), stored)
    }

    /// Finds a stem for files with these endings. It is their hash, so what is equal is stored once.
    /// The bytes are compared too, since people edit what they have captured.
    fn place<'a>(
        &self,
        kind: &str,
        files: Vec<(String, Cow<'a, [u8]>)>,
        stored: &mut Stored<'a>,
    ) -> String {
        let mut hasher = DefaultHasher::new();
        files.hash(&mut hasher);
        loop {
            let stem = format!("{kind}/{:012x}", hasher.finish() >> 16);
            // For each file, whether an existing file of its name has the same bytes. `None` if the
            // name is free.
            let states = Vec::from_iter(files.iter().map(|(ending, bytes)| {
                let name = stem.clone() + ending;
                let planned = stored.files.iter().find(|(planned, _)| *planned == name);
                planned
                    .map(|(_, planned)| planned == bytes)
                    .or_else(|| holds(&self.0.join(&name), bytes).ok())
            }));
            if !states.contains(&Some(false)) {
                let missing = files.into_iter().zip(states).filter(|(_, state)| state.is_none());
                stored
                    .files
                    .extend(missing.map(|((ending, bytes), _)| (stem.clone() + &ending, bytes)));
                return stem;
            }
            hasher.write_u8(0);
        }
    }

    /// For the launch with this `number`.
    pub(super) fn store(&self, stored: Stored, number: u64, packer: &mut Packer) -> io::Result<()> {
        stored.files.into_iter().try_for_each(|(name, bytes)| {
            let path = self.0.join(name);
            match draft(&path, &bytes).and_then(Draft::create) {
                // Another run has just written the same.
                Err(_) if holds(&path, &bytes).unwrap_or(false) => Ok(()),
                written => written,
            }
        })?;
        stored
            .packed
            .into_iter()
            .try_for_each(|(name, frame)| packer.append(&self.0, number, name, &frame))
    }

    pub(super) fn add_launch(
        &self,
        mut number: u64,
        kernel: &str,
        text: &str,
    ) -> io::Result<PathBuf> {
        loop {
            let path = self.0.join(format!("{number:04}-{}.toml", plain(kernel)));
            match draft(&path, text.as_bytes()).and_then(Draft::create) {
                Err(error)
                    if error.kind() == ErrorKind::AlreadyExists
                        && path.symlink_metadata().is_ok() =>
                {
                    number += 1
                }
                written => return written.map(|()| path),
            }
        }
    }

    pub(super) fn replace_launch(&self, path: &Path, text: &str) -> io::Result<()> {
        draft(path, text.as_bytes())?.replace()
    }
}

fn draft(path: &Path, bytes: &[u8]) -> io::Result<Draft> {
    path.parent().map_or(Ok(()), folders::make_missing_private)?;
    Draft::private(path, bytes)
}

fn holds(path: &Path, bytes: &[u8]) -> io::Result<bool> {
    let (mut file, mut piece) = (fs::File::open(path)?, vec![0; bytes.len().min(1 << 16)]);
    Ok(file.metadata()?.len() == bytes.len() as u64
        && bytes.chunks(1 << 16).all(|wanted| {
            let piece = &mut piece[..wanted.len()];
            file.read_exact(piece).is_ok() && piece == wanted
        }))
}

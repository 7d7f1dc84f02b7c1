//! The files of a capture. Each appears whole or not at all, and none that was there is changed.
//! They hold an application's sources and data, so only their owner may read them.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use clinic_os::files::Draft;
use clinic_os::folders;

use super::Data;
use super::sources::CapturedUnit;

pub(super) struct Folder(PathBuf);

/// Files that have their names, and are yet to be written.
#[derive(Default)]
pub(super) struct Stored<'a>(Vec<(String, &'a [u8])>);

impl Stored<'_> {
    pub(super) fn size(&self) -> u64 {
        self.0.iter().map(|(_, bytes)| bytes.len() as u64).sum()
    }
}

/// The number after those of the launch files in `folder`.
pub fn next_number(folder: &Path) -> io::Result<u64> {
    let names = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name());
    let numbers = names.filter_map(|name| {
        name.to_str()?.strip_suffix(".toml")?.split_once('-')?.0.parse::<u32>().ok()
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

    pub(super) fn place_data<'a>(&self, bytes: &'a [u8], stored: &mut Stored<'a>) -> Data {
        if bytes.iter().all(|&byte| byte == 0) {
            return Data::Zeros;
        }
        Data::File(self.place("data", &[(".bin".to_owned(), bytes)], stored) + ".bin")
    }

    /// Returns the folder for its files.
    pub(super) fn place_unit<'a>(&self, unit: &'a CapturedUnit, stored: &mut Stored<'a>) -> String {
        let files = unit.files.iter().map(|(name, text)| (format!("/{name}"), text.as_bytes()));
        self.place("sources", &files.collect::<Vec<_>>(), stored)
    }

    /// Finds a stem for files with these endings. It is their hash, so what is equal is stored once.
    /// The bytes are compared too, since people edit what they have captured.
    fn place<'a>(
        &self,
        kind: &str,
        files: &[(String, &'a [u8])],
        stored: &mut Stored<'a>,
    ) -> String {
        let mut hasher = DefaultHasher::new();
        files.hash(&mut hasher);
        loop {
            let stem = format!("{kind}/{:012x}", hasher.finish() >> 16);
            let mut missing = Vec::new();
            let is_free = files.iter().all(|&(ref ending, bytes)| {
                let name = stem.clone() + ending;
                if let Some((_, planned)) = stored.0.iter().find(|(planned, _)| *planned == name) {
                    return *planned == bytes;
                }
                holds(&self.0.join(&name), bytes).unwrap_or_else(|_| {
                    missing.push((name, bytes));
                    true
                })
            });
            if is_free {
                stored.0.extend(missing);
                return stem;
            }
            hasher.write_u8(0);
        }
    }

    pub(super) fn store(&self, stored: Stored) -> io::Result<()> {
        stored.0.into_iter().try_for_each(|(name, bytes)| {
            let path = self.0.join(name);
            match draft(&path, bytes).and_then(Draft::create) {
                // Another run has just written the same.
                Err(_) if holds(&path, bytes).unwrap_or(false) => Ok(()),
                written => written,
            }
        })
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

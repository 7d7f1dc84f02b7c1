//! Where included files come from.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::limits;

pub trait Files {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The one name of a file that has several, for `#pragma once`.
    fn canonical(&self, path: &Path) -> PathBuf;
}

/// The file system.
pub struct Disk;

impl Files for Disk {
    /// Stops just past the size limit, so that an endless file is refused like a large one.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = File::open(path)?;
        let most = limits::FILE_SIZE as u64 + 1;
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize + 1);
        file.take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }
}

/// Files held in memory, in front of the file system.
#[derive(Clone, Default)]
pub struct Overlay(HashMap<PathBuf, Vec<u8>>);

impl<P: Into<PathBuf>, B: Into<Vec<u8>>> FromIterator<(P, B)> for Overlay {
    /// Of two files with one name the first counts, as in `clCompileProgram`.
    fn from_iter<I: IntoIterator<Item = (P, B)>>(files: I) -> Self {
        let mut overlay = Self::default();
        for (path, bytes) in files {
            overlay.0.entry(without_dots(&path.into())).or_insert(bytes.into());
        }
        overlay
    }
}

impl Files for Overlay {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(&without_dots(path)).cloned().map_or_else(|| Disk.read(path), Ok)
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        let plain = without_dots(path);
        if self.0.contains_key(&plain) { plain } else { Disk.canonical(path) }
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path {
        if part == ".." && plain.file_name().is_some() {
            plain.pop();
        } else if part != "." {
            plain.push(part);
        }
    }
    plain
}

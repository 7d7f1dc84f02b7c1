//! Files that another process reads if this one ends without cleaning up.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicU32;

use memmap2::MmapRaw;
use tempfile::TempPath;

/// It is removed when it is dropped.
pub struct SharedFile(TempPath);

/// A [`SharedFile`] as memory. A store costs no system call, and outlasts the process.
pub struct MappedFile {
    map: MmapRaw,
    _file: SharedFile,
}

impl SharedFile {
    /// Its name is random, and ends in `suffix`.
    pub fn create(folder: &Path, suffix: &str, bytes: &[u8]) -> io::Result<Self> {
        let mut file = tempfile::Builder::new().suffix(suffix).tempfile_in(folder)?;
        file.write_all(bytes)?;
        Ok(Self(file.into_temp_path()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn map(self) -> io::Result<MappedFile> {
        let file = File::options().read(true).write(true).open(self.path())?;
        Ok(MappedFile { map: MmapRaw::map_raw(&file)?, _file: self })
    }
}

impl MappedFile {
    pub fn words(&self) -> &[AtomicU32] {
        let count = self.map.len() / size_of::<u32>();
        // SAFETY: the mapping is aligned to a page and lasts as long as `self`, and any bits are a word.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), count) }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;

    #[test]
    fn a_store_shows_in_the_file_until_that_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let file = SharedFile::create(folder.path(), ".words", &[0; 8]).unwrap();
        let path = file.path().to_owned();
        let mapped = file.map().unwrap();
        mapped.words()[1].store(7, SeqCst);
        assert_eq!(std::fs::read(&path).unwrap(), [0u32, 7].map(u32::to_ne_bytes).concat());
        drop(mapped);
        assert!(!path.exists());
    }
}

//! The part of a file's metadata that `ReplaceFileW` does not promise to keep: its owner and its
//! attributes. The access list is set too, so that the new file never has its name without it.

use std::io;
use std::os::windows::fs::MetadataExt;
use std::path::Path;

use tempfile::NamedTempFile;
use windows_sys::Win32::Storage::FileSystem::*;

use super::checked;
use super::files::{check_deletable, long_name, permissions};

/// Those that a user sets. The others describe how the content is stored.
const CHOSEN: u32 = FILE_ATTRIBUTE_HIDDEN
    | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED
    | FILE_ATTRIBUTE_PINNED
    | FILE_ATTRIBUTE_SYSTEM
    | FILE_ATTRIBUTE_TEMPORARY;

/// Fails unless `to` gets all of it.
pub(crate) fn copy(from: &Path, to: &NamedTempFile) -> io::Result<()> {
    // With an access list that forbids deleting, `to` could be neither renamed nor removed.
    check_deletable(from)?;
    let (name, old) = (long_name(to.path())?, permissions(from)?);
    let attributes = from.metadata()?.file_attributes() & CHOSEN | FILE_ATTRIBUTE_ARCHIVE;
    // SAFETY: the name ends in a zero.
    checked(unsafe { SetFileAttributesW(name.as_ptr(), attributes) })?;
    old.give_owner_to(to.path())?;
    // A drive such as FAT's has no list, and cannot set one.
    if old.is_listless() && permissions(to.path())?.is_listless() {
        return Ok(());
    }
    old.apply_to(to.path())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::files::{Draft, Identity};

    #[test]
    fn the_attributes_survive_a_replacement_in_one_step() {
        let place = tempfile::tempdir().unwrap();
        let path = place.path().join("k.cl");
        fs::write(&path, "old").unwrap();
        for set in [0, FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM] {
            // SAFETY: the name ends in a zero.
            checked(unsafe { SetFileAttributesW(long_name(&path).unwrap().as_ptr(), set) })
                .unwrap();
            let before = Identity::of(&path);
            Draft::revision(&path, b"new").unwrap().replace().unwrap();
            assert_eq!(path.metadata().unwrap().file_attributes() & CHOSEN, set);
            assert_ne!(Identity::of(&path), before);
        }
    }
}

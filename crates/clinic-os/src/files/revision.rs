//! Replaces a file's content, and keeps its owner, permissions and attributes.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{Access, draft, folder_of};
use crate::sys::files as sys;

const BACKUP: &str = "clinic-old";

/// Where a file's old content lies while the file itself is not whole.
pub fn backup_of(path: &Path) -> PathBuf {
    path.with_added_extension(BACKUP)
}

/// An empty file which says that the write was finished, and that its backup could not be deleted.
fn marker_of(backup: &Path) -> PathBuf {
    backup.with_extension("clinic-done")
}

/// Fails if `path` is a backup that a crash has left. The file itself is then missing or incomplete.
pub fn check_not_backup(path: &Path) -> io::Result<()> {
    let is_backup =
        path.extension().is_some_and(|it| it == BACKUP) && path.symlink_metadata().is_ok();
    if is_backup && !marker_of(path).exists() {
        return Err(io::Error::other(format!(
            "an earlier write was cut short, and the content before it is in {}; restore or delete that",
            path.display()
        )));
    }
    Ok(())
}

/// Fails unless the file at `path` may get new content.
pub(super) fn check(path: &Path) -> io::Result<()> {
    let backup = backup_of(path);
    if marker_of(&backup).exists() {
        remove_finished(&backup)?;
        sys::remove(&marker_of(&backup))?;
    }
    check_not_backup(&backup)?;
    // Renaming takes only the right to the folder, which would get round the file's own permissions.
    sys::open_to_revise(path).map(drop)
}

/// `is_alike` says that the draft has the file's owner, permissions and attributes. If it lacks any,
/// or cannot take the file's name, the file is written in place, which keeps them all.
pub(super) fn apply(mut draft: TempPath, path: &Path, is_alike: bool) -> io::Result<()> {
    let backup = backup_of(path);
    if is_alike && sys::take_place(&draft, path, &backup)? {
        draft.disable_cleanup(true);
        return discard(&backup);
    }
    overwrite(path, File::open(&draft)?, &backup)
}

/// This is not atomic, so the old content is on the disk under another name until the file is whole.
fn overwrite(path: &Path, content: impl Read, backup: &Path) -> io::Result<()> {
    let mut file = sys::open_to_revise(path)?;
    back_up(&mut file, backup)?;
    let written = fill(&mut file, content);
    if let Err(error) = &written
        && File::open(backup).and_then(|old| fill(&mut file, old)).is_err()
    {
        return Err(only_in_backup(error, backup));
    }
    written.and(discard(backup))
}

/// A backup that cannot be deleted is marked instead. An error would stop `fix` between files whose
/// edits depend on each other.
fn discard(backup: &Path) -> io::Result<()> {
    remove_finished(backup)
        .or_else(|error| File::create_new(marker_of(backup)).map(drop).map_err(|_| error))
}

fn remove_finished(backup: &Path) -> io::Result<()> {
    if backup.symlink_metadata().is_err() {
        return Ok(());
    }
    sys::remove(backup).map_err(|error| {
        io::Error::other(format!(
            "the last write was finished, but its backup {} cannot be deleted: {error}; delete the backup, and do not restore it",
            backup.display()
        ))
    })
}

/// For a failure that could not be undone.
pub(crate) fn only_in_backup(error: &io::Error, backup: &Path) -> io::Error {
    io::Error::new(error.kind(), format!("{error}; its old content is in {}", backup.display()))
}

/// The backup gets its name only when it is whole, so it can always be restored.
fn back_up(file: &mut File, backup: &Path) -> io::Result<()> {
    let mut copy = draft::beside(backup, |name| sys::create(name, Access::Private))?;
    io::copy(file, copy.as_file_mut())?;
    copy.as_file().sync_all()?;
    draft::Draft::close(copy, backup).create()?;
    // Not every file system can flush a folder.
    _ = sys::flush_folder(folder_of(backup));
    Ok(())
}

/// The file is truncated only after the write, so that the old content can still be restored on a full
/// disk.
fn fill(file: &mut File, mut content: impl Read) -> io::Result<()> {
    file.rewind()?;
    let length = io::copy(&mut content, file)?;
    file.set_len(length)?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::files::{Content, Draft, Output, is_private};

    /// What comes after the first part of the new content.
    struct Mishap(fn() -> io::Error);

    impl Read for Mishap {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(self.0())
        }
    }

    fn old_file() -> (tempfile::TempDir, PathBuf) {
        let place = tempfile::tempdir().unwrap();
        let path = place.path().join("k.cl");
        fs::write(&path, "the old text").unwrap();
        (place, path)
    }

    #[test]
    fn a_draft_that_is_not_alike_is_written_into_the_file_itself() {
        let (place, path) = old_file();
        let (before, draft) = (sys::numbers(&path).unwrap(), place.path().join("draft"));
        fs::write(&draft, "new").unwrap();
        apply(TempPath::try_from_path(draft).unwrap(), &path, false).unwrap();
        assert_eq!(
            (fs::read(&path).unwrap(), sys::numbers(&path).unwrap()),
            ("new".into(), before)
        );
        assert_eq!(fs::read_dir(&place).unwrap().count(), 1);
    }

    #[test]
    fn a_full_disk_leaves_the_old_content() {
        let (place, path) = old_file();
        let content =
            b"a new text that is longer".chain(Mishap(|| io::ErrorKind::StorageFull.into()));
        let error = overwrite(&path, content, &backup_of(&path)).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
        assert_eq!(fs::read(&path).unwrap(), b"the old text");
        assert_eq!(fs::read_dir(&place).unwrap().count(), 1);
    }

    /// On Windows each attempt to delete would wait for seconds.
    #[cfg(unix)]
    #[test]
    fn the_backup_of_a_finished_write_is_never_offered_for_restoring() {
        let (place, path) = old_file();
        let backup = backup_of(&path);
        // Deleting a folder as a file fails, as deleting a file that is held does on Windows.
        fs::create_dir(&backup).unwrap();
        discard(&backup).unwrap();
        assert!(check(&path).unwrap_err().to_string().ends_with("do not restore it"));

        fs::remove_dir(&backup).and_then(|()| fs::write(&backup, "older")).unwrap();
        check(&path).unwrap();
        assert_eq!(fs::read_dir(&place).unwrap().count(), 1);
    }

    #[test]
    fn a_crash_leaves_a_private_backup_that_the_next_write_names() {
        let (place, path) = old_file();
        let content = b"new".chain(Mishap(|| panic!("the process ends here")));
        std::panic::catch_unwind(|| overwrite(&path, content, &backup_of(&path))).unwrap_err();
        let backup = place.path().join("k.cl.clinic-old");
        assert!(fs::read(&backup).unwrap() == b"the old text" && is_private(&backup));

        let output = Content::Document { name: "anything", recognize: |_, _| true };
        for refusal in [Draft::revision(&path, b"").err(), Output::create(&path, output).err()] {
            assert!(refusal.unwrap().to_string().contains("k.cl.clinic-old; restore"));
        }
    }
}

//! Giving one file another's name, which other programs may have open.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::ptr::null;
use std::time::{Duration, Instant};

use tempfile::TempPath;
use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::Storage::FileSystem::ReplaceFileW;

use super::files::long_name;
use super::{checked, has_code};
use crate::files::only_in_backup;

/// A virus scanner or an indexer holds a new file for a moment.
const MOMENT: Duration = Duration::from_millis(300);
/// For an operation that has no fallback. On some drives any reader keeps a file from being replaced.
const LONG_WAIT: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(5);
/// The errors that another program's open handle causes.
const TRANSIENT: [WIN32_ERROR; 5] = [
    ERROR_ACCESS_DENIED,
    ERROR_SHARING_VIOLATION,
    ERROR_UNABLE_TO_MOVE_REPLACEMENT,
    ERROR_UNABLE_TO_MOVE_REPLACEMENT_2,
    ERROR_UNABLE_TO_REMOVE_REPLACED,
];

/// Tries again for a moment, while another program may be in the way.
fn patiently(attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    retry(MOMENT, attempt)
}

fn retry(patience: Duration, mut attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(error)
                if TRANSIENT.iter().any(|&it| has_code(&error, it))
                    && start.elapsed() < patience =>
            {
                std::thread::sleep(PAUSE)
            }
            outcome => return outcome,
        }
    }
}

fn in_plain_words(error: io::Error) -> io::Error {
    match has_code(&error, ERROR_SHARING_VIOLATION) {
        true => io::Error::new(error.kind(), "another program has it open; close it there"),
        false => error,
    }
}

pub(crate) fn open_to_revise(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path).map_err(in_plain_words)
}

/// Deletes a file, waiting a few seconds for a program that still holds it.
pub fn remove(path: &Path) -> io::Result<()> {
    retry(LONG_WAIT, || fs::remove_file(path))
}

/// The draft keeps its own access list, and takes nothing from what was there.
pub(crate) fn replace(mut draft: TempPath, destination: &Path) -> io::Result<()> {
    retry(LONG_WAIT, || fs::rename(&draft, destination)).map_err(in_plain_words)?;
    draft.disable_cleanup(true);
    Ok(())
}

/// The draft also takes the file's alternate streams, time of creation, compression and encryption.
/// False if both are still in their places: most programs that have a file open let others write it,
/// but not take its name.
pub(crate) fn take_place(draft: &Path, path: &Path, backup: &Path) -> io::Result<bool> {
    let names = [long_name(path)?, long_name(draft)?, long_name(backup)?];
    let [old, new, aside] = names.each_ref().map(|it| it.as_ptr());
    // Without a backup, a failure between its two steps would delete the old file.
    // SAFETY: the names end in zeros, and the other pointers are reserved.
    let attempt = || checked(unsafe { ReplaceFileW(old, new, aside, 0, null(), null()) });
    let is_replaced = swap(path, backup, attempt)?;
    // On some drives a deleted file keeps its name while it is open, and would pass for a backup.
    if is_replaced && patiently(|| fs::rename(backup, draft)).is_ok() && remove(draft).is_err() {
        // Under this name the caller marks it, and the next write deletes it.
        _ = fs::rename(draft, backup);
    }
    Ok(is_replaced)
}

/// `attempt` renames the file to `backup`, and then the draft to `path`.
fn swap(path: &Path, backup: &Path, attempt: impl Fn() -> io::Result<()>) -> io::Result<bool> {
    let is_half_done = || !path.exists() && backup.exists();
    let undo = || if is_half_done() { fs::rename(backup, path) } else { Ok(()) };
    match patiently(|| undo().and_then(|()| attempt())) {
        Ok(()) => Ok(true),
        Err(error) => patiently(undo).map(|()| false).map_err(|_| only_in_backup(&error, backup)),
    }
}

#[cfg(test)]
mod tests {
    use std::os::windows::fs::OpenOptionsExt;

    use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_READ, FILE_SHARE_WRITE};

    use super::*;
    use crate::files::{Draft, is_private};

    fn hold(path: &Path, sharing: u32) -> File {
        File::options().read(true).share_mode(sharing).open(path).unwrap()
    }

    #[test]
    fn a_file_that_is_open_is_revised_or_left_whole() {
        let place = tempfile::tempdir().unwrap();
        let path = place.path().join("k.cl");
        fs::write(&path, "the old text").unwrap();
        let revise_while_sharing = |sharing, text: &str| {
            let draft = Draft::revision(&path, text.as_bytes()).unwrap();
            let _held = hold(&path, sharing);
            draft.replace()
        };
        revise_while_sharing(FILE_SHARE_READ | FILE_SHARE_WRITE, "new").unwrap();
        let refusal = revise_while_sharing(FILE_SHARE_READ, "newer").unwrap_err();
        assert!(refusal.to_string().starts_with("another program has it open"));
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::read_dir(&place).unwrap().count(), 1);
    }

    #[test]
    fn a_private_draft_never_lands_in_a_file_that_others_can_read() {
        let place = tempfile::tempdir().unwrap();
        let path = place.path().join("a");
        fs::write(&path, "public").unwrap();
        let replace = || Draft::private(&path, b"secret").unwrap().replace();
        let held = hold(&path, FILE_SHARE_READ | FILE_SHARE_WRITE);
        replace().unwrap_err();
        assert!(!is_private(&path) && fs::read(&path).unwrap() == b"public");
        drop(held);
        replace().unwrap();
        assert!(is_private(&path) && fs::read(&path).unwrap() == b"secret");
    }

    #[test]
    fn each_failure_of_a_swap_leaves_the_old_file_under_its_name() {
        let place = tempfile::tempdir().unwrap();
        let (path, backup) = (place.path().join("a"), place.path().join("b"));
        fs::write(&path, "old").unwrap();
        for code in TRANSIENT.into_iter().chain([ERROR_DISK_FULL]) {
            let attempt = || {
                if code == ERROR_UNABLE_TO_MOVE_REPLACEMENT_2 {
                    fs::rename(&path, &backup).unwrap();
                }
                Err(io::Error::from_raw_os_error(code as i32))
            };
            assert!(!swap(&path, &backup, attempt).unwrap());
            assert!(fs::read(&path).unwrap() == b"old" && !backup.exists());
        }
    }

    #[test]
    fn a_swap_that_cannot_be_undone_names_the_backup() {
        let place = tempfile::tempdir().unwrap();
        let (path, backup) = (place.path().join("a"), place.path().join("b"));
        fs::write(&path, "old").unwrap();
        let held = std::cell::OnceCell::new();
        let attempt = || {
            fs::rename(&path, &backup).unwrap();
            held.set(hold(&backup, FILE_SHARE_READ)).unwrap();
            Err(io::Error::from_raw_os_error(ERROR_UNABLE_TO_MOVE_REPLACEMENT_2 as i32))
        };
        let error = swap(&path, &backup, attempt).unwrap_err().to_string();
        assert!(error.ends_with(&format!("its old content is in {}", backup.display())));
        assert_eq!(fs::read(&backup).unwrap(), b"old");
    }
}

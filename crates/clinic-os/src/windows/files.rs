//! Access lists, file numbers, and replacing what other programs have open.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::{Component, Path, PathBuf, Prefix};
use std::ptr::{null, null_mut};
use std::time::Duration;

use tempfile::{NamedTempFile, TempPath};
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, GENERIC_READ, GENERIC_WRITE,
};
use windows_sys::Win32::Storage::FileSystem::*;

use super::security::{Permissions, Private};
use super::{checked, owned, wide};
use crate::files::Access;

/// A virus scanner or an indexer holds a new file for a moment.
const PAUSES: [u64; 5] = [1, 4, 15, 60, 200];

pub(crate) fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Equal for the spellings that the file system takes for one.
pub(crate) fn folded(path: PathBuf) -> PathBuf {
    dunce::simplified(&path).to_string_lossy().to_uppercase().into()
}

/// The form of a path that may be longer than 260 characters. Its folder must exist.
pub(super) fn long_name(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    let long =
        path.parent().and_then(|folder| Some(folder.canonicalize().ok()?.join(path.file_name()?)));
    Ok(wide(long.unwrap_or(path)))
}

/// Also a folder.
fn open_with(path: &Path, rights: u32) -> io::Result<File> {
    File::options().access_mode(rights).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

pub(crate) fn numbers(path: &Path) -> io::Result<[u64; 2]> {
    numbers_of_open(&open_with(path, 0)?)
}

pub(crate) fn numbers_of_open(file: &File) -> io::Result<[u64; 2]> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the file is open.
    checked(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) })?;
    let index = u64::from(found.nFileIndexHigh) << 32 | u64::from(found.nFileIndexLow);
    Ok([found.dwVolumeSerialNumber.into(), index])
}

/// Whether the user may change a file, or make files in a folder.
pub fn is_writable(path: &Path) -> bool {
    open_with(path, FILE_WRITE_DATA).is_ok()
}

/// Whether a file's own permissions let only its owner read it.
pub fn is_private(path: &Path) -> bool {
    permissions(path).is_ok_and(|it| it.exclude_others())
}

/// Whether the user lacks the right to read and write a file. One that is missing is not denied.
pub fn is_denied(path: &Path) -> bool {
    open_with(path, GENERIC_READ | GENERIC_WRITE)
        .is_err_and(|it| it.kind() == io::ErrorKind::PermissionDenied)
}

pub(super) fn permissions(path: &Path) -> io::Result<Permissions> {
    Permissions::of(&open_with(path, READ_CONTROL)?)
}

pub(crate) fn is_own(path: &Path) -> bool {
    open_with(path, READ_CONTROL).is_ok_and(|file| is_own_file(&file))
}

pub(crate) fn is_own_file(file: &File) -> bool {
    Permissions::of(file).is_ok_and(|it| it.is_owner_trusted() && it.exclude_others())
}

/// For reading, and for setting its times.
pub(crate) fn open_to_touch(path: &Path) -> io::Result<File> {
    open_with(path, GENERIC_READ | FILE_WRITE_ATTRIBUTES)
}

/// Fails if the name is taken.
pub(crate) fn create(path: &Path, access: Access) -> io::Result<File> {
    let (name, private) = (long_name(path)?, Private::new()?);
    let attributes = match access {
        Access::Ordinary => null(),
        Access::Private => &private.attributes(),
    };
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the name ends in a zero, and the attributes outlast the call.
    let file = unsafe {
        let (name, normal) = (name.as_ptr(), FILE_ATTRIBUTE_NORMAL);
        owned(CreateFileW(name, GENERIC_WRITE, sharing, attributes, CREATE_NEW, normal, null_mut()))
    };
    file.map(File::from)
}

pub(crate) fn give_name(_: &File, _: &Path, _: Access) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

/// A drive such as FAT's has no permissions to copy.
pub(crate) fn copy_access(from: &Path, to: &NamedTempFile) -> io::Result<()> {
    from.metadata()?;
    _ = permissions(from).and_then(|it| it.apply_to(to.path()));
    Ok(())
}

/// Most programs that have a file open let others write it, but not take its name.
pub(crate) fn replace(draft: TempPath, destination: &Path) -> io::Result<()> {
    let mut pauses = PAUSES.into_iter();
    loop {
        match (fs::rename(&draft, destination), pauses.next()) {
            (Ok(()), _) => return draft.keep().map(drop).or(Ok(())),
            (Err(error), _) if !is_held(&error) => return Err(error),
            (_, Some(pause)) => std::thread::sleep(Duration::from_millis(pause)),
            (_, None) => return overwrite(draft, destination),
        }
    }
}

fn is_held(error: &io::Error) -> bool {
    [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION]
        .map(|it| Some(it as i32))
        .contains(&error.raw_os_error())
}

/// This is not atomic, so the draft stays until the file is whole.
fn overwrite(mut draft: TempPath, destination: &Path) -> io::Result<()> {
    let mut new = File::open(&draft)?;
    let mut old = File::options().write(true).open(destination).map_err(|error| {
        match error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32) {
            true => io::Error::new(error.kind(), "another program has it open; close it there"),
            false => error,
        }
    })?;
    let written = io::copy(&mut new, &mut old)
        .and_then(|_| old.stream_position())
        .and_then(|length| old.set_len(length))
        .and_then(|()| old.sync_all());
    drop(new);
    written.map_err(|error| {
        draft.disable_cleanup(true);
        io::Error::new(error.kind(), format!("{error}; its new content is in {}", draft.display()))
    })
}

/// Such as `NUL`, `CON` and `\\.\pipe\name`.
pub(crate) fn is_device(path: &Path) -> bool {
    std::path::absolute(path).is_ok_and(|path| match path.components().next() {
        // `\\.\C:\a` is a file.
        Some(Component::Prefix(prefix)) => {
            matches!(prefix.kind(), Prefix::DeviceNS(name) if !name.as_encoded_bytes().ends_with(b":"))
        }
        _ => false,
    })
}

pub(crate) fn standard_output() -> io::Result<File> {
    Ok(io::stdout().as_handle().try_clone_to_owned()?.into())
}

/// Without the buffer and the lock of [`io::stdin`].
pub fn standard_input() -> io::Result<File> {
    Ok(io::stdin().as_handle().try_clone_to_owned()?.into())
}

/// Only a pipe's maker chooses its size.
pub fn widen_pipe(_: &File) {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::{Content, Draft, Output, is_same_file, is_stream};

    #[test]
    fn a_file_that_is_open_is_replaced_or_left_whole() {
        let place = tempfile::tempdir().unwrap();
        let path = place.path().join("k.cl");
        fs::write(&path, "the old text").unwrap();
        let replace_while_sharing = |sharing, text: &str| {
            let _held = File::options().read(true).share_mode(sharing).open(&path).unwrap();
            Draft::revision(&path, text.as_bytes()).unwrap().replace()
        };
        replace_while_sharing(FILE_SHARE_READ | FILE_SHARE_WRITE, "new").unwrap();
        let refusal = replace_while_sharing(FILE_SHARE_READ, "newer").unwrap_err();
        assert!(refusal.to_string().starts_with("another program has it open"));
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::read_dir(&place).unwrap().count(), 1);
    }

    #[test]
    fn every_spelling_names_one_file_before_and_after_it_exists() {
        let place = tempfile::tempdir().unwrap();
        let at = |name: &str| place.path().join(name);
        for _ in 0..2 {
            assert!(
                [r"x\..\É.TXT", "./é.txt"].iter().all(|it| is_same_file(&at(it), &at("é.txt")))
            );
            assert!(!is_same_file(&at("e.txt"), &at("é.txt")));
            fs::write(at("é.txt"), "").unwrap();
        }
    }

    #[test]
    fn an_output_is_private_if_it_is_told_to_be_and_stays_so() {
        let place = tempfile::tempdir().unwrap();
        let path = place.path().join("report");
        let mut output = Output::create(&path, Content::Data).unwrap();
        output.make_private();
        output.finish("first").unwrap();
        Output::create(&path, Content::Data).unwrap().finish("second").unwrap();
        assert!(is_private(&path) && fs::read(&path).unwrap() == b"second");
        assert_eq!(
            ["NUL", r"\\.\pipe\a", "a"].map(|it| is_stream(it.as_ref())),
            [true, true, false]
        );
    }
}

//! Access lists, file numbers, and devices.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::{Component, Path, PathBuf, Prefix};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{ERROR_SHARING_VIOLATION, GENERIC_READ, GENERIC_WRITE};
use windows_sys::Win32::Storage::FileSystem::*;

pub use super::replacing::remove;
pub(crate) use super::replacing::{open_to_revise, replace, take_place};
use super::security::{Permissions, Private};
pub use super::wildcards::expand_wildcards;
use super::{checked, owned, wide};
use crate::files::Access;

pub(crate) fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// The path that Windows opens. It drops the dots and spaces that end a name, and `C:a` is in the working
/// folder of drive C.
pub(crate) fn normalized(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// Folds the case of a path, since the file system ignores case.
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

/// Opens a file or a folder.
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
    // Whoever makes a folder holds it for a moment. Rights are checked before sharing is.
    open_with(path, FILE_WRITE_DATA).err().is_none_or(|error| {
        error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32) && path.is_dir()
    })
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

/// Fails if the user lacks the right to delete or rename a file.
pub(super) fn check_deletable(path: &Path) -> io::Result<()> {
    match open_with(path, DELETE) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(error),
        _ => Ok(()),
    }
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

/// Waits until its names are on the disk.
pub(crate) fn flush_folder(folder: &Path) -> io::Result<()> {
    open_with(&Path::new(".").join(folder), FILE_WRITE_DATA)?.sync_all()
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
    use std::fs;

    use super::*;
    use crate::files::{Content, Output, is_same_file, is_stream};

    #[test]
    fn a_folder_that_is_held_is_still_writable() {
        let place = tempfile::tempdir().unwrap();
        let mut options = File::options();
        options.read(true).share_mode(FILE_SHARE_READ).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
        let _held = options.open(&place).unwrap();
        assert!(is_writable(place.path()) && !is_writable(&place.path().join("missing")));
    }

    #[test]
    fn every_spelling_names_one_file_before_and_after_it_exists() {
        let place = tempfile::tempdir().unwrap();
        let at = |name: &str| place.path().join(name);
        for _ in 0..2 {
            assert!(
                [r"x\..\É.TXT", "./é.txt", "é.txt.", "é.txt "]
                    .iter()
                    .all(|it| is_same_file(&at(it), &at("é.txt")))
            );
            assert!(!is_same_file(&at("e.txt"), &at("é.txt")));
            fs::write(at("é.txt"), "").unwrap();
        }
    }

    #[test]
    fn no_spelling_of_a_source_can_be_an_output() {
        let place = tempfile::tempdir().unwrap();
        fs::write(place.path().join("k.cl"), "kernel").unwrap();
        for name in ["k.cl.", "k.cl ", "K.CL. ."] {
            let refusal = Content::Data.check(&place.path().join(name)).unwrap_err();
            assert_eq!(refusal.to_string(), "it is a source file");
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

//! Modes, inodes, and descriptors.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, access, linkat};
use rustix::io::Errno;
use tempfile::TempPath;

use crate::files::Access;

const PRIVATE: u32 = 0o600;

pub(crate) fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The system takes each name as it is written.
pub(crate) fn normalized(path: &Path) -> PathBuf {
    path.to_owned()
}

/// Folds the case of a path if the file system ignores case.
pub(crate) fn folded(path: PathBuf) -> PathBuf {
    path
}

pub(crate) fn numbers(path: &Path) -> io::Result<[u64; 2]> {
    path.metadata().map(|found| [found.dev(), found.ino()])
}

pub(crate) fn numbers_of_open(file: &File) -> io::Result<[u64; 2]> {
    file.metadata().map(|found| [found.dev(), found.ino()])
}

/// Whether the user may change a file, or make files in a folder.
pub fn is_writable(path: &Path) -> bool {
    use rustix::fs::Access;
    let entering = if path.is_dir() { Access::EXEC_OK } else { Access::empty() };
    access(path, Access::WRITE_OK | entering).is_ok()
}

/// Whether a file's own permissions let only its owner read it.
pub fn is_private(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.mode() & 0o044 == 0)
}

/// Whether the user lacks the right to read and write a file. One that is missing is not denied.
pub fn is_denied(path: &Path) -> bool {
    use rustix::fs::Access;
    access(path, Access::READ_OK | Access::WRITE_OK) == Err(Errno::ACCESS)
}

pub(crate) fn is_own(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| is_owned_and_closed(&found))
}

pub(crate) fn is_own_file(file: &File) -> bool {
    file.metadata().is_ok_and(|found| is_owned_and_closed(&found))
}

pub(super) fn is_owned_and_closed(found: &Metadata) -> bool {
    found.uid() == user() && !has(found, Mode::RWXG | Mode::RWXO)
}

pub(super) fn has(found: &Metadata, any: Mode) -> bool {
    Mode::from_bits_truncate(found.mode() as _).intersects(any)
}

pub(super) fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// For reading, and for setting its times.
pub(crate) fn open_to_touch(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Fails if the name is taken.
pub(crate) fn create(path: &Path, access: Access) -> io::Result<File> {
    let mode = match access {
        Access::Ordinary => 0o666,
        Access::Private => PRIVATE,
    };
    File::options().write(true).create_new(true).mode(mode).open(path)
}

/// Links an unnamed temporary file into a folder.
pub(crate) fn give_name(file: &File, name: &Path, access: Access) -> io::Result<File> {
    if let Access::Private = access {
        file.set_permissions(PermissionsExt::from_mode(PRIVATE))?;
    }
    let unnamed = format!("/proc/self/fd/{}", file.as_raw_fd());
    linkat(CWD, &unnamed, CWD, name, AtFlags::SYMLINK_FOLLOW)?;
    file.try_clone()
}

pub(crate) fn open_to_revise(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

pub(crate) fn replace(draft: TempPath, destination: &Path) -> io::Result<()> {
    Ok(draft.persist(destination)?)
}

/// False if both are still in their places, as when the file is a mount point. It needs no backup.
pub(crate) fn take_place(draft: &Path, path: &Path, _backup: &Path) -> io::Result<bool> {
    Ok(std::fs::rename(draft, path).is_ok())
}

/// Deletes a file. Only Windows has to wait for a program that still holds it.
pub fn remove(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path)
}

/// Waits until its names are on the disk.
pub(crate) fn flush_folder(folder: &Path) -> io::Result<()> {
    File::open(Path::new(".").join(folder))?.sync_all()
}

/// The shell has done it.
pub fn expand_wildcards(pattern: &Path) -> io::Result<Vec<PathBuf>> {
    Ok(vec![pattern.to_owned()])
}

pub(crate) fn is_device(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|it| path.starts_with(it))
        || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

pub(crate) fn standard_output() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// Without the buffer and the lock of [`io::stdin`].
pub fn standard_input() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// If `file` is a pipe, lets it hold more. The usual 64 KiB would wake both its ends fifty times for
/// one frame of video.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn widen_pipe(file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(file, 1 << 20);
}

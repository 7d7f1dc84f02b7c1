//! What the user may do with a file, found without opening it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Access, access};
use rustix::io::Errno;

/// Whether the user may change a file, or make files in a folder.
pub fn is_writable(path: &Path) -> bool {
    let entering = if path.is_dir() { Access::EXEC_OK } else { Access::empty() };
    access(path, Access::WRITE_OK | entering).is_ok()
}

/// Whether a file's own permissions let only its owner read it.
pub fn is_private(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.mode() & 0o044 == 0)
}

/// Whether the user lacks the right to read and write a file. One that is missing is not denied.
pub fn is_denied(path: &Path) -> bool {
    access(path, Access::READ_OK | Access::WRITE_OK) == Err(Errno::ACCESS)
}

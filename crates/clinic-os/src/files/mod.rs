//! Files: which file a path names, who may use it, and writing one without losing what was there.

mod draft;
mod identity;
mod output;
mod revision;

use std::fs::File;
use std::io;
use std::path::Path;

pub use self::draft::Draft;
pub use self::identity::{Identity, is_same_file, resolve};
pub use self::output::{Content, Output};
#[cfg(windows)]
pub(crate) use self::revision::only_in_backup;
pub use self::revision::{backup_of, check_not_backup};
use crate::sys;
pub use crate::sys::files::{
    is_denied, is_private, is_writable, remove, standard_input, widen_pipe,
};

/// Who may use a new file.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    /// As for any new file in its folder.
    Ordinary,
    Private,
}

/// An open descriptor, a named pipe or a device, which are written in place.
pub fn is_stream(path: &Path) -> bool {
    path == "-" || sys::files::is_device(path)
}

/// Opens a file to add to its end, as several processes may at once. A new one is for its owner alone.
pub fn open_log(path: &Path) -> io::Result<File> {
    match sys::files::create(path, Access::Private) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        created => drop(created),
    }
    File::options().append(true).open(path)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

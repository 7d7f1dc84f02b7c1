//! Where a user's files are kept between runs, and keeping others out of them.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub use tempfile::TempDir;

use crate::sys;
pub use crate::sys::folders::{make_for_code, make_missing_private, make_private, spare};

/// The kinds of a user's files. On Linux each has the XDG specification's folder. On Windows all but
/// the last are in `%LOCALAPPDATA%`.
#[derive(Clone, Copy)]
pub enum Base {
    Cache,
    Data,
    State,
    Runtime,
}

/// The environment variables that name the folders for the cache and for temporary files.
pub const CACHE_VARIABLE: &str = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" };
pub const TEMPORARY_VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

/// A path to a folder that a driver's compiler accepts after `-I`. It is valid until this is dropped.
pub struct IncludePath {
    pub path: PathBuf,
    _scratch: Option<TempDir>,
}

impl IncludePath {
    pub fn to(folder: &Path) -> io::Result<Self> {
        sys::folders::for_compilers(folder).map(|(path, _scratch)| Self { path, _scratch })
    }
}

/// A new private folder, which is removed when it is dropped.
pub fn temporary_in(parent: &Path) -> io::Result<TempDir> {
    sys::folders::temporary(
        tempfile::Builder::new().prefix("clinic-"),
        &std::path::absolute(parent)?,
    )
}

/// Whether a file or a folder is the user's, closed to everyone else, and no link.
pub fn is_private(path: &Path) -> bool {
    !path.is_symlink() && sys::files::is_own(path)
}

/// Opens a file for which [`is_private`] holds. The open file is checked, so it cannot be swapped in
/// between.
pub fn open_private(path: &Path) -> Option<File> {
    path.symlink_metadata().ok().filter(|it| it.is_file())?;
    sys::files::open_to_touch(path).ok().filter(sys::files::is_own_file)
}

/// Whether a folder holds other people's code or a build's output, by the marks that tools leave there.
pub fn is_foreign(folder: &Path) -> bool {
    folder.ends_with("node_modules")
        || ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"].iter().any(|it| folder.join(it).exists())
}

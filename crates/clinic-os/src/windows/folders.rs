//! `%LOCALAPPDATA%`, and folders that keep others out.

use std::path::{Path, PathBuf};
use std::{env, io};

use tempfile::TempDir;
use windows_sys::Win32::Storage::FileSystem::CreateDirectoryW;

use super::checked;
use super::files::{is_writable, long_name, permissions};
use super::security::Private;
use crate::folders::{Base, CACHE_VARIABLE};

impl Base {
    pub fn path(self) -> Option<PathBuf> {
        let local = env::var_os(CACHE_VARIABLE).map(PathBuf::from);
        local.filter(|path| path.is_absolute() && !matches!(self, Self::Runtime))
    }
}

/// It is still empty when it is closed to others. A drive such as FAT's has no permissions to set.
pub(crate) fn temporary(builder: &mut tempfile::Builder, parent: &Path) -> io::Result<TempDir> {
    let folder = builder.tempdir_in(parent)?;
    _ = Private::new()?.apply_to(folder.path());
    Ok(folder)
}

/// The folder's own path, since the drivers of Windows take any path in quotes.
pub(crate) fn for_compilers(folder: &Path) -> io::Result<(PathBuf, Option<TempDir>)> {
    Ok((folder.to_owned(), None))
}

/// Makes what is missing of `folder`, for its owner alone. One that exists keeps its permissions.
pub fn make_missing_private(folder: &Path) -> io::Result<()> {
    let (folder, private) = (std::path::absolute(folder)?, Private::new()?);
    let missing = Vec::from_iter(folder.ancestors().take_while(|it| !it.is_dir()));
    missing.into_iter().rev().try_for_each(|folder| {
        // SAFETY: the name ends in a zero, and the attributes outlast the call.
        let made = unsafe { CreateDirectoryW(long_name(folder)?.as_ptr(), &private.attributes()) };
        // Another process may have been quicker.
        checked(made).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
    })
}

/// Makes `folder`, or closes it to others if it exists. Fails unless the user can write there.
pub fn make_private(folder: &Path) -> io::Result<()> {
    make_missing_private(folder)?;
    let found = permissions(folder)?;
    if !found.is_owner_trusted() {
        return Err(io::Error::other("the folder is another user's"));
    }
    if !found.exclude_others() {
        Private::new()?.apply_to(folder)?;
    }
    if is_writable(folder) { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// Makes a private folder that code is loaded from. Returns its path without links, which could be changed.
pub fn make_for_code(folder: &Path) -> io::Result<PathBuf> {
    make_private(folder)?;
    dunce::canonicalize(folder)
}

/// The user's folder among the temporary files, for what a read-only home cannot hold.
pub fn spare() -> io::Result<PathBuf> {
    make_for_code(&env::temp_dir().join("clinic"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::folders::is_private;

    #[test]
    fn a_folder_is_made_private_with_those_above_it() {
        let place = tempfile::tempdir().unwrap();
        let folder = place.path().join("é Ж/b");
        make_private(&folder).unwrap();
        assert!(is_private(&folder) && is_private(&place.path().join("é Ж")));
    }
}

//! The XDG specification's folders, and modes that keep others out.

use std::env;
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, Mode, access};
use tempfile::TempDir;

use super::files::{has, is_owned_and_closed, user};
use crate::folders::Base;

const PRIVATE: u32 = 0o700;

impl Base {
    pub fn path(self) -> Option<PathBuf> {
        let (variable, in_home) = match self {
            Self::Cache => ("XDG_CACHE_HOME", Some(".cache")),
            Self::Data => ("XDG_DATA_HOME", Some(".local/share")),
            Self::State => ("XDG_STATE_HOME", Some(".local/state")),
            Self::Runtime => ("XDG_RUNTIME_DIR", None),
        };
        let named = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        named(variable).or_else(|| Some(named("HOME")?.join(in_home?)))
    }
}

pub(crate) fn temporary(builder: &mut tempfile::Builder, parent: &Path) -> io::Result<TempDir> {
    builder.permissions(private()).tempdir_in(parent)
}

fn private() -> Permissions {
    Permissions::from_mode(PRIVATE)
}

/// A symbolic link in a temporary folder, since Linux's drivers cannot take a path with a space.
pub(crate) fn for_compilers(folder: &Path) -> io::Result<(PathBuf, Option<TempDir>)> {
    let scratch = crate::folders::temporary_in(&env::temp_dir())?;
    let link = scratch.path().join("beside");
    std::os::unix::fs::symlink(std::path::absolute(folder)?, &link)?;
    Ok((link, Some(scratch)))
}

/// Makes what is missing of `folder`, for its owner alone. One that exists keeps its permissions.
pub fn make_missing_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE).create(folder)
}

/// Makes `folder`, or closes it to others if it exists. Fails unless the user can write there.
pub fn make_private(folder: &Path) -> io::Result<()> {
    // Under `sudo` the home may be another user's, who could not remove what root made in it.
    let nearest = folder.ancestors().find_map(|existing| fs::metadata(existing).ok());
    if !nearest.is_some_and(|found| found.uid() == user() || has(&found, Mode::SVTX)) {
        return Err(io::Error::other("the folder is another user's"));
    }
    make_missing_private(folder)?;
    let found = fs::metadata(folder)?;
    if found.uid() != user() {
        return Err(io::Error::other("the folder is another user's"));
    }
    if has(&found, Mode::RWXG | Mode::RWXO) {
        fs::set_permissions(folder, private())?;
    }
    Ok(access(folder, Access::WRITE_OK | Access::EXEC_OK)?)
}

/// Makes a private folder that code is loaded from, so nobody else may be able to swap it for
/// another. Returns its path without links, which could be changed.
pub fn make_for_code(folder: &Path) -> io::Result<PathBuf> {
    make_private(folder)?;
    let folder = folder.canonicalize()?;
    for above in folder.ancestors() {
        let found = fs::symlink_metadata(above)?;
        // Where each user has a group of their own, the usual umask lets that group write.
        let others = if found.gid() == user() { Mode::WOTH } else { Mode::WOTH | Mode::WGRP };
        let is_open = has(&found, others) && !has(&found, Mode::SVTX);
        if is_open || !is_trusted(found.uid()) {
            return Err(io::Error::other(format!("others can change {}", above.display())));
        }
    }
    Ok(folder)
}

/// The user's folder among the temporary files, for what a read-only home cannot hold.
pub fn spare() -> io::Result<PathBuf> {
    spare_in(&env::temp_dir())
}

/// Anyone can guess the name, so a link, or a folder that was ever open to others, will not do.
fn spare_in(temporary: &Path) -> io::Result<PathBuf> {
    let folder = temporary.join(format!("clinic-{}", user()));
    let made = DirBuilder::new().mode(PRIVATE).create(&folder);
    let found = folder.symlink_metadata().map_err(|error| made.err().unwrap_or(error))?;
    if !found.is_dir() || !is_owned_and_closed(&found) {
        return Err(io::Error::other(format!("{} is not private to you", folder.display())));
    }
    Ok(folder)
}

/// In a container without privileges, the host's root appears as another user, who owns `/`.
fn is_trusted(owner: u32) -> bool {
    [0, user()].contains(&owner) || fs::metadata("/").is_ok_and(|root| root.uid() == owner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::folders::is_private;

    fn set_mode(path: &Path, mode: u32) {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }

    #[test]
    fn a_folder_is_made_private_or_closed() {
        let place = tempfile::tempdir().unwrap();
        let folder = place.path().join("a/b");
        make_private(&folder).unwrap();
        assert!(is_private(&place.path().join("a")));
        set_mode(&folder, 0o775);
        make_private(&folder).unwrap();
        assert!(is_private(&folder));
    }

    #[test]
    fn code_is_not_kept_where_others_can_rename() {
        let place = tempfile::tempdir().unwrap();
        let folder = place.path().join("a/b");
        set_mode(place.path(), 0o777);
        assert!(make_for_code(&folder).unwrap_err().to_string().starts_with("others can change"));
        set_mode(place.path(), 0o1777);
        assert_eq!(make_for_code(&folder).unwrap(), folder.canonicalize().unwrap());
    }

    #[test]
    fn the_spare_folder_is_neither_open_nor_a_link() {
        let place = tempfile::tempdir().unwrap();
        let spare = spare_in(place.path()).unwrap();
        assert_eq!(spare_in(place.path()).unwrap(), spare);

        let moved = place.path().join("moved");
        fs::rename(&spare, &moved).unwrap();
        std::os::unix::fs::symlink(&moved, &spare).unwrap();
        assert!(spare_in(place.path()).is_err());

        fs::remove_file(&spare).unwrap();
        fs::rename(&moved, &spare).unwrap();
        set_mode(&spare, 0o777);
        assert!(spare_in(place.path()).is_err());
    }
}

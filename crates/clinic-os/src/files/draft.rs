//! Atomic replacement: a file is written beside its destination, and then renamed.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::folder_of;

/// A whole file that has yet to get its name. It is removed if it is dropped. It is closed, so there
/// can be more drafts than a process may have open files.
pub struct Draft {
    written: TempPath,
    destination: PathBuf,
}

impl Draft {
    /// For its owner alone. It is not flushed to the disk, which suits what can be made again.
    pub fn private(destination: &Path, bytes: &[u8]) -> io::Result<Self> {
        Ok(Self::close(write_beside(destination, bytes, 0o600)?, destination))
    }

    /// With the permissions of any new file, and flushed.
    pub fn ordinary(destination: &Path, bytes: &[u8]) -> io::Result<Self> {
        let file = write_beside(destination, bytes, 0o666)?;
        file.as_file().sync_data()?;
        Ok(Self::close(file, destination))
    }

    /// With the owner and permissions of the file that it will replace, and flushed.
    pub fn revision(destination: &Path, bytes: &[u8]) -> io::Result<Self> {
        let (old, file) = (destination.metadata()?, write_beside(destination, bytes, 0o600)?);
        // Only root can give a file away, and only root needs to.
        _ = fchown(&file, Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
        file.as_file().sync_all()?;
        Ok(Self::close(file, destination))
    }

    fn close(file: NamedTempFile, destination: &Path) -> Self {
        Self { written: file.into_temp_path(), destination: destination.to_owned() }
    }

    /// Takes the place of whatever has the destination's name, even of a link.
    pub fn replace(self) -> io::Result<()> {
        Ok(self.written.persist(self.destination)?)
    }

    /// Fails with [`io::ErrorKind::AlreadyExists`] if the destination's name is taken.
    pub fn create(self) -> io::Result<()> {
        // A link cannot replace a file, as a renaming can. Some file systems have no links.
        match fs::hard_link(&self.written, &self.destination) {
            Err(_) if self.destination.symlink_metadata().is_err() => self.replace(),
            Err(_) => Err(io::ErrorKind::AlreadyExists.into()),
            Ok(()) => Ok(()),
        }
    }
}

fn write_beside(destination: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut file = (tempfile::Builder::new().prefix(".clinic-"))
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder_of(destination))?;
    file.write_all(bytes)?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_appears_whole_or_leaves_nothing() {
        let place = tempfile::tempdir().unwrap();
        let path = place.path().join("a");
        let state =
            || (fs::read_to_string(&path).unwrap(), path.metadata().unwrap().mode() & 0o777);
        Draft::private(&path, b"first").unwrap().create().unwrap();
        let taken = Draft::private(&path, b"second").unwrap().create().unwrap_err();
        drop(Draft::ordinary(&path, b"dropped").unwrap());
        assert_eq!(
            (taken.kind(), state()),
            (io::ErrorKind::AlreadyExists, ("first".into(), 0o600))
        );

        fs::set_permissions(&path, Permissions::from_mode(0o751)).unwrap();
        Draft::revision(&path, b"third").unwrap().replace().unwrap();
        assert_eq!(state(), ("third".into(), 0o751));
        assert_eq!(fs::read_dir(&place).unwrap().count(), 1);
    }
}

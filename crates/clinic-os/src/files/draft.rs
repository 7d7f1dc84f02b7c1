//! Atomic replacement: a file is written beside its destination, and then renamed.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::{Access, folder_of, revision};
use crate::sys;

/// A complete temporary file that has yet to be renamed. It is removed if it is dropped. It is kept closed,
/// so there can be more drafts than a process may have open files.
pub struct Draft {
    written: TempPath,
    destination: PathBuf,
    role: Role,
}

enum Role {
    /// It inherits no metadata from a file that it replaces.
    New,
    /// `is_alike` if it has been given the owner, permissions and attributes of that file.
    Revision { is_alike: bool },
}

impl Draft {
    /// For its owner alone. It is not flushed to the disk, which suits what can be made again.
    pub fn private(destination: &Path, bytes: &[u8]) -> io::Result<Self> {
        Ok(Self::close(write_beside(destination, bytes, Access::Private)?, destination))
    }

    /// With the permissions of any new file, and flushed.
    pub fn ordinary(destination: &Path, bytes: &[u8]) -> io::Result<Self> {
        let file = write_beside(destination, bytes, Access::Ordinary)?;
        file.as_file().sync_data()?;
        Ok(Self::close(file, destination))
    }

    /// New content for a file that the user may write, which keeps its owner, permissions, attributes
    /// and alternate streams. It is flushed.
    pub fn revision(destination: &Path, bytes: &[u8]) -> io::Result<Self> {
        Self::revise_with(write_beside(destination, bytes, Access::Private)?, destination)
    }

    /// `file` must be private.
    pub(super) fn revise_with(file: NamedTempFile, destination: &Path) -> io::Result<Self> {
        revision::check(destination)?;
        let is_alike = sys::metadata::copy(destination, &file).is_ok();
        file.as_file().sync_all()?;
        Ok(Self { role: Role::Revision { is_alike }, ..Self::close(file, destination) })
    }

    /// Waits until it is on the disk.
    pub fn flushed(self) -> io::Result<Self> {
        fs::File::options().write(true).open(&self.written)?.sync_data().map(|()| self)
    }

    pub(super) fn close(file: NamedTempFile, destination: &Path) -> Self {
        Self {
            written: file.into_temp_path(),
            destination: destination.to_owned(),
            role: Role::New,
        }
    }

    /// Takes the place of whatever has the destination's name, even of a link.
    pub fn replace(self) -> io::Result<()> {
        match self.role {
            Role::New => sys::files::replace(self.written, &self.destination),
            Role::Revision { is_alike } => {
                revision::apply(self.written, &self.destination, is_alike)
            }
        }
    }

    /// Fails with [`io::ErrorKind::AlreadyExists`] if the destination's name is taken.
    pub fn create(self) -> io::Result<()> {
        // Unlike a rename, a hard link fails if the name is taken. Some file systems have no hard links.
        match fs::hard_link(&self.written, &self.destination) {
            Err(_) if self.destination.symlink_metadata().is_err() => self.replace(),
            Err(_) => Err(io::ErrorKind::AlreadyExists.into()),
            Ok(()) => Ok(()),
        }
    }
}

fn write_beside(destination: &Path, bytes: &[u8], access: Access) -> io::Result<NamedTempFile> {
    let mut file = beside(destination, |name| sys::files::create(name, access))?;
    file.write_all(bytes)?;
    Ok(file)
}

/// `create` must fail if its name is taken.
pub(super) fn beside(
    destination: &Path,
    create: impl FnMut(&Path) -> io::Result<fs::File>,
) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".clinic-").make_in(folder_of(destination), create)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::folders::is_private;

    #[test]
    fn a_draft_appears_whole_or_leaves_nothing() {
        let place = tempfile::tempdir().unwrap();
        let path = place.path().join("a");
        let state = || (fs::read_to_string(&path).unwrap(), is_private(&path));
        Draft::private(&path, b"first").unwrap().create().unwrap();
        let taken = Draft::private(&path, b"second").unwrap().create().unwrap_err();
        drop(Draft::ordinary(&path, b"dropped").unwrap());
        assert_eq!((taken.kind(), state()), (io::ErrorKind::AlreadyExists, ("first".into(), true)));

        let reader = fs::File::open(&path).unwrap();
        for text in ["third", "fourth"] {
            Draft::revision(&path, text.as_bytes()).unwrap().replace().unwrap();
            assert_eq!(state(), (text.into(), true));
        }
        assert_eq!(io::read_to_string(reader).unwrap(), "first");
        assert_eq!(fs::read_dir(&place).unwrap().count(), 1);
    }
}

//! What a file has besides its content: owner, mode, access list and extended attributes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use rustix::io::Errno;
use tempfile::NamedTempFile;
use xattr::FileExt;

/// Attributes that describe the old content. The kernel drops or renews them when a file is written.
const OF_CONTENT: [&str; 3] = ["security.capability", "security.evm", "security.ima"];

/// Fails unless `to` gets all of it. The owner comes first, so that the permissions never open `to`
/// to the wrong group.
pub(crate) fn copy(from: &Path, to: &NamedTempFile) -> io::Result<()> {
    let (from, to) = (File::open(from)?, to.as_file());
    let (old, new) = (from.metadata()?, to.metadata()?);
    if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
        fchown(to, Some(old.uid()), Some(old.gid()))?;
    }
    let (wanted, present) = (attributes(&from)?, attributes(to)?);
    // Such as an access list from the folder's default.
    for name in present.keys().filter(|name| !wanted.contains_key(*name)) {
        to.remove_xattr(name)?;
    }
    for (name, value) in wanted.iter().filter(|(name, value)| present.get(*name) != Some(value)) {
        to.set_xattr(name, value)?;
    }
    #[cfg(target_os = "macos")]
    copy_access_list(&from, to)?;
    // A drive such as FAT's gives all files one mode, and refuses to set it.
    if to.metadata()?.mode() == old.mode() { Ok(()) } else { to.set_permissions(old.permissions()) }
}

/// On Linux the access list is one of them.
fn attributes(file: &File) -> io::Result<BTreeMap<OsString, Vec<u8>>> {
    let names = match file.list_xattr() {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::NOTSUP) => Vec::new(),
        listed => Vec::from_iter(listed?),
    };
    let names = names.into_iter().filter(|name| OF_CONTENT.iter().all(|it| name != it));
    names.map(|name| file.get_xattr(&name).map(|it| (name, it.unwrap_or_default()))).collect()
}

#[cfg(target_os = "macos")]
fn copy_access_list(from: &File, to: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    let (from, to) = (from.as_raw_fd(), to.as_raw_fd());
    // SAFETY: both files are open, and the state is optional.
    match unsafe { libc::fcopyfile(from, to, std::ptr::null_mut(), libc::COPYFILE_ACL) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, chown};

    use super::*;
    use crate::files::{Content, Draft, Output};

    const ACCESS_LIST: &str = "system.posix_acl_access";

    /// `user::rw-, user:4242:rw-, group::---, mask::rw-, other::---`, as Linux stores it.
    fn list_for_a_colleague() -> Vec<u8> {
        let entries = [(1, 6, !0), (2, 6, 4242), (4, 0, !0), (0x10, 6, !0), (0x20, 0, !0)];
        let words = entries.map(|(tag, rights, id): (u32, u32, u32)| [tag | rights << 16, id]);
        Vec::from_iter([&[2], words.as_flattened()].concat().into_iter().flat_map(u32::to_le_bytes))
    }

    /// In one step, as a revision and as an output.
    fn assert_survives_replacing(path: &Path) {
        let state = || {
            let (file, found) = (File::open(path).unwrap(), path.metadata().unwrap());
            ((found.uid(), found.gid(), found.mode(), attributes(&file).unwrap()), found.ino())
        };
        let before = state();
        Draft::revision(path, b"revised").unwrap().replace().unwrap();
        let revised = state();
        Output::create(path, Content::Data).unwrap().finish("output").unwrap();
        assert_eq!([&revised.0, &state().0], [&before.0; 2]);
        assert!(before.1 != revised.1 && fs::read(path).unwrap() == b"output");
    }

    #[test]
    fn the_owner_the_access_list_and_the_attributes_survive() {
        let file = NamedTempFile::new().unwrap();
        xattr::set(&file, "user.origin", b"a colleague").unwrap();
        xattr::set(&file, ACCESS_LIST, &list_for_a_colleague()).unwrap();
        // For anyone but root, the owner that must survive is the user.
        _ = chown(&file, Some(4243), Some(4244));
        assert_survives_replacing(file.path());
        assert_eq!(xattr::get(&file, ACCESS_LIST).unwrap(), Some(list_for_a_colleague()));
        assert_eq!(xattr::get(&file, "user.origin").unwrap().unwrap(), b"a colleague");
    }

    #[test]
    fn the_mode_survives_and_the_folders_default_list_is_not_added() {
        let place = tempfile::tempdir().unwrap();
        let path = place.path().join("a");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, PermissionsExt::from_mode(0o751)).unwrap();
        xattr::set(&place, "system.posix_acl_default", &list_for_a_colleague()).unwrap();
        assert_survives_replacing(&path);
        assert_eq!(xattr::get(&path, ACCESS_LIST).unwrap(), None);
    }
}

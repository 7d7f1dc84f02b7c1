//! A folder of `.icd` files that a loader meets in a given order.
//!
//! Loaders take a folder's files as the file system lists them, and that decides the order of platforms. No
//! name or order of creation is sure to give a certain listing. So the files are first made empty, and then
//! filled in the order in which they turn out to be listed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use clinic_os::folders;

use crate::vendors::registered_in;
use crate::{Registration, Vendors};

/// Makes such a folder in `parent`, or finds it there. It appears whole, and is never changed.
pub fn mirror(registrations: &[Registration], parent: &Path) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    registrations.hash(&mut hasher);
    let folder = parent.join(format!("vendors-{:016x}", hasher.finish()));
    let is_intact = || Vendors::Folder(folder.clone()).registrations() == registrations;
    if is_intact() {
        return Ok(folder);
    }
    let draft = folders::temporary_in(parent)?;
    for number in 0..registrations.len() {
        fs::write(draft.path().join(format!("{number}.icd")), "")?;
    }
    for (file, Registration(text)) in registered_in(draft.path()).iter().zip(registrations) {
        fs::write(file, text)?;
    }
    // The name is taken if another run was quicker, or if a copy of the folder has lost its order.
    if fs::rename(&draft, &folder).is_err() && !is_intact() {
        fs::remove_dir_all(&folder)?;
        fs::rename(&draft, &folder)?;
    }
    if is_intact() { Ok(folder) } else { Err(io::Error::other("its listings keep no order")) }
}

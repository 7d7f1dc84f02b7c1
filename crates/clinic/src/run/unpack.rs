//! Writes the layer, which is part of this program, to where a loader can load it.

use std::fs::{self, DirBuilder, Permissions};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use rustix::fs::StatVfsMountFlags;

const LAYER: &[u8] = include_bytes!(env!("CLINIC_LAYER"));
const PREFIX: &str = "libclinic-layer-";
const PRIVATE: u32 = 0o700;

pub(super) fn private() -> Permissions {
    Permissions::from_mode(PRIVATE)
}

pub(super) fn is_layer(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

/// The user's cache comes first, because a process that outlives the launcher still needs the file.
pub(super) fn layer(temporary: &Path) -> anyhow::Result<PathBuf> {
    let variable =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let mut lasting = cache.into_iter().chain(variable("XDG_RUNTIME_DIR"));
    lasting
        .find_map(|folder| write_to(&folder.join("clinic/layer")).ok())
        .map_or_else(|| write_to(temporary), Ok)
        .with_context(|| {
            format!(
                "cannot unpack the layer in {}; set XDG_CACHE_HOME to a folder of your own",
                temporary.display()
            )
        })
}

fn write_to(folder: &Path) -> io::Result<PathBuf> {
    if folder.as_os_str().as_encoded_bytes().contains(&b':') {
        return Err(io::Error::other("loaders cannot read a path with a `:`"));
    }
    // Under `sudo`, the home may be another user's.
    let owner = folder
        .ancestors()
        .find_map(|existing| fs::metadata(existing).ok())
        .map(|metadata| metadata.uid());
    if owner != Some(rustix::process::geteuid().as_raw()) {
        return Err(io::Error::other("the folder is another user's"));
    }
    DirBuilder::new().recursive(true).mode(PRIVATE).create(folder)?;
    fs::set_permissions(folder, private())?;
    if rustix::fs::statvfs(folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        return Err(io::Error::other("the file system is mounted `noexec`"));
    }
    let mut hasher = DefaultHasher::new();
    hasher.write(LAYER);
    let path = folder.join(format!("{PREFIX}{:016x}.so", hasher.finish()));
    if !fs::read(&path).is_ok_and(|present| present == LAYER) {
        // Renamed into place, so that a run beside this one never loads half a file.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(LAYER)?;
        file.persist(&path)?;
    }
    Ok(path)
}

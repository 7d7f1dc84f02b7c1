//! Writes the layer to where a loader can load it.

use std::env::{self, consts::DLL_SUFFIX};
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clinic_os::files::Draft;
use clinic_os::folders::{self, Base};
use clinic_os::library;

const PREFIX: &str = "libclinic-layer-";

pub(super) fn is_layer(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

/// The user's cache comes first, because a process that outlives the launcher still needs the file.
pub(super) fn layer(temporary: &Path) -> anyhow::Result<PathBuf> {
    let layer = super::library::bytes()?;
    let write_to = |folder: &Path| write(&layer, folder);
    let mut lasting = [Base::Cache, Base::Runtime].into_iter().filter_map(Base::path);
    lasting
        .find_map(|base| write_to(&folders::make_for_code(&base.join("clinic/layer")).ok()?).ok())
        .map_or_else(|| write_to(temporary), Ok)
        .with_context(|| {
            format!(
                "cannot unpack the layer in {}; set XDG_CACHE_HOME to a folder of your own",
                temporary.display()
            )
        })
}

fn write(layer: &[u8], folder: &Path) -> io::Result<PathBuf> {
    library::check_folder(folder)?;
    // Loaders read the path from a list.
    env::join_paths([folder]).map_err(io::Error::other)?;
    let mut hasher = DefaultHasher::new();
    hasher.write(layer);
    let path = folder.join(format!("{PREFIX}{:016x}{DLL_SUFFIX}", hasher.finish()));
    if !is_intact(layer, &path) {
        // Renamed into place, so that a run beside this one never loads half a file.
        Draft::private(&path, layer)?.replace()?;
    }
    Ok(path)
}

/// A link, or a file that others can write, could change after it is compared.
fn is_intact(layer: &[u8], path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file() && folders::is_private(&found))
        && fs::read(path).is_ok_and(|present| present == layer)
}

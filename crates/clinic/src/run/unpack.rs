//! Writes the layer to where a loader can load it.

use std::env::{self, consts::DLL_SUFFIX};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Context;
use clinic_os::files::Draft;
use clinic_os::folders::{self, Base};
use clinic_os::library;

use super::library::Library;

const PREFIX: &str = "libclinic-layer-";
/// The time of modification that a copy gets once it is whole on the disk. Any later write changes that,
/// so a run need not read the copy to trust it.
const STAMP: Duration = Duration::from_secs(1_000_000_000);

pub(super) fn is_layer(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

/// The user's cache comes first, because a process that outlives the launcher still needs the file.
pub(super) fn layer(temporary: &Path) -> anyhow::Result<PathBuf> {
    let layer = Library::find()?;
    let write_to = |folder: &Path| write(&layer, folder);
    let mut lasting = [Base::Cache, Base::Runtime].into_iter().filter_map(Base::path);
    lasting
        .find_map(|base| write_to(&folders::make_for_code(&base.join("clinic/layer")).ok()?).ok())
        .map_or_else(|| write_to(temporary), Ok)
        .with_context(|| {
            format!(
                "cannot unpack the layer in {}; set {} to a folder of your own",
                temporary.display(),
                folders::CACHE_VARIABLE
            )
        })
}

fn write(layer: &Library, folder: &Path) -> io::Result<PathBuf> {
    library::check_folder(folder)?;
    let folder = &library::for_loaders(folder);
    // Loaders read the path from a list.
    env::join_paths([folder]).map_err(io::Error::other)?;
    let path = folder.join(format!("{PREFIX}{:016x}{DLL_SUFFIX}", layer.fingerprint));
    if !is_intact(&path) {
        // Renamed into place, so that a run beside this one never loads half a file.
        let replaced = Draft::private(&path, &layer.bytes()?)?.flushed()?.replace();
        // Windows cannot replace a library that such a run has loaded.
        replaced.or_else(|error| if is_intact(&path) { Ok(()) } else { Err(error) })?;
        let file = folders::open_private(&path);
        // If this fails, the next run writes the file again.
        _ = file.map(|file| file.set_modified(UNIX_EPOCH + STAMP));
    }
    Ok(path)
}

/// A link, or a file that others can write, is refused because it could change after this check.
fn is_intact(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| {
        let is_stamped = found.modified().is_ok_and(|time| time == UNIX_EPOCH + STAMP);
        found.is_file() && is_stamped && folders::is_private(path)
    })
}

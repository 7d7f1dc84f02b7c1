//! The variables that make each kind of loader load the layer, and leave it the drivers that it had.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clinic_loaders::{Environment, Loader, Registration, Vendors, loaders_near, mirror};
use clinic_os::folders;

use super::unpack;

/// For the processes of `command`.
pub(super) fn variables(
    layer: &Path,
    run_folder: &Path,
    command: &[OsString],
) -> Vec<(String, OsString)> {
    let environment = Environment::current();
    let lists = Loader::LISTS.map(|list| (list, with_first(layer, list, &environment)));
    // The loaders of Windows read no folder of drivers.
    let registration =
        (!cfg!(windows)).then(|| registration(layer, run_folder, command, &environment));
    let registration = registration.flatten().unwrap_or_default();
    lists.into_iter().chain(registration).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// The list in `variable` with `layer` first, and without the layer of an outer `clinic run`.
fn with_first(layer: &Path, variable: &str, environment: &Environment) -> OsString {
    let others = env::split_paths(environment.get(variable).unwrap_or_default())
        .filter(|other| !other.as_os_str().is_empty() && !unpack::is_layer(other));
    // The layer's path was chosen to fit in a list, and the others come from one.
    env::join_paths([layer.to_owned()].into_iter().chain(others)).unwrap_or_default()
}

/// Registers the layer as a driver, in a copy of the folder that the loaders would have read.
fn registration(
    layer: &Path,
    run_folder: &Path,
    command: &[OsString],
    environment: &Environment,
) -> Option<Vec<(&'static str, OsString)>> {
    let (named, base) =
        (environment.get(Vendors::VARIABLE), environment.get(Vendors::BASE_VARIABLE));
    let vendors = match named.or(base) {
        Some(_) => Vendors::of(environment, &Loader::default().folder),
        None => Vendors::Folder(common_folder(&loaders_near(command, environment))?),
    };
    let mut registrations = vendors.registrations();
    registrations.retain(|it| !unpack::is_layer(it.library().as_ref()));
    if registrations.is_empty() {
        return None;
    }
    registrations.insert(0, Registration::of(layer));
    let copy = mirror(&registrations, &lasting_folder(layer, run_folder)?).ok()?;
    Some(match vendors {
        Vendors::Folder(_) if named.is_some() || base.is_none() => {
            // CUDA's loader finds nothing in a folder whose name has no final slash.
            let has_slash = named.is_none_or(|named| named.as_encoded_bytes().ends_with(b"/"));
            vec![(Vendors::VARIABLE, if has_slash { copy.join("") } else { copy }.into())]
        }
        Vendors::Folder(_) => vec![(Vendors::BASE_VARIABLE, copy.into())],
        // Only ocl-icd takes a file or a library in the variable, so a setting that only it reads will do.
        Vendors::File(_) | Vendors::Library(_) => {
            vec![(Vendors::VARIABLE, OsString::new()), (Vendors::BASE_VARIABLE, copy.into())]
        }
    })
}

/// The folder of `.icd` files to copy. The variable overrides every loader's default folder, so this is
/// `None` unless some loader needs the registration and all have the same default.
fn common_folder(loaders: &[Loader]) -> Option<PathBuf> {
    let folder = &loaders.iter().find(|loader| loader.needs_registration())?.folder;
    loaders.iter().all(|loader| loader.folder == *folder).then(|| folder.clone())
}

/// Where the copy goes. It must outlast the run, since a process that lives on still needs its drivers.
fn lasting_folder(layer: &Path, run_folder: &Path) -> Option<PathBuf> {
    match layer.starts_with(run_folder) {
        true => folders::make_for_code(&folders::spare().ok()?).ok(),
        false => layer.parent().map(Path::to_owned),
    }
}

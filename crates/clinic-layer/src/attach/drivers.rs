//! The loader that is calling this library, and the drivers that it loads.

use std::sync::Once;

use clinic_loaders::{Environment, LoadFailure, Loader};
use clinic_os::call_site::CallSite;
use clinic_os::library::Library;

use super::announce;
use crate::LAYER;

pub(super) fn calling_loader() -> Loader {
    CallSite::capture().innermost_file().and_then(|file| Loader::read(&file)).unwrap_or_default()
}

/// Opens the loader's drivers. Loaders do not say why a driver fails to load, so this reports it.
pub(super) fn open(loader: &Loader) -> Vec<Library> {
    static TOLD: Once = Once::new();
    let (mut drivers, mut failures) = (Vec::new(), Vec::new());
    for name in loader.drivers(&Environment::current()) {
        // SAFETY: the loader opens the same library.
        match unsafe { Library::open(&name) } {
            // A library that is a layer too is this one, or that of an outer `clinic run`.
            Ok(library) if library.exports(c"clInitLayerWithProperties") => {}
            Ok(library) => drivers.push(library),
            Err(reason) => failures.push(LoadFailure { library: name.into(), reason }),
        }
    }
    failures.retain(|failure| drivers.is_empty() || failure.is_conflict());
    if !failures.is_empty() {
        announce();
        TOLD.call_once(|| {
            LAYER.host.launcher().report(failures.iter().map(LoadFailure::report).collect())
        });
    }
    drivers
}

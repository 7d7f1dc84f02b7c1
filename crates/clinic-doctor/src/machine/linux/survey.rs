//! Gathers the facts: loaders, registrations, and drivers.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::vendors::{VENDORS, Vendor};
use crate::machine::probe::{self, Failure, LibraryKind, Loaded, Probed, Seen, names};

pub(super) const SYSTEM_FOLDER: &str = "/etc/OpenCL/vendors";

pub(crate) struct Survey {
    /// By the name that programs link to, and by the one that some open instead.
    pub(super) loaders: [(&'static str, Probed); 2],
    pub(super) choice: Option<Choice>,
    pub(super) registrations: Vec<Registration>,
    /// The known drivers that load and offer a platform.
    pub(super) installed: Vec<Installed>,
}

/// What the environment puts in the place of the system's folder.
pub(super) struct Choice {
    pub(super) variable: &'static str,
    pub(super) path: PathBuf,
}

pub(super) struct Registration {
    pub(super) file: PathBuf,
    /// As the file has it, without the line feed at its end.
    pub(super) library: String,
    pub(super) driver: Probed,
}

pub(super) struct Installed {
    pub(super) vendor: &'static Vendor,
    pub(super) library: &'static str,
    pub(super) path: PathBuf,
}

impl Choice {
    fn of_environment() -> Option<Self> {
        let set = |variable| {
            let path = env::var_os(variable).filter(|path| !path.is_empty())?.into();
            Some(Self { variable, path })
        };
        // Only ocl-icd reads the second, and it looks there for a file that the first names.
        let (vendors, base) = (set("OCL_ICD_VENDORS"), set("OPENCL_VENDOR_PATH"));
        let Some(vendors) = vendors else { return base };
        let file = base.map_or(SYSTEM_FOLDER.into(), |base| base.path).join(&vendors.path);
        Some(if file.is_file() { Self { path: file, ..vendors } } else { vendors })
    }
}

impl Registration {
    pub(super) fn is_fatal(&self) -> bool {
        matches!(self.driver, Err(Failure::Fatal(_)))
    }
}

impl Survey {
    pub(crate) fn take() -> Self {
        let try_driver = |library: &str| probe::ask(LibraryKind::Driver, library);
        let choice = Choice::of_environment();
        let registrations =
            registered_in(choice.as_ref().map_or(SYSTEM_FOLDER.as_ref(), |choice| &choice.path))
                .into_iter()
                .map(|(file, library)| Registration { driver: try_driver(&library), file, library })
                .collect();
        let installed = VENDORS.iter().filter_map(|vendor| {
            vendor.libraries.iter().find_map(|&library| {
                let Loaded { path, .. } =
                    try_driver(library).ok().filter(|driver| driver.has_platform)?;
                Some(Installed { vendor, library, path })
            })
        });
        Self {
            loaders: ["libOpenCL.so.1", "libOpenCL.so"]
                .map(|name| (name, probe::ask(LibraryKind::Loader, name))),
            choice,
            registrations,
            installed: installed.collect(),
        }
    }

    /// What most programs see.
    pub(super) fn devices(&self) -> &[Seen] {
        self.loaders[0].1.as_ref().map_or(&[], |loader| &loader.devices)
    }

    /// A line for each loader and driver that works.
    pub(crate) fn summary(&self) -> Vec<String> {
        let loaders = self.loaders.iter().filter_map(|(name, loader)| {
            let loader = loader.as_ref().ok()?;
            Some(format!(
                "loader {name} is {}, and sees {}",
                loader.path.display(),
                names(&loader.devices)
            ))
        });
        let drivers =
            self.registrations.iter().filter_map(|Registration { file, driver, .. }| {
                Some(format!(
                    "driver {} is registered by {}",
                    driver.as_ref().ok()?.path.display(),
                    file.display()
                ))
            });
        loaders.chain(drivers).collect()
    }
}

/// Each `.icd` file, and the library that it names. ocl-icd also accepts one file in place of a folder.
pub(super) fn registered_in(folder: &Path) -> Vec<(PathBuf, String)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_registration = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "icd");
    let mut files: Vec<_> = entries
        .chain(folder.is_file().then(|| folder.to_owned()))
        .filter(is_registration)
        .collect();
    files.sort();
    let library = |file: &Path| {
        String::from_utf8_lossy(&fs::read(file).unwrap_or_default())
            .trim_end_matches('\n')
            .to_owned()
    };
    files.into_iter().map(|file| (file.clone(), library(&file))).collect()
}

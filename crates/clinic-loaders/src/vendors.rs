//! Where a loader finds its drivers registered.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use clinic_os::path::{from_bytes, to_bytes};

/// The variables of a process. As for loaders, an empty one is not set.
pub struct Environment(HashMap<OsString, OsString>);

/// Every loader takes a folder. Only ocl-icd takes the others.
#[derive(Debug, PartialEq, Eq)]
pub enum Vendors {
    Folder(PathBuf),
    File(PathBuf),
    Library(PathBuf),
}

/// The bytes of an `.icd` file.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Registration(pub(crate) Vec<u8>);

impl Environment {
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    pub fn get(&self, variable: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(variable)).map(|value| &**value).filter(|value| !value.is_empty())
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &OsStr> {
        self.0.values().map(|value| &**value)
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl Vendors {
    pub const VARIABLE: &str = "OCL_ICD_VENDORS";
    /// Takes the place of ocl-icd's own folder. No other loader reads it.
    pub const BASE_VARIABLE: &str = "OPENCL_VENDOR_PATH";

    /// For a loader whose own folder is `folder`.
    pub fn of(environment: &Environment, folder: &Path) -> Self {
        let base = environment.get(Self::BASE_VARIABLE).map_or(folder, Path::new);
        let Some(named) = environment.get(Self::VARIABLE).map(PathBuf::from) else {
            return Self::Folder(base.to_owned());
        };
        if named.is_dir() || to_bytes(&named).ends_with(b"/") {
            Self::Folder(named)
        } else if !is_registration(&named) {
            Self::Library(named)
        } else if named.components().count() == 1 && base.join(&named).is_file() {
            Self::File(base.join(named))
        } else {
            Self::File(named)
        }
    }

    /// In the order in which loaders meet them, which is the file system's.
    pub fn registrations(&self) -> Vec<Registration> {
        let files = match self {
            Self::Folder(folder) => registered_in(folder),
            Self::File(file) => vec![file.clone()],
            Self::Library(library) => return vec![Registration::of(library)],
        };
        let files = files.into_iter().filter(|file| file.is_file());
        files.filter_map(|file| fs::read(file).ok().map(Registration)).collect()
    }
}

impl Registration {
    pub fn of(library: &Path) -> Self {
        Self([to_bytes(library), vec![b'\n']].concat())
    }

    pub fn library(&self) -> OsString {
        from_bytes(self.0.split(|&byte| byte == b'\n').next().unwrap_or_default()).into()
    }
}

pub(crate) fn registered_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| is_registration(path)).collect()
}

fn is_registration(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "icd")
}

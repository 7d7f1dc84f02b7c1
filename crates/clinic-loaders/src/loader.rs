//! What a loader can do, as the strings in its file show.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use memchr::memmem;

use crate::{Environment, Registration, Vendors, registry};

const SYSTEM_FOLDER: &str = "/etc/OpenCL/vendors";
const FILENAMES: &str = "OCL_ICD_FILENAMES";
/// A loader has some 100 KiB. A much larger file is a program that has one linked in.
const LARGEST: u64 = 8 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loader {
    /// The variable that lists its layers, if it has any.
    pub layers: Option<&'static str>,
    /// Whether it loads the drivers that `OCL_ICD_FILENAMES` lists.
    pub reads_filenames: bool,
    /// Where it looks for `.icd` files unless it is told. Distributions such as conda have their own.
    pub folder: PathBuf,
}

/// What is assumed of a loader whose file tells nothing.
impl Default for Loader {
    fn default() -> Self {
        Self { layers: None, reads_filenames: true, folder: SYSTEM_FOLDER.into() }
    }
}

impl Loader {
    /// The variables in which loaders read lists of libraries. Most read the first, ocl-icd 2.2.14 the
    /// second, and some loaders without layers the third.
    pub const LISTS: [&str; 3] = ["OPENCL_LAYERS", "OCL_ICD_LAYERS", FILENAMES];

    /// `None` unless the file is a loader.
    pub fn read(path: &Path) -> Option<Self> {
        path.metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST)?;
        let bytes = fs::read(path).ok()?;
        let has = |text: &str| memmem::find(&bytes, format!("{text}\0").as_bytes()).is_some();
        let folder = ["OpenCL/vendors\0", "OpenCL/vendors/\0"].into_iter().find_map(|end| {
            let end = memmem::find(&bytes, end.as_bytes())? + end.len() - 1;
            let string = bytes[..end].rsplit(u8::is_ascii_control).next()?;
            Some(clinic_os::path::from_bytes(&string[memchr::memchr(b'/', string)?..]))
        });
        (has(Vendors::VARIABLE) || has(registry::VENDORS)).then(|| Self {
            layers: Self::LISTS[..2].iter().copied().find(|variable| has(variable)),
            reads_filenames: has(FILENAMES),
            folder: folder.unwrap_or(SYSTEM_FOLDER.into()),
        })
    }

    /// Whether only an `.icd` file can make it load a library, as with ocl-icd before 2.2.14.
    pub fn needs_registration(&self) -> bool {
        self.layers.is_none() && !self.reads_filenames
    }

    /// The libraries that it loads as drivers.
    pub fn drivers(&self, environment: &Environment) -> Vec<OsString> {
        let listed = environment.get(FILENAMES).filter(|_| self.reads_filenames);
        let listed = listed.into_iter().flat_map(env::split_paths).map(PathBuf::into_os_string);
        if cfg!(windows) {
            let enabled = registry::drivers().into_iter().filter(|it| it.is_enabled);
            let listed = listed.filter(|_| !clinic_os::process::is_elevated());
            return listed.chain(enabled.map(|it| it.library.into())).collect();
        }
        let registered = Vendors::of(environment, &self.folder).registrations();
        let all = listed.chain(registered.iter().map(Registration::library));
        all.filter(|name| !name.is_empty()).collect()
    }
}

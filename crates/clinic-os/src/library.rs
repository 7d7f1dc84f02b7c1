//! Shared libraries that are loaded while a program runs.

use std::error::Error;
use std::ffi::{CStr, OsStr, c_void};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::path::PathBuf;

use crate::sys::library as sys;
pub use crate::sys::library::{
    SEARCH_PATH, check_folder, file_at, file_version, for_loaders, keep_loaded, system_folder,
};

/// The program, or a library that it has loaded.
pub(crate) struct Module {
    pub(crate) is_program: bool,
    pub(crate) path: Option<PathBuf>,
    /// What loading has added to the addresses in the file.
    pub(crate) bias: usize,
    pub(crate) span: Range<usize>,
}

/// The name by which programs link to OpenCL's loader.
pub const OPENCL: &str = if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" };

/// Makes [`OPENCL`] name the system's loader in this process, if it has not loaded another yet. Windows
/// would otherwise prefer a library beside the program.
pub fn prefer_system_loader() {
    // SAFETY: the initializers of the system's loader are sound.
    _ = system_folder().map(|folder| unsafe { Library::open(folder.join(OPENCL).as_ref()) });
}

/// A library is never unloaded, so its functions stay valid. Drivers do not survive unloading.
pub struct Library(ManuallyDrop<libloading::Library>);

impl Library {
    /// The error is in the dynamic linker's words.
    ///
    /// # Safety
    /// The library's initializers run, and must be sound.
    pub unsafe fn open(name: &OsStr) -> Result<Self, String> {
        // SAFETY: the caller vouches for the library.
        match unsafe { sys::open(name) } {
            Ok(library) => Ok(Self(ManuallyDrop::new(library))),
            Err(error) => Err(error.source().map_or(error.to_string(), ToString::to_string)),
        }
    }

    pub fn exports(&self, name: &CStr) -> bool {
        // SAFETY: every symbol has an address, and this one is not used.
        unsafe { self.0.get::<*const c_void>(name) }.is_ok()
    }

    /// # Safety
    /// `F` must be the type of a pointer to that function.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the caller vouches for the type, and the library stays loaded.
        unsafe { self.0.get::<F>(name) }.ok().map(|symbol| *symbol)
    }
}

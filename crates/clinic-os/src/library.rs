//! Shared libraries that are loaded while a program runs.

use std::error::Error;
use std::ffi::{CStr, OsStr, c_void};
use std::io;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use rustix::fs::{StatVfsMountFlags, statvfs};

/// The environment variable that lists the folders in which a program looks for libraries first.
pub const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

/// A library is never unloaded, so its functions stay valid. Drivers do not survive unloading.
pub struct Library(ManuallyDrop<libloading::Library>);

impl Library {
    /// The error is in the dynamic linker's words.
    ///
    /// # Safety
    /// The library's initializers run, and must be sound.
    pub unsafe fn open(name: &OsStr) -> Result<Self, String> {
        // SAFETY: the caller vouches for the library.
        match unsafe { libloading::Library::new(name) } {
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

/// The real path of the file whose code lies at `address`.
pub fn file_at(address: usize) -> Option<PathBuf> {
    std::fs::read_to_string("/proc/self/maps").ok()?.lines().find_map(|line| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Some(line[line.find('/')?..].into()).filter(|_| range.contains(&address))
    })
}

/// Fails if the system would refuse to load a library from `folder`.
pub fn check_folder(folder: &Path) -> io::Result<()> {
    if statvfs(folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        return Err(io::Error::other("the file system is mounted `noexec`"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_found_and_traced_to_its_file() {
        // SAFETY: the C library's initializers are sound.
        let library = unsafe { Library::open("libm.so.6".as_ref()) }.unwrap();
        // SAFETY: that is the type of `cbrt`.
        let root = unsafe { library.function::<extern "C" fn(f64) -> f64>(c"cbrt") }.unwrap();
        assert_eq!(root(8.0), 2.0);
        assert!(library.exports(c"cbrt") && !library.exports(c"clFinish"));
        assert!(file_at(root as usize).unwrap().to_string_lossy().contains("/libm"));
    }
}

//! What the dynamic linker has loaded, and would load.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use crate::library::Module;

/// The environment variable that lists the folders in which a program looks for libraries first.
pub const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

/// # Safety
/// The library's initializers must be sound.
pub(crate) unsafe fn open(name: &OsStr) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: as the caller promises.
    unsafe { libloading::Library::new(name) }
}

/// Keeps the library that holds this code from being unloaded. Here the linker's `nodelete` does that.
pub fn keep_loaded() {}

/// A spelling of `folder` that a loader can pass on to the system.
pub fn for_loaders(folder: &Path) -> PathBuf {
    folder.to_owned()
}

/// Where Windows keeps its own libraries.
pub fn system_folder() -> Option<PathBuf> {
    None
}

/// What a library for Windows says of itself.
pub fn file_version(_: &Path) -> Option<[u16; 4]> {
    None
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
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn check_folder(folder: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if rustix::fs::statvfs(folder)?.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC) {
        return Err(io::Error::other("the file system is mounted `noexec`"));
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn modules_at(_: &[usize]) -> Vec<Module> {
    Vec::new()
}

/// Those that hold any of `addresses`. A process may have hundreds of others.
#[cfg(target_os = "linux")]
pub(crate) fn modules_at(addresses: &[usize]) -> Vec<Module> {
    use std::ffi::{CStr, c_int, c_void};

    type Search<'a> = (&'a [usize], Vec<Module>);
    unsafe extern "C" fn add(
        info: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker describes a loaded file, and passes on the search that it was given.
        let (bias, name, headers, (addresses, found)) = unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let search = &mut *search.cast::<Search>();
            (info.dlpi_addr as usize, CStr::from_ptr(info.dlpi_name), headers, search)
        };
        let loaded = || headers.iter().filter(|it| it.p_type == libc::PT_LOAD);
        let start = loaded().map(|it| it.p_vaddr).min().unwrap_or(0) as usize;
        let end = loaded().map(|it| it.p_vaddr + it.p_memsz).max().unwrap_or(0) as usize;
        let span = bias.wrapping_add(start)..bias.wrapping_add(end);
        if addresses.iter().any(|address| span.contains(address)) {
            let is_program = name.is_empty();
            let path = match is_program {
                true => std::env::current_exe(),
                false => std::path::absolute(crate::path::from_bytes(name.to_bytes())),
            };
            found.push(Module { is_program, path: path.ok(), bias, span });
        }
        0
    }
    let mut search: Search = (addresses, Vec::new());
    // SAFETY: `add` takes this type of search, and only during the call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut search).cast()) };
    search.1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::library::Library;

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

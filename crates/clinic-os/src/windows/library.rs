//! What the system has loaded, and would load.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::Storage::FileSystem::{
    GetFileVersionInfoSizeW, GetFileVersionInfoW, GetShortPathNameW, VS_FIXEDFILEINFO,
    VerQueryValueW,
};
use windows_sys::Win32::System::LibraryLoader::*;
use windows_sys::Win32::System::ProcessStatus::{GetModuleInformation, MODULEINFO};
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::{checked, filled_path, wide};
use crate::library::Module;

/// The environment variable that lists the folders in which a program looks for libraries.
pub const SEARCH_PATH: &str = "PATH";

/// As a loader opens a driver: what that needs is looked for beside it.
///
/// # Safety
/// The library's initializers must be sound.
pub(crate) unsafe fn open(name: &OsStr) -> Result<libloading::Library, libloading::Error> {
    let flags = if Path::new(name).is_absolute() { LOAD_WITH_ALTERED_SEARCH_PATH } else { 0 };
    // SAFETY: as the caller promises.
    unsafe { Library::load_with_flags(name, flags) }.map(Into::into)
}

/// Keeps the library that holds this code from being unloaded.
pub fn keep_loaded() {
    handle_at(keep_loaded as *const () as usize, GET_MODULE_HANDLE_EX_FLAG_PIN);
}

/// A spelling of `folder` that a loader can pass on to the system. Loaders use the ANSI code page, which
/// lacks most scripts, so this is the short name where the drive keeps those.
pub fn for_loaders(folder: &Path) -> PathBuf {
    let long = wide(folder);
    // SAFETY: the name ends in a zero, and the buffer has that room.
    let shorten = |buffer, room| unsafe { GetShortPathNameW(long.as_ptr(), buffer, room) };
    let short = (!folder.as_os_str().is_ascii()).then(|| filled_path(shorten)).flatten();
    short.unwrap_or_else(|| folder.to_owned())
}

/// Where Windows keeps its own libraries.
pub fn system_folder() -> Option<PathBuf> {
    // SAFETY: the buffer has that room.
    filled_path(|buffer, room| unsafe { GetSystemDirectoryW(buffer, room) })
}

/// What a library says of itself.
pub fn file_version(path: &Path) -> Option<[u16; 4]> {
    let (name, mut fixed, mut length) = (wide(path), null_mut(), 0);
    // SAFETY: the block has the size that the system asks for, and its root is a `VS_FIXEDFILEINFO`.
    let fixed = unsafe {
        let size = GetFileVersionInfoSizeW(name.as_ptr(), null_mut());
        let mut block = vec![0_u32; size.div_ceil(4) as usize];
        let start = block.as_mut_ptr().cast();
        checked(GetFileVersionInfoW(name.as_ptr(), 0, size, start)).ok()?;
        checked(VerQueryValueW(start, wide(r"\").as_ptr(), &mut fixed, &mut length)).ok()?;
        let is_whole = length as usize >= size_of::<VS_FIXEDFILEINFO>();
        is_whole.then(|| fixed.cast::<VS_FIXEDFILEINFO>().read_unaligned())?
    };
    let (high, low) = (fixed.dwFileVersionMS, fixed.dwFileVersionLS);
    Some([high >> 16, high, low >> 16, low].map(|part| part as u16))
}

/// The path of the file whose code lies at `address`.
pub fn file_at(address: usize) -> Option<PathBuf> {
    modules_at(&[address]).pop()?.path
}

/// Fails if the system would refuse to load a library from `folder`.
pub fn check_folder(_folder: &Path) -> io::Result<()> {
    Ok(())
}

/// Those that hold any of `addresses`.
pub(crate) fn modules_at(addresses: &[usize]) -> Vec<Module> {
    let unchanged = GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    let mut handles = Vec::from_iter(addresses.iter().filter_map(|&it| handle_at(it, unchanged)));
    handles.sort();
    handles.dedup();
    // SAFETY: the system checks each handle, and both buffers have that room.
    let describe = |handle: HMODULE| unsafe {
        let (mut found, size) = (MODULEINFO::default(), size_of::<MODULEINFO>() as u32);
        checked(GetModuleInformation(GetCurrentProcess(), handle, &mut found, size)).ok()?;
        Some(Module {
            is_program: handle == GetModuleHandleW(std::ptr::null()),
            path: filled_path(|buffer, room| GetModuleFileNameW(handle, buffer, room)),
            bias: handle.addr(),
            span: handle.addr()..handle.addr() + found.SizeOfImage as usize,
        })
    };
    handles.into_iter().filter_map(describe).collect()
}

fn handle_at(address: usize, flags: u32) -> Option<HMODULE> {
    let (flags, mut handle) = (GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, null_mut());
    // SAFETY: the address is looked up, not read. Null would stand for the program.
    (address != 0 && unsafe { GetModuleHandleExW(flags, address as _, &mut handle) } != 0)
        .then_some(handle)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::library::Library;

    #[test]
    fn a_function_is_found_and_traced_to_its_file() {
        // SAFETY: the C runtime's initializers are sound.
        let library = unsafe { Library::open("ucrtbase.dll".as_ref()) }.unwrap();
        // SAFETY: that is the type of `cbrt`.
        let root = unsafe { library.function::<extern "C" fn(f64) -> f64>(c"cbrt") }.unwrap();
        assert_eq!(root(8.0), 2.0);
        let file = file_at(root as usize).unwrap();
        assert!(crate::files::is_same_file(&file, &system_folder().unwrap().join("UCRTBASE.dll")));
        assert_eq!(file_version(&file).unwrap()[0], 10);
    }
}

//! Windows 10 and later, on x86-64.

pub(crate) mod channel;
mod exit_handlers;
pub(crate) mod files;
pub(crate) mod folders;
pub(crate) mod library;
pub(crate) mod memory;
pub(crate) mod metadata;
pub(crate) mod process;
pub(crate) mod registry;
mod replacing;
pub(crate) mod return_addresses;
mod security;
pub(crate) mod signal;
mod wildcards;

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::path::PathBuf;

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, WIN32_ERROR};
use windows_sys::core::BOOL;

/// With the zero at its end.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// For a function that fills a buffer of the given size, and returns the length or 0.
fn filled_path(fill: impl FnOnce(*mut u16, u32) -> u32) -> Option<PathBuf> {
    const LONGEST: u32 = 1 << 15;
    let mut buffer = vec![0; LONGEST as usize];
    let length = Some(fill(buffer.as_mut_ptr(), LONGEST)).filter(|it| (1..LONGEST).contains(it))?;
    Some(OsString::from_wide(&buffer[..length as usize]).into())
}

fn checked(has_succeeded: BOOL) -> io::Result<()> {
    if has_succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn has_code(error: &io::Error, code: WIN32_ERROR) -> bool {
    error.raw_os_error() == Some(code as i32)
}

/// # Safety
/// `handle` must be what a function that opens one has just returned.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    checked((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: it is open, and nothing else has it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

//! Everything that Clinic asks of the operating system beyond the portable part of `std`.
//!
//! No other crate calls the system directly, and no signature here holds a type of one system. What
//! differs is in `unix` and `windows`, which give the other modules the same names.

pub mod allocator;
pub mod call_site;
pub mod channel;
pub mod files;
pub mod folders;
pub mod library;
pub mod memory;
pub mod path;
pub mod process;
pub mod registry;
pub mod shared_file;
pub mod signal;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
pub mod worker;

#[cfg(unix)]
use self::unix as sys;
#[cfg(windows)]
use self::windows as sys;

/// What keeps Clinic from using a device on this system, if anything does.
pub const LACK_OF_DEVICES: Option<&str> = match cfg!(any(target_os = "linux", windows)) {
    true => None,
    false => Some(
        "Clinic uses devices only on Linux and Windows: macOS has no Khronos loader, so nothing can stand \
         in front of a program's OpenCL calls, and Apple's driver is untried; `clinic check`, `fix` and \
         `lsp` need no device",
    ),
};

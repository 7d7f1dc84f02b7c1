//! Linux. It also compiles for macOS, where only the files' functions are needed.

pub(crate) mod channel;
pub(crate) mod files;
pub(crate) mod folders;
pub(crate) mod library;
pub(crate) mod memory;
pub(crate) mod metadata;
pub(crate) mod process;
pub(crate) mod return_addresses;
pub(crate) mod signal;

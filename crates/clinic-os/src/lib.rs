//! Everything that Clinic asks of the operating system beyond the portable part of `std`.
//!
//! No other crate calls the system directly, and no signature here holds a type of one system. So a
//! port changes this crate alone.

pub mod allocator;
pub mod call_site;
pub mod channel;
pub mod files;
pub mod folders;
pub mod library;
pub mod memory;
pub mod path;
pub mod process;
mod return_addresses;
pub mod shared_file;
pub mod signal;
pub mod worker;

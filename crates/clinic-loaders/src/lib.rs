//! What OpenCL's loaders read, found out from files and the registry alone: no library is loaded here.
//!
//! The launcher uses this to register the layer as a driver for loaders that offer no other way in, and
//! the layer to learn which drivers the loader that calls it has.

#![forbid(unsafe_code)]

mod failure;
mod loader;
mod mirror;
pub mod registry;
mod search;
mod vendors;

pub use self::failure::LoadFailure;
pub use self::loader::Loader;
pub use self::mirror::mirror;
pub use self::search::loaders_near;
pub use self::vendors::{Environment, Registration, Vendors};

pub mod codes {
    clinic_syntax::codes! {
        /// A registered driver cannot be loaded inside the program, so the program does not see
        /// that driver's devices.
        ///
        /// Loaders skip such a driver without a message. The report gives the dynamic linker's
        /// reason.
        ///
        /// A driver that works in other programs usually needs a newer version of a library, such
        /// as `libstdc++.so.6`, than the one that this program has already loaded. Load the newer
        /// library first, with `LD_PRELOAD`. If the driver's own file is missing, correct the
        /// `.icd` file that names it.
        DRIVER_NOT_LOADED = "driver-not-loaded";
    }
}

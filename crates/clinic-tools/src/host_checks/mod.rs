//! `--sanitize` for the host's side of a program: one tool for each kind of fault in its calls.
//!
//! None of them gives the driver a command. What they know of a kernel comes from its source.

mod access_flags;
mod argument_types;
mod freed;
mod hazard;
mod kernels;
mod leaks;
mod placement;
mod region;
mod releases;
mod reporter;
mod snapshot;

use clinic_host::Object;

pub(crate) use self::access_flags::start as access_flags;
pub(crate) use self::argument_types::start as argument_types;
pub(crate) use self::hazard::start as hazards;
pub(crate) use self::leaks::start as leaks;
pub(crate) use self::releases::start as releases;

/// Something that the application must release or free.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    Object(Object),
    /// By its address.
    Allocation(usize),
}

/// Whether the function of an extension with this name may give the application a new object.
fn makes_objects(function: &str) -> bool {
    function.starts_with("clCreate") || function.starts_with("clImport")
}

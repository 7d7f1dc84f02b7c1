//! OpenCL's functions and statuses as data, and the cause of a call that has failed.
//!
//! The layer shows every call to the [`Watcher`], as the application made it and with the status that
//! the application gets. A success costs a few stores: which handles are alive, and which launches are in
//! flight. All else is worked out after a failure, by asking the [`Implementation`].

#![forbid(unsafe_code)]

#[macro_use]
mod signatures;

mod call;
mod causes;
mod constants;
mod describe;
mod failures;
pub mod flights;
mod function;
mod implementation;
pub mod late;
mod objects;
mod probes;
pub mod statuses;
mod suspicions;
mod watcher;

pub use self::call::{Accessed, Call};
pub use self::function::{Class, FUNCTIONS, Function, Id, Kind, MOST_PARAMETERS, Role};
pub use self::implementation::{Argument, Implementation, Parameter, Takes};
pub use self::objects::Live;
pub use self::watcher::{Begun, Watcher};

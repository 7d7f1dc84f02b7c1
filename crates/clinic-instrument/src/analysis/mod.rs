//! What is known about a program before it runs, so that needless checks are left out.

mod calls;
mod handovers;
mod origins;
mod pointers;
mod ranges;
mod uniformity;
mod variables;

pub(crate) use self::calls::{Body, Calls};
pub(crate) use self::handovers::handovers;
pub(crate) use self::origins::{Origin, Origins};
pub(crate) use self::pointers::Pointers;
pub(crate) use self::ranges::{LAST_ID, Ranges};
pub(crate) use self::uniformity::divergent_functions;
pub(crate) use self::variables::Variables;

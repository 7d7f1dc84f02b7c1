//! What is known about a program before it runs, so that needless checks are left out.

mod handovers;
mod origins;
mod pointers;
mod ranges;

pub(crate) use clinic_analysis::{Body, Calls, Variables, divergent_functions};

pub(crate) use self::handovers::handovers;
pub(crate) use self::origins::{Origin, Origins};
pub(crate) use self::pointers::Pointers;
pub(crate) use self::ranges::{LAST_ID, Ranges};

//! Facts about a typed program, each with its reason. Warnings, repairs and the sanitizer rest on
//! them. This crate knows nothing of findings or of edits.
//!
//! Everything starts from a [`ProgramView`], and nothing is computed before it is asked for.

#![forbid(unsafe_code)]

pub mod accesses;
pub mod barrier_intervals;
mod calls;
pub mod flow;
pub mod footprint;
mod pointer_usage;
mod points_to;
pub mod program;
pub mod ranges;
mod synchronisation;
#[cfg(test)]
mod tests;
pub mod uniformity;
pub mod wavefront;

pub use self::calls::{Body, Calls};
pub use self::pointer_usage::PointerUsage;
pub use self::points_to::{PointsTo, PointsToSet};
pub use self::program::ProgramView;
pub use self::synchronisation::synchronising_atomics;

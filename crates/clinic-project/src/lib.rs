//! Which files to check, with which settings, and what is found in them. The commands, the language
//! server and the Rust API all come through here, so they agree.

#![forbid(unsafe_code)]

mod config;
mod findings;
mod inputs;
mod neighbours;
mod parallel;
mod targets;

pub use self::findings::{Reports, check_all};
pub use self::inputs::{Input, Overrides, gather};
pub use self::neighbours::Neighbours;
pub use self::parallel::in_parallel;
pub use self::targets::target_names;

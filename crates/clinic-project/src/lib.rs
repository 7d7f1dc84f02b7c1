//! Which files to check, with which settings, and what is found in them. The commands, the language
//! server and the Rust API all come through here, so they agree.

#![forbid(unsafe_code)]

mod captures;
mod checker;
mod config;
mod configurations;
mod findings;
mod fixing;
mod inputs;
mod neighbours;
mod parallel;
mod part;
mod recording;
mod reports;
mod surroundings;
mod survey;
mod targets;
mod template;
mod version;

pub use self::checker::Checker;
pub use self::configurations::{Variation, split_list};
pub use self::findings::{Checked, Outcome, check_all};
pub use self::fixing::fix;
pub use self::inputs::{Input, Overrides, gather};
pub use self::neighbours::Neighbours;
pub use self::parallel::in_parallel;
pub use self::recording::{BuiltProgram, Recording};
pub use self::reports::Reports;
pub use self::targets::target_names;

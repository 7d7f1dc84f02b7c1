//! What is certain about a program before it runs. Repairs and the sanitizer both rest on it.

#![forbid(unsafe_code)]

mod calls;
pub mod program;
mod uniformity;
mod variables;
pub mod wavefront;

pub use self::calls::{Body, Calls};
pub use self::uniformity::{Group, converged_calls, divergent_functions};
pub use self::variables::Variables;

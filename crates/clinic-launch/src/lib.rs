//! Launch files. This crate knows nothing of drivers.
//!
//! A [`LaunchFile`] is only TOML until it meets its kernels' signatures, which say what each argument
//! means. That makes a [`Plan`], in which every size is a number and every value is bytes.

#![forbid(unsafe_code)]

pub mod capture;
mod data;
mod error;
mod expression;
mod file;
mod image;
mod keys;
mod node;
mod plan;
mod signature;
mod toolchain;
mod usage;

pub use self::data::{Array, DataType, Difference, Mismatch, Number, Tolerance};
pub use self::error::{Error, codes};
pub use self::expression::Expression;
pub use self::file::LaunchFile;
pub use self::image::{ImageShape, Sampler};
pub use self::plan::{Argument, Memory, Plan, PlannedLaunch, PlannedProgram, PlannedUnit, Variant};
pub use self::toolchain::Toolchain;

/// The version of the format that this release writes, and the latest that it reads.
const VERSION: i128 = 1;

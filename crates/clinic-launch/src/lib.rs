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
pub mod pack;
mod plan;
mod signature;
mod toolchain;
mod usage;

pub use self::data::{Array, DataType, Difference, Mismatch, Number, Tolerance, is_all};
pub use self::error::{Error, codes};
pub use self::expression::Expression;
pub use self::file::LaunchFile;
pub use self::image::{ImageShape, Sampler};
pub use self::plan::{Argument, Memory, Plan, PlannedLaunch, PlannedProgram, PlannedUnit, Variant};
pub use self::toolchain::Toolchain;

/// The latest version of the format. It differs from the first in that `.lz4` files are decompressed, so
/// a file that has none is written as the first.
const VERSION: i128 = 2;
const FIRST_VERSION: i128 = 1;

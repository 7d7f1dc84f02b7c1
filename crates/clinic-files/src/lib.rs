//! Writing a result to a file that the user names, without losing what was there.

#![forbid(unsafe_code)]

mod identity;
mod output;

pub use self::identity::{Identity, is_same_file, resolve};
pub use self::output::{Content, Output, is_stream};

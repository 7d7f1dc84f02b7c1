//! One module for each family of subcommands.

pub(crate) mod bench;
pub(crate) mod hashes;
pub(crate) mod images;

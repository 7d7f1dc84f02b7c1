//! One module for each family of subcommands.

pub(crate) mod bench;
pub(crate) mod hashes;
pub(crate) mod images;

use std::path::Path;

/// What messages call a file. `-` is the `standard` input or output.
fn name(path: &Path, standard: &str) -> String {
    if path == "-" { format!("standard {standard}") } else { path.display().to_string() }
}

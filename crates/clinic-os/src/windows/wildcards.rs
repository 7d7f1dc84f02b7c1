//! `*` and `?`, which the shells of Windows leave to the program.

use std::io;
use std::path::{Component, Path, PathBuf};

/// The paths that `pattern` matches, in order, or itself if it has no wildcard. No name can hold one,
/// so quotes make no difference. Brackets are common in names, and stand for themselves.
pub fn expand_wildcards(pattern: &Path) -> io::Result<Vec<PathBuf>> {
    let is_wild = |part| match part {
        Component::Normal(name) => name.to_string_lossy().contains(['*', '?']),
        _ => false,
    };
    if !pattern.components().any(is_wild) {
        return Ok(vec![pattern.to_owned()]);
    }
    let mut escaped = PathBuf::new();
    for part in pattern.components() {
        match part {
            Component::Normal(name) => escaped.push(name.to_string_lossy().replace('[', "[[]")),
            _ => escaped.push(part),
        }
    }
    let options = glob::MatchOptions { case_sensitive: false, ..Default::default() };
    let matches = glob::glob_with(&escaped.to_string_lossy(), options)
        .map_err(|error| io::Error::other(error.msg))?;
    let paths = matches.collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
    match paths.is_empty() {
        true => Err(io::Error::new(io::ErrorKind::NotFound, "no file matches it")),
        false => Ok(paths),
    }
}

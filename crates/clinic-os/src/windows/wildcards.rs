//! `*`, `?` and `**`, which the shells of Windows leave to the program.

use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::folders::is_foreign;

/// The paths that `pattern` matches, in order, or itself if it has no wildcard. No name can hold one,
/// so quotes make no difference. Brackets are common in names, and stand for themselves.
pub fn expand_wildcards(pattern: &Path) -> io::Result<Vec<PathBuf>> {
    if !pattern.components().any(is_wild) {
        return Ok(vec![pattern.to_owned()]);
    }
    let mut paths = vec![PathBuf::new()];
    for part in pattern.components() {
        let step = |path: &PathBuf| match part.as_os_str() {
            name if !is_wild(part) => Ok(vec![path.join(name)]),
            _ if !or_current(path).is_dir() => Ok(Vec::new()),
            name if name == "**" => own_folders(path),
            name => matches_in(path, name),
        };
        paths = paths.iter().map(step).collect::<io::Result<Vec<_>>>()?.concat();
    }
    let found = paths.iter().map(|path| or_current(path)).filter(|path| path.exists());
    let mut found = Vec::from_iter(found.map(Path::to_owned));
    found.sort();
    found.dedup();
    match found.is_empty() {
        true => Err(io::Error::new(io::ErrorKind::NotFound, "no file matches it")),
        false => Ok(found),
    }
}

fn is_wild(part: Component) -> bool {
    matches!(part, Component::Normal(name) if name.to_string_lossy().contains(['*', '?']))
}

fn or_current(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

/// `top` and the folders below it. Hidden folders, foreign folders and links are left out, so that
/// `fix` never edits an installed package.
fn own_folders(top: &Path) -> io::Result<Vec<PathBuf>> {
    let is_own = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0
            || (entry.file_type().is_dir() && !is_hidden && !is_foreign(entry.path()))
    };
    let entries = WalkDir::new(or_current(top)).into_iter().filter_entry(is_own);
    let without_dot =
        |entry: DirEntry| entry.path().strip_prefix(".").unwrap_or(entry.path()).into();
    entries.map(|entry| Ok(without_dot(entry?))).collect()
}

/// As in a shell, only a pattern that starts with a dot matches a name that starts with one.
fn matches_in(folder: &Path, pattern: &OsStr) -> io::Result<Vec<PathBuf>> {
    let pattern = glob::Pattern::new(&folded(pattern).replace('[', "[[]"))
        .map_err(|error| io::Error::other(error.msg))?;
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut paths = Vec::new();
    for entry in or_current(folder).read_dir()? {
        let name = entry?.file_name();
        if pattern.matches_with(&folded(&name), options) {
            paths.push(folder.join(name));
        }
    }
    Ok(paths)
}

/// `glob` ignores the case of ASCII only. Windows maps each letter to one letter, so `ß` is not `SS`.
fn folded(name: &OsStr) -> String {
    let fold = |letter: char| match Vec::from_iter(letter.to_uppercase())[..] {
        [capital] => capital,
        _ => letter,
    };
    name.to_string_lossy().chars().map(fold).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::path::with_slashes;

    #[test]
    fn wildcards_ignore_case_and_skip_hidden_and_foreign_folders() {
        let place = tempfile::tempdir().unwrap();
        let names = "a.cl .b.cl v[1]/É.CL v[1]/ß.cl .git/g.cl env/pyvenv.cfg env/lib/v.cl";
        for path in names.split(' ').map(|name| place.path().join(name)) {
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, "")).unwrap();
        }
        let expand = |pattern| {
            let paths = expand_wildcards(&place.path().join(pattern)).unwrap_or_default();
            let names = paths.iter().map(|it| with_slashes(it.strip_prefix(&place).unwrap()));
            Vec::from_iter(names.map(|it| it.display().to_string())).join(" ")
        };
        for (pattern, expected) in [
            (r"**\?.cl", "a.cl v[1]/É.CL v[1]/ß.cl"),
            (r"v[*\é*.cl", "v[1]/É.CL"),
            (r"env\**\*.cl", "env/lib/v.cl"),
            (r"*\lib\v.cl", "env/lib/v.cl"),
            (".*.cl", ".b.cl"),
            (r"*\g.cl", ""),
            (r"missing\*.cl", ""),
        ] {
            assert_eq!(expand(pattern), expected, "{pattern}");
        }
        let verbatim = place.path().canonicalize().unwrap();
        assert_eq!(expand_wildcards(&verbatim.join("?.cl")).unwrap(), [verbatim.join("a.cl")]);
    }
}

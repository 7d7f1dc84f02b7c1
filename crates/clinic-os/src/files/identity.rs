//! Whether two paths name one file, even if it does not exist yet.

use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::sys::files as sys;

/// As many links as Linux follows in one path.
const MOST_LINKS: u32 = 40;

/// Equal for all the paths of one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity(Key);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Key {
    /// Its device and inode numbers, or their equivalents on Windows.
    Existing([u64; 2]),
    Future(PathBuf),
}

impl Identity {
    pub fn of(path: &Path) -> Self {
        let path = resolve(path);
        Self(sys::numbers(&path).map_or_else(|_| Key::Future(sys::folded(path)), Key::Existing))
    }

    /// Of a file whose path may be unknown, such as standard input.
    pub fn of_open(file: &File) -> io::Result<Self> {
        sys::numbers_of_open(file).map(Key::Existing).map(Self)
    }
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    Identity::of(a) == Identity::of(b)
}

/// The path without links and dots that `path` leads to, once its missing folders are made.
pub fn resolve(path: &Path) -> PathBuf {
    let (mut resolved, mut links_left) = (std::env::current_dir().unwrap_or_default(), MOST_LINKS);
    follow(&mut resolved, &sys::normalized(path), &mut links_left);
    resolved
}

fn follow(resolved: &mut PathBuf, path: &Path, links_left: &mut u32) {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            // Windows takes a bare `C:` for that drive's working folder, which may be a link.
            Component::Prefix(_) | Component::RootDir => resolved.push(part),
            Component::Normal(_) => {
                resolved.push(part);
                if let (Ok(target), 1..) = (resolved.read_link(), *links_left) {
                    *links_left -= 1;
                    resolved.pop();
                    follow(resolved, &target, links_left);
                }
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn every_spelling_names_one_file_before_and_after_it_exists() {
        let place = tempfile::tempdir().unwrap();
        let at = |name: &str| place.path().join(name);
        std::fs::create_dir_all(at("a/b")).unwrap();
        symlink("a/b", at("deep")).unwrap();
        symlink("../a/x", at("a/link")).unwrap();
        symlink("circle", at("circle")).unwrap();
        let check = |spellings: &[&str]| {
            assert!(spellings.iter().all(|it| is_same_file(&at(it), &at("a/x"))));
            assert!(["x", "a/y", "circle"].iter().all(|it| !is_same_file(&at(it), &at("a/x"))));
        };
        let spellings = ["./a//x", "deep/../x", "a/link", "new/../a/x"];
        check(&spellings);
        std::fs::write(at("a/x"), "").unwrap();
        std::fs::hard_link(at("a/x"), at("hard")).unwrap();
        check(&[&spellings[..], &["hard"]].concat());
    }
}

//! An output file that is written atomically, and never replaces a source file.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::{Access, Draft, draft, folder_of, is_stream, resolve, revision};
use crate::sys::files as sys;

/// The endings of kernels, headers, host programs, launch files and settings.
const SOURCES: &[&str] = &[
    "c", "cc", "cl", "clcpp", "clh", "cpp", "cu", "cuh", "cxx", "h", "hh", "hpp", "inc", "inl",
    "ocl", "opencl", "py", "rs", "sh", "toml",
];
/// How much of a file is read to recognize it.
const START: u64 = 1 << 16;

/// What an output holds, which decides what it may replace.
#[derive(Clone, Copy)]
pub enum Content {
    /// Any bytes, so it may replace anything but a source.
    Data,
    /// It replaces only an empty file, or one that is recognized by its ending and its start.
    Document { name: &'static str, recognize: fn(&str, &str) -> bool },
}

impl Content {
    /// Fails unless an output may take the place of what is at `path`.
    pub fn check(self, path: &Path) -> io::Result<()> {
        let resolved = resolve(path);
        if resolved.is_dir() {
            return Err(io::Error::other("it is a folder"));
        }
        if is_stream(path) || !resolved.exists() {
            return Ok(());
        }
        // On Windows, `A~1.TOM` may be a short name of `a long name.toml`.
        let stored = resolved.canonicalize().unwrap_or_else(|_| resolved.clone());
        let ending = stored.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_source = SOURCES.contains(&&*ending);
        match self {
            Self::Data if is_source => Err(io::Error::other("it is a source file")),
            Self::Data => Ok(()),
            Self::Document { name, recognize } => {
                let mut start = Vec::new();
                File::open(&resolved)?.take(START).read_to_end(&mut start)?;
                let is_vacant = start.is_empty() && !is_source;
                match is_vacant || recognize(&ending, &String::from_utf8_lossy(&start)) {
                    true => Ok(()),
                    false => Err(io::Error::other(format!(
                        "it exists and is not {name}; name another file"
                    ))),
                }
            }
        }?;
        revision::check(&resolved)
    }
}

/// It is written as an unnamed temporary file until it is kept, so not even a killed process leaves a
/// partial file behind.
pub struct Output {
    pub file: File,
    /// None for a stream.
    destination: Option<PathBuf>,
    access: Access,
}

impl Output {
    pub fn create(path: &Path, content: Content) -> io::Result<Self> {
        content.check(path)?;
        let destination = (!is_stream(path)).then(|| resolve(path));
        let file = match &destination {
            Some(path) => tempfile::tempfile_in(folder_of(path))?,
            None if path == "-" || path == "/dev/stdout" => sys::standard_output()?,
            None => File::options().append(true).open(path)?,
        };
        Ok(Self { file, destination, access: Access::Ordinary })
    }

    /// Whether keeping it would take the place of a file that holds something.
    pub fn would_replace(&self) -> bool {
        self.destination.as_ref().is_some_and(|path| path.metadata().is_ok_and(|it| it.len() > 0))
    }

    /// Lets only its owner read a new file.
    pub fn make_private(&mut self) {
        self.access = Access::Private;
    }

    /// Writes all of it, and keeps it.
    pub fn finish(mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.file.write_all(bytes.as_ref())?;
        self.keep()
    }

    /// A file that is replaced keeps all but its content, and a link to it stays a link.
    pub fn keep(mut self) -> io::Result<()> {
        let Some(path) = self.destination else { return Ok(()) };
        let is_new = !path.exists();
        let access = if is_new { self.access } else { Access::Private };
        let written = draft::beside(&path, |name| {
            // Windows, and some file systems, cannot link an unnamed file, so it is copied.
            sys::give_name(&self.file, name, access).or_else(|_| {
                let mut copy = sys::create(name, access)?;
                let copied = self.file.rewind().and_then(|()| io::copy(&mut self.file, &mut copy));
                copied.map(|_| copy).inspect_err(|_| _ = std::fs::remove_file(name))
            })
        })?;
        match is_new {
            true => Draft::close(written, &path).replace(),
            false => Draft::revise_with(written, &path)?.replace(),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    const NOTE: Content = Content::Document {
        name: "a note",
        recognize: |ending, start| ending == "txt" || start.starts_with("note"),
    };

    #[test]
    fn the_old_file_lasts_until_the_new_one_is_kept() {
        let place = tempfile::tempdir().unwrap();
        let (path, link) = (place.path().join("a.txt"), place.path().join("link"));
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
        symlink(&path, &link).unwrap();
        Output::create(&link, NOTE).unwrap().write_all(b"half").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");

        Output::create(&link, NOTE).unwrap().finish("new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(link.is_symlink() && fs::read_dir(&place).unwrap().count() == 2);
    }

    #[test]
    fn only_its_own_kind_is_replaced() {
        let place = tempfile::tempdir().unwrap();
        let at = |name: &str| place.path().join(name);
        for (name, text) in [("k.CL", "kernel"), ("e.h", ""), ("own", "note"), ("other", "x")] {
            fs::write(at(name), text).unwrap();
        }
        symlink("k.CL", at("link.txt")).unwrap();
        let names = ["k.CL", "e.h", "link.txt", "new/../k.CL", ".", "other", "own", "new.cl"];
        let allowed = |content: Content| names.map(|it| u8::from(content.check(&at(it)).is_ok()));
        assert_eq!(allowed(NOTE), [0, 0, 0, 0, 0, 0, 1, 1]);
        assert_eq!(allowed(Content::Data), [0, 0, 0, 0, 0, 1, 1, 1]);
    }
}

//! An output that appears whole or not at all.

use std::fs::File;
use std::io::{self, IsTerminal, Seek};
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, linkat};

/// A file has no name until it is kept, so not even a killed process leaves a part behind.
pub(super) struct Output {
    pub(super) file: File,
    /// None for a pipe or a device.
    destination: Option<PathBuf>,
}

impl Output {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let file: File = if is_standard(path) {
            io::stdout().as_fd().try_clone_to_owned()?.into()
        } else if is_stream(path) {
            File::options().write(true).open(path)?
        } else {
            // A link stays a link.
            let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            // Renaming would replace a write-protected file.
            if path.exists() {
                File::options().write(true).open(&path)?;
            }
            let file = tempfile::tempfile_in(folder_of(&path))?;
            return Ok(Self { file, destination: Some(path) });
        };
        if file.is_terminal() {
            return Err(io::Error::other(
                "it is a terminal; pipe the video to a program, or name a file",
            ));
        }
        widen_pipe(&file);
        Ok(Self { file, destination: None })
    }

    /// A file that is replaced keeps its permissions.
    pub(super) fn keep(mut self) -> io::Result<()> {
        let Some(path) = self.destination else { return Ok(()) };
        let unnamed = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let draft = tempfile::Builder::new().make_in(folder_of(&path), |name| {
            // Some file systems cannot give a file its first name.
            linkat(CWD, &unnamed, CWD, name, AtFlags::SYMLINK_FOLLOW).or_else(|_| {
                let mut copy = File::create_new(name)?;
                let copied = self.file.rewind().and_then(|()| io::copy(&mut self.file, &mut copy));
                copied.map(drop).inspect_err(|_| _ = std::fs::remove_file(name))
            })
        })?;
        if let Ok(old) = path.metadata() {
            std::fs::set_permissions(draft.path(), old.permissions())?;
        }
        Ok(draft.persist(path)?)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn is_standard(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

/// Standard output, a named pipe or a device, which are written in place.
pub(super) fn is_stream(path: &Path) -> bool {
    is_standard(path) || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// A pipe holds 64 KiB unless asked, which would wake both its ends fifty times for a frame.
pub(super) fn widen_pipe(_file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(_file, 1 << 20);
}

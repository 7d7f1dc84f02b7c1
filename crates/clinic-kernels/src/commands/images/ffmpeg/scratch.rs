//! A file that ffmpeg can write, with seeking, and that ffprobe can read.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempPath;

use super::probe::Probe;
use super::process::url;

/// Where Linux shows a process its descriptors, as files that can be opened again.
const DESCRIPTORS: &str = "/proc/self/fd";

pub(super) struct Scratch {
    file: File,
    /// Stands in for `file` where one with no name cannot be handed over.
    named: Option<TempPath>,
}

impl Scratch {
    /// `file` has no name, so a kill leaves nothing of it in `folder`.
    pub(super) fn new(file: File, folder: &Path) -> io::Result<Self> {
        let name = || {
            tempfile::Builder::new()
                .prefix(".clinic-")
                .tempfile_in(folder)
                .map(|it| it.into_temp_path())
        };
        Ok(Self { file, named: (!Path::new(DESCRIPTORS).is_dir()).then(name).transpose()? })
    }

    pub(super) fn temporary() -> io::Result<Self> {
        Self::new(tempfile::tempfile()?, &std::env::temp_dir())
    }

    /// Gives ffmpeg its last argument.
    pub(super) fn receive(&self, ffmpeg: &mut Command) {
        match &self.named {
            Some(path) => ffmpeg.arg(url(path)).stdout(Stdio::null()),
            None => ffmpeg.arg(format!("file:{DESCRIPTORS}/1")).stdout(self.handle()),
        };
    }

    pub(super) fn probe(&self) -> Result<Probe, String> {
        let standard_input = || format!("file:{DESCRIPTORS}/0").into();
        let url = self.named.as_deref().map_or_else(standard_input, url);
        Probe::of(&url, &self.open().map_err(|error| error.to_string())?)
    }

    /// What ffmpeg wrote, to be read and changed.
    pub(super) fn open(&self) -> io::Result<File> {
        match &self.named {
            Some(path) => File::options().read(true).write(true).open(path),
            None => self.file.try_clone(),
        }
    }

    /// Leaves what ffmpeg wrote in the file that was given.
    pub(super) fn close(mut self) -> io::Result<()> {
        self.named
            .map_or(Ok(()), |path| io::copy(&mut File::open(&path)?, &mut self.file).map(drop))
    }

    /// A failure shows when the result is probed.
    fn handle(&self) -> Stdio {
        self.file.try_clone().map_or_else(|_| Stdio::null(), Stdio::from)
    }
}

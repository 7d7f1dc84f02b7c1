//! The sanitizer's logs, mirrored in mapped files, in which the launcher finds the faults of a process that
//! has crashed.
//!
//! Such a file holds what the kernel writes, then the length of a [`Label`], and then that as JSON.

use std::io;
use std::path::{Path, PathBuf};

use clinic_instrument::{Catalogue, Header, LOG_SIZE};
use clinic_os::call_site::Trace;
use clinic_os::shared_file::{MappedFile, SharedFile};
use serde::{Deserialize, Serialize};

use crate::{KernelKey, LaunchFaults};

const SUFFIX: &str = ".mirror";
/// Whole pages, since a driver copies memory of other sizes.
const FILE_SIZE: usize = (LOG_SIZE + 4096).next_multiple_of(4096);

/// The folder that holds them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MirrorFiles(PathBuf);

/// Says whose faults a mirror holds.
#[derive(Serialize, Deserialize)]
pub struct Label {
    pub kernel: KernelKey,
    /// From [`MirrorFiles::add_catalogue`].
    pub catalogue: PathBuf,
    pub trace: Option<Trace>,
}

impl MirrorFiles {
    pub fn create(parent: &Path) -> io::Result<Self> {
        let folder = parent.join("mirrors");
        std::fs::create_dir(&folder).map(|()| Self(folder))
    }

    pub fn add_mirror(&self) -> io::Result<MappedFile> {
        // A write to a hole in a mapped file is fatal once the disk is full.
        SharedFile::create(&self.0, SUFFIX, &vec![0; FILE_SIZE])?.map()
    }

    pub fn add_catalogue(&self, catalogue: &Catalogue) -> io::Result<SharedFile> {
        SharedFile::create(&self.0, ".catalogue", &serde_json::to_vec(catalogue)?)
    }

    /// The faults in the mirrors whose logs no process has read.
    pub fn salvage(&self) -> Vec<LaunchFaults> {
        let paths = std::fs::read_dir(&self.0).into_iter().flatten().flatten().map(|it| it.path());
        let mirrors = paths.filter(|path| path.to_string_lossy().ends_with(SUFFIX));
        let mut found = Vec::from_iter(mirrors.filter_map(|path| faults_in(&path)));
        found.sort_by(|this, that| this.kernel.name.cmp(&that.kernel.name));
        found
    }
}

impl Label {
    /// What is to follow the log in its file, in whole words.
    pub fn encode(mut self) -> Vec<u8> {
        let mut text = serde_json::to_vec(&self).unwrap_or_default();
        if LOG_SIZE + size_of::<u32>() + text.len() > FILE_SIZE && self.trace.take().is_some() {
            return self.encode();
        }
        text.splice(..0, (text.len() as u32).to_ne_bytes());
        text.resize(text.len().next_multiple_of(size_of::<u32>()), 0);
        text
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (length, text) = bytes.split_first_chunk()?;
        serde_json::from_slice(text.get(..u32::from_ne_bytes(*length) as usize)?).ok()
    }
}

fn faults_in(path: &Path) -> Option<LaunchFaults> {
    let bytes = std::fs::read(path).ok()?;
    let (mirror, label) = bytes.split_first_chunk()?;
    if Header::read(bytes.first_chunk()?).is_clean {
        return None;
    }
    let Label { kernel, catalogue, trace } = Label::decode(label)?;
    let catalogue: Catalogue = serde_json::from_slice(&std::fs::read(catalogue).ok()?).ok()?;
    let faults = catalogue.sightings(&kernel.name, mirror);
    Some(LaunchFaults { faults, kernel, trace, creations: Vec::new() })
}

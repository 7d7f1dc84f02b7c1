//! What the layer tells the launcher about the kernels that it checks.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use clinic_instrument::{Checks, Fault};
use clinic_os::call_site::Trace;
use clinic_report::Report;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KernelKey {
    /// Tells apart the programs that have kernels of one name.
    pub program: u64,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Launched {
    pub kernel: KernelKey,
    pub outcome: Outcome,
    /// What was not checked, and why.
    pub gaps: Vec<Report>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Outcome {
    /// The checked kernel is about to be enqueued.
    Begun,
    /// Its log has been read, and shows that it ran.
    Checked(Checks),
    /// The plain kernel has ended well, and its sizes and arguments leave no room for a bad access.
    Proved,
    /// Its log could not be read, or does not show that it ran.
    Lost,
    /// The plain kernel was launched.
    Unchecked,
}

/// What a log holds, or its mirror.
#[derive(Debug, Serialize, Deserialize)]
pub struct LaunchFaults {
    pub kernel: KernelKey,
    pub faults: Vec<Fault>,
    /// Under `--sanitize-stop`, where the program enqueued the launch.
    pub trace: Option<Trace>,
    /// Where the program created the buffers that have unwritten bytes, by their parameters' names.
    pub creations: Vec<(String, Trace)>,
}

/// A file of counters for the logs that have not been read. Every process maps it, so counting
/// costs no system call, and the count outlasts a process however that ends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnreadLogs(pub PathBuf);

impl UnreadLogs {
    /// Each is a `u32`. Kernels that share one are blamed together.
    pub const COUNTERS: usize = 1 << 16;

    pub fn create(folder: &Path) -> io::Result<Self> {
        let path = folder.join("unread-logs");
        // A write to a hole in a mapped file is fatal once the disk is full.
        std::fs::write(&path, vec![0; Self::COUNTERS * size_of::<u32>()])?;
        Ok(Self(path))
    }

    /// Tells of a kernel whether it has unread logs now.
    pub fn read(&self) -> io::Result<impl Fn(&KernelKey) -> bool + use<>> {
        let bytes = std::fs::read(&self.0)?;
        Ok(move |kernel: &KernelKey| bytes.as_chunks().0.get(kernel.counter()) != Some(&[0; 4]))
    }
}

impl KernelKey {
    /// Its index among the counters of [`UnreadLogs`].
    pub fn counter(&self) -> usize {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish() as usize % UnreadLogs::COUNTERS
    }
}

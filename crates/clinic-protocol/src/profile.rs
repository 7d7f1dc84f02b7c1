//! The times of a process's commands, which follow each other on one connection.

use std::io::{BufRead, BufReader, Write};
use std::time::SystemTime;

use clinic_os::channel::Channel;
use clinic_profile::{KernelProfile, Resources};
use serde::{Deserialize, Serialize};

use crate::{Event, KernelKey, Settings};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timing {
    pub work: Work,
    /// Empty for a build or an upload at creation, which are the host's work.
    pub device: String,
    /// Tells apart the queues of a process.
    pub track: usize,
    /// By [`nanoseconds_now`].
    pub start: u64,
    /// `None` for a command that failed, or had not ended when its process did.
    pub duration: Option<u64>,
    /// The host's clock measured it, and not the device's.
    pub is_by_host: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Work {
    Kernel {
        key: KernelKey,
        resources: Resources,
        /// The host has waited for the device since its last launch.
        follows_wait: bool,
        global: Vec<usize>,
        local: Vec<usize>,
    },
    /// The bytes are 0 where the call does not say.
    Transfer { name: String, bytes: u64 },
    Build {
        step: String,
        kernels: Vec<String>,
        /// The process has built the same text with the same options before.
        is_repeated: bool,
        has_failed: bool,
    },
}

/// Under `--profile=lines`, the counts of one launch, or why it has none.
#[derive(Debug, Serialize, Deserialize)]
pub struct TracedLaunch {
    pub key: KernelKey,
    pub device: String,
    /// Only a kernel's first has its listing.
    pub outcome: Result<KernelProfile, String>,
}

/// A clock that all processes share.
pub fn nanoseconds_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64
}

/// The layer's end. It holds the process that opened it, and the connection unless that has failed.
#[derive(Default)]
pub struct TimingStream(Option<(u32, Option<Channel>)>);

impl TimingStream {
    pub fn send(&mut self, settings: &Settings, timings: &[Timing]) {
        if timings.is_empty() {
            return;
        }
        let process = std::process::id();
        self.0.take_if(|(opener, _)| *opener != process);
        let (_, stream) = self.0.get_or_insert_with(|| {
            let program =
                std::env::args_os().next().unwrap_or_default().to_string_lossy().into_owned();
            (process, Event::Timings { process, program }.open(settings).ok().map(|it| it.0))
        });
        let lines: String =
            timings.iter().flat_map(serde_json::to_string).map(|line| line + "\n").collect();
        stream.take_if(|stream| (&*stream).write_all(lines.as_bytes()).is_err());
    }
}

impl Timing {
    /// The tracks that are no queues.
    pub const BUILDS: usize = 0;
    pub const UPLOADS: usize = 1;

    /// The launcher's end, after [`Event::Timings`].
    pub fn receive(mut stream: &Channel) -> impl Iterator<Item = Self> {
        _ = stream.set_read_timeout(None).and_then(|()| stream.write_all(&[0]));
        BufReader::new(stream).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
    }
}

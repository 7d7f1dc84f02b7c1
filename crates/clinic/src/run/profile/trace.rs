//! A timeline in the Trace Event format, written as the commands are reported.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use clinic_os::files::{Content, Output, is_same_file};
use clinic_protocol::{Timing, Work};
use serde_json::{Value, json};

use super::summary::{clock, title};

const OPENING: &str = r#"{"displayTimeUnit":"ns","traceEvents":["#;
const TRACE: Content =
    Content::Document { name: "a trace", recognize: |_, start| start.starts_with(OPENING) };

pub(super) struct Trace {
    /// The first error, once there is one.
    file: io::Result<BufWriter<Output>>,
    separator: &'static str,
    /// When the program began.
    zero: u64,
    /// By process, and then in the order in which they were first heard of.
    tracks: HashMap<u32, Vec<Track>>,
    threads: u32,
}

/// A queue, or a process's builds. Viewers drop slices that overlap, so those go in further lanes.
struct Track {
    key: usize,
    name: String,
    /// For each lane, its thread id in the trace and the end of its last slice.
    lanes: Vec<(u32, u64)>,
}

/// Lanes are shown as threads. Their numbers lie above those of real processes.
const FIRST_THREAD: u32 = 1 << 23;

impl Trace {
    /// `command` is the program and its arguments. What is at `path` stays until the trace is finished.
    pub(super) fn create(path: &Path, command: &[OsString], zero: u64) -> io::Result<Self> {
        let mut file = BufWriter::new(Output::create(path, TRACE)?);
        let is_named = |word: &OsString| {
            let value = word.to_str().and_then(|word| word.split_once('=')).map(|it| it.1.as_ref());
            value.into_iter().chain([word.as_ref()]).any(|named| is_same_file(named, path))
        };
        if file.get_ref().would_replace() && command.iter().any(is_named) {
            return Err(io::Error::other("it is given to the program; name another file"));
        }
        file.write_all(OPENING.as_bytes())?;
        Ok(Self {
            file: Ok(file),
            separator: "\n",
            zero,
            tracks: HashMap::new(),
            threads: FIRST_THREAD,
        })
    }

    pub(super) fn add(&mut self, process: u32, program: &str, timing: &Timing) {
        let Some(duration) = timing.duration else { return };
        let start = timing.start.saturating_sub(self.zero);
        let thread = self.lane(process, program, timing, start, start.saturating_add(duration));
        let mut details = match &timing.work {
            Work::Kernel { global, local, .. } => json!({ "global": global, "local": local }),
            Work::Transfer { bytes, .. } => json!({ "bytes": bytes }),
            Work::Build { kernels, .. } => json!({ "kernels": kernels }),
        };
        details["clock"] = clock(timing.is_by_host).into();
        let (kind, name) = title(&timing.work);
        self.write(json!({
            "ph": "X", "cat": kind, "name": name, "pid": process, "tid": thread,
            "ts": start as f64 / 1e3, "dur": duration as f64 / 1e3, "args": details,
        }));
    }

    /// Takes a lane that is free from `start` to `end`, and names whatever is new.
    fn lane(&mut self, process: u32, program: &str, timing: &Timing, start: u64, end: u64) -> u32 {
        let label = |what, thread, name: &str| json!({ "ph": "M", "name": what, "pid": process, "tid": thread, "args": { "name": name } });
        if !self.tracks.contains_key(&process) {
            self.write(label("process_name", process, program));
        }
        let tracks = self.tracks.entry(process).or_default();
        let index =
            tracks.iter().position(|track| track.key == timing.track).unwrap_or_else(|| {
                let number = tracks.iter().filter(|track| track.key > Timing::UPLOADS).count() + 1;
                let name = match timing.track {
                    Timing::BUILDS => "builds".to_owned(),
                    Timing::UPLOADS => "uploads at creation".to_owned(),
                    _ => format!("queue {number} on {}", timing.device),
                };
                tracks.push(Track { key: timing.track, name, lanes: Vec::new() });
                tracks.len() - 1
            });
        let Track { name, lanes, .. } = &mut tracks[index];
        if let Some((thread, busy)) = lanes.iter_mut().find(|(_, busy)| *busy <= start) {
            *busy = end;
            return *thread;
        }
        self.threads += 1;
        lanes.push((self.threads, end));
        let named = label("thread_name", self.threads, name);
        self.write(named);
        self.threads
    }

    fn write(&mut self, event: Value) {
        let separator = std::mem::replace(&mut self.separator, ",\n");
        if let Ok(Err(error)) = self.file.as_mut().map(|file| write!(file, "{separator}{event}")) {
            self.file = Err(error);
        }
    }

    /// Whether it was written. One with nothing in it replaces no file.
    pub(super) fn finish(self) -> io::Result<bool> {
        let output = self.file?.into_inner()?;
        if self.tracks.is_empty() && output.would_replace() {
            return Ok(false);
        }
        output.finish("\n]}\n").map(|()| true)
    }
}

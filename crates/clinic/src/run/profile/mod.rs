//! The launcher's part in `--profile`: listens to each process, and sums up what they measure.

mod summary;
mod trace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread::JoinHandle;

use anyhow::Context;
use clap::Args;
use clinic_os::channel::Channel;
use clinic_protocol::{Timing, nanoseconds_now};

use self::summary::Summary;
use self::trace::Trace;
use crate::arguments::Format;
use crate::output;

#[derive(Args, Default)]
#[group(id = "profiling")]
pub(super) struct Profiling {
    /// Print the time that each kernel, transfer and build takes
    #[arg(long)]
    profile: bool,
    /// Profile, and write a timeline for Perfetto to this file
    #[arg(long, value_name = "FILE.json")]
    pub(super) trace: Option<PathBuf>,
}

pub(super) struct Profile {
    start: u64,
    trace: Option<PathBuf>,
    received: Arc<Mutex<(Summary, Option<Trace>)>>,
    listeners: Vec<(Weak<Channel>, JoinHandle<()>)>,
}

impl Profile {
    /// `None` without `--profile` or `--trace`.
    pub(super) fn new(
        Profiling { profile, trace }: &Profiling,
        command: &[OsString],
    ) -> anyhow::Result<Option<Self>> {
        let start = nanoseconds_now();
        let create = |path: &PathBuf| {
            Trace::create(path, command, start)
                .with_context(|| format!("cannot write {}", path.display()))
        };
        let received =
            Arc::new(Mutex::new((Summary::default(), trace.as_ref().map(create).transpose()?)));
        let is_wanted = *profile || trace.is_some();
        Ok(is_wanted.then(|| Self { start, trace: trace.clone(), received, listeners: Vec::new() }))
    }

    pub(super) fn listen(&mut self, stream: Channel, process: u32, program: String) {
        let (stream, received) = (Arc::new(stream), self.received.clone());
        let kept = Arc::downgrade(&stream);
        let listener = std::thread::spawn(move || {
            for timing in Timing::receive(&stream) {
                let (summary, trace) =
                    &mut *received.lock().unwrap_or_else(PoisonError::into_inner);
                summary.add(&timing);
                trace.iter_mut().for_each(|trace| trace.add(process, &program, &timing));
            }
        });
        self.listeners.retain(|(_, listener)| !listener.is_finished());
        self.listeners.push((kept, listener));
    }

    /// Prints the summary, and ends the trace.
    pub(super) fn close(self, format: Format) -> anyhow::Result<()> {
        let elapsed = nanoseconds_now().saturating_sub(self.start);
        for (stream, listener) in self.listeners {
            // What has been sent is still read. A process that lives on is heard no more.
            _ = stream.upgrade().map(|stream| stream.stop_receiving());
            _ = listener.join();
        }
        let (summary, trace) = &mut *self.received.lock().unwrap_or_else(PoisonError::into_inner);
        output::remark(&match format {
            Format::Text => summary.text(elapsed),
            Format::Json => summary.json(elapsed),
        });
        if let Some((trace, path)) = trace.take().zip(self.trace) {
            let path = path.display();
            let is_written = trace.finish().with_context(|| format!("cannot write {path}"))?;
            if format == Format::Text {
                output::remark(&match is_written {
                    true => format!("clinic: wrote {path}, which Perfetto opens"),
                    false => format!("clinic: there was nothing to trace, so {path} is as it was"),
                });
            }
        }
        Ok(())
    }
}

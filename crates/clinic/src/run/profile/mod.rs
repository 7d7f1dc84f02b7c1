//! The launcher's part in `--profile`: listens to each process, and sums up what they measure.

mod host;
mod kernels;
mod summary;
mod table;
mod trace;
mod verdicts;

use std::ffi::OsString;
use std::io::stderr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;

use anyhow::Context;
use clap::{Args, ValueEnum};
use clinic_os::channel::Channel;
use clinic_profile::page::{self, Slice, Timeline};
use clinic_protocol::{Timing, TracedLaunch, nanoseconds_now};
use clinic_report::printable;

use self::host::HostTimes;
use self::kernels::Kernels;
use self::summary::Summary;
use self::trace::Trace;
use super::lock;
use crate::arguments::Format;
use crate::destination::unwritten;
use crate::output::{self, Stream};
use crate::page::Page;

#[derive(Args, Clone, Default)]
#[group(id = "profiling")]
pub(crate) struct Profiling {
    /// Print the time that each kernel, transfer and build takes
    #[arg(long, value_name = "DETAIL", num_args = 0..=1, require_equals = true, default_missing_value = "times")]
    profile: Option<Detail>,
    /// Write a timeline for Perfetto to this file; implies --profile
    #[arg(long, value_name = "FILE.json")]
    pub(super) trace: Option<PathBuf>,
    /// Write an HTML page with the annotated source, a roofline plot and the timeline; implies
    /// --profile=lines
    #[arg(long, value_name = "FILE.html")]
    pub(super) report: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Detail {
    /// The time of each kernel, transfer and build
    Times,
    /// Also count each source line's memory accesses and branches, and say what limits each kernel's speed
    Lines,
}

impl Profiling {
    pub(super) fn is_on(&self) -> bool {
        self.profile.is_some() || self.trace.is_some() || self.report.is_some()
    }

    pub(super) fn counts_lines(&self) -> bool {
        self.profile == Some(Detail::Lines) || self.report.is_some()
    }
}

pub(super) struct Profile {
    start: u64,
    title: String,
    trace: Option<PathBuf>,
    page: Option<Page>,
    received: Arc<Mutex<Received>>,
    listeners: Vec<(Weak<Channel>, JoinHandle<()>)>,
}

#[derive(Default)]
struct Received {
    summary: Summary,
    host: HostTimes,
    kernels: Kernels,
    trace: Option<Trace>,
    timeline: Option<Timeline>,
}

impl Received {
    fn add(&mut self, process: u32, program: &str, timing: &Timing) {
        self.summary.add(timing);
        self.host.add(process, timing);
        self.kernels.add_timing(timing);
        self.trace.iter_mut().for_each(|trace| trace.add(process, program, timing));
        if let Some((timeline, duration)) = self.timeline.as_mut().zip(timing.duration) {
            let (kind, name) = summary::title(&timing.work);
            let place = if timing.device.is_empty() { "the host" } else { &timing.device };
            timeline
                .add(&format!("on {place}"), Slice { kind, name, start: timing.start, duration });
        }
    }
}

impl Profile {
    /// `None` unless one is asked for.
    pub(super) fn new(options: &Profiling, command: &[OsString]) -> anyhow::Result<Option<Self>> {
        let (start, Profiling { trace, report, .. }) = (nanoseconds_now(), options);
        let create =
            |path: &PathBuf| Trace::create(path, command, start).with_context(|| unwritten(path));
        let received = Received {
            trace: trace.as_ref().map(create).transpose()?,
            timeline: report.as_ref().map(|_| Timeline::default()),
            ..Received::default()
        };
        let page = report.as_deref().map(Page::create).transpose()?;
        // The arguments may hold secrets, and a page is often passed on.
        let program = command.first().and_then(|it| std::path::Path::new(it).file_name());
        let title = program.unwrap_or_default().to_string_lossy().into_owned();
        let (trace, received) = (trace.clone(), Arc::new(received.into()));
        Ok(options.is_on().then(|| Self {
            start,
            title,
            trace,
            page,
            received,
            listeners: Vec::new(),
        }))
    }

    pub(super) fn listen(&mut self, stream: Channel, process: u32, program: String) {
        let (stream, received) = (Arc::new(stream), self.received.clone());
        let kept = Arc::downgrade(&stream);
        let listener = std::thread::spawn(move || {
            Timing::receive(&stream)
                .for_each(|timing| lock(&received).add(process, &program, &timing));
        });
        self.listeners.retain(|(_, listener)| !listener.is_finished());
        self.listeners.push((kept, listener));
    }

    pub(super) fn add_traced(&self, traced: TracedLaunch) {
        lock(&self.received).kernels.add_traced(traced);
    }

    /// Prints the summary and the advice to `stream`, and finishes the trace and the page.
    pub(super) fn close(self, format: Format, stream: impl Stream) -> anyhow::Result<()> {
        let elapsed = nanoseconds_now().saturating_sub(self.start);
        for (stream, listener) in self.listeners {
            // Timings that were already sent are still read. Later ones, from a process that lives on, are
            // dropped.
            _ = stream.upgrade().map(|stream| stream.stop_receiving());
            _ = listener.join();
        }
        let Received { summary, host, kernels, trace, timeline } =
            std::mem::take(&mut *lock(&self.received));
        let (advice, (kernels, warnings)) = (host.advice(), kernels.finish());
        _ = output::reports(stderr(), format, &warnings);
        _ = output::write(
            stream,
            &match format {
                Format::Text => {
                    printable(&(summary.text(elapsed) + &verdicts::text(&advice, &kernels) + "\n"))
                }
                Format::Json => verdicts::json(&advice, &kernels) + &summary.json(elapsed) + "\n",
            },
        );

        let mut remarks = Vec::new();
        if let Some((trace, path)) = trace.zip(self.trace) {
            remarks.push(match trace.finish().with_context(|| unwritten(&path))? {
                true => format!("wrote {}, which Perfetto opens", path.display()),
                false => format!("there was nothing to trace, so {} is as it was", path.display()),
            });
        }
        if let Some((page, timeline)) = self.page.zip(timeline) {
            let run = page::Run {
                title: &self.title,
                seconds: summary.seconds(elapsed),
                advice: &advice,
                kernels: &kernels,
                remarks: &Vec::from_iter(warnings.into_iter().map(|warning| warning.message)),
                timeline: &timeline,
            };
            remarks.push(match summary.is_empty() {
                true => "there was nothing to report, so no page is written".to_owned(),
                false => format!("wrote {}", page.write(&page::of_run(&run))?.display()),
            });
        }
        for remark in remarks.iter().filter(|_| format == Format::Text) {
            output::remark(&printable(&format!("clinic: {remark}")));
        }
        Ok(())
    }
}

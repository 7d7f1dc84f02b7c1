//! The logs that kernels write their faults to, until they have been read.
//!
//! A log is read once its launches are known to have ended: from its mirror if that is clean, and otherwise
//! through a queue of the sanitizer's own. So the application's queues get no command that could wait for
//! anything. The log is read before the application learns that the launches have ended, since its next step
//! may be to crash or to call `_exit`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use clinic_host::{
    Caller, Checkpoint, Enqueued, EventId, Held, NdRange, QueueId, Result, Status, lock,
};
use clinic_instrument::Checks;
use clinic_os::call_site::CallSite;
use clinic_protocol::{KernelKey, Label, MirrorFiles, Outcome, Settings};
use opencl_sys::{CL_COMPLETE, CL_INVALID_OPERATION, CL_QUEUED};

use super::announce::Announcer;
use super::background::{self, Timeout};
use super::log_buffer::LogBuffer;
use super::monitor::{Monitor, Watched};
use super::proofs::KernelProofs;
use super::resources::Resources;
use super::twin::Twin;
use super::unread::Unread;
use super::unwritten::Creations;

/// With more pending logs than this, they are read in the background, without waiting for a checkpoint.
const MANY_PENDING: usize = 64;

/// How long an exit is held up by launches that are still running.
const LAST_WAIT: Duration = Duration::from_secs(5);

const CUT_SHORT: &str = "the driver ended its loops after 65,535 turns, those of the checks included, \
    so its results may be wrong";

pub(super) struct Logs {
    announcer: Arc<Announcer>,
    /// A thread takes logs out of this list while it calls the driver about them.
    pending: Mutex<Vec<Log>>,
    unread: Unread,
    monitor: Arc<Monitor>,
    mirror_files: MirrorFiles,
    /// Held while logs are read, since a thread that finds none left may end the process. True once
    /// that is ending.
    turn: Mutex<bool>,
    is_reading_unasked: AtomicBool,
    in_a_callback: Timeout,
    at_exit: Timeout,
}

/// An event with the status that it has ended in.
type Ended = (EventId, Status);

/// Launches that agree in all these fields share a log.
#[derive(PartialEq, Eq)]
pub(super) struct Series {
    pub(super) kernel: KernelKey,
    pub(super) checks: Checks,
    pub(super) queue: QueueId,
    /// Only for launches with shadow memory, whose races are reported by work-item.
    pub(super) range: Option<NdRange>,
    /// Under `--sanitize-stop`, the call that enqueues them.
    pub(super) site: Option<CallSite>,
    pub(super) creations: Creations,
}

struct Log {
    series: Series,
    twin: Arc<Twin>,
    evidence: Evidence,
    /// How many launches write to it, and the events that must end before all of them have.
    launches: u32,
    events: Vec<Held<EventId>>,
    /// The status of a launch that has failed.
    failure: Option<Status>,
    /// The log takes no further launches. Otherwise one that is always in flight would keep it from being read.
    is_awaited: bool,
    resources: Arc<Resources>,
}

/// What tells of the faults of launches that have ended.
enum Evidence {
    Buffer(LogBuffer),
    /// The launches have been proved safe, and so have no log.
    Proof(Arc<KernelProofs>),
}

impl Logs {
    pub(super) fn new(announcer: Arc<Announcer>, settings: &Settings) -> Self {
        Self {
            monitor: Monitor::new(announcer.clone()),
            mirror_files: settings.mirrors.clone(),
            announcer,
            pending: Mutex::default(),
            unread: Unread::new(&settings.unread_logs),
            turn: Mutex::default(),
            is_reading_unasked: false.into(),
            in_a_callback: Timeout::new(Duration::from_secs(5)),
            at_exit: Timeout::new(2 * LAST_WAIT),
        }
    }

    /// Has `launch` enqueue a launch of `series` that writes to the log that it is given.
    pub(super) fn with_log(
        &self,
        series: Series,
        twin: &Arc<Twin>,
        resources: &Arc<Resources>,
        is_in_order: bool,
        launch: impl FnOnce(&LogBuffer) -> Result<Enqueued>,
    ) -> Result<Enqueued> {
        let log = match self.take_open(&series, twin, false) {
            Some(log) => log,
            None => self.open(series, twin, resources, Evidence::Buffer(resources.clean_log()?)),
        };
        let enqueued = log.buffer().ok_or(CL_INVALID_OPERATION).and_then(launch);
        self.follow(log, is_in_order, enqueued)
    }

    /// The same for a launch of the plain kernel, which counts once it has ended well.
    pub(super) fn with_proof(
        &self,
        series: Series,
        twin: &Arc<Twin>,
        resources: &Arc<Resources>,
        is_in_order: bool,
        proved: Arc<KernelProofs>,
        launch: impl FnOnce() -> Result<Enqueued>,
    ) -> Result<Enqueued> {
        let log = (self.take_open(&series, twin, true))
            .unwrap_or_else(|| self.open(series, twin, resources, Evidence::Proof(proved)));
        self.follow(log, is_in_order, launch())
    }

    fn follow(
        &self,
        mut log: Log,
        is_in_order: bool,
        enqueued: Result<Enqueued>,
    ) -> Result<Enqueued> {
        if let Ok(enqueued) = &enqueued {
            log.launches = log.launches.wrapping_add(1);
            // In order, the event of the latest launch stands for those before it.
            log.events.retain(|it| !is_in_order && !log.resources.driver.has_succeeded(it.id()));
            log.events.extend(enqueued.event.clone());
        }
        if log.events.is_empty() {
            self.unread.close(&log.series.kernel);
            if let Evidence::Buffer(buffer) = log.evidence {
                buffer.mirror.iter().for_each(|mirror| self.monitor.forget(mirror.id()));
                log.resources.keep_log(buffer);
            }
        } else {
            lock(&self.pending).push(log);
        }
        enqueued
    }

    fn take_open(&self, series: &Series, twin: &Arc<Twin>, is_proved: bool) -> Option<Log> {
        let mut pending = lock(&self.pending);
        let mut open = pending.iter().enumerate().rev().take_while(|(_, log)| !log.is_awaited);
        let (index, _) = open.find(|(_, it)| {
            Arc::ptr_eq(&it.twin, twin)
                && it.series == *series
                && it.buffer().is_none() == is_proved
        })?;
        Some(pending.remove(index))
    }

    fn open(
        &self,
        series: Series,
        twin: &Arc<Twin>,
        resources: &Arc<Resources>,
        evidence: Evidence,
    ) -> Log {
        self.announcer.progress(&series.kernel, Outcome::Begun, &[]);
        self.unread.open(&series.kernel);
        if let Evidence::Buffer(LogBuffer { mirror: Some(mirror), .. }) = &evidence {
            mirror.label(|| self.label(&series, twin));
            let (twin, kernel, site) = (twin.clone(), series.kernel.clone(), series.site);
            let (mirror, creations) = (mirror.clone(), series.creations.clone());
            self.monitor.watch(Watched { mirror, twin, kernel, site, creations, told: None });
        }
        Log {
            series,
            twin: twin.clone(),
            evidence,
            launches: 0,
            events: Vec::new(),
            failure: None,
            is_awaited: false,
            resources: resources.clone(),
        }
    }

    fn label(&self, series: &Series, twin: &Twin) -> Option<Label> {
        let catalogue = &twin.instrumented.as_ref().ok()?.catalogue;
        let file =
            twin.catalogue_file.get_or_init(|| self.mirror_files.add_catalogue(catalogue).ok());
        Some(Label {
            kernel: series.kernel.clone(),
            catalogue: file.as_ref()?.path().to_owned(),
            trace: series.site.map(|site| site.trace()),
        })
    }

    /// Reads the logs whose launches have ended, and passes on what they hold.
    pub(super) fn collect(self: &Arc<Self>, checkpoint: Checkpoint, caller: Caller) {
        if !self.unread.are_any() {
            return;
        }
        // The driver may need a callback's thread for the reads, so another thread makes them.
        let aside = |known| {
            let logs = self.clone();
            self.in_a_callback.wait_for(move || logs.read_ended(known));
        };
        match (checkpoint, caller) {
            (Checkpoint::Exit, _) => {
                let logs = self.clone();
                self.at_exit.wait_for(move || logs.read_last());
                self.monitor.close();
            }
            (Checkpoint::Callback(event, status), _) => aside(Some((event, status))),
            (_, Caller::Application) => self.read_ended(None),
            _ => aside(None),
        }
        // A launch that has brought its device down may seem to be running still.
        self.monitor.look();
    }

    /// An application may learn that a launch has ended in ways that are not hooked, such as a flag in
    /// shared memory. Its logs must not pile up.
    pub(super) fn keep_few_pending(self: &Arc<Self>) {
        if lock(&self.pending).len() <= MANY_PENDING || self.is_reading_unasked.swap(true, Relaxed)
        {
            return;
        }
        let logs = self.clone();
        let is_started = background::spawn(move || {
            logs.read_ended(None);
            logs.is_reading_unasked.store(false, Relaxed);
        });
        if !is_started {
            self.is_reading_unasked.store(false, Relaxed);
        }
    }

    /// Gives the launches that are under way some time to end. The launcher reports the rest as lost.
    fn read_last(&self) {
        let start = Instant::now();
        let mut progress = start;
        // One that stays queued may wait for a flush, or for a user event, that will never come.
        while !*lock(&self.turn) && start.elapsed() < LAST_WAIT {
            self.read_ended(None);
            if self.is_any_under_way() {
                progress = Instant::now();
            }
            if !self.unread.are_any() || progress.elapsed() >= LAST_WAIT / 10 {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        *lock(&self.turn) = true;
    }

    fn is_any_under_way(&self) -> bool {
        let _turn = lock(&self.turn);
        self.with_pending(|logs| logs.iter().any(Log::is_under_way))
    }

    fn read_ended(&self, known: Option<Ended>) {
        let is_ending = lock(&self.turn);
        if !*is_ending {
            let ended: Vec<_> =
                self.with_pending(|logs| logs.extract_if(.., |log| log.has_ended(known)).collect());
            ended.into_iter().for_each(|log| self.read(log));
        }
    }

    /// The list is unlocked during `work`, since the driver may keep this thread waiting for one that
    /// launches.
    fn with_pending<T>(&self, work: impl FnOnce(&mut Vec<Log>) -> T) -> T {
        let mut logs = std::mem::take(&mut *lock(&self.pending));
        let result = work(&mut logs);
        lock(&self.pending).splice(..0, logs);
        result
    }

    fn read(&self, log: Log) {
        let Log { series, twin, evidence, launches, failure, resources, .. } = log;
        let (kernel, failure) =
            (&series.kernel, failure.map(|it| format!("it failed (error {it})")));
        match (evidence, failure) {
            (Evidence::Buffer(buffer), failure) => {
                if failure.is_some() {
                    // A driver may crash on the read, or give what the log held before.
                    self.monitor.look();
                }
                let read = self.read_buffer(&series, &twin, buffer, launches, &resources);
                match failure.map_or(read, Err) {
                    Ok(gaps) => {
                        self.announcer.progress(kernel, Outcome::Checked(series.checks), &gaps)
                    }
                    Err(reason) => {
                        lock(&twin.failed).insert(kernel.name.clone());
                        self.announcer.lost(kernel, &reason);
                    }
                }
            }
            (Evidence::Proof(_), Some(reason)) => self.announcer.lost(kernel, &reason),
            (Evidence::Proof(proved), None) => {
                self.announcer.progress(kernel, Outcome::Proved, &[]);
                proved.note_run();
            }
        }
        self.unread.close(kernel);
    }

    /// Passes on its faults. Gives the gaps in the checks, or the reason why the log is lost.
    fn read_buffer(
        &self,
        series: &Series,
        twin: &Twin,
        mut buffer: LogBuffer,
        launches: u32,
        resources: &Resources,
    ) -> Result<Vec<String>, String> {
        let entries = buffer.read(resources, launches);
        if entries.is_err() {
            self.monitor.look();
        }
        buffer.mirror.iter().for_each(|mirror| self.monitor.forget(mirror.id()));
        let entries = entries.map_err(|it| format!("its log could not be read (error {it})"))?;
        let mut gaps = Vec::new();
        match (entries.bytes, &twin.instrumented) {
            (Some(bytes), Ok(instrumented)) => {
                let findings = instrumented.catalogue.findings(&series.kernel.name, &bytes);
                self.announcer.faults(
                    &series.kernel,
                    series.site,
                    &series.creations,
                    findings.faults,
                );
                resources.keep_mirror(buffer);
                if findings.is_cut_short {
                    return Err(CUT_SHORT.to_owned());
                }
                gaps = findings.gaps;
            }
            _ => resources.keep_log(buffer),
        }
        if entries.runs == launches {
            Ok(gaps)
        } else {
            Err("its log shows that it never ran".into())
        }
    }
}

impl Log {
    fn buffer(&self) -> Option<&LogBuffer> {
        if let Evidence::Buffer(buffer) = &self.evidence { Some(buffer) } else { None }
    }

    fn has_ended(&mut self, known: Option<Ended>) -> bool {
        self.is_awaited = true;
        while let Some(event) = self.events.last().map(Held::id) {
            let status = match known {
                // Rusticl keeps an event locked while its callbacks run.
                Some((ended, status)) if ended == event => status,
                _ => self.resources.status(event),
            };
            if status > CL_COMPLETE {
                return false;
            }
            self.failure = self.failure.or(Some(status).filter(|&status| status < CL_COMPLETE));
            self.events.pop();
        }
        true
    }

    fn is_under_way(&self) -> bool {
        let is_started = |event: &Held<EventId>| self.resources.status(event.id()) != CL_QUEUED;
        // Only the latest of several launches may have its event here.
        self.launches > 1 || self.events.iter().any(is_started)
    }
}

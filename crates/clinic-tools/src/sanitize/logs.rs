//! The logs that kernels write their faults to, until they have been read.
//!
//! A log is read once its launches are known to have ended: in its mirror, and unless that is clean
//! through a queue of the sanitizer's own. So the application's queues get no command that could wait
//! for anything. It is read before the application learns of that end, since its next step may be to
//! crash or to call `_exit`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use clinic_host::{
    Caller, Checkpoint, Enqueued, EventId, Held, NdRange, QueueId, Result, Status, lock,
};
use clinic_instrument::Checks;
use clinic_os::call_site::CallSite;
use clinic_protocol::{KernelKey, Label, MirrorFiles, Outcome, Settings};
use opencl_sys::{CL_COMPLETE, CL_QUEUED};

use super::announce::Announcer;
use super::background::{self, Timeout};
use super::log_buffer::LogBuffer;
use super::monitor::{Monitor, Watched};
use super::resources::Resources;
use super::twin::Twin;
use super::unread::Unread;

/// With more than these, the sanitizer does not wait for the application to wait.
const MANY_PENDING: usize = 64;

/// How long an exit is held up by launches that are still running.
const LAST_WAIT: Duration = Duration::from_secs(5);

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

/// Launches that are alike in all this share a log.
#[derive(PartialEq, Eq)]
pub(super) struct Series {
    pub(super) kernel: KernelKey,
    pub(super) checks: Checks,
    pub(super) queue: QueueId,
    /// With a shadow, by which a race names its work-items.
    pub(super) range: Option<NdRange>,
    /// Under `--sanitize-stop`, the call that enqueues them.
    pub(super) site: Option<CallSite>,
}

struct Log {
    series: Series,
    twin: Arc<Twin>,
    buffer: LogBuffer,
    /// How many launches write to it, and the events that must end before all of them have.
    launches: u32,
    events: Vec<Held<EventId>>,
    /// The status of a launch that has failed.
    failure: Option<Status>,
    /// It takes no further launches, or one that is always in flight would keep it from being read.
    is_awaited: bool,
    resources: Arc<Resources>,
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
        let mut log = match self.take_open(&series, twin) {
            Some(log) => log,
            None => self.open(series, twin, resources)?,
        };
        let enqueued = launch(&log.buffer);
        if let Ok(enqueued) = &enqueued {
            log.launches = log.launches.wrapping_add(1);
            // In order, the event of the latest launch stands for those before it.
            log.events.retain(|it| !is_in_order && !resources.driver.has_succeeded(it.id()));
            log.events.extend(enqueued.event.clone());
        }
        if log.events.is_empty() {
            log.buffer.mirror.iter().for_each(|mirror| self.monitor.forget(mirror.id()));
            self.unread.close(&log.series.kernel);
            resources.keep_log(log.buffer);
        } else {
            lock(&self.pending).push(log);
        }
        enqueued
    }

    fn take_open(&self, series: &Series, twin: &Arc<Twin>) -> Option<Log> {
        let mut pending = lock(&self.pending);
        let mut open = pending.iter().enumerate().rev().take_while(|(_, log)| !log.is_awaited);
        let (index, _) =
            open.find(|(_, it)| it.series == *series && Arc::ptr_eq(&it.twin, twin))?;
        Some(pending.remove(index))
    }

    fn open(&self, series: Series, twin: &Arc<Twin>, resources: &Arc<Resources>) -> Result<Log> {
        let buffer = resources.clean_log()?;
        self.announcer.progress(&series.kernel, Outcome::Begun, &[]);
        self.unread.open(&series.kernel);
        if let Some(mirror) = buffer.mirror.clone() {
            mirror.label(|| self.label(&series, twin));
            let (twin, kernel, site) = (twin.clone(), series.kernel.clone(), series.site);
            self.monitor.watch(Watched { mirror, twin, kernel, site, told: None });
        }
        Ok(Log {
            series,
            twin: twin.clone(),
            buffer,
            launches: 0,
            events: Vec::new(),
            failure: None,
            is_awaited: false,
            resources: resources.clone(),
        })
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
        let Log { series, twin, mut buffer, launches, failure, resources, .. } = log;
        let (kernel, mut gaps) = (&series.kernel, Vec::new());
        let entries = buffer.read(&resources, launches);
        if failure.is_some() || entries.is_err() {
            self.monitor.look();
        }
        buffer.mirror.iter().for_each(|mirror| self.monitor.forget(mirror.id()));
        let runs = entries.map(|entries| {
            match (entries.bytes, &twin.instrumented) {
                (Some(bytes), Ok(instrumented)) => {
                    let findings = instrumented.catalogue.findings(&kernel.name, &bytes);
                    self.announcer.faults(kernel, series.site, findings.faults);
                    gaps = findings.gaps;
                    resources.keep_mirror(buffer);
                }
                _ => resources.keep_log(buffer),
            }
            entries.runs
        });
        let loss = match (failure, runs) {
            (Some(status), _) => Some(format!("it failed (error {status})")),
            (_, Err(status)) => Some(format!("its log could not be read (error {status})")),
            (_, Ok(runs)) => (runs != launches).then(|| "its log shows that it never ran".into()),
        };
        match loss {
            Some(reason) => {
                lock(&twin.failed).insert(kernel.name.clone());
                self.announcer.lost(kernel, &reason);
            }
            None => self.announcer.progress(kernel, Outcome::Checked(series.checks), &gaps),
        }
        self.unread.close(kernel);
    }
}

impl Log {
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

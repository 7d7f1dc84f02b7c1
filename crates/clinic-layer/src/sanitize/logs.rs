//! The logs that kernels write their faults to, until they have been read.
//!
//! A log is read through a queue of the layer's own, once its launches are known to have ended.
//! So the application's queues get no command that could wait for anything. It is read before the
//! application learns of that end, since its next step may be to crash or to call `_exit`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use clinic_instrument::{Checks, LOG_SIZE};
use clinic_protocol::{KernelId, Outcome};
use opencl_sys::*;

use super::announce;
use super::station::{LogBuffer, Station};
use super::threads::{self, Activity, Patience};
use super::twin::Twin;
use super::unread::Unread;
use crate::launch::Shape;
use crate::objects::Owned;
use crate::programs::Handle;
use crate::{lock, settle, tell};

/// The logs that have not been read.
pub(super) static PENDING: Mutex<Vec<Log>> = Mutex::new(Vec::new());

/// With more than these, the layer does not wait for the application to wait.
const MANY_PENDING: usize = 64;

/// How long an exit is held up by launches that are still running.
const LAST_WAIT: Duration = Duration::from_secs(5);

/// Held while logs are read, since a thread that finds none left may end the process. True once
/// that is ending.
static TURN: Mutex<bool> = Mutex::new(false);

/// An event with the status that it has ended in.
type Ended = (Handle, cl_int);

/// Launches that are alike in all this share a log.
#[derive(PartialEq, Eq)]
pub(super) struct Series {
    pub(super) kernel: KernelId,
    pub(super) checks: Checks,
    pub(super) queue: Handle,
    /// With a shadow, by which a race names its work-items.
    pub(super) shape: Option<Shape>,
}

pub(super) struct Log {
    series: Series,
    twin: Arc<Twin>,
    pub(super) buffer: LogBuffer,
    /// How many launches write to it, and the events that must end before all of them have.
    launches: u32,
    events: Vec<Owned>,
    /// The status of a launch that has failed.
    failure: Option<cl_int>,
    /// It takes no further launches, or one that is always in flight would keep it from being read.
    is_awaited: bool,
    unread: Unread,
    station: Arc<Station>,
}

/// Reads the logs whose launches have ended, and passes on what they hold.
pub(crate) fn collect() {
    match Activity::current() {
        _ if !Unread::are_any() => {}
        Activity::Application => Activity::Sanitizer.during(|| read_ended(None)),
        Activity::Callback => collect_aside(None),
        Activity::Sanitizer => {}
    }
}

/// Runs the application's `callback` for an event that has got to `status`.
pub(crate) fn around_callback(event: cl_event, status: cl_int, callback: impl FnOnce()) {
    if Activity::current() == Activity::Sanitizer {
        return callback();
    }
    if status <= CL_COMPLETE && Unread::are_any() {
        tell::guarded(|| collect_aside(Some((Handle(event), status))));
    }
    Activity::Callback.during(callback);
}

fn collect_aside(known: Option<Ended>) {
    static PATIENCE: Patience = Patience::seconds(5);
    PATIENCE.wait_for(move || read_ended(known));
}

/// Gives the launches that are under way some time to end. The launcher reports the rest as lost.
pub(crate) fn collect_at_exit() {
    static PATIENCE: Patience = Patience::seconds(2 * LAST_WAIT.as_secs());
    if !Unread::are_any() {
        return;
    }
    PATIENCE.wait_for(|| {
        let start = Instant::now();
        let mut progress = start;
        read_ended(None);
        // One that stays queued may wait for a flush, or for a user event, that will never come.
        while Unread::are_any()
            && start.elapsed() < LAST_WAIT
            && progress.elapsed() < LAST_WAIT / 10
        {
            if lock(&PENDING).iter().any(Log::is_under_way) {
                progress = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(1));
            read_ended(None);
        }
        *lock(&TURN) = true;
    });
}

/// An application may learn that a launch has ended in ways that the layer does not watch, such as
/// a flag in shared memory. Its logs must neither pile up nor be lost.
pub(super) fn collect_unasked() {
    static IS_UNDER_WAY: AtomicBool = AtomicBool::new(false);
    settle::at_exit();
    if lock(&PENDING).len() <= MANY_PENDING || IS_UNDER_WAY.swap(true, Relaxed) {
        return;
    }
    let is_started = threads::spawn(|| {
        read_ended(None);
        IS_UNDER_WAY.store(false, Relaxed);
    });
    if !is_started {
        IS_UNDER_WAY.store(false, Relaxed);
    }
}

fn read_ended(known: Option<Ended>) {
    let is_ending = lock(&TURN);
    if *is_ending {
        return;
    }
    // The driver is asked with the list unlocked, since it may keep this thread waiting for one
    // that launches.
    let mut logs = std::mem::take(&mut *lock(&PENDING));
    let ended: Vec<_> = logs.extract_if(.., |log| log.has_ended(known)).collect();
    lock(&PENDING).splice(..0, logs);
    ended.into_iter().for_each(Log::read);
}

impl Log {
    /// The one among `pending` that takes further launches of `series`, or else a new one.
    pub(super) fn open<'p>(
        pending: &'p mut Vec<Self>,
        series: Series,
        twin: &Arc<Twin>,
        station: &Arc<Station>,
    ) -> Result<&'p mut Self, cl_int> {
        let mut open = pending.iter().enumerate().rev().take_while(|(_, log)| !log.is_awaited);
        let found = open.find(|(_, log)| log.series == series && Arc::ptr_eq(&log.twin, twin));
        if let Some((index, _)) = found {
            return Ok(&mut pending[index]);
        }
        let buffer = station.clean_log()?;
        announce::progress(&series.kernel, Outcome::Begun, &[]);
        Ok(pending.push_mut(Self {
            unread: Unread::open(&series.kernel),
            series,
            twin: twin.clone(),
            buffer,
            launches: 0,
            events: Vec::new(),
            failure: None,
            is_awaited: false,
            station: station.clone(),
        }))
    }

    pub(super) fn add_launch(&mut self, event: cl_event, is_in_order: bool) {
        let driver = self.station.driver;
        self.launches = self.launches.wrapping_add(1);
        self.events.retain(|earlier| !is_in_order && !driver.has_succeeded(earlier));
        self.events.extend(driver.share_event(event));
    }

    /// After the driver has refused a launch. A log that no launch has is not worth waiting for.
    pub(super) fn withdraw(pending: &mut Vec<Self>) {
        if let Some(log) = pending.pop_if(|log| log.events.is_empty() && !log.is_awaited) {
            log.station.keep_log(log.buffer);
            log.unread.close();
        }
    }

    fn has_ended(&mut self, known: Option<Ended>) -> bool {
        self.is_awaited = true;
        while let Some(event) = self.events.last() {
            let status = match known {
                // Rusticl keeps an event locked while its callbacks run.
                Some((Handle(ended), status)) if ended == event.get() => status,
                _ => self.station.status(event),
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
        // The event of the latest launch stands for those before it.
        let is_started = |event| self.station.status(event) != CL_QUEUED;
        self.launches > 1 || self.events.iter().any(is_started)
    }

    fn read(self) {
        let Self { series, twin, mut buffer, launches, failure, unread, station, .. } = self;
        let (kernel, mut gaps) = (&series.kernel, Vec::new());
        let runs = station.read_header(&mut buffer).and_then(|header| {
            if header.is_clean {
                station.keep_log(buffer);
            } else if let Ok(instrumented) = &twin.instrumented {
                let mut bytes = Box::new([0; LOG_SIZE]);
                station.download(&buffer, &mut *bytes)?;
                let findings = instrumented.catalogue.findings(&kernel.name, &bytes);
                tell::faults(findings.faults);
                gaps = findings.gaps;
            }
            Ok(header.runs)
        });
        let loss = match (failure, runs) {
            (Some(status), _) => Some(format!("it failed (error {status})")),
            (_, Err(status)) => Some(format!("its log could not be read (error {status})")),
            (_, Ok(runs)) => (runs != launches).then(|| "its log shows that it never ran".into()),
        };
        match loss {
            Some(reason) => {
                lock(&twin.failed).insert(kernel.name.clone());
                announce::lost(kernel, &reason);
            }
            None => announce::progress(kernel, Outcome::Checked(series.checks), &gaps),
        }
        unread.close();
    }
}

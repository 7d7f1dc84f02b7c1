//! `--capture`: copies a launch's memory before and after it, and writes it as a launch file.
//!
//! Where it safely can, the layer waits for each step. Then the file is there before the kernel runs,
//! and complete before the application goes on. Otherwise it is written once the launch has ended.

mod events;
mod programs;
mod snapshot;
mod survey;

use std::collections::BTreeSet;
use std::ptr::null_mut;
use std::sync::Mutex;

use clinic_launch::capture::{Entry, Record};
use clinic_protocol::codes::NOT_CAPTURED;
use clinic_protocol::{Capture, Ledger};
use clinic_report::{Report, Severity};
use opencl_sys::*;

pub(crate) use self::events::{behind, count_gates};
pub(crate) use self::programs::{Captured, built, linked};
use self::snapshot::{Region, Snapshot};
use crate::driver::Driver;
use crate::launch::Launch;
use crate::objects::Owned;
use crate::tell::{self, SETTINGS};
use crate::{lock, settle};

/// Goes on with the launch, after these events.
type Proceed<'a> = &'a dyn Fn(&[cl_event], Option<&mut cl_event>) -> cl_int;

/// The kernels of which no more launches are wanted, or fit.
static CLOSED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// The launches that have not been seen to end.
static PENDING: Mutex<Vec<Taking>> = Mutex::new(Vec::new());

/// A launch that is being captured.
struct Taking {
    driver: &'static Driver,
    capture: &'static Capture,
    number: u64,
    record: Record,
    inputs: Snapshot,
    stage: Stage,
    /// The launch's event, and the copies after it.
    outcome: Option<(Owned, Snapshot)>,
}

enum Stage {
    Unwritten,
    Begun(Entry),
    GivenUp,
}

pub(crate) fn is_on() -> bool {
    SETTINGS.capture.is_some()
}

pub(crate) fn launch(driver: &'static Driver, launch: Launch, proceed: Proceed) -> cl_int {
    let Some(capture) = &SETTINGS.capture else { return proceed(launch.waits, launch.event) };
    collect();
    let kernel = driver.kernel_name(launch.kernel);
    let (mut taking, regions) = match Taking::start(driver, capture, &launch, &kernel) {
        Ok(Some(started)) => started,
        Ok(None) => return proceed(launch.waits, launch.event),
        Err(reason) => {
            let status = proceed(launch.waits, launch.event);
            // A launch that fails either way is the application's own mistake.
            if status == CL_SUCCESS {
                tell::guarded(|| miss(capture, &kernel, &reason));
            }
            return status;
        }
    };
    let Launch { queue, waits, event: wanted, .. } = launch;
    // Whatever holds up an earlier launch would hold up this one.
    let may_wait =
        lock(&PENDING).is_empty() && events::wait(driver, queue, || taking.inputs.has_ended());
    if may_wait {
        taking.begin();
    }
    let (waits, mut event) =
        (Vec::from_iter(waits.iter().copied().chain(taking.inputs.events())), null_mut());
    let status = proceed(&waits, Some(&mut event));
    let Some(launched) =
        Owned::new(event, driver.0.clReleaseEvent).filter(|_| status == CL_SUCCESS)
    else {
        tell::guarded(|| taking.withdraw());
        return status;
    };
    let has_event = wanted.is_some();
    let marker = tell::guarded(|| taking.follow(queue, &launched, &regions, may_wait, has_event));
    if let Some(wanted) = wanted {
        *wanted = marker.flatten().unwrap_or_else(|| launched.into_raw());
    }
    status
}

/// Writes the launches that have ended since they were made.
pub(crate) fn collect() {
    // A thread that finds nothing may end the process, so it waits for those that found something.
    static COLLECTING: Mutex<()> = Mutex::new(());
    let _turn = lock(&COLLECTING);
    let ended: Vec<_> = lock(&PENDING).extract_if(.., |taking| taking.has_ended()).collect();
    ended.into_iter().for_each(Taking::finish);
}

impl Taking {
    /// Starts to copy the inputs. `None` for a launch that is not wanted.
    fn start(
        driver: &'static Driver,
        capture: &'static Capture,
        launch: &Launch,
        kernel: &str,
    ) -> Result<Option<(Self, Vec<Region>)>, String> {
        let [_, global, _] = &launch.shape;
        if global.is_empty()
            || global.contains(&0)
            || kernel.is_empty()
            || lock(&CLOSED).contains(kernel)
        {
            return Ok(None);
        }
        // Without a ledger the launcher has gone, and nobody awaits more.
        if !Ledger::update(&capture.ledger, |ledger| ledger.wants(capture, kernel)).unwrap_or(false)
        {
            lock(&CLOSED).insert(kernel.to_owned());
            return Ok(None);
        }
        let (record, regions) = survey::survey(driver, launch, kernel)?;
        let held: u64 = lock(&PENDING).iter().map(|taking| size(&taking.record)).sum();
        if size(&record) + held > capture.limit {
            return Err(TOO_LARGE.to_owned());
        }
        let sized =
            regions.iter().zip(&record.memories).map(|(&region, memory)| (region, memory.size));
        let inputs = Snapshot::take(driver, launch.queue, launch.waits, sized)
            .map_err(|status| format!("its memory cannot be read (error {status})"))?;
        let number = Ledger::update(&capture.ledger, |ledger| ledger.admit(capture, kernel));
        Ok(number.ok().flatten().map(|number| {
            (
                Self {
                    driver,
                    capture,
                    number,
                    record,
                    inputs,
                    stage: Stage::Unwritten,
                    outcome: None,
                },
                regions,
            )
        }))
    }

    /// Starts to copy the outputs. Returns an event for the application, if the launch's own will not do.
    fn follow(
        mut self,
        queue: cl_command_queue,
        launched: &Owned,
        regions: &[Region],
        may_wait: bool,
        has_event: bool,
    ) -> Option<cl_event> {
        let driver = self.driver;
        let written =
            regions.iter().zip(&self.record.memories).filter(|(_, memory)| memory.is_writable);
        let outputs = Snapshot::take(
            driver,
            queue,
            &[launched.get()],
            written.map(|(&region, it)| (region, it.size)),
        );
        let copies: Vec<_> = outputs.iter().flat_map(Snapshot::events).collect();
        self.outcome = driver.share_event(launched.get()).zip(outputs.ok());
        if may_wait && events::wait(driver, queue, || self.has_ended()) {
            self.finish();
            return None;
        }
        let marker = (has_event && !copies.is_empty())
            .then(|| events::marker(driver, queue, launched, &copies));
        lock(&PENDING).push(self);
        settle::at_exit();
        marker.flatten()
    }

    fn has_ended(&self) -> bool {
        let has_run = |(launch, outputs): &(Owned, Snapshot)| {
            self.driver.has_ended(launch) && outputs.has_ended()
        };
        self.outcome.as_ref().is_none_or(has_run) && self.inputs.has_ended()
    }

    /// Writes the file, with the inputs alone.
    fn begin(&mut self) {
        let Self { capture, number, record, .. } = &*self;
        let written =
            self.inputs.bytes().ok_or("a command before it failed".to_owned()).and_then(|inputs| {
                let entry = Ledger::update(&capture.ledger, |ledger| {
                    let room = capture.limit.saturating_sub(ledger.bytes);
                    let entry = record.begin(&capture.folder, *number, &inputs, room)?;
                    ledger.bytes += entry.as_ref().map_or(0, Entry::cost);
                    ledger.launches += u64::from(entry.is_some());
                    Ok(entry)
                });
                entry.flatten().map_err(unwritable)?.ok_or(TOO_LARGE.to_owned())
            });
        self.stage = written.map_or_else(
            |reason| {
                let kernel = &record.signature.kernel;
                // Finding out took a copy of its memory, which is too dear to do for every launch.
                lock(&CLOSED).insert(kernel.clone());
                _ = Ledger::update(&capture.ledger, |ledger| ledger.revoke(kernel));
                miss(capture, kernel, &reason);
                Stage::GivenUp
            },
            Stage::Begun,
        );
    }

    fn finish(mut self) {
        if let Stage::Unwritten = self.stage {
            self.begin();
        }
        let outcome = self.outcome.as_ref().filter(|(launch, _)| self.driver.has_succeeded(launch));
        let (Stage::Begun(entry), Some(outputs)) =
            (self.stage, outcome.and_then(|(_, it)| it.bytes()))
        else {
            return;
        };
        let finished = Ledger::update(&self.capture.ledger, |ledger| {
            ledger.bytes -= entry.finish(&self.record, &outputs)?;
            ledger.finished += 1;
            Ok(())
        });
        if let Err(error) = finished.flatten() {
            miss(self.capture, &self.record.signature.kernel, &unwritable(error));
        }
    }

    fn withdraw(self) {
        _ = Ledger::update(&self.capture.ledger, |ledger| {
            match self.stage {
                Stage::GivenUp => return,
                Stage::Begun(entry) => ledger.launches -= u64::from(entry.withdraw().is_ok()),
                Stage::Unwritten => {}
            }
            ledger.revoke(&self.record.signature.kernel);
        });
    }
}

const TOO_LARGE: &str = "it does not fit within the size limit";

fn size(record: &Record) -> u64 {
    record.memories.iter().map(|memory| memory.size as u64).sum()
}

fn unwritable(error: std::io::Error) -> String {
    format!("its files cannot be written: {error}")
}

/// Tells the user, once for all processes, why a kernel's launches are missing.
fn miss(capture: &Capture, kernel: &str, reason: &str) {
    let message = format!("a launch of `{kernel}` is not captured: {reason}");
    let is_news = Ledger::update(&capture.ledger, |ledger| {
        ledger.missed.entry(kernel.to_owned()).or_default().insert(reason.to_owned())
    });
    if is_news.unwrap_or(false) {
        let report = Report::new(Severity::Warning, NOT_CAPTURED, message);
        tell::reports(vec![match reason {
            TOO_LARGE => report.help(
                "raise `--capture-limit`, or choose with `--capture-kernel` and `--capture-count`",
            ),
            survey::FROM_BINARY => report
                .help("if the application keeps a cache of kernels, turn that off or empty it"),
            _ => report,
        }]);
    }
}

pub(crate) fn warn_of_command_buffers() {
    let message = "kernels that the program records in command buffers are not captured";
    tell::reports(vec![Report::new(Severity::Warning, NOT_CAPTURED, message)]);
}

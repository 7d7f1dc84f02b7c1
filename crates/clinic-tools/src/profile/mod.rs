//! `--profile`: keeps an event for each command, and sends its times to the launcher once it has ended.

mod lines;
mod queues;
mod stopwatch;
mod timeline;
mod work;

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clinic_host::{
    Action, Call, CallContext, Caller, Checkpoint, Command, Enqueued, Launcher, Model, Next, Query,
    QueueId, QueueRequest, Reply, Result, Subject, Tool, Topics, lock,
};
use clinic_protocol::{Timing, nanoseconds_now};
use opencl_sys::*;

use self::lines::LineProfiler;
use self::queues::Queues;
use self::stopwatch::Stopwatch;
use self::timeline::{PendingCommand, Timeline};

struct Profiler {
    /// The lock is held across queries, and across nothing else of the driver's.
    timeline: Mutex<Timeline>,
    queues: Queues,
    /// The digests of the programs that have been built.
    programs: Mutex<HashSet<u64>>,
    /// Whether the application has waited since the last launch.
    has_waited: AtomicBool,
    /// `None` without `--profile=lines`.
    lines: Option<LineProfiler>,
}

thread_local! {
    /// When this thread's latest creation of a memory object with `CL_MEM_COPY_HOST_PTR` began.
    static UPLOAD_START: Cell<u64> = const { Cell::new(0) };
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let new = || Profiler {
        timeline: Timeline::new(launcher).into(),
        queues: Queues::default(),
        programs: Mutex::default(),
        has_waited: false.into(),
        lines: LineProfiler::new(launcher),
    };
    launcher.settings().profiles.then(|| Box::new(new()) as _)
}

impl Tool for Profiler {
    fn topics(&self) -> Topics {
        self.lines.as_ref().map_or(Topics::empty(), |_| Topics::ARGUMENTS | Topics::EXTENSIONS)
            | Topics::QUEUES
            | Topics::MEMORY
            | Topics::PROGRAMS
            | Topics::LAUNCHES
            | Topics::TRANSFERS
            | Topics::EVENTS
            | Topics::WAITS
    }

    fn admit(&self, _: &CallContext, call: &Call) -> Result<()> {
        if work::is_upload(call) {
            UPLOAD_START.set(nanoseconds_now());
        }
        Ok(())
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        if let Some(lines) = self.lines.as_ref().filter(|_| result.is_ok()) {
            lines.waiter.user_events.observe(call);
        }
        let timing = match work::is_upload(call) {
            true => work::of_upload(cx, result, UPLOAD_START.get()),
            false => work::of_build(cx, call, result, &self.programs),
        };
        if let Some(timing) = timing {
            lock(&self.timeline).send(&[timing]);
        }
    }

    fn create_queue(
        &self,
        _: &CallContext,
        request: &QueueRequest,
        next: Next<QueueRequest, QueueId>,
    ) -> Result<QueueId> {
        self.queues.create(request, next)
    }

    fn enqueue(
        &self,
        cx: &CallContext,
        command: &Command,
        next: Next<Command, Enqueued>,
    ) -> Result<Enqueued> {
        let (driver, queue) = (cx.driver, command.queue);
        let Some(record) = cx.queue(queue) else { return next(command) };
        let device = record.device;
        let traced = match (&self.lines, &command.action) {
            (Some(lines), Action::Launch(launch)) => lines.trace(cx, command, &record, launch),
            _ => None,
        };
        let is_by_host = !(queues::has_timestamps(driver, queue)
            && lock(&self.timeline).has_clock(driver, device));
        let mut stopwatch = is_by_host.then(|| Stopwatch::new(driver, queue, &command.waits));
        let start = nanoseconds_now();
        let enqueued = next(&command.with_event())?;
        // The trace is sent only now, since a launch that the driver refuses is left out.
        if let Some((lines, traced)) = self.lines.as_ref().zip(traced) {
            lines.send(traced);
        }
        let Some(event) = enqueued.event.clone() else { return Ok(enqueued) };
        if let Some(stopwatch) = &mut stopwatch {
            stopwatch.start(driver, queue, event.id());
        }
        let work = work::of_command(cx, &command.action, device, &self.has_waited);
        let timing = Timing {
            work,
            device: String::new(),
            track: queue.0,
            start,
            duration: None,
            is_by_host,
        };
        let is_due =
            lock(&self.timeline).add(PendingCommand { driver, event, device, timing, stopwatch });
        if is_due {
            self.send_ended();
        }
        Ok(enqueued)
    }

    fn answer(&self, cx: &CallContext, query: &Query) -> Option<Result<Vec<u8>>> {
        match (query.subject, query.name) {
            (Subject::Event(event), CL_EVENT_REFERENCE_COUNT)
                if lock(&self.timeline).holds(event) =>
            {
                let count = cx.driver.number(query.subject, query.name)? as u32;
                Some(Ok((count - 1).to_ne_bytes().into()))
            }
            _ => self.queues.answer(cx, query),
        }
    }

    fn checkpoint(&self, _: &Model, checkpoint: Checkpoint, _: Caller) {
        self.has_waited.fetch_or(checkpoint == Checkpoint::Wait, Relaxed);
        match checkpoint {
            Checkpoint::Wait | Checkpoint::Poll => self.send_ended(),
            Checkpoint::Callback(..) => {}
            Checkpoint::Exit => {
                self.send_ended();
                self.send_unfinished();
            }
        }
    }
}

impl Profiler {
    fn send_ended(&self) {
        let ended = lock(&self.timeline).send_ended();
        drop(ended);
    }

    /// The process ends, so the rest will never be measured.
    fn send_unfinished(&self) {
        let unfinished = lock(&self.timeline).take_pending();
        for PendingCommand { driver, event, device, .. } in &unfinished {
            if driver.has_late_statuses(*device) {
                driver.refresh_status(event.id());
            }
        }
        lock(&self.timeline).measure_and_send(&unfinished);
        // The events are leaked, since the driver may still be working on them.
        std::mem::forget(unfinished);
    }
}

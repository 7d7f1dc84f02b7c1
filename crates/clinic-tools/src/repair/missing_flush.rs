//! Flushes the queues of a program that waits for a callback, or polls an event, and never flushes.
//!
//! Such a wait makes no call that Clinic could act on, and a correct program may flush just afterwards. So a
//! background thread flushes after a delay. A flush is always allowed; only the note to the user needs
//! evidence.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use clinic_host::driver::decode;
use clinic_host::{
    Call, CallContext, Caller, Checkpoint, DeviceId, Driver, EventId, Held, Launcher, Model,
    Object, QueueId, Reply, Result, Routine, Stage, Subject, Tool, Topics, guarded, lock,
};
use clinic_protocol::repairs::MISSING_FLUSH;
use clinic_report::{Report, Severity};
use opencl_sys::*;

use super::Notes;

/// How long the program has to flush by itself.
const PATIENCE: Duration = Duration::from_millis(500);
/// A driver that needs no flush submits a marker within this time.
const SUBMISSION: Duration = Duration::from_millis(100);

struct MissingFlush(Arc<Shared>);

struct Shared {
    notes: Notes,
    state: Mutex<State>,
    /// The queue of the latest command, or 0 if the state has been locked for anything else since. A
    /// further command in that queue would change nothing, and so takes no lock.
    latest: AtomicUsize,
    /// Once the program has been seen to need a flush, it gets each at once.
    is_needed: AtomicBool,
    /// The devices that have been tried, and need no flush.
    eager: Mutex<Vec<DeviceId>>,
    /// The thread holds this while it calls the driver, and does not call once the process is ending.
    is_exiting: Mutex<bool>,
}

#[derive(Default)]
struct State {
    /// All of them are live, since a release flushes.
    unflushed: Vec<Unflushed>,
    has_thread: bool,
}

/// A queue that has a command with an event, and that the program has not flushed since.
struct Unflushed {
    queue: QueueId,
    driver: &'static dyn Driver,
    awaited: Option<Awaited>,
    /// The program has waited for events, which flushes whichever queues those are in.
    may_be_flushed: bool,
}

#[derive(Clone, Copy)]
struct Awaited {
    event: EventId,
    since: Instant,
    /// What the program does, for the note.
    manner: &'static str,
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let (state, latest, is_needed, eager, is_exiting) = Default::default();
    let shared =
        Shared { notes: Notes::new(launcher), state, latest, is_needed, eager, is_exiting };
    Some(Box::new(MissingFlush(Arc::new(shared))))
}

impl Tool for MissingFlush {
    fn topics(&self) -> Topics {
        Topics::QUEUES | Topics::LAUNCHES | Topics::TRANSFERS | Topics::WAITS
    }

    fn topics_at(&self, stage: Stage) -> Topics {
        match stage {
            Stage::Admit => self.topics() - Topics::LAUNCHES,
            Stage::Intercept => Topics::empty(),
            Stage::Observe => self.topics(),
        }
    }

    fn can_miss(&self, _: &CallContext, _: Routine) -> bool {
        true
    }

    fn missed_event(&self, cx: &CallContext, queue: QueueId) {
        self.enqueued(cx, queue);
    }

    /// A call that flushes may then block for long, so the flush is noted before the call.
    fn admit(&self, _: &CallContext, call: &Call) -> Result<()> {
        let flushed = match *call {
            Call::Flush(queue) | Call::Finish(queue) | Call::Release(Object::Queue(queue)) => queue,
            Call::Enqueue(command) if command.is_blocking => command.queue,
            Call::Wait(_) => {
                self.0.state().unflushed.iter_mut().for_each(|it| it.may_be_flushed = true);
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.0.state().unflushed.retain(|it| it.queue != flushed);
        Ok(())
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        match (call, result) {
            (Call::Enqueue(command), Ok(_)) if command.wants_event && !command.is_blocking => {
                self.enqueued(cx, command.queue);
            }
            (&Call::Marker { queue, .. } | &Call::OtherCommand { queue, .. }, Ok(_)) => {
                self.enqueued(cx, queue);
            }
            (&Call::SetCallback { event, .. }, Ok(_))
                if cx.driver.status(event) == Some(CL_QUEUED) =>
            {
                self.awaits(cx, event, "set a callback on an event");
            }
            (Call::Query(query), Ok(Reply::Answer(answer)))
                if let (Subject::Event(event), CL_EVENT_COMMAND_EXECUTION_STATUS) =
                    (query.subject, query.name) =>
            {
                match decode::number(answer) == Some(CL_QUEUED as u64) {
                    true => self.awaits(cx, event, "polled an event"),
                    false => self.has_started(event),
                }
            }
            _ => {}
        }
    }

    fn checkpoint(&self, _: &Model, checkpoint: Checkpoint, _: Caller) {
        match checkpoint {
            Checkpoint::Callback(event, _) => self.has_started(event),
            Checkpoint::Exit => *lock(&self.0.is_exiting) = true,
            Checkpoint::Wait | Checkpoint::Poll => {}
        }
    }
}

impl MissingFlush {
    fn enqueued(&self, cx: &CallContext, queue: QueueId) {
        if self.0.latest.load(Relaxed) == queue.0 {
            return;
        }
        let unflushed = &mut self.0.state().unflushed;
        self.0.latest.store(queue.0, Relaxed);
        match unflushed.iter_mut().find(|it| it.queue == queue) {
            Some(known) => known.may_be_flushed = false,
            None => unflushed.push(Unflushed {
                queue,
                driver: cx.driver,
                awaited: None,
                may_be_flushed: false,
            }),
        }
    }

    fn awaits(&self, cx: &CallContext, event: EventId, manner: &'static str) {
        let shared = &self.0;
        if shared.state().unflushed.is_empty() {
            return;
        }
        // A flush inside one of the driver's callbacks might wait for that to return.
        if shared.is_needed.load(Relaxed) && cx.caller == Caller::Application {
            let queues = shared.state().take();
            return queues.iter().for_each(|(queue, it)| it.driver.flush(queue.id()));
        }
        let queue = cx.driver.handle(Subject::Event(event), CL_EVENT_COMMAND_QUEUE);
        let mut state = shared.state();
        let Some(own) = state.unflushed.iter_mut().find(|it| Some(it.queue) == queue) else {
            return;
        };
        own.awaited.get_or_insert_with(|| Awaited { event, since: Instant::now(), manner });
        if !state.has_thread {
            let shared = shared.clone();
            let watch = move || Caller::Tool.during(|| guarded(|| shared.watch()));
            state.has_thread =
                std::thread::Builder::new().name("clinic-flush".into()).spawn(watch).is_ok();
        }
    }

    fn has_started(&self, event: EventId) {
        for queue in &mut self.0.state().unflushed {
            queue.awaited.take_if(|awaited| awaited.event == event);
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        let state = lock(&self.state);
        self.latest.store(0, Relaxed);
        state
    }

    /// Runs for as long as something is awaited.
    fn watch(&self) {
        loop {
            let mut state = self.state();
            let Some(since) = state.unflushed.iter().filter_map(|it| Some(it.awaited?.since)).min()
            else {
                state.has_thread = false;
                return;
            };
            drop(state);
            let patience =
                if self.is_needed.load(Relaxed) { Duration::from_millis(1) } else { PATIENCE };
            match patience.checked_sub(since.elapsed()) {
                Some(left) => std::thread::sleep(left),
                None if self.flush_all() => {}
                None => return,
            }
        }
    }

    /// The awaited command may itself wait for one in any other queue. False if the process is ending.
    fn flush_all(&self) -> bool {
        let is_exiting = lock(&self.is_exiting);
        if *is_exiting {
            return false;
        }
        let queues = self.state().take();
        let is_stuck = |(queue, it): &&(Held<QueueId>, Unflushed)| {
            it.awaited.is_some()
                && !it.may_be_flushed
                && self.needs_flush(it.driver, queue.id()) == Some(true)
        };
        if !self.is_needed.load(Relaxed)
            && let Some(awaited) = queues.iter().find(is_stuck).and_then(|(_, it)| it.awaited)
        {
            self.is_needed.store(true, Relaxed);
            self.notes.once("flush", || report(awaited.manner));
        }
        queues.iter().for_each(|(queue, it)| it.driver.flush(queue.id()));
        true
    }

    /// Whether the device of `queue` holds commands back until a flush. Otherwise the program's are just slow.
    fn needs_flush(&self, driver: &'static dyn Driver, queue: QueueId) -> Option<bool> {
        let context = driver.handle(Subject::Queue(queue), CL_QUEUE_CONTEXT)?;
        let device = driver.handle(Subject::Queue(queue), CL_QUEUE_DEVICE)?;
        if lock(&self.eager).contains(&device) {
            return Some(false);
        }
        let own = driver.create_queue(context, device).ok()?;
        let marker = driver.marker(own.id(), &[]).ok()?;
        let is_eager = is_submitted_soon(driver, marker.id());
        driver.flush(own.id());
        lock(&self.eager).extend(is_eager.then_some(device));
        // A device that is merely busy holds the marker back after the flush too.
        Some(!is_eager && is_submitted_soon(driver, marker.id()))
    }
}

impl State {
    /// With a reference to each queue, which the program may release as soon as the state is unlocked.
    fn take(&mut self) -> Vec<(Held<QueueId>, Unflushed)> {
        let held = |it: Unflushed| Some((Held::retain(it.driver, it.queue).ok()?, it));
        self.unflushed.drain(..).filter_map(held).collect()
    }
}

fn is_submitted_soon(driver: &'static dyn Driver, event: EventId) -> bool {
    let (start, is_held) = (Instant::now(), || driver.status(event) == Some(CL_QUEUED));
    while is_held() && start.elapsed() < SUBMISSION {
        std::thread::sleep(SUBMISSION / 20);
    }
    !is_held()
}

fn report(manner: &str) -> Report {
    let message = format!("Clinic flushed a queue: the program {manner}, and made no flush");
    Report::new(Severity::Note, MISSING_FLUSH, message)
        .note("this driver holds commands back until a flush")
        .help("call `clFlush` before waiting")
}

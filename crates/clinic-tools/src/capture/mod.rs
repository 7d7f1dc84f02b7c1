//! `--capture`: copies a launch's memory before and after it, and writes it as a launch file.
//!
//! Where it safely can, it waits for each step. Then the file is there before the kernel runs, and
//! complete before the application goes on. Otherwise it is written once the launch has ended.

mod folder;
mod snapshot;
mod sources;
mod survey;

use std::sync::{Mutex, Once};

use clinic_host::driver::Region;
use clinic_host::{
    Action, Call, CallContext, Caller, Checkpoint, Command, Driver, Enqueued, EventId, Held,
    Launch, Launcher, Model, Next, QueueId, Reply, Result, Tool, Topics, Waiter, lock,
};
use clinic_protocol::codes::NOT_CAPTURED;
use clinic_report::{Report, Severity};

use self::folder::{CaptureFile, Folder, Miss};
use self::snapshot::Snapshot;

struct Capturer {
    launcher: Launcher,
    folder: Folder,
    waiter: Waiter,
    /// The launches that have not been seen to end.
    pending: Mutex<Vec<CapturedLaunch>>,
    /// Held while files are finished, since a thread that finds none left may end the process.
    turn: Mutex<()>,
    has_warned_of_command_buffers: Once,
}

struct CapturedLaunch {
    driver: &'static dyn Driver,
    is_in_order: bool,
    file: CaptureFile,
    /// Where each memory of the file lies.
    regions: Vec<Region>,
    inputs: Snapshot,
    /// The launch's event, and the copies after it.
    outputs: Option<(Held<EventId>, Snapshot)>,
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    Some(Box::new(Capturer {
        folder: Folder::new(launcher, launcher.settings().capture.clone()?),
        launcher: launcher.clone(),
        waiter: Waiter::default(),
        pending: Mutex::default(),
        turn: Mutex::default(),
        has_warned_of_command_buffers: Once::new(),
    }))
}

impl Tool for Capturer {
    fn topics(&self) -> Topics {
        Topics::QUEUES
            | Topics::MEMORY
            | Topics::PROGRAMS
            | Topics::ARGUMENTS
            | Topics::LAUNCHES
            | Topics::EVENTS
            | Topics::WAITS
            | Topics::EXTENSIONS
    }

    fn observe(&self, _: &CallContext, call: &Call, result: Result<Reply>) {
        if result.is_err() {
            return;
        }
        self.waiter.user_events.observe(call);
        if let Call::FindFunction { name: "clCommandNDRangeKernelKHR", .. } = call {
            let message = "kernels that the program records in command buffers are not captured";
            let warning = Report::new(Severity::Warning, NOT_CAPTURED, message);
            self.has_warned_of_command_buffers.call_once(|| self.launcher.report(vec![warning]));
        }
    }

    fn enqueue(
        &self,
        cx: &CallContext,
        command: &Command,
        next: Next<Command, Enqueued>,
    ) -> Result<Enqueued> {
        let Action::Launch(launch) = &command.action else { return next(command) };
        if cx.caller != Caller::Tool {
            self.finish_ended();
        }
        let kernel = &cx.kernel(launch.kernel).name;
        if launch.range.is_empty() || kernel.is_empty() || !self.folder.wants(kernel) {
            return next(command);
        }
        match self.copy_inputs(cx, command, launch) {
            Ok(Some(captured)) => self.launch(captured, command, next),
            Ok(None) => next(command),
            // A launch that fails either way is the application's own mistake.
            Err(miss) => next(command).inspect(|_| self.folder.miss(kernel, miss)),
        }
    }

    fn checkpoint(&self, _: &Model, checkpoint: Checkpoint, _: Caller) {
        if checkpoint == Checkpoint::Exit {
            self.waiter.wait_at_exit(|| lock(&self.pending).iter().all(CapturedLaunch::has_ended));
        }
        if let Checkpoint::Wait | Checkpoint::Exit = checkpoint {
            self.finish_ended();
        }
    }
}

impl Capturer {
    /// `None` if another thread has meanwhile taken the last launch that was wanted.
    fn copy_inputs(
        &self,
        cx: &CallContext,
        command: &Command,
        launch: &Launch,
    ) -> Result<Option<CapturedLaunch>, Miss> {
        let queue = cx.queue(command.queue).ok_or("its queue is not known")?;
        // The launch's event would have to be replaced by a marker, and on PoCL a marker waits for all earlier
        // commands.
        let is_free = || command.waits.iter().all(|&event| cx.driver.has_ended(event));
        if !queue.is_in_order()
            && command.wants_event
            && self.waiter.user_events.are_any_unset()
            && is_free()
        {
            return Err(
                "its queue is out of order, and a user event may hold up other commands".into()
            );
        }
        let (record, regions) = survey::survey(cx, queue.device, launch)?;
        let size = |regions: &[Region]| regions.iter().map(|it| it.size() as u64).sum::<u64>();
        let held: u64 = lock(&self.pending).iter().map(|it| size(&it.regions)).sum();
        if size(&regions) + held > self.folder.room_for_copies() {
            return Err(Miss::too_large());
        }
        let inputs =
            Snapshot::take(cx.driver, command.queue, &command.waits, regions.iter().copied())
                .map_err(|status| format!("its memory cannot be read (error {status})"))?;
        let (driver, is_in_order) = (cx.driver, queue.is_in_order());
        let captured =
            |file| CapturedLaunch { driver, is_in_order, file, regions, inputs, outputs: None };
        Ok(self.folder.admit(record).map(captured))
    }

    fn launch(
        &self,
        mut captured: CapturedLaunch,
        command: &Command,
        next: Next<Command, Enqueued>,
    ) -> Result<Enqueued> {
        let (driver, queue) = (captured.driver, command.queue);
        // Whatever holds up an earlier launch would hold up this one.
        let is_first = lock(&self.pending).is_empty();
        let may_wait = is_first && self.waiter.wait(driver, queue, || captured.inputs.has_ended());
        if may_wait {
            self.folder.write_inputs(&mut captured.file, captured.inputs.bytes());
        }

        let mut after_inputs = command.with_event();
        if let Some(copied) = captured.inputs.last_event().filter(|_| !captured.is_in_order) {
            after_inputs.waits = vec![copied];
        }
        let enqueued = next(&after_inputs);
        let Ok(Enqueued { event: Some(event), .. }) = &enqueued else {
            self.folder.withdraw(captured.file);
            return enqueued;
        };

        let copied = captured.copy_outputs(queue, event);
        if may_wait && self.waiter.wait(driver, queue, || captured.has_ended()) {
            self.finish(captured);
            return enqueued;
        }
        // A command that waits for the launch's own event could change the outputs before they are copied.
        let marker = copied.filter(|_| command.wants_event).and_then(|copied| {
            // In an in-order queue, Intel's CPU runtime passes a failure on to a marker but not to a copy.
            let waits = [copied, event.id()];
            driver.marker(queue, if captured.is_in_order { &waits } else { &waits[..1] }).ok()
        });
        lock(&self.pending).push(captured);
        match marker {
            Some(_) => {
                enqueued.map(|it| Enqueued { event: marker, replaced_event: it.event, ..it })
            }
            None => enqueued,
        }
    }

    fn finish_ended(&self) {
        let _turn = lock(&self.turn);
        let ended: Vec<_> = lock(&self.pending).extract_if(.., |it| it.has_ended()).collect();
        ended.into_iter().for_each(|captured| self.finish(captured));
    }

    fn finish(&self, mut captured: CapturedLaunch) {
        self.folder.write_inputs(&mut captured.file, captured.inputs.bytes());
        if let Some((launch, outputs)) = &captured.outputs
            && snapshot::has_run(captured.driver, launch.id())
            && let Some((inputs, outputs)) = captured.inputs.bytes().zip(outputs.bytes())
        {
            self.folder.write_outputs(captured.file, [&inputs, &outputs]);
        }
    }
}

impl CapturedLaunch {
    /// Returns the event of the last copy.
    fn copy_outputs(&mut self, queue: QueueId, launch: &Held<EventId>) -> Option<EventId> {
        let memories = self.regions.iter().zip(&self.file.record.memories);
        let written = memories.filter(|(_, memory)| memory.is_writable).map(|(&region, _)| region);
        let outputs = Snapshot::take(self.driver, queue, &[launch.id()], written).ok();
        let copied = outputs.as_ref().and_then(Snapshot::last_event);
        self.outputs = outputs.map(|outputs| (launch.clone(), outputs));
        copied
    }

    fn has_ended(&self) -> bool {
        let has_run = |(launch, outputs): &(Held<EventId>, Snapshot)| {
            self.driver.has_ended(launch.id()) && outputs.has_ended()
        };
        self.outputs.as_ref().is_none_or(has_run) && self.inputs.has_ended()
    }
}

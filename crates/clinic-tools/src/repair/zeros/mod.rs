//! Fills a new buffer with zeros before a kernel that may read it.
//!
//! No write of the application's is lost, whatever the order in which its commands run:
//!
//! - A command's bytes count as touched before the driver gets it, and touched bytes are never filled.
//! - The fill runs in a queue of Clinic's own, where it waits for nothing. Until it has ended, every
//!   command that may write the buffer waits for it.
//! - A buffer that may be written unseen, through an extension or an exported handle, is never filled.

mod contents;
mod views;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use clinic_host::model::QueueRecord;
use clinic_host::source::{Branches, ParameterKind, Signature, Usage};
use clinic_host::{
    Action, Call, CallContext, Caller, Command, ContextId, DeviceId, Enqueued, EventId, Held,
    KernelId, Launcher, MemoryId, Next, Object, QueueId, Reply, Result, Routine, Stage, Tool,
    Topics, guarded, lock,
};
use clinic_protocol::repairs::NEW_BUFFER;
use clinic_report::{Report, Severity};
use rustc_hash::FxHashMap;

use self::contents::Zeroing;
use self::views::{Use, Views};
use super::Notes;

/// A large buffer that is written in part is most likely a pool, whose rest is not yet in use.
const MOST_BYTES_BESIDE_WRITES: usize = 64 << 20;
const MOST_RANGES: usize = 64;

struct Zeros {
    notes: Notes,
    views: Views,
    queues: Mutex<FxHashMap<(ContextId, DeviceId), Held<QueueId>>>,
    /// The application has a function of an extension that may write buffers unseen.
    has_unseen_writer: AtomicBool,
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let (views, queues, has_unseen_writer) = Default::default();
    Some(Box::new(Zeros { notes: Notes::new(launcher), views, queues, has_unseen_writer }))
}

impl Tool for Zeros {
    fn topics(&self) -> Topics {
        Topics::CONTEXTS
            | Topics::QUEUES
            | Topics::MEMORY
            | Topics::ARGUMENTS
            | Topics::LAUNCHES
            | Topics::TRANSFERS
            | Topics::EXTENSIONS
    }

    fn topics_at(&self, stage: Stage) -> Topics {
        match stage {
            Stage::Admit => Topics::MEMORY | Topics::TRANSFERS,
            Stage::Intercept => Topics::LAUNCHES | Topics::TRANSFERS,
            Stage::Observe => Topics::CONTEXTS | Topics::MEMORY | Topics::EXTENSIONS,
        }
    }

    fn can_miss(&self, cx: &CallContext, routine: Routine) -> bool {
        !matches!(routine, Routine::Launch(kernel) if self.views.has_argument_of(cx, kernel))
    }

    fn admit(&self, cx: &CallContext, call: &Call) -> Result<()> {
        let lent = call.lent_memories();
        if !lent.is_empty() {
            self.give_up(cx, &lent);
        }
        Ok(())
    }

    fn enqueue(
        &self,
        cx: &CallContext,
        command: &Command,
        next: Next<Command, Enqueued>,
    ) -> Result<Enqueued> {
        let uses = self.views.written_by(cx, &command.action);
        if uses.is_empty() {
            return next(command);
        }
        let read_first = match &command.action {
            // Even after a panic the bytes must count as touched, or a later fill would erase them.
            Action::Launch(launch) => {
                guarded(|| self.plan_zeroings(cx, command.queue, launch.kernel, &uses)).flatten()
            }
            _ => None,
        };
        let fills = self.touch(cx, &uses);
        let mut after_fills = command.clone();
        after_fills.waits.extend(fills.iter().map(Held::id));
        let enqueued = next(&after_fills)?;
        if let Some((signature, parameters)) = read_first {
            parameters.into_iter().for_each(|parameter| self.tell(&signature, parameter));
        }
        Ok(enqueued)
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        match (call, result) {
            (Call::CreateMemory(request), Ok(Reply::Created(&[Object::Memory(id)]))) => {
                self.views.add(cx, request, id);
            }
            (&Call::Release(Object::Memory(id)), _) => self.views.prune(id),
            // A queue of Clinic's would keep the context alive.
            (&Call::Release(Object::Context(id)), _) if !is_held(cx, id) => {
                let queues: Vec<_> =
                    lock(&self.queues).extract_if(|&(of, _), _| of == id).collect();
                drop(queues);
            }
            _ if call.finds_unseen_writer() => self.has_unseen_writer.store(true, Relaxed),
            _ => {}
        }
    }
}

impl Zeros {
    /// Plans a zeroing for each buffer of which the launch may read untouched bytes. Returns the parameters
    /// that are worth a note. The others get none, since working programs often leave bytes that no work-item
    /// uses.
    fn plan_zeroings(
        &self,
        cx: &CallContext,
        queue: QueueId,
        kernel: KernelId,
        uses: &[Use],
    ) -> Option<(Arc<Signature>, Vec<usize>)> {
        let has_untouched =
            |it: &Use| lock(&it.view.contents).untouched_in(it.bytes.clone()).next().is_some();
        let sees_all_writes = !self.has_unseen_writer.load(Relaxed) && !cx.has_unseen_arguments();
        if cx.caller == Caller::Tool || !sees_all_writes || !uses.iter().any(has_untouched) {
            return None;
        }
        let queue = cx.model.get(queue)?;
        // A wrong guess at the branches adds or misses a fill, but loses no write. A probe would cost a working
        // program a build.
        let signature = cx.signature(kernel, Some(queue.device), Branches::Guessed)?;
        let mut read_first = Vec::new();
        for it in uses.iter().filter(|it| has_untouched(it)) {
            let Some(parameter) = signature.parameters.get(it.parameter) else { continue };
            let is_buffer = matches!(parameter.kind, ParameterKind::Buffer);
            if is_buffer
                && parameter.usage.may_read()
                && self.plan_zeroing(cx, &queue, it).is_some_and(|is_whole| is_whole)
                && deserves_note(parameter.usage)
            {
                read_first.push(it.parameter);
            }
        }
        Some((signature, read_first))
    }

    /// Whether all of the argument is to be filled. `None` if none of it is.
    fn plan_zeroing(&self, cx: &CallContext, queue: &QueueRecord, argument: &Use) -> Option<bool> {
        let Use { view, bytes, .. } = argument;
        // A driver that moves a buffer between devices could lose a write to another part of it.
        let has_one_device = cx.model.get(queue.context).is_some_and(|it| it.devices.len() == 1);
        let queue = self.own_queue(cx, queue)?;
        let mut contents = lock(&view.contents);
        let is_untouched = |bytes: Range<usize>| contents.untouched_in(bytes.clone()).eq([bytes]);
        let is_whole = is_untouched(bytes.clone());
        let ranges: Vec<_> = (contents.untouched_in(bytes.clone()).take(MOST_RANGES + 1))
            .map(|range| range.start - bytes.start..range.end - bytes.start)
            .collect();
        let size: usize = ranges.iter().map(Range::len).sum();
        let is_cheap = size <= MOST_BYTES_BESIDE_WRITES && ranges.len() <= MOST_RANGES;
        let may_fill = is_whole || (is_cheap && !contents.was_pointed_into);
        if size == 0 || !may_fill || !(has_one_device || is_untouched(0..contents.size)) {
            return None;
        }
        contents.touch(bytes.clone());
        contents.zeroings.push(Arc::new(Zeroing::new(queue, view.id, ranges)));
        Some(is_whole)
    }

    /// Counts the bytes as written, and gives the fills that their writer must wait for.
    fn touch(&self, cx: &CallContext, uses: &[Use]) -> Vec<Held<EventId>> {
        let mut fills = Vec::new();
        for Use { view, bytes, is_by_pointer, .. } in uses {
            let mut contents = lock(&view.contents);
            contents.touch(bytes.clone());
            contents.was_pointed_into |= is_by_pointer;
            let zeroings = contents.zeroings.clone();
            drop(contents);
            for zeroing in &zeroings {
                let Some(running) = zeroing.running(cx.driver) else { continue };
                if running.is_empty() {
                    lock(&view.contents).zeroings.retain(|it| !Arc::ptr_eq(it, zeroing));
                }
                fills.extend(running);
            }
            self.views.prune(view.id);
        }
        fills
    }

    /// Stops filling these buffers, and blocks until their fills have ended. For a call that cannot be given
    /// events to wait for.
    fn give_up(&self, cx: &CallContext, memories: &[MemoryId]) {
        let uses = self.views.written_by(cx, &Action::Migrate(memories.to_vec()));
        self.touch(cx, &uses).iter().for_each(|fill| _ = cx.driver.wait(fill.id()));
    }

    fn own_queue(&self, cx: &CallContext, beside: &QueueRecord) -> Option<Held<QueueId>> {
        let key = (beside.context, beside.device);
        if let Some(known) = lock(&self.queues).get(&key) {
            return Some(known.clone());
        }
        let queue = cx.driver.create_queue(beside.context, beside.device).ok()?;
        if is_held(cx, beside.context) {
            lock(&self.queues).entry(key).or_insert_with(|| queue.clone());
        }
        Some(queue)
    }

    fn tell(&self, signature: &Signature, parameter: usize) {
        let (kernel, name) = (&signature.kernel, &signature.parameters[parameter].name);
        self.notes.once(format!("{kernel} {name}"), || {
            let message = format!("Clinic filled a new buffer with zeros: `{kernel}` may read `{name}` before anything has written it");
            Report::new(Severity::Note, NEW_BUFFER, message)
                .help("a new buffer may hold anything; fill it with `clEnqueueFillBuffer` first")
        });
    }
}

/// A working program may compare against state from a step before its first, and then ignore the result.
fn deserves_note(usage: Usage) -> bool {
    usage.is_read_first && (usage.is_propagated || usage.is_written)
}

/// Whether the application still has a reference to `context`.
fn is_held(cx: &CallContext, context: ContextId) -> bool {
    cx.model.references(context).is_some_and(|references| references > 0)
}

//! Hazards: uses of the same memory, one of them a write, that the program has put in no order.
//!
//! This file turns calls into commands and into what the host learns. `order` works out which comes
//! before which, `uses` what each one touches, and `judge` compares them. `sources` and `cached` find
//! the host's own stores. Timing plays no part, so a program that happens to work is reported like one
//! that happens to fail.

mod cached;
mod history;
mod judge;
mod order;
mod reports;
mod sources;
mod uses;

use std::sync::{Arc, Mutex, OnceLock};

use clinic_analysis::footprint::{Certainty, Evidence, Mode};
use clinic_host::model::MemoryRecord;
use clinic_host::{
    Action, Call, CallContext, Caller, Checkpoint, Command, Enqueued, EventId, Launcher,
    MemoryLayout, Model, Object, QueueId, Reply, Result, Status, Storage, Tool, Topics, lock,
};
use clinic_instrument::codes::HAZARD;
use opencl_sys::*;

use self::history::Mapping;
use self::judge::{Judge, Work};
use self::order::{Point, Sequencing, Timeline};
use self::uses::{Use, User};
use super::kernels::Launched;
use super::placement::{Owner, Placement, Space};
use super::reporter::{Origin, Reporter};

/// The lock is never held while the driver is called, so callbacks may take it at any time.
struct Hazards(Mutex<Judge>);

/// Attached to an event.
#[derive(Default)]
struct End(OnceLock<Point>);

/// Attached to a memory object, and set once it or a sub-buffer has a destructor callback.
#[derive(Default)]
struct Destructor(OnceLock<()>);

/// Attached to a queue, and locked after the judge.
#[derive(Default)]
struct Commands(Mutex<Timeline>);

/// A command, apart from its work.
struct Enqueueing<'a> {
    queue: QueueId,
    waits: &'a [EventId],
    /// As it would be in an out-of-order queue.
    sequencing: Sequencing,
    is_blocking: bool,
}

const UNORDERED: Sequencing = Sequencing::OutOfOrder { follows_all: false, is_barrier: false };

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let tool = Hazards(Judge::new(Reporter::new(launcher, HAZARD)).into());
    launcher.settings().host_checks.hazards.then(|| Box::new(tool) as _)
}

impl Tool for Hazards {
    fn topics(&self) -> Topics {
        Topics::all()
    }

    fn admit(&self, cx: &CallContext, call: &Call) -> Result<()> {
        match *call {
            // The commands that wait for this event may end before the call returns.
            Call::SetUserEvent { event, status: status @ ..=CL_COMPLETE } => {
                let is_users = cx.model.get(event).is_some_and(|event| event.queue.is_none());
                if let Some(point) = end_of(cx.model, event).filter(|_| is_users) {
                    lock(&self.0).set(&point, status < CL_COMPLETE);
                }
            }
            Call::Free { address, may_wait: false } => {
                let allocation = cx.model.allocation_starting_at(address);
                let size = allocation.map_or(0, |allocation| allocation.size);
                self.host_uses(Use::by_host(cx, address..address + size, Mode::WRITE));
            }
            Call::Enqueue(&Command { action: Action::Unmap { memory, address }, .. }) => {
                // The rows of an image's mapping may lie any distance apart.
                let buffer = memory.and_then(|id| cx.model.get(id)).filter(|it| it.image.is_none());
                let end = address.saturating_add(buffer.map_or(usize::MAX, |it| it.size));
                lock(&self.0).settle_sources(address..end, || Origin::of(cx));
            }
            Call::OtherCommand { .. } => {
                lock(&self.0).settle_sources(0..usize::MAX, || Origin::of(cx));
            }
            // Its destructor tells the host that the object's commands have ended.
            Call::Release(Object::Memory(id))
                if cx
                    .model
                    .get(id)
                    .is_some_and(|it| it.attachments.get::<Destructor>().0.get().is_some()) =>
            {
                lock(&self.0).settle_sources(0..usize::MAX, || Origin::of(cx));
            }
            Call::Release(Object::Memory(id))
                if cx.model.references(id) == Some(1)
                    && let Some(record) = cx.model.get(id)
                    && record.flags & CL_MEM_USE_HOST_PTR != 0 =>
            {
                lock(&self.0).release(&Owner::of(&record), || Origin::of(cx));
            }
            Call::Enqueue(command) if lock(&self.0).is_watching() => {
                let user = User::of(cx, command);
                let uses = Use::all(cx, &user, &command.action);
                lock(&self.0).before(user.origin, &uses);
            }
            _ => {}
        }
        Ok(())
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        // A wait that fails because a command has failed has still waited.
        let has_waited =
            matches!(result, Ok(_) | Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
        match (call, result) {
            (Call::Enqueue(command), Ok(Reply::Enqueued(enqueued))) => {
                let Command { queue, ref waits, is_blocking, .. } = **command;
                let work = self.work(cx, command, enqueued);
                self.enqueue(
                    cx,
                    Enqueueing { queue, waits, sequencing: UNORDERED, is_blocking },
                    work,
                    result,
                );
            }
            (&Call::Marker { queue, waits, is_barrier }, Ok(_)) => {
                let sequencing =
                    Sequencing::OutOfOrder { follows_all: waits.is_empty(), is_barrier };
                let marker = Enqueueing { queue, waits, sequencing, is_blocking: false };
                self.enqueue(cx, marker, Work::Uses(Vec::new()), result);
            }
            (&Call::OtherCommand { queue, waits, .. }, Ok(_)) => {
                let other = Enqueueing { queue, waits, sequencing: UNORDERED, is_blocking: false };
                self.enqueue(cx, other, Work::Unknown, result);
            }
            (&Call::Other(&[Object::Memory(id)]), Ok(_))
                if cx.function == "clSetMemObjectDestructorCallback" =>
            {
                let parent = |it: &Arc<MemoryRecord>| cx.model.get(it.parent?);
                for record in std::iter::successors(cx.model.get(id), parent) {
                    _ = record.attachments.get::<Destructor>().0.set(());
                }
            }
            (Call::Allocate { .. }, Ok(Reply::Address(address))) => {
                self.hand_over(cx, Some(Placement::of_address(cx, address)));
            }
            // To change a queue's order, the driver first waits for all of its commands.
            (&Call::SetQueueProperties { queue, bits, .. }, Ok(_))
                if bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 =>
            {
                self.finish(cx, queue);
            }
            (&Call::Finish(queue), _) if !matches!(result, Err(CL_INVALID_COMMAND_QUEUE)) => {
                self.finish(cx, queue)
            }
            (&Call::Wait(events), _) if has_waited => {
                self.learn(cx.model, events, || Some(Origin::of(cx)));
            }
            (Call::Query(query), Ok(Reply::Answer(answer))) => {
                if let Some(event) = query.ended_event(answer) {
                    self.learn(cx.model, &[event], || Some(Origin::of(cx)));
                }
            }
            (_, Ok(Reply::Created(&[object]))) => self.created(cx, call, object),
            (Call::Build { request, .. }, _) => {
                cx.model.get(request.program).inspect(|program| Launched::forget(program));
            }
            (&Call::FindFunction { name, is_hooked: false }, _)
                if name.starts_with("clEnqueue") =>
            {
                lock(&self.0).unseen.get_or_insert_with(|| name.to_owned());
            }
            _ => {}
        }
    }

    fn before_callback(&self, model: &Model, event: EventId, status: Status) {
        if status <= CL_COMPLETE {
            self.learn(model, &[event], || None);
        }
    }

    fn checkpoint(&self, _: &Model, checkpoint: Checkpoint, _: Caller) {
        if checkpoint == Checkpoint::Exit {
            lock(&self.0).exit();
        }
    }
}

impl Hazards {
    fn created(&self, cx: &CallContext, call: &Call, object: Object) {
        match (call, object) {
            (Call::CreateUserEvent(_), Object::Event(event)) => {
                set_end(cx.model, event, Point::default());
            }
            (Call::ImportEvent(_), Object::Event(event)) => set_end(cx.model, event, Point::free()),
            (Call::CreateMemory(request), Object::Memory(memory)) => {
                cx.model.get(memory).inspect(|record| Placement::created(record, request));
                let MemoryLayout::Buffer { size, .. } = request.layout else { return };
                if request.flags & CL_MEM_USE_HOST_PTR != 0 {
                    self.hand_over(cx, Placement::of_memory(cx, memory));
                } else if request.flags & CL_MEM_COPY_HOST_PTR != 0 {
                    let bytes = request.host_address..request.host_address.saturating_add(size);
                    self.host_uses(Use::by_host(cx, bytes, Mode::READ));
                }
            }
            _ => {}
        }
    }

    fn host_uses(&self, now: Option<Use>) {
        now.inspect(|now| lock(&self.0).host_uses(now));
    }

    fn hand_over(&self, cx: &CallContext, new: Option<Placement>) {
        if let Some(placement) = new.filter(|it| it.needs_map)
            && let Some(region) = placement.whole()
        {
            lock(&self.0).hand_over(&placement, region, Origin::of(cx));
        }
    }

    fn work(&self, cx: &CallContext, command: &Command, enqueued: &Enqueued) -> Work {
        let user = User::of(cx, command);
        let mut uses = Use::all(cx, &user, &command.action);
        match command.action {
            Action::Launch(_) if cx.has_unseen_arguments() => return Work::Unknown,
            Action::Launch(_) => self.check_images(&user),
            Action::Map { at, .. } if let Some(map) = uses.pop() => {
                let (object, address) = match at.storage {
                    Storage::Address(address) => (None, address),
                    Storage::Buffer(id) | Storage::Image(id) => {
                        (cx.model.get(id), enqueued.mapping)
                    }
                };
                let object = object.map_or(map.placement.owner.clone(), |it| Owner::of(&it));
                return Work::Map(Box::new(Mapping { object, address, map }));
            }
            Action::Unmap { memory, address } => {
                let space = memory
                    .map_or(Some(Space::Host), |id| Some(Placement::of_memory(cx, id)?.space));
                if let Some(space) = space {
                    return Work::Unmap { user, space, address };
                }
            }
            _ => {}
        }
        Work::Uses(uses)
    }

    /// A kernel must not read through one parameter an image that it writes through another.
    fn check_images(&self, user: &User) {
        let Some(launched) = &user.launched else { return };
        let images = || launched.operands.iter().filter(|it| it.placement.image.is_some());
        let pairs = images().flat_map(|source| images().map(move |target| (source, target)));
        for (source, target) in pairs.filter(|(source, target)| {
            source.parameter != target.parameter && source.placement.is_same(&target.placement)
        }) {
            let reporter = &lock(&self.0).reporter;
            let key = (user.origin, &launched.kernel, source.parameter, target.parameter);
            if reporter.has((key, true)) || !reporter.is_worth_a_try((key, false)) {
                continue;
            }
            let find = |operand, is_wanted| launched.find(operand, is_wanted, Certainty::Sure);
            match (find(source, |it| it.reads), find(target, |it| it.writes)) {
                (Evidence::Shown(read), Evidence::Shown(write)) => {
                    reporter.update((key, true), reports::same_image(user, &read, &write));
                }
                (Evidence::Absent, _) | (_, Evidence::Absent) => {}
                _ => reporter.doubt((key, false), || reports::same_image_doubt(user, launched)),
            }
        }
    }

    fn enqueue(&self, cx: &CallContext, command: Enqueueing, work: Work, result: Result<Reply>) {
        let waits: Vec<_> = command.waits.iter().map(|&event| end_of(cx.model, event)).collect();
        let queue = cx
            .model
            .get(command.queue)
            .map(|it| (it.attachments.get::<Commands>(), it.is_in_order()));
        let mut judge = lock(&self.0);
        judge.reporter.look();
        let Some((commands, is_in_order)) = queue else { return judge.meet_untracked() };
        if waits.iter().any(Option::is_none) {
            judge.meet_untracked();
        }
        let (sequencing, waits) = (
            if is_in_order { Sequencing::InOrder } else { command.sequencing },
            waits.into_iter().flatten().collect(),
        );
        let point =
            judge.enqueue(&mut lock(&commands.0), sequencing, waits, work, command.is_blocking);
        if command.is_blocking {
            judge.learn(std::slice::from_ref(&point), || Some(Origin::of(cx)));
        }
        drop(judge);
        if let Ok(Reply::Enqueued(Enqueued { event: Some(event), .. })) = result {
            set_end(cx.model, event.id(), point);
        }
    }

    fn finish(&self, cx: &CallContext, queue: QueueId) {
        let commands: Option<Arc<Commands>> = cx.model.get(queue).map(|it| it.attachments.get());
        let mut judge = lock(&self.0);
        match commands {
            Some(commands) => judge.learn(lock(&commands.0).latest(), || Some(Origin::of(cx))),
            None => judge.meet_untracked(),
        }
    }

    fn learn(&self, model: &Model, events: &[EventId], call: impl Fn() -> Option<Origin>) {
        let points: Option<Vec<_>> = events.iter().map(|&event| end_of(model, event)).collect();
        match points {
            Some(points) => lock(&self.0).learn(&points, call),
            None => lock(&self.0).meet_untracked(),
        }
    }
}

fn end_of(model: &Model, event: EventId) -> Option<Point> {
    model.get(event)?.attachments.get::<End>().0.get().cloned()
}

fn set_end(model: &Model, event: EventId, point: Point) {
    model.get(event).map(|event| event.attachments.get::<End>().0.set(point));
}

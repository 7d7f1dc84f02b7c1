//! Which tools see a call, in which order, and what becomes of it when one fails.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use clinic_host::fake::Application;
use clinic_host::{
    Action, Call, CallContext, Caller, Checkpoint, Command, Enqueued, EventId, Launcher, Model,
    Next, Object, QueueId, Reply, Result, Subject, Tool, Topics, lock,
};
use opencl_sys::*;

type Trace = Arc<Mutex<Vec<String>>>;
type Intercept = fn(&CallContext, &Command, Next<Command, Enqueued>) -> Result<Enqueued>;

/// Writes down what it sees.
struct Spy {
    name: &'static str,
    topics: Topics,
    intercept: Intercept,
    trace: Trace,
}

impl Tool for Spy {
    fn topics(&self) -> Topics {
        self.topics
    }

    fn observe(&self, _: &CallContext, call: &Call, result: Result<Reply>) {
        if let Call::Enqueue(_) = call {
            lock(&self.trace).push(format!("{} saw {:?}", self.name, result.map(drop)));
        }
    }

    fn enqueue(
        &self,
        cx: &CallContext,
        command: &Command,
        next: Next<Command, Enqueued>,
    ) -> Result<Enqueued> {
        lock(&self.trace).push(format!("{} from {:?}", self.name, cx.caller));
        (self.intercept)(cx, command, next)
    }

    fn checkpoint(&self, _: &Model, checkpoint: Checkpoint, caller: Caller) {
        lock(&self.trace).push(format!("{checkpoint:?} from {caller:?}"));
    }
}

const PASS_ON: Intercept = |_, command, next| next(command);
const QUEUE: QueueId = QueueId(1);

fn watched(
    spies: &[(&'static str, Topics, Intercept)],
) -> (Application, impl Fn() -> String + use<>) {
    let trace = Trace::default();
    let spy = |&(name, topics, intercept)| {
        Box::new(Spy { name, topics, intercept, trace: trace.clone() }) as _
    };
    let app = Application::new(Launcher::default(), spies.iter().map(spy).collect());
    (app, move || std::mem::take(&mut *lock(&trace)).join(", "))
}

fn transfer() -> Command {
    let (action, waits) = (Action::Migrate(Vec::new()), Vec::new());
    Command { queue: QUEUE, action, waits, is_blocking: false, wants_event: false }
}

/// Enqueues a transfer, and counts how often the driver is given it.
fn driver_calls(app: &Application) -> u32 {
    let calls = Cell::new(0);
    let pass = |command: &Command| {
        calls.set(calls.get() + 1);
        Ok(app.accept(command))
    };
    assert!(app.dispatcher().enqueue(&transfer(), &pass).unwrap().event.is_none());
    calls.get()
}

#[test]
fn a_command_passes_the_tools_of_its_topic_in_order() {
    let (app, trace) = watched(&[
        ("a", Topics::TRANSFERS, PASS_ON),
        ("b", Topics::LAUNCHES, PASS_ON),
        ("c", Topics::TRANSFERS, PASS_ON),
    ]);
    assert_eq!(app.host.topics(), Topics::PROGRAMS | Topics::TRANSFERS | Topics::LAUNCHES);
    assert_eq!(driver_calls(&app), 1);
    assert_eq!(trace(), "a from Application, c from Application, a saw Ok(()), c saw Ok(())");
}

#[test]
fn a_failed_call_is_observed_with_its_status() {
    let (app, trace) = watched(&[("a", Topics::TRANSFERS, PASS_ON)]);
    assert_eq!(app.dispatcher().enqueue(&transfer(), &|_| Err(-5)).unwrap_err(), -5);
    assert_eq!(trace(), "a from Application, a saw Err(-5)");
}

#[test]
fn the_driver_gets_a_command_once_whenever_a_tool_panics() {
    let early: Intercept = |_, _, _| panic!("before the driver");
    let late: Intercept = |_, command, next| panic!("after {:?}", next(&command.with_event()));
    for faulty in [early, late] {
        let (app, trace) =
            watched(&[("a", Topics::TRANSFERS, faulty), ("b", Topics::TRANSFERS, PASS_ON)]);
        let before = app.driver.live_objects();
        assert_eq!((driver_calls(&app), app.driver.live_objects()), (1, before));
        assert_eq!(trace(), "a from Application, b from Application, a saw Ok(()), b saw Ok(())");
    }
}

#[test]
fn the_application_owns_one_reference_to_its_event_whoever_keeps_another() {
    let keeps: Intercept = |_, command, next| {
        next(command).inspect(|enqueued| std::mem::forget(enqueued.event.clone()))
    };
    for (intercept, left) in [(PASS_ON, 0), (keeps, 1)] {
        let (app, _) = watched(&[("a", Topics::TRANSFERS, intercept)]);
        let event = app.enqueue(QUEUE, transfer().action).unwrap();
        app.release(event);
        assert_eq!(app.driver.references(event), left);
    }
}

#[test]
fn a_replaced_event_answers_for_the_type_and_goes_with_its_replacement() {
    let replaces: Intercept = |cx, command, next| {
        let (replaced_event, marker) =
            (next(command)?.event, cx.driver.marker(command.queue, &[])?);
        Ok(Enqueued { event: Some(marker), replaced_event, mapping: 0 })
    };
    let (app, _) = watched(&[("a", Topics::TRANSFERS | Topics::EVENTS, replaces)]);
    let before = app.driver.live_objects();
    let pass = |command: &Command| {
        let enqueued = app.accept(command);
        let own = Subject::Event(enqueued.event()?.id());
        app.driver.set_answer(own, CL_EVENT_COMMAND_TYPE, "the command's");
        Ok(enqueued)
    };
    let marker = app.dispatcher().enqueue(&transfer().with_event(), &pass).unwrap().event;
    let marker = marker.unwrap().hand_over();
    assert_eq!(app.query(Subject::Event(marker), CL_EVENT_COMMAND_TYPE).unwrap(), b"the command's");
    app.release(marker);
    assert_eq!(app.driver.live_objects(), before);
}

#[test]
fn a_checkpoint_comes_wherever_the_application_learns_of_an_end() {
    let (app, trace) = watched(&[("a", Topics::WAITS, PASS_ON)]);
    let event = app.enqueue(QUEUE, transfer().action).unwrap();
    let poll = |status: i32| {
        let (subject, name) = (Subject::Event(event), CL_EVENT_COMMAND_EXECUTION_STATUS);
        app.driver.set_answer(subject, name, status.to_ne_bytes());
        app.query(subject, name).unwrap();
        trace()
    };
    assert_eq!(
        [CL_RUNNING, CL_COMPLETE, -5].map(poll),
        ["", "Poll from Application", "Poll from Application"]
    );

    app.succeeded(Call::Flush(QUEUE));
    assert_eq!(trace(), "");
    app.succeeded(Call::Finish(QUEUE));
    app.succeeded(Call::Wait(&[event]));
    let blocking = Command { is_blocking: true, ..transfer() };
    app.dispatcher().enqueue(&blocking, &|command| Ok(app.accept(command))).unwrap();
    app.release(app.queue(0).unwrap());
    assert_eq!(trace(), ["Wait from Application"; 4].join(", "));
}

#[test]
fn a_callback_follows_its_checkpoint_and_is_the_caller_of_its_own_calls() {
    let (app, trace) = watched(&[("a", Topics::WAITS, PASS_ON)]);
    let finish = || app.succeeded(Call::Finish(QUEUE));
    app.host.run_event_callback(EventId(9), CL_COMPLETE, finish);
    assert_eq!(trace(), "Callback(EventId(9), 0) from Application, Wait from Callback");
    app.host.run_event_callback(EventId(9), CL_RUNNING, || ());
    assert_eq!(trace(), "");
}

#[test]
fn a_callback_amid_a_tools_work_meets_no_checkpoint() {
    let (app, trace) = watched(&[("a", Topics::WAITS | Topics::TRANSFERS, PASS_ON)]);
    let callback = || {
        app.succeeded(Call::Finish(QUEUE));
        driver_calls(&app);
    };
    Caller::Tool.during(|| app.host.run_event_callback(EventId(9), CL_COMPLETE, callback));
    assert_eq!(trace(), "a from Tool, a saw Ok(())");

    // While the driver has the command, no tool holds a lock.
    let pass = |command: &Command| {
        app.host.run_callback(|| app.succeeded(Call::Finish(QUEUE)));
        Ok(app.accept(command))
    };
    app.dispatcher().enqueue(&transfer(), &pass).unwrap();
    assert_eq!(trace(), "a from Application, Wait from Callback, a saw Ok(())");
}

#[test]
fn a_refused_call_reaches_neither_the_model_nor_the_driver() {
    struct Refuses;
    impl Tool for Refuses {
        fn topics(&self) -> Topics {
            Topics::all()
        }

        fn admit(&self, _: &CallContext, call: &Call) -> Result<()> {
            let names_memory = call.objects().iter().any(|it| matches!(it, Object::Memory(_)));
            if names_memory { Err(CL_INVALID_MEM_OBJECT) } else { Ok(()) }
        }
    }
    let app = Application::new(Launcher::default(), vec![Box::new(Refuses)]);
    let buffer = app.buffer(8).unwrap();
    app.release(buffer);
    assert_eq!((app.driver.references(buffer), app.host.model().references(buffer)), (1, Some(1)));
    assert_eq!(app.query(Subject::Memory(buffer), CL_MEM_SIZE), Err(CL_INVALID_MEM_OBJECT));
    assert_eq!(app.enqueue(QUEUE, Action::Migrate(vec![buffer])), Err(CL_INVALID_MEM_OBJECT));
    assert_eq!(driver_calls(&app), 1);
}

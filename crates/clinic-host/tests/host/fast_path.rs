//! The fast path for arguments and launches.

use std::sync::{Arc, Mutex};

use clinic_host::fake::Application;
use clinic_host::model::Argument;
use clinic_host::{CallContext, FastPath, Launcher, QueueId, Routine, Tool, Topics, lock};

use crate::{PLAIN, Subscriber};

/// It can miss every call, and notes the queues of the events.
#[derive(Clone, Default)]
struct Indifferent(Arc<Mutex<Vec<QueueId>>>);

impl Tool for Indifferent {
    fn topics(&self) -> Topics {
        Topics::ARGUMENTS | Topics::LAUNCHES
    }

    fn can_miss(&self, _: &CallContext, _: Routine) -> bool {
        true
    }

    fn missed_event(&self, _: &CallContext, queue: QueueId) {
        lock(&self.0).push(queue);
    }
}

#[test]
fn only_a_call_that_the_driver_accepts_is_done() {
    let tool = Indifferent::default();
    let app = Application::new(Launcher::default(), vec![Box::new(tool.clone())]);
    let (on, kernel) =
        (app.dispatcher(), app.kernel(app.program(PLAIN, c"").unwrap(), c"k").unwrap());
    assert_eq!(on.set_argument_fast(kernel, 0, || Ok(Argument::Size(8))), FastPath::Done);
    assert_eq!(on.set_argument_fast(kernel, 0, || Err(-51)), FastPath::Left(Some(-51)));
    let size = app.host.model().with_arguments(kernel, |all| all.get(0).map(Argument::size));
    assert_eq!(size, Some(Some(8)));

    let launch = |queue, event, result| on.launch_fast(QueueId(queue), kernel, event, || result);
    assert_eq!([launch(1, true, Ok(())), launch(2, false, Ok(()))], [FastPath::Done; 2]);
    assert_eq!(launch(3, true, Err(-54)), FastPath::Left(Some(-54)));
    assert_eq!(*lock(&tool.0), [QueueId(1)]);
}

#[test]
fn any_other_tool_closes_it_for_its_own_topics() {
    let (done, left) = (FastPath::Done, FastPath::Left(None));
    for (topics, expected) in [
        (Topics::TRANSFERS, [done, done]),
        (Topics::ARGUMENTS, [left, done]),
        (Topics::LAUNCHES, [done, left]),
        (Topics::EVENTS, [done, left]),
    ] {
        let tools = vec![Box::new(Indifferent::default()) as _, Box::new(Subscriber(topics)) as _];
        let app = Application::new(Launcher::default(), tools);
        let (on, kernel) = (app.dispatcher(), app.driver.create());
        let argument = on.set_argument_fast(kernel, 0, || Ok(Argument::Size(8)));
        assert_eq!([argument, on.launch_fast(QueueId(1), kernel, true, || Ok(()))], expected);
    }
}

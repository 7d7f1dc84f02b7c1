//! Looks into the mirrors of launches that are in flight, since those may never end.
//!
//! It never calls the driver, which may be stuck or dead.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use clinic_host::{MemoryId, lock};
use clinic_instrument::LOG_SIZE;
use clinic_os::call_site::CallSite;
use clinic_protocol::KernelKey;

use super::announce::Announcer;
use super::background;
use super::mirror::Mirror;
use super::twin::Twin;
use super::unwritten::Creations;

const INTERVAL: Duration = Duration::from_millis(10);
/// The thread ends after so many intervals with nothing in flight.
const MOST_IDLE: u32 = 100;

pub(super) struct Monitor {
    announcer: Arc<Announcer>,
    /// Locked until the launcher has heard of a fault, since another thread may end the process next.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    watched: Vec<Watched>,
    has_thread: bool,
    /// The driver's own handlers for the exit may unmap the mirrors.
    is_closed: bool,
}

pub(super) struct Watched {
    pub(super) mirror: Mirror,
    pub(super) twin: Arc<Twin>,
    pub(super) kernel: KernelKey,
    pub(super) site: Option<CallSite>,
    pub(super) creations: Creations,
    /// What the launcher has been told of.
    pub(super) told: Option<Box<[u8; LOG_SIZE]>>,
}

impl Monitor {
    pub(super) fn new(announcer: Arc<Announcer>) -> Arc<Self> {
        Arc::new(Self { announcer, state: Mutex::default() })
    }

    pub(super) fn watch(self: &Arc<Self>, watched: Watched) {
        let mut state = lock(&self.state);
        state.watched.push(watched);
        if !state.has_thread {
            let monitor = self.clone();
            state.has_thread = background::spawn(move || monitor.poll());
        }
    }

    pub(super) fn forget(&self, mirror: MemoryId) {
        let mut state = lock(&self.state);
        let index = state.watched.iter().position(|it| it.mirror.id() == mirror);
        let forgotten = index.map(|index| state.watched.swap_remove(index));
        // It holds objects of the driver's.
        drop(state);
        drop(forgotten);
    }

    /// Tells the launcher of the faults that have appeared.
    pub(super) fn look(&self) {
        let mut state = lock(&self.state);
        if !state.is_closed {
            state.watched.iter_mut().for_each(|it| it.look(&self.announcer));
        }
    }

    pub(super) fn close(&self) {
        self.look();
        lock(&self.state).is_closed = true;
    }

    fn poll(&self) {
        let mut idle = 0;
        loop {
            std::thread::sleep(INTERVAL);
            self.look();
            let mut state = lock(&self.state);
            idle = if state.watched.is_empty() { idle + 1 } else { 0 };
            if idle > MOST_IDLE || state.is_closed {
                state.has_thread = false;
                return;
            }
        }
    }
}

impl Watched {
    fn look(&mut self, announcer: &Announcer) {
        if self.mirror.header().is_clean {
            return;
        }
        let (bytes, Ok(instrumented)) = (self.mirror.snapshot(), &self.twin.instrumented) else {
            return;
        };
        // The count of runs comes first, and is no news.
        let news = size_of::<u32>()..;
        if self.told.as_ref().is_none_or(|told| told[news.clone()] != bytes[news]) {
            let faults = instrumented.catalogue.sightings(&self.kernel.name, &bytes);
            announcer.faults(&self.kernel, self.site, &self.creations, faults);
            self.told = Some(bytes);
        }
    }
}

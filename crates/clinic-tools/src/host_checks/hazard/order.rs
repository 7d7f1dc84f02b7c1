//! The happens-before order of commands, by vector clocks over a decomposition into chains.
//!
//! A chain is a sequence of commands that each come after the last: an in-order queue, or a path
//! through out-of-order ones. A command's clock has, for each chain, the latest command that is sure to
//! have ended before it begins. The host's knowledge is one clock for all of its threads, since Clinic
//! does not see their locks. Every new command comes after that, so clocks leave out what it covers,
//! and stay as small as the work in flight.
//!
//! A command that waits for a user event comes after whatever the host knows when it sets that event.
//! So it is held, and gets its clock only then. Commands therefore become [`Ready`] in a topological
//! order: none comes before one that was ready earlier.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

/// With more chains than this, the oldest is taken to have ended. That can hide a fault, but cannot cause a
/// false report.
pub(super) const MOST_CHAINS: usize = 1024;
pub(super) const MOST_HELD: usize = 4096;

/// A command's place in its chain. Times are unique, and rise along each chain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp {
    chain: u64,
    time: u64,
}

/// Sorted, with one stamp for each chain.
#[derive(Clone, Default)]
pub(super) struct Clock(SmallVec<[Stamp; 2]>);

/// The end of a command, or the setting of a user event. It has no clock while it is held.
#[derive(Clone, Default)]
pub(super) struct Point(Arc<OnceLock<Clock>>);

/// What is known of one queue.
#[derive(Default)]
pub(super) struct Timeline {
    /// The queue's own chain, for the commands that it takes while it is in order.
    chain: Option<u64>,
    /// What every later command waits for.
    barrier: Option<Point>,
    /// Once these have ended, all of its commands have.
    latest: Vec<Point>,
    /// How many of those were left when they were last merged.
    merged: usize,
}

/// How a command is ordered against the others of its queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sequencing {
    InOrder,
    OutOfOrder { follows_all: bool, is_barrier: bool },
}

pub(super) struct Ready<T> {
    pub(super) command: T,
    pub(super) stamp: Stamp,
    pub(super) clock: Clock,
}

pub(super) struct Order<T> {
    /// The chains with a command that the host does not know to have ended.
    chains: BTreeMap<u64, Chain>,
    time: u64,
    /// Rises whenever more commands count as ended.
    pub(super) endings: u64,
    /// In the order of their enqueueing.
    held: Vec<Held<T>>,
    /// It has taken commands to have ended, since there were too many.
    pub(super) has_overflowed: bool,
}

struct Chain {
    /// The times of the last command that the host knows to have ended, and of the very last.
    ended: u64,
    last: u64,
    is_a_queue: bool,
}

struct Held<T> {
    command: T,
    point: Point,
    waits: Vec<Point>,
    chain: Option<u64>,
}

impl Clock {
    pub(super) fn follows(&self, stamp: Stamp) -> bool {
        let index = self.0.binary_search_by_key(&stamp.chain, |own| own.chain);
        index.is_ok_and(|index| self.0[index].time >= stamp.time)
    }

    /// Makes it follow `stamp` too.
    pub(super) fn advance(&mut self, stamp: Stamp) {
        match self.0.binary_search_by_key(&stamp.chain, |own| own.chain) {
            Ok(index) => self.0[index] = self.0[index].max(stamp),
            Err(index) => self.0.insert(index, stamp),
        }
    }

    pub(super) fn stamps(&self) -> impl Iterator<Item = Stamp> {
        self.0.iter().copied()
    }
}

impl Point {
    /// A point that comes after no command.
    pub(super) fn free() -> Self {
        Self(Arc::new(Clock::default().into()))
    }

    pub(super) fn is_held(&self) -> bool {
        self.0.get().is_none()
    }
}

impl Timeline {
    pub(super) fn latest(&self) -> &[Point] {
        &self.latest
    }
}

impl<T> Default for Order<T> {
    fn default() -> Self {
        Self {
            chains: BTreeMap::new(),
            time: 0,
            endings: 0,
            held: Vec::new(),
            has_overflowed: false,
        }
    }
}

impl<T> Order<T> {
    /// Gives the end of the command, and the command itself unless it is held.
    pub(super) fn enqueue(
        &mut self,
        timeline: &mut Timeline,
        sequencing: Sequencing,
        mut waits: Vec<Point>,
        command: T,
    ) -> (Point, Option<Ready<T>>) {
        let (point, mut chain) = (Point::default(), None);
        let (follows_all, is_barrier) = match sequencing {
            Sequencing::InOrder => {
                chain = Some(*timeline.chain.get_or_insert_with(|| self.tick()));
                (true, true)
            }
            Sequencing::OutOfOrder { follows_all, is_barrier } => (follows_all, is_barrier),
        };
        match follows_all {
            true => waits.append(&mut timeline.latest),
            false => waits.extend(timeline.barrier.clone()),
        }
        if is_barrier {
            timeline.barrier = Some(point.clone());
        }
        self.merge(timeline);
        timeline.latest.push(point.clone());
        let held = Held { command, point: point.clone(), waits, chain };
        if !held.waits.iter().any(Point::is_held) {
            return (point, Some(self.start(held)));
        }
        self.held.push(held);
        (point, None)
    }

    /// Sets a user event. Gives the commands that waited for nothing else.
    pub(super) fn set(&mut self, event: &Point) -> Vec<Ready<T>> {
        _ = event.0.set(Clock::default());
        let mut ready = Vec::new();
        for held in std::mem::take(&mut self.held) {
            match held.waits.iter().any(Point::is_held) {
                true => self.held.push(held),
                false => ready.push(self.start(held)),
            }
        }
        ready
    }

    /// The host has learnt that `point` is past.
    pub(super) fn learn(&mut self, point: &Point) {
        for Stamp { chain: id, time } in point.0.get().into_iter().flat_map(Clock::stamps) {
            let Some(chain) = self.chains.get_mut(&id) else { continue };
            self.endings += u64::from(time > chain.ended);
            chain.ended = chain.ended.max(time);
            if chain.ended >= chain.last {
                self.chains.remove(&id);
            }
        }
    }

    /// Takes all commands to have ended. For a wait whose object Clinic does not know.
    pub(super) fn learn_all(&mut self) {
        self.chains.clear();
        self.endings += 1;
    }

    /// Whether the host knows that the command has ended.
    pub(super) fn has_ended(&self, stamp: Stamp) -> bool {
        self.chains.get(&stamp.chain).is_none_or(|chain| chain.ended >= stamp.time)
    }

    pub(super) fn holds_too_many(&self) -> bool {
        self.held.len() > MOST_HELD
    }

    /// The clock that follows all of `stamps`.
    pub(super) fn join(&self, stamps: impl IntoIterator<Item = Stamp>) -> Clock {
        let mut all: SmallVec<[Stamp; 2]> =
            stamps.into_iter().filter(|&it| !self.has_ended(it)).collect();
        all.sort_unstable_by_key(|stamp| (stamp.chain, !stamp.time));
        all.dedup_by_key(|stamp| stamp.chain);
        all.shrink_to_fit();
        Clock(all)
    }

    fn after(&self, points: &[Point]) -> Clock {
        self.join(points.iter().filter_map(|point| point.0.get()).flat_map(Clock::stamps))
    }

    /// Keeps the list of an out-of-order queue short, in constant time on average.
    fn merge(&self, timeline: &mut Timeline) {
        if timeline.latest.len() >= 2 * timeline.merged.max(16) {
            let all = Point(Arc::new(self.after(&timeline.latest).into()));
            timeline.latest.retain(Point::is_held);
            timeline.latest.push(all);
            timeline.merged = timeline.latest.len();
        }
    }

    fn start(&mut self, Held { command, point, waits, chain }: Held<T>) -> Ready<T> {
        let (before, time) = (self.after(&waits), self.tick());
        let can_go_on = |stamp: &Stamp| {
            let chain = &self.chains[&stamp.chain];
            !chain.is_a_queue && chain.last == stamp.time
        };
        let id = chain.or_else(|| Some(before.stamps().find(can_go_on)?.chain)).unwrap_or(time);
        if self.chains.len() >= MOST_CHAINS && !self.chains.contains_key(&id) {
            self.chains.pop_first();
            (self.has_overflowed, self.endings) = (true, self.endings + 1);
        }
        let new = Chain { ended: time - 1, last: time, is_a_queue: chain.is_some() };
        self.chains.entry(id).or_insert(new).last = time;
        let stamp = Stamp { chain: id, time };
        let clock = self.join(before.stamps().chain([stamp]));
        _ = point.0.set(clock.clone());
        Ready { command, stamp, clock }
    }

    fn tick(&mut self) -> u64 {
        self.time += 1;
        self.time
    }
}

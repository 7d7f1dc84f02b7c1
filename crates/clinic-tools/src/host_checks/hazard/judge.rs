//! Compares each command, once it has its place in the order, with those that it may overtake.

use std::sync::Arc;

use clinic_analysis::footprint::{Budget, Evidence};

use super::super::digest::Digest;
use super::super::kernels::BUDGET;
use super::super::placement::Space;
use super::super::region::Region;
use super::super::reporter::{Origin, Reporter};
use super::history::{History, MOST_USES, Mapping};
use super::order::{Clock, MOST_CHAINS, MOST_HELD, Order, Point, Ready, Stamp, Tie, Timeline};
use super::uses::{Use, User, Way};
use super::words::{self, Relation};

const MOST_SOURCES: usize = 256;

/// What a command does to memory.
pub(super) enum Work {
    Uses(Vec<Use>),
    Map(Mapping),
    Unmap { user: Arc<User>, space: Space, address: usize },
}

pub(super) struct Judge {
    pub(super) reporter: Reporter,
    order: Order<Work>,
    history: History,
    /// The host memory that non-blocking transfers have yet to read.
    sources: Vec<Source>,
    /// The transfers to the host that have been reported, at its exit, as never awaited.
    abandoned: Vec<(Stamp, Origin)>,
    /// The latest maps. Until one has ended, the driver may still write to its address.
    maps: Clock,
    /// A function whose commands may order others, and which is not hooked.
    pub(super) unseen: Option<String>,
    has_given_up: bool,
}

struct Source {
    stamp: Stamp,
    transfer: Origin,
    digest: Digest,
}

impl Judge {
    pub(super) fn new(reporter: Reporter) -> Self {
        let (order, history, sources, abandoned, maps, unseen) = Default::default();
        Self { reporter, order, history, sources, abandoned, maps, unseen, has_given_up: false }
    }

    /// Gives the end of the command. `is_over` if the call has waited for that.
    pub(super) fn enqueue(
        &mut self,
        timeline: &mut Timeline,
        tie: Tie,
        waits: Vec<Point>,
        work: Work,
        is_over: bool,
    ) -> Point {
        if self.has_given_up {
            return Point::free();
        }
        let (point, ready) = self.order.enqueue(timeline, tie, waits, work);
        // A transfer that is held may be meant to read what the host writes before it lets it go.
        if let Some(ready) = ready {
            if let (Work::Uses(uses), false) = (&ready.command, is_over) {
                uses.iter().for_each(|it| self.watch_source(ready.stamp, it));
            }
            self.judge(ready);
        }
        if self.order.holds_too_many() {
            let what = format!("all commands after {MOST_HELD} had waited for user events at once");
            self.reporter.once("held", || words::limit(&what));
            (self.order, self.history, self.sources) = Default::default();
            self.has_given_up = true;
        }
        point
    }

    /// If a user event fails, the commands that wait for it never run.
    pub(super) fn set(&mut self, event: &Point, has_failed: bool) {
        for ready in self.order.set(event) {
            if !has_failed {
                self.judge(ready);
            }
        }
    }

    /// The host is about to learn that `points` are past. `call` tells how, unless by a callback.
    pub(super) fn learn(&mut self, points: &[Point], call: impl Fn() -> Option<Origin>) {
        points.iter().for_each(|point| self.order.learn(point));
        let order = &self.order;
        for source in self.sources.extract_if(.., |it| order.has_ended(it.stamp)) {
            source.check(&self.reporter, &call);
        }
        for (_, transfer) in self.abandoned.extract_if(.., |it| order.has_ended(it.0)) {
            self.reporter.withdraw((transfer, "exit"));
        }
    }

    /// For a queue or an event that was made in a way that is not hooked. It may stand for any command.
    pub(super) fn meet_stranger(&mut self) {
        self.order.learn_all();
        self.sources.clear();
        let what =
            "commands before a use of a queue or an event that Clinic did not see being made";
        self.reporter.once("stranger", || words::limit(what));
    }

    pub(super) fn has_sources(&self) -> bool {
        !self.sources.is_empty()
    }

    /// Comes before a command that may rightly change the sources that are `exposed`.
    pub(super) fn check_sources(&mut self, exposed: impl Fn(Region) -> bool, call: Origin) {
        for source in self.sources.extract_if(.., |it| exposed(it.digest.region)) {
            source.check(&self.reporter, || Some(call));
        }
    }

    /// For a use that the host makes during its call.
    pub(super) fn host_uses(&mut self, now: &Use) {
        self.compare(now, &Clock::default(), &mut { BUDGET });
    }

    pub(super) fn exit(&mut self) {
        for (stamp, it) in &self.history.of(Space::Host, &self.order).uses {
            let is_download =
                it.way == Way::Pointer && it.mode.writes && it.placement.owner.is_none();
            if is_download && self.unseen.is_none() {
                let transfer = it.user.origin;
                self.reporter.once((transfer, "exit"), || words::never_awaited(transfer));
                self.abandoned.push((*stamp, transfer));
            }
        }
    }

    /// Notes what the source of a transfer holds, if only the host could change that.
    fn watch_source(&mut self, stamp: Stamp, source: &Use) {
        if source.way != Way::Pointer
            || source.mode.writes
            || !source.placement.owner.is_none()
            || self.unseen.is_some()
            || self.maps.stamps().any(|map| !self.order.has_ended(map))
        {
            return;
        }
        let log = self.history.of(Space::Host, &self.order);
        let is_written =
            |(_, it): &(Stamp, Use)| it.mode.writes && it.region.shared(source.region).is_some();
        if log.uses.iter().any(is_written) || log.has_forgotten(false, &Clock::default()) {
            return;
        }
        if self.sources.len() == MOST_SOURCES {
            self.sources.remove(0).check(&self.reporter, || Some(source.user.origin));
        }
        let transfer = source.user.origin;
        self.sources.extend(Digest::of(source.region).map(|digest| Source {
            stamp,
            transfer,
            digest,
        }));
    }

    fn judge(&mut self, Ready { command, stamp, clock }: Ready<Work>) {
        let (uses, mapping) = match command {
            Work::Uses(uses) => (uses, None),
            Work::Map(mapping) => (vec![mapping.map.clone()], Some(mapping)),
            Work::Unmap { user, space, address } => {
                let map = self.history.of(space, &self.order).unmap(address);
                (Vec::from_iter(map.map(|map| Use { user, way: Way::Unmap, ..map })), None)
            }
        };
        let mut budget = BUDGET;
        uses.iter().for_each(|it| self.compare(it, &clock, &mut budget));
        uses.into_iter().for_each(|it| self.history.add(&self.order, stamp, &clock, it));
        if let Some(mapping) = mapping {
            self.maps = self.order.join(self.maps.stamps().chain([stamp]));
            self.history.of(mapping.map.placement.space, &self.order).mappings.push(mapping);
        }
        if std::mem::take(&mut self.order.has_overflowed) {
            let what = format!("the oldest of over {MOST_CHAINS} commands that could run at once");
            self.reporter.once("chains", || words::limit(&what));
        }
    }

    fn compare(&mut self, new: &Use, clock: &Clock, budget: &mut Budget) {
        let log = &*self.history.of(new.placement.space, &self.order);
        if log.has_forgotten(new.mode.writes, clock) {
            let what =
                format!("the oldest of over {MOST_USES} commands in flight on one memory object");
            self.reporter.once("uses", || words::limit(&what));
        }
        let open = log.mappings.iter().map(|it| &it.map).filter(|_| new.way != Way::Unmap);
        let is_open = |old: &Use| open.clone().any(|map| Arc::ptr_eq(&map.user, &old.user));
        let unordered = log.uses.iter().rev().filter(|(stamp, _)| !clock.follows(*stamp));
        let unordered = unordered.filter(|(_, old)| old.way != Way::Map || !is_open(old));
        let rivals = (open.clone().map(|map| (map, Relation::Mapped)))
            .chain(unordered.map(|(_, old)| (old, Relation::Unordered)));
        for (old, relation) in rivals.filter(|(old, _)| new.may_conflict_with(old)) {
            let [this, that] = [new, old].map(|it| (it.user.origin, it.user.kernel()));
            let (key, reversed) = ((this, that), (that, this));
            let (fault, doubt) = ((key, true), (key, false));
            if [fault, (reversed, true)].iter().any(|it| self.reporter.has(it))
                || !self.reporter.is_worth_a_try(doubt)
            {
                continue;
            }
            match new.conflict_with(old, budget).provided(self.unseen.is_none()) {
                Evidence::Shown(proof) => {
                    self.reporter.withdraw(doubt);
                    self.reporter.update(fault, words::conflict(new, old, relation, proof));
                }
                Evidence::Open => {
                    self.reporter
                        .doubt(doubt, || words::doubt(new, old, relation, self.unseen.as_deref()));
                }
                Evidence::Absent => {}
            }
        }
    }
}

impl Source {
    fn check(self, reporter: &Reporter, call: impl FnOnce() -> Option<Origin>) {
        if let Some(change) = self.digest.change() {
            reporter.once(self.transfer, || words::reuse(self.transfer, change, call()));
        }
    }
}

//! Compares each command, once it has its place in the order, with those that it may overtake.

use std::ops::Range;
use std::sync::Arc;

use clinic_analysis::footprint::Evidence;
use rustc_hash::FxHashSet;

use super::super::placement::{Owner, Placement, Space};
use super::super::region::Region;
use super::super::reporter::{Origin, Reporter};
use super::cached::Cached;
use super::history::{History, MOST_USES, Mapping};
use super::order::{
    Clock, MOST_CHAINS, MOST_HELD, Order, Point, Ready, Sequencing, Stamp, Timeline,
};
use super::reports::{self, Relation};
use super::sources::Sources;
use super::uses::{BUDGETS, Budgets, Pattern, Use, User, Way};

const MOST_DISJOINT: usize = 4096;

/// What a command does to memory.
pub(super) enum Work {
    Uses(Vec<Use>),
    Map(Box<Mapping>),
    Unmap {
        user: Arc<User>,
        space: Space,
        address: usize,
    },
    /// It may write any of the host's memory, as a native kernel does.
    Unknown,
}

pub(super) struct Judge {
    pub(super) reporter: Reporter,
    order: Order<Work>,
    history: History,
    sources: Sources,
    cached: Cached,
    /// The transfers to the host that have been reported, at its exit, as never awaited.
    abandoned: Vec<(Stamp, Origin)>,
    /// The latest commands that may write host memory which is not known, as a map does its address.
    unbounded: Clock,
    /// A function whose commands may order others, and which is not hooked.
    pub(super) unseen: Option<String>,
    has_given_up: bool,
    /// Pairs of uses that are known not to conflict. A main loop asks about the same ones in each turn.
    disjoint: FxHashSet<(Pattern, Pattern)>,
}

impl Judge {
    pub(super) fn new(reporter: Reporter) -> Self {
        let (order, history, sources, cached, abandoned, unbounded, unseen) = Default::default();
        Self {
            reporter,
            order,
            history,
            sources,
            cached,
            abandoned,
            unbounded,
            unseen,
            has_given_up: false,
            disjoint: FxHashSet::default(),
        }
    }

    /// Returns the point at which the command ends. `is_over` if the call has blocked until then.
    pub(super) fn enqueue(
        &mut self,
        timeline: &mut Timeline,
        sequencing: Sequencing,
        waits: Vec<Point>,
        work: Work,
        is_over: bool,
    ) -> Point {
        if self.has_given_up {
            return Point::free();
        }
        let (point, ready) = self.order.enqueue(timeline, sequencing, waits, work);
        // Only the source of a transfer that is ready at once is watched. The host may rightly write it while a
        // user event holds the transfer back.
        if let Some(ready) = ready {
            if let (Work::Uses(uses), false) = (&ready.command, is_over) {
                uses.iter().for_each(|it| self.watch_source(ready.stamp, it));
            }
            self.judge(ready);
        }
        if self.order.holds_too_many() {
            let what = format!("all commands after {MOST_HELD} had waited for user events at once");
            self.reporter.once("held", || reports::limit(&what));
            (self.order, self.history, self.sources, self.cached) = Default::default();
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

    /// The host is about to learn that `points` are past. `call` gives the call that tells it so, or `None` for
    /// a callback.
    pub(super) fn learn(&mut self, points: &[Point], call: impl Fn() -> Option<Origin>) {
        points.iter().for_each(|point| self.order.learn(point));
        let order = &self.order;
        self.sources.settle(&self.reporter, |stamp, _| order.has_ended(stamp), call);
        for (_, transfer) in self.abandoned.extract_if(.., |it| order.has_ended(it.0)) {
            self.reporter.withdraw((transfer, "exit"));
        }
    }

    /// For a queue or an event that was made in a way that is not hooked. It may stand for any command.
    pub(super) fn meet_untracked(&mut self) {
        self.order.learn_all();
        (self.sources, self.cached) = Default::default();
        let what =
            "commands before a use of a queue or an event that Clinic did not see being made";
        self.reporter.once("untracked", || reports::limit(what));
    }

    /// Whether it holds a snapshot of the host's memory.
    pub(super) fn is_watching(&self) -> bool {
        !self.sources.is_empty() || self.cached.is_watching()
    }

    /// Compares snapshots before the driver gets a command that may write them, since a later change proves
    /// nothing.
    pub(super) fn before(&mut self, call: Origin, uses: &[Use]) {
        let changes =
            |it: &&Use| it.placement.space == Space::Host && (it.mode.writes || it.way == Way::Map);
        let is_changed =
            |_, source| uses.iter().filter(changes).any(|it| it.region.shared(source).is_some());
        self.sources.settle(&self.reporter, is_changed, || Some(call));
        if self.unseen.is_none() {
            self.cached.check(&self.reporter, uses);
        }
    }

    /// Compares and drops the snapshots of sources `within` these addresses, before a call that may itself
    /// change or free them.
    pub(super) fn settle_sources(&mut self, within: Range<usize>, call: impl Fn() -> Origin) {
        let is_due = |_, source: Region| {
            source.span().start < within.end && within.start < source.span().end
        };
        self.sources.settle(&self.reporter, is_due, || Some(call()));
    }

    /// For a use that the host makes during its call.
    pub(super) fn host_uses(&mut self, now: &Use) {
        self.compare(now, &Clock::default(), &mut { BUDGETS });
    }

    /// The host has given `region` to the device, with the call `handover`.
    pub(super) fn hand_over(&mut self, placement: &Placement, region: Region, handover: Origin) {
        if !placement.needs_map || !self.is_left_to_the_host(region) {
            return;
        }
        let mappings = &self.history.of(Space::Host, &self.order).mappings;
        if mappings.iter().all(|it| it.mapping.map.region.shared(region).is_none()) {
            self.cached.watch(placement, region, handover);
        }
    }

    /// The program releases a buffer with `CL_MEM_USE_HOST_PTR` that has no destructor callback. So the host
    /// may reuse the memory only once it has waited for the buffer's commands.
    pub(super) fn release(&mut self, buffer: &Owner, call: impl Fn() -> Origin) {
        let uses = self.history.of(Space::Host, &self.order).uses.iter_mut();
        let mut in_flight = Vec::new();
        for (stamp, it) in uses.filter(|(_, it)| it.placement.owner == *buffer) {
            // A map or an unmap in flight does not keep the host from reusing the memory.
            if it.placement.needs_map && !matches!(it.way, Way::Map | Way::Unmap) {
                it.placement.owner = Owner::released();
                in_flight.push((*stamp, it.clone()));
            }
        }
        for (stamp, reader) in in_flight {
            if self.cached.is_clean(buffer) && self.is_left_to_the_host(reader.region) {
                self.sources.watch_released(&self.reporter, stamp, reader, call());
            }
        }
    }

    pub(super) fn exit(&mut self) {
        if self.unseen.is_some() {
            return;
        }
        let uses = &self.history.of(Space::Host, &self.order).uses;
        for (stamp, it) in uses.iter().filter(|(_, it)| it.is_download()) {
            let transfer = it.user.origin;
            self.reporter.once((transfer, "exit"), || reports::never_awaited(transfer));
            self.abandoned.push((*stamp, transfer));
        }
        self.cached.exit(&self.reporter);
    }

    /// Whether no command could change that memory now.
    fn is_left_to_the_host(&mut self, region: Region) -> bool {
        self.unbounded_writer().is_none()
            && !self.has_given_up
            && !self.history.of(Space::Host, &self.order).may_change(region)
    }

    /// What may be writing any of the host's memory now.
    fn unbounded_writer(&self) -> Option<&str> {
        let is_in_flight = self.unbounded.stamps().any(|stamp| !self.order.has_ended(stamp));
        self.unseen.as_deref().or(is_in_flight.then_some("a map or a native kernel in flight"))
    }

    fn watch_source(&mut self, stamp: Stamp, source: &Use) {
        let is_upload =
            source.way == Way::Pointer && !source.mode.writes && source.placement.owner.is_none();
        if let Some(writer) = self.unbounded_writer().filter(|_| is_upload) {
            self.reporter.once("unwatched", || reports::unwatched(source.user.origin, writer));
        } else if is_upload && self.is_left_to_the_host(source.region) {
            self.sources.watch(&self.reporter, stamp, source.user.origin, source.region);
        }
    }

    fn judge(&mut self, Ready { command, stamp, clock }: Ready<Work>) {
        if matches!(command, Work::Map(_) | Work::Unknown) {
            self.unbounded = self.order.join(self.unbounded.stamps().chain([stamp]));
        }
        let (uses, mapping) = match command {
            Work::Uses(uses) => (uses, None),
            Work::Map(mapping) => (vec![mapping.map.clone()], Some(*mapping)),
            Work::Unmap { user, space, address } => {
                (Vec::from_iter(self.unmap(user, space, address)), None)
            }
            Work::Unknown => {
                self.cached = Cached::default();
                (Vec::new(), None)
            }
        };
        let mut budgets = BUDGETS;
        uses.iter().for_each(|it| self.compare(it, &clock, &mut budgets));
        self.cached.follow(&self.reporter, &uses);
        match &uses[..] {
            [source, target] if target.is_download() => self.check_target(source, target, &clock),
            [unmap] if unmap.way == Way::Unmap => {
                self.hand_over(&unmap.placement, unmap.region, unmap.user.origin);
            }
            _ => {}
        }
        uses.into_iter().for_each(|it| self.history.add(&self.order, stamp, &clock, it));
        if let Some(mapping) = mapping
            && !self.history.of(mapping.map.placement.space, &self.order).map(stamp, mapping)
        {
            let what = format!("the oldest of over {MOST_USES} mappings of one memory object");
            self.reporter.once("mappings", || reports::limit(&what));
        }
        if std::mem::take(&mut self.order.has_overflowed) {
            let what = format!("the oldest of over {MOST_CHAINS} commands that could run at once");
            self.reporter.once("chains", || reports::limit(&what));
        }
    }

    /// Gives the use that the unmap makes. Before a map has ended, only a transfer can use its address.
    fn unmap(&mut self, user: Arc<User>, space: Space, address: usize) -> Option<Use> {
        let (stamp, map) = self.history.of(space, &self.order).unmap(address)?;
        if !self.order.has_ended(stamp) && self.unseen.is_none() {
            let given = Region::linear(address..address.saturating_add(map.region.span().len()))?;
            let log = self.history.of(Space::Host, &self.order);
            if log.uses_of(given).all(|it| it.way != Way::Pointer) {
                let calls = (map.user.origin, user.origin);
                self.reporter.once(calls, || reports::unmapped_early(calls.0, calls.1));
            }
        }
        Some(Use { user, way: Way::Unmap, ..map })
    }

    /// A download that replaces another before the host has waited for that leaves no time at which the
    /// first could be used. One that only repeats it, as in a benchmark, loses nothing.
    fn check_target(&mut self, source: &Use, target: &Use, clock: &Clock) {
        let log = self.history.of(Space::Host, &self.order);
        let latest = log.uses.iter().rfind(|(_, it)| it.region.shared(target.region).is_some());
        let is_replaced = |(stamp, it): &&(Stamp, Use)| {
            it.is_download() && clock.follows(*stamp) && target.region.covers(it.region)
        };
        let Some((_, earlier)) = latest.filter(is_replaced).cloned() else { return };
        let log = self.history.of(source.placement.space, &self.order);
        if !log.was_last_read_with(source.region, &earlier) && self.unseen.is_none() {
            let calls = (earlier.user.origin, target.user.origin);
            self.reporter.once(calls, || reports::overwritten(calls.0, calls.1));
        }
    }

    fn compare(&mut self, new: &Use, clock: &Clock, budgets: &mut Budgets) {
        let log = &*self.history.of(new.placement.space, &self.order);
        if log.has_forgotten(new.mode.writes, clock) {
            let what =
                format!("the oldest of over {MOST_USES} commands in flight on one memory object");
            self.reporter.once("uses", || reports::limit(&what));
        }
        let open = log.mappings.iter().map(|it| &it.mapping.map);
        let open = open.filter(|map| new.way != Way::Unmap && new.may_conflict_with(map));
        let is_open = |old: &Use| open.clone().any(|map| Arc::ptr_eq(&map.user, &old.user));
        let unordered = log.concurrent(clock).filter(|old| new.may_conflict_with(old));
        let unordered = unordered.filter(|old| old.way != Way::Map || !is_open(old));
        let rivals = (open.clone().map(|map| (map, Relation::Mapped)))
            .chain(unordered.map(|old| (old, Relation::Unordered)));
        for (old, relation) in rivals {
            let patterns = new.pattern().zip(old.pattern());
            if patterns.as_ref().is_some_and(|it| self.disjoint.contains(it)) {
                continue;
            }
            let [this, that] = [new, old].map(|it| (it.user.origin, it.user.kernel()));
            let (key, reversed) = ((this, that), (that, this));
            let (fault, doubt) = ((key, true), (key, false));
            if [fault, (reversed, true)].iter().any(|it| self.reporter.has(it))
                || !self.reporter.is_worth_a_try(doubt)
            {
                continue;
            }
            match new.conflict_with(old, budgets).provided(self.unseen.is_none()) {
                Evidence::Shown(proof) if !proof.is_sure() => {
                    self.reporter.doubt(doubt, || reports::conflict(new, old, relation, proof));
                }
                Evidence::Shown(proof) => {
                    self.reporter.withdraw(doubt);
                    self.reporter.update(fault, reports::conflict(new, old, relation, proof));
                }
                Evidence::Open => {
                    self.reporter.doubt(doubt, || {
                        reports::doubt(new, old, relation, self.unseen.as_deref())
                    });
                }
                Evidence::Absent => {
                    if self.disjoint.len() >= MOST_DISJOINT {
                        self.disjoint.clear();
                    }
                    self.disjoint.extend(patterns);
                }
            }
        }
    }
}

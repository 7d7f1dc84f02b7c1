//! Who has touched each address of local and global memory since the last barrier.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Launch;
use super::exchange::{Access, Exchange, Exchanges};
use super::sweep::Sweep;
use super::value::{Certainty, Mask, Sampling, Value, lanes_in};

/// An array counts as unshared from this many contested addresses on. At one or two, the lanes may
/// be electing a winner.
const MANY_PLACES: usize = 4;
/// More words than a wavefront has in a few sweeps of an array.
const OVERFILLED: usize = 1024;

type Address = (Option<Id<Variable>>, i64);

/// The lanes that one instruction sends to one address.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub(super) expr: Id<Expr>,
    pub(super) lanes: Mask,
    pub(super) address: Value,
    /// The bytes of the whole access.
    pub(super) size: i64,
    pub(super) is_local: bool,
    /// The conflict may exist only because the sampled group is larger than any real one.
    pub(super) rests_on_launch: bool,
    pub(super) follows_poll: bool,
}

/// What an atomic function does, as far as order matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Update {
    /// The order among such updates changes at most which lane gets which result.
    Accumulate {
        is_heeded: bool,
    },
    Swap,
    /// A compare-and-swap, which is retried until it succeeds, after a read that may be stale.
    Retry,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Read,
    Write,
    Atomic,
}

/// One side of a conflict.
#[derive(Clone, Copy)]
struct Side {
    expr: Id<Expr>,
    lanes: Mask,
    size: i64,
    is_write: bool,
    certainty: Certainty,
    /// A kernel for one work-item, or one that is run in a group of the wrong shape, would make
    /// this access too.
    is_inconclusive: bool,
    follows_poll: bool,
}

#[derive(Clone, Copy)]
struct Write {
    by: Side,
    /// The lanes that may read it back in any order, since they wrote the same.
    owners: Mask,
    update: Option<Update>,
}

#[derive(Default)]
struct Accesses {
    write: Option<Write>,
    /// The first read, and the first by another lane.
    reads: [Option<Side>; 2],
}

/// An instruction's use of an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Visit {
    pub(super) expr: Id<Expr>,
    pub(super) operation: Operation,
    /// The samples say nothing about where in the array it goes, or in which lanes.
    pub(super) is_untraced: bool,
}

pub(super) struct History {
    first_item: u32,
    all_lanes: Mask,
    /// The group has several dimensions, of which the real one may use fewer.
    guesses_shape: bool,
    sampling: Sampling,
    accesses: FxHashMap<Address, Accesses>,
    /// The objects whose accesses are all in `accesses`.
    watched: FxHashSet<Option<Id<Variable>>>,
    /// The reads of the others. Most are of tables, which nobody writes before the next barrier.
    deferred: FxHashMap<Option<Id<Variable>>, Vec<Sweep>>,
    /// The first two visits of each kind to each array, which is enough to find one by another
    /// expression.
    visits: FxHashMap<Option<Id<Variable>>, Vec<Visit>>,
    contents: FxHashMap<Option<Id<Variable>>, FxHashMap<i64, Value>>,
    /// The objects in which lanes have overwritten each other's parts, as in too large a launch.
    overlapped: FxHashSet<Option<Id<Variable>>>,
    /// The local addresses to which all lanes have stored different values in one instruction.
    contested: FxHashSet<Address>,
    pub(super) exchanges: Exchanges,
    /// A lane has surely written past the end of a local array.
    pub(super) has_overrun: bool,
    /// A lane has waited for another, which may order all that follows, up to a barrier or the release of a lock.
    pub(super) has_polled: bool,
    locks: FxHashSet<Address>,
    /// How many times the wavefront has stored to each array.
    stores: FxHashMap<Option<Id<Variable>>, usize>,
    /// The arrays written by a loop that a sampled bound made far longer than real data would.
    /// Lanes may have run into each other's rows there.
    overfilled: FxHashSet<Option<Id<Variable>>>,
}

fn key(address: Value) -> Address {
    (address.object, address.number)
}

impl Touch {
    fn side(self, is_write: bool) -> Side {
        let Self { expr, lanes, address: Value { certainty, .. }, size, follows_poll, .. } = self;
        Side { expr, lanes, size, is_write, certainty, is_inconclusive: false, follows_poll }
    }
}

impl Side {
    fn without(self, lanes: Mask) -> Self {
        Self { lanes: self.lanes & !lanes, ..self }
    }

    fn is_alone(self) -> bool {
        self.lanes.is_power_of_two()
    }
}

impl History {
    pub(super) fn new(launch: Launch, has_required_shape: bool, sampling: Sampling) -> Self {
        let (first_item, all_lanes) = (launch.first_item, launch.lanes());
        let guesses_shape = !has_required_shape && launch.shape[1] > 1;
        let (accesses, visits, contents, overlapped, contested, exchanges) = Default::default();
        let (has_overrun, has_polled, locks, stores, overfilled) = Default::default();
        Self {
            first_item,
            all_lanes,
            guesses_shape,
            sampling,
            accesses,
            watched: FxHashSet::default(),
            deferred: FxHashMap::default(),
            visits,
            contents,
            overlapped,
            contested,
            exchanges,
            has_overrun,
            has_polled,
            locks,
            stores,
            overfilled,
        }
    }

    /// The arrays that every lane treats as its own, as it does in a kernel for groups of one.
    pub(super) fn unshared(&self) -> impl Iterator<Item = Option<Id<Variable>>> {
        self.objects_with(MANY_PLACES, self.contested.iter())
    }

    /// Notes the arrays that are overfilled when a loop with a data-dependent bound is cut short.
    pub(super) fn cut_short(&mut self) {
        let written = self.accesses.iter().filter(|(_, it)| it.write.is_some());
        let filled =
            Vec::from_iter(self.objects_with(OVERFILLED, written.map(|(address, _)| address)));
        self.overfilled.extend(filled);
    }

    fn objects_with<'a>(
        &self,
        least: usize,
        addresses: impl Iterator<Item = &'a Address>,
    ) -> impl Iterator<Item = Option<Id<Variable>>> {
        let mut counts = FxHashMap::<_, usize>::default();
        addresses.for_each(|&(object, _)| *counts.entry(object).or_default() += 1);
        counts.into_iter().filter(move |&(_, count)| count >= least).map(|(object, _)| object)
    }

    pub(super) fn barrier(&mut self) {
        self.accesses.clear();
        self.watched.clear();
        self.deferred.clear();
        self.visits.clear();
        self.has_polled = false;
    }

    pub(super) fn lock(&mut self, addresses: impl Iterator<Item = Value>) {
        self.locks.extend(addresses.map(key));
    }

    pub(super) fn release(&mut self, mut addresses: impl Iterator<Item = Value>) {
        while !self.locks.is_empty()
            && let Some(address) = addresses.next()
        {
            self.locks.remove(&key(address));
            self.has_polled &= !self.locks.is_empty();
        }
    }

    /// Gives `sweep` back if its touches are to be recorded now. A read can wait for a write to its object.
    pub(super) fn admit(&mut self, sweep: Sweep, operation: Operation) -> Option<Sweep> {
        match sweep.address.likeness().map(|address| address.object) {
            _ if sweep.lanes == 0 => return None,
            Some(object) if operation == Operation::Read && !self.is_watched(object) => {
                self.deferred.entry(object).or_default().push(sweep);
                return None;
            }
            Some(object) => self.watch(object),
            None => lanes_in(sweep.lanes).for_each(|it| self.watch(sweep.address.get(it).object)),
        }
        Some(sweep)
    }

    fn watch(&mut self, object: Option<Id<Variable>>) {
        if self.watched.insert(object) {
            for sweep in self.deferred.remove(&object).unwrap_or_default() {
                sweep.touches(false).into_iter().for_each(|touch| self.read(touch));
            }
        }
    }

    /// An object that is not watched has not been written since the last barrier.
    pub(super) fn is_watched(&self, object: Option<Id<Variable>>) -> bool {
        self.watched.contains(&object)
    }

    /// What the wavefront has left in `object`, by offset.
    pub(super) fn contents(&self, object: Option<Id<Variable>>) -> Option<&FxHashMap<i64, Value>> {
        self.contents.get(&object)
    }

    /// Gives the earlier content.
    fn replace_content(&mut self, address: Value, value: Option<Value>) -> Option<Value> {
        match value {
            Some(value) => {
                self.contents.entry(address.object).or_default().insert(address.number, value)
            }
            None => self.contents.get_mut(&address.object)?.remove(&address.number),
        }
    }

    pub(super) fn has_writes(&self, address: Value) -> bool {
        self.accesses.get(&key(address)).is_some_and(|earlier| earlier.write.is_some())
    }

    /// Whether `touch` finds a write at its address or, if it `is_write` itself, another lane's read.
    pub(super) fn has_partner(&self, touch: Touch, is_write: bool) -> bool {
        let earlier = self.accesses.get(&key(touch.address));
        earlier.filter(|_| !self.overlapped.contains(&touch.address.object)).is_some_and(
            |earlier| match is_write {
                true => earlier.reads.iter().flatten().any(|read| read.lanes & !touch.lanes != 0),
                false => earlier.write.is_some(),
            },
        )
    }

    pub(super) fn read(&mut self, touch: Touch) {
        let Accesses { write, reads } = self.accesses.entry(key(touch.address)).or_default();
        let own = touch.side(false);
        match reads {
            [None, _] => reads[0] = Some(own),
            [Some(first), None] if touch.lanes & !first.lanes != 0 => reads[1] = Some(own),
            _ => {}
        }
        if let Some(write) = *write {
            self.conflict(write.by, own.without(write.owners), touch);
        }
    }

    /// `value` is `None` if the lanes write different ones.
    pub(super) fn write(&mut self, touch: Touch, value: Option<Value>) {
        let Touch { expr, lanes, address, .. } = touch;
        // Lanes that meet at a guessed address probably do not with real inputs.
        let is_guessed = address.certainty == Certainty::Guessed;
        let earlier = self.replace_content(address, value);
        let Accesses { write, reads } = self.accesses.entry(key(address)).or_default();
        if let Some(write) = write.as_mut().filter(|_| value.is_some() && earlier == value) {
            write.owners |= lanes;
            return;
        }
        let is_crowded = if touch.is_local && !self.guesses_shape {
            lanes == self.all_lanes
        } else {
            lanes.count_ones() > 1
        };
        if touch.is_local && lanes == self.all_lanes && value.is_none() && !is_guessed {
            self.contested.insert(key(address));
        }
        let is_inconclusive = is_crowded || value.is_none();
        let own = Side { is_inconclusive, ..touch.side(true) };
        let owners = if value.is_some() || is_guessed { lanes } else { 0 };
        let overwritten = write.replace(Write { by: own, owners, update: None });
        let spared = if is_guessed { lanes } else { 0 };
        for read in std::mem::take(reads).into_iter().flatten() {
            // Lanes that all load a structure of settings may not use the member that one of them
            // updates.
            let is_inconclusive = !touch.is_local && !read.is_alone() && read.size > touch.size;
            self.conflict(Side { is_inconclusive, ..read.without(spared) }, own, touch);
        }
        if let Some(write) = overwritten.filter(|write| !is_guessed && write.by.expr != expr) {
            if touch.rests_on_launch && write.by.lanes & !lanes != 0 {
                self.overlapped.insert(address.object);
            }
            // A default is replaced on purpose. Two values from the data may be one, as where the
            // borders of a tile overlap.
            let has_default =
                [earlier, value].iter().flatten().any(|it| it.certainty == Certainty::Known);
            let is_inconclusive = write.owners == 0 || !has_default;
            let earlier = Side { is_inconclusive, ..write.by.without(lanes) };
            self.conflict(earlier, own, touch);
        }
    }

    /// Records an atomic update. Accumulations need no order among themselves, nor after a read
    /// that only serves to skip one.
    pub(super) fn update(&mut self, touch: Touch, update: Update) {
        self.replace_content(touch.address, None);
        let Accesses { write, reads } = self.accesses.entry(key(touch.address)).or_default();
        let own = Side { is_inconclusive: update == Update::Retry, ..touch.side(true) };
        let is_guessed = own.certainty == Certainty::Guessed;
        let fellows = write.filter(|it| it.update == Some(update) && update != Update::Swap);
        let by = Side { lanes: own.lanes | fellows.map_or(0, |it| it.by.lanes), ..own };
        let owners = if is_guessed { by.lanes } else { 0 };
        let earlier = write.replace(Write { by, owners, update: Some(update) });
        let reads = if update == Update::Swap { std::mem::take(reads) } else { [None; 2] };
        for read in reads.into_iter().flatten() {
            self.conflict(read, own, touch);
        }
        let Some(write) = earlier else { return };
        let Some(other) = write.update else {
            let earlier = Side { is_inconclusive: write.owners == 0, ..write.by };
            let spared = if is_guessed { write.owners } else { 0 };
            return self.conflict(earlier, own.without(spared), touch);
        };
        let is_swap = [update, other].contains(&Update::Swap) && write.by.expr != own.expr;
        let is_heeded = update != Update::Accumulate { is_heeded: false };
        let is_handover = is_heeded && own.is_alone() && write.by.is_alone();
        if !is_guessed && (is_swap || is_handover) {
            self.conflict(write.by, Side { is_inconclusive: false, ..own }, touch);
        }
    }

    /// Doubts any two uses of an array, not both reads nor both atomic, of which one is untraced.
    pub(super) fn visit(&mut self, array: Option<Id<Variable>>, visit: Visit) {
        *self.stores.entry(array).or_default() += usize::from(visit.operation != Operation::Read);
        let visits = self.visits.entry(array).or_default();
        if visits.contains(&visit) {
            return;
        }
        let may_meet = |earlier: &&Visit| {
            (earlier.is_untraced || visit.is_untraced)
                && (earlier.operation != visit.operation || visit.operation == Operation::Write)
                && earlier.expr != visit.expr
        };
        if let Some(earlier) = visits.iter().find(may_meet) {
            self.exchanges.doubt(if visit.is_untraced { visit.expr } else { earlier.expr });
        }
        let is_alike = |it: &&Visit| Visit { expr: visit.expr, ..**it } == visit;
        if visits.iter().filter(is_alike).count() < 2 {
            visits.push(visit);
        }
    }

    /// Notes an exchange, if the two accesses have two different lanes between them.
    fn conflict(&mut self, earlier: Side, later: Side, touch: Touch) {
        let ends =
            [lanes_in(earlier.lanes).next(), earlier.lanes.checked_ilog2().map(|it| it as _)];
        let pairs = lanes_in(later.lanes).flat_map(|own| ends.map(|end| (end.unwrap_or(own), own)));
        let farthest = pairs.min_by_key(|(other, own)| (other ^ own).leading_zeros());
        let Some((other, own)) = farthest.filter(|(other, own)| other != own) else { return };
        let access = |Side { expr, is_write, .. }, lane: usize| Access {
            expr,
            item: self.first_item + lane as u32,
            is_write,
        };
        // Small samples may be inputs that the program never gets. But for most inputs, a gather
        // from an array that the group has filled reads another lane's element.
        let is_representative = |side: Side| match (side.certainty, self.sampling) {
            _ if self.overfilled.contains(&touch.address.object) => false,
            (Certainty::Known, _) => true,
            (Certainty::Guessed, _) if !touch.is_local => false,
            (_, Sampling::Scattered) => true,
            // With one element for each lane, any offset but 0 leads to another's.
            (Certainty::Symbolic, _) => {
                touch.is_local && self.stores.get(&touch.address.object) == Some(&1)
            }
            (_, Sampling::Small(_)) => !side.is_write,
        };
        let is_conclusive = |side: Side| is_representative(side) && !side.is_inconclusive;
        self.exchanges.add(Exchange {
            earlier: access(earlier, other),
            later: access(later, own),
            object: touch.address.object,
            is_certain: is_conclusive(earlier) && is_conclusive(later) && !touch.rests_on_launch,
            follows_poll: earlier.follows_poll || later.follows_poll,
        });
    }
}

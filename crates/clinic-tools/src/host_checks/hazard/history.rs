//! The uses that a new command may still overtake, and the mappings that are open.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::super::placement::{Owner, Space};
use super::super::region::Region;
use super::order::{Clock, Order, Stamp};
use super::uses::{Use, Way};

/// The most uses that are kept for one space. Of older ones only the stamps are kept.
pub(super) const MOST_USES: usize = 512;

#[derive(Default)]
pub(super) struct History {
    logs: FxHashMap<Space, Log>,
    /// The uses that the last sweep left, and those that have been added since.
    kept: usize,
    added: usize,
}

#[derive(Default)]
pub(super) struct Log {
    /// Oldest first.
    pub(super) uses: VecDeque<(Stamp, Use)>,
    /// Oldest first.
    pub(super) mappings: Vec<OpenMapping>,
    /// The clocks that follow the reads, and the writes, that were dropped for lack of room.
    forgotten: [Clock; 2],
    /// A clock that follows all of `uses`.
    all: Clock,
    /// The order's count of endings when it was last pruned.
    endings: u64,
}

pub(super) struct Mapping {
    /// The object that was named, which may be a sub-buffer.
    pub(super) object: Owner,
    /// What the application was given.
    pub(super) address: usize,
    pub(super) map: Use,
}

pub(super) struct OpenMapping {
    pub(super) mapping: Mapping,
    /// The stamp of the latest of `count` equal maps.
    pub(super) stamp: Stamp,
    count: u64,
}

impl History {
    /// The log of `space`, without the uses that the host knows to have ended.
    pub(super) fn of<T>(&mut self, space: Space, order: &Order<T>) -> &mut Log {
        let log = self.logs.entry(space).or_default();
        if log.endings != order.endings {
            log.prune(order);
        }
        log.mappings.retain(|it| !it.mapping.object.has_gone());
        log
    }

    pub(super) fn add<T>(&mut self, order: &Order<T>, stamp: Stamp, clock: &Clock, new: Use) {
        let log = self.logs.entry(new.placement.space).or_default();
        // Whatever could overtake the old use could overtake the new one.
        log.uses.retain(|(at, old)| !(new.subsumes(old) && *at != stamp && clock.follows(*at)));
        log.uses.push_back((stamp, new));
        log.all.advance(stamp);
        if log.uses.len() > MOST_USES
            && let Some((stamp, oldest)) = log.uses.pop_front()
        {
            log.forgotten[usize::from(oldest.mode.writes)].advance(stamp);
        }
        self.added += 1;
        if self.added > self.kept.max(MOST_USES) {
            self.sweep(order);
        }
    }

    /// Spaces that no command names again would otherwise keep their logs for good.
    fn sweep<T>(&mut self, order: &Order<T>) {
        self.logs.retain(|&space, log| {
            log.prune(order);
            let has_forgotten = space == Space::Host && log.has_forgotten(true, &Clock::default());
            !log.uses.is_empty() || !log.mappings.is_empty() || has_forgotten
        });
        let sizes = self.logs.values().map(|log| log.uses.len() + log.mappings.len());
        (self.kept, self.added) = (sizes.sum(), 0);
    }
}

impl Log {
    fn prune<T>(&mut self, order: &Order<T>) {
        self.uses.retain(|(stamp, it)| !order.has_ended(*stamp) && !it.placement.owner.has_gone());
        self.mappings.retain(|it| !it.mapping.object.has_gone());
        for clock in self.forgotten.iter_mut().chain([&mut self.all]) {
            *clock = order.join(clock.stamps());
        }
        self.endings = order.endings;
    }

    /// The uses that a command at `clock` may overtake, latest first. In one queue there are none.
    pub(super) fn concurrent(&self, clock: &Clock) -> impl Iterator<Item = &Use> {
        let follows_all = self.all.stamps().all(|stamp| clock.follows(stamp));
        let candidates = self.uses.iter().rev().take(if follows_all { 0 } else { MOST_USES });
        candidates.filter(|(stamp, _)| !clock.follows(*stamp)).map(|(_, it)| it)
    }

    /// Whether a read, or one that `writes`, at `clock` may conflict with a use that is no longer known.
    pub(super) fn has_forgotten(&self, writes: bool, clock: &Clock) -> bool {
        let conflicting = &self.forgotten[usize::from(!writes)..];
        conflicting.iter().flat_map(Clock::stamps).any(|stamp| !clock.follows(stamp))
    }

    /// Whether a command in flight may change a byte of `region`.
    pub(super) fn may_change(&self, region: Region) -> bool {
        let changes = |it: &Use| it.mode.writes && it.way != Way::Unmap;
        self.uses_of(region).any(changes) || self.has_forgotten(false, &Clock::default())
    }

    /// Oldest first.
    pub(super) fn uses_of(&self, region: Region) -> impl DoubleEndedIterator<Item = &Use> {
        self.uses.iter().map(|(_, it)| it).filter(move |it| it.region.shared(region).is_some())
    }

    /// Whether the latest use of these bytes is a read of just them, by the command that made `other`.
    pub(super) fn was_last_read_with(&self, region: Region, other: &Use) -> bool {
        let mut latest_first = self.uses_of(region).rev();
        let latest = latest_first.find(|it| it.mode.writes || Arc::ptr_eq(&it.user, &other.user));
        latest.is_some_and(|it| !it.mode.writes && it.region == region)
    }

    /// False if the oldest mapping had to be forgotten.
    pub(super) fn map(&mut self, stamp: Stamp, mapping: Mapping) -> bool {
        let key = |it: &Mapping| (it.object.clone(), it.address, it.map.region, it.map.mode);
        let equal = self.mappings.iter().position(|it| key(&it.mapping) == key(&mapping));
        let count = equal.map_or(0, |index| self.mappings.remove(index).count) + 1;
        self.mappings.push(OpenMapping { mapping, stamp, count });
        let has_room = self.mappings.len() <= MOST_USES;
        if !has_room {
            self.mappings.remove(0);
        }
        has_room
    }

    /// Ends a mapping at `address`, and returns its map. Of several it takes the one that would conflict with
    /// the most.
    pub(super) fn unmap(&mut self, address: usize) -> Option<(Stamp, Use)> {
        let all = self.mappings.iter_mut().enumerate();
        let (index, open) =
            all.filter(|(_, it)| it.mapping.address == address).max_by_key(|(_, it)| {
                (it.mapping.map.mode.writes, it.mapping.map.region.span().len())
            })?;
        let map = (open.stamp, open.mapping.map.clone());
        open.count -= 1;
        if open.count == 0 {
            self.mappings.remove(index);
        }
        Some(map)
    }
}

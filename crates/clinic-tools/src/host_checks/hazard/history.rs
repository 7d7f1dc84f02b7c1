//! The uses that a new command may still overtake, and the mappings that are open.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::super::placement::{Owner, Space};
use super::order::{Clock, Order, Stamp};
use super::uses::Use;

/// In one space. Of older ones only the stamps are kept.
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
    pub(super) mappings: Vec<Mapping>,
    /// They follow the reads, and the writes, that there was no room for.
    forgotten: [Clock; 2],
}

pub(super) struct Mapping {
    /// The object that was named, which may be a sub-buffer.
    pub(super) object: Owner,
    /// What the application was given.
    pub(super) address: usize,
    pub(super) map: Use,
}

impl History {
    /// Without the uses that the host knows to have ended.
    pub(super) fn of<T>(&mut self, space: Space, order: &Order<T>) -> &mut Log {
        let log = self.logs.entry(space).or_default();
        log.prune(order);
        log
    }

    pub(super) fn add<T>(&mut self, order: &Order<T>, stamp: Stamp, clock: &Clock, new: Use) {
        let log = self.logs.entry(new.placement.space).or_default();
        // Whatever could overtake the old use could overtake the new one.
        log.uses.retain(|(at, old)| !(*at != stamp && clock.follows(*at) && new.stands_for(old)));
        log.uses.push_back((stamp, new));
        if log.uses.len() > MOST_USES
            && let Some((stamp, oldest)) = log.uses.pop_front()
        {
            let forgotten = &mut log.forgotten[usize::from(oldest.mode.writes)];
            *forgotten = order.join(forgotten.stamps().chain([stamp]));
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
        self.mappings.retain(|mapping| !mapping.object.has_gone());
        self.forgotten.iter_mut().for_each(|clock| *clock = order.join(clock.stamps()));
    }

    /// Whether a read, or one that `writes`, at `clock` may conflict with a use that is no longer known.
    pub(super) fn has_forgotten(&self, writes: bool, clock: &Clock) -> bool {
        let conflicting = &self.forgotten[usize::from(!writes)..];
        conflicting.iter().flat_map(Clock::stamps).any(|stamp| !clock.follows(stamp))
    }

    /// Of several at one address, the one that would conflict with the most.
    pub(super) fn unmap(&mut self, address: usize) -> Option<Use> {
        let mappings = self.mappings.iter().enumerate().filter(|(_, it)| it.address == address);
        let (index, _) =
            mappings.max_by_key(|(_, it)| (it.map.mode.writes, it.map.region.span().len()))?;
        Some(self.mappings.swap_remove(index).map)
    }
}

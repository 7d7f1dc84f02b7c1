//! Host memory of which a device may keep a copy: a buffer with `CL_MEM_USE_HOST_PTR`, or coarse-grained shared
//! memory. The host must map it to use it, though the mistake never shows on a device that shares the host's
//! memory.
//!
//! Such memory is compared with a snapshot, from its creation or its unmap until a command may change it. After
//! a kernel's write, the driver may update the host's copy at any time.

use std::collections::VecDeque;

use clinic_analysis::footprint::{Certainty, Evidence};

use super::super::placement::{Owner, Placement, Space};
use super::super::region::Region;
use super::super::reporter::{Origin, Reporter};
use super::super::snapshot::Snapshot;
use super::reports;
use super::uses::{Use, Way};

/// With more snapshots than this, the oldest is dropped.
const MOST_WATCHES: usize = 32;
const UNFETCHED: &str = "unfetched";

#[derive(Default)]
pub(super) struct Cached {
    /// Oldest first.
    watches: VecDeque<Watch>,
    /// A kernel's latest write to such memory, unless the host has since fetched anything at all.
    unfetched: Option<Use>,
}

struct Watch {
    placement: Placement,
    /// The call that gave the memory to the device.
    handover: Origin,
    snapshot: Snapshot,
}

impl Cached {
    pub(super) fn is_watching(&self) -> bool {
        !self.watches.is_empty()
    }

    /// Whether the device can have nothing of `owner` that it might write back.
    pub(super) fn is_clean(&self, owner: &Owner) -> bool {
        self.watches.iter().any(|it| it.placement.owner == *owner)
    }

    pub(super) fn watch(&mut self, placement: &Placement, region: Region, handover: Origin) {
        self.watches.retain(|it| !it.placement.owner.has_gone());
        if self.watches.len() == MOST_WATCHES {
            self.watches.pop_front();
        }
        let watch = |snapshot| Watch { placement: placement.clone(), handover, snapshot };
        self.watches.extend(Snapshot::of(region).map(watch));
    }

    /// Reports stale memory among these uses. It runs before the driver gets their command.
    pub(super) fn check(&mut self, reporter: &Reporter, uses: &[Use]) {
        self.watches.retain(|it| !it.placement.owner.has_gone() && !it.is_stale(reporter, uses));
        self.forget_changed(uses);
    }

    /// Updates the watches for a command that has been placed in the order.
    pub(super) fn follow(&mut self, reporter: &Reporter, uses: &[Use]) {
        self.forget_changed(uses);
        for it in uses {
            match it.way {
                Way::Kernel(_) if it.mode.writes && it.placement.needs_map => {
                    self.unfetched = Some(it.clone());
                }
                Way::Object | Way::Pointer if it.mode.reads && !it.placement.owner.is_none() => {
                    self.fetch(reporter);
                }
                Way::Map => self.fetch(reporter),
                _ => {}
            }
        }
    }

    pub(super) fn exit(&self, reporter: &Reporter) {
        if let Some(write) = &self.unfetched
            && let Some((launched, operand)) = write.operand()
            && let Evidence::Shown(access) = launched.find(operand, |it| it.writes, Certainty::Sure)
        {
            reporter.once(UNFETCHED, || reports::unfetched(write, &access));
        }
    }

    fn fetch(&mut self, reporter: &Reporter) {
        if self.unfetched.take().is_some() {
            reporter.withdraw(UNFETCHED);
        }
    }

    fn forget_changed(&mut self, uses: &[Use]) {
        let is_launch = uses.iter().any(|it| it.user.launched.is_some());
        self.watches.retain(|watch| {
            let mut near = uses.iter().filter(|it| watch.meets(it)).peekable();
            // A kernel may follow stored pointers to any shared memory.
            let is_within_reach = is_launch && watch.placement.is_shared() && near.peek().is_none();
            !is_within_reach && near.all(|it| !it.mode.writes && it.way != Way::Map)
        });
    }
}

impl Watch {
    fn meets(&self, other: &Use) -> bool {
        other.placement.space == Space::Host && other.region.shared(self.snapshot.region).is_some()
    }

    fn is_named_by(&self, other: &Use) -> bool {
        matches!(other.way, Way::Object | Way::Kernel(_))
            && other.placement.owner == self.placement.owner
            && self.meets(other)
    }

    /// Whether one of `uses` is shown to read a byte that the host has changed, or to need memory
    /// that it has freed.
    fn is_stale(&self, reporter: &Reporter, uses: &[Use]) -> bool {
        let mut users = uses.iter().filter(|it| self.is_named_by(it)).peekable();
        let Some(change) = users.peek().and_then(|_| self.snapshot.change()) else { return false };
        users.any(|user| {
            let Evidence::Shown(access) = user.is_affected_by(change) else { return false };
            let key = (self.handover, user.user.origin, user.user.kernel(), "stale");
            reporter.once(key, || reports::stale(user, access, change, self.handover));
            true
        })
    }
}

//! The memory that a command uses, and the evidence that two uses conflict.

use std::ops::Range;
use std::sync::Arc;

use clinic_analysis::footprint::{self, Budget, Certainty, Evidence, Mode};
use clinic_host::{Action, CallContext, Command, Location, QueueId, Storage};
use opencl_sys::{CL_MAP_READ, CL_MEM_SVM_FINE_GRAIN_BUFFER};

use super::super::kernels::{Access, BUDGET, Launched, Operand};
use super::super::placement::{Placement, Space};
use super::super::region::Region;
use super::super::reporter::Origin;
use super::super::snapshot::Change;

/// The budgets for one command: one for sure conflicts, and one for each side that may be conditional.
pub(super) type Budgets = [Budget; 3];
pub(super) const BUDGETS: Budgets = [BUDGET; 3];

/// A command, or a call with which the host itself uses memory.
pub(super) struct User {
    pub(super) origin: Origin,
    /// `None` for the host.
    pub(super) queue: Option<QueueId>,
    pub(super) launched: Option<Launched>,
}

#[derive(Clone)]
pub(super) struct Use {
    pub(super) user: Arc<User>,
    pub(super) placement: Placement,
    pub(super) mode: Mode,
    /// For a kernel's use, all the bytes that it could reach.
    pub(super) region: Region,
    pub(super) way: Way,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    /// A transfer that names a memory object.
    Object,
    /// A transfer that names an address.
    Pointer,
    Map,
    Unmap,
    /// A command that frees shared memory.
    Free,
    /// Through the launch's operand with this index.
    Kernel(usize),
}

/// All that decides which bytes a use of a buffer touches, and how.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Pattern {
    /// With the number of the parameter.
    launch: Option<(Arc<footprint::Launch>, usize)>,
    mode: Mode,
    region: Region,
    origin: usize,
}

/// Shows that two uses share a byte, which one of them writes.
pub(super) struct Conflict {
    /// That byte is among these.
    pub(super) bytes: Range<usize>,
    /// For each use that is a kernel's, the access.
    pub(super) accesses: [Option<Access>; 2],
}

impl Conflict {
    /// Whether it arises whatever the data.
    pub(super) fn is_sure(&self) -> bool {
        self.accesses.iter().flatten().all(|access| access.is_sure)
    }
}

impl User {
    pub(super) fn of(cx: &CallContext, command: &Command) -> Arc<Self> {
        let launched = match &command.action {
            Action::Launch(launch) if !launch.range.is_empty() => {
                Some(Launched::new(cx, command.queue, launch))
            }
            _ => None,
        };
        Arc::new(Self { origin: Origin::of(cx), queue: Some(command.queue), launched })
    }

    pub(super) fn host(cx: &CallContext) -> Arc<Self> {
        Arc::new(Self { origin: Origin::of(cx), queue: None, launched: None })
    }

    pub(super) fn kernel(&self) -> Option<&str> {
        self.launched.as_ref().map(|launched| &*launched.kernel)
    }
}

impl Use {
    /// The uses of a command. An unmap has none here, since only its map tells which bytes it uses.
    pub(super) fn all(cx: &CallContext, user: &Arc<User>, action: &Action) -> Vec<Self> {
        let image = |at: Location| match at.storage {
            Storage::Image(id) => cx.model.get(id)?.image,
            _ => None,
        };
        let transfer = |at: Location, size, image, mode| {
            let placement = Placement::of_storage(cx, at.storage)?;
            let region = placement.transferred(at, size, image)?;
            let way = if let Storage::Address(_) = at.storage { Way::Pointer } else { Way::Object };
            Some(Self { user: user.clone(), placement, mode, region, way })
        };
        match *action {
            Action::Copy { from, to, size } => {
                let image = image(from).or(image(to));
                let sides = [(from, Mode::READ), (to, Mode::WRITE)].into_iter();
                sides.filter_map(|(at, mode)| transfer(at, size, image, mode)).collect()
            }
            Action::Fill { to, size } => Vec::from_iter(transfer(to, size, None, Mode::WRITE)),
            Action::Map { at, size, flags } => {
                let mode = if flags & !CL_MAP_READ == 0 { Mode::READ } else { Mode::WRITE };
                let map = transfer(at, size, None, mode).map(|it| Self { way: Way::Map, ..it });
                // The host may use such memory at any time, and a map of it means nothing.
                Vec::from_iter(
                    map.filter(|it| it.placement.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0),
                )
            }
            Action::Launch(_) => {
                let operands = user.launched.iter().flat_map(|it| it.operands.iter().enumerate());
                let used = operands.filter(|(_, it)| it.mode.reads || it.mode.writes);
                let of_kernel = |(index, operand): (usize, &Operand)| {
                    let (placement, mode) = (operand.placement.clone(), operand.mode);
                    let (user, region) = (user.clone(), placement.whole()?);
                    Some(Self { user, placement, mode, region, way: Way::Kernel(index) })
                };
                used.filter_map(of_kernel).collect()
            }
            Action::Free(ref addresses) => {
                let free = |&address| {
                    let placement = Placement::of_address(cx, address);
                    let region = placement.whole().filter(|_| placement.is_shared())?;
                    let (user, mode) = (user.clone(), Mode::WRITE);
                    Some(Self { user, placement, mode, region, way: Way::Free })
                };
                addresses.iter().filter_map(free).collect()
            }
            Action::Unmap { .. } | Action::Migrate(_) => Vec::new(),
        }
    }

    /// The host's own use of these bytes.
    pub(super) fn by_host(cx: &CallContext, bytes: Range<usize>, mode: Mode) -> Option<Self> {
        let (placement, region) = (Placement::of_address(cx, bytes.start), Region::linear(bytes)?);
        Some(Self { user: User::host(cx), placement, mode, region, way: Way::Pointer })
    }

    pub(super) fn operand(&self) -> Option<(&Launched, &Operand)> {
        let (Way::Kernel(index), Some(launched)) = (self.way, &self.user.launched) else {
            return None;
        };
        Some((launched, &launched.operands[index]))
    }

    /// A quick test. A mapping is there for the host, so transfers from and to its address are sound.
    pub(super) fn may_conflict_with(&self, other: &Self) -> bool {
        let is_through_mapping = |this: &Self, that: &Self| {
            matches!(this.way, Way::Map | Way::Unmap) && that.way == Way::Pointer
        };
        self.mode.conflicts_with(other.mode)
            && !is_through_mapping(self, other)
            && !is_through_mapping(other, self)
            && self.region.shared(other.region).is_some()
            // The host may have put something else at the address of an object that has gone.
            && !(other.placement.space == Space::Host && other.placement.owner.has_gone())
    }

    /// `None` for an image, and for a kernel without a source.
    pub(super) fn pattern(&self) -> Option<Pattern> {
        let launch = match self.operand() {
            Some((launched, operand)) => Some((launched.footprint()?.clone(), operand.parameter)),
            None => None,
        };
        let (mode, region, origin) = (self.mode, self.region, self.placement.origin);
        self.placement.image.is_none().then_some(Pattern { launch, mode, region, origin })
    }

    /// Whether it is the target of a transfer to the host's own memory.
    pub(super) fn is_download(&self) -> bool {
        self.way == Way::Pointer && self.mode.writes && self.placement.owner.is_none()
    }

    /// Only one side of a conflict may rest on the data, since two conditions may exclude each other.
    pub(super) fn conflict_with(
        &self,
        other: &Self,
        [budget, spares @ ..]: &mut Budgets,
    ) -> Evidence<Conflict> {
        use Certainty::{Conditional, Sure};
        match self.search_both(other, [Sure, Sure], budget) {
            Evidence::Open => {}
            decided => return decided,
        }
        let weaker = [(self, [Conditional, Sure]), (other, [Sure, Conditional])].into_iter();
        let weaker = weaker.zip(spares).filter(|((it, _), _)| it.operand().is_some());
        Evidence::any(weaker.map(|((_, each), spare)| self.search_both(other, each, spare)))
    }

    fn search_both(
        &self,
        other: &Self,
        [own, others]: [Certainty; 2],
        budget: &mut Budget,
    ) -> Evidence<Conflict> {
        let against = |mode: Mode| move |it: Mode| it.conflicts_with(mode);
        match (self.operand(), other.operand()) {
            (None, _) => (other.meets(against(self.mode), self.region, others, budget))
                .map(|(access, bytes)| Conflict { bytes, accesses: [None, access] }),
            (_, None) => (self.meets(against(other.mode), other.region, own, budget))
                .map(|(access, bytes)| Conflict { bytes, accesses: [access, None] }),
            // The outer search is the one that may leave its address open.
            _ if others == Certainty::Conditional => {
                other.search_both(self, [others, own], budget).map(|mut conflict| {
                    conflict.accesses.reverse();
                    conflict
                })
            }
            (Some((launched, operand)), _) => {
                let judge = |mode, region: Region, is_exact: bool, budget: &mut Budget| {
                    let mut meets = |target| other.meets(against(mode), target, others, budget);
                    match meets(region) {
                        // A kernel that uses both ends of what an index can reach is taken to use all.
                        Evidence::Shown(proof) if !is_exact => {
                            let is_met = |end| matches!(meets(end), Evidence::Shown(_));
                            let is_covered = own == Certainty::Conditional
                                && region.ends().into_iter().all(is_met);
                            Evidence::Shown((proof, false)).provided(is_covered)
                        }
                        evidence => evidence.map(|proof| (proof, true)),
                    }
                };
                launched.search(operand, own, budget, judge).map(
                    |(mut access, ((others, bytes), is_exact))| {
                        access.is_sure &= is_exact;
                        Conflict { bytes, accesses: [Some(access), others] }
                    },
                )
            }
        }
    }

    /// Whether it reads a byte that the host has changed, or needs memory that it has freed.
    pub(super) fn is_affected_by(&self, change: Change) -> Evidence<Option<Access>> {
        match change {
            Change::Written(ends) => Evidence::any(ends.map(|address| {
                self.meets(|it| it.reads, Region::byte(address), Certainty::Sure, &mut { BUDGET })
                    .map(|(access, _)| access)
            })),
            // A driver may take unmapped shared memory away from the host.
            Change::Freed => Evidence::Shown(None).provided(!self.placement.is_shared()),
        }
    }

    /// Whether it accesses a byte of `target` in a mode that `is_wanted`.
    pub(super) fn meets(
        &self,
        is_wanted: impl Fn(Mode) -> bool,
        target: Region,
        certainty: Certainty,
        budget: &mut Budget,
    ) -> Evidence<(Option<Access>, Range<usize>)> {
        let judge = |own: Mode, region: Region, is_exact| match is_wanted(own)
            .then(|| region.shared(target))
            .flatten()
        {
            Some(bytes) if is_exact => Evidence::Shown(bytes),
            Some(_) => Evidence::Shown(region.span()).provided(target.covers(region)),
            None => Evidence::Absent,
        };
        match self.operand() {
            _ if !is_wanted(self.mode) => Evidence::Absent,
            Some((launched, operand)) => launched
                .search(operand, certainty, budget, |mode, region, is_exact, _| {
                    judge(mode, region, is_exact)
                })
                .map(|(access, bytes)| (Some(access), bytes)),
            None => judge(self.mode, self.region, true).map(|bytes| (None, bytes)),
        }
    }

    /// Whether all that conflicts with `earlier` conflicts with this one too.
    pub(super) fn subsumes(&self, earlier: &Self) -> bool {
        match (self.operand(), earlier.operand()) {
            (Some((own, _)), Some((others, _))) => {
                self.way == earlier.way
                    && self.placement.is_same(&earlier.placement)
                    && own.repeats(others)
            }
            (None, None) => {
                self.way == earlier.way
                    && (self.mode.writes || !earlier.mode.writes)
                    && self.region.covers(earlier.region)
            }
            _ => false,
        }
    }
}

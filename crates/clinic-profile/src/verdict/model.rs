//! A rough model of a GPU's time, which is good for ranking causes and no more.
//!
//! Each of a device's pipelines has a load, counted in slots. They work side by side, so the time is
//! the Euclidean norm of the loads, which the greatest dominates. Too few resident warps leave all
//! of them idle in part. A cause is judged by taking its load away.

use super::{Cause, Ceilings};
use crate::profile::total;
use crate::requests::SECTOR;
use crate::{Counts, KernelProfile};

pub(super) const CAUSES: [Cause; 13] = {
    use Cause::*;
    [
        SmallGroups,
        FewGroups,
        Occupancy,
        StridedAccess,
        NarrowAccess,
        ScatteredAccess,
        BankConflicts,
        AtomicContention,
        ConstantReplays,
        Divergence,
        Doubles,
        LoopInvariant,
        PrivateMemory,
    ]
};

/// Default costs in slots, for a common GPU. On a real GPU, these two are derived from its measured
/// ceilings.
const SECTOR_SLOTS: f64 = 16.0;
const DOUBLE_SLOTS: f64 = 16.0;
/// One pass through the first-level cache or local memory.
const PASS_SLOTS: f64 = 4.0;
/// These two take the same time however many compute units there are.
const SERIAL_ATOMIC_SLOTS: f64 = 1000.0;
const GROUP_SLOTS: f64 = 500.0;

/// Of the sectors that a request wastes, the share that no cache serves.
const MISSED: f64 = 0.5;
/// The shares of scattered sectors and of idle lanes that another order of the data can win back.
const GATHERED: f64 = 0.3;
const CONVERGED: f64 = 0.6;
const PRIVATE_SECTORS: f64 = 4.0;

/// What one compute unit holds, and the warps that keep it busy.
const UNIT_ITEMS: f64 = 2048.0;
const UNIT_GROUPS: f64 = 32.0;
const UNIT_REGISTERS: f64 = 65536.0;
const UNIT_LOCAL_MEMORY: f64 = 98304.0;
pub(super) const BUSY_WARPS: f64 = 16.0;
const GOOD_GROUP: f64 = 128.0;
const LONG_LOOP: f64 = 8.0;

pub(super) struct Model<'a> {
    kernel: &'a KernelProfile,
    /// Of the mean launch: as it is, and with full warps.
    actual: Counts,
    regrouped: Counts,
    sector_slots: f64,
    double_slots: f64,
}

type Mended<'a> = &'a dyn Fn(Cause) -> bool;

impl<'a> Model<'a> {
    pub(super) fn new(kernel: &'a KernelProfile) -> Self {
        let (counted, each) = (&kernel.counted, 1.0 / kernel.counted.launches as f64);
        let measured = kernel.hardware.ceilings.filter(|_| kernel.hardware.is_gpu);
        let sector_slots = |Ceilings { bytes, flops, .. }| {
            SECTOR as f64 / bytes * flops / (2.0 * f64::from(counted.lanes.width))
        };
        Self {
            kernel,
            actual: counted.total().times(each),
            regrouped: total(counted.regrouped.as_ref().unwrap_or(&counted.lines)).times(each),
            sector_slots: measured.map_or(SECTOR_SLOTS, sector_slots),
            double_slots: measured
                .and_then(|it| Some(it.flops / it.double_flops?))
                .unwrap_or(DOUBLE_SLOTS),
        }
    }

    /// A greater cause hides a lesser one. So this is the geometric mean of two gains: from mending
    /// `cause` before all other causes, and from mending it after them.
    pub(super) fn gain(&self, cause: Cause) -> f64 {
        let first = self.time(&|_| false) / self.time(&|other| other == cause);
        let last = self.time(&|other| other != cause) / self.time(&|_| true);
        (first.max(1.0) * last.max(1.0)).sqrt()
    }

    /// The sum of the loads that one line's `counts` make.
    pub(super) fn cost(&self, counts: &Counts) -> f64 {
        let counted = &self.kernel.counted;
        let share =
            counts.least_sectors / (self.actual.least_sectors * counted.launches as f64).max(1.0);
        let streamed = share * counted.bytes / SECTOR as f64;
        self.loads(counts, streamed, &|_| false).iter().sum::<f64>()
            + counts.serial_atomics * SERIAL_ATOMIC_SLOTS
    }

    fn time(&self, mended: Mended) -> f64 {
        let counted = &self.kernel.counted;
        let (launches, width) = (counted.launches as f64, f64::from(counted.lanes.width));
        let (mut counts, mut group) = (self.actual, counted.group_size());
        if mended(Cause::SmallGroups) && counted.groups > launches {
            let filled = if counted.regrouped.is_some() {
                1.0
            } else {
                group / width / (group / width).ceil()
            };
            (counts, group) = (self.regrouped.times(filled), group.max(GOOD_GROUP));
        }
        counts.work.private_accesses += self.spill_accesses();
        let groups = counted.items / launches / group;
        let loads = self.loads(&counts, counted.bytes / launches / SECTOR as f64, mended);
        let busy = self.busy_share(group, groups, mended);
        let serial = if mended(Cause::AtomicContention) { 0.0 } else { counts.serial_atomics };
        let others = [serial * SERIAL_ATOMIC_SLOTS, groups * GROUP_SLOTS];
        loads.into_iter().map(|load| load / busy).chain(others).fold(0.0, f64::hypot)
    }

    /// The loads of the schedulers, the double-precision units, the first-level caches and the
    /// device's memory. `streamed` is the number of sectors that no cache can serve.
    fn loads(&self, counts: &Counts, streamed: f64, mended: Mended) -> [f64; 4] {
        let left = |cause, amount: f64| if mended(cause) { 0.0 } else { amount };
        let gone = |cause, amount: f64| amount - left(cause, amount);
        let work = &counts.work;

        let idle = (counts.idle_slots / (work.slots + work.double_slots).max(1.0)).min(1.0);
        let converged = 1.0 - gone(Cause::Divergence, CONVERGED * idle);
        let in_loop = work.double_slots - gone(Cause::LoopInvariant, work.invariant_double_slots);
        let narrowed =
            gone(Cause::Doubles, in_loop * work.accidental_slots / work.double_slots.max(1.0));
        let singles =
            work.slots - gone(Cause::LoopInvariant, work.invariant_slots) + narrowed / 3.0;
        let (doubles, accesses) = (in_loop - narrowed, counts.requests + counts.local_requests);

        let has_private = self.kernel.resources.private_memory != Some(0);
        let private =
            left(Cause::PrivateMemory, if has_private { work.private_accesses } else { 0.0 });
        let wasted = left(Cause::StridedAccess, counts.strided_sectors)
            + left(Cause::NarrowAccess, counts.repeated_sectors)
            + (counts.scattered_sectors - counts.repeated_sectors)
                * (1.0 - gone(Cause::ScatteredAccess, GATHERED));
        let passes = accesses
            + private
            + left(Cause::BankConflicts, counts.bank_conflicts)
            + left(Cause::ConstantReplays, counts.constant_replays)
            + left(Cause::AtomicContention, counts.local_atomic_conflicts);
        [
            (singles + doubles) * converged + accesses + counts.branches,
            doubles * converged * self.double_slots,
            PASS_SLOTS * (passes + wasted),
            self.sector_slots * (streamed + MISSED * (wasted + PRIVATE_SECTORS * private)),
        ]
    }

    /// The compiler tells only how much it spills. Half of that is taken to be in the hottest block.
    fn spill_accesses(&self) -> f64 {
        self.kernel.resources.spills.unwrap_or(0) as f64 / 4.0 * self.hottest().executions
            / self.kernel.counted.launches as f64
    }

    fn hottest(&self) -> Counts {
        let lines = self.kernel.counted.lines.iter().map(|line| line.counts);
        lines.max_by(|a, b| a.executions.total_cmp(&b.executions)).unwrap_or_default()
    }

    /// Its work-items have no long loop that more of them could share.
    fn has_no_long_loop(&self) -> bool {
        self.hottest().lanes < LONG_LOOP * self.kernel.counted.items
    }

    fn busy_share(&self, group: f64, groups: f64, mended: Mended) -> f64 {
        let each = groups.max(1.0) / f64::from(self.kernel.hardware.compute_units.max(1));
        let each =
            if mended(Cause::FewGroups) || self.has_no_long_loop() { f64::INFINITY } else { each };
        let room =
            if mended(Cause::Occupancy) { f64::INFINITY } else { room_for_groups(self.kernel) };
        let resident = each.min(room).min(UNIT_GROUPS).min((UNIT_ITEMS / group).max(1.0));
        let warps = resident * (group / f64::from(self.kernel.counted.lanes.width)).ceil();
        (warps / BUSY_WARPS).min(each).min(1.0)
    }
}

/// How many of the kernel's groups fit the registers and the local memory of a compute unit.
pub(super) fn room_for_groups(kernel: &KernelProfile) -> f64 {
    let share = |all: f64, each: Option<u64>| (all / each.unwrap_or(0) as f64).floor().max(1.0);
    let hardware = &kernel.hardware;
    let local = if hardware.is_gpu {
        UNIT_LOCAL_MEMORY.max(hardware.local_memory as f64)
    } else {
        UNIT_LOCAL_MEMORY
    };
    let registers =
        UNIT_REGISTERS / kernel.counted.group_size().max(kernel.counted.lanes.width.into());
    share(local, kernel.resources.local_memory).min(share(registers, kernel.resources.registers))
}

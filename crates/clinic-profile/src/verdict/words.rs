//! Each cause in plain words, with its evidence and its cure.

use clinic_report::units::{self, count};

use super::model::{BUSY_WARPS, room_for_groups};
use super::{Advice, Cause};
use crate::{Counts, KernelProfile, LineCounts};

/// Such as "1 group" or "4.19M groups".
pub(super) fn amount(number: f64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number.round() == 1.0 { "" } else { "s" })
}

/// How much of `cause` a line has.
fn evidence(cause: Cause, counts: &Counts) -> f64 {
    let work = &counts.work;
    match cause {
        Cause::StridedAccess => counts.strided_sectors,
        Cause::NarrowAccess => counts.repeated_sectors,
        Cause::ScatteredAccess => counts.scattered_sectors - counts.repeated_sectors,
        Cause::BankConflicts => counts.bank_conflicts,
        Cause::AtomicContention => 250.0 * counts.serial_atomics + counts.local_atomic_conflicts,
        Cause::ConstantReplays => counts.constant_replays,
        Cause::Divergence => counts.divergent_branches,
        Cause::Doubles => work.accidental_slots,
        Cause::LoopInvariant => work.invariant_slots + work.invariant_double_slots,
        Cause::PrivateMemory => work.private_accesses,
        _ => 0.0,
    }
}

pub(super) fn advice(kernel: &KernelProfile, cause: Cause, gain: f64) -> Advice {
    let counted = &kernel.counted;
    let lines = counted.regrouped.as_ref().unwrap_or(&counted.lines);
    let weight = |line: &&LineCounts| evidence(cause, &line.counts);
    let worst =
        lines.iter().filter(|it| weight(it) > 0.0).max_by(|a, b| weight(a).total_cmp(&weight(b)));
    let (mut message, help) = match worst {
        Some(line) => of_line(cause, line, counted.lanes.width),
        None => of_launch(cause, kernel),
    };
    let needs_warps =
        !matches!(cause, Cause::Doubles | Cause::LoopInvariant | Cause::PrivateMemory);
    if worst.is_some() && counted.regrouped.is_some() && needs_warps {
        message += ", once the groups fill a warp";
    }
    Advice { cause, gain, line: worst.map(|it| it.line.clone()), message, help: help.to_owned() }
}

fn of_launch(cause: Cause, kernel: &KernelProfile) -> (String, &'static str) {
    let (counted, resources) = (&kernel.counted, kernel.resources.phrases().join(", "));
    let (size, width) = (counted.group_size(), f64::from(counted.lanes.width));
    match cause {
        Cause::SmallGroups => (
            match (size / width).fract() == 0.0 {
                true => format!(
                    "the work-groups are too small: with {size:.0} work-items each, starting them costs more than their work"
                ),
                false => format!(
                    "the work-groups are too small: with {} each, {:.0}% of a warp's {width} lanes are idle",
                    amount(size, "work-item"),
                    100.0 * (1.0 - size / width / (size / width).ceil())
                ),
            },
            "launch groups of 128 or 256 work-items, or leave the local size to the driver",
        ),
        Cause::FewGroups => (
            format!(
                "there are too few work-groups: {} of {size:.0} cannot give each of {} the {BUSY_WARPS} warps that a GPU needs to keep one busy",
                amount(counted.groups / counted.launches as f64, "group"),
                amount(kernel.hardware.compute_units.into(), "compute unit")
            ),
            "spread the work over more work-items, each of which does less",
        ),
        Cause::Occupancy => (
            format!(
                "occupancy is low: with {resources}, a compute unit holds only {} at a time",
                amount(room_for_groups(kernel), "group")
            ),
            "use less local memory for each group, or keep fewer values alive at once",
        ),
        _ => (
            format!(
                "the kernel spills {} of registers to memory",
                units::bytes(kernel.resources.spills.unwrap_or(0))
            ),
            "keep fewer values alive at once, unroll less, or allow more registers with smaller groups",
        ),
    }
}

fn of_line(
    cause: Cause,
    LineCounts { counts, stride, .. }: &LineCounts,
    width: u32,
) -> (String, &'static str) {
    let sectors = format!(
        "a request touches {:.1} sectors where {:.1} would do",
        counts.sectors / counts.requests,
        counts.least_sectors / counts.requests
    );
    match cause {
        Cause::StridedAccess => (
            format!(
                "global memory is accessed with a stride, and not coalesced: neighbouring work-items are {} bytes apart, so {sectors}",
                stride.unwrap_or(0)
            ),
            "let `get_global_id(0)` run along the fastest index: swap the dimensions, interleave the work-items' ranges as in `a[i * get_global_size(0) + id]`, or keep each member of a structure in an array of its own",
        ),
        Cause::NarrowAccess => (
            format!("several narrow accesses of a work-item go to one sector, and each pays for all of it: {sectors}"),
            "make one wider access of them, as with `uint4`; its address must be a multiple of its size",
        ),
        Cause::ScatteredAccess => (
            format!("global memory is accessed at scattered places, and not coalesced: {sectors}"),
            "sort the work or the data so that neighbouring work-items use neighbouring addresses; a small table can go to local memory",
        ),
        Cause::BankConflicts => (
            format!(
                "local memory has bank conflicts: a request takes {:.1} further passes",
                counts.bank_conflicts / counts.local_requests
            ),
            "pad each row of the array by one element, or let neighbouring work-items use neighbouring words",
        ),
        Cause::AtomicContention if counts.serial_atomics > 0.0 => (
            format!(
                "atomics contend: {} operations go to the busiest sector of global memory and take turns there, counting those of a warp on one address as one",
                count(counts.serial_atomics)
            ),
            "gather in local or private memory first, and make one global atomic for each group",
        ),
        Cause::AtomicContention => (
            format!(
                "atomics contend: {:.0}% of them wait for another lane of their warp",
                100.0 * counts.atomic_conflicts / counts.atomics
            ),
            "sum in private memory first, or keep several copies of the counters",
        ),
        Cause::ConstantReplays => (
            format!(
                "constant memory is read at different addresses, which are served in turn: {} further passes",
                count(counts.constant_replays)
            ),
            "copy the table to local memory, or pass it as `global const`",
        ),
        Cause::Divergence => (
            format!(
                "a branch is divergent: the {width} lanes of a warp part at {:.0}% of its tests, and then run one side after the other",
                100.0 * counts.divergent_branches / counts.branches
            ),
            "arrange the work so that neighbouring work-items take the same side, and loop equally often",
        ),
        Cause::Doubles => (
            "arithmetic is done in `double`, though the data is `float`".to_owned(),
            "write constants with an `f`, as in `0.5f`, and declare the variables as `float`",
        ),
        Cause::LoopInvariant => (
            "a costly function is loop-invariant: each turn calls it with the same arguments".to_owned(),
            "call it once before the loop, or on the host",
        ),
        _ => (
            "a private array is too large for registers, or indexed at run time, so it spills to memory".to_owned(),
            "do without the array, make it small and unroll its loops, or move it to local memory",
        ),
    }
}

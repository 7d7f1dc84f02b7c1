//! Tells cheaply which kernels could have an exchange, so that only those are interpreted.

use std::cell::OnceCell;

use clinic_analysis::accesses::{AccessKind, MemoryAccess, Place};
use clinic_analysis::program::key;
use clinic_analysis::uniformity::Group;
use clinic_analysis::wavefront::WAVEFRONT;
use clinic_analysis::{Body, PointsTo};
use clinic_lanes::{Hazards, Waits};
use clinic_sema::builtins::{Effect, Scope};
use clinic_sema::tree::{Function, Variable};
use clinic_sema::types::Space;
use clinic_sema::{Cause, Id};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Survey;
use super::lock_step::lanes_in_step;

/// The kernels in which two accesses may conflict with no barrier between them.
pub(super) fn worth_running<'a>(survey: &'a Survey<'a>) -> Vec<&'a Function> {
    let Survey { program, calls, context, .. } = survey;
    // A macro that the host defines may be the length of an array, and so part of every address.
    let mut causes = context.unit.problems.iter().map(|problem| &problem.cause);
    let lacks_a_name = causes.any(|cause| matches!(cause, Some(Cause::Undeclared(_))));
    if lanes_in_step(context.target) >= WAVEFRONT || lacks_a_name || !survey.is_whole() {
        return Vec::new();
    }
    let points_to = OnceCell::new();
    let (mut kernels, mut buffers) = (Vec::new(), Vec::new());
    // A helper's pointers lead to the buffers of all its callers, so kernels share what is known of it.
    let mut of_helpers = FxHashMap::default();
    for kernel in survey.kernels().filter(|kernel| tells_items_apart(survey, kernel)) {
        let points_to = points_to.get_or_init(|| PointsTo::new(program, calls));
        let usage = |bodies: &[&Body]| {
            Usage::of(points_to, bodies.iter().flat_map(|it| it.shared_accesses(program)))
        };
        let mut bodies = calls.reach(kernel);
        let helpers = Vec::from_iter(bodies.drain(1..).filter(|it| it.has_shared_memory));
        let keys = Vec::from_iter(helpers.iter().map(|it| key(it.function)));
        let (theirs, do_read_back) = of_helpers.entry(keys).or_insert_with(|| {
            let (theirs, known) = (usage(&helpers), buffers.len());
            buffers.extend(theirs.read.intersection(&theirs.written));
            (theirs, buffers.len() > known)
        });
        let (own, known) = (usage(&bodies), buffers.len());
        buffers.extend(own.read.intersection(&own.written));
        buffers.extend(own.read.intersection(&theirs.written));
        buffers.extend(own.written.intersection(&theirs.read));
        if own.has_local || theirs.has_local || *do_read_back || buffers.len() > known {
            kernels.push(kernel);
        }
    }
    if kernels.is_empty() {
        return kernels;
    }
    let hazards = Hazards {
        kernels: &kernels,
        buffers: &buffers,
        contended: &[],
        exempt: &FxHashSet::default(),
        wavefront: WAVEFRONT,
        has_warps: false,
        overlooks_repeated_stores: true,
    };
    let waits = Waits::place(program, calls, survey.uniformity(Group::WorkGroup), &hazards);
    kernels.retain(|kernel| waits.are_under(kernel, calls));
    kernels
}

/// A kernel that never asks which work-item runs it is meant for one.
fn tells_items_apart(survey: &Survey, kernel: &Function) -> bool {
    let mut effects = survey.calls.reach(kernel).into_iter().flat_map(|body| &body.effects);
    effects.any(|effect| matches!(effect, Effect::Query(query) if query.scope() == Scope::WorkItem))
}

/// The objects that are both written and read, and whether there is any access to local memory.
pub(super) fn read_back<'a>(
    points_to: &PointsTo,
    accesses: impl Iterator<Item = &'a MemoryAccess>,
) -> (Vec<Id<Variable>>, bool) {
    let Usage { read, written, has_local } = Usage::of(points_to, accesses);
    (read.intersection(&written).copied().collect(), has_local)
}

/// The objects that some accesses read and write.
#[derive(Default)]
struct Usage {
    read: FxHashSet<Id<Variable>>,
    written: FxHashSet<Id<Variable>>,
    has_local: bool,
}

impl Usage {
    fn of<'a>(points_to: &PointsTo, accesses: impl Iterator<Item = &'a MemoryAccess>) -> Self {
        let mut usage = Self::default();
        for access in accesses {
            usage.has_local |= access.space == Space::Local;
            let objects = match access.place {
                Place::Object => points_to.of_object(access.expr).objects,
                Place::Pointee(pointee) => points_to.of_pointer(pointee.pointer).objects,
            };
            if access.kind != AccessKind::Write {
                usage.read.extend(objects.iter().copied());
            }
            if access.kind != AccessKind::Read {
                usage.written.extend(objects);
            }
        }
        usage
    }
}

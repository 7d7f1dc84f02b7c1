//! Tells cheaply which kernels could have an exchange, so that only those are interpreted.

use std::cell::OnceCell;

use clinic_analysis::PointsTo;
use clinic_analysis::accesses::{AccessKind, MemoryAccess, Place};
use clinic_analysis::uniformity::Group;
use clinic_analysis::wavefront::WAVEFRONT;
use clinic_lanes::{Hazards, Waits};
use clinic_sema::builtins::{Effect, Scope};
use clinic_sema::tree::{Function, Variable};
use clinic_sema::types::Space;
use clinic_sema::{Cause, Id};
use rustc_hash::FxHashSet;

use super::Survey;
use super::lock_step::lanes_in_step;

/// Those in which two accesses may meet with no barrier between them.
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
    for kernel in survey.kernels().filter(|kernel| tells_items_apart(survey, kernel)) {
        let points_to = points_to.get_or_init(|| PointsTo::new(program, calls));
        let shared = calls.reach(kernel).into_iter().flat_map(|body| body.shared_accesses(program));
        let (own, has_local_memory) = read_back(points_to, shared);
        if has_local_memory || !own.is_empty() {
            kernels.push(kernel);
            buffers.extend(own);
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
    let (mut read, mut written, mut has_local) =
        (FxHashSet::default(), FxHashSet::default(), false);
    for access in accesses {
        has_local |= access.space == Space::Local;
        let objects = match access.place {
            Place::Object => points_to.of_object(access.expr).objects,
            Place::Pointee(pointee) => points_to.of_pointer(pointee.pointer).objects,
        };
        if access.kind != AccessKind::Write {
            read.extend(objects.iter().copied());
        }
        if access.kind != AccessKind::Read {
            written.extend(objects);
        }
    }
    (read.intersection(&written).copied().collect(), has_local)
}

//! Finds the accesses to local memory that cannot race, and so need not be tracked.
//!
//! An access cannot race if nothing in its barrier interval conflicts with it, or if in that
//! interval each work-item accesses only its own element.

use clinic_analysis::barrier_intervals::{BarrierIntervals, Intervals};
use clinic_analysis::program::{ProgramView, space};
use clinic_sema::Id;
use clinic_sema::builtins::{AtomicOperation, Effect, Query, Scope};
use clinic_sema::tree::{Expr, ExprKind, Variable};
use clinic_sema::types::Space;
use rustc_hash::FxHashMap;

use super::LOCAL_FENCE;
use crate::catalogue::Action;
use crate::facts::Facts;
use crate::records::{Access, Record, UnitRecords};

/// The race-free accesses. Some come with a run-time condition under which they must be tracked
/// after all.
pub(super) type RaceFree = FxHashMap<Id<Expr>, Option<String>>;

/// Subscripts that are local ids: for each, its axis and the length of its dimension. Only the first
/// has no length.
type OwnElement = Vec<(u8, Option<u64>)>;

/// The intervals in which one object is used.
#[derive(Default)]
struct Uses {
    reads: Intervals,
    writes: Intervals,
    atomics: Intervals,
    /// The first pattern of local ids with which the program subscripts the object.
    own_element: Option<OwnElement>,
    /// The intervals of the accesses that do not follow that pattern.
    elsewhere: Intervals,
}

pub(super) fn find(facts: &Facts, records: &UnitRecords) -> RaceFree {
    let program = facts.program;
    let all = records.all().flat_map(Record::accesses);
    let accesses =
        Vec::from_iter(all.filter(|it| matches!(space(it.ty), Space::Local | Space::Generic)));
    if accesses.is_empty()
        || facts.linkage.is_linked
        || accesses.iter().any(|it| it.points_to.is_unknown)
    {
        return RaceFree::default();
    }
    let barriers = records.all().filter_map(|record| match *record {
        Record::Barrier { call, is_wait: false } => Some(call),
        _ => None,
    });
    let barriers = Vec::from_iter(barriers.filter(|&call| orders_local_memory(program, call)));
    let intervals = BarrierIntervals::new(program, facts.calls, &barriers);

    let mut uses = FxHashMap::<Id<Variable>, Uses>::default();
    for access in &accesses {
        for &object in &access.points_to.objects {
            let own = own_element(program, access.expr, object);
            uses.entry(object).or_default().add(access.action, own, intervals.of(access.expr));
        }
    }
    // A call of a built-in function may make two accesses.
    let is_alone = |access: &&&Access| {
        space(access.ty) == Space::Local && program.effect(access.expr).is_none_or(makes_one_access)
    };
    let verdict = |access: &&Access| {
        let (now, objects) = (intervals.of(access.expr), &access.points_to.objects);
        if !objects.iter().any(|object| uses[object].conflicting(access.action).meets(now)) {
            return Some((access.expr, None));
        }
        let Uses { own_element, elsewhere, .. } =
            &uses[objects.first().filter(|_| objects.len() == 1)?];
        let own = own_element.as_ref().filter(|_| !elsewhere.meets(now))?;
        Some((access.expr, Some(is_shared_after_all(own))))
    };
    accesses.iter().filter(is_alone).filter_map(verdict).collect()
}

impl Uses {
    fn add(&mut self, action: Action, own: Option<OwnElement>, now: Intervals) {
        match action {
            Action::Read => self.reads |= now,
            Action::Atomic => self.atomics |= now,
            _ => self.writes |= now,
        }
        if own.is_none_or(|own| *self.own_element.get_or_insert_with(|| own.clone()) != own) {
            self.elsewhere |= now;
        }
    }

    fn conflicting(&self, action: Action) -> Intervals {
        match action {
            Action::Read => self.writes | self.atomics,
            Action::Atomic => self.writes | self.reads,
            _ => self.writes | self.reads | self.atomics,
        }
    }
}

fn makes_one_access(effect: Effect) -> bool {
    matches!(effect, Effect::Load(_) | Effect::Store(_))
        || matches!(effect, Effect::Atomic(it) if it.operation != AtomicOperation::CompareExchange)
}

fn orders_local_memory(program: &ProgramView, call: Id<Expr>) -> bool {
    matches!(program.builtin(call), Some((Effect::Barrier(Scope::WorkGroup), &[fences, ..]))
        if program.integer(fences).is_some_and(|it| it & LOCAL_FENCE != 0))
}

/// If `access` is to `object[x]` or `object[y][x]`, or to a part of that, where `x` and `y` are local ids.
fn own_element(
    program: &ProgramView,
    mut access: Id<Expr>,
    object: Id<Variable>,
) -> Option<OwnElement> {
    while let ExprKind::Member { record: whole, .. } | ExprKind::Swizzle { vector: whole, .. } =
        program.expr(access).kind
    {
        access = whole;
    }
    let mut subscripts = OwnElement::new();
    while let ExprKind::Index { base, index } = program.expr(access).kind {
        let array = program.decayed(base);
        access = array.unwrap_or(program.unconverted(base));
        let size = |expr| program.layout(program.expr(expr).ty).size;
        let element = program.layout(program.pointee(base)?).size.max(1);
        let is_first = matches!(program.expr(access).kind, ExprKind::Variable(_));
        let length = if is_first { None } else { Some(size(array?) / element) };
        subscripts.insert(0, (local_id(program, index)?, length));
    }
    let is_object = matches!(program.expr(access).kind, ExprKind::Variable(it) if it == object);
    let stays =
        program.is_array(access) || (program.is_plain(object) && program.writes(object).is_empty());
    (is_object && stays && !subscripts.is_empty()).then_some(subscripts)
}

/// The axis of which `value` is the local id.
fn local_id(program: &ProgramView, mut value: Id<Expr>) -> Option<u8> {
    // An initializer may name its own variable.
    for _ in 0..8 {
        let ty = program.types.scalar(program.expr(value).ty)?;
        value = match program.expr(value).kind {
            _ if ty.is_float() || ty.size() < 2 => return None,
            ExprKind::Convert(inner) | ExprKind::Cast(inner) => inner,
            ExprKind::Variable(it) if program.is_plain(it) && program.writes(it).is_empty() => {
                program.variable(it).initializer?
            }
            _ => match program.builtin(value)? {
                (Effect::Query(Query::LocalId), &[axis]) => {
                    return program.integer(axis)?.try_into().ok().filter(|&axis| axis < 3);
                }
                _ => return None,
            },
        };
    }
    None
}

/// A condition that holds if two work-items may have the same element.
fn is_shared_after_all(own: &OwnElement) -> String {
    let limit = |axis| match own.iter().find(|&&(it, _)| it == axis) {
        Some(&(_, length)) => length,
        None => Some(1),
    };
    let tests =
        (0..3).filter_map(|axis| Some(format!("get_local_size({axis}) > {}", limit(axis)?)));
    tests.collect::<Vec<_>>().join(" | ")
}

//! The atomics by which work-items hand memory to each other: locks, flags and tickets.
//!
//! The shadow knows no order but that of barriers, so what these guard would look like a race.

use clinic_sema::Id;
use clinic_sema::builtins::{self, AtomicOperation, Effect};
use clinic_sema::tree::{Expr, StmtKind, Tokens};
use clinic_sema::types::Space;
use rustc_hash::FxHashSet;

use super::{Body, Origins};
use crate::program::{Program, space};

/// A call of an atomic function.
struct Atomic<'a> {
    call: Id<Expr>,
    function: builtins::Atomic,
    arguments: &'a [Id<Expr>],
}

/// Those among `bodies`, each with the space of its object. A counter's result orders nothing by
/// itself, so it takes a fence, a memory order, or the shape of a lock.
pub(crate) fn handovers(
    program: Program,
    origins: &Origins,
    bodies: &[&Body],
) -> Vec<(Tokens, Space)> {
    let statements = bodies.iter().flat_map(|body| body.statements(program));
    let discarded: FxHashSet<_> = statements
        .filter_map(|stmt| if let StmtKind::Expr(expr) = stmt.kind { Some(expr) } else { None })
        .collect();
    let expressions = bodies.iter().flat_map(|body| body.expressions());
    let (ignored, heeded): (Vec<_>, Vec<_>) = expressions
        .filter_map(|expr| Atomic::of(program, expr))
        .partition(|atomic| discarded.contains(&atomic.call));

    let has_fence = bodies.iter().any(|body| body.effects.contains(&Effect::Fence));
    let object = |atomic: &Atomic| origins.of_pointer(atomic.arguments[0]);
    let is_lock = |taking: &Atomic| {
        let frees = |other: &Atomic| other.may_free() && object(other).may_meet(&object(taking));
        taking.swaps_constant(program) && ignored.iter().any(frees)
    };
    let handing = heeded.iter().filter(|it| has_fence || it.has_order(program) || is_lock(it));
    let place = |atomic: &Atomic| {
        let pointee = program.pointee(program.unconverted(atomic.arguments[0]))?;
        Some((program.expr(atomic.call).tokens, space(pointee)))
    };
    handing.filter_map(place).collect()
}

impl<'a> Atomic<'a> {
    fn of(program: Program<'a>, call: Id<Expr>) -> Option<Self> {
        let (Effect::Atomic(function), arguments) = program.builtin(call)? else { return None };
        Some(Self { call, function, arguments })
    }

    /// The atomics of OpenCL C 2.0 have one, unless they are told to be relaxed.
    fn has_order(&self, program: Program) -> bool {
        self.function.is_c11
            && !program.quote(program.expr(self.call).tokens).contains("memory_order_relaxed")
    }

    fn swaps_constant(&self, program: Program) -> bool {
        !self.function.is_c11
            && matches!(
                self.function.operation,
                AtomicOperation::Exchange | AtomicOperation::CompareExchange
            )
            && self.arguments[1..].iter().all(|&value| program.is_arithmetic_on_constants(value))
    }

    fn may_free(&self) -> bool {
        use AtomicOperation::{And, CompareExchange, Decrement, Exchange, Subtract};
        matches!(self.function.operation, Exchange | CompareExchange | And | Decrement | Subtract)
    }
}

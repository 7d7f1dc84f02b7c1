//! The atomics that may order other accesses between work-items: locks, flags and tickets.
//!
//! This is a heuristic. A race detector that knows only barriers uses it to qualify what it reports.

use clinic_sema::Id;
use clinic_sema::builtins::{Atomic, AtomicOperation, Effect};
use clinic_sema::tree::Expr;

use crate::accesses::{AccessKind, MemoryAccess};
use crate::{Body, PointsTo, ProgramView};

/// The value of `memory_order_relaxed`.
const RELAXED: i128 = 0;

struct AtomicCall<'a> {
    access: MemoryAccess,
    function: Atomic,
    arguments: &'a [Id<Expr>],
}

/// The synchronising atomics in `bodies`. Using a counter's result orders nothing by itself: there
/// must also be a fence, a memory order, or the pattern of a lock.
pub fn synchronising_atomics(
    program: &ProgramView,
    points_to: &PointsTo,
    bodies: &[&Body],
) -> Vec<MemoryAccess> {
    let expressions = bodies.iter().flat_map(|body| body.expressions());
    let (ignored, heeded): (Vec<_>, Vec<_>) = expressions
        .filter_map(|expr| AtomicCall::of(program, expr))
        .partition(|atomic| program.is_discarded(atomic.access.expr));

    let has_fence = bodies.iter().any(|body| body.effects.contains(&Effect::Fence));
    let object = |atomic: &AtomicCall| points_to.of_pointer(atomic.arguments[0]);
    let is_lock = |acquire: &AtomicCall| {
        let releases =
            |other: &AtomicCall| other.may_release() && object(other).may_alias(&object(acquire));
        acquire.swaps_constant(program) && ignored.iter().any(releases)
    };
    let ordering = heeded.iter().filter(|it| has_fence || it.has_order(program) || is_lock(it));
    ordering.map(|atomic| atomic.access).collect()
}

impl<'a> AtomicCall<'a> {
    fn of(program: &ProgramView<'a>, call: Id<Expr>) -> Option<Self> {
        let access = program.builtin_accesses(call).next()?;
        let AccessKind::Atomic(function) = access.kind else { return None };
        Some(Self { access, function, arguments: program.builtin(call)?.1 })
    }

    fn has_order(&self, program: &ProgramView) -> bool {
        let operands = match self.function.operation {
            AtomicOperation::Load | AtomicOperation::TestAndSet | AtomicOperation::Clear => 1,
            AtomicOperation::CompareExchange => 3,
            _ => 2,
        };
        let order = self.arguments.get(operands).and_then(|&order| program.integer(order));
        self.function.is_c11 && order != Some(RELAXED)
    }

    fn swaps_constant(&self, program: &ProgramView) -> bool {
        use AtomicOperation::{CompareExchange, Exchange};
        matches!(self.function, Atomic { operation: Exchange | CompareExchange, is_c11: false })
            && self.arguments[1..].iter().all(|&value| program.is_arithmetic_on_constants(value))
    }

    fn may_release(&self) -> bool {
        use AtomicOperation::{And, CompareExchange, Decrement, Exchange, Subtract};
        matches!(self.function.operation, Exchange | CompareExchange | And | Decrement | Subtract)
    }
}

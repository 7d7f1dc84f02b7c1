//! Finds the atomic operations that decide where a store goes, as in `list[atomic_inc(count)] = item`.
//!
//! The analysis follows the flow of data through variables, calls and local memory. It ignores the order
//! of statements.

use clinic_analysis::accesses::{MemoryAccess, Place};
use clinic_analysis::program::{Key, Loop, Node, ProgramView, key, space};
use clinic_analysis::{Body, PointsTo};
use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, ExprKind, StmtKind, Variable};
use clinic_sema::types::{Qualifiers, Space};
use rustc_hash::{FxHashMap, FxHashSet};

/// Calls of atomic functions.
type Atomics = FxHashSet<Id<Expr>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Destination {
    Variable(Id<Variable>),
    Result(Key),
}

/// For each variable and each function's result, the atomic operations whose results can reach it.
pub(super) struct Dependences<'a> {
    program: &'a ProgramView<'a>,
    reaching: FxHashMap<Destination, Atomics>,
}

impl<'a> Dependences<'a> {
    pub(super) fn new(program: &'a ProgramView<'a>, points_to: &PointsTo, reach: &[&Body]) -> Self {
        let flows = Vec::from_iter(reach.iter().flat_map(|body| {
            body.nodes.iter().flat_map(|&node| flows(program, points_to, body, node))
        }));
        let mut dependences = Self { program, reaching: FxHashMap::default() };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(destination, value) in &flows {
                for atomic in dependences.of(value) {
                    has_changed |=
                        dependences.reaching.entry(destination).or_default().insert(atomic);
                }
            }
        }
        dependences
    }

    pub(super) fn of_address(&self, access: MemoryAccess) -> Atomics {
        match (access.place, self.program.builtin(access.expr)) {
            (Place::Pointee(pointee), Some((_, arguments))) => {
                let offset = pointee.offset.map(|index| arguments[index]);
                offset.into_iter().chain([pointee.pointer]).flat_map(|it| self.of(it)).collect()
            }
            _ => self.of(access.expr),
        }
    }

    fn of(&self, expr: Id<Expr>) -> Atomics {
        let (program, mut atomics) = (self.program, Atomics::default());
        for part in program.parts(expr) {
            let source = match program.expr(part).kind {
                ExprKind::Variable(variable) => Destination::Variable(variable),
                ExprKind::Call(callee, _) => Destination::Result(key(program.function(callee))),
                _ => {
                    atomics.extend(is_atomic(program, part).then_some(part));
                    continue;
                }
            };
            atomics.extend(self.reaching.get(&source).into_iter().flatten());
        }
        atomics
    }
}

/// The values that `node` puts somewhere. Global memory is left out, since its pointer would stand for
/// its contents too.
fn flows(
    program: &ProgramView,
    points_to: &PointsTo,
    body: &Body,
    node: Node,
) -> Vec<(Destination, Id<Expr>)> {
    let into_variable = |(variable, value)| (Destination::Variable(variable), value);
    match node {
        Node::Stmt(stmt) => match program.stmt(stmt).kind {
            StmtKind::Declaration(variables) => {
                program.initializers(variables).map(into_variable).collect()
            }
            StmtKind::Return(Some(value)) => vec![(Destination::Result(key(body.function)), value)],
            _ => Vec::new(),
        },
        Node::Expr(expr) => match program.expr(expr).kind {
            ExprKind::Assign(_, object, value) if let Some(variable) = program.holder(object) => {
                vec![into_variable((variable, value))]
            }
            ExprKind::Assign(_, object, value)
                if space(program.expr(object).ty) != Space::Global =>
            {
                let objects = points_to.of_object(object).objects;
                objects.iter().map(|&variable| into_variable((variable, value))).collect()
            }
            ExprKind::Call(callee, arguments) => {
                let parameters = program.parameters(program.function(callee)).iter().copied();
                parameters.zip(program.list(arguments).iter().copied()).map(into_variable).collect()
            }
            _ => Vec::new(),
        },
    }
}

fn is_atomic(program: &ProgramView, expr: Id<Expr>) -> bool {
    matches!(program.effect(expr), Some(Effect::Atomic(_)))
}

/// Whether a loop that counts nothing polls global memory, and so may wait for another work-group.
pub(super) fn may_spin(program: &ProgramView, reach: &[&Body]) -> bool {
    let polls = |expr| {
        let ty = program.expr(expr).ty;
        is_atomic(program, expr)
            || (space(ty) == Space::Global && ty.qualifiers().contains(Qualifiers::VOLATILE))
    };
    let mut statements = reach.iter().flat_map(|body| &body.nodes).filter_map(|node| node.stmt());
    statements.any(|stmt| {
        let is_open_ended = Loop::of(program.stmt(stmt)).is_some_and(|it| {
            it.step.is_none() && it.condition.is_none_or(|test| program.integer(test) != Some(0))
        });
        let mut has_poll = false;
        if is_open_ended {
            program.walk(Node::Stmt(stmt), &mut |node| has_poll |= node.expr().is_some_and(polls));
        }
        has_poll
    })
}

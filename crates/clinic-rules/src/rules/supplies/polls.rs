//! Finds spin loops, in which a work-item *polls* memory until another sets a flag or releases a
//! lock. If that other is in the same group, a barrier there would hang the kernel.

use std::cell::LazyCell;

use clinic_analysis::ProgramView;
use clinic_analysis::accesses::{AccessKind, MemoryAccess};
use clinic_analysis::program::{Loop, Node};
use clinic_analysis::wavefront::Exchange;
use clinic_sema::Id;
use clinic_sema::builtins::AtomicOperation::{Add, Decrement, Increment, Load, Or};
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Variable};
use clinic_sema::types::{Qualifiers, Space};
use clinic_syntax::TokenKind;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashSet;

use super::Survey;

/// A loop with a higher bound on its iterations may be a spin loop with a time-out.
const FEW_TURNS: i128 = 64;

#[derive(Default)]
pub(super) struct Polls {
    pub(super) all: Vec<Id<Expr>>,
    /// A poll that takes a lock or reads local memory. Other polls usually wait for another group.
    near: Option<Id<Expr>>,
}

impl Polls {
    pub(super) fn of(Survey { program, calls, .. }: &Survey, kernel: &Function) -> Self {
        let mut polls = Self::default();
        let nodes = calls.reach(kernel).into_iter().flat_map(|body| &body.nodes);
        for access in nodes.filter_map(|node| node.stmt()).flat_map(|it| of_loop(program, it)) {
            polls.all.push(access.expr);
            if access.space != Space::Global || !only_reads(program, access) {
                polls.near.get_or_insert(access.expr);
            }
        }
        polls
    }

    /// A poll that may wait for a work-item of its own group.
    pub(super) fn within_group(&self, exchanges: &[Exchange]) -> Option<Id<Expr>> {
        let mut accesses = exchanges.iter().flat_map(|it| [it.earlier.expr, it.later.expr]);
        self.near.or_else(|| accesses.find(|access| self.all.contains(access)))
    }

    /// The polls, and all that is evaluated in or under the `guarded` statements that follow them.
    pub(super) fn with_guarded(
        &self,
        Survey { program, calls, .. }: &Survey,
        guarded: FxHashSet<Id<Stmt>>,
    ) -> FxHashSet<Id<Expr>> {
        let mut all = FxHashSet::from_iter(self.all.iter().copied());
        for stmt in guarded {
            program.walk(Node::Stmt(stmt), &mut |node| all.extend(node.expr()));
        }
        let callees = all.iter().filter_map(|&expr| match program.expr(expr).kind {
            ExprKind::Call(callee, _) => Some(callee),
            _ => None,
        });
        for callee in FxHashSet::from_iter(callees) {
            let bodies = calls.reach(program.function(callee));
            all.extend(bodies.into_iter().flat_map(|body| body.expressions()));
        }
        all
    }
}

/// The polls that decide whether a loop goes on.
fn of_loop(program: &ProgramView, stmt: Id<Stmt>) -> Vec<MemoryAccess> {
    let (node, stmt) = (Node::Stmt(stmt), program.stmt(stmt));
    let Some(turn @ Loop { condition, step, body }) = Loop::of(stmt) else { return Vec::new() };
    let counters = counters(program, stmt, turn);
    let stepped = Vec::from_iter(
        step.into_iter()
            .flat_map(|it| program.parts(it))
            .filter_map(|it| Some(update(program, it)?.0)),
    );
    let tests = match condition.filter(|&it| !program.is_constant(it)) {
        Some(condition) if ends_soon(program, &counters, condition) => return Vec::new(),
        Some(condition) if names_any(program, condition, &stepped) => return Vec::new(),
        Some(condition) => vec![(node, condition)],
        None => exits(program, body),
    };
    // A loop that stores until it reads its own value back waits for nobody. A loop with a barrier
    // is no spin loop either.
    let is_store = |it: MemoryAccess| it.kind == AccessKind::Write && is_volatile(program, it);
    let retries = LazyCell::new(|| {
        has_node(program, Node::Stmt(body), |it| program.accesses(it).into_iter().any(is_store))
    });
    let is_barrier = |node: Node| {
        node.expr().and_then(|it| program.effect(it)).is_some_and(Effect::is_for_group)
    };
    let named = tests.iter().flat_map(|&(_, test)| program.parts(test)).filter_map(|part| {
        match program.expr(part).kind {
            ExprKind::Variable(variable) => Some(variable),
            _ => None,
        }
    });
    let sources = named.flat_map(|variable| program.writes_in(variable, stmt.tokens));
    let is_poll = |access: &MemoryAccess| match access.kind {
        // A search reads a different element in every iteration.
        _ if names_any(program, access.expr, &counters) => false,
        // An exchange whose result feeds another atomic, as in an atomic sum of floats, is no lock.
        AccessKind::Atomic(_) if feeds_an_atomic(program, access.expr) => false,
        AccessKind::Atomic(atomic) => {
            let operands = &program.operands(access.expr)[1..];
            let counts = matches!(atomic.operation, Increment | Decrement | Add);
            only_reads(program, *access)
                || (!counts && operands.iter().all(|&it| program.is_arithmetic_on_constants(it)))
        }
        kind => kind == AccessKind::Read && is_volatile(program, *access) && !*retries,
    };
    let parts =
        sources.chain(tests.iter().map(|&(_, test)| test)).flat_map(|expr| program.parts(expr));
    // A test that is a bare read is its statement's access.
    let users = parts.map(Node::Expr).chain(tests.iter().map(|&(user, _)| user));
    let polls: Vec<_> = users.flat_map(|user| program.accesses(user)).filter(is_poll).collect();
    if polls.is_empty() || has_node(program, Node::Stmt(body), is_barrier) {
        Vec::new()
    } else {
        polls
    }
}

fn has_node(program: &ProgramView, outer: Node, is_it: impl Fn(Node) -> bool) -> bool {
    let mut is_found = false;
    program.walk(outer, &mut |node| is_found = is_found || is_it(node));
    is_found
}

/// Each `if` under which a loop's `body` is left, with its condition.
fn exits(program: &ProgramView, body: Id<Stmt>) -> Vec<(Node, Id<Expr>)> {
    let kind =
        |node| if let Node::Stmt(stmt) = node { program.stmt(stmt).kind } else { StmtKind::Empty };
    let mut conditions = Vec::new();
    program.walk(Node::Stmt(body), &mut |node| {
        let StmtKind::If { condition, .. } = kind(node) else { return };
        let is_exit =
            |part| matches!(kind(part), StmtKind::Break | StmtKind::Return(_) | StmtKind::Goto(_));
        conditions.extend(has_node(program, node, is_exit).then_some((node, condition)));
    });
    conditions
}

/// The variable that `++`, `+=` or their kin changes, and whether it goes up.
fn update(program: &ProgramView, expr: Id<Expr>) -> Option<(Id<Variable>, bool)> {
    let (ExprKind::Step { operator, object, .. } | ExprKind::Assign(Some(operator), object, _)) =
        program.expr(expr).kind
    else {
        return None;
    };
    Some((program.holder(object)?, matches!(operator, TokenKind::PlusPlus | TokenKind::Plus)))
}

/// The variables that increase in every iteration of a loop, and never decrease.
fn counters(
    program: &ProgramView,
    stmt: Stmt,
    Loop { condition, step, body }: Loop,
) -> Vec<Id<Variable>> {
    let counter = |write| update(program, write).and_then(|(it, goes_up)| goes_up.then_some(it));
    let clauses = condition.into_iter().chain(step);
    let statements = match program.stmt(body).kind {
        StmtKind::Compound(items) => &program.tree.statement_lists[items],
        _ => std::slice::from_ref(&body),
    };
    let plain = statements.iter().filter_map(|&it| match program.stmt(it).kind {
        StmtKind::Expr(expr) => Some(expr),
        _ => None,
    });
    let only_goes_up = |&variable: &Id<Variable>| {
        let mut writes = program.writes_in(variable, stmt.tokens);
        program.is_plain(variable) && writes.all(|write| counter(write).is_some())
    };
    let every_turn = clauses.flat_map(|clause| program.parts(clause)).chain(plain);
    every_turn.filter_map(counter).filter(only_goes_up).collect()
}

fn names_any(program: &ProgramView, expr: Id<Expr>, variables: &[Id<Variable>]) -> bool {
    let mut kinds = program.parts(expr).map(|part| program.expr(part).kind);
    kinds.any(|kind| matches!(kind, ExprKind::Variable(it) if variables.contains(&it)))
}

/// Whether a counter ends the loop after a few iterations, whatever the other work-items do.
fn ends_soon(program: &ProgramView, counters: &[Id<Variable>], condition: Id<Expr>) -> bool {
    match program.expr(condition).kind {
        ExprKind::Convert(inner) => ends_soon(program, counters, inner),
        ExprKind::Binary(TokenKind::AmpAmp, left, right) => {
            [left, right].into_iter().any(|part| with_stack(|| ends_soon(program, counters, part)))
        }
        ExprKind::Binary(TokenKind::Less | TokenKind::LessEqual, count, limit) => {
            program.integer(limit).is_some_and(|limit| limit <= FEW_TURNS)
                && names_any(program, count, counters)
        }
        _ => false,
    }
}

fn feeds_an_atomic(program: &ProgramView, expr: Id<Expr>) -> bool {
    let mut outer = std::iter::successors(program.parent(expr), |&it| program.parent(it));
    outer.any(|it| matches!(program.effect(it), Some(Effect::Atomic(_))))
}

fn is_volatile(program: &ProgramView, access: MemoryAccess) -> bool {
    access.space != Space::Private
        && program.expr(access.expr).ty.qualifiers().contains(Qualifiers::VOLATILE)
}

fn only_reads(program: &ProgramView, access: MemoryAccess) -> bool {
    let AccessKind::Atomic(atomic) = access.kind else { return access.kind == AccessKind::Read };
    let operand = program.operands(access.expr).get(1).and_then(|&it| program.integer(it));
    atomic.operation == Load || (matches!(atomic.operation, Add | Or) && operand == Some(0))
}

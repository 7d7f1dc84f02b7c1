//! Barrier intervals: which barriers may be the latest when an expression is evaluated.
//!
//! If a group keeps together, all its work-items have passed the same barrier last. So two accesses
//! that have no latest barrier in common always have one between them.

use std::ops::{BitOr, BitOrAssign};

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind};
use clinic_syntax::limits::with_stack;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Calls;
use crate::program::{Key, Loop, Node, ProgramView, key};

/// A set of intervals, each by the barrier that begins it. Barriers may share a bit, which only makes
/// more sets meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Intervals(u128);

pub struct BarrierIntervals {
    of_expressions: Vec<Intervals>,
}

/// A point where control flow merges.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Join {
    Entry(Key),
    Exit(Key),
    NextTurn(Id<Stmt>),
    Continue(Id<Stmt>),
    Break(Id<Stmt>),
}

struct Pass<'a> {
    program: &'a ProgramView<'a>,
    barriers: FxHashMap<Id<Expr>, Intervals>,
    convergent: FxHashSet<Key>,
    joins: FxHashMap<Join, Intervals>,
    has_changed: bool,
    of_expressions: Vec<Intervals>,
}

/// What the jumps in a statement refer to.
#[derive(Clone, Copy)]
struct Targets {
    function: Key,
    of_break: Option<Id<Stmt>>,
    of_continue: Option<Id<Stmt>>,
    /// The intervals with which a `case` is entered.
    cases: Intervals,
}

impl Intervals {
    const NONE: Self = Self(0);
    const FIRST: Self = Self(1);
    const ALL: Self = Self(u128::MAX);

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Intervals {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Intervals {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BarrierIntervals {
    /// Only the calls in `barriers` end an interval, and only if they are whole statements.
    pub fn new(program: &ProgramView, calls: &Calls, barriers: &[Id<Expr>]) -> Self {
        let bits = (1..u128::BITS).cycle().map(|bit| Intervals(1 << bit));
        let mut pass = Pass {
            program,
            barriers: barriers.iter().copied().zip(bits).collect(),
            convergent: calls.convergent(),
            joins: FxHashMap::default(),
            has_changed: true,
            of_expressions: vec![Intervals::NONE; program.tree.expressions.iter().len()],
        };
        while std::mem::take(&mut pass.has_changed) {
            for body in &calls.bodies {
                let is_open = body.goto.is_some() || calls.has_unseen_callers(body.function);
                pass.function(body.function, is_open);
            }
        }
        Self { of_expressions: pass.of_expressions }
    }

    pub fn of(&self, expr: Id<Expr>) -> Intervals {
        self.of_expressions[expr.index()]
    }
}

impl Pass<'_> {
    /// Adds `intervals` to those that reach `join`, and returns them all.
    fn join(&mut self, join: Join, intervals: Intervals) -> Intervals {
        let known = self.joins.entry(join).or_default();
        self.has_changed |= *known | intervals != *known;
        *known |= intervals;
        *known
    }

    /// `is_open` if it has a `goto` or callers in other units, so that control may come from
    /// anywhere.
    fn function(&mut self, function: &Function, is_open: bool) {
        let Some(block) = function.body else { return };
        let start = if function.is_kernel { Intervals::FIRST } else { Intervals::NONE };
        let entry = self.join(Join::Entry(key(function)), start);
        let (of_break, of_continue, cases) = (None, None, Intervals::NONE);
        let targets = Targets { function: key(function), of_break, of_continue, cases };
        let end = match is_open {
            true => self.in_any_order(Node::Stmt(block), Intervals::ALL, targets),
            false => self.statement(block, entry, targets),
        };
        self.join(Join::Exit(key(function)), end);
    }

    /// Returns the intervals after it.
    fn statement(&mut self, stmt: Id<Stmt>, now: Intervals, targets: Targets) -> Intervals {
        let program = self.program;
        with_stack(|| match program.stmt(stmt).kind {
            _ if let Some(parts) = Loop::of(program.stmt(stmt)) => {
                self.repetition(stmt, parts, now, targets)
            }
            StmtKind::Expr(call) if let Some(&begun) = self.barriers.get(&call) => {
                self.in_any_order(Node::Expr(call), now, targets);
                begun
            }
            StmtKind::Expr(call)
                if let ExprKind::Call(callee, _) = program.expr(call).kind
                    && self.convergent.contains(&key(program.function(callee))) =>
            {
                let arguments = program.operands(call).into_iter().map(Node::Expr);
                let now = self.all_in_any_order(&Vec::from_iter(arguments), now, targets);
                self.join(Join::Entry(key(program.function(callee))), now);
                self.join(Join::Exit(key(program.function(callee))), Intervals::NONE)
            }
            StmtKind::Compound(parts) | StmtKind::Labelled(parts) => {
                let parts = program.tree.statement_lists[parts].iter();
                parts.fold(now, |now, &part| self.statement(part, now, targets))
            }
            StmtKind::If { condition, then, otherwise } => {
                let now = self.in_any_order(Node::Expr(condition), now, targets);
                self.statement(then, now, targets)
                    | otherwise.map_or(now, |it| self.statement(it, now, targets))
            }
            StmtKind::Switch { value, body } => {
                let cases = self.in_any_order(Node::Expr(value), now, targets);
                let end =
                    self.statement(body, cases, Targets { of_break: Some(stmt), cases, ..targets });
                self.join(Join::Break(stmt), cases | end)
            }
            StmtKind::Case { .. } | StmtKind::Default => now | targets.cases,
            _ => self.in_any_order(Node::Stmt(stmt), now, targets),
        })
    }

    fn repetition(
        &mut self,
        stmt: Id<Stmt>,
        Loop { condition, step, body, .. }: Loop,
        mut now: Intervals,
        targets: Targets,
    ) -> Intervals {
        if let StmtKind::For { start, .. } = self.program.stmt(stmt).kind {
            now = self.statement(start, now, targets);
        }
        let inside = Targets { of_break: Some(stmt), of_continue: Some(stmt), ..targets };
        // The condition of a `do` is taken to come first as well.
        let head = self.join(Join::NextTurn(stmt), now);
        let head = condition.map_or(head, |it| self.in_any_order(Node::Expr(it), head, inside));
        let end = self.statement(body, head, inside);
        let end = self.join(Join::Continue(stmt), end);
        let end = step.map_or(end, |it| self.in_any_order(Node::Expr(it), end, inside));
        self.join(Join::NextTurn(stmt), end);
        self.join(Join::Break(stmt), head)
    }

    fn in_any_order(&mut self, node: Node, now: Intervals, targets: Targets) -> Intervals {
        self.all_in_any_order(&[node], now, targets)
    }

    /// Any part of `nodes` may be left out or come again, and any jump in them may be taken or not.
    fn all_in_any_order(
        &mut self,
        nodes: &[Node],
        mut now: Intervals,
        targets: Targets,
    ) -> Intervals {
        let (program, mut parts) = (self.program, Vec::new());
        nodes.iter().for_each(|&node| program.walk(node, &mut |part| parts.push(part)));
        let callee = |expr| match program.expr(expr).kind {
            ExprKind::Call(callee, _) => Some(key(program.function(callee))),
            _ => None,
        };
        for expr in parts.iter().filter_map(|part| part.expr()) {
            now |= self.barriers.get(&expr).copied().unwrap_or_default();
            if let Some(callee) = callee(expr).filter(|it| self.convergent.contains(it)) {
                now |= self.join(Join::Exit(callee), Intervals::NONE);
            }
        }
        for part in parts {
            let join = match part {
                Node::Expr(expr) => {
                    self.of_expressions[expr.index()] = now;
                    callee(expr).map(Join::Entry)
                }
                Node::Stmt(stmt) => match program.stmt(stmt).kind {
                    StmtKind::Break => targets.of_break.map(Join::Break),
                    StmtKind::Continue => targets.of_continue.map(Join::Continue),
                    StmtKind::Return(_) => Some(Join::Exit(targets.function)),
                    _ => None,
                },
            };
            join.map(|join| self.join(join, now));
        }
        now
    }
}

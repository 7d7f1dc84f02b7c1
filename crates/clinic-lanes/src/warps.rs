//! Keeps NVIDIA's warps together in code to which another pass has added loops.
//!
//! Since Volta, lanes that wait at the end of a branch are let go when the others spin, as they may
//! in a compare-and-swap. A program that counts on its warps then falls apart. So each statement in
//! which lanes may part notes who enters it, and waits for them at its end.

use clinic_analysis::program::{Key, Node, ProgramView, key};
use clinic_analysis::{Body, Calls};
use clinic_rewrite::Editor;
use clinic_sema::Id;
use clinic_sema::builtins::{Atomic, AtomicOperation, Effect};
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind};
use clinic_sema::types::Qualifiers;
use clinic_syntax::TokenKind;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashSet;

use crate::operands::chooser;

/// The functions that the edits call. They follow [`clinic_rewrite::PRELUDE`].
pub const WARP_RUNTIME: &str = include_str!("warps.cl");

pub struct Rejoining<'a> {
    program: &'a ProgramView<'a>,
    /// The functions in which a lane may wait for another, which then must not wait for it.
    spinning: FxHashSet<Key>,
}

/// What a construct holds.
#[derive(Clone, Copy, Default)]
struct Contents {
    parts_lanes: bool,
    has_added_code: bool,
    /// A lock is tried or a flag is read.
    polls: bool,
    spins: bool,
    /// Jumps out of it, and labels that are jumped to from outside.
    breaks: bool,
    continues: bool,
    returns: bool,
    has_cases: bool,
}

impl Contents {
    fn and(self, other: Self) -> Self {
        Self {
            parts_lanes: self.parts_lanes || other.parts_lanes,
            has_added_code: self.has_added_code || other.has_added_code,
            polls: self.polls || other.polls,
            spins: self.spins || other.spins,
            breaks: self.breaks || other.breaks,
            continues: self.continues || other.continues,
            returns: self.returns || other.returns,
            has_cases: self.has_cases || other.has_cases,
        }
    }

    fn needs_wait(self) -> bool {
        let has_other_ways = self.breaks || self.continues || self.returns || self.has_cases;
        self.parts_lanes && self.has_added_code && !self.spins && !has_other_ways
    }
}

impl<'a> Rejoining<'a> {
    pub fn new(program: &'a ProgramView<'a>, calls: &Calls) -> Self {
        let mut rejoining = Self { program, spinning: FxHashSet::default() };
        let mut known = usize::MAX;
        while std::mem::replace(&mut known, rejoining.spinning.len()) != rejoining.spinning.len() {
            for body in &calls.bodies {
                let contents =
                    body.nodes.first().map(|&it| rejoining.visit(it, &|_| false, &mut |_| {}));
                if contents.is_some_and(|it| it.spins || (it.polls && body.goto.is_some())) {
                    rejoining.spinning.insert(key(body.function));
                }
            }
        }
        rejoining
    }

    /// `is_edited` tells the expressions at which code has been added.
    pub fn apply(&self, body: &Body, is_edited: impl Fn(Id<Expr>) -> bool, editor: &mut Editor) {
        let Some(&block) = body.nodes.first().filter(|_| body.goto.is_none()) else { return };
        self.visit(block, &is_edited, &mut |stmt| {
            let lanes = editor.fresh_name("lanes");
            let before = format!("uint {lanes} = __clinic_present_lanes();");
            let after = format!("__clinic_rejoin({lanes});");
            match self.program.stmt(stmt).kind {
                StmtKind::Declaration(_) => editor.wrap(stmt, before, after),
                _ => editor.wrap(stmt, format!("{{ {before}"), after + " }"),
            }
        });
    }

    /// Gives `wait_after` the statements that need it, inner ones first.
    fn visit(
        &self,
        node: Node,
        is_edited: &impl Fn(Id<Expr>) -> bool,
        wait_after: &mut impl FnMut(Id<Stmt>),
    ) -> Contents {
        let program = self.program;
        let kind = if let Node::Stmt(stmt) = node { Some(program.stmt(stmt).kind) } else { None };
        let (mut all, mut polls_in_test) = (Contents::default(), false);
        for part in program.children(node) {
            let own = with_stack(|| self.visit(part, is_edited, wait_after));
            match part {
                Node::Stmt(stmt) if own.needs_wait() && self.can_be_wrapped(stmt, kind) => {
                    wait_after(stmt)
                }
                Node::Expr(expr) => {
                    polls_in_test |= program.parts(expr).any(|it| self.is_volatile(it))
                }
                Node::Stmt(_) => {}
            }
            all = all.and(own);
        }
        match (node, kind) {
            (Node::Expr(expr), _) => all.and(self.of_expression(expr, is_edited(expr))),
            (_, Some(StmtKind::While { .. } | StmtKind::DoWhile { .. } | StmtKind::For { .. })) => {
                let spins = all.spins || all.polls || polls_in_test;
                Contents { parts_lanes: true, spins, breaks: false, continues: false, ..all }
            }
            (_, Some(StmtKind::Switch { .. })) => {
                Contents { parts_lanes: true, breaks: false, has_cases: false, ..all }
            }
            (_, Some(StmtKind::If { .. })) => Contents { parts_lanes: true, ..all },
            (_, Some(StmtKind::Break)) => Contents { breaks: true, ..all },
            (_, Some(StmtKind::Continue)) => Contents { continues: true, ..all },
            (_, Some(StmtKind::Return(_))) => Contents { returns: true, ..all },
            (_, Some(StmtKind::Case { .. } | StmtKind::Default)) => {
                Contents { has_cases: true, ..all }
            }
            _ => all,
        }
    }

    /// A block's statements wait for themselves. The first clause of a `for` must stay one, and the
    /// last statement of `({ })` gives its value.
    fn can_be_wrapped(&self, stmt: Id<Stmt>, outer: Option<StmtKind>) -> bool {
        let Stmt { kind, tokens } = self.program.stmt(stmt);
        let next = [0, 1].map(|offset| self.program.token_kind(tokens.end + offset));
        !matches!(kind, StmtKind::Compound(_))
            && !matches!(outer, Some(StmtKind::For { start, .. }) if start == stmt)
            && next != [TokenKind::CloseBrace, TokenKind::CloseParen]
    }

    fn is_volatile(&self, expr: Id<Expr>) -> bool {
        self.program.expr(expr).ty.qualifiers().contains(Qualifiers::VOLATILE)
    }

    fn of_expression(&self, expr: Id<Expr>, is_edited: bool) -> Contents {
        use AtomicOperation::{CompareExchange, Exchange, Load, Or, TestAndSet};
        let program = self.program;
        let callee = match program.expr(expr).kind {
            ExprKind::Call(callee, _) => Some(program.function(callee)),
            _ => None,
        };
        let polls = match program.builtin(expr) {
            Some((Effect::Atomic(Atomic { operation, .. }), [_, operands @ ..])) => {
                matches!(operation, CompareExchange | Exchange | Load | Or | TestAndSet)
                    || operands.first().is_some_and(|&it| program.integer(it) == Some(0))
            }
            _ => false,
        };
        Contents {
            parts_lanes: callee.is_some() || chooser(program, expr).is_some(),
            has_added_code: callee.is_some() || is_edited,
            polls: polls && !program.is_discarded(expr),
            spins: callee.is_some_and(|callee| self.spinning.contains(&key(callee))),
            ..Contents::default()
        }
    }
}

//! Which calls every work-item of a group is sure to reach. A barrier among them needs no check, and
//! a repair may put one in their place.
//!
//! A value varies if it may differ between the work-items of a group, and control varies if some
//! of them may be elsewhere. Both are facts about a variable or a loop as a whole.

use clinic_sema::Id;
use clinic_sema::builtins::{Agreement, Effect, Query, Scope};
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Variable};
use clinic_sema::types::Space;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashSet;

use super::{Calls, Variables};
use crate::program::{Key, Node, Program, key, space};

/// The work-items that are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    WorkGroup,
    /// A work-group whose sub-groups all have one size.
    EvenWorkGroup,
    SubGroup,
}

impl Group {
    fn agreement(self, effect: Effect) -> Agreement {
        match effect {
            Effect::Query(Query::SubGroupSize) if self == Self::EvenWorkGroup => {
                Agreement::Always(Scope::WorkGroup)
            }
            _ => effect.agreement(),
        }
    }

    fn scope(self) -> Scope {
        if self == Self::SubGroup { Scope::SubGroup } else { Scope::WorkGroup }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact {
    Value(Id<Variable>),
    Result(Key),
    /// Work-items may leave this loop at different times.
    Loop(Id<Stmt>),
    /// A barrier in this function may be reached by a part of the group.
    Divergent(Key),
    /// A part of the group may be elsewhere during this function, whatever its own conditions.
    Apart(Key),
    /// A part of the group may pass this call of a built-in function by.
    Split(Id<Expr>),
}

/// The jumps out of a statement that a part of the group may take.
#[derive(Clone, Copy, Default)]
struct Exits {
    breaks: bool,
    continues: bool,
    returns: bool,
}

impl Exits {
    fn any(self) -> bool {
        self.breaks || self.continues || self.returns
    }

    fn or(self, other: Self) -> Self {
        Self {
            breaks: self.breaks || other.breaks,
            continues: self.continues || other.continues,
            returns: self.returns || other.returns,
        }
    }
}

struct Analysis<'a> {
    program: Program<'a>,
    variables: &'a Variables,
    meeting: &'a FxHashSet<Key>,
    group: Group,
    function: &'a Function,
    facts: &'a mut FxHashSet<Fact>,
}

/// The functions of `meeting` in which a part of the group may reach a barrier, or a call on the
/// way to one.
pub fn divergent_functions(
    program: Program,
    calls: &Calls,
    variables: &Variables,
    meeting: &FxHashSet<Key>,
) -> FxHashSet<Key> {
    if meeting.is_empty() {
        return FxHashSet::default();
    }
    let facts = facts(program, calls, variables, meeting, Group::WorkGroup);
    meeting.iter().copied().filter(|&key| facts.contains(&Fact::Divergent(key))).collect()
}

/// The calls of built-in functions that the work-items reach all together or not at all. With a hole
/// in the tree, which may hide any call or assignment, there are none.
pub fn converged_calls(
    program: Program,
    calls: &Calls,
    variables: &Variables,
    group: Group,
) -> FxHashSet<Id<Expr>> {
    if calls.bodies.iter().any(|body| body.opaque.is_some()) {
        return FxHashSet::default();
    }
    let facts = facts(program, calls, variables, &FxHashSet::default(), group);
    let together = calls.bodies.iter().filter(|it| !facts.contains(&Fact::Apart(key(it.function))));
    (together.flat_map(|body| body.expressions()))
        .filter(|&expr| program.builtin(expr).is_some() && !facts.contains(&Fact::Split(expr)))
        .collect()
}

fn facts(
    program: Program,
    calls: &Calls,
    variables: &Variables,
    meeting: &FxHashSet<Key>,
    group: Group,
) -> FxHashSet<Fact> {
    let mut facts = FxHashSet::default();
    let mut known = usize::MAX;
    while std::mem::replace(&mut known, facts.len()) != facts.len() {
        for body in &calls.bodies {
            let has_goto = body.has_goto(program);
            let (function, facts) = (body.function, &mut facts);
            let mut analysis = Analysis { program, variables, meeting, group, function, facts };
            function.body.map(|body| analysis.statement(body, has_goto));
        }
    }
    facts
}

impl Analysis<'_> {
    fn note(&mut self, fact: Fact, holds: bool) {
        if holds {
            self.facts.insert(fact);
        }
    }

    fn statement(&mut self, stmt: Id<Stmt>, is_split: bool) -> Exits {
        with_stack(|| self.statement_here(stmt, is_split))
    }

    /// `is_split` says that control varies where the statement begins.
    fn statement_here(&mut self, stmt: Id<Stmt>, is_split: bool) -> Exits {
        let (program, none) = (self.program, Exits::default());
        match program.stmt(stmt).kind {
            StmtKind::Declaration(declared) => {
                // Whoever has the variable in scope has run its initializer.
                for (variable, value) in program.initializers(declared) {
                    let varies = self.varies(value, is_split);
                    self.note(Fact::Value(variable), varies);
                }
                none
            }
            StmtKind::If { condition, then, otherwise } => {
                let is_split = self.varies(condition, is_split) || is_split;
                let exits = self.statement(then, is_split);
                otherwise.map_or(exits, |otherwise| exits.or(self.statement(otherwise, is_split)))
            }
            StmtKind::Switch { value, body } => {
                let is_split = self.varies(value, is_split) || is_split;
                Exits { breaks: false, ..self.statement(body, is_split) }
            }
            StmtKind::While { condition, body } | StmtKind::DoWhile { body, condition } => {
                self.repeated(stmt, Some(condition), None, body, is_split)
            }
            StmtKind::For { start, condition, step, body } => {
                self.statement(start, is_split);
                self.repeated(stmt, condition, step, body, is_split)
            }
            StmtKind::Break => Exits { breaks: is_split, ..none },
            StmtKind::Continue => Exits { continues: is_split, ..none },
            StmtKind::Return(value) => {
                let varies = value.is_some_and(|value| self.varies(value, is_split));
                self.note(Fact::Result(key(self.function)), varies || is_split);
                Exits { returns: is_split, ..none }
            }
            _ => program.children(Node::Stmt(stmt)).into_iter().fold(
                none,
                |exits, part| match part {
                    Node::Stmt(part) => exits.or(self.statement(part, is_split || exits.any())),
                    Node::Expr(part) => {
                        self.varies(part, is_split);
                        exits
                    }
                },
            ),
        }
    }

    fn repeated(
        &mut self,
        stmt: Id<Stmt>,
        condition: Option<Id<Expr>>,
        step: Option<Id<Expr>>,
        body: Id<Stmt>,
        is_split: bool,
    ) -> Exits {
        let is_split = is_split || self.facts.contains(&Fact::Loop(stmt));
        let varies = condition.is_some_and(|condition| self.varies(condition, is_split));
        let exits = self.statement(body, is_split);
        step.map(|step| self.varies(step, is_split));
        self.note(Fact::Loop(stmt), varies || exits.breaks || exits.returns);
        Exits { returns: exits.returns, ..Exits::default() }
    }

    fn varies(&mut self, expr: Id<Expr>, is_split: bool) -> bool {
        with_stack(|| self.varies_here(expr, is_split))
    }

    fn varies_here(&mut self, expr: Id<Expr>, is_split: bool) -> bool {
        let program = self.program;
        let Expr { kind, ty, .. } = program.expr(expr);
        let is_lazy = matches!(
            kind,
            ExprKind::Conditional { .. } | ExprKind::Binary(Op::AmpAmp | Op::PipePipe, ..)
        );
        let mut operands: Vec<bool> = Vec::new();
        for operand in program.operands(expr) {
            let is_chosen = is_lazy && operands.first() == Some(&true);
            operands.push(self.varies(operand, is_split || is_chosen));
        }
        let any = operands.contains(&true);
        match kind {
            ExprKind::Variable(variable) if program.is_private(variable) => {
                !self.variables.is_plain(program, variable)
                    || self.facts.contains(&Fact::Value(variable))
            }
            // Memory that the kernel can write may change while the group reads it.
            ExprKind::Variable(_) | ExprKind::Dereference(_) | ExprKind::Index { .. }
                if program.whole(expr).is_none() =>
            {
                any || !ty.is_read_only() || !matches!(space(ty), Space::Global | Space::Constant)
            }
            ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. } => {
                if let Some(variable) = program.holder(object) {
                    self.note(Fact::Value(variable), any || is_split);
                }
                any
            }
            ExprKind::Call(callee, _) => {
                let callee = program.function(callee);
                for (&parameter, varies) in program.parameters(callee).iter().zip(operands) {
                    self.note(Fact::Value(parameter), varies);
                }
                let is_apart = is_split || self.facts.contains(&Fact::Apart(key(self.function)));
                self.note(Fact::Apart(key(callee)), is_apart);
                let meets = self.meeting.contains(&key(callee));
                self.note(Fact::Divergent(key(self.function)), meets && is_split);
                callee.body.is_none() || self.facts.contains(&Fact::Result(key(callee)))
            }
            ExprKind::BuiltinCall(..) if let Some(effect) = program.effect(expr) => {
                self.note(Fact::Divergent(key(self.function)), effect.is_for_group() && is_split);
                self.note(Fact::Split(expr), is_split);
                match self.group.agreement(effect) {
                    Agreement::GivenArguments(scope) => any || scope < self.group.scope(),
                    Agreement::Always(scope) => scope < self.group.scope(),
                }
            }
            ExprKind::Statements(body) => {
                let exits = self.statement(body, is_split);
                self.note(Fact::Divergent(key(self.function)), exits.any());
                self.note(Fact::Apart(key(self.function)), exits.any());
                true
            }
            _ => any,
        }
    }
}

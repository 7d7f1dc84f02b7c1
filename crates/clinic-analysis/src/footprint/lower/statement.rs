//! Statements, as blocks and exits.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Stmt, StmtKind};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;

use super::{Block, Lowering, UNKNOWN};
use crate::footprint::term::{RESULT, Term, TermId};
use crate::program::Node;

impl Lowering<'_> {
    pub(super) fn statement(&mut self, stmt: Id<Stmt>) -> TermId {
        with_stack(|| self.statement_here(stmt))
    }

    fn statement_here(&mut self, stmt: Id<Stmt>) -> TermId {
        let (program, Stmt { kind, tokens }) = (self.program, self.program.stmt(stmt));
        match kind {
            StmtKind::Expr(expr) => self.value(expr),
            StmtKind::Declaration(variables) => {
                let declared = program.tree.variable_lists[variables].iter();
                // Without an initializer, it does not keep its value from a loop's last turn.
                let set = |&variable| {
                    let (slot, initializer) =
                        (self.slot(variable), program.variable(variable).initializer);
                    let value = initializer.map_or(UNKNOWN, |it| self.value(it));
                    self.add(Term::Set(slot, value))
                };
                let terms: Vec<_> =
                    declared.filter(|&&it| program.is_private(it)).map(set).collect();
                self.sequence(terms)
            }
            StmtKind::Compound(items) | StmtKind::Labelled(items) => {
                self.statements(&program.tree.statement_lists[items])
            }
            StmtKind::If { condition, then, otherwise } => {
                let (condition, then) = (self.value(condition), self.statement(then));
                let otherwise = otherwise.map_or(UNKNOWN, |it| self.statement(it));
                self.add(Term::Choose(condition, then, otherwise))
            }
            StmtKind::While { condition, body } => {
                self.repeat(|this| [this.leave_unless(condition), this.turn(body), UNKNOWN])
            }
            StmtKind::DoWhile { body, condition } => {
                self.repeat(|this| [this.turn(body), this.leave_unless(condition), UNKNOWN])
            }
            StmtKind::For { start, condition, step, body } => {
                let start = self.statement(start);
                let repetition = self.repeat(|this| {
                    let test = condition.map_or(UNKNOWN, |it| this.leave_unless(it));
                    [test, this.turn(body), step.map_or(UNKNOWN, |it| this.value(it))]
                });
                self.sequence([start, repetition])
            }
            StmtKind::Switch { value, body } => self.switch(value, body),
            StmtKind::Break => self.exit(Block::Break),
            StmtKind::Continue => self.exit(Block::Continue),
            StmtKind::Return(value) => {
                let value = value.map_or(UNKNOWN, |it| self.value(it));
                let terms = [self.add(Term::Set(RESULT, value)), self.exit(Block::Return)];
                self.sequence(terms)
            }
            StmtKind::Asm { outputs, inputs } => {
                let operands = [program.list(outputs), program.list(inputs)].concat();
                let terms = [self.effects(&operands), self.not_followed(tokens)];
                self.sequence(terms)
            }
            StmtKind::Empty
            | StmtKind::Case { .. }
            | StmtKind::Default
            | StmtKind::Label(_)
            | StmtKind::Goto(_) => UNKNOWN,
        }
    }

    fn statements(&mut self, items: &[Id<Stmt>]) -> TermId {
        let terms: Vec<_> = items.iter().map(|&item| self.statement(item)).collect();
        self.sequence(terms)
    }

    fn repeat(&mut self, parts: impl FnOnce(&mut Self) -> [TermId; 3]) -> TermId {
        self.block(Block::Break, |this| {
            let parts = parts(this);
            let body = this.sequence(parts);
            this.add(Term::Loop(body))
        })
    }

    fn turn(&mut self, body: Id<Stmt>) -> TermId {
        self.block(Block::Continue, |this| this.statement(body))
    }

    fn leave_unless(&mut self, condition: Id<Expr>) -> TermId {
        let (condition, exit) = (self.value(condition), self.exit(Block::Break));
        self.add(Term::Choose(condition, UNKNOWN, exit))
    }

    /// Each case follows the end of a block, and the innermost block chooses the one to leave.
    fn switch(&mut self, value: Id<Expr>, body: Id<Stmt>) -> TermId {
        let program = self.program;
        let items = match program.stmt(body).kind {
            StmtKind::Compound(items) => &program.tree.statement_lists[items],
            _ => &[body][..],
        };
        let labels = |item: Id<Stmt>| match program.stmt(item).kind {
            StmtKind::Labelled(all) => &program.tree.statement_lists[all],
            _ => &[][..],
        };
        let is_case =
            |it| matches!(program.stmt(it).kind, StmtKind::Case { .. } | StmtKind::Default);
        let on_top = items.iter().flat_map(|&item| labels(item)).filter(|&&it| is_case(it));
        if on_top.count() != self.cases_in(body) {
            return self.not_followed(program.stmt(body).tokens);
        }
        let arms: Vec<_> = items.chunk_by(|_, &next| labels(next).is_empty()).collect();
        let ty = program.types.scalar(program.expr(value).ty).map_or(Scalar::Int, Scalar::promoted);
        let (slot, value) = (self.temporary(), self.value(value));
        let (mut tests, subject) = (Vec::new(), self.add(Term::Get(slot)));
        let mut default = arms.len();
        for (index, arm) in arms.iter().enumerate() {
            for &label in labels(arm[0]) {
                match program.stmt(label).kind {
                    StmtKind::Case { low, high } => {
                        let (low, high) = (self.value(low), self.value(high.unwrap_or(low)));
                        let above = self.add(Term::Binary(Op::GreaterEqual, ty, subject, low));
                        let below = self.add(Term::Binary(Op::LessEqual, ty, subject, high));
                        let exit = self.add(Term::Exit(index));
                        let inner = self.add(Term::Choose(below, exit, UNKNOWN));
                        tests.push(self.add(Term::Choose(above, inner, UNKNOWN)));
                    }
                    StmtKind::Default => default = index,
                    _ => {}
                }
            }
        }
        tests.push(self.add(Term::Exit(default)));
        let cases = self.block(Block::Break, |this| {
            this.blocks.extend(arms.iter().map(|_| Block::Case));
            arms.iter().fold(this.sequence(tests), |earlier, arm| {
                this.blocks.pop();
                let terms = [this.add(Term::Block(earlier)), this.statements(arm)];
                this.sequence(terms)
            })
        });
        let terms = [self.add(Term::Set(slot, value)), cases];
        self.sequence(terms)
    }

    /// The labels in `stmt` that belong to the `switch` around it.
    fn cases_in(&self, stmt: Id<Stmt>) -> usize {
        let inner =
            |node| if let Node::Stmt(it) = node { with_stack(|| self.cases_in(it)) } else { 0 };
        match self.program.stmt(stmt).kind {
            StmtKind::Case { .. } | StmtKind::Default => 1,
            StmtKind::Switch { .. } => 0,
            _ => self.program.children(Node::Stmt(stmt)).into_iter().map(inner).sum(),
        }
    }
}

//! The predication of expressions, whose convergent parts inactive work-items must evaluate too.

use clinic_analysis::program::Node;
use clinic_rewrite::is_value;
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Scope};
use clinic_sema::tree::{Expr, ExprKind, StmtKind};
use clinic_sema::types::Type;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;

use super::{Planned, Planner, Targets};
use crate::Copies;
use crate::operands::{deciding_operand, values};
use crate::order::Position;
use crate::predication::Predication;

impl Planner<'_> {
    /// Plans an expression at which all work-items are active.
    pub(super) fn operand_of_all(&mut self, expr: Id<Expr>) -> Planned {
        let (program, convergence) = (self.program, self.convergence);
        if !self.is_entered(Node::Expr(expr)) {
            return Ok(());
        }
        if convergence.wait(Position::WithinUpdate(expr)).is_some() {
            return self.operand(expr);
        }
        match deciding_operand(program, expr).filter(|&it| !convergence.is_uniform(it)) {
            Some(first) if self.has_entered_choice(expr) => self.choice(expr, first, true)?,
            _ => {
                for part in program.children(Node::Expr(expr)) {
                    with_stack(|| match part {
                        Node::Stmt(part) => self.statement(part, Targets::default()),
                        Node::Expr(part) => self.operand_of_all(part),
                    })?;
                }
            }
        }
        self.add_waits(expr)
    }

    fn add_waits(&mut self, expr: Id<Expr>) -> Planned {
        let after = self.convergence.wait(Position::AfterValue(expr));
        let before = self.convergence.wait(Position::BeforeClause(expr));
        self.predications.extend(after.map(|scope| Predication::WaitAfter(expr, scope)));
        self.predications.extend(before.map(|scope| Predication::WaitBefore(expr, scope)));
        Ok(())
    }

    /// Lets inactive work-items evaluate `expr`: they make its convergent calls, and skip the rest.
    pub(super) fn operand(&mut self, expr: Id<Expr>) -> Planned {
        let (ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. }, Some(scope)) =
            (self.program.expr(expr).kind, self.convergence.wait(Position::WithinUpdate(expr)))
        else {
            with_stack(|| self.operation(expr))?;
            return self.add_waits(expr);
        };
        // The object is evaluated twice, so it must have no side effects.
        self.refuse_if_entered(object)?;
        self.program.is_pure(object).then_some(()).ok_or(self.program.expr(object).tokens)?;
        self.add(Predication::CopyObject { object })?;
        with_stack(|| self.operation(expr))?;
        self.add(Predication::StoreCopy { expr, object, scope })?;
        self.add_waits(expr)
    }

    /// The same without the waits at `expr` itself.
    fn operation(&mut self, expr: Id<Expr>) -> Planned {
        let (program, convergence) = (self.program, self.convergence);
        let Expr { kind, ty, tokens } = program.expr(expr);
        let is_call = convergence.of_call(expr).is_some();
        let parts = program.children(Node::Expr(expr));
        let is_entered = is_call || parts.into_iter().any(|part| self.is_entered(part));
        let is_passable = match kind {
            ExprKind::Convert(array) if program.is_array(array) => false,
            ExprKind::Initializer(_) | ExprKind::Convert(_) => true,
            _ if !is_entered => false,
            ExprKind::Call(callee, _) => is_call && !program.function(callee).is_kernel,
            ExprKind::BuiltinCall(..) => match program.effect(expr) {
                Some(Effect::Barrier(Scope::WorkGroup)) => return Ok(()),
                Some(Effect::AsyncWait) => convergence.copies == Copies::Replaced,
                effect => effect.is_some_and(|it| it.is_pure() || (is_call && !it.is_for_group())),
            },
            ExprKind::Conditional { .. } | ExprKind::Binary(Op::AmpAmp | Op::PipePipe, ..) => {
                !self.has_entered_choice(expr)
                    || (convergence.moves_operands() && deciding_operand(program, expr).is_none())
            }
            // An inactive work-item's divisor is zero.
            ExprKind::Binary(Op::Slash | Op::Percent, ..) => !convergence.moves_operands(),
            ExprKind::Binary(..)
            | ExprKind::Cast(_)
            | ExprKind::Unary(..)
            | ExprKind::Reinterpret(_)
            | ExprKind::Vector(_) => true,
            _ => false,
        };
        if is_passable {
            return program
                .operands(expr)
                .into_iter()
                .try_for_each(|operand| self.operand(operand));
        }
        if is_entered {
            return if is_call || !convergence.moves_operands() {
                Err(tokens)
            } else {
                self.take_apart(expr)
            };
        }
        let is_harmless = match kind {
            ExprKind::Variable(variable) => program.is_private(variable),
            // Supplied functions get their local memory as a decayed array.
            ExprKind::Convert(array) if convergence.moves_operands() => {
                matches!(program.expr(array).kind, ExprKind::Variable(_) | ExprKind::String)
            }
            _ => program.is_arithmetic_on_constants(expr),
        };
        let is_number = ty.unqualified() == Type::EVENT && convergence.copies == Copies::Replaced;
        if ty.is_void() || (!is_harmless && (is_number || is_value(program, ty))) {
            self.add(Predication::Operand(expr))?;
        }
        Ok(())
    }

    /// Plans an operation that only active work-items may perform, but whose operands all must
    /// evaluate.
    fn take_apart(&mut self, expr: Id<Expr>) -> Planned {
        let program = self.program;
        if let Some(first) = deciding_operand(program, expr) {
            return self.choice(expr, first, false);
        }
        if let ExprKind::Statements(block) = program.expr(expr).kind
            && let StmtKind::Compound(items) = program.stmt(block).kind
            && let Some((&last, others)) = program.tree.statement_lists[items].split_last()
        {
            others.iter().try_for_each(|&item| self.statement(item, Targets::default()))?;
            // The last one gives the value, so it must stay an expression.
            return match program.stmt(last).kind {
                StmtKind::Expr(value) => {
                    let wait = self.convergence.wait(Position::BeforeStatement(last));
                    self.operand(value)?;
                    wait.map_or(Ok(()), |scope| self.add(Predication::WaitBefore(value, scope)))
                }
                _ => self.statement(last, Targets::default()),
            };
        }
        let mut parts = values(program, expr);
        parts.retain(|&part| self.is_entered(Node::Expr(part)));
        parts.iter().try_for_each(|&part| self.operand(part))?;
        self.add(Predication::Hoist { expr, parts })
    }

    fn has_entered_choice(&self, expr: Id<Expr>) -> bool {
        self.program.operands(expr)[1..].iter().any(|&it| self.is_entered(Node::Expr(it)))
    }

    fn choice(&mut self, expr: Id<Expr>, first: Id<Expr>, are_all_active: bool) -> Planned {
        let Expr { kind, tokens, .. } = self.program.expr(expr);
        if matches!(kind, ExprKind::Conditional { then, .. } if self.program.is_short(first, then))
        {
            return Err(tokens);
        }
        if are_all_active { self.operand_of_all(first) } else { self.operand(first) }?;
        self.program.operands(expr)[1..].iter().try_for_each(|&chosen| self.operand(chosen))?;
        let end = self.points.fresh();
        self.add(Predication::Choice { expr, end })
    }

    pub(super) fn refuse_if_entered(&self, expr: Id<Expr>) -> Planned {
        if self.is_entered(Node::Expr(expr)) { Err(self.program.expr(expr).tokens) } else { Ok(()) }
    }
}

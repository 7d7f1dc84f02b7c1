//! The predication of statements: branches, loops and jumps.

use clinic_analysis::program::Node;
use clinic_sema::Id;
use clinic_sema::builtins::Scope;
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind};
use clinic_syntax::limits::with_stack;

use super::{Planned, Planner, Targets};
use crate::latch::without_latch;
use crate::order::Position;
use crate::predication::{LoopTest, Point, Predication};

impl Planner<'_> {
    pub(super) fn statement(&mut self, stmt: Id<Stmt>, targets: Targets) -> Planned {
        with_stack(|| match self.convergence.is_together(stmt) {
            true => self.statement_of_all(stmt, targets),
            false => self.statement_here(stmt, targets),
        })?;
        let wait = self.convergence.wait(Position::BeforeStatement(stmt));
        self.predications.extend(wait.map(|scope| Predication::WaitBeforeStatement(stmt, scope)));
        Ok(())
    }

    /// Plans a statement at whose start all work-items are active.
    fn statement_of_all(&mut self, stmt: Id<Stmt>, targets: Targets) -> Planned {
        let (program, node) = (self.program, Node::Stmt(stmt));
        let (kind, convergence) = (program.stmt(stmt).kind, self.convergence);
        if !self.is_entered(node) && self.jumps_out_of(node, targets).is_empty() {
            return Ok(());
        }
        let (inner, reconverges_after) = match kind {
            StmtKind::If { then: body, .. }
            | StmtKind::Switch { body, .. }
            | StmtKind::While { body, .. }
            | StmtKind::DoWhile { body, .. }
            | StmtKind::For { body, .. }
                if !convergence.is_together(body) =>
            {
                return self.statement_here(stmt, targets);
            }
            StmtKind::Switch { .. } => {
                let end = self.points.fresh();
                (Targets { breaks: Some(end), ..targets }, Some((stmt, end)))
            }
            StmtKind::While { body, .. }
            | StmtKind::DoWhile { body, .. }
            | StmtKind::For { body, .. } => {
                let next = self.points.fresh();
                (Targets { breaks: None, continues: Some(next) }, Some((body, next)))
            }
            _ => (targets, None),
        };
        self.refuse_jumps_in_expressions(stmt, targets)?;
        for part in program.children(node) {
            match part {
                Node::Stmt(part) => self.statement(part, inner)?,
                Node::Expr(part) => self.operand_of_all(part)?,
            }
        }
        if let Some((after, point)) = reconverges_after {
            let parts = program.children(node).into_iter();
            if parts.flat_map(|part| self.jumps_out_of(part, inner)).any(|(_, to)| to == point) {
                self.add(Predication::Reconverge { stmt: after, point })?;
            }
        }
        let has_join = matches!(kind, StmtKind::If { .. } | StmtKind::Switch { .. });
        if has_join && convergence.guards_joins() && self.is_entered(node) {
            self.add(Predication::WaitAfterStatement(stmt, Scope::WorkGroup))?;
        }
        Ok(())
    }

    fn statement_here(&mut self, stmt: Id<Stmt>, targets: Targets) -> Planned {
        let program = self.program;
        let Stmt { kind, tokens } = program.stmt(stmt);
        // A declaration must stay in its scope.
        let is_skippable = !matches!(kind, StmtKind::Empty | StmtKind::Declaration(_));
        // The labels of a uniform `switch` stay real labels.
        if matches!(kind, StmtKind::Case { .. } | StmtKind::Default)
            && self.labels.at(stmt).is_none()
        {
            return Ok(());
        }
        let is_skippable = is_skippable
            && !matches!(kind, StmtKind::Labelled(_) if self.convergence.moves_operands());
        if is_skippable && !self.is_entered(Node::Stmt(stmt)) {
            let jumps = self.jumps_out_of(Node::Stmt(stmt), targets);
            return self.add(Predication::Skip { stmt, jumps });
        }
        self.refuse_jumps_in_expressions(stmt, targets)?;
        match kind {
            StmtKind::Empty => Ok(()),
            StmtKind::Declaration(declared) => (program.initializers(declared))
                .filter(|&(variable, _)| program.variable(variable).value.is_none())
                .try_for_each(|(_, value)| self.operand(value)),
            StmtKind::Compound(items) | StmtKind::Labelled(items) => {
                let items = &program.tree.statement_lists[items];
                items.iter().try_for_each(|&item| self.statement(item, targets))
            }
            StmtKind::Expr(expr) => match program.expr(expr).kind {
                ExprKind::Assign(_, object, value) if !self.convergence.moves_operands() => {
                    self.refuse_if_entered(object)?;
                    self.operand(value)?;
                    self.add(Predication::Assignment { stmt, value })
                }
                _ => self.operand(expr),
            },
            StmtKind::Return(Some(value)) => {
                self.operand(value)?;
                self.add(Predication::Return(stmt))
            }
            StmtKind::If { condition, then, otherwise } => {
                let end = self.points.fresh();
                self.condition(condition, end, self.convergence.is_together(stmt))?;
                [then].into_iter().chain(otherwise).try_for_each(|it| self.branch(it, targets))?;
                let has_else = otherwise.is_some();
                self.add(Predication::If { stmt, condition, then, has_else, end })
            }
            StmtKind::Switch { value, body } => {
                let (end, is_entered) = (self.points.fresh(), self.is_entered(Node::Expr(value)));
                match is_entered {
                    true if !self.convergence.moves_operands() => return Err(tokens),
                    true => self.operand(value)?,
                    false => {}
                }
                let hoisted = is_entered.then_some(value);
                let cases = self.labels.add_cases(program, body, self.points)?;
                self.statement(body, Targets { breaks: Some(end), ..targets })?;
                self.add(Predication::Switch { stmt, hoisted, body, cases, end })
            }
            StmtKind::Case { .. } | StmtKind::Default | StmtKind::Label(_) => {
                self.add(Predication::Label { stmt, point: self.labels.at(stmt).ok_or(tokens)? })
            }
            StmtKind::While { condition, body } | StmtKind::DoWhile { body, condition } => {
                self.repeated(stmt, LoopTest::Condition(condition), body)
            }
            StmtKind::For { start, condition, step, body } => {
                if let StmtKind::Expr(first) = program.stmt(start).kind {
                    self.refuse_jumps_in_expressions(start, targets)?;
                    self.clause(first)?;
                } else {
                    self.statement(start, targets)?;
                }
                step.into_iter().try_for_each(|step| self.clause(without_latch(program, step)))?;
                let test = condition.map_or(LoopTest::MissingAfter(start), LoopTest::Condition);
                self.repeated(stmt, test, body)
            }
            _ => Err(tokens),
        }
    }

    /// Plans one branch of an `if`. A warp with no active lane may bypass it, if its waits are all
    /// within the warp and it has no label.
    fn branch(&mut self, branch: Id<Stmt>, targets: Targets) -> Planned {
        let node = Node::Stmt(branch);
        let is_for_warp = self.scope(node).max(self.convergence.at(node)) == Some(Scope::SubGroup);
        let may_bypass = is_for_warp && !self.labels.are_in(self.program, branch);
        self.statement(branch, targets)?;
        self.predications.extend(may_bypass.then_some(Predication::Bypass(branch)));
        Ok(())
    }

    fn repeated(&mut self, stmt: Id<Stmt>, test: LoopTest, body: Id<Stmt>) -> Planned {
        let (end, next) = (self.points.fresh(), self.points.fresh());
        if let LoopTest::Condition(condition) = test {
            self.condition(condition, end, false)?;
        }
        self.statement(body, Targets { breaks: Some(end), continues: Some(next) })?;
        let scope = self.scope(Node::Stmt(stmt)).unwrap_or(Scope::WorkGroup);
        self.add(Predication::Loop { stmt, test, body, next, end, scope })
    }

    fn clause(&mut self, clause: Id<Expr>) -> Planned {
        if self.convergence.moves_operands() && self.is_entered(Node::Expr(clause)) {
            return self.operand(clause);
        }
        self.refuse_if_entered(clause)?;
        self.add(Predication::Clause(clause))
    }

    fn condition(&mut self, condition: Id<Expr>, point: Point, are_all_active: bool) -> Planned {
        let is_entered = self.is_entered(Node::Expr(condition));
        match are_all_active {
            true => self.operand_of_all(condition)?,
            false if is_entered => self.operand(condition)?,
            false => {}
        }
        self.add(Predication::Condition { condition, point, is_entered })
    }
}

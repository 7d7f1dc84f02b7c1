//! Decides how each construct of a function is predicated on the active mask.
//!
//! Inactive work-items enter only what holds a convergent operation or a reconvergence point. They
//! skip any other statement whole, so most of a function keeps its own control flow. So does any
//! statement that all are known to execute together.

use std::fmt;

use clinic_analysis::program::{Node, ProgramView};
use clinic_rewrite::is_value;
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Scope};
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Tokens};
use clinic_sema::types::Type;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;

use crate::convergence::Convergence;
use crate::labels::Labels;
use crate::operands::{chooser, values};
use crate::order::Position;

/// A reconvergence point. Its number is not 0, and is unique in the unit, since a work-item goes on
/// waiting for it through calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Point(u32);

#[derive(Default)]
pub(crate) struct Points(u32);

pub(crate) struct MaskedFunction {
    pub(crate) body: Id<Stmt>,
    pub(crate) result: Type,
    /// What work-items wait for once they have returned.
    pub(crate) exit: Point,
    /// All enter it together, so it has a mask only if a predication needs one.
    is_trimmed: bool,
    /// Those of inner nodes come first.
    pub(crate) predications: Vec<Predication>,
}

pub(crate) enum Predication {
    /// A statement that inactive work-items skip. Each jump out of it becomes a wait.
    Skip {
        stmt: Id<Stmt>,
        jumps: Vec<(Id<Stmt>, Point)>,
    },
    /// An expression that gives inactive work-items zero, and is not evaluated by them.
    Operand(Id<Expr>),
    /// The first or the last clause of a `for`, which inactive work-items skip.
    Clause(Id<Expr>),
    /// Work-items for which it fails wait for `point`. Inactive ones evaluate it if it `is_entered`.
    Condition {
        condition: Id<Expr>,
        point: Point,
        is_entered: bool,
    },
    /// All evaluate the value, and only active work-items assign it.
    Assignment {
        stmt: Id<Stmt>,
        value: Id<Expr>,
    },
    /// All evaluate the value, and only active work-items return it.
    Return(Id<Stmt>),
    /// All pass through both branches.
    If {
        stmt: Id<Stmt>,
        condition: Id<Expr>,
        then: Id<Stmt>,
        has_else: bool,
        end: Point,
    },
    /// It only chooses the label to wait for, and all pass through the body.
    Switch {
        stmt: Id<Stmt>,
        /// Its value, if all evaluate that.
        hoisted: Option<Id<Expr>>,
        body: Id<Stmt>,
        cases: Vec<(Id<Stmt>, Point)>,
        end: Point,
    },
    Label {
        stmt: Id<Stmt>,
        point: Point,
    },
    /// All repeat it for as long as any is active.
    Loop {
        stmt: Id<Stmt>,
        test: LoopTest,
        body: Id<Stmt>,
        next: Point,
        end: Point,
        /// Among whom any must be.
        scope: Scope,
    },
    /// After a statement that keeps its own control flow, though some may jump to its end.
    Reconverge {
        stmt: Id<Stmt>,
        point: Point,
    },
    /// All evaluate `parts` into variables, and only active work-items the rest.
    Hoist {
        expr: Id<Expr>,
        parts: Vec<Id<Expr>>,
    },
    /// `?:`, `&&` or `||`, all of whose operands all pass through.
    Choice {
        expr: Id<Expr>,
        end: Point,
    },
    /// An update is made on a copy of its object, which `StoreCopy` stores after a wait.
    CopyObject {
        object: Id<Expr>,
    },
    StoreCopy {
        expr: Id<Expr>,
        object: Id<Expr>,
        scope: Scope,
    },
    WaitBeforeStatement(Id<Stmt>, Scope),
    WaitBefore(Id<Expr>, Scope),
    WaitAfter(Id<Expr>, Scope),
}

#[derive(Clone, Copy)]
pub(crate) enum LoopTest {
    Condition(Id<Expr>),
    /// A `for` has none after this first clause.
    MissingAfter(Id<Stmt>),
}

/// What work-items wait for after `break` and `continue`. `None` where those stay jumps.
#[derive(Clone, Copy, Default)]
struct Targets {
    breaks: Option<Point>,
    continues: Option<Point>,
}

/// The error is a construct that inactive work-items cannot pass.
type Planned = Result<(), Tokens>;

struct Planner<'a> {
    program: &'a ProgramView<'a>,
    convergence: &'a Convergence<'a>,
    points: &'a mut Points,
    labels: Labels,
    exit: Point,
    predications: Vec<Predication>,
}

impl Points {
    pub(crate) fn fresh(&mut self) -> Point {
        self.0 += 1;
        Point(self.0)
    }
}

impl fmt::Display for Point {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl MaskedFunction {
    pub(crate) fn has_mask(&self) -> bool {
        use Predication::{WaitAfter, WaitBefore, WaitBeforeStatement};
        let is_wait =
            |it: &_| matches!(it, WaitBeforeStatement(..) | WaitBefore(..) | WaitAfter(..));
        !self.is_trimmed || !self.predications.iter().all(is_wait)
    }
}

pub(crate) fn function(
    convergence: &Convergence,
    function: &Function,
    points: &mut Points,
) -> Result<MaskedFunction, Tokens> {
    let program = convergence.program;
    let (result, body) = (program.result(function), function.body.ok_or(function.name)?);
    // Inactive work-items would get a null pointer, and lose what another pass returns beside it.
    if program.types.pointee(result).is_some() && !convergence.moves_operands() {
        return Err(function.name.into());
    }
    let (labels, exit) = (Labels::of_gotos(program, body, points)?, points.fresh());
    let mut planner =
        Planner { program, convergence, points, labels, exit, predications: Vec::new() };
    planner.statement(body, Targets::default())?;
    let is_trimmed = convergence.is_together(body);
    Ok(MaskedFunction { body, result, exit, is_trimmed, predications: planner.predications })
}

impl Planner<'_> {
    fn add(&mut self, predication: Predication) -> Planned {
        self.predications.push(predication);
        Ok(())
    }

    /// Who must go into `node` together: for a convergent operation, or to reconverge. A wait before
    /// a statement is outside it.
    fn scope(&self, node: Node) -> Option<Scope> {
        let mut widest = None;
        self.program.walk(node, &mut |part| {
            let label = match part {
                Node::Stmt(stmt) => self.labels.at(stmt).map(|_| Scope::SubGroup),
                Node::Expr(_) => None,
            };
            let is_outside = matches!((part, node), (Node::Stmt(a), Node::Stmt(b)) if a == b);
            widest = widest.max(label).max(self.convergence.at(part).filter(|_| !is_outside));
        });
        widest
    }

    /// Whether inactive work-items go into `node`.
    fn is_entered(&self, node: Node) -> bool {
        self.scope(node).is_some()
    }

    fn statement(&mut self, stmt: Id<Stmt>, targets: Targets) -> Planned {
        with_stack(|| match self.convergence.is_together(stmt) {
            true => self.statement_of_all(stmt, targets),
            false => self.statement_here(stmt, targets),
        })?;
        let wait = self.convergence.wait(Position::BeforeStatement(stmt));
        self.predications.extend(wait.map(|scope| Predication::WaitBeforeStatement(stmt, scope)));
        Ok(())
    }

    /// For a statement at whose start all are active.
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
        Ok(())
    }

    /// For an expression that all evaluate.
    fn operand_of_all(&mut self, expr: Id<Expr>) -> Planned {
        let (program, convergence) = (self.program, self.convergence);
        if !self.is_entered(Node::Expr(expr)) {
            return Ok(());
        }
        if convergence.wait(Position::WithinUpdate(expr)).is_some() {
            return self.operand(expr);
        }
        match chooser(program, expr).filter(|&it| !convergence.is_uniform(it)) {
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

    fn statement_here(&mut self, stmt: Id<Stmt>, targets: Targets) -> Planned {
        let program = self.program;
        let Stmt { kind, tokens } = program.stmt(stmt);
        // A declaration must stay in its scope.
        let is_skippable = !matches!(kind, StmtKind::Empty | StmtKind::Declaration(_));
        // The labels of a `switch` that all take alike stay labels.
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
                for branch in [then].into_iter().chain(otherwise) {
                    self.statement(branch, targets)?;
                }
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
                step.into_iter().try_for_each(|step| self.clause(step))?;
                let test = condition.map_or(LoopTest::MissingAfter(start), LoopTest::Condition);
                self.repeated(stmt, test, body)
            }
            _ => Err(tokens),
        }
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

    /// Lets inactive work-items evaluate `expr`: they make its convergent calls, and skip the rest.
    fn operand(&mut self, expr: Id<Expr>) -> Planned {
        let (ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. }, Some(scope)) =
            (self.program.expr(expr).kind, self.convergence.wait(Position::WithinUpdate(expr)))
        else {
            with_stack(|| self.operation(expr))?;
            return self.add_waits(expr);
        };
        // The object is named twice.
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
                effect => effect.is_some_and(|it| it.is_pure() || (is_call && !it.is_for_group())),
            },
            ExprKind::Conditional { .. } | ExprKind::Binary(Op::AmpAmp | Op::PipePipe, ..) => {
                !self.has_entered_choice(expr)
                    || (convergence.moves_operands() && chooser(program, expr).is_none())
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
            // Supplied functions are handed their local memory so.
            ExprKind::Convert(array) if convergence.moves_operands() => {
                matches!(program.expr(array).kind, ExprKind::Variable(_) | ExprKind::String)
            }
            _ => program.is_arithmetic_on_constants(expr),
        };
        if ty.is_void() || (!is_harmless && is_value(program, ty)) {
            self.add(Predication::Operand(expr))?;
        }
        Ok(())
    }

    /// For an operation that only active work-items may perform, on operands that all must evaluate.
    fn take_apart(&mut self, expr: Id<Expr>) -> Planned {
        let program = self.program;
        if let Some(first) = chooser(program, expr) {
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

    fn refuse_if_entered(&self, expr: Id<Expr>) -> Planned {
        if self.is_entered(Node::Expr(expr)) { Err(self.program.expr(expr).tokens) } else { Ok(()) }
    }

    /// A work-item that jumps out of a statement expression would leave the group behind.
    fn refuse_jumps_in_expressions(&self, stmt: Id<Stmt>, targets: Targets) -> Planned {
        let parts = self.program.children(Node::Stmt(stmt)).into_iter();
        let expressions = parts.filter(|part| matches!(part, Node::Expr(_)));
        let mut jumps = expressions.flat_map(|expr| self.jumps_out_of(expr, targets));
        jumps.next().map_or(Ok(()), |(jump, _)| Err(self.program.stmt(jump).tokens))
    }

    /// Each with the point that it leads to.
    fn jumps_out_of(&self, node: Node, targets: Targets) -> Vec<(Id<Stmt>, Point)> {
        let (mut jumps, mut pending) = (Vec::new(), vec![(node, targets)]);
        while let Some((node, mut targets)) = pending.pop() {
            if let Node::Stmt(stmt) = node {
                // A jump that all take together stays one.
                let may_part = !self.convergence.is_together(stmt);
                let mut leads_to = |point: Option<Point>| {
                    jumps.extend(point.filter(|_| may_part).map(|it| (stmt, it)));
                };
                match self.program.stmt(stmt).kind {
                    StmtKind::Break => leads_to(targets.breaks),
                    StmtKind::Continue => leads_to(targets.continues),
                    StmtKind::Return(_) => leads_to(Some(self.exit)),
                    StmtKind::Goto(name) => leads_to(self.labels.named(name)),
                    StmtKind::Switch { .. } => targets.breaks = None,
                    StmtKind::While { .. } | StmtKind::DoWhile { .. } | StmtKind::For { .. } => {
                        targets = Targets::default();
                    }
                    _ => {}
                }
            }
            pending.extend(self.program.children(node).into_iter().map(|child| (child, targets)));
        }
        jumps
    }
}

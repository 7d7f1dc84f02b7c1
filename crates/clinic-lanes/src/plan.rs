//! Decides how each construct of a function is predicated on the active mask.
//!
//! Inactive work-items enter only what holds a convergent operation or a reconvergence point. They
//! skip any other statement whole, so most of a function keeps its own control flow.

use std::fmt;

use clinic_analysis::program::{Key, Node, ProgramView, key};
use clinic_rewrite::is_value;
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Scope};
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Tokens};
use clinic_sema::types::Type;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashSet;

use crate::labels::Labels;

/// A reconvergence point. Its number is not 0, and is unique in the unit, since a work-item goes on
/// waiting for it through calls.
#[derive(Clone, Copy)]
pub(crate) struct Point(u32);

#[derive(Default)]
pub(crate) struct Points(u32);

pub(crate) struct MaskedFunction {
    pub(crate) body: Id<Stmt>,
    pub(crate) result: Type,
    /// What work-items wait for once they have returned.
    pub(crate) exit: Point,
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
    },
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
    convergent: &'a FxHashSet<Key>,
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

/// `convergent` are the functions in which, or under which, there is a convergent operation.
pub(crate) fn function(
    program: &ProgramView,
    function: &Function,
    convergent: &FxHashSet<Key>,
    points: &mut Points,
) -> Result<MaskedFunction, Tokens> {
    let result = program.result(function);
    // Inactive work-items would get a null pointer, and lose what another pass returns beside it.
    let body = function.body.filter(|_| program.types.pointee(result).is_none());
    let body = body.ok_or(function.name)?;
    let (labels, exit) = (Labels::of_gotos(program, body, points)?, points.fresh());
    let mut planner =
        Planner { program, convergent, points, labels, exit, predications: Vec::new() };
    planner.statement(body, Targets::default())?;
    Ok(MaskedFunction { body, result, exit, predications: planner.predications })
}

impl Planner<'_> {
    fn add(&mut self, predication: Predication) -> Planned {
        self.predications.push(predication);
        Ok(())
    }

    /// Whether inactive work-items go into `node`: for a convergent operation, or to reconverge.
    fn is_entered(&self, node: Node) -> bool {
        let (program, mut is_entered) = (self.program, false);
        program.walk(node, &mut |node| {
            is_entered |= match node {
                Node::Expr(expr) => match program.expr(expr).kind {
                    ExprKind::Call(callee, _) => {
                        self.convergent.contains(&key(program.function(callee)))
                    }
                    _ => program.effect(expr).is_some_and(Effect::is_for_group),
                },
                Node::Stmt(stmt) => self.labels.at(stmt).is_some(),
            }
        });
        is_entered
    }

    fn statement(&mut self, stmt: Id<Stmt>, targets: Targets) -> Planned {
        with_stack(|| self.statement_here(stmt, targets))
    }

    fn statement_here(&mut self, stmt: Id<Stmt>, targets: Targets) -> Planned {
        let program = self.program;
        let Stmt { kind, tokens } = program.stmt(stmt);
        // A declaration must stay in its scope.
        let is_skippable = !matches!(kind, StmtKind::Empty | StmtKind::Declaration(_));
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
                ExprKind::Assign(_, object, value) => {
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
                self.condition(condition, end)?;
                for branch in [then].into_iter().chain(otherwise) {
                    self.statement(branch, targets)?;
                }
                let has_else = otherwise.is_some();
                self.add(Predication::If { stmt, condition, then, has_else, end })
            }
            StmtKind::Switch { value, body } if !self.is_entered(Node::Expr(value)) => {
                let end = self.points.fresh();
                let cases = self.labels.add_cases(program, body, self.points)?;
                self.statement(body, Targets { breaks: Some(end), ..targets })?;
                self.add(Predication::Switch { stmt, body, cases, end })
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
            self.condition(condition, end)?;
        }
        self.statement(body, Targets { breaks: Some(end), continues: Some(next) })?;
        self.add(Predication::Loop { stmt, test, body, next, end })
    }

    fn clause(&mut self, clause: Id<Expr>) -> Planned {
        self.refuse_if_entered(clause)?;
        self.add(Predication::Clause(clause))
    }

    fn condition(&mut self, condition: Id<Expr>, point: Point) -> Planned {
        let is_entered = self.is_entered(Node::Expr(condition));
        if is_entered {
            self.operand(condition)?;
        }
        self.add(Predication::Condition { condition, point, is_entered })
    }

    /// Lets inactive work-items evaluate `expr`: they make its convergent calls, and skip the rest.
    fn operand(&mut self, expr: Id<Expr>) -> Planned {
        let program = self.program;
        let Expr { kind, ty, .. } = program.expr(expr);
        let is_passable = match kind {
            ExprKind::Convert(array) if program.is_array(array) => false,
            ExprKind::Initializer(_) | ExprKind::Convert(_) => true,
            _ if !self.is_entered(Node::Expr(expr)) => false,
            ExprKind::Call(callee, _) => {
                let callee = program.function(callee);
                self.convergent.contains(&key(callee)) && !callee.is_kernel
            }
            ExprKind::BuiltinCall(..) => match program.effect(expr) {
                Some(Effect::Barrier(Scope::WorkGroup)) => return Ok(()),
                effect => effect.is_some_and(Effect::is_pure),
            },
            ExprKind::Conditional { .. } | ExprKind::Binary(Op::AmpAmp | Op::PipePipe, ..) => {
                let chosen = &program.operands(expr)[1..];
                !chosen.iter().any(|&operand| self.is_entered(Node::Expr(operand)))
            }
            ExprKind::Binary(..)
            | ExprKind::Cast(_)
            | ExprKind::Unary(..)
            | ExprKind::Reinterpret(_)
            | ExprKind::Vector(_) => true,
            _ => false,
        };
        if is_passable {
            let mut operands = program.operands(expr).into_iter();
            return operands.try_for_each(|operand| with_stack(|| self.operand(operand)));
        }
        self.refuse_if_entered(expr)?;
        let is_harmless = match kind {
            ExprKind::Variable(variable) => program.is_private(variable),
            _ => program.is_arithmetic_on_constants(expr),
        };
        if ty.is_void() || (!is_harmless && is_value(program, ty)) {
            self.add(Predication::Operand(expr))?;
        }
        Ok(())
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
                let mut leads_to = |point: Option<Point>| jumps.extend(point.map(|it| (stmt, it)));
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

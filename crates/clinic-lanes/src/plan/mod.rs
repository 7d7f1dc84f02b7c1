//! Decides how each construct of a function is predicated on the active mask.
//!
//! Inactive work-items enter only the constructs that hold a convergent operation or a
//! reconvergence point. They skip any other statement whole, so most of a function keeps its own
//! control flow. So does any statement that all work-items are known to execute together.

mod expression;
mod statement;

use clinic_analysis::program::{Node, ProgramView};
use clinic_sema::Id;
use clinic_sema::builtins::Scope;
use clinic_sema::tree::{Function, Stmt, StmtKind, Tokens};

use crate::convergence::Convergence;
use crate::labels::Labels;
use crate::predication::{MaskedFunction, Point, Points, Predication};

/// The reconvergence points of `break` and `continue`. `None` where those stay real jumps.
#[derive(Clone, Copy, Default)]
struct Targets {
    breaks: Option<Point>,
    continues: Option<Point>,
}

/// The error is a construct that cannot be predicated.
type Planned = Result<(), Tokens>;

struct Planner<'a> {
    program: &'a ProgramView<'a>,
    convergence: &'a Convergence<'a>,
    points: &'a mut Points,
    labels: Labels,
    exit: Point,
    predications: Vec<Predication>,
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
    let is_entered_together = convergence.is_together(body);
    Ok(MaskedFunction {
        body,
        result,
        exit,
        is_entered_together,
        predications: planner.predications,
    })
}

impl Planner<'_> {
    fn add(&mut self, predication: Predication) -> Planned {
        self.predications.push(predication);
        Ok(())
    }

    /// The scope that must enter `node` together, for a convergent operation or a label in it. A
    /// wait before a statement does not count as inside it.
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

    /// A work-item that jumps out of a statement expression would leave the group behind.
    fn refuse_jumps_in_expressions(&self, stmt: Id<Stmt>, targets: Targets) -> Planned {
        let parts = self.program.children(Node::Stmt(stmt)).into_iter();
        let expressions = parts.filter(|part| matches!(part, Node::Expr(_)));
        let mut jumps = expressions.flat_map(|expr| self.jumps_out_of(expr, targets));
        jumps.next().map_or(Ok(()), |(jump, _)| Err(self.program.stmt(jump).tokens))
    }

    /// The divergent jumps out of `node`, each with its reconvergence point.
    fn jumps_out_of(&self, node: Node, targets: Targets) -> Vec<(Id<Stmt>, Point)> {
        let (mut jumps, mut pending) = (Vec::new(), vec![(node, targets)]);
        while let Some((node, mut targets)) = pending.pop() {
            if let Node::Stmt(stmt) = node {
                // A jump that all work-items take together stays a real jump.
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

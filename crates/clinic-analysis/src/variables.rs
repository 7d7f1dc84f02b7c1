//! How each variable is changed.

use clinic_sema::Id;
use clinic_sema::tree::{ExprKind, StmtKind, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Calls;
use crate::program::{Node, Program};

#[derive(Default)]
pub struct Variables {
    /// Those that may change without being named: their address is taken, or assembly writes them.
    exposed: FxHashSet<Id<Variable>>,
    assignments: FxHashMap<Id<Variable>, usize>,
}

impl Variables {
    pub fn new(program: Program, calls: &Calls) -> Self {
        let mut variables = Self::default();
        for &node in calls.bodies.iter().flat_map(|body| &body.nodes) {
            match node {
                Node::Expr(expr) => match program.expr(expr).kind {
                    ExprKind::AddressOf(object) => variables.exposed.extend(program.holder(object)),
                    ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. } => {
                        if let Some(variable) = program.holder(object) {
                            *variables.assignments.entry(variable).or_default() += 1;
                        }
                    }
                    _ => variables
                        .exposed
                        .extend(program.decayed(expr).and_then(|it| program.holder(it))),
                },
                Node::Stmt(stmt) => {
                    if let StmtKind::Asm { outputs, .. } = program.stmt(stmt).kind {
                        let holders = program.list(outputs).iter().map(|&it| program.holder(it));
                        variables.exposed.extend(holders.flatten());
                    }
                }
            }
        }
        variables
    }

    /// Whether the variable is private and changes only where it is named.
    pub fn is_plain(&self, program: Program, variable: Id<Variable>) -> bool {
        program.is_private(variable) && !self.exposed.contains(&variable)
    }

    /// Not counting its initializer.
    pub fn assignments(&self, variable: Id<Variable>) -> usize {
        self.assignments.get(&variable).copied().unwrap_or(0)
    }
}

//! Finds the kernels that might write memory without updating its marks. The check is off in those.

use clinic_analysis::program::Node;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{ExprKind, StmtKind};

use super::Unwritten;
use crate::catalogue::Action;
use crate::checks::KernelEntry;
use crate::output::Output;
use crate::records::{Access, Provenance, Record};

impl Unwritten<'_> {
    /// Why the kernel might write memory without leaving marks.
    pub(super) fn obstacle(&self, entry: &KernelEntry, output: &Output) -> Option<String> {
        let is_lost = |access: &&Access| {
            access.points_to.is_unknown || matches!(access.provenance, Provenance::Unknown(_))
        };
        let accesses = entry.records().flat_map(Record::accesses);
        if let Some(access) = accesses.filter(|it| it.action != Action::Read).find(is_lost) {
            let line = output.line_of(access.expr);
            return Some(format!("Clinic cannot tell which object the write at {line} goes to"));
        }
        let mut nodes = entry.reach.iter().flat_map(|function| &function.body.nodes);
        let &node = nodes.find(|&&node| self.writes_unseen(node))?;
        Some(format!("Clinic does not follow what is written at {}", output.line_of(node)))
    }

    fn writes_unseen(&self, node: Node) -> bool {
        let program = self.facts.program;
        let expr = match node {
            Node::Expr(expr) => expr,
            Node::Stmt(stmt) => {
                let StmtKind::Asm { outputs, .. } = program.stmt(stmt).kind else { return false };
                let is_private =
                    |&output| program.holder(output).is_some_and(|it| program.is_private(it));
                return self.facts.may_reach_memory(stmt)
                    || !program.list(outputs).iter().all(is_private);
            }
        };
        let has_pointer = || {
            let mut pointees =
                program.operands(expr).into_iter().filter_map(|it| program.pointee(it));
            pointees.any(|pointee| !pointee.is_read_only())
        };
        match (program.expr(expr).kind, program.effect(expr)) {
            (ExprKind::Call(callee, _), _) => {
                let callee = program.function(callee);
                (callee.is_kernel || callee.body.is_none()) && has_pointer()
            }
            (_, Some(Effect::Pipe | Effect::Enqueue)) => true,
            _ => false,
        }
    }
}

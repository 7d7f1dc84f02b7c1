//! Finds the loops with barriers that PoCL may get wrong.
//!
//! LLVM merges a loop's last instructions with equal ones before the loop, such as a barrier and the
//! store before it. If that empties the latch, each arm of the last branch jumps to a header of its
//! own, and PoCL has the whole group follow its first work-item. A volatile store to an object that
//! nothing else names cannot be merged, so it keeps the latch.

use clinic_analysis::Calls;
use clinic_analysis::program::{Loop, Node, ProgramView, key};
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, StmtKind, Tokens};
use clinic_syntax::TokenKind;
use rustc_hash::FxHashSet;

use crate::operands::deciding_operand;

/// The volatile store that ends each iteration.
pub const LATCH: &str = "(void)(volatile int){0}";

/// The loops that need a [`LATCH`] and have none: those that hold a branch, and that hold or call a
/// node which `is_barrier`.
pub fn fragile_loops(
    program: &ProgramView,
    calls: &Calls,
    is_barrier: impl Fn(Node) -> bool,
) -> Vec<Loop> {
    let holders = calls.bodies.iter().filter(|body| body.nodes.iter().any(|&it| is_barrier(it)));
    let holders = FxHashSet::from_iter(holders.map(|body| key(body.function)));
    if holders.is_empty() {
        return Vec::new();
    }
    let leads_to_barrier = |node: Node| match node.expr().map(|it| program.expr(it).kind) {
        Some(ExprKind::Call(callee, _)) => {
            let reached = calls.reach(program.function(callee));
            reached.iter().any(|body| holders.contains(&key(body.function)))
        }
        _ => false,
    };
    let is_fragile = |&turn: &Loop| {
        let (mut has_barrier, mut has_branch) = (false, false);
        program.walk(Node::Stmt(turn.body), &mut |node| {
            has_barrier = has_barrier || is_barrier(node) || leads_to_barrier(node);
            has_branch |= may_branch(program, node);
        });
        has_barrier && has_branch && !has_latch(program, turn)
    };
    let statements = calls.bodies.iter().flat_map(|body| body.statements(program));
    statements.filter_map(Loop::of).filter(is_fragile).collect()
}

fn may_branch(program: &ProgramView, node: Node) -> bool {
    match node {
        Node::Stmt(stmt) => {
            let stmt = program.stmt(stmt);
            matches!(stmt.kind, StmtKind::If { .. } | StmtKind::Switch { .. })
                || Loop::of(stmt).is_some()
        }
        Node::Expr(expr) => {
            matches!(program.expr(expr).kind, ExprKind::Call(..))
                || deciding_operand(program, expr).is_some()
        }
    }
}

/// Whether an earlier repair has ended the step or the body with one.
fn has_latch(program: &ProgramView, Loop { step, body, .. }: Loop) -> bool {
    match step {
        Some(step) => without_latch(program, step) != step,
        None => ends_with_latch(program, program.stmt(body).tokens, ";}"),
    }
}

/// A loop's `step` without its [`LATCH`], which must not be masked. That would turn the step into a
/// branch, and PoCL would then treat the loop's counter as uniform.
pub(crate) fn without_latch(program: &ProgramView, step: Id<Expr>) -> Id<Expr> {
    match program.expr(step).kind {
        ExprKind::Binary(TokenKind::Comma, own, last)
            if ends_with_latch(program, program.expr(last).tokens, "") =>
        {
            own
        }
        _ => step,
    }
}

fn ends_with_latch(program: &ProgramView, tokens: Tokens, closers: &str) -> bool {
    let words = tokens.indices().map(|it| program.token(it).spelling(program.symbols));
    String::from_iter(words).ends_with(&(LATCH.replace(' ', "") + closers))
}

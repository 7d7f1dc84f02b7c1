//! Definite assignment, as far as the nesting of statements shows it.

use clinic_analysis::Body;
use clinic_analysis::program::ProgramView;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind, Variable};
use clinic_syntax::TokenKind;
use rustc_hash::{FxHashMap, FxHashSet};

/// The plain variables of `body` that are read only after an assignment, in the same block or in
/// one around it.
pub(super) fn assigned_before_use(program: &ProgramView, body: &Body) -> FxHashSet<Id<Variable>> {
    // For each variable, the ranges of tokens in which it is known to be assigned. The target of an
    // assignment counts as one, since it is not a read.
    let mut covered = FxHashMap::<_, Vec<_>>::default();
    let mut cover = |stmt: Id<Stmt>, end: u32| {
        for (variable, target, assignment) in assignments(program, stmt) {
            let (target, start) =
                (program.expr(target).tokens, program.expr(assignment).tokens.end);
            covered.entry(variable).or_default().extend([target.start..target.end, start..end]);
        }
    };
    for stmt in body.statements(program).filter(|_| body.goto.is_none()) {
        match stmt.kind {
            StmtKind::For { start, .. } => cover(start, stmt.tokens.end),
            StmtKind::Compound(items) => {
                let mut end = stmt.tokens.end;
                for &item in program.tree.statement_lists[items].iter().rev() {
                    match program.stmt(item).kind {
                        StmtKind::Labelled(_) => end = program.stmt(item).tokens.start,
                        StmtKind::For { start, .. } => cover(start, end),
                        _ => cover(item, end),
                    }
                }
            }
            _ => {}
        }
    }
    covered.retain(|&variable, ranges| {
        ranges.sort_by_key(|range| range.start);
        let mut uses = Vec::from_iter(program.uses(variable).into_iter().map(|(_, token)| token));
        uses.sort_unstable();
        let (mut ranges, mut end) = (ranges.iter().peekable(), 0);
        let is_covered = |token: u32| {
            while let Some(range) = ranges.next_if(|range| range.start <= token) {
                end = end.max(range.end);
            }
            token < end
        };
        program.is_plain(variable) && uses.into_iter().all(is_covered)
    });
    covered.into_keys().collect()
}

/// Each variable that `stmt` is sure to assign as a whole, with the target and the assignment.
fn assignments(program: &ProgramView, stmt: Id<Stmt>) -> Vec<(Id<Variable>, Id<Expr>, Id<Expr>)> {
    let StmtKind::Expr(expr) = program.stmt(stmt).kind else { return Vec::new() };
    let (mut pending, mut found) = (vec![expr], Vec::new());
    while let Some(expr) = pending.pop() {
        match program.expr(expr).kind {
            ExprKind::Binary(TokenKind::Comma, left, right) => pending.extend([left, right]),
            ExprKind::Assign(None, target, value) => {
                if let ExprKind::Variable(variable) = program.expr(target).kind {
                    found.push((variable, target, expr));
                }
                pending.push(value);
            }
            _ => {}
        }
    }
    found
}

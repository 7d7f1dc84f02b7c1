//! The values that an expression is made from, as opposed to the objects that it names.

use clinic_analysis::program::ProgramView;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_syntax::TokenKind as Op;

/// What must be evaluated before `expr`'s own operation, and could be kept in variables meanwhile.
pub(crate) fn values(program: &ProgramView, expr: Id<Expr>) -> Vec<Id<Expr>> {
    let (mut found, mut open) = (Vec::new(), vec![(expr, false)]);
    while let Some((next, is_value)) = open.pop() {
        if is_value {
            found.push(next);
            continue;
        }
        let operands = program.operands(next).into_iter().rev();
        open.extend(operands.map(|operand| (operand, is_used_as_value(program, next, operand))));
    }
    found
}

fn is_used_as_value(program: &ProgramView, user: Id<Expr>, operand: Id<Expr>) -> bool {
    use ExprKind::*;
    let kind = program.expr(operand).kind;
    let is_object = matches!(
        kind,
        Variable(_)
            | Dereference(_)
            | Index { .. }
            | Member { .. }
            | Swizzle { .. }
            | CompoundLiteral(_)
    );
    match program.expr(user).kind {
        _ if program.is_array(operand) || matches!(kind, Initializer(_)) => false,
        AddressOf(_) | Step { .. } => false,
        Assign(_, object, _) => object != operand,
        _ => !(is_object && program.whole(user) == Some(operand)),
    }
}

/// For a scalar `?:`, `&&` or `||`, the first operand, which decides which of the others are
/// evaluated.
pub(crate) fn deciding_operand(program: &ProgramView, expr: Id<Expr>) -> Option<Id<Expr>> {
    let (ExprKind::Conditional { condition: first, .. }
    | ExprKind::Binary(Op::AmpAmp | Op::PipePipe, first, _)) = program.expr(expr).kind
    else {
        return None;
    };
    (!program.types.is_vector(program.expr(first).ty)).then_some(first)
}

//! The expressions that are asked for in every program, found in one pass.
//!
//! A kernel of macros may have a million nodes, so a pass for each rule would cost more than the rules.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Tree};
use clinic_sema::types::{Scalar, Types};

/// Each list is in the order of the tree.
#[derive(Default)]
pub struct Census {
    /// Of the program's own functions.
    pub calls: Vec<Id<Expr>>,
    pub builtin_calls: Vec<Id<Expr>>,
    pub subscripts: Vec<Id<Expr>>,
    /// A mistake has left a hole in the tree.
    pub has_errors: bool,
    /// Some value is a `long long`.
    pub has_128_bits: bool,
}

impl Census {
    pub(super) fn take(tree: &Tree, types: &Types) -> Self {
        let mut census = Self::default();
        for (id, expr) in tree.expressions.entries() {
            match expr.kind {
                ExprKind::Call(..) => census.calls.push(id),
                ExprKind::BuiltinCall(..) => census.builtin_calls.push(id),
                ExprKind::Index { .. } => census.subscripts.push(id),
                ExprKind::Error => census.has_errors = true,
                _ => {}
            }
            census.has_128_bits |=
                matches!(types.scalar(expr.ty), Some(Scalar::LongLong | Scalar::ULongLong));
        }
        census
    }
}

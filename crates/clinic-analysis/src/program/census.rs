//! The expressions that are asked for in every program, found in one pass.
//!
//! A kernel of macros may have a million nodes, so a pass for each rule would cost more than the rules.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Function, Variable};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind;

use super::ProgramView;

/// Each list is in the order of the tree.
#[derive(Default)]
pub struct Census {
    /// Of the program's own functions, each with its callee.
    pub calls: Vec<(Id<Expr>, Id<Function>)>,
    pub builtin_calls: Vec<Id<Expr>>,
    pub vector_subscripts: Vec<Id<Expr>>,
    /// The assignments, `++` and `--` of variables and of their parts.
    pub(super) writes: Vec<(Id<Variable>, Id<Expr>)>,
    /// By the index of a variable, whether its address is taken.
    pub(super) is_addressed: Vec<bool>,
    /// The comma operators and statement expressions, which drop values.
    pub(super) sequences: Vec<Id<Expr>>,
    /// A mistake has left a hole in the tree.
    pub has_errors: bool,
    /// Some value is a `long long`.
    pub has_128_bits: bool,
}

impl Census {
    pub(super) fn take(program: &ProgramView) -> Self {
        let ProgramView { tree, types, .. } = program;
        let is_addressed = vec![false; tree.variables.iter().len()];
        let mut census = Self { is_addressed, ..Self::default() };
        for (id, expr) in tree.expressions.entries() {
            match expr.kind {
                ExprKind::Call(callee, _) => census.calls.push((id, callee)),
                ExprKind::BuiltinCall(..) => census.builtin_calls.push(id),
                ExprKind::Index { base, .. } if types.is_vector(program.expr(base).ty) => {
                    census.vector_subscripts.push(id);
                }
                ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. } => {
                    census.writes.extend(program.holder(object).map(|variable| (variable, id)));
                }
                ExprKind::AddressOf(object) => census.note_address(program, object),
                ExprKind::Convert(array) if program.is_array(array) => {
                    census.note_address(program, array)
                }
                ExprKind::Binary(TokenKind::Comma, ..) | ExprKind::Statements(_) => {
                    census.sequences.push(id)
                }
                ExprKind::Error => census.has_errors = true,
                _ => {}
            }
            census.has_128_bits |=
                matches!(types.scalar(expr.ty), Some(Scalar::LongLong | Scalar::ULongLong));
        }
        census
    }

    fn note_address(&mut self, program: &ProgramView, object: Id<Expr>) {
        if let Some(variable) = program.holder(object) {
            self.is_addressed[variable.index()] = true;
        }
    }
}

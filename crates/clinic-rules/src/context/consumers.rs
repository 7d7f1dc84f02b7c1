//! How the value of an expression is used. Two interpretations of an expression are equivalent if
//! no use can tell them apart.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

use super::Context;

/// Whether the low bits of the operator's result depend on the low bits of its operands alone.
pub(crate) fn is_modular(operator: Op) -> bool {
    matches!(operator, Op::Plus | Op::Minus | Op::Star | Op::Amp | Op::Pipe | Op::Caret)
}

impl Context<'_> {
    /// The node that stands for the failed operation whose last operand is `operand`.
    pub(crate) fn failed_operation(&self, operand: Id<Expr>) -> Option<Id<Expr>> {
        let start = self.expr(operand).tokens.start;
        let mut later = self.tree.expressions.entries().skip(operand.index() + 1);
        later
            .find(|(_, expr)| matches!(expr.kind, ExprKind::Error) && expr.tokens.contains(start))
            .map(|(id, _)| id)
    }

    /// The element type that `expr` is converted to before anything else is done with it. A scalar
    /// that meets a vector is converted to the vector's, unless that vector may yet be widened.
    pub(crate) fn destination(&self, expr: Id<Expr>) -> Option<Scalar> {
        let parent = self.parent(expr).filter(|_| !self.has_varying_consumer(expr))?;
        let vector = |other| self.lanes(other).filter(|&(_, lanes)| lanes > 1);
        let (element, _) = match self.expr(parent).kind {
            ExprKind::Convert(_) | ExprKind::Cast(_) => self.lanes(parent),
            ExprKind::Binary(_, left, right) | ExprKind::Assign(_, left, right) => {
                vector(if left == expr { right } else { left }).filter(|it| {
                    it.0 == Scalar::Double || (it.0.is_float() && !self.has_vectors_of_doubles())
                })
            }
            _ => None,
        }?;
        Some(element)
    }

    fn has_vectors_of_doubles(&self) -> bool {
        *self.has_vectors_of_doubles.get_or_init(|| {
            let mut bases = self.tree.declarators.iter().filter_map(|it| self.types.lanes(it.base));
            bases.any(|it| matches!(it, (Scalar::Double, 2..)))
        })
    }

    /// Whether no more than the lowest `bytes` of the integer `expr` can reach a result.
    pub(crate) fn is_truncated_to(&self, mut expr: Id<Expr>, bytes: u32) -> bool {
        let size = |expr| {
            let (element, _) = self.lanes(expr)?;
            (!element.is_float() && element != Scalar::Bool).then(|| element.size())
        };
        while let Some(parent) = self.parent(expr).filter(|_| !self.has_varying_consumer(expr)) {
            match self.expr(parent).kind {
                ExprKind::Convert(_) | ExprKind::Cast(_) => match size(parent) {
                    Some(size) if size <= bytes => return true,
                    Some(_) => {}
                    None => return false,
                },
                ExprKind::Assign(Some(operator), object, _) => {
                    return is_modular(operator) && size(object).is_some_and(|size| size <= bytes);
                }
                ExprKind::Binary(operator, left, right)
                    if is_modular(operator)
                        && size(if left == expr { right } else { left }).is_some() => {}
                ExprKind::Unary(Op::Plus | Op::Minus | Op::Tilde, _) => {}
                _ => return false,
            }
            expr = parent;
        }
        false
    }
}

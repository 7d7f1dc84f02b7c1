//! Where the language needs a constant.

use clinic_syntax::TokenKind as Op;

use super::Checker;
use crate::Id;
use crate::codes::NOT_CONSTANT;
use crate::evaluate::{Evaluator, is_true};
use crate::tree::Constant::{self, Integer};
use crate::tree::{Expr, ExprKind, Storage};

impl Checker<'_> {
    /// The value of `expr`, which `purpose` needs to be a constant integer.
    pub(crate) fn constant_integer(&mut self, expr: Id<Expr>, purpose: &str) -> Option<i128> {
        let ty = self.type_of(expr);
        let message = match self.evaluate(expr) {
            Some(Integer(value)) => return Some(value),
            _ if ty.is_error() => return None,
            _ if self.types.is_integer(ty) => format!("{purpose} must be a constant"),
            _ => format!("{purpose} must be an integer, not {}", self.show(ty)),
        };
        self.complain(NOT_CONSTANT, expr, message);
        None
    }

    pub(crate) fn evaluate(&self, expr: Id<Expr>) -> Option<Constant> {
        Evaluator { tree: &self.tree, types: &self.types, symbols: self.symbols }.evaluate(expr)
    }

    /// The first part of an initializer that is not known before the program runs.
    pub(super) fn find_variable_part(&self, initializer: Id<Expr>) -> Option<Id<Expr>> {
        // Each part comes with whether its address is wanted, rather than its value.
        let mut parts = vec![(initializer, false)];
        while let Some((part, is_addressed)) = parts.pop() {
            match self.tree.expressions[part].kind {
                ExprKind::Error
                | ExprKind::Constant(_)
                | ExprKind::String
                | ExprKind::Block { .. } => {}
                ExprKind::Variable(variable) => {
                    let variable = &self.tree.variables[variable];
                    let is_static = matches!(variable.storage, Storage::Static | Storage::Extern);
                    let is_known = variable.value.is_some()
                        || (is_static
                            && variable.ty.is_read_only()
                            && variable.initializer.is_some());
                    if !(variable.ty.is_error() || if is_addressed { is_static } else { is_known })
                    {
                        return Some(part);
                    }
                }
                ExprKind::AddressOf(object) => parts.push((object, true)),
                ExprKind::Convert(value) => {
                    parts.push((value, self.types.element(self.type_of(value)).is_some()))
                }
                ExprKind::Member { record: whole, .. }
                | ExprKind::Swizzle { vector: whole, .. } => parts.push((whole, is_addressed)),
                ExprKind::Index { base, index } if is_addressed => {
                    parts.extend([(index, false), (base, false)])
                }
                ExprKind::Dereference(pointer) if is_addressed => parts.push((pointer, false)),
                ExprKind::Unary(_, value)
                | ExprKind::Cast(value)
                | ExprKind::Reinterpret(value)
                | ExprKind::CompoundLiteral(value) => {
                    parts.push((value, false));
                }
                ExprKind::Binary(Op::Slash | Op::Percent, _, divisor)
                    if self.evaluate(divisor) == Some(Integer(0)) =>
                {
                    return Some(part);
                }
                ExprKind::Binary(_, left, right) => parts.extend([(right, false), (left, false)]),
                ExprKind::Conditional { condition, then, otherwise } => match self
                    .evaluate(condition)
                {
                    Some(value) => {
                        parts.push((if is_true(value) { then } else { otherwise }, false))
                    }
                    None => parts.extend([(otherwise, false), (then, false), (condition, false)]),
                },
                ExprKind::BuiltinCall(name, _) if !self.text(name).starts_with("__builtin_") => {
                    return Some(part);
                }
                ExprKind::Vector(values)
                | ExprKind::Initializer(values)
                | ExprKind::BuiltinCall(_, values) => {
                    parts.extend(
                        self.tree.expression_lists[values]
                            .iter()
                            .rev()
                            .map(|&value| (value, false)),
                    );
                }
                _ => return Some(part),
            }
        }
        None
    }
}

//! What the compiler can compute.

use clinic_syntax::{Interner, TokenKind as Op, limits};

use crate::Id;
use crate::tree::Constant::{self, Float, Integer};
use crate::tree::{Expr, ExprKind, Tree};
use crate::types::{Scalar, TypeKind, Types};

pub struct Evaluator<'a> {
    pub tree: &'a Tree,
    pub types: &'a Types,
    pub symbols: &'a Interner,
}

impl Evaluator<'_> {
    /// The value of a scalar expression. Like Clang, this sees through `const` variables.
    pub fn evaluate(&self, expr: Id<Expr>) -> Option<Constant> {
        let Expr { kind, ty, .. } = self.tree.expressions[expr];
        let scalar = self.types.scalar(ty)?;
        let inner = |expr| limits::with_stack(|| self.evaluate(expr));
        let value = match kind {
            ExprKind::Constant(value) => self.tree.constants[value],
            ExprKind::Variable(variable) => {
                self.tree.constants[self.tree.variables[variable].value?]
            }
            ExprKind::Cast(value)
                if self.types.pointee(self.tree.expressions[value].ty).is_some() =>
            {
                Integer(self.address(value)?)
            }
            ExprKind::Convert(value) | ExprKind::Cast(value) => inner(value)?,
            ExprKind::Unary(operator, value) => match (operator, inner(value)?) {
                (Op::Bang, value) => truth(!is_true(value)),
                (Op::Minus, Integer(value)) => Integer(value.wrapping_neg()),
                (Op::Minus, Float(value)) => Float(-value),
                (Op::Tilde, Integer(value)) => Integer(!value),
                (_, value) => value,
            },
            ExprKind::Binary(operator, left, right) => match (operator, inner(left)?) {
                (Op::AmpAmp, left) => truth(is_true(left) && is_true(inner(right)?)),
                (Op::PipePipe, left) => truth(is_true(left) || is_true(inner(right)?)),
                (Op::Comma, _) => inner(right)?,
                (_, left) => apply(operator, left, inner(right)?, scalar)?,
            },
            ExprKind::BuiltinCall(name, arguments) => {
                let &first = self.tree.expression_lists[arguments].first()?;
                let Integer(value) = inner(first)? else { return None };
                let spare = 128 - 8 * self.types.scalar(self.tree.expressions[first].ty)?.size();
                Integer(
                    match self.symbols[name].strip_prefix("__builtin_")?.trim_end_matches('l') {
                        "expect" => value,
                        "popcount" => value.count_ones().into(),
                        "clz" => (value.leading_zeros() - spare).into(),
                        "ctz" => value.trailing_zeros().into(),
                        _ => return None,
                    },
                )
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                inner(if is_true(inner(condition)?) { then } else { otherwise })?
            }
            _ => return None,
        };
        Some(match value {
            Integer(value) if scalar.is_float() => Float(scalar.round(value as f64)),
            Integer(value) => Integer(scalar.wrap(value)),
            Float(value) if scalar.is_float() => Float(scalar.round(value)),
            Float(value) if scalar == Scalar::Bool => truth(value != 0.0),
            Float(value) => Integer(scalar.wrap(value as i128)),
        })
    }

    /// The number in a pointer made from a constant, as in the classic `offsetof`, or the address
    /// of the object that `expr` names through one.
    fn address(&self, expr: Id<Expr>) -> Option<i128> {
        let Expr { kind, ty, .. } = self.tree.expressions[expr];
        let inner = |expr| limits::with_stack(|| self.address(expr));
        match kind {
            ExprKind::Cast(number) if let Some(Integer(address)) = self.evaluate(number) => {
                Some(address)
            }
            ExprKind::Cast(next)
            | ExprKind::Convert(next)
            | ExprKind::AddressOf(next)
            | ExprKind::Dereference(next) => inner(next),
            ExprKind::Member { record, name } => {
                let TypeKind::Record(tag) = self.types.kind(self.tree.expressions[record].ty)
                else {
                    return None;
                };
                inner(record)?.checked_add(self.types.tags[tag].members.get(&name)?.offset.into())
            }
            ExprKind::Index { base, index } => {
                let Integer(index) = self.evaluate(index)? else { return None };
                inner(base)?.checked_add(index.checked_mul(self.types.layout(ty)?.size.into())?)
            }
            _ => None,
        }
    }
}

fn truth(holds: bool) -> Constant {
    Integer(holds.into())
}

pub(crate) fn is_true(value: Constant) -> bool {
    value != Integer(0) && value != Float(0.0)
}

/// `result` is the type of the whole operation. `None` for a division of integers by zero.
#[inline]
pub fn apply(operator: Op, left: Constant, right: Constant, result: Scalar) -> Option<Constant> {
    let order = match (left, right) {
        (Integer(left), Integer(right)) => left.partial_cmp(&right),
        (Float(left), Float(right)) => left.partial_cmp(&right),
        _ => return None,
    };
    Some(match (operator, left, right) {
        (Op::EqualEqual, ..) => truth(order.is_some_and(|order| order.is_eq())),
        (Op::BangEqual, ..) => truth(order.is_none_or(|order| order.is_ne())),
        (Op::Less, ..) => truth(order.is_some_and(|order| order.is_lt())),
        (Op::Greater, ..) => truth(order.is_some_and(|order| order.is_gt())),
        (Op::LessEqual, ..) => truth(order.is_some_and(|order| order.is_le())),
        (Op::GreaterEqual, ..) => truth(order.is_some_and(|order| order.is_ge())),
        (_, Integer(left), Integer(right)) => {
            // OpenCL C takes a shift's distance modulo the width.
            let distance = right as u32 % (8 * result.size());
            Integer(match operator {
                Op::Plus => left.wrapping_add(right),
                Op::Minus => left.wrapping_sub(right),
                Op::Star => left.wrapping_mul(right),
                Op::Slash => left.checked_div(right)?,
                Op::Percent => left.checked_rem(right)?,
                Op::ShiftLeft => left << distance,
                Op::ShiftRight => left >> distance,
                Op::Amp => left & right,
                Op::Caret => left ^ right,
                _ => left | right,
            })
        }
        (Op::Plus, Float(left), Float(right)) => Float(left + right),
        (Op::Minus, Float(left), Float(right)) => Float(left - right),
        (Op::Star, Float(left), Float(right)) => Float(left * right),
        (_, Float(left), Float(right)) => Float(left / right),
        _ => return None,
    })
}

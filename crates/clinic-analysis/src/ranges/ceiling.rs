//! Upper bounds that are linear in the size of a group, which only the launch tells.

use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Query};
use clinic_sema::tree::{Expr, ExprKind, Variable};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;

use super::Ranges;

/// A constant, then a factor for the last local id on each axis.
pub type Ceiling = [i128; 4];

impl Ranges<'_> {
    /// The ceiling of a sum of indices, each with a factor, if none of them can be negative.
    pub fn ceiling_of_sum(
        &self,
        terms: impl IntoIterator<Item = (Id<Expr>, u64)>,
    ) -> Option<Ceiling> {
        terms.into_iter().try_fold([0; 4], |sum, (index, factor)| {
            self.of(index).filter(|range| range.low >= 0)?;
            add_scaled(sum, self.ceiling(index)?, factor.into())
        })
    }

    fn ceiling(&self, expr: Id<Expr>) -> Option<Ceiling> {
        let constant = [self.of(expr)?.high, 0, 0, 0];
        Some(with_stack(|| self.linear_ceiling(expr)).unwrap_or(constant))
    }

    fn linear_ceiling(&self, expr: Id<Expr>) -> Option<Ceiling> {
        let Expr { kind, tokens, .. } = self.program.expr(expr);
        let factor = |expr| Some(self.only_value(expr)? as i128);
        self.without_wrapping(expr)?;
        match kind {
            ExprKind::Variable(variable) if self.is_set(variable, tokens.start) => {
                // A constant ceiling is no better than the range, which guards may have narrowed.
                self.ceiling_of_constant(variable).filter(|ceiling| ceiling[1..] != [0; 3])
            }
            ExprKind::Convert(value) | ExprKind::Cast(value) => self.ceiling(value),
            ExprKind::Binary(Op::Plus, left, right) => {
                add_scaled(self.ceiling(left)?, self.ceiling(right)?, 1)
            }
            ExprKind::Binary(Op::Minus, left, right) => {
                add_scaled(self.ceiling(left)?, [self.of(right)?.low, 0, 0, 0], -1)
            }
            ExprKind::Binary(Op::Star, left, right) => match factor(right) {
                Some(factor) => add_scaled([0; 4], self.ceiling(left)?, factor),
                None => add_scaled([0; 4], self.ceiling(right)?, factor(left)?),
            },
            _ => {
                let (Effect::Query(Query::LocalId), &[axis]) = self.program.builtin(expr)? else {
                    return None;
                };
                let axis = self.only_value(axis)?;
                Some(std::array::from_fn(|term| (term.checked_sub(1) == Some(axis)).into()))
            }
        }
    }

    /// For a variable that keeps its initializer's value.
    fn ceiling_of_constant(&self, variable: Id<Variable>) -> Option<Ceiling> {
        let known = &self.cache.ceilings;
        if let Some(&ceiling) = known.borrow().get(&variable) {
            return ceiling;
        }
        known.borrow_mut().insert(variable, None);
        let is_constant = self.is_followed(variable) && self.program.writes(variable).is_empty();
        let ceiling =
            self.ceiling(self.program.variable(variable).initializer.filter(|_| is_constant)?);
        known.borrow_mut().insert(variable, ceiling);
        ceiling
    }
}

fn add_scaled(mut sum: Ceiling, other: Ceiling, factor: i128) -> Option<Ceiling> {
    for (term, other) in sum.iter_mut().zip(other) {
        *term = term.checked_add(other.checked_mul(factor)?)?;
    }
    Some(sum)
}

//! Value-range analysis, by which a repair shows that a conversion keeps a value.
//!
//! A private variable has the union of all that is assigned or passed to it, narrowed by the comparisons that
//! guard a use. Every value that an expression can have is in its interval, given that signed
//! arithmetic does not overflow, and that ids, and indices made of them, fit 31 bits.

mod interval;
mod variables;

use std::cell::RefCell;

use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Formula, Query};
use clinic_sema::tree::{Constant, Expr, ExprKind, Storage, Variable};
use clinic_sema::types::{Qualifiers, Scalar, Space};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashMap;

pub(crate) use self::interval::Interval;
use self::variables::{Guard, Variables};
use crate::context::Context;

const LAST_ID: i128 = i32::MAX as i128;
const LAST_LOCAL_ID: i128 = 65535;

pub(crate) struct Ranges {
    variables: Variables,
    of_variables: RefCell<FxHashMap<Id<Variable>, Interval>>,
    of_expressions: RefCell<FxHashMap<Id<Expr>, Interval>>,
}

impl Ranges {
    pub(crate) fn new(context: &Context) -> Self {
        Self {
            variables: Variables::new(context),
            of_variables: RefCell::default(),
            of_expressions: RefCell::default(),
        }
    }
}

impl Context<'_> {
    /// `None` for what is no integer of up to 64 bits, nor a vector of them.
    pub(crate) fn range(&self, expr: Id<Expr>) -> Option<Interval> {
        let (element, _) = self.lanes(expr)?;
        let (all, known) = (Interval::of_type(element)?, &self.ranges().of_expressions);
        if let Some(&range) = known.borrow().get(&expr) {
            return Some(range);
        }
        // A cycle through variables finds this, and ends.
        known.borrow_mut().insert(expr, all);
        let range = with_stack(|| self.unwrapped_range(expr)).unwrap_or(all);
        known.borrow_mut().insert(expr, range);
        Some(range)
    }

    /// Whether a conversion of `expr` to `to` keeps every value that it can have.
    pub(crate) fn fits(&self, expr: Id<Expr>, to: Scalar) -> bool {
        let Some((own, _)) = self.lanes(expr) else { return false };
        match (self.range(expr), self.constant(expr)) {
            (Some(range), _) if to.is_float() => range.fits(to),
            (Some(range), _) => range.converted(to).is_some(),
            _ if to.is_float() && own.is_float() && to >= own => true,
            (None, Some(Constant::Float(value))) => to.is_float() && to.round(value) == value,
            _ => false,
        }
    }

    /// An operation in the vector `expr` that may wrap at 8 or 16 bits, where C would promote its
    /// operands to `int` and not wrap.
    pub(crate) fn narrow_overflow(&self, expr: Id<Expr>) -> Option<Id<Expr>> {
        let is_narrow = |part| {
            self.lanes(part).is_some_and(|(element, lanes)| lanes > 1 && element < Scalar::Int)
        };
        let mut open = vec![expr];
        while let Some(part) = open.pop() {
            match self.expr(part).kind {
                _ if !is_narrow(part) => {}
                ExprKind::Binary(..) | ExprKind::Unary(..)
                    if self.unwrapped_range(part).is_none() =>
                {
                    return Some(part);
                }
                ExprKind::Binary(..)
                | ExprKind::Unary(..)
                | ExprKind::Conditional { .. }
                | ExprKind::Swizzle { .. } => open.extend(self.tree.operands(part)),
                _ => {}
            }
        }
        None
    }

    /// `None` if it is not known, or may wrap around.
    fn unwrapped_range(&self, expr: Id<Expr>) -> Option<Interval> {
        let (element, lanes) = self.lanes(expr)?;
        let truth = if lanes == 1 { Interval::new(0, 1) } else { Interval::new(-1, 0) };
        let union = |parts: &[Id<Expr>]| {
            let ranges: Option<Vec<_>> = parts.iter().map(|&part| self.range(part)).collect();
            ranges?.into_iter().reduce(Interval::union)
        };
        let exact = match self.expr(expr).kind {
            _ if self.has_varying_value(expr) => return None,
            ExprKind::Constant(value) => match self.tree.constants[value] {
                Constant::Integer(value) => Interval::new(value, value),
                Constant::Float(_) => return None,
            },
            ExprKind::Variable(variable) => self.range_at(variable, expr)?,
            ExprKind::Convert(value)
            | ExprKind::Cast(value)
            | ExprKind::CompoundLiteral(value)
            | ExprKind::Swizzle { vector: value, .. }
            | ExprKind::Index { base: value, .. }
            | ExprKind::Unary(Op::Plus, value)
            | ExprKind::Binary(Op::Comma, _, value)
            | ExprKind::Assign(None, _, value) => self.range(value)?,
            ExprKind::Vector(parts) => union(&self.tree.expression_lists[parts])?,
            ExprKind::Conditional { then, otherwise, .. } => union(&[then, otherwise])?,
            ExprKind::Unary(Op::Bang, _) => truth,
            ExprKind::Unary(operator, value) => {
                let minuend = -i128::from(operator == Op::Tilde);
                compute(element, Interval::new(minuend, minuend), Op::Minus, self.range(value)?)?
            }
            ExprKind::Binary(operator, ..) if is_test(operator) => truth,
            ExprKind::Binary(operator, left, right) => {
                compute(element, self.range(left)?, operator, self.range(right)?)?
            }
            ExprKind::BuiltinCall(_, arguments) => {
                self.builtin_range(self.tree.effect(expr)?, &self.tree.expression_lists[arguments])?
            }
            _ => return None,
        };
        exact.converted(element)
    }

    fn builtin_range(&self, effect: Effect, arguments: &[Id<Expr>]) -> Option<Interval> {
        let of = |index: usize| self.range(*arguments.get(index)?);
        Some(match effect {
            Effect::Query(
                Query::LocalId | Query::LocalLinearId | Query::SubGroupId | Query::Lane,
            ) => Interval::index(0, LAST_LOCAL_ID),
            Effect::Query(Query::LocalSize | Query::SubGroupSize) => {
                Interval::index(1, LAST_LOCAL_ID + 1)
            }
            Effect::Query(
                Query::GlobalId | Query::GlobalLinearId | Query::GlobalOffset | Query::GroupId,
            ) => Interval::index(0, LAST_ID),
            Effect::Query(Query::GlobalSize | Query::GroupCount) => Interval::index(1, LAST_ID),
            Effect::ImageQuery => Interval::new(0, LAST_ID),
            Effect::Pure(Formula::CountOnes | Formula::CountZeros) => Interval::new(0, 64),
            Effect::Pure(Formula::Min) if arguments.len() == 2 => {
                Interval::new(of(0)?.low.min(of(1)?.low), of(0)?.high.min(of(1)?.high))
            }
            Effect::Pure(Formula::Max) if arguments.len() == 2 => {
                Interval::new(of(0)?.low.max(of(1)?.low), of(0)?.high.max(of(1)?.high))
            }
            Effect::Pure(Formula::Clamp) => Interval::new(of(1)?.low.min(of(2)?.low), of(2)?.high),
            Effect::Pure(Formula::Abs) => Interval::new(0, of(0)?.high.max(-of(0)?.low)),
            Effect::Pure(Formula::Average | Formula::Select) => of(0)?.union(of(1)?),
            Effect::Pure(Formula::Convert { .. }) => of(0)?,
            _ => return None,
        })
    }

    /// The range of `variable` where the expression `usage` names it.
    fn range_at(&self, variable: Id<Variable>, usage: Id<Expr>) -> Option<Interval> {
        let (Variable { ty, value, .. }, variables) =
            (&self.tree.variables[variable], &self.ranges().variables);
        if let Some(Constant::Integer(value)) = value.map(|value| self.tree.constants[value]) {
            return Some(Interval::new(value, value));
        }
        if !variables.is_followed(variable)
            || self.has_unseen_writes(variable)
            || ty.space() != Some(Space::Private)
            || ty.qualifiers().contains(Qualifiers::VOLATILE)
        {
            return None;
        }
        let guards = variables.guards.get(&variable).into_iter().flatten();
        let at = self.expr(usage).tokens.start;
        let guards = guards.filter(|guard| {
            guard.region.contains(at)
                && !self.may_be_absent(self.expr(guard.bound).tokens.start, at)
        });
        Some(guards.fold(self.assigned_range(variable)?, |range, guard| {
            self.bounds(guard, range).map_or(range, |bounds| range.within(bounds))
        }))
    }

    /// What `guard` says of a variable that has `range` without it.
    fn bounds(&self, guard: &Guard, range: Interval) -> Option<Interval> {
        let (bound, (compared_as, _)) = (self.range(guard.bound)?, self.lanes(guard.compared)?);
        range.fits(compared_as).then(|| match guard.operator {
            Op::Less => Interval::new(range.low, bound.high - 1),
            Op::LessEqual => Interval::new(range.low, bound.high),
            Op::Greater => Interval::new(bound.low + 1, range.high),
            _ => Interval::new(bound.low, range.high),
        })
    }

    /// All the values that `variable` ever has.
    fn assigned_range(&self, variable: Id<Variable>) -> Option<Interval> {
        let Variable { ty, storage, initializer, .. } = self.tree.variables[variable];
        let (element, _) = self.types.lanes(ty)?;
        let (all, known) = (Interval::of_type(element)?, &self.ranges().of_variables);
        if let Some(&range) = known.borrow().get(&variable) {
            return Some(range);
        }
        known.borrow_mut().insert(variable, all);
        let cannot_wrap = element >= Scalar::Int && !element.is_unsigned();
        let mut ranges = Vec::from_iter(initializer.map(|value| self.range(value).unwrap_or(all)));
        match self.ranges().variables.arguments.get(&variable) {
            Some(arguments) => {
                ranges.extend(arguments.iter().map(|&it| self.range(it).unwrap_or(all)))
            }
            None => ranges.extend((storage != Storage::Automatic).then_some(all)),
        }
        for &write in self.ranges().variables.writes.get(&variable).into_iter().flatten() {
            let is_natural = |value| self.range(value).is_some_and(|range| range.low >= 0);
            ranges.push(match self.expr(write).kind {
                ExprKind::Assign(None, _, value) => self.range(value).unwrap_or(all),
                // A counter that only rises keeps its lowest value.
                ExprKind::Step { operator: Op::PlusPlus, .. } if cannot_wrap => {
                    Interval::new(all.high, all.high)
                }
                ExprKind::Assign(Some(Op::Plus), _, value)
                    if cannot_wrap && is_natural(value) && self.fits(value, element) =>
                {
                    Interval::new(all.high, all.high)
                }
                _ => all,
            });
        }
        let range = ranges.into_iter().reduce(Interval::union).unwrap_or(all);
        known.borrow_mut().insert(variable, range);
        Some(range)
    }
}

/// The results of an operation in the type `ty`, before any wrap around.
fn compute(ty: Scalar, left: Interval, operator: Op, right: Interval) -> Option<Interval> {
    let exact = left.apply(operator, right, (8 * ty.size()).into())?;
    let cannot_overflow = ty >= Scalar::Int && !ty.is_unsigned() && operator != Op::ShiftLeft;
    Some(if cannot_overflow { exact.within(Interval::of_type(ty)?) } else { exact })
}

/// Whether the operator gives true or false.
pub(crate) fn is_test(operator: Op) -> bool {
    use Op::{AmpAmp, BangEqual, EqualEqual, Greater, GreaterEqual, Less, LessEqual, PipePipe};
    matches!(
        operator,
        EqualEqual | BangEqual | Less | LessEqual | Greater | GreaterEqual | AmpAmp | PipePipe
    )
}

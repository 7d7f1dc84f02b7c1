//! The range of a variable: all that it is ever given, less what the guards of a use rule out.

use clinic_sema::Id;
use clinic_sema::tree::{Constant, Expr, ExprKind, Storage, Variable};
use clinic_sema::types::{Qualifiers, Scalar};
use clinic_syntax::TokenKind as Op;

use super::guards::{Guard, Guards};
use super::{Interval, Ranges};

impl Ranges<'_> {
    fn guards(&self) -> &Guards {
        self.cache.guards.get_or_init(|| Guards::new(self.program))
    }

    /// The range of `variable` where the expression `usage` names it.
    pub(super) fn at_use(&self, variable: Id<Variable>, usage: Id<Expr>) -> Option<Interval> {
        let program = self.program;
        let Variable { ty, value, .. } = *program.variable(variable);
        if let Some(Constant::Integer(value)) = value.map(|value| program.tree.constants[value]) {
            return Some(Interval::new(value, value));
        }
        if !self.is_followed(variable) {
            return None;
        }
        let (element, at) = (program.types.lanes(ty)?.0, program.expr(usage).tokens.start);
        let unguarded = match self.is_set(variable, at) {
            true => self.ever(variable, element)?,
            false => Interval::of_type(element)?,
        };
        let guards = self.guards_for(variable, at, |guard| guard.region.contains(at));
        Some(guards.fold(unguarded, |range, guard| {
            self.bounds(guard, range).map_or(range, |bounds| range.within(bounds))
        }))
    }

    /// Whether the tree shows every change to the variable.
    pub(super) fn is_followed(&self, variable: Id<Variable>) -> bool {
        self.program.is_plain(variable)
            && !self.guards().has_holes
            && !self.program.variable(variable).ty.qualifiers().contains(Qualifiers::VOLATILE)
            && !self.in_other_builds(|builds| builds.may_write(variable))
    }

    /// Whether the variable has been given a value when control is at the token `at`.
    pub(super) fn is_set(&self, variable: Id<Variable>, at: u32) -> bool {
        self.assumptions.no_undefined_values
            || self.program.variable(variable).storage == Storage::Parameter
            || self.guards().is_initialized(variable, at)
    }

    /// The `wanted` guards of `variable` that every build with the token `user` has.
    fn guards_for(
        &self,
        variable: Id<Variable>,
        user: u32,
        wanted: impl Fn(&Guard) -> bool,
    ) -> impl Iterator<Item = &Guard> {
        self.guards().of(variable).iter().filter(move |guard| {
            let bound = self.program.expr(guard.bound).tokens.start;
            wanted(guard) && !self.in_other_builds(|builds| builds.may_lack(bound, user))
        })
    }

    /// What `guard` says of a variable that has `range` without it.
    fn bounds(&self, guard: &Guard, range: Interval) -> Option<Interval> {
        let (bound, (compared_as, _)) =
            (self.of(guard.bound)?, self.program.lanes(guard.compared)?);
        range.fits(compared_as).then(|| match guard.operator {
            Op::Less => Interval::new(range.low, bound.high - 1),
            Op::LessEqual => Interval::new(range.low, bound.high),
            Op::Greater => Interval::new(bound.low + 1, range.high),
            _ => Interval::new(bound.low, range.high),
        })
    }

    /// All the values that `variable` is ever given.
    fn ever(&self, variable: Id<Variable>, element: Scalar) -> Option<Interval> {
        let Variable { storage, initializer, .. } = *self.program.variable(variable);
        let (all, known) = (Interval::of_type(element)?, &self.cache.variables);
        if let Some(&range) = known.borrow().get(&variable) {
            return Some(range);
        }
        known.borrow_mut().insert(variable, all);
        let mut ranges = Vec::from_iter(initializer.map(|value| self.of(value)));
        if storage == Storage::Parameter {
            ranges.push(self.passed_for(variable));
        }
        for &write in self.program.writes(variable) {
            ranges.push(match self.program.expr(write).kind {
                ExprKind::Assign(None, _, value) => self.of(value),
                // A counter that only rises keeps its lowest value.
                _ => self.highest_after(write, element).map(|top| Interval::new(top, top)),
            });
        }
        let range = ranges.into_iter().map(|it| it.unwrap_or(all)).reduce(Interval::union);
        known.borrow_mut().insert(variable, range.unwrap_or(all));
        range.or(Some(all))
    }

    /// What the calls give a parameter, if the tree has them all.
    fn passed_for(&self, parameter: Id<Variable>) -> Option<Interval> {
        let program = self.program;
        let id = program.function_at(program.variable(parameter).name.token)?;
        let function = program.function(id);
        let index = program.parameters(function).iter().position(|&it| it == parameter)?;
        let is_closed =
            function.is_static || (self.assumptions.no_other_callers && self.guards().has_kernels);
        let is_closed = is_closed && !self.in_other_builds(|builds| builds.may_call(id));
        if function.is_kernel || function.is_overloadable || !is_closed {
            return None;
        }
        let argument = |&call: &Id<Expr>| self.of(*program.tree.operands(call).get(index)?);
        let arguments: Option<Vec<_>> = program.call_sites(id).iter().map(argument).collect();
        arguments?.into_iter().reduce(Interval::union)
    }

    /// The most that `write` leaves in its variable, if it is an increment that cannot wrap around.
    fn highest_after(&self, write: Id<Expr>, element: Scalar) -> Option<i128> {
        let (increment, limit) = (self.program.increment(write)?, Interval::of_type(element)?.high);
        let amount = increment.amount.map_or(Some(Interval::new(1, 1)), |it| self.of(it))?;
        if amount.low < 0 {
            return None;
        }
        let before = self.highest_before_step(increment.variable, write);
        let bounded = before.map(|before| before + amount.high).filter(|&after| after <= limit);
        let is_small = || increment.amount.is_none_or(|amount| self.fits(amount, element));
        bounded.or_else(|| (self.cannot_overflow(element) && is_small()).then_some(limit))
    }

    /// What a loop's condition allows `counter` when the loop's step, `write`, is reached. An upper
    /// bound holds whatever type the comparison has, since that can only raise a negative value.
    fn highest_before_step(&self, counter: Id<Variable>, write: Id<Expr>) -> Option<i128> {
        let (body, at) = (self.guards().body_before(write)?, self.program.expr(write).tokens.start);
        let guards = self.guards_for(counter, at, |guard| guard.region == body);
        let highest = |guard: &Guard| match guard.operator {
            Op::Less => Some(self.of(guard.bound)?.high - 1),
            Op::LessEqual => Some(self.of(guard.bound)?.high),
            _ => None,
        };
        guards.filter_map(highest).min()
    }
}

//! Value ranges for repairs: of a program that works, and in every build that a fixed file may get.

use clinic_analysis::ranges::{Assumptions, Interval, OtherBuilds, Ranges};
use clinic_sema::Id;
use clinic_sema::tree::{Expr, Function, Variable};
use clinic_sema::types::Scalar;

use super::Context;

impl Context<'_> {
    pub(crate) fn ranges(&self) -> Ranges<'_> {
        Ranges::across_builds(self, Assumptions::WORKING_PROGRAM, self, self.range_cache.clone())
    }

    pub(crate) fn range(&self, expr: Id<Expr>) -> Option<Interval> {
        self.ranges().of(expr)
    }

    /// Whether a conversion of `expr` to `to` keeps every value that it can have.
    pub(crate) fn fits(&self, expr: Id<Expr>, to: Scalar) -> bool {
        self.ranges().fits(expr, to)
    }

    pub(crate) fn narrow_overflow(&self, expr: Id<Expr>) -> Option<Id<Expr>> {
        self.ranges().narrow_overflow(expr)
    }
}

impl OtherBuilds for Context<'_> {
    fn may_change_value(&self, expr: Id<Expr>) -> bool {
        self.has_varying_value(expr)
    }

    fn may_write(&self, variable: Id<Variable>) -> bool {
        self.has_unseen_writes(variable)
    }

    fn may_call(&self, function: Id<Function>) -> bool {
        self.is_exported(function)
            || self.has_unseen_users(self.tree.functions[function].name.token)
    }

    fn may_lack(&self, token: u32, user: u32) -> bool {
        self.may_be_absent(token, user)
    }
}

//! The objects that pointers come from: their numbers, their bounds, and their shadows' grain.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Storage, Variable};
use clinic_sema::types::{Space, TypeKind};
use clinic_syntax::Symbol;
use rustc_hash::FxHashMap;

use super::{Bounds, Rewriter};
use crate::analysis::Origin;
use crate::arguments::GRAIN_SHIFT;
use crate::program::space;

pub(super) const NULL: &str = "__clinic_null";
pub(super) const UNKNOWN: &str = "__clinic_unknown";

/// For each object that is written, the logarithm of the size that all its writes are made of.
/// A shadow cell for that many bytes is then as exact as one for each byte.
#[derive(Default)]
pub(super) struct Grains {
    known: FxHashMap<Id<Variable>, u32>,
    /// Of the writes that could be to any object.
    open: Option<u32>,
}

impl Grains {
    pub(super) fn add(&mut self, origin: &Origin, bytes: u32) {
        let shift = bytes.ilog2().min(GRAIN_SHIFT);
        for &object in &origin.objects {
            self.known
                .entry(object)
                .and_modify(|known| *known = shift.min(*known))
                .or_insert(shift);
        }
        self.open = self.open.into_iter().chain(origin.is_open.then_some(shift)).min();
    }

    pub(super) fn of(&self, object: Id<Variable>) -> Option<u32> {
        self.known.get(&object).copied().into_iter().chain(self.open).min()
    }
}

impl Rewriter<'_> {
    /// The hidden parameter that describes a kernel's argument or `__local` variable.
    pub(super) fn extent(&self, object: Id<Variable>) -> String {
        format!("__clinic_extent{}", self.program.variable(object).name.token)
    }

    /// The variable that holds the bounds of a pointer variable.
    pub(super) fn companion(&self, pointer: Id<Variable>) -> Bounds {
        format!("__clinic_bounds{}", self.program.variable(pointer).name.token)
    }

    /// The number of what a kernel's parameter points to.
    pub(super) fn argument_number(&mut self, parameter: Id<Variable>, index: usize) -> u32 {
        let name = self.program.name(parameter);
        self.catalogue.add_object(name, format!("argument {index} (`{name}`)"))
    }

    pub(super) fn variable_number(&mut self, variable: Id<Variable>) -> u32 {
        let (name, ty) = (self.program.name(variable), self.program.variable(variable).ty);
        let noun = if self.program.types.element(ty).is_some() { "array" } else { "variable" };
        let description = format!("the `{}` {noun} `{name}`", space(ty).name());
        *self
            .objects
            .entry(variable)
            .or_insert_with(|| self.catalogue.add_object(name, description))
    }

    /// The number of an array that is a member.
    pub(super) fn member_number(&mut self, name: Symbol) -> u32 {
        let name = self.program.text(name);
        self.catalogue.add_object(name, format!("the member `{name}`"))
    }

    pub(super) fn variable_bounds(&mut self, variable: Id<Variable>) -> Bounds {
        let Variable { ty, storage, .. } = *self.program.variable(variable);
        let Some(layout) = self.program.types.layout(ty) else { return UNKNOWN.to_owned() };
        let base = self.address(&format!("&{}", self.program.name(variable)), space(ty));
        let (size, number) = (layout.size, self.variable_number(variable));
        if self.plan.checks.races && space(ty) == Space::Local && storage == Storage::Automatic {
            format!(
                "__clinic_shared(__clinic, {base}, {size}, {number}, {})",
                self.extent(variable)
            )
        } else {
            format!("__clinic_object({base}, {size}, {number})")
        }
    }

    /// The length that an index into `array` must stay below. A last member with one element or
    /// none stands for as many as the memory holds.
    pub(super) fn length(&self, array: Id<Expr>) -> Option<u32> {
        let Expr { kind, ty, .. } = self.program.expr(array);
        let least = if matches!(kind, ExprKind::Member { .. }) { 2 } else { 1 };
        let TypeKind::Array(_, length) = self.program.types.kind(ty) else { return None };
        length.filter(|&length| length >= least)
    }
}

//! Provenance at run time: values of the type `__clinic_bounds`, and the slots that hold them.

use clinic_analysis::program::space;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Variable};
use clinic_sema::types::{Space, Type};

use super::Emitter;
use crate::catalogue::Action;
use crate::records::{Derivation, Provenance, Slot};
use crate::runtime::WIDE_SPACE;

/// The declarator for [`opaque`].
pub(super) const OPAQUE: &str = "__clinic_opaque __clinic_hidden";

/// What goes before and after a value to hide it from the optimiser, where the prelude says that
/// this is needed.
pub(super) fn opaque(declaration: &str) -> (String, &'static str) {
    (format!("({{ {declaration} = ("), "); __clinic_hidden; })")
}

impl Emitter<'_, '_> {
    /// An expression for the bounds of an object.
    pub(super) fn bounds(&mut self, provenance: Provenance) -> String {
        match provenance {
            Provenance::Null => "__clinic_null".to_owned(),
            Provenance::Variable(variable) => self.variable_bounds(variable),
            Provenance::In(slot) => self.slot(slot),
            Provenance::Unknown(expr) => {
                format!(
                    "__clinic_unbounded(__clinic, {})",
                    self.output.add_site(expr, Action::Read)
                )
            }
        }
    }

    fn variable_bounds(&mut self, variable: Id<Variable>) -> String {
        let ty = self.program.variable(variable).ty;
        let base = self.address(&format!("&{}", self.program.variable_name(variable)), space(ty));
        let (size, number) = (self.program.layout(ty).size, self.output.variable_number(variable));
        let bounds = if self.facts.has_shadow(variable) {
            let extent = self.facts.extent(variable);
            format!("__clinic_shared(__clinic, {base}, {size}, {number}, {extent})")
        } else {
            format!("__clinic_object({base}, {size}, {number})")
        };
        let checks = self.checks.iter();
        checks.fold(bounds, |bounds, it| it.variable_bounds(variable, &bounds).unwrap_or(bounds))
    }

    pub(super) fn slot(&self, slot: Slot) -> String {
        match slot {
            Slot::Of(pointer) => {
                format!("__clinic_bounds{}", self.program.variable(pointer).name.token)
            }
            Slot::Temporary(number) => format!("__clinic_t{number}"),
            Slot::Result => "__clinic->passed[0]".to_owned(),
        }
    }

    pub(super) fn declare_slot(&self, slot: Slot) -> String {
        let value = if let Slot::Of(_) = slot { " = __clinic_null" } else { "" };
        format!("__clinic_bounds {}{value};", self.slot(slot))
    }

    /// An expression for `pointer`, which points into `space`, as a `ulong`.
    pub(super) fn address(&self, pointer: &str, space: Space) -> String {
        let is_widened = self.facts.linkage.pointers.is_widened(space);
        format!(
            "(ulong)(size_t){}({pointer})",
            if is_widened { "(const volatile void *)" } else { "" }
        )
    }

    pub(super) fn bind(&mut self, pointer: Id<Expr>, slot: Slot, derivation: Derivation) {
        let value = self.output.editor.fresh_name("x");
        let bounds = match derivation {
            Derivation::Same(provenance) => self.bounds(provenance),
            Derivation::Recovered => self.recover(pointer, &value),
            Derivation::Member { structure, array, name } => {
                let (whole, range) = (self.bounds(structure), self.range_of(array, &value));
                format!("__clinic_narrow({whole}, {range}, {})", self.output.member_number(name))
            }
            Derivation::Literal(literal) => self.literal_bounds(pointer, literal, &value),
        };
        let statement = format!("{} = {bounds}", self.slot(slot));
        self.output.editor.after_evaluating(pointer, &value, statement);
    }

    fn literal_bounds(&mut self, pointer: Id<Expr>, literal: Id<Expr>, value: &str) -> String {
        let is_string = matches!(self.program.expr(literal).kind, ExprKind::String);
        if !is_string {
            // Before OpenCL C 2.0, Clang puts one in an address space that no program can name.
            let own = self.output.editor.declare(self.program.expr(pointer).ty, "");
            self.output.editor.wrap(pointer, format!("(({own})(size_t)("), "))");
        }
        let number =
            self.output.literal_number(if is_string { "a string" } else { "a compound literal" });
        format!("__clinic_object({}, {number})", self.range_of(literal, value))
    }

    /// The arguments `base, size` for `object`, which `pointer` points to.
    pub(super) fn range_of(&self, object: Id<Expr>, pointer: &str) -> String {
        let ty = self.program.expr(object).ty;
        format!("{}, {}", self.address(pointer, space(ty)), self.program.layout(ty).size)
    }

    pub(super) fn bind_array(
        &mut self,
        array: Id<Expr>,
        element: Type,
        slot: Slot,
        provenance: Provenance,
    ) {
        let (bounds, slot) = (self.bounds(provenance), self.slot(slot));
        let editor = &mut self.output.editor;
        let name = editor.fresh_name("x");
        let declaration = editor.declare_pointer(element, &name);
        editor.wrap(array, format!("{declaration} = ("), format!("); {slot} = {bounds}; {name}"));
    }

    pub(super) fn expose(&mut self, pointer: Id<Expr>, provenance: Provenance) {
        let (value, bounds) = (self.output.editor.fresh_name("x"), self.bounds(provenance));
        let statement = self.exposure(&value, self.program.expr(pointer).ty, &bounds);
        self.output.editor.after_evaluating(pointer, &value, statement);
    }

    /// An expression that adds the object of `pointer`, which has the type `ty`, to the work-item's
    /// table of exposed objects.
    pub(super) fn exposure(&self, pointer: &str, ty: Type, bounds: &str) -> String {
        format!("__clinic_expose({}, {bounds})", self.exposed_address(pointer, ty))
    }

    /// An expression that looks up the bounds of `expr` by its address, which is in `pointer`.
    pub(super) fn recover(&mut self, expr: Id<Expr>, pointer: &str) -> String {
        let address = self.exposed_address(pointer, self.program.expr(expr).ty);
        let site = self.output.add_site(expr, Action::Read);
        format!("__clinic_or_unbounded(__clinic, {site}, __clinic_recover({address}))")
    }

    /// A number for an address space. Exposed addresses are compared only within one such number.
    pub(super) fn space_number(&self, space: Space) -> u32 {
        let is_wide = matches!(space, Space::Global | Space::Generic)
            || self.facts.linkage.pointers.is_widened(space);
        if is_wide { WIDE_SPACE } else { space as u32 }
    }

    fn exposed_address(&self, pointer: &str, ty: Type) -> String {
        let space = self.program.types.pointee(ty).map_or(Space::Private, space);
        let (number, address) = (self.space_number(space), self.address(pointer, space));
        let (before, after) = opaque(&format!("ulong {OPAQUE}"));
        format!("__clinic->exposed, {number}, {before}{address}{after}")
    }
}

//! Emits a function that maps the value of each pointer in a static initializer to its bounds.

use std::fmt::Write;

use clinic_analysis::program::space;
use clinic_sema::tree::ExprKind;
use clinic_sema::types::Space;

use super::Emitter;
use crate::records::{Provenance, StaticPointer};

impl Emitter<'_, '_> {
    /// Defines `__clinic_initial`, which `runtime/exposed.cl` declares.
    pub(super) fn static_pointers(&mut self, pointers: &[StaticPointer]) {
        let (mut strings, mut tests) = (String::new(), String::new());
        for initial in pointers {
            let (value, bounds) = match self.program.expr(initial.object).kind {
                ExprKind::Variable(variable) => (
                    self.output.editor.original(initial.pointer),
                    self.bounds(Provenance::Variable(variable)),
                ),
                _ => self.name_string(initial, &mut strings),
            };
            let space = self.program.pointee(initial.pointer).map_or(Space::Constant, space);
            let (number, address) = (self.space_number(space), self.address(&value, space));
            _ = writeln!(
                tests,
                "if (__clinic_space == {number} && __clinic_address == {address}) \
                 __clinic_found = __clinic_either(__clinic_found, {bounds});"
            );
        }
        let function = format!(
            "\n__clinic_cold __clinic_bounds __clinic_initial(uint __clinic_space, ulong __clinic_address) \
             {{ __clinic_bounds __clinic_found = __clinic_unknown;\n{tests}return __clinic_found; }}"
        );
        self.output.editor.wrap_unit(strings, function);
    }

    /// Two equal strings need not have one address, so the string becomes a variable. Returns the
    /// new text of the pointer, and its bounds.
    fn name_string(
        &mut self,
        initial: &StaticPointer,
        declarations: &mut String,
    ) -> (String, String) {
        let (editor, &StaticPointer { pointer, object }) = (&mut self.output.editor, initial);
        let (name, text) = (editor.fresh_name("string"), editor.original(object));
        _ = writeln!(declarations, "__clinic_static __constant char {name}[] = {text};");
        editor.replace(object, &name);
        let value = editor.original_with(pointer, object, &name);
        let number = self.output.literal_number("a string");
        (value, format!("__clinic_object({}, {number})", self.range_of(object, &name)))
    }
}

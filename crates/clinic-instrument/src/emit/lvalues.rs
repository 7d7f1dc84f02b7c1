//! Reads and writes that are written with a name, `*`, `[]`, `.` and `->`.
//!
//! A read becomes a block that takes the object's address, tests it and loads. In a write, a
//! private copy replaces the object, and is stored once the operator has been applied to it.

use clinic_analysis::program::space;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};

use super::Emitter;
use super::access::{Guarded, dereference};
use crate::catalogue::Action;
use crate::checks::AccessSite;
use crate::records::Lvalue;

/// The variables of the block that an access becomes.
struct Temporaries {
    /// The declarations of the pointer and the indices.
    declarations: String,
    /// Points to the whole object.
    pointer: String,
    copy: String,
    /// The part of the copy that is accessed.
    part: String,
}

impl Emitter<'_, '_> {
    pub(super) fn lvalue(&mut self, lvalue: &Lvalue) {
        let Lvalue { access, object, lane, assignment, moved_pointer } = lvalue;
        if moved_pointer.is_none() && !self.checks.iter().any(|check| check.wants(access)) {
            return;
        }
        let (editor, ty) = (&mut self.output.editor, self.program.expr(*object).ty);
        let (pointer, copy) = (editor.fresh_name("p"), editor.fresh_name("v"));
        let (start, part) = match lane {
            Some(lane) => (
                format!("(({}){pointer} + {lane})", editor.declare_pointer(access.ty, "")),
                format!("{copy}.s{lane:x}"),
            ),
            None => (pointer.clone(), copy.clone()),
        };
        let mut declarations = editor.declare_pointer(ty, &pointer) + ";";
        let mut at = self.access_site(access, start);
        at.object_address = self.address(&pointer, space(ty));
        at.indices = self.keep_indices(&at, &mut declarations);
        at.narrow_bounds = self.narrow_bounds(&at);

        let (guarded, temporaries) =
            (self.guard(at), Temporaries { declarations, pointer, copy, part });
        match *assignment {
            Some(assignment) => self.write(lvalue, assignment, &guarded, temporaries),
            None => self.read(lvalue, &guarded, temporaries),
        }
    }

    fn read(&mut self, lvalue: &Lvalue, guarded: &Guarded, temporaries: Temporaries) {
        let Temporaries { declarations, pointer, copy, part } = temporaries;
        let value = self.guarded_read(guarded, lvalue.access.ty, dereference);
        let mut load = self.output.editor.declare(self.program.expr(lvalue.object).ty, &copy);
        // A structure may have `const` members, so a whole copy is initialised and not assigned.
        if lvalue.lane.is_some() {
            load += &format!(" = 0; {part}");
        }
        self.output.editor.wrap_address(
            lvalue.object,
            format!("({{ {declarations} {pointer} = "),
            format!("; {load} = {value}; {copy}; }})"),
        );
    }

    fn write(
        &mut self,
        lvalue: &Lvalue,
        assignment: Id<Expr>,
        guarded: &Guarded,
        temporaries: Temporaries,
    ) {
        let Temporaries { declarations, pointer, copy, part } = temporaries;
        let (object, target) = (lvalue.object, lvalue.access.expr);
        let (ty, is_update) =
            (self.program.expr(target).ty, lvalue.access.action == Action::Update);
        let keeps_other_lanes = object != target && lvalue.lane.is_none();
        let mut load = String::new();
        if is_update || keeps_other_lanes {
            load = format!("{part} = {}, ", self.quiet_read(guarded));
        }
        let mut store = self.guarded_write(guarded, is_update, |to| format!("*{to} = {part}"));
        if let Some(slot) = lvalue.moved_pointer.map(|slot| self.slot(slot)) {
            load += &format!("{slot} = {}, ", self.recover(target, &copy));
            store += &format!(" {};", self.exposure(&copy, ty, &slot));
        }
        let editor = &mut self.output.editor;
        editor.wrap_address(object, format!("(*({pointer} = "), format!(", {load}&{copy}))"));
        let result = editor.fresh_name("r");
        let (copy, declared) =
            (editor.declare(self.program.expr(object).ty, &copy), editor.declare(ty, &result));
        editor.wrap(
            assignment,
            format!("({{ {declarations} {copy}; {declared} ="),
            format!("; {store} {result}; }})"),
        );
    }

    /// Saves each index in a variable where it is evaluated. Returns each array's flat index.
    fn keep_indices(&mut self, at: &AccessSite, declarations: &mut String) -> Vec<String> {
        let mut keep = |(index, factor): (Id<Expr>, u64)| {
            let name = self.output.editor.fresh_name("i");
            self.output.editor.wrap(index, format!("({name} = ("), "))");
            *declarations += &format!(" ulong {name};");
            format!("{name} * {factor}")
        };
        let arrays = at.access.arrays.iter();
        arrays.map(|array| array.terms().map(&mut keep).collect::<Vec<_>>().join(" + ")).collect()
    }

    /// A fault is reported against the innermost member array that lies within its own object.
    fn narrow_bounds(&mut self, at: &AccessSite) -> String {
        let (mut start, mut members) = (at.object_address.clone(), Vec::new());
        for (array, index) in at.access.arrays.iter().zip(&at.indices).rev() {
            start += &format!(" - ({index}) * {} - {}", array.element_size(), array.member_offset);
            if let ExprKind::Member { name, .. } = self.program.expr(array.array).kind
                && let Some(size) = array.size.filter(|_| !array.is_proven)
            {
                members.push(format!("{start}, {size}, {}", self.output.member_number(name)));
            }
        }
        let narrow = |bounds, member| format!("__clinic_narrow({bounds}, {member})");
        members.iter().rev().fold(at.bounds.clone(), narrow)
    }
}

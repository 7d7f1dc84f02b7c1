//! Subscripts of vectors. They reach no other object, so they are no accesses of their own, but a
//! lane that does not exist reads as zero and a write to it is dropped, as elsewhere.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Tokens};

use super::Emitter;
use crate::catalogue::Action;

impl Emitter<'_, '_> {
    /// For an `assignment`, the access has put a private copy in the vector's place.
    pub(super) fn subscript(&mut self, expr: Id<Expr>, assignment: Option<Id<Expr>>) {
        let program = self.program;
        let Expr { kind: ExprKind::Index { base, index }, ty, .. } = program.expr(expr) else {
            return;
        };
        let Some((_, lanes)) = program.lanes(base) else { return };
        let action = match assignment.map(|it| program.expr(it).kind) {
            None => Action::Read,
            Some(ExprKind::Assign(None, ..)) => Action::Write,
            Some(_) => Action::Update,
        };
        let (site, editor) = (self.output.add_site(expr, action), &mut self.output.editor);
        let [vector, lane, spare] = ["v", "i", "spare"].map(|hint| editor.fresh_name(hint));
        let exists = format!("__clinic_has_lane(__clinic, {site}, {lane}, {lanes})");
        let (before, after) = match assignment {
            // Rusticl 22.3 picks the wrong lane for a subscript of 64 bits.
            None => (
                format!("({{ {} = (", editor.declare(program.expr(base).ty, &vector)),
                format!(
                    "); ({})({exists} ? {vector}[(int){lane}] : 0); }})",
                    editor.declare(ty, "")
                ),
            ),
            Some(assignment) => {
                let (declared, zero) = (editor.declare(ty, &spare), editor.zero(ty));
                editor.wrap(assignment, format!("({{ {declared} = {zero};"), "; })");
                let [pointer, cast] =
                    [&vector, ""].map(|name| editor.declare_pointer(ty.unqualified(), name));
                (
                    format!("(*({{ {pointer} = ({cast})&("),
                    format!("); {exists} ? {vector} + {lane} : &{spare}; }}))"),
                )
            }
        };
        let (base, index) = (program.expr(base).tokens, program.expr(index).tokens);
        editor.replace(Tokens::from(base.end), format!("); long {lane} = ("));
        editor.replace(Tokens::from(index.end), "");
        editor.wrap(Tokens { start: base.start, end: index.end + 1 }, before, after);
    }
}

//! Declares the marks of variables, and passes tokens through initializers and return values.

use clinic_analysis::program::key;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Variable};
use clinic_sema::types::Space;

use super::taint::{Holder, value_of};
use super::{Unwritten, holes, take};
use crate::catalogue::Action;
use crate::output::Output;

impl Unwritten<'_> {
    pub(super) fn marks(&self, object: Id<Variable>) -> String {
        format!("__clinic_marks{}", self.facts.program.variable(object).name.token)
    }

    pub(super) fn with_shared_marks(
        &self,
        object: Id<Variable>,
        space: Space,
        bounds: &str,
    ) -> Option<String> {
        let position = self.positions.get(&object)?;
        let marks = match space {
            Space::Local => "__clinic->local_marks".to_owned(),
            _ if self.written.contains(&object) => self.marks(object),
            _ => format!("__clinic_marks_of_input({})", self.marks(object)),
        };
        let start = format!("__clinic_starts{}.s{}", position / 4, position % 4);
        Some(format!("__clinic_with_shared_marks({bounds}, {marks}, {start})"))
    }

    fn marked_size(&self, variable: Id<Variable>) -> u64 {
        let program = self.facts.program;
        self.marked_lanes(variable).unwrap_or(program.layout(program.variable(variable).ty).size)
    }

    pub(super) fn declare_marks(&self, variable: Id<Variable>) -> Option<String> {
        let (name, size) = (self.marks(variable), self.marked_size(variable));
        self.has_marks(variable).then(|| format!("uchar {name}[{size}] = {{0}};"))
    }

    pub(super) fn set_marks(&self, variable: Id<Variable>, token: &str, holes: &str) -> String {
        let (program, size) = (self.facts.program, self.marked_size(variable));
        let lanes = program.types.lanes(program.variable(variable).ty);
        let unit = lanes
            .filter(|_| self.marked_lanes(variable).is_none())
            .map_or(1, |(lane, _)| lane.size());
        format!("__clinic_set_own({}, {size}, {unit}, {token}, {holes})", self.marks(variable))
    }

    /// Edits a declaration or a `return`. Returns what the function must declare for it.
    pub(super) fn statement(
        &self,
        function: &Function,
        stmt: Id<Stmt>,
        output: &mut Output,
    ) -> String {
        let (program, editor) = (self.facts.program, &mut output.editor);
        let taken = |value| if self.may_be_garbage(value) { take(value) } else { "0".to_owned() };
        let variables = match program.stmt(stmt).kind {
            StmtKind::Declaration(declared) => &program.tree.variable_lists[declared],
            StmtKind::Return(Some(value)) if self.taint.reaches(Holder::Result(key(function))) => {
                let name = editor.fresh_name("x");
                editor.after_evaluating(
                    value,
                    &name,
                    format!("__clinic->result = {}", taken(value)),
                );
                &[]
            }
            _ => &[],
        };
        for &variable in variables.iter().filter(|&&variable| self.has_marks(variable)) {
            if let Some(value) = value_of(self.facts, variable) {
                let holes =
                    if self.copies.contains(&value) { holes(value) } else { "0".to_owned() };
                let name = editor.fresh_name("x");
                editor.after_evaluating(
                    value,
                    &name,
                    self.set_marks(variable, &taken(value), &holes),
                );
            } else {
                let mark = if self.taint.may_be_unset(variable) { "__CLINIC_NEVER" } else { "0" };
                editor.wrap(stmt, self.set_marks(variable, mark, "0") + ";", "");
            }
        }
        variables.iter().filter_map(|&variable| self.declare_marks(variable)).collect()
    }

    pub(super) fn receive_result(&self, call: Id<Expr>, output: &mut Output) {
        let program = self.facts.program;
        if let ExprKind::Call(callee, _) = program.expr(call).kind
            && self.taint.reaches(Holder::Result(key(program.function(callee))))
            && let Some(sink) = self.sinks.of(call)
        {
            let (site, name) = (output.add_site(call, Action::Read), output.editor.fresh_name("x"));
            if let Some(statement) = self.send(sink, site, "__clinic->result") {
                output.editor.after_evaluating(call, &name, statement);
            }
        }
    }
}

//! The text of each predication.

use clinic_analysis::program::ProgramView;
use clinic_rewrite::Editor;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, Stmt, StmtKind};
use clinic_sema::types::TypeKind;

use crate::ActiveMask;
use crate::plan::{LoopTest, MaskedFunction, Point, Predication};

/// Holds what a work-item has returned, until all have.
const RESULT: &str = "__clinic_result";

struct MaskEmitter<'e, 'a> {
    program: &'e ProgramView<'e>,
    function: &'e MaskedFunction,
    mask: ActiveMask<'e>,
    editor: &'e mut Editor<'a>,
}

pub(crate) fn function(
    program: &ProgramView,
    function: &MaskedFunction,
    mask: ActiveMask,
    editor: &mut Editor,
) {
    let mut emitter = MaskEmitter { program, function, mask, editor };
    function.predications.iter().for_each(|predication| emitter.predicate(predication));
    let mut end = mask.reconverge(function.exit);
    if !function.result.is_void() {
        let (result, zero) =
            (editor.declare(function.result, RESULT), editor.zero(function.result));
        editor.prepend(function.body, format!("{result} = {zero};"));
        end += &format!(" return {RESULT};");
    }
    editor.append(function.body, end);
}

impl MaskEmitter<'_, '_> {
    fn predicate(&mut self, predication: &Predication) {
        let (mask, editor) = (self.mask, &mut *self.editor);
        let (waits_for, is_active) = (mask.waits_for(), mask.is_active());
        match *predication {
            Predication::Skip { stmt, ref jumps } => self.skip(stmt, jumps),
            Predication::Operand(operand) => self.operand(operand),
            Predication::Return(stmt) => self.return_value(stmt),
            Predication::Clause(clause) => {
                editor.wrap(clause, format!("{waits_for} ? (void)0 : (void)("), ")");
            }
            Predication::Condition { condition, point, is_entered } => {
                if !is_entered {
                    editor.wrap(condition, format!("{is_active} && ("), ")");
                }
                let (before, after) = mask.wait_unless(point);
                editor.wrap(condition, before, after);
            }
            // Clang evaluates the right side first, and inactive work-items leave after that.
            Predication::Assignment { stmt, value } => {
                let (end, name) = (editor.fresh_name("end"), editor.fresh_name("x"));
                editor.after_evaluating(value, &name, format!("if ({waits_for}) goto {end}"));
                editor.wrap(stmt, "{", format!("{end}:; }}"));
            }
            Predication::If { stmt, condition, then, has_else, end } => {
                editor.replace_if(condition, "");
                editor.wrap(then, ";", "");
                if has_else {
                    editor.replace_else(then, mask.invert(end));
                }
                self.reconverge_after(stmt, end);
            }
            Predication::Switch { stmt, body, ref cases, end } => {
                let choice = |&(label, point): &(Id<Stmt>, Point)| {
                    format!("{} {waits_for} = {point}; break; ", editor.original(label))
                };
                let choices: String = cases.iter().map(choice).collect();
                editor.wrap(body, format!("{{ {choices}}}"), "");
                editor.wrap(stmt, format!("if ({is_active} && ({waits_for} = {end}))"), "");
                self.reconverge_after(stmt, end);
            }
            Predication::Label { stmt, point } => editor.replace(stmt, mask.reconverge(point)),
            Predication::Loop { stmt, test, body, next, end } => {
                let any = mask.count_active();
                match test {
                    LoopTest::Condition(condition) => {
                        editor.wrap(condition, "(", format!(", {any})"))
                    }
                    LoopTest::MissingAfter(clause) => editor.supply_condition(clause, any),
                }
                self.reconverge_after(body, next);
                self.reconverge_after(stmt, end);
            }
        }
    }

    fn reconverge_after(&mut self, stmt: Id<Stmt>, point: Point) {
        self.editor.wrap(stmt, "{", self.mask.reconverge(point) + " }");
    }

    fn skip(&mut self, stmt: Id<Stmt>, jumps: &[(Id<Stmt>, Point)]) {
        let (end, waits_for) = (self.editor.fresh_name("end"), self.mask.waits_for());
        for &(jump, point) in jumps {
            let has_result = matches!(self.program.stmt(jump).kind, StmtKind::Return(Some(_)))
                && !self.function.result.is_void();
            let before = if has_result { format!("{{ {RESULT} =") } else { "{".to_owned() };
            self.editor.replace_jump(
                jump,
                before,
                format!("; {waits_for} = {point}; goto {end}; }}"),
            );
        }
        let is_active = self.mask.is_active();
        self.editor.wrap(stmt, format!("{{ if ({is_active}) {{"), format!("}} {end}:; }}"));
    }

    fn operand(&mut self, operand: Id<Expr>) {
        let (ty, waits_for) = (self.program.expr(operand).ty, self.mask.waits_for());
        if ty.is_void() {
            return self.editor.wrap(operand, format!("({waits_for} ? (void)0 : ("), "))");
        }
        // The cast undoes the promotion of a narrow type.
        let cast = match self.program.types.kind(ty) {
            TypeKind::Record(_) => String::new(),
            _ => format!("({})", self.editor.declare(ty, "")),
        };
        let zero = self.editor.zero(ty);
        self.editor.wrap(operand, format!("({cast}({waits_for} ? {zero} : ("), ")))");
    }

    fn return_value(&mut self, stmt: Id<Stmt>) {
        let MaskedFunction { result, exit, .. } = *self.function;
        let (mut declaration, mut keep) = (String::new(), String::new());
        if !result.is_void() {
            declaration = self.editor.declare(result, "__clinic_own_result") + " =";
            keep = format!("{RESULT} = __clinic_own_result;");
        }
        let (is_active, waits_for) = (self.mask.is_active(), self.mask.waits_for());
        self.editor.replace_jump(
            stmt,
            format!("{{ {declaration}"),
            format!("; if ({is_active}) {{ {keep} {waits_for} = {exit}; }} }}"),
        );
    }
}

//! Turns the plan of a masked function into edits.

use clinic_analysis::program::ProgramView;
use clinic_rewrite::Editor;
use clinic_sema::Id;
use clinic_sema::builtins::Scope;
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind};
use clinic_sema::types::TypeKind;
use clinic_syntax::TokenKind as Op;
use rustc_hash::FxHashMap;

use crate::ActiveMask;
use crate::mask::wait_for;
use crate::predication::{LoopTest, MaskedFunction, Point, Predication};

/// The variable that holds a work-item's return value until all have returned.
const RESULT: &str = "__clinic_result";

struct MaskEmitter<'e, 'a> {
    program: &'e ProgramView<'e>,
    function: &'e MaskedFunction,
    mask: ActiveMask<'e>,
    editor: &'e mut Editor<'a>,
    /// For each object that is updated through a copy, the object's text and the copy's name.
    copies: FxHashMap<Id<Expr>, (String, String)>,
}

pub(crate) fn function(
    program: &ProgramView,
    function: &MaskedFunction,
    mask: ActiveMask,
    editor: &mut Editor,
) {
    let mut emitter = MaskEmitter { program, function, mask, editor, copies: FxHashMap::default() };
    function.predications.iter().for_each(|predication| emitter.predicate(predication));
    if !function.has_mask() {
        return;
    }
    let mut end = mask.reconverge(function.exit);
    if !function.result.is_void() {
        let (result, zero) =
            (editor.declare(function.result, RESULT), editor.zero(function.result));
        editor.prepend(function.body, format!("{result} = {zero};"));
        end += &format!(" return {RESULT};");
    }
    editor.append(function.body, end);
}

/// A statement that evaluates `part` into a variable, whose name takes its place.
fn hoist(program: &ProgramView, editor: &mut Editor, part: Id<Expr>) -> String {
    let (ty, name) = (program.expr(part).ty, editor.fresh_name("x"));
    match ty.is_void() {
        true => editor.take(part, "(void)0") + ";",
        false => format!("{} = ({});", editor.declare(ty, &name), editor.take(part, &name)),
    }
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
            Predication::Bypass(branch) => {
                let any = mask.any_active(Scope::SubGroup);
                editor.wrap(branch, format!("{{ if ({any}) {{"), "} }");
            }
            Predication::Switch { stmt, hoisted, body, ref cases, end } => {
                let evaluation = hoisted.map(|value| hoist(self.program, editor, value));
                let choice = |&(label, point): &(Id<Stmt>, Point)| {
                    format!("{} {waits_for} = {point}; break; ", editor.original(label))
                };
                let choices: String = cases.iter().map(choice).collect();
                editor.wrap(body, format!("{{ {choices}}}"), "");
                editor.wrap(stmt, format!("if ({is_active} && ({waits_for} = {end}))"), "");
                evaluation.into_iter().for_each(|evaluation| editor.wrap(stmt, evaluation, ""));
                self.reconverge_after(stmt, end);
            }
            Predication::Label { stmt, point } => editor.replace(stmt, mask.reconverge(point)),
            Predication::Loop { stmt, test, body, next, end, scope } => {
                let any = mask.any_active(scope);
                match test {
                    LoopTest::Condition(condition) => {
                        editor.wrap(condition, "(", format!(", {any})"))
                    }
                    LoopTest::MissingAfter(clause) => editor.supply_condition(clause, any),
                }
                self.reconverge_after(body, next);
                self.reconverge_after(stmt, end);
            }
            Predication::Reconverge { stmt, point } => self.reconverge_after(stmt, point),
            Predication::Hoist { expr, ref parts } => {
                let parts: String =
                    parts.iter().map(|&it| hoist(self.program, editor, it)).collect();
                self.operand(expr);
                self.editor.wrap(expr, format!("(({{ {parts}"), "; }))");
            }
            Predication::Choice { expr, end } => self.choice(expr, end),
            Predication::CopyObject { object } => {
                let copy = editor.fresh_name("copy");
                self.copies.insert(object, (editor.take(object, &copy), copy));
            }
            Predication::StoreCopy { expr, object, scope } => self.store_copy(expr, object, scope),
            Predication::WaitBeforeStatement(stmt, scope) => {
                // A declaration must stay in its scope, and the last statement of `({ })` an expression.
                let wait = wait_for(scope);
                match self.program.stmt(stmt).kind {
                    StmtKind::Declaration(_) => editor.wrap(stmt, format!("{wait};"), ""),
                    StmtKind::Expr(expr)
                        if self.program.token_kind(self.program.stmt(stmt).tokens.end)
                            == Op::CloseBrace
                            && self.program.token_kind(self.program.stmt(stmt).tokens.end + 1)
                                == Op::CloseParen =>
                    {
                        editor.wrap(expr, format!("({wait},"), ")");
                    }
                    _ => editor.wrap(stmt, format!("{{ {wait};"), "}"),
                }
            }
            Predication::WaitAfterStatement(stmt, scope) => {
                editor.wrap(stmt, "{", format!("{}; }}", wait_for(scope)));
            }
            Predication::WaitBefore(expr, scope) => {
                editor.wrap(expr, format!("({},", wait_for(scope)), ")");
            }
            Predication::WaitAfter(expr, scope) if self.program.expr(expr).ty.is_void() => {
                editor.wrap(expr, "(", format!(", {})", wait_for(scope)));
            }
            Predication::WaitAfter(expr, scope) => {
                let name = editor.fresh_name("x");
                editor.after_evaluating(expr, &name, wait_for(scope));
                editor.wrap(expr, "(", ")");
            }
        }
    }

    fn choice(&mut self, expr: Id<Expr>, end: Point) {
        let (program, mask, editor) = (self.program, self.mask, &mut *self.editor);
        let Expr { kind, ty, .. } = program.expr(expr);
        let mut texts = program.operands(expr).into_iter().map(|operand| editor.take(operand, ""));
        let [condition, second, third] = std::array::from_fn(|_| texts.next().unwrap_or_default());
        let (then, otherwise) = match kind {
            ExprKind::Binary(Op::AmpAmp, ..) => (format!("!!({second})"), "0".to_owned()),
            ExprKind::Binary(..) => ("1".to_owned(), format!("!!({second})")),
            _ => (second, third),
        };
        let [first, last, is_last] = ["x", "x", "is"].map(|hint| editor.fresh_name(hint));
        let (keep_first, keep_last, value) = match ty.is_void() {
            true => (String::new(), String::new(), "(void)0".to_owned()),
            false => (
                editor.declare(ty, &first) + " =",
                editor.declare(ty, &last) + " =",
                format!("{is_last} ? {last} : {first}"),
            ),
        };
        let (before, after) = mask.wait_unless(end);
        let (invert, is_active, reconverge) =
            (mask.invert(end), mask.is_active(), mask.reconverge(end));
        editor.replace(
            expr,
            format!(
                "(({{ {before}{condition}{after}; {keep_first} ({then}); {invert} \
                 {keep_last} ({otherwise}); bool {is_last} = {is_active}; {reconverge} {value}; }}))"
            ),
        );
    }

    fn store_copy(&mut self, expr: Id<Expr>, object: Id<Expr>, scope: Scope) {
        let Some((place, copy)) = self.copies.remove(&object) else { return };
        let (ty, waits_for) = (self.program.expr(object).ty, self.mask.waits_for());
        let (name, wait) = (self.editor.fresh_name("x"), wait_for(scope));
        let store = format!("{wait}; if (!{waits_for}) {place} = {copy}");
        self.editor.after_evaluating(expr, &name, store);
        let (declaration, zero) =
            (self.editor.declare(ty, &format!("__clinic_opaque {copy}")), self.editor.zero(ty));
        self.editor.wrap(
            expr,
            format!("(({{ {declaration} = {waits_for} ? {zero} : {place};"),
            "; }))",
        );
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

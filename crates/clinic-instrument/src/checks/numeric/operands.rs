//! Keeps the operands of an operation in variables, and makes the text of a test on them.

use clinic_sema::Id;
use clinic_sema::tree::Expr;
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

use super::Tester;
use crate::catalogue::Action;
use crate::checks::IS_ACTIVE;
use crate::fault::numeric::{Notation, Operation};
use crate::kind::Kind;

/// The lane `__clinic_lane` of a value. A scalar is the same in every lane.
#[derive(Clone)]
pub(super) struct Operand {
    /// Has no side effect.
    pub(super) text: String,
    pub(super) element: Scalar,
}

/// A variable that keeps a value.
pub(super) struct Kept {
    pub(super) name: String,
    /// Its lane `__clinic_lane`, which can be assigned.
    pub(super) lane: String,
    /// That lane, converted to the type in which the operation computes.
    pub(super) operand: Operand,
}

/// One way for an operation to fail.
pub(super) struct Test<'t> {
    /// Where a fault is reported.
    pub(super) expr: Id<Expr>,
    pub(super) notation: Notation,
    /// At most three.
    pub(super) operands: &'t [Operand],
    pub(super) result: Scalar,
    pub(super) lanes: u8,
}

impl Operand {
    pub(super) fn converted(&self, element: Scalar) -> Self {
        if element == self.element {
            return self.clone();
        }
        Self { text: format!("(({}){})", element.name(), self.text), element }
    }

    /// The cast is for compilers that compute `half` in `float`.
    pub(super) fn apply(&self, operator: Op, right: &Self) -> Self {
        let (element, sign) = (self.element, spelling(operator));
        Self {
            text: format!("(({})({} {sign} {}))", element.name(), self.text, right.text),
            element,
        }
    }

    /// Of so many `lanes` of a float, the one of the greatest magnitude.
    pub(super) fn largest(&self, lanes: u8) -> Self {
        let (Self { text, element }, word) = (self.clone(), self.word());
        let largest = format!("__clinic_largest({lanes}, {}, {word}, {text})", element.name());
        Self { text: if lanes > 1 { largest } else { text }, element }
    }

    /// The unsigned type of the same size.
    fn word(&self) -> &'static str {
        match self.element.size() {
            2 => "ushort",
            4 => "uint",
            _ => "ulong",
        }
    }

    /// As a `ulong`. The sign of an integer is extended.
    pub(super) fn bits(&self) -> String {
        match self.element.is_float() {
            true => format!("__clinic_as_word({}, {})", self.word(), self.text),
            false => format!("(ulong){}", self.text),
        }
    }

    pub(super) fn is_finite(&self) -> String {
        match self.element.is_float() {
            true => format!("__clinic_is_finite({}, {})", self.bits(), self.element.size()),
            false => "true".to_owned(),
        }
    }
}

pub(super) fn spelling(operator: Op) -> String {
    operator.punctuation().unwrap_or_default().to_owned()
}

impl Tester<'_, '_> {
    /// Declares a variable for `expr`, of the type that it has before any implicit conversion.
    pub(super) fn variable(&mut self, expr: Id<Expr>) -> Option<Kept> {
        let (program, written) = (self.program, self.program.tree.written(expr));
        let ((element, _), (own, lanes)) = (program.lanes(expr)?, program.lanes(written)?);
        let name = self.output.editor.fresh_name("n");
        self.declarations += &(self.output.editor.declare(program.expr(written).ty, &name) + ";");
        let lane = if lanes > 1 { format!("{name}[__clinic_lane]") } else { name.clone() };
        let operand = Operand { text: lane.clone(), element: own }.converted(element);
        Some(Kept { name, lane, operand })
    }

    /// Saves the value of `expr` in a variable when it is evaluated.
    pub(super) fn keep(&mut self, expr: Id<Expr>) -> Option<Operand> {
        let Kept { name, operand, .. } = self.variable(expr)?;
        self.output.editor.wrap(expr, format!("({name} ="), ")");
        Some(operand)
    }

    /// Runs `statements` once `value` is in `kept`. They may change it.
    pub(super) fn after(&mut self, value: Id<Expr>, kept: &Kept, statements: &str) {
        let name = &kept.name;
        self.output.editor.wrap(
            value,
            format!("({{ {name} = ("),
            format!("); {statements} {name}; }})"),
        );
    }

    /// Runs `statements` before an update of `target`, whose value is then in `old`. Clang has
    /// evaluated the right side by then. With `is_changing`, what they leave in `old` is stored
    /// back first.
    pub(super) fn before_update(
        &mut self,
        target: Id<Expr>,
        old: &Kept,
        statements: &str,
        is_changing: bool,
    ) -> Option<()> {
        let (object, editor) = (*self.plan.objects.get(&target)?, &mut self.output.editor);
        let (Expr { ty, tokens, .. }, name) = (self.program.expr(object), &old.name);
        let pointer = editor.fresh_name("q");
        let has_arrow = object != target && self.program.token_kind(tokens.end) == Op::Arrow;
        let whole = if has_arrow { pointer.clone() } else { format!("(*{pointer})") };
        let place = editor.original_with(target, object, &whole);
        let back = if is_changing { format!("{place} = {name};") } else { String::new() };
        let declaration = editor.declare_pointer(ty.unqualified(), &pointer);
        editor.wrap(
            object,
            format!("(*({{ {declaration} = &("),
            format!("); {name} = {place}; {statements} {back} {pointer}; }}))"),
        );
        Some(())
    }

    /// Puts the variables around `expr`, whose operands have been edited.
    pub(super) fn enclose(&mut self, expr: Id<Expr>) {
        self.output.editor.wrap(expr, format!("({{ {}", self.declarations), "; })");
    }

    /// The same, with `statements` that run once the value of `expr` is in `result`.
    pub(super) fn enclose_and_test(&mut self, expr: Id<Expr>, result: &Kept, statements: &str) {
        let (name, declarations) = (&result.name, &self.declarations);
        let (before, after) =
            (format!("({{ {declarations} {name} ="), format!("; {statements} {name}; }})"));
        self.output.editor.wrap(expr, before, after);
    }

    /// A statement that reports the first lane in which `is_fault` holds. `flags` are logged
    /// together with the lane's number.
    pub(super) fn report(
        &mut self,
        test: &Test,
        kind: Kind,
        is_fault: &str,
        flags: &str,
    ) -> String {
        let &Test { expr, operands, result, lanes, .. } = test;
        let site = self.output.add_site(expr, Action::Arithmetic);
        let elements = operands.iter().map(|operand| operand.element).collect();
        let operation = Operation { notation: test.notation.clone(), elements, result, lanes };
        self.output.catalogue.operations.insert(site, operation);
        let values = [0, 1, 2].map(|index| operands.get(index).map_or("0".into(), Operand::bits));
        let report = format!(
            "__clinic_report(__clinic, {site}, __CLINIC_{}, __clinic_lane | {flags}, {})",
            kind.name(),
            values.join(", ")
        );
        let is_fault = if self.is_masked {
            format!("{IS_ACTIVE} && ({is_fault})")
        } else {
            is_fault.to_owned()
        };
        match lanes {
            1 => format!("__clinic_test_scalar({is_fault}, {report});"),
            _ => format!("__clinic_test_vector({lanes}, {is_fault}, {report});"),
        }
    }
}

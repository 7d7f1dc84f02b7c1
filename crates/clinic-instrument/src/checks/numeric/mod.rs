//! Numeric faults: the operation that first makes a NaN or an infinity, an integer division by zero,
//! a signed overflow, and a conversion out of range.
//!
//! Operands are kept in variables where they stand, and tested lane by lane. Each edit keeps the
//! type and the value of what it wraps, but for a divisor that would trap.

mod conversions;
mod floats;
mod integers;
mod operands;
mod plan;

use clinic_analysis::Body;
use clinic_analysis::program::ProgramView;
use clinic_lanes::Masking;
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Formula};
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

use self::plan::Plan;
use super::{Check, KernelEntry};
use crate::facts::Facts;
use crate::output::Output;
use crate::records::{Access, UnitRecords};
use crate::runtime::Part;

pub(super) struct Numeric<'a> {
    facts: &'a Facts<'a>,
    masking: &'a Masking,
    plan: Plan,
}

/// The edits to one operation.
struct Tester<'t, 'a> {
    program: &'t ProgramView<'t>,
    facts: &'t Facts<'t>,
    plan: &'t Plan,
    output: &'t mut Output<'a>,
    /// Inactive work-items evaluate some operations too, on operands that mean nothing.
    is_masked: bool,
    /// The declarations of the variables that keep the operands.
    declarations: String,
}

impl<'a> Numeric<'a> {
    pub(super) fn new(facts: &'a Facts<'a>, records: &UnitRecords, masking: &'a Masking) -> Self {
        Self { facts, masking, plan: Plan::new(facts.program, records) }
    }
}

impl Check for Numeric<'_> {
    fn runtime(&self) -> Part {
        Part { functions: include_str!("numeric.cl"), ..Part::default() }
    }

    /// Asks for the target of each tested update, unless it is a private variable. The access is
    /// then made on a private copy, whose old value is cheap to read.
    fn wants(&self, access: &Access) -> bool {
        let program = self.facts.program;
        self.plan.objects.get(&access.expr).is_some_and(|&object| {
            !matches!(program.expr(object).kind, ExprKind::Variable(it) if program.is_private(it))
        })
    }

    fn enter(&self, body: &Body, output: &mut Output) -> Option<String> {
        let (facts, plan, is_masked) =
            (self.facts, &self.plan, self.masking.is_masked(body.function));
        let inner_first = body.nodes.iter().rev().filter_map(|node| node.expr());
        for expr in inner_first.filter(|&expr| plan.is_tested_alone(expr)) {
            let (program, declarations) = (facts.program, String::new());
            Tester { program, facts, plan, output, is_masked, declarations }.operation(expr);
        }
        None
    }

    fn describe(&self, entry: &mut KernelEntry, _: &Output) {
        entry.kernel.checks.numeric = true;
        entry.omit(self.facts, |node| Some((*self.plan.omitted.get(&node.expr()?)?).to_owned()));
    }
}

impl Tester<'_, '_> {
    fn operation(&mut self, expr: Id<Expr>) -> Option<()> {
        let program = self.program;
        match program.expr(expr).kind {
            ExprKind::Convert(value) | ExprKind::Cast(value) => self.cast(expr, value),
            ExprKind::BuiltinCall(name, _) => match program.builtin(expr)? {
                (Effect::Pure(Formula::Convert { saturates: false }), &[value]) => {
                    self.conversion_call(expr, program.name(name), value)
                }
                (Effect::Store(_), &[value, _, pointer]) => {
                    self.store(expr, program.name(name), value, pointer)
                }
                (Effect::Pure(Formula::Multiply24), &[left, right, ..]) => {
                    self.short_product(expr, program.name(name), [left, right])
                }
                (_, arguments) => self.float_call(expr, program.name(name), arguments),
            },
            _ => match arithmetic(program, expr)? {
                (operator, element) if element.is_float() => self.float_operator(expr, operator),
                (operator, element) => self.integer_operator(expr, operator, element),
            },
        }
    }
}

/// The operator, if `expr` has one that can fail, and the type of element that it computes in.
fn arithmetic(program: &ProgramView, expr: Id<Expr>) -> Option<(Op, Scalar)> {
    let (element, lanes) = program.lanes(expr)?;
    let (operator, element) = match program.expr(expr).kind {
        ExprKind::Unary(Op::Minus, _) => (Op::Minus, element),
        ExprKind::Binary(operator, left, _) => (operator, program.lanes(left)?.0),
        ExprKind::Assign(Some(operator), _, value) => (operator, program.lanes(value)?.0),
        ExprKind::Step { operator, .. } => (
            if operator == Op::PlusPlus { Op::Plus } else { Op::Minus },
            if lanes == 1 { element.promoted() } else { element },
        ),
        _ => return None,
    };
    let can_fail = match operator {
        Op::Slash | Op::Percent => true,
        Op::Plus | Op::Minus | Op::Star => element.is_float() || !element.is_unsigned(),
        _ => false,
    };
    can_fail.then_some((operator, element))
}

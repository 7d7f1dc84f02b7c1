//! Division by zero, and signed overflow. The operands are tested before the operation, since the
//! compiler may assume anything about its result. What ranges prove is not tested.

use clinic_analysis::ranges::Interval;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

use super::Tester;
use super::operands::{Operand, Test, spelling};
use crate::fault::numeric::Notation;
use crate::kind::Kind;

/// The lowest and the highest value.
type Range = [i128; 2];

/// An operation on integers, and how it may fail.
struct Risk {
    expr: Id<Expr>,
    operator: Op,
    element: Scalar,
    lanes: u8,
    may_overflow: bool,
    may_divide_by_zero: bool,
}

impl Tester<'_, '_> {
    pub(super) fn integer_operator(
        &mut self,
        expr: Id<Expr>,
        operator: Op,
        element: Scalar,
    ) -> Option<()> {
        let kind = self.program.expr(expr).kind;
        let (left, right) = match kind {
            ExprKind::Unary(_, value) => ([0, 0], self.range(value)?),
            ExprKind::Step { object, .. } => (self.range(object)?, [1, 1]),
            ExprKind::Binary(_, left, right) | ExprKind::Assign(_, left, right) => {
                (self.range(left)?, self.range(right)?)
            }
            _ => return None,
        };
        let risk = Risk {
            expr,
            operator,
            element,
            lanes: self.program.lanes(expr)?.1,
            may_overflow: !element.is_unsigned() && may_overflow(element, left, operator, right)?,
            may_divide_by_zero: is_division(operator) && right[0] <= 0 && 0 <= right[1],
        };
        if !risk.may_overflow && !risk.may_divide_by_zero {
            return None;
        }
        match kind {
            ExprKind::Unary(_, value) => {
                let kept = self.variable(value)?;
                let tests = self.integer_tests(&risk, std::slice::from_ref(&kept.operand));
                self.after(value, &kept, &tests);
            }
            ExprKind::Step { object, .. } => {
                let (old, one) = (self.variable(object)?, Operand { text: "1".into(), element });
                let tests = self.integer_tests(&risk, &[old.operand.clone(), one]);
                self.before_update(object, &old, &tests, false)?;
            }
            ExprKind::Binary(_, left, right) => self.integer_binary(&risk, left, right)?,
            ExprKind::Assign(_, target, value) => self.integer_update(&risk, target, value)?,
            _ => {}
        }
        self.enclose(expr);
        Some(())
    }

    /// A CPU would trap at a faulty division, so its divisor becomes 1.
    fn integer_binary(&mut self, risk: &Risk, left: Id<Expr>, right: Id<Expr>) -> Option<()> {
        let (left, kept) = (self.keep(left)?, self.variable(right)?);
        let operands = [left, kept.operand.clone()];
        let mut statements = self.integer_tests(risk, &operands);
        if is_division(risk.operator) {
            let overflows = risk.overflows(&operands).unwrap_or("false".to_owned());
            let (lanes, lane) = (risk.lanes, &kept.lane);
            statements += &format!(
                "__clinic_each_lane({lanes}) {lane} = {lane} == 0 || {overflows} ? 1 : {lane};"
            );
        }
        self.after(right, &kept, &statements);
        Some(())
    }

    /// The divisor is evaluated before the dividend is known. So a divisor of 0 becomes 1, and a
    /// dividend that would overflow becomes 0.
    fn integer_update(&mut self, risk: &Risk, target: Id<Expr>, value: Id<Expr>) -> Option<()> {
        let (old, lanes) = (self.variable(target)?, risk.lanes);
        let operands = [old.operand.converted(risk.element), self.keep(value)?];
        let mut statements = self.integer_tests(risk, &operands);
        if risk.may_divide_by_zero {
            let divisor = self.variable(value)?;
            let lane = &divisor.lane;
            let mend = format!("__clinic_each_lane({lanes}) {lane} = {lane} == 0 ? 1 : {lane};");
            self.after(value, &divisor, &mend);
        }
        let overflows = risk.overflows(&operands).filter(|_| is_division(risk.operator));
        if let Some(overflows) = &overflows {
            let lane = &old.lane;
            statements +=
                &format!("__clinic_each_lane({lanes}) {lane} = {overflows} ? 0 : {lane};");
        }
        self.before_update(target, &old, &statements, overflows.is_some())
    }

    fn integer_tests(&mut self, risk: &Risk, operands: &[Operand]) -> String {
        let &Risk { expr, operator, element, lanes, .. } = risk;
        let notation = Notation::Operator(spelling(operator));
        let (test, mut text) =
            (Test { expr, notation, operands, result: element, lanes }, String::new());
        if let [_, divisor] = operands
            && risk.may_divide_by_zero
        {
            text +=
                &self.report(&test, Kind::DivisionByZero, &format!("{} == 0", divisor.text), "0");
        }
        if let Some(overflows) = risk.overflows(operands) {
            text += &self.report(&test, Kind::Overflow, &overflows, "0");
        }
        text
    }

    /// `mul24` and `mad24` multiply only the low bits, on some devices.
    pub(super) fn short_product(
        &mut self,
        expr: Id<Expr>,
        name: &str,
        factors: [Id<Expr>; 2],
    ) -> Option<()> {
        let (element, lanes) = self.program.lanes(expr)?;
        let lowest = if element.is_unsigned() { 0 } else { -(1 << 23) };
        let highest = lowest + (1 << 24) - 1;
        let fits = |it| self.range(it).is_some_and(|[low, high]| lowest <= low && high <= highest);
        if factors.into_iter().all(fits) {
            return None;
        }
        let (operands, result) =
            ([self.keep(factors[0])?, self.keep(factors[1])?], self.variable(expr)?);
        let [left, right] =
            operands.each_ref().map(|it| format!("{0} < {lowest} || {0} > {highest}", it.text));
        let notation = Notation::Function(name.to_owned());
        let test = Test { expr, notation, operands: &operands, result: element, lanes };
        let statement = self.report(&test, Kind::Beyond24Bits, &format!("{left} || {right}"), "0");
        self.enclose_and_test(expr, &result, &statement);
        Some(())
    }

    fn range(&self, expr: Id<Expr>) -> Option<Range> {
        self.facts.ranges.of(expr).map(|range| [range.low, range.high])
    }
}

impl Risk {
    /// The condition under which the operation overflows, or `None` if it cannot. A single operand
    /// means a negation.
    fn overflows(&self, operands: &[Operand]) -> Option<String> {
        let (left, right) = match operands {
            [left, right] => (left.text.as_str(), &right.text),
            _ => ("0", &operands.first()?.text),
        };
        let result = match self.operator {
            Op::Plus => "sum",
            Op::Minus => "difference",
            Op::Star => "product",
            _ => "quotient",
        };
        let width = 8 * self.element.size();
        self.may_overflow.then(|| format!("__clinic_{result}_overflows({left}, {right}, {width})"))
    }
}

fn is_division(operator: Op) -> bool {
    matches!(operator, Op::Slash | Op::Percent)
}

/// For a signed `element`. The extremes of a result lie at those of its operands.
fn may_overflow(element: Scalar, left: Range, operator: Op, right: Range) -> Option<bool> {
    let Interval { low, high, .. } = Interval::of_type(element)?;
    let apply = match operator {
        Op::Plus => i128::saturating_add,
        Op::Minus => i128::saturating_sub,
        Op::Star => i128::saturating_mul,
        _ => return Some(left[0] <= low && right[0] <= -1 && -1 <= right[1]),
    };
    let mut corners = left.into_iter().flat_map(|left| right.map(|right| apply(left, right)));
    Some(corners.any(|corner| corner < low || high < corner))
}

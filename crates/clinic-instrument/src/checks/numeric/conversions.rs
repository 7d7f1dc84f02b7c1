//! Conversions whose result cannot hold the value: to an integer, or to a narrower float.

use clinic_analysis::ranges::Interval;
use clinic_sema::Id;
use clinic_sema::builtins::{Rounding, rounding};
use clinic_sema::tree::Expr;
use clinic_sema::types::Scalar;

use super::Tester;
use super::operands::{Operand, Test};
use crate::fault::numeric::{Notation, float_with_bits};
use crate::kind::Kind;

const LARGEST_HALF: f64 = 65504.0;
/// Halfway from the largest `half` to the next power of two.
const ROUNDS_TO_INFINITE_HALF: f64 = 65520.0;

impl Tester<'_, '_> {
    /// An implicit conversion has its operand's tokens, so only the operand can be wrapped.
    pub(super) fn cast(&mut self, expr: Id<Expr>, value: Id<Expr>) -> Option<()> {
        let ((to, _), (from, 1)) = (self.program.lanes(expr)?, self.program.lanes(value)?) else {
            return None;
        };
        if !may_become_infinite(from, to) {
            return self.float_to_integer(expr, value, Rounding::TowardZero);
        }
        self.test_value(value, |tester, value| {
            let operands = std::slice::from_ref(value);
            let test =
                Test { expr, notation: Notation::Conversion, operands, result: to, lanes: 1 };
            Some(tester.test_finite(&test, &value.converted(to)))
        })
    }

    pub(super) fn conversion_call(
        &mut self,
        call: Id<Expr>,
        name: &str,
        value: Id<Expr>,
    ) -> Option<()> {
        let ((result, lanes), (from, _)) = (self.program.lanes(call)?, self.program.lanes(value)?);
        if !may_become_infinite(from, result) {
            return self.float_to_integer(
                call,
                value,
                rounding(name).unwrap_or(Rounding::TowardZero),
            );
        }
        let operands = &[self.keep(value)?];
        self.test_call(&Test {
            expr: call,
            notation: Notation::Conversion,
            operands,
            result,
            lanes,
        })
    }

    /// `vstore_half` has no result to test.
    pub(super) fn store(
        &mut self,
        expr: Id<Expr>,
        name: &str,
        value: Id<Expr>,
        pointer: Id<Expr>,
    ) -> Option<()> {
        let (from, lanes) = self.program.lanes(value)?;
        let result = self.program.types.scalar(self.program.pointee(pointer)?)?;
        let rounding = rounding(name).unwrap_or(Rounding::ToNearest);
        if !may_become_infinite(from, result) || rounding == Rounding::TowardZero {
            return None;
        }
        let stays_finite = |value: f64| match rounding {
            Rounding::Up => value <= LARGEST_HALF,
            Rounding::Down => value >= -LARGEST_HALF,
            _ => value.abs() < ROUNDS_TO_INFINITE_HALF,
        };
        self.test_value(value, |tester, value| {
            let is_fault = format!("{} && {}", exceeds(value, stays_finite), value.is_finite());
            let operands = std::slice::from_ref(value);
            let test = Test { expr, notation: Notation::Conversion, operands, result, lanes };
            Some(tester.report(&test, Kind::NotFinite, &is_fault, "0"))
        })
    }

    fn float_to_integer(
        &mut self,
        expr: Id<Expr>,
        value: Id<Expr>,
        rounding: Rounding,
    ) -> Option<()> {
        let ((to, _), (from, lanes)) = (self.program.lanes(expr)?, self.program.lanes(value)?);
        if !may_leave_range(from, to) {
            return None;
        }
        self.test_value(value, |tester, value| tester.test_range(expr, value, to, rounding, lanes))
    }

    /// A statement that tests the conversion of `value`, if that is from a float to an integer.
    pub(super) fn test_range(
        &mut self,
        expr: Id<Expr>,
        value: &Operand,
        result: Scalar,
        rounding: Rounding,
        lanes: u8,
    ) -> Option<String> {
        let range = Interval::of_type(result).filter(|_| may_leave_range(value.element, result))?;
        let round = match rounding {
            Rounding::ToNearest => f64::round_ties_even,
            Rounding::TowardZero => f64::trunc,
            Rounding::Up => f64::ceil,
            Rounding::Down => f64::floor,
        };
        let fits = |value| (range.low..=range.high).contains(&(round(value) as i128));
        let operands = std::slice::from_ref(value);
        let test = Test { expr, notation: Notation::Conversion, operands, result, lanes };
        Some(self.report(&test, Kind::OutOfRange, &exceeds(value, fits), "0"))
    }

    /// Runs a `test` of `value` right after its evaluation.
    fn test_value(
        &mut self,
        value: Id<Expr>,
        test: impl FnOnce(&mut Self, &Operand) -> Option<String>,
    ) -> Option<()> {
        let kept = self.variable(value)?;
        let statement = test(self, &kept.operand)?;
        let (name, declarations) = (&kept.name, &self.declarations);
        let (before, after) =
            (format!("({{ {declarations} {name} = ("), format!("); {statement} {name}; }})"));
        self.output.editor.wrap(value, before, after);
        Some(())
    }
}

fn may_become_infinite(from: Scalar, to: Scalar) -> bool {
    match to {
        Scalar::Half => from == Scalar::UShort || (4..=8).contains(&from.size()),
        Scalar::Float => from == Scalar::Double,
        _ => false,
    }
}

fn may_leave_range(from: Scalar, to: Scalar) -> bool {
    from.is_float() && !to.is_float() && to != Scalar::Bool && from.size().max(to.size()) <= 8
}

/// The condition that `value` is not finite, or lies beyond the interval around zero that `fits`.
/// It compares bits, which rise with the magnitude.
fn exceeds(value: &Operand, fits: impl Fn(f64) -> bool) -> String {
    let size = value.element.size();
    let [positive, negative] = [1.0, -1.0].map(|sign| {
        let fits = |&bits: &u64| {
            let magnitude = float_with_bits(value.element, bits);
            magnitude.is_finite() && fits(sign * magnitude)
        };
        let places = (0..8 * size - 1).rev();
        places.fold(0, |found, place| Some(found | 1 << place).filter(fits).unwrap_or(found))
    });
    format!("__clinic_exceeds({}, {size}, {positive:#x}UL, {negative:#x}UL)", value.bits())
}

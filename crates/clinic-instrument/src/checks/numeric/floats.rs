//! The operators and functions that make a NaN or an infinity from finite operands.
//!
//! A product that feeds a sum is not saved in a variable, or the compiler would no longer fuse the
//! two. Its factors are saved, and if the sum is not finite they are multiplied again to tell which
//! operation is to blame.

use clinic_sema::Id;
use clinic_sema::builtins::{Finiteness, Rounding, finiteness};
use clinic_sema::tree::{Expr, ExprKind};
use clinic_syntax::TokenKind as Op;

use super::Tester;
use super::operands::{Operand, Test, spelling};
use crate::fault::numeric::Notation;
use crate::kind::Kind;

/// A product within a sum, and its factors.
type Fused = (Id<Expr>, [Operand; 2]);

impl Tester<'_, '_> {
    pub(super) fn float_operator(&mut self, expr: Id<Expr>, operator: Op) -> Option<()> {
        let (program, mut fused) = (self.program, Vec::new());
        let (stored, lanes) = program.lanes(expr)?;
        // A negation, `++` and `--` keep a number finite.
        let operands = match program.expr(expr).kind {
            ExprKind::Binary(_, left, right) => {
                [self.term(operator, left, &mut fused)?, self.term(operator, right, &mut fused)?]
            }
            ExprKind::Assign(_, target, value) => {
                let (old, value) =
                    (self.variable(target)?, self.term(operator, value, &mut fused)?);
                self.before_update(target, &old, "", false)?;
                [old.operand.converted(value.element), value]
            }
            _ => return None,
        };
        let kept = self.variable(expr)?;
        // A compound assignment to an integer stores no floating-point result, so that is computed
        // again.
        let result = match stored.is_float() {
            true => kept.operand.clone(),
            false => operands[0].apply(operator, &operands[1]),
        };
        let mut tests = String::new();
        for (expr, factors) in fused {
            let product = factors[0].apply(Op::Star, &factors[1]);
            let notation = Notation::Operator(spelling(Op::Star));
            let test = Test { expr, notation, operands: &factors, result: product.element, lanes };
            let test = self.test_finite(&test, &product);
            tests += &format!(
                "if (!__clinic_likely({})) {{ {test} }}",
                result.largest(lanes).is_finite()
            );
        }
        let notation = Notation::Operator(spelling(operator));
        let test = Test { expr, notation, operands: &operands, result: result.element, lanes };
        tests += &self.test_finite(&test, &result);
        tests.extend(self.test_range(expr, &result, stored, Rounding::TowardZero, lanes));
        self.enclose_and_test(expr, &kept, &tests);
        Some(())
    }

    fn term(&mut self, operator: Op, term: Id<Expr>, fused: &mut Vec<Fused>) -> Option<Operand> {
        let is_sum = matches!(operator, Op::Plus | Op::Minus);
        let Some((product, is_negated)) = self.plan.product(self.program, term).filter(|_| is_sum)
        else {
            return self.keep(term);
        };
        let ExprKind::Binary(_, left, right) = self.program.expr(product).kind else { return None };
        let factors = [self.keep(left)?, self.keep(right)?];
        let value = factors[0].apply(Op::Star, &factors[1]);
        fused.push((product, factors));
        let negated = format!("(({})-{})", value.element.name(), value.text);
        Some(if is_negated { Operand { text: negated, ..value } } else { value })
    }

    pub(super) fn float_call(
        &mut self,
        call: Id<Expr>,
        name: &str,
        arguments: &[Id<Expr>],
    ) -> Option<()> {
        let (program, finiteness) = (self.program, finiteness(name));
        let (result, lanes) = program.lanes(call).filter(|(element, _)| element.is_float())?;
        let notation = match finiteness {
            Finiteness::Kept => return None,
            Finiteness::LostByLane => Notation::Function(name.to_owned()),
            Finiteness::LostAcrossLanes => Notation::OfLargestLanes(name.to_owned()),
        };
        let mut operands = Vec::new();
        for &argument in arguments {
            let Some((_, lanes)) = program.lanes(argument) else { continue };
            let lanes = if finiteness == Finiteness::LostAcrossLanes { lanes } else { 1 };
            operands.push(self.keep(argument)?.largest(lanes));
        }
        self.test_call(&Test { expr: call, notation, operands: &operands, result, lanes })
    }

    /// Tests the result of a call whose operands are kept.
    pub(super) fn test_call(&mut self, test: &Test) -> Option<()> {
        let result = self.variable(test.expr)?;
        let statement = self.test_finite(test, &result.operand);
        self.enclose_and_test(test.expr, &result, &statement);
        Some(())
    }

    pub(super) fn test_finite(&mut self, test: &Test, result: &Operand) -> String {
        let are_finite: Vec<_> = test.operands.iter().map(Operand::is_finite).collect();
        let is_fault = format!("!{} && {}", result.is_finite(), are_finite.join(" && "));
        let flag = format!("__clinic_nan_flag({}, {})", result.bits(), result.element.size());
        self.report(test, Kind::NotFinite, &is_fault, &flag)
    }
}

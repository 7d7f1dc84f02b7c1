//! Collects the constants that a kernel compares its inputs with, and tries them as inputs in later
//! runs, since no sample would equal them.

use clinic_sema::Id;
use clinic_sema::tree::Expr;
use clinic_syntax::TokenKind as Op;

use super::Interpreter;
use super::lanes::Lanes;
use super::runs::{CONSTANTS, Detours};
use super::value::Certainty;

impl Interpreter<'_> {
    /// Changes the `values` to those that a binary operator is to use for its `operands`.
    #[inline]
    pub(super) fn compare(
        &mut self,
        operator: Op,
        operands: [Id<Expr>; 2],
        values: [&mut Lanes; 2],
    ) {
        // From a constant on the right to the nearest input that makes the comparison hold.
        let distance = match operator {
            Op::EqualEqual | Op::BangEqual | Op::GreaterEqual | Op::LessEqual => 0,
            Op::Greater => 1,
            Op::Less => -1,
            _ => return,
        };
        for (input, constant, distance) in [(0, 1, distance), (1, 0, -distance)] {
            if values[input].certainty(self.active) != Certainty::Known
                && self.program.types.is_integer(self.program.expr(operands[input]).ty)
                && let Some(constant) = self.program.integer(operands[constant])
            {
                *values[input] = self.tested(values[input], [(constant + distance) as i64]);
            }
        }
    }

    /// The value to use for an `input`, of which those that `matter` are noted for later runs.
    pub(super) fn tested(&mut self, input: &Lanes, matter: impl IntoIterator<Item = i64>) -> Lanes {
        for number in matter {
            if self.coverage.constants.len() < CONSTANTS
                && !self.coverage.constants.contains(&number)
            {
                self.coverage.constants.push(number);
            }
        }
        match self.detours {
            Detours::Input(number) => input.map_numbers(self.active, |_| number),
            _ => input.clone(),
        }
    }
}

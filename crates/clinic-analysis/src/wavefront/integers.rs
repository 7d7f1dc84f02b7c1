//! The binary operators on integers. The common ones are computed for all lanes at once and in 64
//! bits, which is many times faster than [`apply`] lane by lane.

use clinic_sema::evaluate::apply;
use clinic_sema::tree::Constant::Integer;
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

use super::Interpreter;
use super::lanes::Lanes;
use super::value::{Certainty, Mask, Sampling, Value};

/// The least that an input is taken to be, where it serves as a length or a stride.
const LENGTH: i64 = 1 << 12;

impl Interpreter<'_> {
    pub(super) fn of_integers(
        &self,
        operator: Op,
        (left, first): (&Lanes, Scalar),
        (right, second): (&Lanes, Scalar),
        result: Scalar,
    ) -> Lanes {
        let is_shift = matches!(operator, Op::ShiftLeft | Op::ShiftRight);
        let common = if is_shift { first.promoted() } else { first.common(second) };
        if let (Lanes::Same(left), Lanes::Same(right)) = (left, right) {
            return Lanes::Same(in_one_lane(operator, [left, right], common, result));
        }
        let lengths = (self.as_length(left, operator), self.as_length(right, operator));
        let (left, right) =
            (lengths.0.as_ref().unwrap_or(left), lengths.1.as_ref().unwrap_or(right));
        let is_polynomial = matches!(operator, Op::Plus | Op::Minus | Op::Star | Op::ShiftLeft);
        let settled = |value: Value| match value.certainty {
            Certainty::Symbolic if !is_polynomial => value.at_best(Certainty::Guessed),
            _ => value,
        };
        if let Some((this, that)) = left.likeness().zip(right.likeness())
            && let like = settled(Value::known(0).at_best(this.certainty).at_best(that.certainty))
            && let Some(lanes) =
                in_all_lanes(operator, [left, right], common, result, (self.active, like))
        {
            return lanes;
        }
        Lanes::from_fn(self.active, |lane| {
            settled(in_one_lane(operator, [&left.get(lane), &right.get(lane)], common, result))
        })
    }

    /// A shared input that scales or bounds an id is a stride or a length, so it is not small.
    fn as_length(&self, operand: &Lanes, operator: Op) -> Option<Lanes> {
        let scales_or_bounds = matches!(
            operator,
            Op::Star | Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual
        );
        match *operand {
            Lanes::Same(value @ Value { certainty: Certainty::Symbolic, .. })
                if scales_or_bounds && self.sampling != Sampling::Scattered =>
            {
                Some(Lanes::Same(value.plus(LENGTH)))
            }
            _ => None,
        }
    }
}

/// An operation in the type `common`, converted to `result`.
#[inline]
fn in_one_lane(operator: Op, [left, right]: [&Value; 2], common: Scalar, result: Scalar) -> Value {
    let integer = |value: &Value| Integer(common.wrap(value.number.into()));
    match apply(operator, integer(left), integer(right), common) {
        Some(Integer(number)) => Value::known(result.wrap(number) as i64)
            .at_best(left.certainty)
            .at_best(right.certainty),
        _ => Value::known(0).at_best(Certainty::Guessed),
    }
}

/// The same as [`in_one_lane`]. `None` for the rarer operations.
fn in_all_lanes(
    operator: Op,
    [left, right]: [&Lanes; 2],
    common: Scalar,
    result: Scalar,
    (mask, like): (Mask, Value),
) -> Option<Lanes> {
    if common.size() > 8 || result.size() > common.size() || result == Scalar::Bool {
        return None;
    }
    let (operand, wrap) = (wrapper(common), wrapper(result));
    let distance = |number: i64| number as u32 & (8 * common.size() - 1);
    // Signed comparisons serve for `ulong` too, once its highest bit is flipped.
    let bias = if common == Scalar::ULong { i64::MIN } else { 0 };
    let rank = |number| operand(number) ^ bias;
    // The low bits of a sum and its kin do not depend on the high bits of the operands.
    Some(match operator {
        Op::Plus => left.zip(right, mask, like, |a, b| wrap(a.wrapping_add(b))),
        Op::Minus => left.zip(right, mask, like, |a, b| wrap(a.wrapping_sub(b))),
        Op::Star => left.zip(right, mask, like, |a, b| wrap(a.wrapping_mul(b))),
        Op::Amp => left.zip(right, mask, like, |a, b| wrap(a & b)),
        Op::Pipe => left.zip(right, mask, like, |a, b| wrap(a | b)),
        Op::Caret => left.zip(right, mask, like, |a, b| wrap(a ^ b)),
        Op::ShiftLeft => left.zip(right, mask, like, |a, b| wrap(a << distance(b))),
        Op::ShiftRight if common.is_unsigned() => {
            left.zip(right, mask, like, |a, b| wrap((operand(a) as u64 >> distance(b)) as i64))
        }
        Op::ShiftRight => left.zip(right, mask, like, |a, b| wrap(operand(a) >> distance(b))),
        Op::EqualEqual => left.zip(right, mask, like, |a, b| (rank(a) == rank(b)).into()),
        Op::BangEqual => left.zip(right, mask, like, |a, b| (rank(a) != rank(b)).into()),
        Op::Less => left.zip(right, mask, like, |a, b| (rank(a) < rank(b)).into()),
        Op::LessEqual => left.zip(right, mask, like, |a, b| (rank(a) <= rank(b)).into()),
        Op::Greater => left.zip(right, mask, like, |a, b| (rank(a) > rank(b)).into()),
        Op::GreaterEqual => left.zip(right, mask, like, |a, b| (rank(a) >= rank(b)).into()),
        _ => return None,
    })
}

/// [`Scalar::wrap`] for any integer but `bool`, without a branch.
pub(super) fn wrapper(scalar: Scalar) -> impl Fn(i64) -> i64 + Copy {
    let bits = (8 * scalar.size()).min(64);
    let sign = if scalar.is_unsigned() { 0 } else { 1 << (bits - 1) };
    let kept = (u64::MAX >> (64 - bits)) as i64;
    move |number| (number & kept ^ sign).wrapping_sub(sign)
}

#[test]
fn all_lanes_at_once_get_what_each_gets_alone() {
    use Op::*;

    let mut random = fastrand::Rng::with_seed(1);
    let arithmetic = [Plus, Minus, Star, Amp, Pipe, Caret, ShiftLeft, ShiftRight];
    let tests = [EqualEqual, BangEqual, Less, LessEqual, Greater, GreaterEqual];
    for operator in arithmetic.into_iter().chain(tests) {
        for common in [Scalar::Int, Scalar::UInt, Scalar::Long, Scalar::ULong] {
            for result in [Scalar::Char, Scalar::UShort, Scalar::Int, common] {
                let mut sample = |_| Value::known(random.i64(..) >> random.u32(..64));
                let [left, right] = [(); 2].map(|()| Lanes::from_fn(u64::MAX, &mut sample));
                let all = (Mask::MAX, Value::known(0));
                let together =
                    in_all_lanes(operator, [&left, &right], common, result, all).unwrap();
                for lane in 0..64 {
                    let alone =
                        in_one_lane(operator, [&left.get(lane), &right.get(lane)], common, result);
                    assert_eq!(
                        together.get(lane).number,
                        alone.number,
                        "{operator:?} in {common:?}"
                    );
                }
            }
        }
    }
}

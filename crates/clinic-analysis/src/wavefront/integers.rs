//! The common operations on integers, for all lanes at once and in 64 bits. They give what
//! [`apply`](clinic_sema::evaluate::apply) gives lane by lane, which is many times slower.

use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

use super::lanes::{Lanes, Numbers};

/// [`Scalar::wrap`] for any integer but `bool`, without a branch.
pub(super) fn wrapper(scalar: Scalar) -> impl Fn(i64) -> i64 + Copy {
    let bits = (8 * scalar.size()).min(64);
    let sign = if scalar.is_unsigned() { 0 } else { 1 << (bits - 1) };
    let kept = (u64::MAX >> (64 - bits)) as i64;
    move |number| (number & kept ^ sign).wrapping_sub(sign)
}

/// An operation in the type `common`, converted to `result`. `None` for the rarer ones.
pub(super) fn operate(
    operator: Op,
    [left, right]: [&Lanes; 2],
    common: Scalar,
    result: Scalar,
) -> Option<Numbers> {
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
        Op::Plus => left.zip(right, |a, b| wrap(a.wrapping_add(b))),
        Op::Minus => left.zip(right, |a, b| wrap(a.wrapping_sub(b))),
        Op::Star => left.zip(right, |a, b| wrap(a.wrapping_mul(b))),
        Op::Amp => left.zip(right, |a, b| wrap(a & b)),
        Op::Pipe => left.zip(right, |a, b| wrap(a | b)),
        Op::Caret => left.zip(right, |a, b| wrap(a ^ b)),
        Op::ShiftLeft => left.zip(right, |a, b| wrap(a << distance(b))),
        Op::ShiftRight if common.is_unsigned() => {
            left.zip(right, |a, b| wrap((operand(a) as u64 >> distance(b)) as i64))
        }
        Op::ShiftRight => left.zip(right, |a, b| wrap(operand(a) >> distance(b))),
        Op::EqualEqual => left.zip(right, |a, b| (rank(a) == rank(b)).into()),
        Op::BangEqual => left.zip(right, |a, b| (rank(a) != rank(b)).into()),
        Op::Less => left.zip(right, |a, b| (rank(a) < rank(b)).into()),
        Op::LessEqual => left.zip(right, |a, b| (rank(a) <= rank(b)).into()),
        Op::Greater => left.zip(right, |a, b| (rank(a) > rank(b)).into()),
        Op::GreaterEqual => left.zip(right, |a, b| (rank(a) >= rank(b)).into()),
        _ => return None,
    })
}

#[test]
fn all_lanes_at_once_get_what_each_gets_alone() {
    use Op::*;
    use clinic_sema::evaluate::apply;
    use clinic_sema::tree::Constant::Integer;

    let mut random = fastrand::Rng::with_seed(1);
    let arithmetic = [Plus, Minus, Star, Amp, Pipe, Caret, ShiftLeft, ShiftRight];
    let tests = [EqualEqual, BangEqual, Less, LessEqual, Greater, GreaterEqual];
    for operator in arithmetic.into_iter().chain(tests) {
        for common in [Scalar::Int, Scalar::UInt, Scalar::Long, Scalar::ULong] {
            for result in [Scalar::Char, Scalar::UShort, Scalar::Int, common] {
                let mut sample = |_| super::Value::known(random.i64(..) >> random.u32(..64));
                let [left, right] = [(); 2].map(|()| Lanes::from_fn(u64::MAX, &mut sample));
                let numbers = operate(operator, [&left, &right], common, result).unwrap();
                for (lane, number) in numbers.into_iter().enumerate() {
                    let [a, b] =
                        [&left, &right].map(|it| Integer(common.wrap(it.get(lane).number.into())));
                    let Some(Integer(exact)) = apply(operator, a, b, common) else { panic!() };
                    assert_eq!(number, result.wrap(exact) as i64, "{operator:?} in {common:?}");
                }
            }
        }
    }
}

//! Floats of 16, 32 and 64 bits for the models. Rounding is a search among the target's values, so it
//! shares no method with the translations.

use std::cmp::Ordering;

use clinic_assembly::table::{Kind, Type};
use fastrand::Rng;
use half::{bf16, f16};

pub(super) const HALF: Type = Type { kind: Kind::Float, bits: 16 };

pub(super) fn value(bits: u64, ty: Type) -> f64 {
    match (ty.kind, ty.bits) {
        (Kind::BrainFloat, _) => bf16::from_bits(bits as u16).into(),
        (_, 16) => f16::from_bits(bits as u16).into(),
        (_, 32) => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// `mode` is a letter of PTX: `n`, `z`, `m` or `p`.
pub(super) fn round(exact: f64, ty: Type, mode: char) -> i128 {
    round_with(exact, Ordering::Equal, ty, mode)
}

pub(super) fn round_integer(exact: i128, ty: Type, mode: char) -> i128 {
    round_with(exact as f64, exact.abs().cmp(&(exact.abs() as f64 as i128)), ty, mode)
}

/// `residue` says on which side of `nearest`, in magnitude, the exact value lies.
fn round_with(nearest: f64, residue: Ordering, ty: Type, mode: char) -> i128 {
    let (sign, size) = (1u64 << (ty.bits - 1), nearest.abs());
    if nearest.is_nan() {
        return (sign - 1).into();
    }
    let compare = |other: f64| size.total_cmp(&other).then(residue);
    let is_at_most = |bits| !value(bits, ty).is_nan() && compare(value(bits, ty)).is_ge();
    let below = (0..ty.bits - 1)
        .rev()
        .fold(0, |bits, bit| bits | u64::from(is_at_most(bits | 1 << bit)) << bit);
    let (low, high) = (value(below, ty), value(below + 1, ty));
    let step = if high.is_infinite() { low - value(below - 1, ty) } else { high - low };
    let goes_up = match mode {
        _ if compare(low).is_eq() => false,
        'n' if ty.bits == 64 => high == size,
        'n' => compare(low + step / 2.0).then((below & 1).cmp(&0)).is_gt(),
        _ => mode == if nearest < 0.0 { 'm' } else { 'p' },
    };
    (below + u64::from(goes_up) + if nearest.is_sign_negative() { sign } else { 0 }).into()
}

pub(super) fn to_integral(value: f64, mode: char) -> f64 {
    match mode {
        'n' => value.round_ties_even(),
        'z' => value.trunc(),
        'm' => value.floor(),
        _ => value.ceil(),
    }
}

/// A sum, a difference or a product of two floats is exact enough as a double to be rounded again.
pub(super) fn arithmetic(name: &str, [a, b, c]: [f64; 3], ty: Type) -> Option<i128> {
    let result = match name {
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "fma" | "mad" if ty.bits == 32 => (a as f32).mul_add(b as f32, c as f32).into(),
        "fma" | "mad" => a.mul_add(b, c),
        "neg" => -a,
        "abs" => a.abs(),
        "copysign" => b.copysign(a),
        "min" | "max" if a.is_nan() || b.is_nan() => {
            if a.is_nan() {
                b
            } else {
                a
            }
        }
        "min" => std::cmp::min_by(a, b, f64::total_cmp),
        "max" => std::cmp::max_by(a, b, f64::total_cmp),
        _ => return None,
    };
    Some(round(result, ty, 'n'))
}

/// Whether a comparison holds, by the names that both vendors give to the ordered ones.
pub(super) fn holds(name: &str, order: Option<Ordering>) -> Option<bool> {
    let test = match name {
        "eq" => Ordering::is_eq,
        "ne" | "lg" => Ordering::is_ne,
        "lt" | "lo" => Ordering::is_lt,
        "le" | "ls" => Ordering::is_le,
        "gt" | "hi" => Ordering::is_gt,
        "ge" | "hs" => Ordering::is_ge,
        "num" | "o" => |_| true,
        _ => return None,
    };
    Some(order.is_some_and(test))
}

pub(super) fn edge(ty: Type, index: usize) -> u64 {
    let power = |exponent| 2f64.powi(exponent);
    let least = value(1, ty);
    let sizes = [
        0.0,
        least,
        power(-25),
        0.5,
        1.0,
        1.5,
        2.5,
        127.5,
        255.5,
        32768.0,
        65520.0,
        power(31),
        power(32),
        power(63),
        f64::INFINITY,
        f64::NAN,
    ];
    round(sizes[index / 2], ty, 'n') as u64 | (index as u64 % 2) << (ty.bits - 1)
}

pub(super) fn any_nan(ty: Type, rng: &mut Rng) -> u64 {
    round(f64::INFINITY, ty, 'n') as u64 | rng.u64(..) | 1
}

/// A value with few digits, perhaps one step away, within the range of the integers or of a narrower float.
pub(super) fn near_a_tie(ty: Type, rng: &mut Rng) -> u64 {
    let digits = rng.i64(..) >> rng.u32(30..64);
    let exponent = if rng.bool() { rng.i32(-20..36) } else { rng.i32(-180..130) };
    (round(digits as f64 * 2f64.powi(exponent), ty, 'n') as u64)
        .wrapping_add_signed(rng.i64(-1..=2) % 2)
}

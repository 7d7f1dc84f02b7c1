//! What the input buffers hold: the values at which a conversion goes wrong, among random ones.

use fastrand::Rng;

use super::value::Range;
use crate::repairs::scalar::Scalar;

pub(super) fn edge_values(random: &mut Rng, ty: Scalar, range: Range, count: usize) -> Vec<u8> {
    let mut bits = || {
        if ty.is_real() {
            ty.encode(real(random, range))
        } else {
            integer(random, ty, range) as u64
        }
    };
    (0..count).flat_map(|_| bits().to_le_bytes().into_iter().take(ty.size())).collect()
}

fn integer(random: &mut Rng, ty: Scalar, range: Range) -> i128 {
    // An `f64` rounds the greatest 64-bit values up.
    let greatest = (1 << (ty.bits() - i32::from(!ty.is_unsigned()))) - 1;
    let (low, high) = (range.0 as i128, (range.1 as i128).min(greatest));
    let sign = if low < 0 && random.bool() { -1 } else { 1 };
    let power = 1i128 << random.u32(0..=high.max(1).ilog2());
    let value = match random.u8(0..8) {
        0 => low + random.i128(0..2),
        1 => high - random.i128(0..2),
        2 => sign * random.i128(0..4),
        3 | 4 => sign * (power + random.i128(-1..=1)),
        5 => sign * random.i128(power..2 * power),
        _ => random.i128(low..=high),
    };
    value.clamp(low, high)
}

/// None is so small that a few products of them would be subnormal.
fn real(random: &mut Rng, Range(low, high): Range) -> f64 {
    let sign = if low < 0.0 && random.bool() { -1.0 } else { 1.0 };
    let any = low + (high - low) * random.f64();
    let value = match random.u8(0..16) {
        0 => low,
        1 => high,
        2 => 0.0,
        3 | 4 => any.round(),
        5 | 6 => any.floor() + 0.5,
        7..12 => sign * (-5.0 + (high.log2() + 5.0) * random.f64()).exp2(),
        _ => any,
    };
    if value.abs() < 1.0 / 32.0 { 0.0 } else { value }.clamp(low, high)
}

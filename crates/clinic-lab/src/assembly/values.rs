//! The inputs of a case: every pair of edge values, and then random ones of several shapes.

use clinic_assembly::table::{Kind, Type};
use fastrand::Rng;

use super::case::{Case, ITEMS, Inputs};
use super::floats;

const EDGES: usize = 32;

/// The integer that `bits` are as a value of type `ty`.
pub(super) fn number(bits: u64, ty: Type) -> i128 {
    cut(bits.into(), ty.bits, ty.kind == Kind::Signed)
}

/// The lowest `bits` of `value`, as a signed or an unsigned integer.
pub(super) fn cut(value: i128, bits: u32, is_signed: bool) -> i128 {
    let low = value.rem_euclid(1 << bits);
    if is_signed && bits > 0 && low >> (bits - 1) == 1 { low - (1 << bits) } else { low }
}

pub(super) fn saturate(value: i128, bits: u32, is_signed: bool) -> i128 {
    let least = if is_signed { -(1 << (bits - 1)) } else { 0 };
    value.clamp(least, least + (1 << bits) - 1)
}

/// The number whose bit `n` is `is_set(n)`.
pub(super) fn from_bits(count: u32, is_set: impl Fn(i128) -> bool) -> i128 {
    (0..count.into()).map(|bit| i128::from(is_set(bit)) << bit).sum()
}

pub(super) fn bit(value: i128, index: i128) -> bool {
    value >> index.min(127) & 1 == 1
}

/// The parts of `bits` each in 32 bits, the lowest first.
pub(super) fn parts(value: i128, bits: u32, is_signed: bool) -> impl Iterator<Item = i128> {
    (0..32 / bits).map(move |index| cut(value >> (index * bits), bits, is_signed))
}

pub(super) fn pack(parts: impl IntoIterator<Item = i128>, bits: u32) -> i128 {
    (0..).zip(parts).map(|(index, part)| cut(part, bits, false) << (index * bits)).sum()
}

fn edge(ty: Type, index: usize) -> u64 {
    if matches!(ty.kind, Kind::Float | Kind::BrainFloat) {
        return floats::edge(ty, index);
    }
    let top = 1u64 << (ty.bits - 1);
    let small = [
        0, 1, 2, 3, 7, 8, 12, 15, 16, 24, 31, 32, 33, 63, 64, 127, 128, 255, 256, 0x7fff, 0x8000,
        0xffff,
    ];
    let large =
        [1 << 23, (1 << 24) + 1, u32::MAX.into(), top - 1, top, top + 1, !128, !127, !1, !0];
    small.into_iter().chain(large).nth(index).unwrap_or_default()
}

fn random(ty: Type, rng: &mut Rng) -> u64 {
    match rng.u32(..6) {
        0 => edge(ty, rng.usize(..EDGES)),
        1 if ty.kind == Kind::Float && rng.u32(..8) == 0 => floats::any_nan(ty, rng),
        1 | 2 => rng.u64(..),
        _ if ty.kind == Kind::Float => floats::near_a_tie(ty, rng),
        3 => rng.u64(..70) | rng.u64(..70) << 16 & rng.u64(..2).wrapping_neg(),
        4 => (rng.i64(..) >> rng.u32(..64)) as u64,
        // A run of ones is a tie to some rounding.
        _ => u64::MAX << rng.u32(..64) >> rng.u32(..64),
    }
}

pub(super) fn inputs(case: &Case) -> Vec<Inputs> {
    let seed =
        case.form.mnemonic.bytes().fold(0u64, |seed, byte| seed.rotate_left(7) ^ u64::from(byte));
    let (mut rng, types, mut all) =
        (Rng::with_seed(seed), case.input_types(), Vec::<Inputs>::new());
    let edges = if case.form.inputs.len() > 1 { EDGES * EDGES } else { EDGES };
    for item in 0..ITEMS {
        // For the vote instructions, all lanes of some warps get equal inputs, and most lanes of
        // others.
        let copied = match item / 64 % 8 {
            _ if item < edges || item % 32 == 0 => None,
            0 => Some(item - 1),
            1 => Some(item - 1).filter(|_| rng.u32(..4) > 0),
            _ => None,
        };
        let value = |index: usize| {
            let Some(ty) = types[index] else { return 0 };
            let bits = match (ty.kind, case.constant) {
                (Kind::Immediate | Kind::Members | Kind::Zero | Kind::Offset, Some(value)) => value,
                // The lane is a scalar.
                _ if index == 1 && case.form.mnemonic.ends_with("lane_b32") => item as u64 / 64 * 5,
                _ if ty.bits == 1 => rng.u64(..),
                _ if index < 2 && item < edges => edge(ty, [item % EDGES, item / EDGES][index]),
                _ => random(ty, &mut rng),
            };
            bits & u64::MAX >> (64 - ty.bits)
        };
        all.push(copied.map_or_else(|| std::array::from_fn(value), |other| all[other]));
    }
    all
}

//! One number, and its bytes as each arithmetic type.

use std::fmt;
use std::ops::RangeInclusive;

use clinic_sema::types::Scalar;
use half::f16;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn as_float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    /// From the start of `bytes`.
    pub fn read(scalar: Scalar, bytes: &[u8]) -> Self {
        let bits = bits(scalar, bytes);
        match scalar {
            Scalar::Half => Self::Float(from_half(bits as u16)),
            Scalar::Float => Self::Float(f32::from_bits(bits as u32).into()),
            Scalar::Double => Self::Float(f64::from_bits(bits)),
            _ => Self::Integer(scalar.wrap(bits.into())),
        }
    }

    /// To the start of `bytes`, converted as C would.
    pub(crate) fn write(self, scalar: Scalar, bytes: &mut [u8]) {
        let bits = match (scalar, self) {
            (Scalar::Half, _) => to_half(self.as_float()).into(),
            (Scalar::Float, _) => (self.as_float() as f32).to_bits().into(),
            (Scalar::Double, _) => self.as_float().to_bits(),
            (_, Self::Integer(integer)) => integer as u64,
            (_, Self::Float(float)) => float as i128 as u64,
        };
        let size = scalar.size() as usize;
        bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
}

/// A `float` gets only the digits that tell it from other `float`s.
impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(integer) => write!(formatter, "{integer}"),
            Self::Float(float) if f64::from(float as f32) == float => {
                write!(formatter, "{:?}", float as f32)
            }
            Self::Float(float) => write!(formatter, "{float:?}"),
        }
    }
}

pub(super) fn bits(scalar: Scalar, bytes: &[u8]) -> u64 {
    bytes[..scalar.size() as usize].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The values of an integer type.
pub(crate) fn range(scalar: Scalar) -> RangeInclusive<i128> {
    let values = 1i128 << (8 * scalar.size());
    if scalar.is_unsigned() { 0..=values - 1 } else { -values / 2..=values / 2 - 1 }
}

fn from_half(bits: u16) -> f64 {
    f16::from_bits(bits).into()
}

/// `f16::from_f64` alone rounds twice, which is wrong just beside a tie.
fn to_half(value: f64) -> u16 {
    f16::from_f64(Scalar::Half.round(value)).to_bits()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HALF_INFINITY: u16 = 0x7c00;
    const HALF_SIGN: u16 = 0x8000;

    #[test]
    fn halves_keep_their_value_and_ties_go_to_even() {
        assert_eq!(
            [0x3c00, 0xc100, 0x7bff, 1].map(from_half),
            [1.0, -2.5, 65504.0, 0.5f64.powi(24)]
        );
        for bits in 0..HALF_INFINITY - 1 {
            assert_eq!(to_half(-from_half(bits)), bits | HALF_SIGN);
            let tie = from_half(bits).midpoint(from_half(bits + 1));
            assert_eq!(to_half(tie), bits.next_multiple_of(2));
            assert_eq!([tie.next_down(), tie.next_up()].map(to_half), [bits, bits + 1]);
        }
        assert_eq!([65520.0, f64::INFINITY].map(to_half), [HALF_INFINITY; 2]);
    }
}

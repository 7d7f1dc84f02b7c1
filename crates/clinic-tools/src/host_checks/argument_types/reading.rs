//! Whether the bytes of a number make sense only as another type.

use clinic_sema::types::Scalar;

use super::purpose::Purpose;

pub(super) enum Reading {
    /// The same in every type.
    Zero,
    Plausible,
    /// The value as the kernel reads it, and the value and the type that seem to have been meant.
    Other {
        seen: String,
        meant: String,
        ty: Scalar,
    },
}

impl Reading {
    pub(super) fn of(bits: u64, ty: Scalar, purpose: Purpose) -> Self {
        let (integer, float) = match ty.size() {
            _ if bits == 0 => return Self::Zero,
            4 => (i64::from(bits as i32), Float::Single(f32::from_bits(bits as u32))),
            8 => (bits as i64, Float::Double(f64::from_bits(bits))),
            _ => return Self::Plausible,
        };
        if ty.is_float() {
            // These are denormal numbers and NaNs. All ones is a common way to write a NaN.
            let is_count = (1..1 << 23).contains(&integer) || (-(1 << 16)..-1).contains(&integer);
            if !is_count || matches!(purpose, Purpose::Unused | Purpose::Bits) {
                return Self::Plausible;
            }
            return Self::Other { seen: float.text(), meant: integer.to_string(), ty: ty.signed() };
        }
        // A limit is often a power of two, and 1 << 30 has the bits of 2.0f.
        let is_evidence = purpose == Purpose::Factor
            || (purpose == Purpose::Quantity && !integer.unsigned_abs().is_power_of_two());
        if !is_evidence || !float.is_round() || integer % 1_000_000 == 0 {
            return Self::Plausible;
        }
        let seen = ty.wrap(bits.into()).to_string();
        let ty = if ty.size() == 4 { Scalar::Float } else { Scalar::Double };
        Self::Other { seen, meant: float.text(), ty }
    }
}

#[derive(Clone, Copy)]
enum Float {
    Single(f32),
    Double(f64),
}

impl Float {
    fn text(self) -> String {
        match self {
            Self::Single(value) => format!("{value:?}"),
            Self::Double(value) => format!("{value:?}"),
        }
    }

    /// Whether a person may have written it. Fewer than one pattern of bits in 10,000 is such a number.
    fn is_round(self) -> bool {
        let (value, shortest) = match self {
            Self::Single(value) => (f64::from(value.abs()), format!("{:e}", value.abs())),
            Self::Double(value) => (value.abs(), format!("{:e}", value.abs())),
        };
        let digits = shortest.bytes().take_while(|&it| it != b'e').filter(u8::is_ascii_digit);
        (1e-6..=1e7).contains(&value)
            && (digits.count() <= 4 || (value.fract() == 0.0 && value <= 65536.0))
    }
}

//! OpenCL C's arithmetic types. The front end has them too, but an oracle must share nothing with it.

use half::f16;

/// In the order of C's usual arithmetic conversions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scalar {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

use Scalar::*;

impl Scalar {
    pub(super) const INTEGERS: [Self; 8] = [Char, UChar, Short, UShort, Int, UInt, Long, ULong];

    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(super) fn size(self) -> usize {
        match self {
            Char | UChar => 1,
            Short | UShort | Half => 2,
            Int | UInt | Float => 4,
            Long | ULong | Double => 8,
        }
    }

    pub(super) fn bits(self) -> i32 {
        8 * self.size() as i32
    }

    pub(super) fn is_real(self) -> bool {
        self >= Half
    }

    pub(super) fn is_unsigned(self) -> bool {
        matches!(self, UChar | UShort | UInt | ULong)
    }

    /// The type in which C computes with this one and `other`.
    pub(super) fn common(self, other: Self) -> Self {
        self.max(other).max(Int)
    }

    /// The bits of the nearest value of this real type.
    pub(super) fn encode(self, real: f64) -> u64 {
        match self {
            Half => f16::from_f64(real).to_bits().into(),
            Float => (real as f32).to_bits().into(),
            _ => real.to_bits(),
        }
    }

    /// The value of this real type that has these bits.
    pub(super) fn decode(self, bits: u64) -> f64 {
        match self {
            Half => f16::from_bits(bits as u16).into(),
            Float => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    pub(super) fn show(self, bits: u64) -> String {
        let spare = 64 - self.bits();
        match self {
            _ if self.is_real() => format!("{:?}", self.decode(bits)),
            _ if self.is_unsigned() => bits.to_string(),
            _ => ((bits as i64) << spare >> spare).to_string(),
        }
    }

    /// Whether `found` is within `ulps` of `wanted`. All NaNs are alike, and so are both zeros.
    pub(super) fn agrees(self, found: u64, wanted: u64, ulps: u32) -> bool {
        if !self.is_real() {
            return found == wanted;
        }
        let (this, that) = (self.decode(found), self.decode(wanted));
        let is_near = this.is_finite() && found.abs_diff(wanted) <= ulps.into();
        this == that || (this.is_nan() && that.is_nan()) || is_near
    }
}

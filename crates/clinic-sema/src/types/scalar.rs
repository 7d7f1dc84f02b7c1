//! The arithmetic types.

use serde::{Deserialize, Serialize};

/// In order of conversion rank, each signed integer just before its unsigned twin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Bool,
    /// Spelt `signed char`: a type of its own, though `char` is signed too.
    SChar,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    /// 128 bits wide in OpenCL C.
    LongLong,
    ULongLong,
    Half,
    Float,
    Double,
    LongDouble,
}

impl Scalar {
    pub const ALL: [Self; 16] = {
        use Scalar::*;
        [
            Bool, SChar, Char, UChar, Short, UShort, Int, UInt, Long, ULong, LongLong, ULongLong,
            Half, Float, Double, LongDouble,
        ]
    };

    /// The element types of the built-in vectors.
    pub const ELEMENTS: [Self; 11] = {
        use Scalar::*;
        [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::SChar => "signed char",
            Self::Char => "char",
            Self::UChar => "uchar",
            Self::Short => "short",
            Self::UShort => "ushort",
            Self::Int => "int",
            Self::UInt => "uint",
            Self::Long => "long",
            Self::ULong => "ulong",
            Self::LongLong => "long long",
            Self::ULongLong => "unsigned long long",
            Self::Half => "half",
            Self::Float => "float",
            Self::Double => "double",
            Self::LongDouble => "long double",
        }
    }

    /// In bytes.
    pub fn size(self) -> u32 {
        match self {
            Self::Bool | Self::SChar | Self::Char | Self::UChar => 1,
            Self::Short | Self::UShort | Self::Half => 2,
            Self::Int | Self::UInt | Self::Float => 4,
            Self::Long | Self::ULong | Self::Double => 8,
            Self::LongLong | Self::ULongLong | Self::LongDouble => 16,
        }
    }

    #[inline]
    pub fn is_float(self) -> bool {
        self >= Self::Half
    }

    pub fn is_unsigned(self) -> bool {
        matches!(
            self,
            Self::Bool | Self::UChar | Self::UShort | Self::UInt | Self::ULong | Self::ULongLong
        )
    }

    /// The signed integer of the same size.
    pub fn signed(self) -> Self {
        match self.size() {
            1 => Self::Char,
            2 => Self::Short,
            4 => Self::Int,
            8 => Self::Long,
            _ => Self::LongLong,
        }
    }

    /// The unsigned integer of the same size.
    pub fn unsigned(self) -> Self {
        Self::ALL[self.signed() as usize + 1]
    }

    #[inline]
    pub fn promoted(self) -> Self {
        self.max(Self::Int)
    }

    /// The usual arithmetic conversions. No two ranks have one size, so the higher type wins.
    #[inline]
    pub fn common(self, other: Self) -> Self {
        self.max(other).promoted()
    }

    /// `value` as an integer of this type holds it.
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - 8 * self.size();
        match self {
            Self::Bool => (value != 0).into(),
            _ if self.is_unsigned() => ((value as u128) << spare >> spare) as i128,
            _ => value << spare >> spare,
        }
    }

    /// `value` rounded to this floating-point type, with ties to even.
    pub fn round(self, value: f64) -> f64 {
        match self {
            Self::Float => f64::from(value as f32),
            Self::Half if value.abs() >= 65520.0 => f64::INFINITY.copysign(value),
            Self::Half => {
                let power_of_two = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
                let spacing = power_of_two.max(2f64.powi(-14)) / 1024.0;
                (value / spacing).round_ties_even() * spacing
            }
            _ => value,
        }
    }

    /// Splits a name such as `uint4` into its element and its lanes, 1 for a scalar.
    pub fn with_lanes(name: &str) -> Option<(Self, u8)> {
        let element = name.trim_end_matches(|character: char| character.is_ascii_digit());
        Some((
            Self::ELEMENTS.into_iter().find(|scalar| scalar.name() == element)?,
            lanes(&name[element.len()..])?,
        ))
    }
}

/// The lane counts of the built-in types.
pub const LANES: [u8; 6] = [1, 2, 3, 4, 8, 16];

/// Reads the number at the end of a name such as `vload4`. No number means one lane.
pub(crate) fn lanes(suffix: &str) -> Option<u8> {
    LANES
        .into_iter()
        .zip(["", "2", "3", "4", "8", "16"])
        .find_map(|(lanes, text)| (text == suffix).then_some(lanes))
}

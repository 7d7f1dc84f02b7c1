//! Interval arithmetic on the integers of OpenCL C.

use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

/// A multiple of an id beyond this is taken to be a hash, which is meant to wrap, and not an index.
const LARGEST_INDEX: i128 = 1 << 47;
/// A greater factor is not taken to be the length of a row or a plane.
const LARGEST_STRIDE: i128 = 1 << 20;

/// The values that an integer, or each lane of a vector, can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
    /// It is computed from a work-item's id, and is taken not to outgrow 32 bits.
    is_index: bool,
}

impl Interval {
    pub(crate) fn new(low: i128, high: i128) -> Self {
        Self { low, high, is_index: false }
    }

    pub(super) fn index(low: i128, high: i128) -> Self {
        Self { low, high, is_index: true }
    }

    /// `None` for what is no integer of up to 64 bits.
    pub fn of_type(ty: Scalar) -> Option<Self> {
        if ty.is_float() || ty.size() > 8 {
            return None;
        }
        let values = if ty == Scalar::Bool { 2 } else { 1 << (8 * ty.size()) };
        let low = if ty.is_unsigned() { 0 } else { -values / 2 };
        Some(Self::new(low, low + values - 1))
    }

    /// Whether `ty` holds every value exactly.
    pub fn fits(self, ty: Scalar) -> bool {
        let exact = |bits: u32| Self::new(-1 << bits, 1 << bits);
        let all = match ty {
            Scalar::Half => Some(exact(11)),
            Scalar::Float => Some(exact(24)),
            Scalar::Double => Some(exact(53)),
            _ => Self::of_type(ty),
        };
        all.is_some_and(|all| all.low <= self.low && self.high <= all.high)
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            is_index: self.is_index && other.is_index,
        }
    }

    /// The part that is within `bounds`, or all if none is: such code is never reached.
    pub(super) fn within(self, bounds: Self) -> Self {
        let (low, high) = (self.low.max(bounds.low), self.high.min(bounds.high));
        if low <= high { Self { low, high, ..self } } else { self }
    }

    /// The values after a conversion to `ty`, or `None` if some may wrap.
    pub(super) fn converted(self, ty: Scalar) -> Option<Self> {
        let is_kept = self.is_index && ty.size() >= 4 && self.high < LARGEST_INDEX;
        let all = Self::of_type(ty)?;
        let kept = if is_kept && self.low >= all.low { self.within(all) } else { self };
        kept.fits(ty).then_some(kept)
    }

    /// The exact results of an operation on operands of so many `bits`.
    pub(crate) fn apply(self, operator: Op, right: Self, bits: i128) -> Option<Self> {
        let (Self { low, high, .. }, Self { low: least, high: most, .. }) = (self, right);
        let corners = |apply: fn(i128, i128) -> Option<i128>| {
            let all =
                [apply(low, least)?, apply(low, most)?, apply(high, least)?, apply(high, most)?];
            all.into_iter().min().zip(all.into_iter().max())
        };
        let is_shift_plain = least >= 0 && most < bits;
        let (low, high) = match operator {
            Op::Plus => (low + least, high + most),
            Op::Minus => (low - most, high - least),
            Op::Star => corners(i128::checked_mul)?,
            Op::Slash if least > 0 || most < 0 => corners(i128::checked_div)?,
            Op::Slash if least == 0 => (low.min(0), high.max(0)),
            Op::Percent => {
                let largest = (least.abs().max(most.abs()) - 1).max(0);
                (low.clamp(-largest, 0), high.clamp(0, largest))
            }
            Op::ShiftLeft if is_shift_plain => corners(|value, by| value.checked_mul(1 << by))?,
            Op::ShiftRight if is_shift_plain => corners(|value, by| Some(value >> by))?,
            Op::ShiftRight => (low.min(0), high.max(0)),
            Op::Amp if low >= 0 && least >= 0 => (0, high.min(most)),
            Op::Amp if least >= 0 => (0, most),
            Op::Amp if low >= 0 => (0, high),
            Op::Amp | Op::Pipe | Op::Caret => {
                let reach = (high.max(most).max(!low.min(least)) as u128 + 1).next_power_of_two();
                (if low.min(least) < 0 { -(reach as i128) } else { 0 }, reach as i128 - 1)
            }
            _ => return None,
        };
        // What is added to an index, or multiplies it, must be an index or a constant too.
        let is_scale = |it: Self| {
            it.is_index
                || (it.low == it.high && (operator != Op::Star || it.high <= LARGEST_STRIDE))
        };
        let is_index = (self.is_index || right.is_index) && is_scale(self) && is_scale(right);
        Some(Self { low, high, is_index })
    }
}

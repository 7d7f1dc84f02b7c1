//! The values that a box of work-items may have, and arithmetic on them.

use std::rc::Rc;

use clinic_sema::builtins::Formula;
use clinic_sema::evaluate::apply;
use clinic_sema::tree::Constant::{Float, Integer};
use clinic_sema::types::{Layout, Scalar};
use clinic_syntax::TokenKind as Op;

use crate::program::{alignment_of, is_test};
use crate::ranges::Interval;

/// No buffer is larger.
const FAR: i128 = 1 << 62;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Value {
    Unknown,
    Number(Interval),
    /// The bits of an `f64`.
    Float(u64),
    Vector(Rc<[Value]>),
    /// A structure that was passed as an argument, from its first byte on.
    Record(Rc<[u8]>),
    /// So many bytes after the argument of this parameter. An image is at 0.
    Pointer(usize, Interval),
    Elsewhere,
    /// A pointer in a proof. It does not say which object it points into, so it equals no other for sure.
    Within(Reference),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Reference {
    /// Of the object.
    pub(super) size: u64,
    pub(super) offsets: Interval,
    /// Divides the address.
    pub(super) alignment: u32,
}

impl Reference {
    pub(super) fn admits(self, Layout { size, alignment }: Layout) -> bool {
        let end = self.offsets.high + i128::from(size);
        self.offsets.low >= 0 && end <= self.size.into() && self.alignment >= alignment
    }
}

pub(super) fn exactly(number: i128) -> Interval {
    Interval::new(number, number)
}

fn anywhere() -> Interval {
    Interval::new(-FAR, FAR)
}

impl Value {
    pub(super) fn known(number: i128) -> Self {
        Self::Number(exactly(number))
    }

    /// Devices and build options differ in what they make of NaNs and denormal numbers.
    pub(super) fn float(number: f64) -> Self {
        let is_plain = number == 0.0 || (number as f32).is_normal();
        if is_plain { Self::Float(number.to_bits()) } else { Self::Unknown }
    }

    /// The value with which `bytes` begin. Without `lanes` it is a structure.
    pub(super) fn decode(bytes: &[u8], lanes: Option<(Scalar, u8)>) -> Self {
        let Some((ty, count)) = lanes else { return Self::Record(bytes.into()) };
        let lane = |index: usize| {
            let bytes = bytes.get(index * ty.size() as usize..)?;
            Some(match (ty, ty.size()) {
                (Scalar::Float, _) => Self::float(f32::from_ne_bytes(*bytes.first_chunk()?).into()),
                (Scalar::Double, _) => Self::float(f64::from_ne_bytes(*bytes.first_chunk()?)),
                (_, 1) => Self::known((*bytes.first()?).into()),
                _ if ty.is_float() => return None,
                (_, 2) => Self::known(u16::from_ne_bytes(*bytes.first_chunk()?).into()),
                (_, 4) => Self::known(u32::from_ne_bytes(*bytes.first_chunk()?).into()),
                _ => Self::known(u64::from_ne_bytes(*bytes.first_chunk()?).into()),
            })
        };
        let lane = |index| lane(index).unwrap_or(Self::Unknown).convert(ty);
        if count == 1 { lane(0) } else { Self::Vector((0..count.into()).map(lane).collect()) }
    }

    pub(super) fn only_number(&self) -> Option<i128> {
        self.interval().filter(|it| it.low == it.high).map(|it| it.low)
    }

    pub(super) fn interval(&self) -> Option<Interval> {
        if let Self::Number(interval) = *self { Some(interval) } else { None }
    }

    /// A scalar stands for each lane, as it does beside a vector.
    pub(super) fn lane(&self, index: usize) -> &Self {
        match self {
            Self::Vector(lanes) => lanes.get(index).unwrap_or(&Self::Unknown),
            scalar => scalar,
        }
    }

    /// `None` if it may be either.
    pub(super) fn truth(&self) -> Option<bool> {
        match *self {
            Self::Number(Interval { low: 0, high: 0, .. }) => Some(false),
            Self::Number(Interval { low, high, .. }) if low > 0 || high < 0 => Some(true),
            Self::Float(bits) => Some(f64::from_bits(bits) != 0.0),
            Self::Pointer(..) => Some(true),
            _ => None,
        }
    }

    pub(super) fn join(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Number(this), Self::Number(that)) => Self::Number(this.union(*that)),
            (Self::Pointer(own, this), Self::Pointer(other, that)) if own == other => {
                Self::Pointer(*own, this.union(*that))
            }
            (Self::Within(this), Self::Within(that)) => Self::Within(Reference {
                size: this.size.min(that.size),
                offsets: this.offsets.union(that.offsets),
                alignment: this.alignment.min(that.alignment),
            }),
            (Self::Vector(_), Self::Vector(_)) => {
                Self::by_lane(&[self, other], |it| it[0].join(it[1]))
            }
            _ => Self::Unknown,
        }
    }

    /// A join that can grow only twice, so that a loop settles.
    pub(super) fn widen(&self, next: &Self) -> Self {
        match self.join(next) {
            same if same == *self => same,
            Self::Pointer(parameter, _) => Self::Pointer(parameter, anywhere()),
            _ => Self::Unknown,
        }
    }

    /// The same, but an end of a number that moves goes only to the next limit of a type. So a loop's
    /// condition still has something to narrow.
    pub(super) fn widen_to_limits(&self, next: &Self) -> Self {
        const LOWS: [i128; 3] = [0, i32::MIN as i128, i64::MIN as i128];
        const HIGHS: [i128; 4] =
            [i32::MAX as i128, u32::MAX as i128, i64::MAX as i128, u64::MAX as i128];
        let (Some(old), Some(new)) = (self.interval(), next.interval()) else {
            return self.widen(next);
        };
        let low = [old.low].into_iter().chain(LOWS).find(|&it| it <= old.low.min(new.low));
        let high = [old.high].into_iter().chain(HIGHS).find(|&it| it >= old.high.max(new.high));
        low.zip(high).map_or(Self::Unknown, |(low, high)| Self::Number(Interval::new(low, high)))
    }

    /// Applies `operation` to scalars, or to each lane of vectors.
    pub(super) fn by_lane(operands: &[&Self], operation: impl Fn(&[&Self]) -> Self) -> Self {
        let length = |it: &&Self| if let Self::Vector(it) = it { Some(it.len()) } else { None };
        let Some(lanes) = operands.iter().find_map(length) else { return operation(operands) };
        let lane = |index| operation(&Vec::from_iter(operands.iter().map(|it| it.lane(index))));
        Self::Vector((0..lanes).map(lane).collect())
    }

    pub(super) fn convert(&self, ty: Scalar) -> Self {
        if matches!(ty, Scalar::Float | Scalar::Double) {
            return match (self, self.only_number().map(i32::try_from)) {
                (&Self::Float(bits), _) => Self::float(ty.round(f64::from_bits(bits))),
                (_, Some(Ok(number))) => Self::float(ty.round(number.into())),
                _ => Self::Unknown,
            };
        }
        let Some(all) = Interval::of_type(ty) else { return Self::Unknown };
        match (self.truth(), self.only_number(), self.interval()) {
            (Some(truth), ..) if ty == Scalar::Bool => Self::known(truth.into()),
            (_, Some(number), _) => Self::known(ty.wrap(number)),
            (.., Some(interval)) if interval.fits(ty) => Self::Number(interval),
            _ => Self::Number(all),
        }
    }

    pub(super) fn binary(&self, operator: Op, right: &Self, ty: Scalar) -> Self {
        let (left, right) = match (self, right) {
            (Self::Pointer(own, this), Self::Pointer(other, that)) if own == other => {
                (Self::Number(*this), Self::Number(*that))
            }
            (Self::Pointer(..), null) if null.truth() == Some(false) => {
                (Self::known(1), Self::known(0))
            }
            (null, Self::Pointer(..)) if null.truth() == Some(false) => {
                (Self::known(0), Self::known(1))
            }
            _ => (self.convert(ty), right.convert(ty)),
        };
        if ty.is_float() {
            let (Self::Float(left), Self::Float(right)) = (left, right) else {
                return Self::Unknown;
            };
            let [left, right] = [left, right].map(|bits| Float(f64::from_bits(bits)));
            return match apply(operator, left, right, ty) {
                Some(Integer(truth)) => Self::known(truth),
                _ => Self::Unknown,
            };
        }
        let result = match (left.interval(), right.interval()) {
            // A division by zero gives any value.
            _ if matches!(operator, Op::Slash | Op::Percent) && right.truth() != Some(true) => None,
            (Some(left), Some(right)) if left.low == left.high && right.low == right.high => {
                match apply(operator, Integer(left.low), Integer(right.low), ty) {
                    Some(Integer(number)) => Some(exactly(number)),
                    _ => None,
                }
            }
            (Some(left), Some(right)) if is_test(operator) => Some(
                compare(left, operator, right)
                    .map_or(Interval::new(0, 1), |holds| exactly(holds.into())),
            ),
            (Some(left), Some(right)) => left.apply(operator, right, 8 * i128::from(ty.size())),
            _ => None,
        };
        // Compilers assume that signed arithmetic does not overflow, so an overflow may give any
        // value.
        let may_wrap = ty.is_unsigned() || operator == Op::ShiftLeft;
        result.filter(|it| may_wrap || it.fits(ty)).map_or(Self::Unknown, Self::Number).convert(ty)
    }

    pub(super) fn advance(&self, count: &Self, stride: i64) -> Self {
        let offsets = match *self {
            Self::Pointer(_, offsets) | Self::Within(Reference { offsets, .. }) => offsets,
            Self::Elsewhere => return Self::Elsewhere,
            _ => return Self::Unknown,
        };
        let bytes = count.interval().and_then(|it| it.apply(Op::Star, exactly(stride.into()), 64));
        let moved = bytes.and_then(|bytes| offsets.apply(Op::Plus, bytes, 64));
        // An address beyond these wraps, as one does that adds a negative `size_t`.
        let moved = moved.filter(|moved| -FAR <= moved.low && moved.high <= FAR);
        match (self, moved) {
            (&Self::Pointer(parameter, _), _) => {
                Self::Pointer(parameter, moved.unwrap_or(anywhere()))
            }
            (&Self::Within(old), Some(offsets)) => {
                let unit = bytes.filter(|it| it.low == it.high).map_or(stride, |it| it.low as i64);
                let alignment = old.alignment.min(alignment_of(unit.unsigned_abs()));
                Self::Within(Reference { offsets, alignment, ..old })
            }
            _ => Self::Unknown,
        }
    }

    pub(super) fn formula(formula: Formula, operands: &[&Self], ty: Scalar) -> Self {
        let each_end = |pick: fn(i128, i128) -> i128| {
            move |this: Interval, that: Interval| {
                Interval::new(pick(this.low, that.low), pick(this.high, that.high))
            }
        };
        let (min, max) = (each_end(i128::min), each_end(i128::max));
        let numbers: Option<Vec<_>> = operands.iter().map(|it| it.convert(ty).interval()).collect();
        let has_24_bits = |it: Interval| -1 << 23 <= it.low && it.high < 1 << 23;
        let result = match (formula, numbers.as_deref().unwrap_or_default()) {
            (Formula::Min, all) => all.iter().copied().reduce(min),
            (Formula::Max, all) => all.iter().copied().reduce(max),
            // If `low > high`, a device may return either.
            (Formula::Clamp, &[value, low, high]) => {
                Some(min(max(value, low), high).union(max(min(value, high), low)))
            }
            (Formula::Multiply24, &[left, right, ref addend @ ..])
                if has_24_bits(left) && has_24_bits(right) =>
            {
                let addend = addend.first().copied().unwrap_or(exactly(0));
                left.apply(Op::Star, right, 32).and_then(|it| it.apply(Op::Plus, addend, 32))
            }
            (Formula::Identity | Formula::Convert { saturates: false }, &[value, ..]) => {
                Some(value)
            }
            _ => None,
        };
        result.map_or(Self::Unknown, Self::Number).convert(ty)
    }
}

/// `None` if it holds for some values and not for others.
fn compare(left: Interval, operator: Op, right: Interval) -> Option<bool> {
    let less = |this: Interval, that: Interval| {
        (this.high < that.low || this.low >= that.high).then_some(this.high < that.low)
    };
    let are_apart = left.high < right.low || right.high < left.low;
    match operator {
        Op::Less => less(left, right),
        Op::Greater => less(right, left),
        Op::LessEqual => less(right, left).map(|holds| !holds),
        Op::GreaterEqual => less(left, right).map(|holds| !holds),
        _ => are_apart.then_some(operator == Op::BangEqual),
    }
}

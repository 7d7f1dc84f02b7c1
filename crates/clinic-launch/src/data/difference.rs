//! Where two arrays differ by more than a tolerance.

use std::fmt;

use clinic_sema::types::Scalar;
use serde::{Deserialize, Serialize};

use super::number::bits;
use super::{Array, Number};

/// Two floats agree if they are within `absolute + relative * |expected|`, or within `ulps` steps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
    /// In place of `relative`.
    pub relative_for_doubles: Option<f64>,
    pub ulps: u64,
    /// How far two integers may be apart.
    pub integers: u64,
}

impl Tolerance {
    pub const EXACT: Self =
        Self { absolute: 0.0, relative: 0.0, relative_for_doubles: None, ulps: 0, integers: 0 };
}

impl Default for Tolerance {
    /// Some rounding, and far less than computing in a narrower type would cause.
    fn default() -> Self {
        Self { relative: 1e-5, relative_for_doubles: Some(1e-12), ulps: 1, ..Self::EXACT }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// How many numbers differ, of `total`.
    pub count: usize,
    pub total: usize,
    pub first: Mismatch,
    /// The one that is furthest from what was expected.
    pub worst: Mismatch,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mismatch {
    /// Counts elements.
    pub index: usize,
    /// As in `.y` or `.corners[2].x`. Empty for a scalar.
    pub member: String,
    pub found: Number,
    pub expected: Number,
}

/// What follows the array's name.
impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { index, member, found, expected } = self;
        write!(formatter, "[{index}]{member} is {found}, not {expected}")
    }
}

impl Array {
    /// Reads both as this one's type, as far as both go. Padding is ignored, and all NaNs agree.
    pub fn difference(&self, expected: &Self, tolerance: Tolerance) -> Option<Difference> {
        if self.bytes == expected.bytes {
            return None;
        }
        let (mut count, mut total, mut first, mut worst) = (0, 0, None, None);
        self.element.visit_all(
            self.bytes.len().min(expected.bytes.len()),
            &mut |offset, scalar| {
                total += 1;
                let [found, wanted] = [self, expected].map(|array| &array.bytes[offset..]);
                if let Some(distance) = tolerance.excess(scalar, found, wanted) {
                    count += 1;
                    first.get_or_insert((offset, scalar));
                    if worst.is_none_or(|(_, furthest)| distance > furthest) {
                        worst = Some(((offset, scalar), distance));
                    }
                }
            },
        );
        let mismatch = |(offset, scalar): (usize, Scalar)| Mismatch {
            index: offset / self.element.size(),
            member: self.element.member_at(offset % self.element.size()),
            found: Number::read(scalar, &self.bytes[offset..]),
            expected: Number::read(scalar, &expected.bytes[offset..]),
        };
        Some(Difference { count, total, first: mismatch(first?), worst: mismatch(worst?.0) })
    }
}

impl Tolerance {
    /// Whether the numbers that these bytes begin with agree. Those that agree with one expected
    /// number form an interval around it.
    pub fn accepts(self, scalar: Scalar, found: &[u8], expected: &[u8]) -> bool {
        self.excess(scalar, found, expected).is_none()
    }

    /// The distance between the numbers that these bytes begin with, if it is too great.
    fn excess(self, scalar: Scalar, found: &[u8], expected: &[u8]) -> Option<f64> {
        let patterns = [found, expected].map(|bytes| bits(scalar, bytes));
        if patterns[0] == patterns[1] {
            return None;
        }
        match [found, expected].map(|bytes| Number::read(scalar, bytes)) {
            [Number::Integer(found), Number::Integer(expected)] => {
                let distance = found.abs_diff(expected);
                (distance > self.integers.into()).then_some(distance as f64)
            }
            numbers => match numbers.map(Number::as_float) {
                [found, expected] if found.is_nan() && expected.is_nan() => None,
                [found, expected] if !found.is_finite() || !expected.is_finite() => {
                    Some(f64::INFINITY)
                }
                [found, expected] => {
                    let sign = 1 << (8 * scalar.size() - 1);
                    let [this, that] = patterns.map(|bits| match i128::from(bits) {
                        bits if bits < sign => bits,
                        bits => sign - bits,
                    });
                    let distance = (found - expected).abs();
                    let finer = self.relative_for_doubles.filter(|_| scalar == Scalar::Double);
                    let agrees = distance
                        <= self.absolute + finer.unwrap_or(self.relative) * expected.abs()
                        || this.abs_diff(that) <= self.ulps.into();
                    (!agrees).then_some(distance)
                }
            },
        }
    }
}

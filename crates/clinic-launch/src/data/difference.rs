//! Where two arrays differ by more than a tolerance.

use std::fmt;

use clinic_sema::types::Scalar;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::number::bits;
use super::{Array, DataType, Number};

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
    /// Reads both as this one's type.
    pub fn difference(&self, expected: &Self, tolerance: Tolerance) -> Option<Difference> {
        self.element.difference(&self.bytes, &expected.bytes, tolerance)
    }
}

/// Equal data is skipped in chunks of about this many bytes.
const STRETCH: usize = 1024;

/// The differences in a part of two arrays. A place is an offset and the type of the number there.
struct Tally {
    count: usize,
    first: (usize, Scalar),
    worst: (usize, Scalar),
    furthest: f64,
}

impl Tally {
    fn join(self, later: Self) -> Self {
        let (count, first) = (self.count + later.count, self.first);
        Self { count, first, ..if later.furthest > self.furthest { later } else { self } }
    }
}

impl DataType {
    /// Compares two arrays of this type, up to the end of the shorter. Padding is ignored, and all
    /// NaNs agree.
    pub fn difference(
        &self,
        found: &[u8],
        expected: &[u8],
        tolerance: Tolerance,
    ) -> Option<Difference> {
        let each = self.size().max(1);
        let stretch = STRETCH.next_multiple_of(each);
        let of_stretch = |(index, (found, expected)): (usize, (&[u8], &[u8]))| {
            let mut all = None::<Tally>;
            let size = if found == expected { 0 } else { found.len().min(expected.len()) };
            self.visit_all(size, &mut |offset, scalar| {
                if let Some(furthest) =
                    tolerance.excess(scalar, &found[offset..], &expected[offset..])
                {
                    let place = (index * stretch + offset, scalar);
                    let new = Tally { count: 1, first: place, worst: place, furthest };
                    all = all.take().into_iter().chain([new]).reduce(Tally::join);
                }
            });
            all
        };
        let stretches = found.par_chunks(stretch).zip(expected.par_chunks(stretch)).enumerate();
        let Tally { count, first, worst, .. } =
            stretches.with_min_len(256).filter_map(of_stretch).reduce_with(Tally::join)?;
        let mismatch = |(offset, scalar): (usize, Scalar)| Mismatch {
            index: offset / each,
            member: self.member_at(offset % each),
            found: Number::read(scalar, &found[offset..]),
            expected: Number::read(scalar, &expected[offset..]),
        };
        let mut numbers = 0;
        self.visit_all(each, &mut |_, _| numbers += 1);
        let total = found.len().min(expected.len()) / each * numbers;
        Some(Difference { count, total, first: mismatch(first), worst: mismatch(worst) })
    }
}

impl Tolerance {
    /// Whether elements of this type agree only if all their bytes are equal.
    pub fn needs_equal_bytes(self, element: &DataType) -> bool {
        self.integers == 0 && !element.has_floats() && !element.has_padding()
    }

    /// A tolerance that accepts all that either accepts.
    pub fn widest(self, other: Self) -> Self {
        let for_doubles = |it: Self| it.relative_for_doubles.unwrap_or(it.relative);
        Self {
            absolute: self.absolute.max(other.absolute),
            relative: self.relative.max(other.relative),
            relative_for_doubles: Some(for_doubles(self).max(for_doubles(other))),
            ulps: self.ulps.max(other.ulps),
            integers: self.integers.max(other.integers),
        }
    }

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

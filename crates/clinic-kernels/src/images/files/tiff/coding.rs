//! What a TIFF's samples mean. The kernels take unsigned integers of up to 16 bits, and floats. All
//! other samples go to them as floats, in which a step of an integer is as large as an unsigned one's.

use std::fmt;

use half::f16;

use super::unsupported;
use crate::images::files::ifd::{Directory, Layout, tag};
use crate::images::{Depth, Error};

/// Numbered as `SampleFormat`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Unsigned = 1,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Coding {
    pub(super) kind: Kind,
    pub(super) bits: usize,
    /// White is 0.
    pub(super) is_inverted: bool,
    /// The value in a map's gaps. They become NaN, which the filters neither change nor spread.
    pub(super) no_data: Option<f64>,
}

impl Coding {
    pub(super) fn of_page(page: &Directory) -> Result<Self, Error> {
        let common = |tag| match page.numbers(tag)[..] {
            [] => Ok(1),
            [first, ref rest @ ..] if rest.iter().all(|&it| it == first) => Ok(first),
            _ => Err(unsupported("its bands have samples of different types")),
        };
        let (format, bits) = (common(tag::SAMPLE_FORMAT)?, common(tag::BITS_PER_SAMPLE)?);
        let kind = match (format, bits) {
            (1 | 4, 1..=16 | 32) => Kind::Unsigned,
            (2, 8 | 16 | 32) => Kind::Signed,
            (3, 16 | 32 | 64) => Kind::Float,
            (1 | 2 | 4, _) => {
                return Err(unsupported(format!("its samples are {bits}-bit integers")));
            }
            (3, _) => return Err(unsupported(format!("its samples are {bits}-bit floats"))),
            _ => return Err(unsupported("its samples are complex")),
        };
        Ok(Self { kind, bits: bits as usize, is_inverted: false, no_data: None })
    }

    pub(super) fn of_depth(depth: Depth) -> Self {
        let kind = if depth == Depth::Float { Kind::Float } else { Kind::Unsigned };
        Self { kind, bits: 8 * depth.bytes(), is_inverted: false, no_data: None }
    }

    /// Of a sample in memory.
    pub(super) fn bytes(self) -> usize {
        self.bits.div_ceil(8)
    }

    pub(super) fn depth(self) -> Depth {
        match (self.kind, self.bits, self.no_data) {
            (Kind::Unsigned, ..=16, None) => Depth::Integer(self.peak() as u16),
            _ => Depth::Float,
        }
    }

    /// Whether a picture's samples are the file's.
    pub(super) fn is_direct(self) -> bool {
        let is_single = (self.kind, self.bits, self.no_data) == (Kind::Float, 32, None);
        is_single || self.depth() != Depth::Float && !self.is_inverted
    }

    pub(super) fn needs_exact_copy(self) -> bool {
        self.no_data.is_some() || self.bits > 16 && !self.is_direct()
    }

    pub(super) fn peak(self) -> f64 {
        if self.kind == Kind::Float { 1.0 } else { (self.bits as f64).exp2() - 1.0 }
    }

    pub(super) fn number(self, sample: &[u8]) -> f64 {
        let (word, unused) = (Layout::default().get(sample), 64 - self.bits);
        match (self.kind, self.bits) {
            (Kind::Unsigned, _) => word as f64,
            (Kind::Signed, _) => ((word << unused) as i64 >> unused) as f64,
            (Kind::Float, 16) => f16::from_bits(word as u16).into(),
            (Kind::Float, 32) => f32::from_bits(word as u32).into(),
            (Kind::Float, _) => f64::from_bits(word),
        }
    }

    /// Integers are rounded and saturated.
    pub(super) fn store(self, number: f64, sample: &mut [u8]) {
        let half = (self.peak() + 1.0) / 2.0;
        let word = match (self.kind, self.bits) {
            (Kind::Unsigned, _) => number.round().min(self.peak()) as u64,
            (Kind::Signed, _) => number.round().clamp(-half, half - 1.0) as i64 as u64,
            (Kind::Float, 16) => f16::from_f64(number).to_bits().into(),
            (Kind::Float, 32) => (number as f32).to_bits().into(),
            (Kind::Float, _) => number.to_bits(),
        };
        Layout::default().put(word, sample);
    }

    /// The picture's value for a sample.
    pub(super) fn decode(self, sample: &[u8], is_alpha: bool) -> f64 {
        let number = self.number(sample);
        let value = self.upright(number, is_alpha) / self.peak() * self.depth().white();
        if Some(number) == self.no_data { f64::NAN } else { value }
    }

    pub(super) fn encode(self, value: f64, is_alpha: bool, sample: &mut [u8]) {
        let number = self.upright(value / self.depth().white() * self.peak(), is_alpha);
        self.store(self.no_data.filter(|_| value.is_nan()).unwrap_or(number), sample);
        // Rounding must not make a gap.
        if self.kind != Kind::Float
            && !value.is_nan()
            && let Some(gap) = self.no_data
        {
            let step = if number < gap { -1.0 } else { 1.0 };
            for other in [gap + step, gap - step] {
                if self.number(sample) == gap {
                    self.store(other, sample);
                }
            }
        }
    }

    /// Only unsigned samples have a white to count from.
    fn upright(self, number: f64, is_alpha: bool) -> f64 {
        let is_inverted = self.is_inverted && self.kind == Kind::Unsigned && !is_alpha;
        if is_inverted { self.peak() - number } else { number }
    }
}

impl fmt::Display for Coding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.kind {
            Kind::Unsigned => "integers",
            Kind::Signed => "signed integers",
            Kind::Float => "floats",
        };
        write!(out, "{}-bit {kind}", self.bits)
    }
}

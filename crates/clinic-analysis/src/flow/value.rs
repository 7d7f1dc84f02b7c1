//! What is known about one value.

use clinic_sema::Id;
use clinic_sema::evaluate::apply;
use clinic_sema::tree::{Constant, Expr};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

/// The default is a value that all work-items share, and of which nothing else is known.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Value {
    /// The call through which it came to differ between the work-items of a group.
    pub(super) source: Option<Id<Expr>>,
    /// Of an integer, or of the address in a pointer.
    pub(super) low: Residue,
    /// For dimensions 0 and 1; of a pointer, in bytes.
    pub(super) strides: [Stride; 2],
    /// For a pointer into a variable: the variable's size, and the offset, in bytes.
    pub(super) within: Option<(u64, i64)>,
    pub(super) geometry: Option<Geometry>,
}

/// An id or a size of the launch, just as the built-in function gave it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Geometry {
    pub(super) is_size: bool,
    pub(super) is_global: bool,
    pub(super) dimension: u8,
}

/// The lowest `bits` bits of a number, in two's complement. With all 64 it is a constant.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Residue {
    pub(super) bits: u32,
    pub(super) value: u64,
}

/// How much a value grows from one work-item to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stride {
    Exactly(i64),
    /// By a factor that is given at run time, such as the width of an image.
    Row,
    Unknown,
}

impl Default for Stride {
    fn default() -> Self {
        Self::Exactly(0)
    }
}

impl Stride {
    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Exactly(this), Self::Exactly(that)) => Self::Exactly(this.wrapping_add(that)),
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            _ => Self::Row,
        }
    }

    /// `None` for a factor that is not known.
    fn times(self, factor: Option<i64>) -> Self {
        match (self, factor) {
            (Self::Exactly(0) | Self::Unknown, _) => self,
            (Self::Exactly(stride), Some(factor)) => Self::Exactly(stride.wrapping_mul(factor)),
            _ => Self::Row,
        }
    }
}

impl Residue {
    fn new(bits: u32, value: u64) -> Self {
        let bits = bits.min(64);
        Self { bits, value: value & 1u64.checked_shl(bits).unwrap_or(0).wrapping_sub(1) }
    }

    pub(super) fn multiple_of(alignment: u32) -> Self {
        Self::new(alignment.trailing_zeros(), 0)
    }

    pub(super) fn zeros(self) -> u32 {
        self.value.trailing_zeros().min(self.bits)
    }

    fn times(self, other: Self) -> Self {
        Self::new(
            (self.bits + other.zeros()).min(other.bits + self.zeros()),
            self.value.wrapping_mul(other.value),
        )
    }
}

impl Value {
    pub(super) fn constant(value: i64) -> Self {
        Self { low: Residue::new(64, value as u64), ..Self::default() }
    }

    pub(super) fn as_constant(self) -> Option<i64> {
        (self.low.bits == 64).then_some(self.low.value as i64)
    }

    /// Any function of `inputs`.
    pub(super) fn made_from(inputs: &[Self]) -> Self {
        let stride = |dimension: usize| match inputs
            .iter()
            .all(|input| input.strides[dimension] == Stride::default())
        {
            true => Stride::default(),
            false => Stride::Unknown,
        };
        Self {
            source: inputs.iter().find_map(|input| input.source),
            strides: [stride(0), stride(1)],
            ..Self::default()
        }
    }

    /// One or the other.
    pub(super) fn join(self, other: Self) -> Self {
        let shared = (self.low.value ^ other.low.value)
            .trailing_zeros()
            .min(self.low.bits)
            .min(other.low.bits);
        let stride = |dimension: usize| match (self.strides[dimension], other.strides[dimension]) {
            (this, that) if this == that => this,
            _ => Stride::Unknown,
        };
        Self {
            source: self.source.or(other.source),
            low: Residue::new(shared, self.low.value),
            strides: [stride(0), stride(1)],
            within: self.within.filter(|_| self.within == other.within),
            geometry: self.geometry.filter(|_| self.geometry == other.geometry),
        }
    }

    /// As an object of type `scalar` holds it.
    pub(super) fn stored_as(self, scalar: Scalar) -> Self {
        match self.as_constant() {
            _ if scalar.is_float() => Self::made_from(&[self]),
            Some(value) => {
                Self { source: self.source, ..Self::constant(scalar.wrap(value.into()) as i64) }
            }
            None if scalar == Scalar::Bool => Self::made_from(&[self]),
            None => Self {
                low: Residue::new(self.low.bits.min(8 * scalar.size()).min(63), self.low.value),
                ..self
            },
        }
    }

    /// An operation on integers of type `operands`.
    pub(super) fn operate(self, operator: Op, other: Self, operands: Scalar) -> Self {
        let general = Self::made_from(&[self, other]);
        let wide = |value: i64| Constant::Integer(operands.wrap(value.into()));
        // An id is below its size, as 0 is below 1.
        let ranks = self.geometry.zip(other.geometry).filter(|(this, that)| {
            matches!(
                operator,
                Op::Less
                    | Op::LessEqual
                    | Op::Greater
                    | Op::GreaterEqual
                    | Op::EqualEqual
                    | Op::BangEqual
            ) && *this == Geometry { is_size: !that.is_size, ..*that }
        });
        if let Some((this, that)) = ranks {
            let [this, that] = [this, that].map(|side| Self::constant(side.is_size.into()));
            return this.operate(operator, that, operands);
        }
        if let Some((left, right)) = self.as_constant().zip(other.as_constant()) {
            return match apply(operator, wide(left), wide(right), operands) {
                Some(Constant::Integer(value)) => {
                    Self { source: general.source, ..Self::constant(value as i64) }
                }
                _ => general,
            };
        }
        let is_shared = |value: Self| value.strides == [Stride::default(); 2];
        match (operator, other.as_constant()) {
            (Op::Plus, _) => {
                let strides =
                    [0, 1].map(|dimension| self.strides[dimension].plus(other.strides[dimension]));
                // The strides may cancel, as in `get_global_id(0) - get_local_id(0)`.
                let cancels = !is_shared(self) && strides == [Stride::default(); 2];
                Self {
                    source: general.source.filter(|_| !cancels),
                    low: Residue::new(
                        self.low.bits.min(other.low.bits),
                        self.low.value.wrapping_add(other.low.value),
                    ),
                    strides,
                    ..Self::default()
                }
            }
            (Op::Minus, _) => self.operate(
                Op::Plus,
                other.operate(Op::Star, Self::constant(-1), operands),
                operands,
            ),
            (Op::Star, _) => Self {
                low: self.low.times(other.low),
                strides: match (is_shared(self), is_shared(other)) {
                    (_, true) => self.strides.map(|stride| stride.times(other.as_constant())),
                    (true, _) => other.strides.map(|stride| stride.times(self.as_constant())),
                    _ => general.strides,
                },
                ..general
            },
            (Op::ShiftLeft, Some(distance)) => self.operate(
                Op::Star,
                Self::constant(1 << (distance as u32 % (8 * operands.size()).min(64))),
                operands,
            ),
            (Op::Amp, Some(mask @ 0..)) if 64 - mask.leading_zeros() <= self.low.bits => {
                Self::constant(self.low.value as i64 & mask)
            }
            (Op::Amp, Some(mask)) => Self {
                low: Residue::new(
                    self.low.bits.max(mask.trailing_zeros()),
                    self.low.value & mask as u64,
                ),
                ..general
            },
            (Op::Pipe, Some(ones)) => Self {
                low: Residue::new(
                    self.low.bits.max(ones.trailing_ones()),
                    self.low.value | ones as u64,
                ),
                ..general
            },
            _ => general,
        }
    }

    /// This pointer, `count` objects of `size` bytes on.
    pub(super) fn advanced(self, count: Self, size: u64) -> Self {
        let bytes = count.operate(Op::Star, Self::constant(size as i64), Scalar::Long);
        let within = self
            .within
            .zip(bytes.as_constant())
            .map(|((size, offset), more)| (size, offset.wrapping_add(more)));
        Self { within, ..self.operate(Op::Plus, bytes, Scalar::Long) }
    }
}

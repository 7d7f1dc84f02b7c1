//! Scalar operands: valid OpenCL C around values from buffers, with other idioms' faults nested in it.

use super::value::{Range, Value};
use super::writer::Writer;
use super::{amd, c_math, mixed};
use crate::repairs::scalar::Scalar::{self, *};

const INTEGERS: &[(u32, Scalar)] =
    &[(8, Int), (7, UInt), (3, UChar), (2, Short), (2, UShort), (2, Long), (2, ULong), (1, Char)];

impl Writer {
    pub(super) fn integer_type(&mut self) -> Scalar {
        self.weighted(INTEGERS)
    }

    /// All of an integer type, or a part that leaves room for arithmetic.
    pub(super) fn span(&mut self, ty: Scalar) -> Range {
        let all = Range::of(ty);
        let most = match ty {
            Half => self.pick(&[4.0, 30.0, 200.0]),
            Float | Double => self.pick(&[4.0, 250.0, 1e4, 1e8]),
            _ => self.pick(&[1e3, 3e7, 1e12, f64::INFINITY, f64::INFINITY]),
        };
        Range(all.0.max(-most), all.1.min(most))
    }

    /// A variable or an input of `ty` with no value outside `range`.
    pub(super) fn within(&mut self, ty: Scalar, is_vector: bool, range: Range) -> Value {
        let is_apt =
            |it: &Value| (it.ty, it.is_vector) == (ty, is_vector) && it.range.is_within(range);
        let known = self.chance(60).then(|| self.variable(is_apt)).flatten();
        known.unwrap_or_else(|| self.input(ty, is_vector, range))
    }

    pub(super) fn leaf(&mut self, ty: Scalar, is_vector: bool) -> Value {
        let range = self.span(ty);
        self.within(ty, is_vector, range)
    }

    /// An `int` constant above zero.
    pub(super) fn count(&mut self) -> Value {
        let number = self.pick(&[1, 2, 3, 4, 5, 7, 10, 16, 100, 127, 255, 256, 1000, 65535]);
        self.constant(Value::int(number))
    }

    /// A constant above zero, of a real type.
    pub(super) fn fraction(&mut self, ty: Scalar) -> Value {
        let number = self.pick(&[0.1, 0.25, 0.299, 0.5, 0.7, 1.0, 1.5, 2.0, 2.2, 3.0, 255.0]);
        self.real_constant(ty, number)
    }

    pub(super) fn real_constant(&mut self, ty: Scalar, number: f64) -> Value {
        self.case.needs_doubles |= ty == Double;
        let suffix = match ty {
            Half => "h",
            Float => "f",
            _ => "",
        };
        self.constant(Value::number(format!("{number:?}{suffix}"), ty, number))
    }

    /// An expression whose type is `ty`.
    pub(super) fn scalar(&mut self, ty: Scalar) -> Value {
        let composite = self.chance(40).then(|| {
            self.attempt(|writer| {
                let value =
                    if writer.chance(35) { writer.nested(ty)? } else { writer.arithmetic(ty)? };
                let spelling = writer.spell(ty, false);
                if value.ty == ty { Some(value) } else { value.cast(ty, &spelling) }
            })
        });
        composite.flatten().unwrap_or_else(|| self.leaf(ty, false))
    }

    pub(super) fn integer(&mut self) -> Value {
        let ty = self.integer_type();
        self.scalar(ty)
    }

    /// Of any type but `half`.
    pub(super) fn number(&mut self) -> Value {
        match self.weighted(&[(6, Float), (3, Int), (1, Double)]) {
            Int => self.integer(),
            ty => self.scalar(ty),
        }
    }

    /// An `int` that a reader can see is not negative.
    pub(super) fn natural(&mut self) -> Option<Value> {
        match self.random.u8(..10) {
            0..5 => Some(self.count()),
            5 | 6 => {
                let mask = Value::int(self.pick(&[15, 255, 1023, 0xffff]));
                let masked = self.leaf(Int, false).binary("&", &mask)?;
                Some(if self.chance(40) { self.keep(&masked) } else { masked })
            }
            7 => {
                let narrow = self.pick(&[UChar, UShort]);
                let operator = self.pick(&["+", "/", "%"]);
                self.leaf(narrow, false).binary(operator, &self.count())
            }
            8 => {
                let count = self.count();
                Some(self.keep(&count))
            }
            _ => Some(self.item()).filter(|item| item.ty == Int),
        }
    }

    fn arithmetic(&mut self, ty: Scalar) -> Option<Value> {
        let left = self.scalar(ty);
        self.continued(&left)
    }

    /// `left` with one more operation.
    pub(super) fn continued(&mut self, left: &Value) -> Option<Value> {
        let operator = match left.ty.is_real() {
            true => self.pick(&["+", "-", "*", "/"]),
            false => self.pick(&["+", "+", "-", "-", "*", "/", "%", "&", "^", ">>", "<<"]),
        };
        let right = match (self.chance(45), left.ty.is_real()) {
            (true, _) => self.leaf(left.ty, false),
            (false, true) => self.fraction(left.ty),
            (false, false) => self.count(),
        };
        left.binary(operator, &right)
    }

    /// A faulty call, as an operand of another.
    fn nested(&mut self, ty: Scalar) -> Option<Value> {
        match self.random.u8(..10) {
            _ if self.case.family.needs_intel() => None,
            _ if ty == Double => c_math::of_integers(self),
            0..8 if ty == Float => c_math::suffixed(self),
            _ if ty == Float => mixed::real_bound(self),
            0..3 if ty == UInt => amd::of_words(self, false),
            _ => mixed::integer_bound(self),
        }
    }

    /// Stores a scalar, perhaps after one more operation, in its own type or in one that shows more.
    pub(super) fn finish(&mut self, value: &Value) -> Option<()> {
        let more = self.chance(45).then(|| self.attempt(|writer| writer.continued(value)));
        let value = more.flatten().unwrap_or_else(|| value.clone());
        let ty = match value.ty.is_real() {
            true => self.weighted(&[(12, value.ty), (3, Float), (1, Double), (2, Int), (1, Long)]),
            false => self.weighted(&[(10, value.ty), (4, Long), (2, Float), (2, Int), (1, UInt)]),
        };
        self.store(&value.to(ty).unwrap_or(value))
    }
}

//! An expression with its type in C and an interval for its values. The interval keeps overflow and
//! other undefined behaviour out of the kernels: an operation that might have any gives `None`.

use std::fmt;

use crate::repairs::scalar::Scalar::{self, *};

#[derive(Clone, Copy)]
pub(super) struct Range(pub(super) f64, pub(super) f64);

impl Range {
    /// For `float` and `double`, only as much as is safe to compute with.
    pub(super) fn of(ty: Scalar) -> Self {
        let span = 2f64.powi(ty.bits());
        match ty {
            Half => Self::around(65504.0),
            Float | Double => Self::around(1e30),
            _ if ty.is_unsigned() => Self(0.0, span - 1.0),
            _ => Self(-span / 2.0, span / 2.0 - 1.0),
        }
    }

    pub(super) fn around(magnitude: f64) -> Self {
        Self(-magnitude, magnitude)
    }

    pub(super) fn magnitude(self) -> f64 {
        self.1.max(-self.0)
    }

    pub(super) fn is_within(self, other: Self) -> bool {
        other.0 <= self.0 && self.1 <= other.1
    }

    pub(super) fn hull(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    /// The values of an operation that is monotonic in each operand.
    pub(super) fn corners(self, other: Self, operation: fn(f64, f64) -> f64) -> Self {
        let corners = [self.0, self.1].map(|a| [other.0, other.1].map(|b| operation(a, b)));
        corners.as_flattened().iter().map(|&it| Self(it, it)).reduce(Self::hull).unwrap_or(self)
    }

    /// With room for rounding, here and in the kernel.
    pub(super) fn widened(self) -> Self {
        Self(self.0 - self.0.abs() / 512.0, self.1 + self.1.abs() / 512.0)
    }
}

#[derive(Clone)]
pub(super) struct Value {
    pub(super) text: String,
    /// Of a vector, that of its elements.
    pub(super) ty: Scalar,
    pub(super) range: Range,
    pub(super) is_vector: bool,
    /// A driver might fuse it with an addition, whatever the pragma says.
    pub(super) is_product: bool,
    /// How loosely its outermost operator binds; 0 if it has none.
    looseness: u8,
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

const UNARY: u8 = 1;
const CONDITIONAL: u8 = 9;

impl Value {
    /// `text` needs no parentheses as an operand.
    pub(super) fn new(text: impl Into<String>, ty: Scalar, range: Range) -> Self {
        Self { text: text.into(), ty, range, is_vector: false, is_product: false, looseness: 0 }
    }

    pub(super) fn int(number: i32) -> Self {
        Self::number(number.to_string(), Int, number.into())
    }

    pub(super) fn number(text: String, ty: Scalar, number: f64) -> Self {
        Self {
            looseness: if number < 0.0 { UNARY } else { 0 },
            ..Self::new(text, ty, Range(number, number))
        }
    }

    pub(super) fn vector_if(self, is_vector: bool) -> Self {
        Self { is_vector, ..self }
    }

    /// The same value under another text, which needs no parentheses.
    pub(super) fn spelt(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), looseness: 0, ..*self }
    }

    /// The text as the operand of a unary operator.
    pub(super) fn operand(&self) -> String {
        self.within(0)
    }

    fn within(&self, looseness: u8) -> String {
        if self.looseness > looseness { format!("({self})") } else { self.text.clone() }
    }

    /// The same text, after an implicit conversion.
    pub(super) fn to(&self, ty: Scalar) -> Option<Self> {
        let range =
            if ty.is_real() || self.ty.is_real() { self.range.widened() } else { self.range };
        let range = match range.is_within(Range::of(ty)) {
            true if ty.is_real() => range,
            true => Range(range.0.trunc(), range.1.trunc()),
            false if ty.is_real() || self.ty.is_real() => return None,
            false => Range::of(ty),
        };
        Some(Self { ty, range, is_product: self.is_product && ty.is_real(), ..self.clone() })
    }

    pub(super) fn cast(&self, ty: Scalar, spelling: &str) -> Option<Self> {
        Some(Self {
            text: format!("({spelling}){}", self.operand()),
            looseness: UNARY,
            ..self.to(ty)?
        })
    }

    pub(super) fn negated(&self) -> Self {
        let (text, range) = (format!("-{}", self.operand()), Range(-self.range.1, -self.range.0));
        Self { text, range, looseness: UNARY, ..*self }
    }

    /// `test ? self : other`
    pub(super) fn or_else(&self, test: &str, other: &Self) -> Option<Self> {
        let ty = self.ty.common(other.ty);
        Some(Self {
            text: format!("{test} ? {} : {}", self.within(CONDITIONAL - 1), other),
            range: self.to(ty)?.range.hull(other.to(ty)?.range),
            is_product: self.is_product || other.is_product,
            looseness: CONDITIONAL,
            ty,
            ..*self
        })
    }

    pub(super) fn binary(&self, operator: &str, other: &Self) -> Option<Self> {
        let is_shift = matches!(operator, "<<" | ">>");
        let ty = self.ty.common(if is_shift { Int } else { other.ty });
        let (a, b, all) = (self.to(ty)?.range, other.to(ty)?.range, Range::of(ty));
        // The rounding of `half` between a product and a sum is the very thing to test.
        let may_fuse = ty > Half && (self.is_product || other.is_product);
        let is_count = b.is_within(Range(0.0, f64::from(ty.bits() - 1)));
        let (looseness, range) = match operator {
            "+" if !may_fuse => (3, a.corners(b, |a, b| a + b)),
            "-" if !may_fuse => (3, a.corners(b, |a, b| a - b)),
            "*" => (2, a.corners(b, |a, b| a * b)),
            "/" if b.0 > 0.001 => (2, a.corners(b, |a, b| a / b)),
            _ if ty.is_real() => return None,
            "%" if b.0 >= 1.0 => (2, Range(if a.0 < 0.0 { -b.1 } else { 0.0 }, b.1)),
            "<<" if is_count && a.0 >= 0.0 => (4, a.corners(b, |a, b| a * b.exp2())),
            ">>" if is_count => (4, a.corners(b, |a, b| (a / b.exp2()).floor())),
            "&" => (6, if b.0 >= 0.0 { Range(0.0, b.1) } else { all }),
            "|" | "^" => (8, all),
            _ => return None,
        };
        let range = match operator {
            _ if ty.is_real() => Some(range.widened()).filter(|it| it.is_within(all))?,
            "+" | "-" | "*" | "<<" if range.0 < all.0 || range.1 >= all.1 => {
                ty.is_unsigned().then_some(all)?
            }
            _ => Range(range.0.floor(), range.1.ceil()),
        };
        // People write parentheses around all but arithmetic.
        let (left, right) = if looseness > 3 { (UNARY, UNARY) } else { (looseness, looseness - 1) };
        Some(Self {
            text: format!("{} {operator} {}", self.within(left), other.within(right)),
            is_vector: self.is_vector || other.is_vector,
            is_product: ty.is_real() && matches!(operator, "*" | "/"),
            ty,
            range,
            looseness,
        })
    }
}

//! The types of literals.

use clinic_syntax::Symbol;
use clinic_syntax::codes::INVALID_LITERAL;
use clinic_syntax::literal::{self, FloatSuffix, Integer, Number};

use super::Checker;
use crate::Id;
use crate::tree::{Constant, Expr, ExprKind, Tokens};
use crate::types::{Scalar, Space, Type};

impl Checker<'_> {
    #[inline]
    pub(crate) fn number(&mut self, spelling: Symbol, token: u32) -> Id<Expr> {
        match self.numbers.get(spelling) {
            Some(&(value, ty)) => self.node(ExprKind::Constant(value), ty, token.into()),
            None => self.new_number(spelling, token),
        }
    }

    fn new_number(&mut self, spelling: Symbol, token: u32) -> Id<Expr> {
        let (value, scalar) = match literal::number(self.text(spelling)) {
            Ok(Number::Integer(integer)) => {
                (Constant::Integer(integer.value as i128), integer_type(integer))
            }
            Ok(Number::Float(value, suffix)) => (Constant::Float(value), self.float_type(suffix)),
            Err(message) => return self.reject(token, self.error(INVALID_LITERAL, token, message)),
        };
        let (value, ty) = (self.tree.constants.push(value), Type::scalar(scalar));
        // Whether `half` is allowed depends on the place.
        if scalar != Scalar::Half {
            self.numbers.replace(spelling, Some((value, ty)));
        } else {
            self.require_half("a `half` constant", token);
        }
        self.node(ExprKind::Constant(value), ty, token.into())
    }

    fn float_type(&self, suffix: FloatSuffix) -> Scalar {
        match suffix {
            FloatSuffix::Half => Scalar::Half,
            FloatSuffix::Long => Scalar::LongDouble,
            FloatSuffix::None
                if self.dialect.has_double && !self.dialect.options.single_precision_constant =>
            {
                Scalar::Double
            }
            FloatSuffix::None | FloatSuffix::Float => Scalar::Float,
        }
    }

    pub(crate) fn character(&mut self, token: u32) -> Id<Expr> {
        match literal::character(self.spelling(token)) {
            Ok(value) => self.integer(value.into(), Type::INT, token.into()),
            Err(message) => self.reject(token, self.error(INVALID_LITERAL, token, message)),
        }
    }

    pub(crate) fn integer(&mut self, value: i128, ty: Type, tokens: Tokens) -> Id<Expr> {
        let value = self.tree.constants.push(Constant::Integer(value));
        self.node(ExprKind::Constant(value), ty, tokens)
    }

    /// Adjacent string literals.
    pub(crate) fn string(&mut self, tokens: Tokens) -> Id<Expr> {
        let (mut length, mut element) = (0, Type::CHAR);
        for token in tokens.start..tokens.end {
            match literal::units(self.spelling(token)) {
                Ok(units) => length += units.len(),
                Err(message) => {
                    return self.reject(tokens, self.error(INVALID_LITERAL, token, message));
                }
            }
            if literal::is_wide(self.spelling(token)) {
                element = Type::INT;
            }
        }
        self.string_of(element, length, tokens)
    }

    /// `__func__`
    pub(crate) fn function_name(&mut self, token: u32) -> Id<Expr> {
        let length = self.body.as_ref().map_or(0, |body| self.text(body.name.symbol).len());
        self.string_of(Type::CHAR, length, token.into())
    }

    fn string_of(&mut self, element: Type, length: usize, tokens: Tokens) -> Id<Expr> {
        let ty = self.types.array(element.with(Space::Constant), u32::try_from(length + 1).ok());
        self.node(ExprKind::String, ty, tokens)
    }
}

/// The first type that the suffix allows and the value fits.
fn integer_type(Integer { value, is_decimal, is_unsigned, longs }: Integer) -> Scalar {
    let candidates =
        &Scalar::ALL[Scalar::Int as usize + 2 * usize::from(longs)..=Scalar::ULongLong as usize];
    let is_allowed = |scalar: Scalar| {
        if scalar.is_unsigned() { is_unsigned || !is_decimal } else { !is_unsigned }
    };
    let fits = |scalar: Scalar| {
        u128::BITS - value.leading_zeros() <= 8 * scalar.size() - u32::from(!scalar.is_unsigned())
    };
    candidates
        .iter()
        .copied()
        .find(|&scalar| is_allowed(scalar) && fits(scalar))
        .unwrap_or(Scalar::ULongLong)
}

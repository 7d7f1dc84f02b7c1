//! Binary operators.

use clinic_syntax::{Diagnostic, TokenKind as Op, Version};

use super::convert::spaces_overlap;
use super::{Checker, Operand, Place};
use crate::codes::{ADDRESS_SPACE, INCOMPATIBLE_POINTER, INVALID_OPERAND};
use crate::tree::{Expr, ExprKind};
use crate::types::{Opaque, Scalar, Type, TypeKind};
use crate::{Cause, Id};

/// The types that the operands are converted to, and the type of the result.
pub(super) struct Typing {
    pub(super) left: Type,
    pub(super) right: Type,
    pub(super) result: Type,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Arithmetic,
    /// `%`, `&`, `|` and `^`.
    Integral,
    Shift,
    Comparison,
    Logical,
}

fn class(operator: Op) -> Class {
    match operator {
        Op::Plus | Op::Minus | Op::Star | Op::Slash => Class::Arithmetic,
        Op::Percent | Op::Amp | Op::Pipe | Op::Caret => Class::Integral,
        Op::ShiftLeft | Op::ShiftRight => Class::Shift,
        Op::AmpAmp | Op::PipePipe => Class::Logical,
        _ => Class::Comparison,
    }
}

pub(super) type Typed<T = Typing> = Result<T, Box<Diagnostic>>;

impl Checker<'_> {
    #[inline]
    pub(crate) fn binary(&mut self, operator: Op, left: Id<Expr>, right: Id<Expr>) -> Id<Expr> {
        let tokens = self.between(left, right);
        let (left, right) = (self.operand(left), self.operand(right));
        match self.type_binary(operator, left, right) {
            Ok(typing) => {
                let (left, right) =
                    (self.converted(left, typing.left), self.converted(right, typing.right));
                self.node(ExprKind::Binary(operator, left, right), typing.result, tokens)
            }
            Err(invalid) => {
                let cause =
                    Cause::Operands { operator: Some(operator), left: left.id, right: right.id };
                self.reject_for(cause, tokens, *invalid)
            }
        }
    }

    pub(crate) fn comma(&mut self, left: Id<Expr>, right: Id<Expr>) -> Id<Expr> {
        let right = self.operand(right);
        if self.is_handle(self.type_of(left)) || self.is_handle(right.ty) {
            let left = self.operand(left);
            return self
                .reject(self.between(left, right), *self.invalid_operands(Op::Comma, left, right));
        }
        self.node(ExprKind::Binary(Op::Comma, left, right.id), right.ty, self.between(left, right))
    }

    #[inline]
    pub(super) fn type_binary(&mut self, operator: Op, left: Operand, right: Operand) -> Typed {
        let (Some(first), Some(second)) = (self.types.scalar(left.ty), self.types.scalar(right.ty))
        else {
            return self.type_other_binary(operator, left, right);
        };
        let common = Type::scalar(first.common(second));
        Ok(match class(operator) {
            Class::Integral | Class::Shift if first.is_float() || second.is_float() => {
                return Err(self.needs_integers(operator, left, right));
            }
            Class::Arithmetic | Class::Integral => {
                Typing { left: common, right: common, result: common }
            }
            Class::Shift => {
                let (value, distance) =
                    (Type::scalar(first.promoted()), Type::scalar(second.promoted()));
                Typing { left: value, right: distance, result: value }
            }
            Class::Comparison => Typing { left: common, right: common, result: Type::INT },
            Class::Logical
                if self.dialect.version < Version::Cl12
                    && (first.is_float() || second.is_float()) =>
            {
                return Err(self.needs_integers(operator, left, right));
            }
            Class::Logical => Typing { left: left.ty, right: right.ty, result: Type::INT },
        })
    }

    fn type_other_binary(&mut self, operator: Op, left: Operand, right: Operand) -> Typed {
        let result = if left.ty.is_error() || right.ty.is_error() {
            Type::ERROR
        } else if self.types.is_vector(left.ty) || self.types.is_vector(right.ty) {
            return self.type_vector_binary(operator, left, right);
        } else {
            self.type_pointer_binary(operator, left, right)?
        };
        Ok(Typing { left: left.ty, right: right.ty, result })
    }

    fn type_vector_binary(&mut self, operator: Op, left: Operand, right: Operand) -> Typed {
        let (Some((first, lanes)), Some((second, other_lanes))) =
            (self.types.lanes(left.ty), self.types.lanes(right.ty))
        else {
            return Err(self.invalid_operands(operator, left, right));
        };
        let class = class(operator);
        let is_integral = matches!(class, Class::Integral | Class::Shift)
            || (class == Class::Logical && self.dialect.version < Version::Cl12);
        if is_integral && (first.is_float() || second.is_float()) {
            return Err(self.needs_integers(operator, left, right));
        }
        if class == Class::Shift {
            if other_lanes != 1 && other_lanes != lanes {
                return Err(Box::new(
                    self.invalid_operands(operator, left, right)
                        .note("a vector of distances needs as many values to shift"),
                ));
            }
            return Ok(Typing {
                left: left.ty,
                right: self.types.vector(second, lanes),
                result: left.ty,
            });
        }
        let vector = self.common_vector(left, right)?;
        let result = if matches!(class, Class::Comparison | Class::Logical) {
            self.mask(vector)
        } else {
            vector
        };
        Ok(Typing { left: vector, right: vector, result })
    }

    /// The signed integer vector that a test of `vector` gives.
    pub(super) fn mask(&mut self, vector: Type) -> Type {
        self.types
            .lanes(vector)
            .map_or(Type::ERROR, |(element, lanes)| self.types.vector(element.signed(), lanes))
    }

    /// The vector type that two operands share. A scalar is widened, but never narrowed.
    pub(super) fn common_vector(&self, left: Operand, right: Operand) -> Typed<Type> {
        let (vector, other) =
            if self.types.is_vector(left.ty) { (left, right) } else { (right, left) };
        let element = self.types.lanes(vector.ty).map_or(Scalar::Int, |(element, _)| element);
        let (this, that) = (|| self.show(vector.ty), || self.show(other.ty));
        let mismatch = match self.types.scalar(other.ty) {
            _ if vector.ty == other.ty => return Ok(vector.ty),
            Some(scalar) if scalar <= element => return Ok(vector.ty),
            Some(scalar) => {
                let is_literal =
                    matches!(self.tree.expressions[other.id].kind, ExprKind::Constant(_));
                let help = match (scalar, element) {
                    (Scalar::Double, Scalar::Float) if is_literal => {
                        "write the number with the suffix `f`".to_owned()
                    }
                    _ => format!("cast it to `{}`, or convert the vector", element.name()),
                };
                let message = format!(
                    "cannot implicitly convert a scalar {} to the lower-ranked components of {}",
                    that(),
                    this()
                );
                self.error(INVALID_OPERAND, other, message).help(help)
            }
            None => {
                let message =
                    format!("cannot combine {} with {}", self.show(left.ty), self.show(right.ty));
                self.with_conversion_help(
                    self.error(INVALID_OPERAND, self.between(left, right), message),
                    other.ty,
                    vector.ty,
                )
            }
        };
        Err(Box::new(mismatch))
    }

    fn type_pointer_binary(&mut self, operator: Op, left: Operand, right: Operand) -> Typed<Type> {
        let (first, second) = (self.types.pointee(left.ty), self.types.pointee(right.ty));
        let is_integer = |operand: Operand| self.types.is_integer(operand.ty);
        let is_equality = matches!(operator, Op::EqualEqual | Op::BangEqual);
        match (operator, first, second) {
            (Op::Plus | Op::Minus, Some(_), None) if is_integer(right) => self.steppable(left),
            (Op::Plus, None, Some(_)) if is_integer(left) => self.steppable(right),
            (Op::Minus, Some(first), Some(second))
                if self.types.are_compatible(first.unqualified(), second.unqualified()) =>
            {
                self.require_one_space(left, right);
                self.steppable(left).map(|_| Type::scalar(self.dialect.size().signed()))
            }
            _ if class(operator) == Class::Logical
                && self.is_testable(left.ty)
                && self.is_testable(right.ty) =>
            {
                Ok(Type::INT)
            }
            (_, Some(_), _) | (_, _, Some(_)) if class(operator) == Class::Comparison => {
                if self.is_null(left) || self.is_null(right) {
                    let is_comparable = |operand: Operand| {
                        is_integer(operand)
                            || !matches!(
                                self.types.kind(operand.ty),
                                TypeKind::Scalar(_) | TypeKind::Record(_) | TypeKind::Void
                            )
                    };
                    return if is_comparable(left) && is_comparable(right) {
                        Ok(Type::INT)
                    } else {
                        Err(self.invalid_operands(operator, left, right))
                    };
                }
                let are_alike = match first.zip(second) {
                    Some((first, second)) => {
                        self.require_one_space(left, right);
                        first.is_void()
                            || second.is_void()
                            || self.types.are_compatible(first.unqualified(), second.unqualified())
                    }
                    None if is_integer(left) || is_integer(right) => false,
                    None => return Err(self.invalid_operands(operator, left, right)),
                };
                if !are_alike {
                    let message =
                        format!("{} is compared with {}", self.show(left.ty), self.show(right.ty));
                    let unlike =
                        self.warning(INCOMPATIBLE_POINTER, self.between(left, right), message);
                    self.report_cause(unlike, Cause::Conversion { value: right.id, to: left.ty });
                }
                Ok(Type::INT)
            }
            _ if is_equality && self.are_comparable_handles(left, right) => Ok(Type::INT),
            _ => Err(self.invalid_operands(operator, left, right)),
        }
    }

    fn are_comparable_handles(&self, left: Operand, right: Operand) -> bool {
        let is_handle = |operand: Operand| {
            matches!(
                self.types.kind(operand.ty),
                TypeKind::Opaque(Opaque::Queue | Opaque::ClkEvent)
            )
        };
        (is_handle(left) && (left.ty == right.ty || self.is_null(right)))
            || (is_handle(right) && self.is_null(left))
    }

    /// Whether a value of this type is true or false.
    pub(super) fn is_testable(&self, ty: Type) -> bool {
        matches!(
            self.types.kind(ty),
            TypeKind::Error | TypeKind::Scalar(_) | TypeKind::Enum(_) | TypeKind::Pointer(_)
        )
    }

    /// The type of `pointer`, if what it points to has a size to step by.
    #[inline]
    pub(super) fn steppable(&self, pointer: Operand) -> Typed<Type> {
        match self.types.pointee(pointer.ty) {
            Some(pointee) if !pointee.is_void() && !self.types.is_complete(pointee) => {
                let message = format!(
                    "cannot step a pointer to {}, whose size is not known",
                    self.show(pointee)
                );
                Err(Box::new(self.error(INVALID_OPERAND, pointer, message)))
            }
            _ => Ok(pointer.ty),
        }
    }

    pub(super) fn require_one_space(&mut self, left: Operand, right: Operand) {
        if let Some((first, second)) = self.types.pointee(left.ty).zip(self.types.pointee(right.ty))
            && !spaces_overlap(first, second)
        {
            let message = format!(
                "{} and {} point into different address spaces",
                self.show(left.ty),
                self.show(right.ty)
            );
            let apart = self.error(ADDRESS_SPACE, self.between(left, right), message);
            self.report_cause(
                apart,
                Cause::Operands { operator: None, left: left.id, right: right.id },
            );
        }
    }

    #[cold]
    pub(super) fn invalid_operands(
        &self,
        operator: Op,
        left: Operand,
        right: Operand,
    ) -> Box<Diagnostic> {
        let operator = operator.punctuation().unwrap_or_default();
        let message = format!(
            "cannot apply `{operator}` to {} and {}",
            self.show(left.ty),
            self.show(right.ty)
        );
        Box::new(self.error(INVALID_OPERAND, left.tokens(&self.tree).end, message))
    }

    #[cold]
    fn needs_integers(&self, operator: Op, left: Operand, right: Operand) -> Box<Diagnostic> {
        Box::new(self.invalid_operands(operator, left, right).help(match operator {
            Op::Percent => "`fmod` gives the remainder of floating-point numbers",
            _ => "this operator works on integers; an `as_` function such as `as_uint` gives the bits of a number",
        }))
    }
}

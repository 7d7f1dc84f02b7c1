//! Prefix operators, and questions about types.

use clinic_syntax::{Diagnostic, Keyword, TokenKind as Op, Version};

use super::{Checker, Operand};
use crate::Id;
use crate::codes::INVALID_OPERAND;
use crate::tree::{Expr, ExprKind, Tokens};
use crate::types::{Type, TypeKind};

impl Checker<'_> {
    /// `+`, `-`, `~` or `!`.
    pub(crate) fn unary(&mut self, operator: Op, expr: Id<Expr>, tokens: Tokens) -> Id<Expr> {
        let value = self.operand(expr);
        let needs_integer =
            operator == Op::Tilde || (operator == Op::Bang && self.dialect.version < Version::Cl12);
        let (converted, result) = match self.types.lanes(value.ty) {
            _ if value.ty.is_error() => return self.mistake(tokens),
            Some((element, _)) if needs_integer && element.is_float() => {
                return self.reject(tokens, self.invalid_operand(operator, value));
            }
            Some((_, 2..)) if operator == Op::Bang => (value.ty, self.mask(value.ty)),
            Some((_, 2..)) => (value.ty, value.ty),
            _ if operator == Op::Bang && self.is_testable(value.ty) => (value.ty, Type::INT),
            Some((scalar, _)) => (Type::scalar(scalar.promoted()), Type::scalar(scalar.promoted())),
            None => return self.reject(tokens, self.invalid_operand(operator, value)),
        };
        let value = self.converted(value, converted);
        self.node(ExprKind::Unary(operator, value), result, tokens)
    }

    #[cold]
    pub(super) fn invalid_operand(&self, operator: Op, value: Operand) -> Diagnostic {
        let operator = operator.punctuation().unwrap_or_default();
        self.error(
            INVALID_OPERAND,
            value,
            format!("cannot apply `{operator}` to {}", self.show(value.ty)),
        )
    }

    pub(crate) fn address_of(&mut self, object: Id<Expr>, tokens: Tokens) -> Id<Expr> {
        let Expr { kind, ty, .. } = self.tree.expressions[object];
        let is_component = match kind {
            ExprKind::Index { base, .. } => self.types.is_vector(self.type_of(base)),
            _ => matches!(kind, ExprKind::Swizzle { .. }),
        };
        let refusal = match self.types.kind(ty) {
            TypeKind::Error => return self.mistake(tokens),
            _ if self.is_handle(ty) => self.invalid_operand(Op::Amp, Operand { id: object, ty }),
            _ if is_component => self
                .error(INVALID_OPERAND, tokens, "a component of a vector has no address")
                .help("use a scalar variable, and assign it to the component afterwards"),
            _ if !self.is_object(object) && !matches!(kind, ExprKind::Dereference(_)) => self
                .error(INVALID_OPERAND, tokens, "this is a value, not an object with an address"),
            _ => {
                let pointer = self.types.pointer(ty);
                return self.node(ExprKind::AddressOf(object), pointer, tokens);
            }
        };
        self.reject(tokens, refusal)
    }

    pub(crate) fn dereference(&mut self, pointer: Id<Expr>, tokens: Tokens) -> Id<Expr> {
        let pointer = self.operand(pointer);
        match self.types.pointee(pointer.ty) {
            Some(pointee) => self.node(ExprKind::Dereference(pointer.id), pointee, tokens),
            None if pointer.ty.is_error() => self.mistake(tokens),
            None => {
                self.reject(tokens, self.invalid_operand(Op::Star, pointer).label("not a pointer"))
            }
        }
    }

    pub(crate) fn size_constant(&mut self, size: u64, tokens: Tokens) -> Id<Expr> {
        self.integer(size.into(), Type::scalar(self.dialect.size()), tokens)
    }

    /// `sizeof`, `_Alignof` or `vec_step`.
    pub(crate) fn measure(&mut self, question: Keyword, ty: Type, tokens: Tokens) -> Id<Expr> {
        let answer = match question {
            _ if ty.is_error() => return self.mistake(tokens),
            Keyword::VecStep if self.types.pointee(ty).is_some() || ty.is_void() => Some(1),
            Keyword::VecStep => {
                self.types.lanes(ty).map(|(_, lanes)| u64::from(lanes).next_power_of_two())
            }
            Keyword::Alignof => self.types.layout(ty).map(|layout| layout.alignment.into()),
            _ => self.types.layout(ty).map(|layout| layout.size),
        };
        match answer {
            Some(answer) => self.size_constant(answer, tokens),
            None => {
                let message =
                    format!("cannot apply `{}` to {}", self.spelling(tokens.start), self.show(ty));
                self.reject(tokens, self.error(INVALID_OPERAND, tokens, message))
            }
        }
    }
}

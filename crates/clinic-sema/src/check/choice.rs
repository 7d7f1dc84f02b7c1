//! The conditional operator.

use super::binary::Typed;
use super::convert::space;
use super::{Checker, Operand};
use crate::codes::{INCOMPATIBLE_POINTER, INVALID_OPERAND};
use crate::tree::{Expr, ExprKind};
use crate::types::{Scalar, Type, TypeKind};
use crate::{Cause, Id};

impl Checker<'_> {
    pub(crate) fn conditional(
        &mut self,
        condition: Id<Expr>,
        then: Id<Expr>,
        otherwise: Id<Expr>,
    ) -> Id<Expr> {
        let tokens = self.between(condition, otherwise);
        let (condition, then, otherwise) =
            (self.operand(condition), self.operand(then), self.operand(otherwise));
        if [condition, then, otherwise].iter().any(|operand| operand.ty.is_error()) {
            return self.mistake(tokens);
        }
        let ty = match self.types.kind(condition.ty) {
            TypeKind::Vector(element, lanes) if !element.is_float() => {
                self.type_selection(condition, element, lanes, then, otherwise)
            }
            TypeKind::Enum(_) | TypeKind::Pointer(_) => self.type_branches(then, otherwise),
            TypeKind::Scalar(scalar) if !scalar.is_float() => self.type_branches(then, otherwise),
            _ => {
                let message =
                    format!("the condition of `?:` cannot have type {}", self.show(condition.ty));
                Err(Box::new(
                    self.error(INVALID_OPERAND, condition, message)
                        .help("compare it with something, as in `x != 0`"),
                ))
            }
        };
        match ty {
            Ok(ty) => {
                let (then, otherwise) = (self.converted(then, ty), self.converted(otherwise, ty));
                self.node(
                    ExprKind::Conditional { condition: condition.id, then, otherwise },
                    ty,
                    tokens,
                )
            }
            Err(invalid) => {
                let cause = Cause::Operands { operator: None, left: then.id, right: otherwise.id };
                self.reject_for(cause, tokens, *invalid)
            }
        }
    }

    /// A vector condition chooses lane by lane, between values of its own shape.
    fn type_selection(
        &mut self,
        condition: Operand,
        mask: Scalar,
        lanes: u8,
        then: Operand,
        otherwise: Operand,
    ) -> Typed<Type> {
        let ty = match self.types.scalar(then.ty).zip(self.types.scalar(otherwise.ty)) {
            Some((first, second)) => self.types.vector(first.max(second), lanes),
            None => self.type_branches(then, otherwise)?,
        };
        if self
            .types
            .lanes(ty)
            .is_some_and(|(element, length)| length == lanes && element.size() == mask.size())
        {
            return Ok(ty);
        }
        let message = format!(
            "a condition of type {} cannot choose between values of type {}",
            self.show(condition.ty),
            self.show(ty)
        );
        let note = "the condition needs as many components as the values, each of the same size";
        Err(Box::new(self.error(INVALID_OPERAND, condition, message).note(note)))
    }

    fn type_branches(&mut self, then: Operand, otherwise: Operand) -> Typed<Type> {
        use TypeKind::{Enum, Opaque, Pointer, Record, Scalar, Vector, Void};
        let differ = |this: &Self| {
            format!(
                "the branches of `?:` are {} and {}",
                this.show(then.ty),
                this.show(otherwise.ty)
            )
        };
        let both = self.between(then, otherwise);
        if let Some((first, second)) =
            self.types.scalar(then.ty).zip(self.types.scalar(otherwise.ty))
        {
            return Ok(Type::scalar(first.common(second)));
        }
        let doubtful = match (self.types.kind(then.ty), self.types.kind(otherwise.ty)) {
            (Vector(..), _) | (_, Vector(..)) => return self.common_vector(then, otherwise),
            (Void, _) | (_, Void) => return Ok(Type::VOID),
            (Record(_) | Opaque(_), _) if then.ty == otherwise.ty => return Ok(then.ty),
            (Pointer(_), _) if self.is_null(otherwise) => return Ok(then.ty),
            (_, Pointer(_)) if self.is_null(then) => return Ok(otherwise.ty),
            (Pointer(first), Pointer(second)) => {
                self.require_one_space(then, otherwise);
                let wider =
                    if space(first).contains(space(second)) { space(first) } else { space(second) };
                let are_alike =
                    self.types.are_compatible(first.unqualified(), second.unqualified());
                let pointee = if are_alike { first } else { Type::VOID };
                let pointer = self.types.pointer(
                    pointee.with(first.qualifiers()).with(second.qualifiers()).with(wider),
                );
                if are_alike || first.is_void() || second.is_void() {
                    return Ok(pointer);
                }
                pointer
            }
            (Pointer(_), Scalar(_) | Enum(_)) if self.types.is_integer(otherwise.ty) => then.ty,
            (Scalar(_) | Enum(_), Pointer(_)) if self.types.is_integer(then.ty) => otherwise.ty,
            _ => return Err(Box::new(self.error(INVALID_OPERAND, both, differ(self)))),
        };
        self.report(self.warning(INCOMPATIBLE_POINTER, both, differ(self)));
        Ok(doubtful)
    }
}

//! Lvalues, assignments, `++` and `--`.

use clinic_syntax::TokenKind;

use super::convert::Fit;
use super::{Checker, Operand};
use crate::codes::{INVALID_OPERAND, NOT_ASSIGNABLE};
use crate::tree::{Expr, ExprKind, Tokens};
use crate::types::{Space, Type, TypeKind};
use crate::{Cause, Destination, Id};

impl Checker<'_> {
    /// Whether `expr` is an lvalue.
    pub(super) fn is_object(&self, mut expr: Id<Expr>) -> bool {
        loop {
            expr = match self.tree.expressions[expr].kind {
                ExprKind::Member { record: whole, .. }
                | ExprKind::Swizzle { vector: whole, .. } => whole,
                ExprKind::Index { base, .. } if self.types.is_vector(self.type_of(base)) => base,
                ExprKind::Dereference(_) => return !self.type_of(expr).is_void(),
                ExprKind::Variable(_)
                | ExprKind::Index { .. }
                | ExprKind::String
                | ExprKind::CompoundLiteral(_) => return true,
                _ => return false,
            }
        }
    }

    /// `=`, or with an `operator` the compound assignment.
    pub(crate) fn assign(
        &mut self,
        operator: Option<TokenKind>,
        object: Id<Expr>,
        value: Id<Expr>,
    ) -> Id<Expr> {
        let tokens = self.between(object, value);
        let value = self.operand(value);
        let Some(target) = self.assignable(object) else { return self.mistake(tokens) };
        let value = match operator {
            None => {
                let destination = match self.tree.expressions[object].kind {
                    ExprKind::Variable(variable) => Destination::Variable(variable),
                    _ => Destination::Object,
                };
                self.convert(value, target.ty, destination)
            }
            Some(operator) => match self.type_binary(operator, target, value) {
                Ok(typing)
                    if typing.result == target.ty
                        || self.fit(Operand { ty: typing.result, ..target }, target.ty)
                            != Fit::No =>
                {
                    self.converted(value, typing.right)
                }
                Ok(typing) => {
                    let stored = format!(
                        "the result has type {}, which the left side cannot hold",
                        self.show(typing.result)
                    );
                    return self.reject_for(
                        Cause::Update { operator, object, value: value.id },
                        tokens,
                        self.invalid_operands(operator, target, value).note(stored),
                    );
                }
                Err(invalid) => {
                    let cause = Cause::Update { operator, object, value: value.id };
                    return self.reject_for(cause, tokens, *invalid);
                }
            },
        };
        self.node(ExprKind::Assign(operator, object, value), target.ty, tokens)
    }

    /// `++` or `--`.
    pub(crate) fn step(
        &mut self,
        operator: TokenKind,
        is_prefix: bool,
        object: Id<Expr>,
        tokens: Tokens,
    ) -> Id<Expr> {
        let Some(target) = self.assignable(object) else { return self.mistake(tokens) };
        let is_countable = match self.types.kind(target.ty) {
            TypeKind::Vector(element, _) => !element.is_float(),
            _ => self.is_testable(target.ty),
        };
        if !is_countable {
            return self.reject(tokens, self.invalid_operand(operator, target));
        }
        match self.steppable(target) {
            Ok(ty) => self.node(ExprKind::Step { operator, is_prefix, object }, ty, tokens),
            Err(invalid) => self.reject(tokens, *invalid),
        }
    }

    /// Whether `object` is a variable of the function around the block being read.
    fn is_captured(&self, object: ExprKind) -> bool {
        let (ExprKind::Variable(variable), Some(body)) = (object, &self.body) else { return false };
        let variable = &self.tree.variables[variable];
        body.is_block()
            && variable.ty.space() == Some(Space::Private)
            && variable.name.token < body.name.token
    }

    /// `object`, if it may be written to.
    #[inline]
    pub(crate) fn assignable(&mut self, object: Id<Expr>) -> Option<Operand> {
        let Expr { kind, ty, .. } = self.tree.expressions[object];
        let refusal = |message: String| self.error(NOT_ASSIGNABLE, object, message);
        let refusal = match self.types.kind(ty) {
            TypeKind::Error => return None,
            _ if !self.is_object(object) => {
                refusal("this is a value, not an object that could be written to".to_owned())
            }
            TypeKind::Array(..) => refusal("an array cannot be assigned as a whole".to_owned())
                .help("copy its elements in a loop"),
            _ if ty.space() == Some(Space::Constant) => {
                refusal("`__constant` memory cannot be written to".to_owned())
                    .help("keep the data in `__global` memory if the kernel changes it")
            }
            _ if self.is_captured(kind) => {
                refusal("a block gets a copy of this variable, and cannot change it".to_owned())
            }
            _ if ty.is_const() => match kind {
                ExprKind::Variable(variable) => {
                    let name = self.tree.variables[variable].name;
                    refusal(format!("`{}` is `const`", self.text(name.symbol)))
                        .related(self.span(name), "declared here")
                }
                _ => refusal("this object is `const`".to_owned()),
            },
            TypeKind::Record(tag) if let Some(member) = self.types.tags[tag].const_member => {
                refusal(format!("{} has a `const` member", self.show(ty)))
                    .related(self.span(member), "declared here")
            }
            TypeKind::Record(_) if !self.types.is_complete(ty) => {
                refusal(format!("{} is not defined", self.show(ty)))
            }
            _ if self.is_handle(ty) => refusal(format!("{} cannot be assigned", self.show(ty))),
            TypeKind::Atomic(_) => self
                .error(
                    INVALID_OPERAND,
                    object,
                    format!("operators do not work on {}", self.show(ty)),
                )
                .help("use the atomic functions, such as `atomic_store` and `atomic_fetch_add`"),
            _ if matches!(kind, ExprKind::Swizzle { repeats: true, .. }) => {
                refusal("this swizzle names a component twice".to_owned())
            }
            _ => {
                if ty.unqualified() == Type::HALF {
                    self.require_half_in_memory("writing a `half`", object);
                }
                return Some(Operand { id: object, ty: ty.unqualified() });
            }
        };
        self.report(refusal);
        None
    }
}

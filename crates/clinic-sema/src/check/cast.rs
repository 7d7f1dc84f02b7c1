//! Casts, vector literals and reinterpretation.

use clinic_syntax::counted;
use smallvec::SmallVec;

use super::convert::{Fit, spaces_overlap};
use super::{Checker, Operand};
use crate::codes::{INITIALIZER, TYPE_MISMATCH};
use crate::tree::{Expr, ExprKind, Tokens};
use crate::types::{Opaque, Scalar, Type, TypeKind};
use crate::{Cause, Destination, Id, List};

impl Checker<'_> {
    pub(crate) fn cast(&mut self, to: Type, expr: Id<Expr>, tokens: Tokens) -> Id<Expr> {
        use TypeKind::{Enum, Error, Pointer, Record, Scalar, Vector, Void};
        let (value, to) = (self.operand(expr), to.unqualified());
        let is_allowed = match (self.types.kind(value.ty), self.types.kind(to)) {
            (Error, _) | (_, Error | Void) => true,
            (Scalar(_) | Enum(_), Scalar(_) | Enum(_)) => {
                if to == Type::HALF {
                    self.require_half("a cast to `half`", tokens);
                }
                true
            }
            (Scalar(_) | Enum(_), Vector(..)) => true,
            (Pointer(from), Pointer(pointee)) => {
                if !spaces_overlap(from, pointee) && !self.is_null(value) {
                    self.report(self.misfit(Fit::OtherSpace, value, to, Destination::Cast));
                }
                true
            }
            (Pointer(_), _) => self.types.is_integer(to),
            (_, Pointer(_)) => self.types.is_integer(value.ty),
            (Scalar(_), TypeKind::Opaque(Opaque::Event)) => self.is_null(value),
            (Vector(..) | Record(_) | TypeKind::Block(_), _) if value.ty == to => true,
            // GNU C casts a value to a union that has a member of its type.
            (_, Record(tag)) => {
                let tag = &self.types.tags[tag];
                tag.kind == crate::types::TagKind::Union
                    && tag.fields.iter().any(|field| field.ty.unqualified() == value.ty)
            }
            _ => false,
        };
        if !is_allowed {
            let invalid = self.error(
                TYPE_MISMATCH,
                tokens,
                format!("cannot cast {} to {}", self.show(value.ty), self.show(to)),
            );
            let cause = Cause::Cast { value: value.id, to, tokens };
            self.report_cause(self.with_conversion_help(invalid, value.ty, to), cause);
        }
        self.node(ExprKind::Cast(value.id), to, tokens)
    }

    /// `(float4)(a, b, ...)`
    pub(crate) fn vector_literal(
        &mut self,
        ty: Type,
        parts: &[Id<Expr>],
        tokens: Tokens,
    ) -> Id<Expr> {
        if let &[only] = parts {
            return self.cast(ty, only, tokens);
        }
        let parts = self.vector_parts(ty, parts, tokens);
        self.node(ExprKind::Vector(parts), ty.unqualified(), tokens)
    }

    /// Checks that `parts`, scalars and shorter vectors, fill a vector of type `ty` exactly.
    pub(crate) fn vector_parts(
        &mut self,
        ty: Type,
        parts: &[Id<Expr>],
        tokens: Tokens,
    ) -> List<Id<Expr>> {
        let (element, lanes) = self.types.lanes(ty).unwrap_or((Scalar::Int, 1));
        let mut given = Some(0);
        let mut converted = SmallVec::<[_; 16]>::new();
        for &part in parts {
            let part = self.operand(part);
            let part_lanes = self.types.lanes(part.ty).map(|(_, lanes)| lanes);
            given = given.zip(part_lanes).map(|(given, lanes)| given + usize::from(lanes));
            let expected = self.types.vector(element, part_lanes.unwrap_or(1));
            converted.push(self.convert(part, expected, Destination::Object));
        }
        if let Some(given) = given.filter(|&given| given != lanes.into()) {
            let message = format!(
                "{} takes {}, not {given}",
                self.show(ty),
                counted(lanes.into(), "component")
            );
            let name = self.show(ty).replace('`', "");
            let miscounted = self.error(INITIALIZER, tokens, message);
            self.report(
                miscounted
                    .help(format!("give every component, or one scalar for all as `({name})(x)`")),
            );
        }
        self.tree.expression_lists.extend(converted)
    }

    /// `as_type`
    pub(crate) fn reinterpret(&mut self, value: Operand, to: Type, tokens: Tokens) -> Id<Expr> {
        let size = |ty| self.types.layout(ty).map_or(0, |layout| layout.size) as usize;
        if !value.ty.is_error() && !to.is_error() && size(value.ty) != size(to) {
            let (from, into) = (counted(size(value.ty), "byte"), counted(size(to), "byte"));
            let message = format!(
                "cannot reinterpret {} ({from}) as {} ({into})",
                self.show(value.ty),
                self.show(to)
            );
            let help = "`as_` functions keep the bits and so the size; `convert_` functions and casts keep the value";
            self.report(self.error(TYPE_MISMATCH, tokens, message).help(help));
        }
        self.node(ExprKind::Reinterpret(value.id), to.unqualified(), tokens)
    }

    /// `__builtin_convertvector`
    pub(crate) fn convert_vector(&mut self, value: Operand, to: Type, tokens: Tokens) -> Id<Expr> {
        let lanes = |ty| self.types.lanes(ty).map(|(_, lanes)| lanes).filter(|&lanes| lanes > 1);
        if !value.ty.is_error()
            && !to.is_error()
            && (lanes(to).is_none() || lanes(to) != lanes(value.ty))
        {
            let message = format!(
                "{} and {} are not vectors of one length",
                self.show(value.ty),
                self.show(to)
            );
            self.complain(TYPE_MISMATCH, tokens, message);
        }
        self.node(ExprKind::Cast(value.id), to.unqualified(), tokens)
    }
}

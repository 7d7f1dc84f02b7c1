//! Implicit conversions.

use clinic_syntax::Diagnostic;

use super::{Checker, Operand, Place};
use crate::codes::{ADDRESS_SPACE, INCOMPATIBLE_POINTER, TYPE_MISMATCH, UNAVAILABLE};
use crate::target::Quirk;
use crate::tree::{Constant, Expr, ExprKind};
use crate::types::{Opaque, Scalar, Space, Type, TypeKind};
use crate::{Cause, Destination, Id, Problem};

/// How well a value converts as if by assignment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    Yes,
    /// Pointers to integers that differ in sign alone.
    OtherSign,
    OtherPointee,
    LosesQualifiers,
    OtherSpace,
    No,
}

impl Checker<'_> {
    /// `expr` as an rvalue: an array decays to a pointer, and qualifiers are dropped.
    #[inline]
    pub(crate) fn operand(&mut self, expr: Id<Expr>) -> Operand {
        let ty = self.type_of(expr);
        match self.types.element(ty) {
            Some(element) => {
                let pointer = self.types.pointer(element);
                Operand { id: self.converted(Operand { id: expr, ty }, pointer), ty: pointer }
            }
            None => {
                if ty.unqualified() == Type::HALF && self.is_object(expr) {
                    self.require_half_in_memory("reading a `half`", expr);
                }
                Operand { id: expr, ty: ty.unqualified() }
            }
        }
    }

    /// Like `require_half`, but skips a variable, whose declaration has been reported already.
    pub(super) fn require_half_in_memory(&mut self, usage: &str, object: Id<Expr>) {
        if !matches!(self.tree.expressions[object].kind, ExprKind::Variable(_)) {
            self.require_half(usage, object);
        }
    }

    /// Whether `ty` is a vector of `half` that the target does not have.
    pub(crate) fn lacks_vector(&self, ty: Type) -> bool {
        matches!(self.types.kind(ty), TypeKind::Vector(Scalar::Half, _))
            && !self.dialect.has_scalar(Scalar::Half)
    }

    /// Reports `usage` of `half` unless its extension is enabled at `place`.
    #[cold]
    pub(crate) fn require_half(&mut self, usage: &str, place: impl Place + Copy) {
        let is_offered = self.dialect.has_scalar(Scalar::Half);
        let needs_no_pragma = self.dialect.target.has(Quirk::HalfWithoutPragma);
        if is_offered && (needs_no_pragma || self.is_enabled("cl_khr_fp16", place)) {
            return;
        }
        let storage = "compute in `float`, and move values with `vload_half` and `vstore_half`";
        let help = match is_offered {
            true => format!("add `#pragma OPENCL EXTENSION cl_khr_fp16 : enable`, or {storage}"),
            false => storage.to_owned(),
        };
        let missing =
            self.error(UNAVAILABLE, place, format!("{usage} needs the extension cl_khr_fp16"));
        self.report_cause(missing.help(help), Cause::Half);
    }

    /// Converts `value` to `ty`, without checking that the conversion is allowed.
    #[inline]
    pub(super) fn converted(&mut self, value: Operand, ty: Type) -> Id<Expr> {
        if value.ty == ty {
            value.id
        } else {
            self.node(ExprKind::Convert(value.id), ty, value.tokens(&self.tree))
        }
    }

    /// Converts `value` as if by assignment, and reports what does not fit.
    #[inline]
    pub(crate) fn convert(
        &mut self,
        value: Operand,
        to: Type,
        destination: Destination,
    ) -> Id<Expr> {
        let to = to.unqualified();
        if value.ty != to {
            match self.fit(value, to) {
                Fit::Yes => {}
                fit => self.report(self.misfit(fit, value, to, destination)),
            }
        }
        self.converted(value, to)
    }

    pub(super) fn fit(&self, value: Operand, to: Type) -> Fit {
        use TypeKind::{Atomic, Block, Enum, Error, Pointer, Scalar, Vector};
        let fits = match (self.types.kind(value.ty), self.types.kind(to)) {
            (Error, _) | (_, Error) | (Scalar(_) | Enum(_), Scalar(_) | Enum(_) | Vector(..)) => {
                true
            }
            (_, Pointer(_) | Block(_)) if self.is_null(value) => true,
            (Pointer(from), Pointer(to)) => return self.fit_pointees(from, to),
            (Pointer(_), _) => to == Type::BOOL,
            (_, Atomic(inner)) if value.ty != to => return self.fit(value, inner),
            (Scalar(_) | Enum(_), TypeKind::Opaque(Opaque::Sampler)) => {
                self.types.is_integer(value.ty)
            }
            (Scalar(_), TypeKind::Opaque(Opaque::Event | Opaque::Queue)) => self.is_null(value),
            _ => self.types.are_compatible(value.ty, to),
        };
        if fits { Fit::Yes } else { Fit::No }
    }

    pub(super) fn fit_pointees(&self, from: Type, to: Type) -> Fit {
        if !space(to).contains(space(from)) || self.have_other_inner_spaces(from, to) {
            return Fit::OtherSpace;
        }
        let (plain_from, plain_to) = (from.unqualified(), to.unqualified());
        let signless =
            |ty| self.types.scalar(ty).filter(|scalar| !scalar.is_float()).map(Scalar::signed);
        if from.is_void() || to.is_void() || self.types.are_compatible(plain_from, plain_to) {
            if to.qualifiers().contains(from.qualifiers()) {
                Fit::Yes
            } else {
                Fit::LosesQualifiers
            }
        } else if signless(from).is_some() && signless(from) == signless(to) {
            Fit::OtherSign
        } else {
            Fit::OtherPointee
        }
    }

    /// Below the first level, pointers must agree exactly on address spaces.
    fn have_other_inner_spaces(&self, from: Type, to: Type) -> bool {
        let inner =
            |&(from, to): &(Type, Type)| self.types.pointee(from).zip(self.types.pointee(to));
        std::iter::successors(inner(&(from, to)), inner)
            .any(|(from, to)| from.space() != to.space())
    }

    /// Whether `value` is a constant 0, or one cast to `void *`.
    pub(super) fn is_null(&self, value: Operand) -> bool {
        let expr = self.tree.expressions[value.id];
        match expr.kind {
            ExprKind::Cast(inner)
                if self.types.pointee(expr.ty)
                    == Some(Type::VOID.with(self.dialect.default_space)) =>
            {
                self.is_null(Operand { id: inner, ty: self.type_of(inner) })
            }
            ExprKind::Variable(_) => false,
            _ => {
                self.types.is_integer(value.ty)
                    && self.evaluate(value.id) == Some(Constant::Integer(0))
            }
        }
    }

    #[cold]
    pub(super) fn misfit(
        &self,
        fit: Fit,
        value: Operand,
        to: Type,
        destination: Destination,
    ) -> Problem {
        let (found, expected) = (self.show(value.ty), self.show(to));
        let mismatch = format!("expected {expected}, found {found}");
        let mut cause = Some(Cause::Conversion { value: value.id, to });
        let diagnostic = match fit {
            Fit::OtherSpace => {
                cause = Some(Cause::AddressSpace { from: value.ty, to, destination });
                self.error(ADDRESS_SPACE, value, "a pointer cannot change its address space")
                    .label(mismatch)
                    .help("declare both pointers with the same address space, or copy the data across")
            }
            Fit::LosesQualifiers => self
                .warning(
                    INCOMPATIBLE_POINTER,
                    value,
                    "this conversion drops a qualifier of what the pointer points to",
                )
                .label(mismatch)
                .help("add the qualifier to the receiving pointer"),
            Fit::OtherPointee if self.dialect.is_clang(22..) => self
                .error(INCOMPATIBLE_POINTER, value, mismatch)
                .help(format!("if the other type is meant, cast the pointer to {expected}")),
            Fit::No if self.dialect.is_clang(..15) && self.is_pointer_and_integer(value.ty, to) => {
                self.warning(TYPE_MISMATCH, value, mismatch).note("later compilers refuse this")
            }
            Fit::OtherSign | Fit::OtherPointee => self
                .warning(INCOMPATIBLE_POINTER, value, mismatch)
                .help(format!("if the other type is meant, cast the pointer to {expected}")),
            Fit::Yes | Fit::No => {
                self.with_conversion_help(self.error(TYPE_MISMATCH, value, mismatch), value.ty, to)
            }
        };
        Problem { diagnostic: self.with_destination(diagnostic, destination), cause }
    }

    fn is_pointer_and_integer(&self, this: Type, that: Type) -> bool {
        let holds = |pointer, integer| {
            self.types.pointee(pointer).is_some() && self.types.is_integer(integer)
        };
        holds(this, that) || holds(that, this)
    }

    /// Adds the usual way to get from one type to another, if there is one.
    pub(super) fn with_conversion_help(
        &self,
        diagnostic: Diagnostic,
        from: Type,
        to: Type,
    ) -> Diagnostic {
        let pointee = |ty| self.types.pointee(ty).map(Type::unqualified);
        match (self.types.lanes(from), self.types.lanes(to)) {
            (Some((_, these)), Some((element, those))) if these == those => {
                diagnostic.help(format!(
                    "vectors never change type by themselves; use `convert_{}{those}(...)`",
                    element.name()
                ))
            }
            (Some((_, 2..)), Some((_, 1))) => diagnostic.help("pick one component, such as `.x`"),
            (Some((_, 2..)), Some(_)) => diagnostic
                .help("pick components with a swizzle such as `.xy`, or build a new vector"),
            _ if pointee(from) == Some(to) => {
                diagnostic.help("read the value with `*` or an index")
            }
            _ if pointee(to) == Some(from) => diagnostic.help("take the address with `&`"),
            _ => diagnostic,
        }
    }

    fn with_destination(&self, diagnostic: Diagnostic, destination: Destination) -> Diagnostic {
        match destination {
            Destination::Argument(Some(function), index) => {
                let parameter =
                    self.tree.variable_lists[self.tree.functions[function].parameters].get(index);
                match parameter {
                    Some(&parameter) => diagnostic.related(
                        self.span(self.tree.variables[parameter].name),
                        "for this parameter",
                    ),
                    None => diagnostic,
                }
            }
            Destination::Result => match &self.body {
                Some(body) => {
                    diagnostic.related(self.span(body.name), "for the result of this function")
                }
                None => diagnostic,
            },
            _ => diagnostic,
        }
    }
}

/// The address space of a pointee.
pub(super) fn space(pointee: Type) -> Space {
    pointee.space().unwrap_or(Space::Private)
}

/// Whether pointers to these two could point to one object.
pub(super) fn spaces_overlap(left: Type, right: Type) -> bool {
    space(left).contains(space(right)) || space(right).contains(space(left))
}

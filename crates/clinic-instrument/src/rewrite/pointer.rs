//! Follows a pointer back to the object that it came from.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::{Space, TagKind, Type, TypeKind};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;

use super::objects::{NULL, UNKNOWN};
use super::spell::{OPAQUE, opaque};
use super::{Bounds, Rewriter};
use crate::builtin::Effect;
use crate::program::space;
use crate::runtime::WIDE_SPACE;

pub(super) const BOUNDS: &str = "__clinic_bounds";

impl Rewriter<'_> {
    /// Rewrites `expr`, whose bounds are wanted.
    pub(super) fn pointer(&mut self, expr: Id<Expr>) -> Bounds {
        with_stack(|| self.pointer_here(expr))
    }

    fn pointer_here(&mut self, expr: Id<Expr>) -> Bounds {
        let program = self.program;
        match program.expr(expr).kind {
            _ if program.is_constant(expr) => NULL.to_owned(),
            ExprKind::Variable(variable) if self.variables.is_plain(program, variable) => {
                self.companion(variable)
            }
            ExprKind::Convert(array) if program.is_array(array) => self.decay(expr, array),
            ExprKind::Convert(value) | ExprKind::Cast(value) => {
                if program.is_pointer(value) || program.is_constant(value) {
                    self.pointer(value)
                } else {
                    self.made_from(expr, value)
                }
            }
            ExprKind::AddressOf(object) => self.enclosing(object),
            ExprKind::Binary(operator, left, right) => {
                let is_left = operator != Op::Comma && program.is_pointer(left);
                self.value(if is_left { right } else { left });
                self.pointer(if is_left { left } else { right })
            }
            ExprKind::Conditional { condition, then, otherwise }
                if !program.is_short(condition, then) =>
            {
                self.value(condition);
                let chosen = self.local(BOUNDS);
                self.pointer_into(then, &chosen);
                self.pointer_into(otherwise, &chosen);
                chosen
            }
            ExprKind::Assign(..) | ExprKind::Step { .. } => self.assignment(expr),
            ExprKind::Call(callee, arguments) if self.takes_state(program.function(callee)) => {
                self.call(expr, callee, arguments);
                self.kept(expr, |_, _| "__clinic->passed[0]".to_owned())
            }
            ExprKind::BuiltinCall(name, arguments)
                if Effect::of(program.text(name)) == Some(Effect::ToSpace) =>
            {
                self.pointer(program.list(arguments)[0])
            }
            _ => {
                self.value(expr);
                self.recalled(expr)
            }
        }
    }

    /// Rewrites `expr` so that evaluating it leaves its bounds in `variable`.
    pub(super) fn pointer_into(&mut self, expr: Id<Expr>, variable: &str) {
        let bounds = self.pointer(expr);
        if bounds != variable {
            self.then(expr, |_, _| format!("{variable} = {bounds}"));
        }
    }

    /// Rewrites a pointer that is about to be kept in memory or as an integer.
    pub(super) fn stored_pointer(&mut self, expr: Id<Expr>) -> Bounds {
        let bounds = self.pointer(expr);
        if self.plan.pointers.are_stored && bounds != NULL {
            let ty = self.program.expr(expr).ty;
            self.then(expr, |this, pointer| this.remember(pointer, ty, &bounds));
        }
        bounds
    }

    /// Has a statement follow the evaluation of `expr`. `statement` is told where the value is.
    pub(super) fn then(
        &mut self,
        expr: Id<Expr>,
        statement: impl FnOnce(&mut Self, &str) -> String,
    ) {
        let value = self.name("x");
        let (declaration, statement) =
            (self.declare(self.program.expr(expr).ty, &value), statement(self, &value));
        self.wrap(expr, format!("({{ {declaration} = ("), format!("); {statement}; {value}; }})"));
    }

    /// Bounds that are worked out from the value of `expr`.
    fn kept(&mut self, expr: Id<Expr>, bounds: impl FnOnce(&mut Self, &str) -> Bounds) -> Bounds {
        let kept = self.local(BOUNDS);
        self.then(expr, |this, pointer| format!("{kept} = {}", bounds(this, pointer)));
        kept
    }

    fn recalled(&mut self, expr: Id<Expr>) -> Bounds {
        let ty = self.program.expr(expr).ty;
        match self.plan.pointers.are_stored {
            true => self.kept(expr, |this, pointer| this.recall(pointer, ty)),
            false => UNKNOWN.to_owned(),
        }
    }

    pub(super) fn remember(&self, pointer: &str, ty: Type, bounds: &str) -> String {
        format!("__clinic_remember({}, {bounds})", self.stored_address(pointer, ty))
    }

    pub(super) fn recall(&self, pointer: &str, ty: Type) -> Bounds {
        format!("__clinic_recall({})", self.stored_address(pointer, ty))
    }

    fn stored_address(&self, pointer: &str, ty: Type) -> String {
        let space = self.program.types.pointee(ty).map_or(Space::Private, space);
        let is_wide =
            matches!(space, Space::Global | Space::Generic) || self.plan.pointers.is_widened(space);
        let number = if is_wide { WIDE_SPACE } else { space as u32 };
        let (before, after) = opaque(&format!("ulong {OPAQUE}"));
        format!("__clinic->stored, {number}, {before}{}{after}", self.address(pointer, space))
    }

    /// A pointer made from `integer` belongs to the one pointer that went into that, if one did.
    fn made_from(&mut self, pointer: Id<Expr>, integer: Id<Expr>) -> Bounds {
        let mut sources = Vec::new();
        self.integer(integer, &mut sources);
        match sources.pop() {
            Some(only) if sources.is_empty() => only,
            _ => self.recalled(pointer),
        }
    }

    fn integer(&mut self, expr: Id<Expr>, sources: &mut Vec<Bounds>) {
        with_stack(|| match self.program.expr(expr).kind {
            ExprKind::Cast(pointer) if self.program.is_pointer(pointer) => {
                sources.push(self.stored_pointer(pointer));
            }
            ExprKind::Convert(value) | ExprKind::Cast(value) => self.integer(value, sources),
            ExprKind::Binary(Op::Plus | Op::Amp | Op::Pipe, left, right) => {
                self.integer(left, sources);
                self.integer(right, sources);
            }
            ExprKind::Binary(Op::Minus, left, right) => {
                self.integer(left, sources);
                let before = sources.len();
                self.integer(right, sources);
                // A distance between two pointers belongs to neither.
                sources.extend((sources.len() > before).then(|| UNKNOWN.to_owned()));
            }
            _ => self.value(expr),
        });
    }

    /// An array that is a member of a structure is an object of its own.
    fn decay(&mut self, pointer: Id<Expr>, array: Id<Expr>) -> Bounds {
        let program = self.program;
        let Expr { kind, ty, .. } = program.expr(array);
        let (whole, size) = (self.enclosing(array), program.layout(ty).size);
        let is_structure = |record| match program.types.kind(program.expr(record).ty) {
            TypeKind::Record(tag) => program.types.tags[tag].kind == TagKind::Struct,
            _ => false,
        };
        let (function, number) = match kind {
            ExprKind::String => (
                "__clinic_object(".to_owned(),
                self.catalogue.add_object("", "a string".to_owned()),
            ),
            ExprKind::Member { record, name }
                if whole != UNKNOWN
                    && is_structure(record)
                    && self.length(array).is_some()
                    && !self.plan.pointers.is_container(program, program.expr(record).ty) =>
            {
                (format!("__clinic_narrow({whole}, "), self.member_number(name))
            }
            _ => return whole,
        };

        self.kept(pointer, |this, pointer| {
            format!("{function}{}, {size}, {number})", this.address(pointer, space(ty)))
        })
    }

    /// Rewrites an object that is named but not accessed. Returns the bounds of what it lies in.
    fn enclosing(&mut self, object: Id<Expr>) -> Bounds {
        with_stack(|| match self.program.expr(object).kind {
            ExprKind::Variable(variable) => self.variable_bounds(variable),
            ExprKind::Member { record, .. } => self.enclosing(record),
            ExprKind::Dereference(pointer) => self.pointer(pointer),
            ExprKind::Index { base, index } => {
                self.value(index);
                self.pointer(base)
            }
            _ => {
                self.value(object);
                UNKNOWN.to_owned()
            }
        })
    }
}

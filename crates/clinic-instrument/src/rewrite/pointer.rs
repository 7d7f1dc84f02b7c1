//! Follows a pointer back to the object that it came from.

use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind};
use clinic_sema::types::{Space, TagKind, Type, TypeKind};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;

use super::objects::{NULL, UNKNOWN};
use super::spell::{OPAQUE, opaque};
use super::{Bounds, Rewriter};
use crate::catalogue::Action;
use crate::program::space;
use crate::runtime::WIDE_SPACE;

pub(super) const BOUNDS: &str = "__clinic_bounds";

impl Rewriter<'_> {
    /// Rewrites `expr`, whose bounds are wanted.
    pub(super) fn pointer(&mut self, expr: Id<Expr>) -> Bounds {
        let bounds = with_stack(|| self.pointer_here(expr));
        self.or_unbounded(expr, bounds)
    }

    /// `bounds`, but if they are not known, their use leaves the place of `expr` in the log.
    pub(super) fn or_unbounded(&mut self, expr: Id<Expr>, bounds: Bounds) -> Bounds {
        match bounds == UNKNOWN {
            true => format!("__clinic_unbounded(__clinic, {})", self.pointer_site(expr)),
            false => bounds,
        }
    }

    fn pointer_site(&mut self, expr: Id<Expr>) -> u32 {
        self.catalogue.add_site(self.site(self.program.expr(expr).tokens, Action::Read))
    }

    fn pointer_here(&mut self, expr: Id<Expr>) -> Bounds {
        let program = self.program;
        match program.expr(expr).kind {
            _ if program.is_constant(expr) => NULL.to_owned(),
            ExprKind::Variable(variable) if self.variables.is_plain(program, variable) => {
                self.companion(variable)
            }
            ExprKind::Convert(array) if program.is_array(array) && program.is_literal(array) => {
                self.literal(expr, array)
            }
            ExprKind::Convert(array) if program.is_array(array) => self.decay(expr, array),
            ExprKind::Convert(value) | ExprKind::Cast(value) => {
                if program.is_pointer(value) || program.is_constant(value) {
                    self.pointer(value)
                } else {
                    self.made_from(expr, value)
                }
            }
            ExprKind::AddressOf(object) if program.is_literal(object) => self.literal(expr, object),
            ExprKind::AddressOf(object) => self.enclosing(object),
            ExprKind::Binary(operator, left, right) => {
                let is_left = operator != Op::Comma && program.is_pointer(left);
                self.value(if is_left { right } else { left });
                self.pointer(if is_left { left } else { right })
            }
            ExprKind::Statements(body) if let Some(bounds) = self.result_of(body) => bounds,
            ExprKind::Conditional { condition, then, otherwise } => {
                if !program.is_short(condition, then) {
                    self.value(condition);
                }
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
            ExprKind::BuiltinCall(_, arguments)
                if program.effect(expr) == Some(Effect::ToSpace) =>
            {
                self.pointer(program.list(arguments)[0])
            }
            _ => {
                self.value(expr);
                self.recalled(expr)
            }
        }
    }

    /// Rewrites the body of a statement expression, if that ends in a pointer.
    fn result_of(&mut self, stmt: Id<Stmt>) -> Option<Bounds> {
        let program = self.program;
        match program.stmt(stmt).kind {
            StmtKind::Compound(items) | StmtKind::Labelled(items) => {
                let (&last, earlier) = program.tree.statement_lists[items].split_last()?;
                let bounds = with_stack(|| self.result_of(last))?;
                earlier.iter().for_each(|&item| with_stack(|| self.statement(item)));
                Some(bounds)
            }
            StmtKind::Expr(value) if program.is_pointer(value) => {
                let result = self.local(BOUNDS);
                self.pointer_into(value, &result);
                Some(result)
            }
            // The tree has no node for the decay of a last array.
            StmtKind::Expr(array)
                if let Some(element) = program.types.element(program.expr(array).ty) =>
            {
                let (result, bounds) = (self.local(BOUNDS), self.enclosing(array));
                let (bounds, name) = (self.or_unbounded(array, bounds), self.name("x"));
                let element = element.with(program.expr(array).ty.qualifiers());
                let start = format!("{} = (", self.declare_pointer(element, &name));
                self.wrap(array, start, format!("); {result} = {bounds}; {name}"));
                Some(result)
            }
            _ => None,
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
        match self.plan.pointers.are_stored {
            true => self.kept(expr, |this, pointer| this.recall(expr, pointer)),
            false => UNKNOWN.to_owned(),
        }
    }

    pub(super) fn remember(&self, pointer: &str, ty: Type, bounds: &str) -> String {
        format!("__clinic_remember({}, {bounds})", self.stored_address(pointer, ty))
    }

    /// `pointer` holds the value of `expr`.
    pub(super) fn recall(&mut self, expr: Id<Expr>, pointer: &str) -> Bounds {
        let address = self.stored_address(pointer, self.program.expr(expr).ty);
        let site = self.pointer_site(expr);
        format!("__clinic_or_unbounded(__clinic, {site}, __clinic_recall({address}))")
    }

    /// Stored addresses are compared only with those of the same number.
    pub(super) fn space_number(&self, space: Space) -> u32 {
        let is_wide =
            matches!(space, Space::Global | Space::Generic) || self.plan.pointers.is_widened(space);
        if is_wide { WIDE_SPACE } else { space as u32 }
    }

    fn stored_address(&self, pointer: &str, ty: Type) -> String {
        let space = self.program.types.pointee(ty).map_or(Space::Private, space);
        let number = self.space_number(space);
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
        match kind {
            ExprKind::Member { record, name }
                if whole != UNKNOWN
                    && is_structure(record)
                    && self.length(array).is_some()
                    && !self.plan.pointers.is_container(program, program.expr(record).ty) =>
            {
                let number = self.member_number(name);
                self.kept(pointer, |this, pointer| {
                    let address = this.address(pointer, space(ty));
                    format!("__clinic_narrow({whole}, {address}, {size}, {number})")
                })
            }
            _ => whole,
        }
    }

    /// The bounds of a `pointer` to a string or a compound literal.
    fn literal(&mut self, pointer: Id<Expr>, literal: Id<Expr>) -> Bounds {
        let Expr { kind, ty, .. } = self.program.expr(literal);
        self.value(literal);
        let noun = if let ExprKind::String = kind { "a string" } else { "a compound literal" };
        if let ExprKind::CompoundLiteral(_) = kind {
            // Before OpenCL C 2.0, Clang puts one in an address space that no program can name.
            let own = self.declare(self.program.expr(pointer).ty, "");
            self.wrap(pointer, format!("(({own})(size_t)("), "))");
        }
        let (size, number) =
            (self.program.layout(ty).size, self.catalogue.add_object("", noun.to_owned()));
        self.kept(pointer, |this, pointer| {
            format!("__clinic_object({}, {size}, {number})", this.address(pointer, space(ty)))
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

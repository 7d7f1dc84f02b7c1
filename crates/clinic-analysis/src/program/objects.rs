//! The objects that expressions name, and their parts.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Variable};
use clinic_sema::types::Type;

use super::ProgramView;

impl ProgramView<'_> {
    /// Whether `expr` is an object without a name.
    pub fn is_literal(&self, expr: Id<Expr>) -> bool {
        matches!(self.expr(expr).kind, ExprKind::String | ExprKind::CompoundLiteral(_))
    }

    pub fn is_array(&self, expr: Id<Expr>) -> bool {
        self.types.element(self.expr(expr).ty).is_some()
    }

    /// The array that `pointer` has decayed from.
    pub fn decayed(&self, pointer: Id<Expr>) -> Option<Id<Expr>> {
        match self.expr(pointer).kind {
            ExprKind::Convert(array) if self.is_array(array) => Some(array),
            _ => None,
        }
    }

    /// A built-in function's pointer argument, in the address space that it was written in.
    pub fn unconverted(&self, argument: Id<Expr>) -> Id<Expr> {
        let element = |pointer| self.pointee(pointer).map(Type::unqualified);
        match self.expr(argument).kind {
            ExprKind::Convert(inner)
                if self.is_pointer(inner) && element(inner) == element(argument) =>
            {
                inner
            }
            _ => argument,
        }
    }

    /// What `expr` is a member or a component of.
    pub fn whole(&self, expr: Id<Expr>) -> Option<Id<Expr>> {
        match self.expr(expr).kind {
            ExprKind::Member { record: whole, .. } | ExprKind::Swizzle { vector: whole, .. } => {
                Some(whole)
            }
            ExprKind::Index { base, .. } if !self.is_pointer(base) => Some(base),
            _ => None,
        }
    }

    /// The variable that `expr` is, or is a part of.
    pub fn holder(&self, mut expr: Id<Expr>) -> Option<Id<Variable>> {
        loop {
            expr = match self.expr(expr).kind {
                ExprKind::Variable(variable) => return Some(variable),
                ExprKind::Index { base, .. } if self.is_pointer(base) => self.decayed(base)?,
                _ => self.whole(expr)?,
            };
        }
    }
}

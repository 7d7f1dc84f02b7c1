//! The accesses that get no check. A kernel's entry names the first of each kind.

use clinic_sema::Id;
use clinic_sema::builtins::{Collective, Effect, Scope};
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind, Storage, Variable};
use clinic_sema::types::{Space, TypeKind};
use rustc_hash::FxHashSet;

use super::Rewriter;
use crate::Checks;
use crate::analysis::Body;
use crate::program::{Node, space};

impl Rewriter<'_> {
    pub(super) fn omissions(&self, reach: &[&Body], checks: Checks) -> Vec<String> {
        let program = self.program;
        let omission = |&node: &Node| match node {
            Node::Stmt(stmt) => {
                let Stmt { kind, tokens } = program.stmt(stmt);
                matches!(kind, StmtKind::Asm { .. }).then(|| ("inline assembly".into(), tokens))
            }
            Node::Expr(expr) => {
                let shared = || self.without_shadow(expr).filter(|_| checks.races);
                Some((self.without_bounds(expr).or_else(shared)?, program.expr(expr).tokens))
            }
        };
        let mut seen = FxHashSet::default();
        let all = reach.iter().flat_map(|body| &body.nodes).filter_map(omission);
        all.filter(|(what, _)| seen.insert(what.clone()))
            .map(|(what, tokens)| format!("{what} is not checked, as at {}", self.line_of(tokens)))
            .collect()
    }

    /// What `expr` is, if it can go out of bounds unseen.
    fn without_bounds(&self, expr: Id<Expr>) -> Option<String> {
        let program = self.program;
        match program.expr(expr).kind {
            ExprKind::Index { base, index } => {
                let (length, what) = match program.types.lanes(program.expr(base).ty) {
                    Some((_, lanes)) => (lanes.into(), "a vector"),
                    None => {
                        let array = program.decayed(base).filter(|&it| self.is_in_a_value(it))?;
                        (self.length(array).unwrap_or(1), "an array in a temporary structure")
                    }
                };
                (!self.ranges.is_below(index, length)).then(|| format!("the subscript of {what}"))
            }
            ExprKind::Call(callee, arguments) => {
                let callee = program.function(callee);
                let has_pointer = program.list(arguments).iter().any(|&it| program.is_pointer(it));
                (has_pointer && !self.takes_state(callee))
                    .then(|| format!("a call of `{}`", program.text(callee.name.symbol)))
            }
            ExprKind::BuiltinCall(name, arguments) => self.unchecked_builtin(
                program.text(name),
                program.effect(expr)?,
                program.list(arguments),
            ),
            _ => None,
        }
    }

    fn unchecked_builtin(
        &self,
        name: &str,
        effect: Effect,
        arguments: &[Id<Expr>],
    ) -> Option<String> {
        let program = self.program;
        let kind = |&argument: &Id<Expr>| program.types.kind(program.expr(argument).ty);
        let is_unchecked = match effect {
            // Any other sampler says what lies beyond the edge.
            Effect::ReadImage if matches!(kind(arguments.get(1)?), TypeKind::Opaque(_)) => {
                let what = "the coordinate for a sampler with `CLK_ADDRESS_NONE`";
                return self.has_open_sampler.then(|| what.to_owned());
            }
            Effect::ReadImage => arguments.len() > 2,
            Effect::WriteImage => arguments.len() > 3,
            Effect::Pipe
            | Effect::Enqueue
            | Effect::Collective(Collective { scope: Scope::SubGroup, .. }) => arguments
                .iter()
                .any(|it| matches!(kind(it), TypeKind::Pointer(_) | TypeKind::Image(..))),
            _ => false,
        };
        is_unchecked.then(|| format!("a call of `{name}`"))
    }

    /// The memory that `expr` uses, if work-items can race in it and it has no shadow.
    fn without_shadow(&self, expr: Id<Expr>) -> Option<String> {
        let program = self.program;
        match program.expr(expr).kind {
            ExprKind::BuiltinCall(..) => (program.effect(expr)? == Effect::WriteImage)
                .then(|| "the order of writes to an image".to_owned()),
            ExprKind::Variable(variable) => {
                let Variable { ty, storage, .. } = *program.variable(variable);
                (matches!(storage, Storage::Static | Storage::Extern)
                    && space(ty) == Space::Global
                    && !ty.is_read_only())
                .then(|| format!("the order of accesses to `{}`", program.name(variable)))
            }
            _ => None,
        }
    }

    /// Whether `array` is a member of a structure that no variable or pointer leads to.
    fn is_in_a_value(&self, array: Id<Expr>) -> bool {
        let program = self.program;
        let outer = |&part: &Id<Expr>| match program.expr(part).kind {
            ExprKind::Member { record, .. } => Some(record),
            ExprKind::Index { base, .. } => program.decayed(base),
            _ => None,
        };
        let whole = std::iter::successors(Some(array), outer).last().unwrap_or(array);
        !program.is_array(whole)
            && !matches!(
                program.expr(whole).kind,
                ExprKind::Variable(_) | ExprKind::Dereference(_) | ExprKind::Index { .. }
            )
    }
}

//! How each variable is changed.

use clinic_sema::tree::{Expr, ExprKind, StmtKind, Storage, Tokens, Variable};
use clinic_sema::types::Space;
use clinic_sema::{Cause, Id, List};

use super::{ProgramView, space};

/// `variable++`, `++variable` or `variable += amount`.
#[derive(Clone, Copy)]
pub(crate) struct Increment {
    pub(crate) variable: Id<Variable>,
    /// `None` for one.
    pub(crate) amount: Option<Id<Expr>>,
}

impl<'a> ProgramView<'a> {
    /// Whether the variable belongs to one work-item's one call.
    pub fn is_private(&self, variable: Id<Variable>) -> bool {
        let Variable { storage, ty, .. } = *self.variable(variable);
        matches!(storage, Storage::Parameter | Storage::Automatic) && space(ty) == Space::Private
    }

    /// Whether the variable is private, and changes only through its [`writes`](Self::writes).
    pub fn is_plain(&self, variable: Id<Variable>) -> bool {
        let escaped = || self.index.escaped.get_or_init(|| self.escaped_variables());
        self.is_private(variable) && !escaped()[variable.index()]
    }

    /// The assignments, `++` and `--` of the variable or of a part of it.
    pub fn writes(&self, variable: Id<Variable>) -> &[Id<Expr>] {
        self.index.writes.get(variable, || self.census().writes.iter().copied())
    }

    /// Those that begin among the tokens of a statement.
    pub fn writes_in(
        &self,
        variable: Id<Variable>,
        statement: Tokens,
    ) -> impl Iterator<Item = Id<Expr>> {
        // The tree has them in the order of their ends.
        let all = self.writes(variable);
        let until = |end| all.partition_point(|&write| self.expr(write).tokens.end <= end);
        let near = all[until(statement.start)..until(statement.end)].iter().copied();
        near.filter(move |&write| statement.contains(self.expr(write).tokens.start))
    }

    /// Each private variable of a declaration that has an initializer, with that.
    pub fn initializers(
        &self,
        variables: List<Id<Variable>>,
    ) -> impl Iterator<Item = (Id<Variable>, Id<Expr>)> {
        self.tree.variable_lists[variables].iter().filter_map(move |&variable| {
            Some((variable, self.variable(variable).initializer?))
                .filter(|_| self.is_private(variable))
        })
    }

    pub(crate) fn increment(&self, write: Id<Expr>) -> Option<Increment> {
        use clinic_syntax::TokenKind::{Plus, PlusPlus};
        let (object, amount) = match self.expr(write).kind {
            ExprKind::Step { operator: PlusPlus, object, .. } => (object, None),
            ExprKind::Assign(Some(Plus), object, amount) => (object, Some(amount)),
            _ => return None,
        };
        let ExprKind::Variable(variable) = self.expr(object).kind else { return None };
        Some(Increment { variable, amount })
    }

    /// By its index, whether a variable's address is taken, or assembly or a faulty assignment writes it.
    fn escaped_variables(&self) -> Vec<bool> {
        let outputs = self.tree.statements.iter().flat_map(|statement| match statement.kind {
            StmtKind::Asm { outputs, .. } => self.list(outputs),
            _ => &[],
        });
        let faulty = self.errors().filter_map(|error| match error.cause {
            Some(Cause::Update { object, .. }) => Some(object),
            _ => None,
        });
        let mut escaped = self.census().is_addressed.clone();
        for variable in outputs.copied().chain(faulty).filter_map(|object| self.holder(object)) {
            escaped[variable.index()] = true;
        }
        escaped
    }
}

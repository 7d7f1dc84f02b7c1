//! Lets a later pass recognise what lowering has added to a text. The sanitizer must neither check
//! that code nor mask it again.

use clinic_analysis::Body;
use clinic_analysis::program::ProgramView;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Function, StmtKind};

/// The prefix of every name that lowering adds.
pub(crate) const PREFIX: &str = "__lanes_";

/// A kernel that has been lowered, so that all its work-items reach each barrier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lowered {
    /// The program's own barriers were convergent before lowering.
    Faithfully,
    /// The program's own barriers might have diverged, and the masks now hide that.
    OverBarriers,
}

impl Lowered {
    pub fn of(program: &ProgramView, kernel: &Body) -> Option<Self> {
        let declared = kernel.statements(program).flat_map(|stmt| match stmt.kind {
            StmtKind::Declaration(variables) => &program.tree.variable_lists[variables],
            _ => &[],
        });
        let mut names = declared.filter_map(|&it| program.variable_name(it).strip_prefix(PREFIX));
        let all = [Self::Faithfully, Self::OverBarriers];
        names.find_map(|name| all.into_iter().find(|it| it.name() == name))
    }

    /// A declaration for the kernel's start.
    pub(crate) fn marker(self) -> String {
        format!("int {PREFIX}{};", self.name())
    }

    fn name(self) -> &'static str {
        match self {
            Self::Faithfully => "lowered",
            Self::OverBarriers => "lowered_over_barriers",
        }
    }
}

pub fn is_added_function(program: &ProgramView, function: &Function) -> bool {
    program.name(function.name.symbol).starts_with(PREFIX)
}

/// Whether `object` is a part of the active mask.
pub fn is_in_mask(program: &ProgramView, object: Id<Expr>) -> bool {
    let kind = |expr| program.expr(expr).kind;
    let ExprKind::Member { record, .. } = kind(object) else { return false };
    let ExprKind::Dereference(pointer) = kind(record) else { return false };
    matches!(kind(program.unconverted(pointer)), ExprKind::Variable(it)
        if program.variable_name(it).strip_prefix(PREFIX) == Some("own_mask"))
}

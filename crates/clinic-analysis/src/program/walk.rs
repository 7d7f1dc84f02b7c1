//! Walks what is evaluated. The operand of `sizeof` is not, nor is a static initializer.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind};
use smallvec::{SmallVec, smallvec};

use super::{Node, ProgramView};

/// The parts that the three kinds of loop have in common.
#[derive(Clone, Copy)]
pub struct Loop {
    pub condition: Option<Id<Expr>>,
    pub step: Option<Id<Expr>>,
    pub body: Id<Stmt>,
}

impl Loop {
    pub fn of(stmt: Stmt) -> Option<Self> {
        match stmt.kind {
            StmtKind::While { condition, body } | StmtKind::DoWhile { condition, body } => {
                Some(Self { condition: Some(condition), step: None, body })
            }
            StmtKind::For { condition, step, body, .. } => Some(Self { condition, step, body }),
            _ => None,
        }
    }
}

impl ProgramView<'_> {
    /// What is evaluated as part of `node`, in the order of the source.
    #[inline]
    pub fn children(&self, node: Node) -> SmallVec<[Node; 4]> {
        match node {
            Node::Stmt(stmt) => self.statement_children(stmt),
            Node::Expr(expr) => match self.expr(expr).kind {
                ExprKind::Statements(body) => smallvec![Node::Stmt(body)],
                _ => match self.operands(expr)[..] {
                    [] => SmallVec::new(),
                    [only] => smallvec![Node::Expr(only)],
                    [left, right] => smallvec![Node::Expr(left), Node::Expr(right)],
                    ref many => many.iter().copied().map(Node::Expr).collect(),
                },
            },
        }
    }

    fn statement_children(&self, stmt: Id<Stmt>) -> SmallVec<[Node; 4]> {
        use Node::{Expr as E, Stmt as S};
        match self.stmt(stmt).kind {
            StmtKind::Expr(value) | StmtKind::Return(Some(value)) => smallvec![E(value)],
            StmtKind::Declaration(variables) => {
                self.initializers(variables).map(|(_, value)| E(value)).collect()
            }
            StmtKind::Compound(items) | StmtKind::Labelled(items) => {
                self.tree.statement_lists[items].iter().copied().map(S).collect()
            }
            StmtKind::If { condition, then, otherwise } => {
                [E(condition), S(then)].into_iter().chain(otherwise.map(S)).collect()
            }
            StmtKind::Switch { value: head, body } | StmtKind::While { condition: head, body } => {
                smallvec![E(head), S(body)]
            }
            StmtKind::DoWhile { body, condition } => smallvec![S(body), E(condition)],
            StmtKind::For { start, condition, step, body } => {
                let clauses = condition.into_iter().chain(step).map(E);
                [S(start)].into_iter().chain(clauses).chain([S(body)]).collect()
            }
            StmtKind::Asm { outputs, inputs } => {
                self.list(outputs).iter().chain(self.list(inputs)).copied().map(E).collect()
            }
            _ => SmallVec::new(),
        }
    }

    #[inline]
    pub fn operands(&self, expr: Id<Expr>) -> SmallVec<[Id<Expr>; 4]> {
        match self.expr(expr).kind {
            ExprKind::Conditional { condition, then, otherwise }
                if self.is_short(condition, then) =>
            {
                smallvec![condition, otherwise]
            }
            _ => self.tree.operands(expr),
        }
    }

    /// Whether a conditional is GNU C's `a ?: b`.
    pub fn is_short(&self, condition: Id<Expr>, then: Id<Expr>) -> bool {
        self.expr(condition).tokens == self.expr(then).tokens
    }

    /// Visits `node` and all that is in it, outer nodes first.
    pub fn walk(&self, node: Node, visit: &mut impl FnMut(Node)) {
        let mut open: SmallVec<[Node; 32]> = smallvec![node];
        while let Some(node) = open.pop() {
            visit(node);
            self.children(node).iter().rev().for_each(|&child| open.push(child));
        }
    }
}

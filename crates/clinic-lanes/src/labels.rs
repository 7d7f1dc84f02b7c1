//! The labels of a masked function, as reconvergence points.
//!
//! A jump becomes a wait for its label, so the group must be sure to come by there afterwards.
//! That rules out jumps backwards and into loops. An error is such a jump.

use clinic_analysis::program::{Node, ProgramView};
use clinic_sema::Id;
use clinic_sema::tree::{Stmt, StmtKind, Tokens};
use clinic_syntax::Symbol;
use rustc_hash::FxHashMap;

use crate::predication::{Point, Points};

#[derive(Default)]
pub(crate) struct Labels {
    by_statement: FxHashMap<Id<Stmt>, Point>,
    by_name: FxHashMap<Symbol, Point>,
}

impl Labels {
    pub(crate) fn of_gotos(
        program: &ProgramView,
        body: Id<Stmt>,
        points: &mut Points,
    ) -> Result<Self, Tokens> {
        let (mut labels, all) = (Self::default(), statements(program, body));
        for &(label, Stmt { kind, tokens }) in &all {
            let StmtKind::Label(name) = kind else { continue };
            let point = points.fresh();
            labels.by_statement.insert(label, point);
            labels.by_name.insert(name, point);
            let is_jump = |stmt: &&Stmt| matches!(stmt.kind, StmtKind::Goto(to) if to == name);
            for jump in all.iter().map(|(_, stmt)| stmt).filter(is_jump) {
                let is_entered = |outer: Tokens| holds(outer, tokens) && !holds(outer, jump.tokens);
                if jump.tokens > tokens || loops(&all).any(is_entered) {
                    return Err(jump.tokens);
                }
            }
        }
        Ok(labels)
    }

    /// Adds the labels of the `switch` that has this body, and returns them.
    pub(crate) fn add_cases(
        &mut self,
        program: &ProgramView,
        body: Id<Stmt>,
        points: &mut Points,
    ) -> Result<Vec<(Id<Stmt>, Point)>, Tokens> {
        let (mut cases, all) = (Vec::new(), statements(program, body));
        let switches = all.iter().filter(|(_, stmt)| matches!(stmt.kind, StmtKind::Switch { .. }));
        for &(label, Stmt { kind, tokens }) in &all {
            if matches!(kind, StmtKind::Case { .. } | StmtKind::Default)
                && !switches.clone().any(|(_, inner)| holds(inner.tokens, tokens))
            {
                if loops(&all).any(|outer| holds(outer, tokens)) {
                    return Err(tokens);
                }
                cases.push((label, points.fresh()));
            }
        }
        self.by_statement.extend(cases.iter().copied());
        Ok(cases)
    }

    pub(crate) fn at(&self, stmt: Id<Stmt>) -> Option<Point> {
        self.by_statement.get(&stmt).copied()
    }

    pub(crate) fn are_in(&self, program: &ProgramView, outer: Id<Stmt>) -> bool {
        !self.by_statement.is_empty()
            && statements(program, outer).iter().any(|(stmt, _)| self.at(*stmt).is_some())
    }

    pub(crate) fn named(&self, name: Symbol) -> Option<Point> {
        self.by_name.get(&name).copied()
    }
}

fn statements(program: &ProgramView, outer: Id<Stmt>) -> Vec<(Id<Stmt>, Stmt)> {
    let mut all = Vec::new();
    program.walk(Node::Stmt(outer), &mut |node| {
        if let Node::Stmt(stmt) = node {
            all.push((stmt, program.stmt(stmt)));
        }
    });
    all
}

fn loops(all: &[(Id<Stmt>, Stmt)]) -> impl Iterator<Item = Tokens> {
    use StmtKind::{DoWhile, For, While};
    let is_loop = |stmt: &&Stmt| matches!(stmt.kind, While { .. } | DoWhile { .. } | For { .. });
    all.iter().map(|(_, stmt)| stmt).filter(is_loop).map(|stmt| stmt.tokens)
}

fn holds(outer: Tokens, inner: Tokens) -> bool {
    outer.contains(inner.start)
}

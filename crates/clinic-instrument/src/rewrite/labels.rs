//! The labels at which idle work-items resume, in a function with masks.
//!
//! A jump becomes a rest until the label, so the group must be sure to come by there afterwards.
//! That rules out jumps backwards and into loops. An error is such a jump.

use clinic_sema::Id;
use clinic_sema::tree::{Stmt, StmtKind, Tokens};
use clinic_syntax::Symbol;
use rustc_hash::FxHashMap;

use crate::program::{Node, Program};

/// A label's number is its token's, above those that the rewriter counts out.
const FIRST_NUMBER: u32 = 1 << 30;

#[derive(Default)]
pub(super) struct Labels {
    numbers: FxHashMap<Id<Stmt>, u32>,
    names: FxHashMap<Symbol, u32>,
}

impl Labels {
    pub(super) fn of_gotos(program: Program, body: Id<Stmt>) -> Result<Self, Tokens> {
        let (mut labels, all) = (Self::default(), statements(program, body));
        for &(label, Stmt { kind, tokens }) in &all {
            let StmtKind::Label(name) = kind else { continue };
            let number = labels.add(label, tokens);
            labels.names.insert(name, number);
            let is_jump = |stmt: &&Stmt| matches!(stmt.kind, StmtKind::Goto(to) if to == name);
            for jump in all.iter().map(|(_, stmt)| stmt).filter(is_jump) {
                let is_entered = |outer: Tokens| holds(outer, tokens) && !holds(outer, jump.tokens);
                if jump.tokens.start > tokens.start || loops(&all).any(is_entered) {
                    return Err(jump.tokens);
                }
            }
        }
        Ok(labels)
    }

    /// Adds the labels of the `switch` that has this body, and returns them with their numbers.
    pub(super) fn add_cases(
        &mut self,
        program: Program,
        body: Id<Stmt>,
    ) -> Result<Vec<(Id<Stmt>, u32)>, Tokens> {
        let (mut cases, all) = (Vec::new(), statements(program, body));
        let switches = all.iter().filter(|(_, stmt)| matches!(stmt.kind, StmtKind::Switch { .. }));
        for &(label, Stmt { kind, tokens }) in &all {
            if matches!(kind, StmtKind::Case { .. } | StmtKind::Default)
                && !switches.clone().any(|(_, inner)| holds(inner.tokens, tokens))
            {
                if loops(&all).any(|outer| holds(outer, tokens)) {
                    return Err(tokens);
                }
                cases.push((label, self.add(label, tokens)));
            }
        }
        Ok(cases)
    }

    fn add(&mut self, label: Id<Stmt>, tokens: Tokens) -> u32 {
        *self.numbers.entry(label).or_insert(FIRST_NUMBER + tokens.start)
    }

    pub(super) fn number(&self, stmt: Id<Stmt>) -> Option<u32> {
        self.numbers.get(&stmt).copied()
    }

    pub(super) fn named(&self, name: Symbol) -> Option<u32> {
        self.names.get(&name).copied()
    }
}

fn statements(program: Program, outer: Id<Stmt>) -> Vec<(Id<Stmt>, Stmt)> {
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
    (outer.start..outer.end).contains(&inner.start)
}

//! The labels of a masked function, as reconvergence points.
//!
//! A work-item that jumps stays inactive until its label, so the group must be sure to reach that
//! label later. That rules out jumps backwards and into loops. The errors here are the tokens of
//! such a jump.

use clinic_analysis::program::{Loop, Node, ProgramView};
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
        let mut jumps = FxHashMap::<_, Vec<_>>::default();
        for (_, stmt) in &all {
            if let StmtKind::Goto(name) = stmt.kind {
                jumps.entry(name).or_default().push(stmt.tokens);
            }
        }
        for (&(label, Stmt { kind, tokens }), around) in all.iter().zip(innermost(&all, is_loop)) {
            let StmtKind::Label(name) = kind else { continue };
            let point = points.fresh();
            labels.by_statement.insert(label, point);
            labels.by_name.insert(name, point);
            for &jump in jumps.get(&name).into_iter().flatten() {
                if jump > tokens || around.is_some_and(|outer| !outer.contains(jump.start)) {
                    return Err(jump);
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
        let switches = innermost(&all, |stmt| matches!(stmt.kind, StmtKind::Switch { .. }));
        let around = switches.zip(innermost(&all, is_loop));
        for (&(label, Stmt { kind, tokens }), (inner_switch, inner_loop)) in all.iter().zip(around)
        {
            if matches!(kind, StmtKind::Case { .. } | StmtKind::Default) && inner_switch.is_none() {
                if inner_loop.is_some() {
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

fn is_loop(stmt: Stmt) -> bool {
    Loop::of(stmt).is_some()
}

/// For each statement of `all`, which is in pre-order, the innermost enclosing one that
/// `is_wanted`.
fn innermost(
    all: &[(Id<Stmt>, Stmt)],
    is_wanted: fn(Stmt) -> bool,
) -> impl Iterator<Item = Option<Tokens>> {
    let mut open = Vec::<Tokens>::new();
    all.iter().map(move |&(_, stmt @ Stmt { tokens, .. })| {
        while open.pop_if(|outer| outer.end <= tokens.start).is_some() {}
        let around = open.last().copied();
        open.extend(is_wanted(stmt).then_some(tokens));
        around
    })
}

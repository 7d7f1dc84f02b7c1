//! Uniformity: whether the work-items of a group all make a call, or all have one value.
//!
//! The answer has three values, and two analyses stand behind it, which err in opposite directions.
//! `proof` shows uniformity: it merges all paths and all callers, and doubts whatever it cannot
//! see. [`flow`](crate::flow) shows variation: it follows each call with its own arguments, passes
//! over the branches that constants rule out, and trusts whatever it cannot see. One analysis that
//! did both would pay for the paths in every repair, and have to doubt all memory in every warning.
//!
//! A repair, or a check that is left out, needs [`Verdict::Uniform`]. A warning needs
//! [`Verdict::Varying`].

mod proof;

use std::cell::OnceCell;

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Stmt};
use rustc_hash::{FxHashMap, FxHashSet};

use self::proof::Proof;
use crate::program::Key;
use crate::{Calls, ProgramView, flow};

/// The work-items that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    WorkGroup,
    /// A work-group whose sub-groups all have one size.
    EvenWorkGroup,
    SubGroup,
    /// Those with one local id, in all the groups of a launch that have one size.
    Counterparts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict<Evidence> {
    /// In every launch, given that no variable is read before it is set.
    Uniform,
    /// An id or an atomic function decides, so it takes a special launch for all to agree.
    Varying(Evidence),
    Unknown(Doubt),
}

/// Where a proof of uniformity fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// A built-in function that may give each work-item its own result.
    Builtin(Id<Expr>),
    /// A read of memory that may change, or of a variable whose address is taken.
    Memory(Id<Expr>),
    /// A call of a function that has no body here, or a statement expression.
    Opaque(Id<Expr>),
    Goto(Id<Stmt>),
    /// Another unit may call the function.
    UnseenCaller,
    /// No kernel leads here.
    Unreached,
    /// The front end did not understand all of the program, and the rest may hide any assignment.
    Incomplete,
}

/// Only some work-items of a group make `call`, which is or leads to the call `collective`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Divergence {
    pub call: Id<Expr>,
    /// The call of a barrier or another collective built-in function.
    pub collective: Id<Expr>,
    pub branch: DivergentBranch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DivergentBranch {
    pub condition: Id<Expr>,
    /// The call that gave each work-item its own value.
    pub source: Id<Expr>,
    pub until: Reconvergence,
}

/// Where the work-items reconverge after a divergent branch, the nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reconvergence {
    EndOfStatement,
    /// By its token.
    Label(u32),
    /// Some have returned.
    Never,
}

pub struct Uniformity<'a> {
    program: &'a ProgramView<'a>,
    group: Group,
    proof: Proof,
    /// For each value that varies, the call that makes it so.
    sources: OnceCell<FxHashMap<Id<Expr>, Id<Expr>>>,
}

impl<'a> Uniformity<'a> {
    pub fn new(program: &'a ProgramView<'a>, calls: &Calls, group: Group) -> Self {
        Self { program, group, proof: Proof::new(program, calls, group), sources: OnceCell::new() }
    }

    /// Whether the work-items make `call` all together or not at all. Only a call that is or leads
    /// to a collective one is ever found to vary.
    pub fn of_call(&self, call: Id<Expr>) -> Verdict<Divergence> {
        self.verdict(self.proof.of_call(call), || {
            let mut found = self.program.flow().divergences.iter().copied();
            found.find(|divergence| divergence.call == call || divergence.collective == call)
        })
    }

    /// Whether [`Self::of_call`] is uniform, without the search for why not.
    pub fn is_converged(&self, call: Id<Expr>) -> bool {
        self.proof.of_call(call).is_none()
    }

    /// Whether the work-items execute `stmt` all together or not at all.
    pub fn is_executed_together(&self, stmt: Id<Stmt>) -> bool {
        self.proof.is_executed_together(stmt)
    }

    /// Whether the work-items evaluate `expr` all together or not at all.
    pub fn is_evaluated_together(&self, expr: Id<Expr>) -> bool {
        self.proof.is_evaluated_together(expr)
    }

    /// Whether [`Self::of_value`] is uniform, without the search for why not.
    pub fn is_uniform(&self, expr: Id<Expr>) -> bool {
        self.proof.of_value(expr).is_none()
    }

    /// Whether the work-items that evaluate `expr` together get one value. The evidence is the call
    /// that gives each its own.
    pub fn of_value(&self, expr: Id<Expr>) -> Verdict<Id<Expr>> {
        self.verdict(self.proof.of_value(expr), || {
            self.sources.get_or_init(|| flow::varying_values(self.program)).get(&expr).copied()
        })
    }

    /// The functions whose own conditions may keep a part of the group from a barrier, or from a
    /// call on the way to one. What [`Body::opaque`](crate::Body::opaque) hides is not counted.
    pub fn divergent_functions(&self) -> FxHashSet<Key> {
        self.proof.divergent_functions()
    }

    fn verdict<E>(&self, doubt: Option<Doubt>, evidence: impl FnOnce() -> Option<E>) -> Verdict<E> {
        match doubt {
            None => Verdict::Uniform,
            // What varies within a work-group need not among other work-items.
            Some(doubt) if matches!(self.group, Group::SubGroup | Group::Counterparts) => {
                Verdict::Unknown(doubt)
            }
            Some(doubt) => evidence().map_or(Verdict::Unknown(doubt), Verdict::Varying),
        }
    }
}

/// The evidence for all calls that are [`Verdict::Varying`] within a work-group. Most programs have
/// none, and then no proof is tried.
pub fn divergences(program: &ProgramView) -> Vec<Divergence> {
    let mut found = program.flow().divergences.clone();
    if !found.is_empty() {
        let uniformity = Uniformity::new(program, &Calls::new(program, false), Group::WorkGroup);
        found.retain(|divergence| !uniformity.is_converged(divergence.call));
    }
    found
}

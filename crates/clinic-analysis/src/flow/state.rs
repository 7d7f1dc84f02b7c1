//! The abstract state at one point of a function, and its join.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Variable};
use rustc_hash::FxHashMap;

use super::value::Value;
use crate::uniformity::DivergentBranch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    Set,
    Unset,
    /// Set on one side of a condition only, which was met with this many guards.
    Unless(Id<Expr>, u32),
    /// Its address is out, so anything may have been stored in it.
    Escaped,
}

/// A private variable, or the scalar at this offset in a vector, structure or array.
pub(super) type Cell = (Id<Variable>, Option<u64>);

/// What is known at a point that can be reached.
#[derive(Clone, PartialEq)]
pub(super) struct State {
    pub(super) variables: FxHashMap<Cell, (Value, Presence)>,
    /// Work-items have parted, and will reconverge at the end of a statement.
    pub(super) diverged: Option<DivergentBranch>,
    /// Some have left by `return` or `goto`.
    pub(super) departed: Option<DivergentBranch>,
    /// How many conditions of unknown outcome lead here.
    pub(super) guards: u32,
    /// How many guards came before the first that may let a work-item pass without its neighbours.
    pub(super) scattering: Option<u32>,
}

impl State {
    /// What holds where two paths join. A variable counts as set if it is on either.
    pub(super) fn join(this: Option<Self>, that: Option<Self>) -> Option<Self> {
        let (mut this, that) = match (this, that) {
            (Some(this), Some(that)) => (this, that),
            (this, that) => return this.or(that),
        };
        this.variables.retain(|variable, _| that.variables.contains_key(variable));
        for (variable, (value, presence)) in &mut this.variables {
            (*value, *presence) = match ((*value, *presence), that.variables[variable]) {
                (same, other) if same == other => same,
                ((_, Presence::Escaped), (other, _)) | ((_, _), (other, Presence::Escaped)) => {
                    (Value::made_from(&[*value, other]), Presence::Escaped)
                }
                ((_, Presence::Unset), (_, Presence::Unset)) => (*value, Presence::Unset),
                ((_, Presence::Unset), (only, _)) | ((only, _), (_, Presence::Unset)) => {
                    (only, Presence::Set)
                }
                ((_, here), (other, there)) => {
                    (value.join(other), if here == there { here } else { Presence::Set })
                }
            };
        }
        this.diverged = this.diverged.or(that.diverged);
        this.departed = DivergentBranch::longer(this.departed, that.departed);
        this.scattering = this.scattered_after().into_iter().chain(that.scattered_after()).min();
        this.guards = this.guards.min(that.guards);
        Some(this)
    }

    /// [`Self::scattering`], unless the ways from that condition have joined again.
    pub(super) fn scattered_after(&self) -> Option<u32> {
        self.scattering.filter(|&before| before < self.guards)
    }
}

impl DivergentBranch {
    /// The one that lasts longer, and of equals the first.
    pub(super) fn longer(this: Option<Self>, that: Option<Self>) -> Option<Self> {
        that.into_iter().chain(this).max_by_key(|branch| branch.until)
    }
}

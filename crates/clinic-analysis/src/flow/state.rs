//! The abstract state at one point of a function, and its join.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Variable};

use super::trie::Trie;
use super::value::Value;
use crate::uniformity::DivergentBranch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    Set,
    Unset,
    /// Set on one side of a condition only, which was met with this many guards.
    Unless(Id<Expr>, u32),
    /// Its address has been taken, so anything may have been stored in it.
    Escaped,
}

/// The most scalars of one vector, structure or array that are followed one by one.
pub(super) const MOST_PARTS: usize = 16;

/// The number of a private variable, or of one of its parts.
pub(super) type Cell = usize;
pub(super) type Content = (Value, Presence);

pub(super) fn whole_cell(variable: Id<Variable>) -> Cell {
    variable.index() * (1 + MOST_PARTS)
}

pub(super) fn part_cell(variable: Id<Variable>, position: usize) -> Cell {
    whole_cell(variable) + 1 + position
}

/// What is known at a point that can be reached.
#[derive(Clone, PartialEq)]
pub(super) struct State {
    pub(super) variables: Trie<Content>,
    /// Work-items have diverged, and will reconverge at the end of a statement.
    pub(super) diverged: Option<DivergentBranch>,
    /// Some have left by `return` or `goto`.
    pub(super) departed: Option<DivergentBranch>,
    /// How many conditions of unknown outcome lead here.
    pub(super) guards: u32,
    /// How many guards came before the first that may let a work-item pass without its neighbours.
    pub(super) scattering: Option<u32>,
}

/// The join of the states that jump to one place.
#[derive(Default)]
pub(super) struct Arrivals {
    pub(super) joined: Option<State>,
    /// The variables of the state that arrived last. The next state differs less from them than
    /// from the join, and only its differences can change the join.
    latest: Option<Trie<Content>>,
}

impl Arrivals {
    pub(super) fn add(&mut self, state: Option<State>) {
        let Some(state) = state else { return };
        match self.joined.as_mut().zip(self.latest.replace(state.variables.clone())) {
            Some((joined, latest)) => joined.absorb(&state, &latest),
            None => self.joined = Some(state),
        }
    }
}

/// A variable counts as set if it is on either path.
fn join_contents(this: Content, that: Content) -> Content {
    match (this, that) {
        _ if this == that => this,
        ((value, Presence::Escaped), (other, _)) | ((value, _), (other, Presence::Escaped)) => {
            (Value::made_from(&[value, other]), Presence::Escaped)
        }
        ((_, Presence::Unset), (_, Presence::Unset)) => this,
        ((_, Presence::Unset), (only, _)) | ((only, _), (_, Presence::Unset)) => {
            (only, Presence::Set)
        }
        ((value, here), (other, there)) => {
            (value.join(other), if here == there { here } else { Presence::Set })
        }
    }
}

impl State {
    /// What holds where two paths join.
    pub(super) fn join(this: Option<Self>, that: Option<Self>) -> Option<Self> {
        match (this, that) {
            (Some(mut this), Some(that)) => {
                this.absorb(&that, &this.variables.clone());
                Some(this)
            }
            (this, that) => this.or(that),
        }
    }

    /// Joins `other` into this state, which covers the `known` variables already.
    fn absorb(&mut self, other: &Self, known: &Trie<Content>) {
        for (cell, [_, new]) in known.differences(&other.variables) {
            let both = self.variables.get(cell).zip(new);
            self.variables.set(cell, both.map(|(this, that)| join_contents(this, that)));
        }
        self.diverged = self.diverged.or(other.diverged);
        self.departed = DivergentBranch::longer(self.departed, other.departed);
        self.scattering = self.scattered_after().into_iter().chain(other.scattered_after()).min();
        self.guards = self.guards.min(other.guards);
    }

    /// Changes what a cell holds, if there is one.
    pub(super) fn change(&mut self, cell: Cell, change: impl FnOnce(Content) -> Content) {
        self.variables.set(cell, self.variables.get(cell).map(change));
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

//! The accesses that a construct may make before its first wait and after its last.

use std::collections::BTreeSet;

use crate::sites::{SiteId, Sites};

#[derive(Clone, Default)]
pub(crate) struct Accesses {
    all: BTreeSet<SiteId>,
    /// The subset that writes.
    writes: BTreeSet<SiteId>,
}

#[derive(Clone, Default)]
pub(crate) struct Summary {
    pub(crate) first: Accesses,
    pub(crate) last: Accesses,
    /// Every path through it has a wait or a barrier.
    pub(crate) always_waits: bool,
    /// The construct holds a wait, so it is masked if work-items may diverge on the way there.
    pub(crate) has_wait: bool,
    /// The accesses that may come last before a jump out of the construct.
    leaving: Accesses,
    /// The part of `last` that may not be in `leaving` yet.
    fresh: Accesses,
    /// A jump may come before any wait.
    leaves_at_once: bool,
}

impl Accesses {
    pub(crate) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = SiteId> {
        self.all.iter().copied()
    }

    /// The smaller set goes into the larger, so that a long chain of `else if` stays cheap.
    pub(crate) fn add(&mut self, mut other: Self) {
        if other.all.len() > self.all.len() {
            std::mem::swap(self, &mut other);
        }
        if !other.is_empty() {
            self.all.extend(other.all);
            self.writes.extend(other.writes);
        }
    }

    /// Each of these with each of the `later` ones, unless both only read.
    pub(crate) fn pairs(&self, later: &Self) -> impl Iterator<Item = [SiteId; 2]> {
        let earlier = if later.writes.is_empty() { &self.writes } else { &self.all };
        earlier.iter().take_while(|_| !later.is_empty()).flat_map(move |&this| {
            let others = if self.writes.contains(&this) { &later.all } else { &later.writes };
            others.iter().map(move |&that| [this, that])
        })
    }
}

impl Summary {
    pub(crate) fn of(own: &[SiteId], sites: &Sites) -> Self {
        let writes = own.iter().copied().filter(|&site| !sites.only_reads(site)).collect();
        let all = Accesses { all: own.iter().copied().collect(), writes };
        Self { first: all.clone(), last: all.clone(), fresh: all, ..Self::default() }
    }

    pub(crate) fn barrier() -> Self {
        Self { always_waits: true, ..Self::default() }
    }

    pub(crate) fn wait() -> Self {
        Self { has_wait: true, ..Self::barrier() }
    }

    pub(crate) fn jump() -> Self {
        Self { leaves_at_once: true, ..Self::default() }
    }

    pub(crate) fn then(mut self, next: Self) -> Self {
        if !self.always_waits {
            self.first.add(next.first);
        }
        self.leaving.add(next.leaving);
        if next.leaves_at_once {
            self.leaving.add(std::mem::take(&mut self.fresh));
        }
        if next.always_waits {
            (self.last, self.fresh) = (next.last, next.fresh);
        } else {
            self.last.add(next.last);
            self.fresh.add(next.fresh);
        }
        self.leaves_at_once |= next.leaves_at_once && !self.always_waits;
        self.always_waits |= next.always_waits;
        self.has_wait |= next.has_wait;
        self
    }

    pub(crate) fn or(mut self, other: Self) -> Self {
        self.first.add(other.first);
        self.last.add(other.last);
        self.leaving.add(other.leaving);
        self.fresh.add(other.fresh);
        self.leaves_at_once |= other.leaves_at_once;
        self.always_waits &= other.always_waits;
        self.has_wait |= other.has_wait;
        self
    }

    pub(crate) fn optional(self) -> Self {
        Self { always_waits: false, ..self }
    }

    /// Adds the paths that jump to the construct's end.
    pub(crate) fn with_jumps(mut self) -> Self {
        self.last.add(self.leaving.clone());
        self.always_waits &= !self.leaves_at_once;
        self
    }

    /// The summary of a function's body, as its callers see it.
    pub(crate) fn called(self) -> Self {
        let whole = self.with_jumps();
        let (leaving, fresh) = (Accesses::default(), whole.last.clone());
        Self { leaving, fresh, leaves_at_once: false, ..whole }
    }
}

//! What the runs have shown about data that passes between work-items with no barrier.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Variable};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Access {
    pub expr: Id<Expr>,
    /// The linear local id of the work-item.
    pub item: u32,
    pub is_write: bool,
}

/// Two work-items' accesses to one address, at least one a write, that only lock-step orders.
#[derive(Clone, Copy)]
pub struct Exchange {
    pub earlier: Access,
    pub later: Access,
    /// An array, or the parameter that stands for a buffer.
    pub object: Option<Id<Variable>>,
    /// It does not rest on a guess about the inputs or the launch.
    pub is_certain: bool,
    pub follows_poll: bool,
}

/// The two accesses, and the kind of evidence.
type Key = ([Id<Expr>; 2], [bool; 2]);

#[derive(Default)]
pub struct Exchanges {
    /// For each pair of accesses and each kind of evidence, the witness whose work-items lie farthest apart.
    pub found: Vec<Exchange>,
    indices: FxHashMap<Key, usize>,
    /// The first access to local or volatile memory that the runs could not follow, and that may take part in one.
    pub doubted: Option<Id<Expr>>,
}

impl Exchange {
    /// The fewest lanes in lock-step that order it.
    pub fn width(self) -> u32 {
        ((self.earlier.item ^ self.later.item) + 1).next_power_of_two()
    }
}

impl Exchanges {
    pub(super) fn add(&mut self, new: Exchange) {
        let key = ([new.earlier.expr, new.later.expr], [new.is_certain, new.follows_poll]);
        let index = *self.indices.entry(key).or_insert(self.found.len());
        match self.found.get_mut(index) {
            Some(known) if known.width() < new.width() => *known = new,
            Some(_) => {}
            None => self.found.push(new),
        }
    }

    pub(super) fn doubt(&mut self, access: Id<Expr>) {
        self.doubted.get_or_insert(access);
    }

    pub(super) fn merge(&mut self, other: Self) {
        other.found.into_iter().for_each(|exchange| self.add(exchange));
        self.doubted = self.doubted.or(other.doubted);
    }
}

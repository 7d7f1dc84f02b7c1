//! A persistent map from numbers: a radix trie whose copies share the nodes that neither has changed.
//!
//! A copy costs nothing, and two copies are compared in the time of their changes. So a branch costs
//! what it writes, however many variables the function has.

use std::rc::Rc;

const WAYS: usize = 8;

#[derive(Clone)]
pub(super) enum Trie<V> {
    Empty,
    Leaf(Rc<(usize, V)>),
    /// By the next digit of the key, the lowest first.
    Branch(Rc<[Trie<V>; WAYS]>),
}

impl<V: Copy + PartialEq> Trie<V> {
    pub(super) fn get(&self, key: usize) -> Option<V> {
        self.get_below(key, 1)
    }

    /// `unit` is the place value of the digit that this node goes by.
    fn get_below(&self, key: usize, unit: usize) -> Option<V> {
        let (mut node, mut digits) = (self, key >> unit.ilog2());
        loop {
            match node {
                Self::Empty => return None,
                Self::Leaf(leaf) => return (leaf.0 == key).then_some(leaf.1),
                Self::Branch(ways) => (node, digits) = (&ways[digits % WAYS], digits / WAYS),
            }
        }
    }

    /// `None` removes the key.
    pub(super) fn set(&mut self, key: usize, value: Option<V>) {
        if self.get(key) != value {
            self.set_below(key, value, 1);
        }
    }

    fn set_below(&mut self, key: usize, value: Option<V>, unit: usize) {
        let digit = |key: usize| (key >> unit.ilog2()) % WAYS;
        match self {
            Self::Branch(ways) => Rc::make_mut(ways)[digit(key)].set_below(key, value, unit * WAYS),
            Self::Leaf(other) if other.0 != key => {
                let mut ways = [const { Self::Empty }; WAYS];
                ways[digit(other.0)] = Self::Leaf(other.clone());
                *self = Self::Branch(Rc::new(ways));
                self.set_below(key, value, unit);
            }
            _ => *self = value.map_or(Self::Empty, |value| Self::Leaf(Rc::new((key, value)))),
        }
    }

    /// The keys that the two do not map alike, each with its value here and there.
    pub(super) fn differences(&self, other: &Self) -> Vec<(usize, [Option<V>; 2])> {
        let mut found = Vec::new();
        self.compare(other, 1, &mut found);
        found
    }

    fn compare(&self, other: &Self, unit: usize, found: &mut Vec<(usize, [Option<V>; 2])>) {
        match (self, other) {
            (Self::Empty, Self::Empty) => {}
            (Self::Leaf(this), Self::Leaf(that)) if Rc::ptr_eq(this, that) => {}
            (Self::Branch(these), Self::Branch(those)) if Rc::ptr_eq(these, those) => {}
            (Self::Branch(these), Self::Branch(those)) => {
                for (this, that) in these.iter().zip(those.iter()) {
                    this.compare(that, unit * WAYS, found);
                }
            }
            _ => {
                self.for_each(&mut |key, value| {
                    let values = [Some(value), other.get_below(key, unit)];
                    found.extend((values[0] != values[1]).then_some((key, values)));
                });
                other.for_each(&mut |key, value| {
                    let is_new = self.get_below(key, unit).is_none();
                    found.extend(is_new.then_some((key, [None, Some(value)])));
                });
            }
        }
    }

    fn for_each(&self, visit: &mut impl FnMut(usize, V)) {
        match self {
            Self::Empty => {}
            Self::Leaf(leaf) => visit(leaf.0, leaf.1),
            Self::Branch(ways) => ways.iter().for_each(|way| way.for_each(visit)),
        }
    }
}

impl<V: Copy + PartialEq> PartialEq for Trie<V> {
    fn eq(&self, other: &Self) -> bool {
        self.differences(other).is_empty()
    }
}

#[test]
fn copies_differ_where_plain_maps_do() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut maps = vec![(Trie::Empty, [None; 600]); 4];
    for _ in 0..5000 {
        let [this, that] = [(); 2].map(|()| random.usize(..maps.len()));
        let (key, value) = (random.usize(..600), random.u8(..4).checked_sub(1));
        if random.u8(..40) == 0 {
            maps[this] = maps[that].clone();
        }
        maps[this].0.set(key, value);
        maps[this].1[key] = value;
        let mut found = maps[this].0.differences(&maps[that].0);
        found.sort();
        let pairs = (0..600).map(|key| (key, [maps[this].1[key], maps[that].1[key]]));
        assert_eq!(found, Vec::from_iter(pairs.filter(|(_, [this, that])| this != that)));
    }
}

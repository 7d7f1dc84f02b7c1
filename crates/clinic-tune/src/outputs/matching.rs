//! A maximum matching between found and expected records, where a pair must agree in every field.
//!
//! A walk over both in sorted order makes most pairs. The rest come from augmenting paths, by Pothen
//! and Fan's algorithm: depth-first searches with lookahead, which in one phase visit each record
//! once. A phase that finds no path proves the matching maximum. So if any order of the records
//! agrees, every record gets a partner.

use super::records::Block;
use super::tree::{Subset, Tree};

/// For each found record, the expected one that it is paired with.
pub(super) type Partners = Vec<Option<usize>>;

pub(super) fn maximum(found: &Block, expected: &Block) -> Partners {
    let (mut partners, mut unmatched) = in_sorted_order(found, expected);
    if unmatched.is_empty() {
        return partners;
    }
    let tree = Tree::new(found);
    let mut free = tree.subset(|record| partners[record].is_none());
    loop {
        let (mut unvisited, before) = (tree.subset(|it| partners[it].is_some()), unmatched.len());
        let mut search =
            Search { tree: &tree, expected, free: &mut free, unvisited: &mut unvisited };
        unmatched.retain(|&start| !search.augment(start, &mut partners));
        if unmatched.is_empty() || unmatched.len() == before {
            return partners;
        }
    }
}

/// Returns the expected records without a partner too.
fn in_sorted_order(found: &Block, expected: &Block) -> (Partners, Vec<usize>) {
    let (mut partners, mut unmatched) = (vec![None; found.len()], Vec::new());
    let mut offered = found.sorted(0..found.len()).into_iter().peekable();
    for index in expected.sorted(0..expected.len()) {
        let wanted = expected.get(index);
        let agrees = |&offer: &usize| found.get(offer).agrees_with(wanted);
        while offered
            .next_if(|offer| found.get(*offer).key < wanted.key && !agrees(offer))
            .is_some()
        {}
        match offered.next_if(agrees) {
            Some(offer) => partners[offer] = Some(index),
            None => unmatched.push(index),
        }
    }
    (partners, unmatched)
}

/// One phase. The subsets are of the found records: those without a partner, and those with one.
struct Search<'a> {
    tree: &'a Tree<'a>,
    expected: &'a Block<'a>,
    free: &'a mut Subset,
    unvisited: &'a mut Subset,
}

impl Search<'_> {
    /// Gives the expected record `start` a partner, if others can change theirs to make way.
    fn augment(&mut self, start: usize, partners: &mut Partners) -> bool {
        // Each found record on the path, with the expected one that would take it.
        let (mut path, mut current, mut is_new) = (Vec::new(), start, true);
        loop {
            let wanted = self.expected.get(current);
            if is_new && let Some(free) = self.tree.take(self.free, wanted) {
                path.push((free, current));
                path.into_iter().for_each(|(record, taker)| partners[record] = Some(taker));
                return true;
            }
            if let Some(record) = self.tree.take(self.unvisited, wanted)
                && let Some(displaced) = partners[record]
            {
                path.push((record, current));
                (current, is_new) = (displaced, true);
            } else if let Some((_, earlier)) = path.pop() {
                (current, is_new) = (earlier, false);
            } else {
                return false;
            }
        }
    }
}

//! A k-d tree that finds a record which agrees with a given one, among those not yet taken.
//!
//! The numbers that agree with an expected one form an interval around it. So where a node's own
//! record disagrees in the field that splits it, so do all records on the far side, and a search
//! that skips them misses nothing.

use std::ops::Range;

use super::records::{Block, Record};

/// How many pairs of records are compared to choose a node's field.
const SAMPLES: usize = 8;

/// A node is a range of `records`. Its own is the middle one, and its children lie on either side.
pub(super) struct Tree<'a> {
    block: &'a Block<'a>,
    records: Vec<usize>,
    /// At each node's middle, the field that splits it.
    fields: Vec<usize>,
}

/// Some of a tree's records.
pub(super) struct Subset {
    /// At each node's middle, whether its own record is in the subset, and how many of all its are.
    nodes: Vec<(bool, usize)>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(block: &'a Block<'a>) -> Self {
        let records = Vec::from_iter(0..block.len());
        let mut tree = Self { block, records, fields: vec![0; block.len()] };
        tree.split(0..block.len());
        tree
    }

    /// By the field in which records disagree most often, since that lets a search skip the most.
    fn split(&mut self, node: Range<usize>) {
        if node.len() < 2 {
            return;
        }
        let (block, (left, middle, right)) = (self.block, parts(node.clone()));
        let records = &mut self.records[node];
        let samples = || (0..left.len()).step_by(left.len().div_ceil(SAMPLES));
        let disagreements = |&field: &usize| {
            let pair = |at| (block.get(records[at]), block.get(records[at + left.len()]));
            samples().map(pair).filter(|&(this, that)| !this.agrees_in(field, that)).count()
        };
        // Fields that are equally good take turns.
        let fields = block.get(0).key.len();
        let first = records.len().ilog2() as usize;
        let field = (first..first + fields).map(|it| it % fields).max_by_key(disagreements);
        let Some(field) = field else { return };
        records.select_nth_unstable_by_key(left.len(), |&record| block.get(record).key[field]);
        self.fields[middle] = field;
        self.split(left);
        self.split(right);
    }

    pub(super) fn subset(&self, includes: impl Fn(usize) -> bool) -> Subset {
        let nodes = self.records.iter().map(|&record| (includes(record), 0)).collect();
        let mut subset = Subset { nodes };
        subset.count(0..self.records.len());
        subset
    }

    /// Removes from `subset` a record that agrees with `expected`, and returns its index.
    pub(super) fn take(&self, subset: &mut Subset, expected: Record) -> Option<usize> {
        self.take_from(0..self.records.len(), subset, expected)
    }

    fn take_from(
        &self,
        node: Range<usize>,
        subset: &mut Subset,
        expected: Record,
    ) -> Option<usize> {
        if node.is_empty() {
            return None;
        }
        let (left, middle, right) = parts(node);
        let (is_present, 1..) = subset.nodes[middle] else { return None };
        let (own, field) = (self.block.get(self.records[middle]), self.fields[middle]);
        let taken = if is_present && own.agrees_with(expected) {
            subset.nodes[middle].0 = false;
            self.records[middle]
        } else {
            let (near, far) =
                if expected.key[field] < own.key[field] { (left, right) } else { (right, left) };
            self.take_from(near, subset, expected).or_else(|| {
                own.agrees_in(field, expected).then(|| self.take_from(far, subset, expected))?
            })?
        };
        subset.nodes[middle].1 -= 1;
        Some(taken)
    }
}

impl Subset {
    fn count(&mut self, node: Range<usize>) -> usize {
        if node.is_empty() {
            return 0;
        }
        let (left, middle, right) = parts(node);
        let count = self.count(left) + usize::from(self.nodes[middle].0) + self.count(right);
        self.nodes[middle].1 = count;
        count
    }
}

fn parts(node: Range<usize>) -> (Range<usize>, usize, Range<usize>) {
    let middle = node.start + node.len() / 2;
    (node.start..middle, middle, middle + 1..node.end)
}

//! Checks that ignoring the order within blocks cannot hide a wrong table.
//!
//! Two runs agree as tables if each block holds the same records. A wrong version can meet that and still
//! use other slots of a block, mix buckets that share a block, or tear apart what one claim wrote.

use std::ops::Range;

use clinic_launch::is_all;
use clinic_profile::Claims;
use rayon::prelude::*;

use crate::outputs::{hash, keeps_whole};
use crate::{POISON, Table};

/// The baseline's runs of one table.
pub(super) struct Placement<'a> {
    pub(super) table: Table,
    pub(super) first: &'a [u8],
    /// They agree with the first as tables.
    pub(super) later: &'a [Vec<u8>],
    /// What the table held before each run, unless that was poison.
    pub(super) initial: Option<&'a [u8]>,
}

/// Why equal blocks do not show that two versions agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ambiguity {
    SplitClaims,
    InterleavedBuckets,
    UnequalBuckets,
    OtherSlots,
}

impl Ambiguity {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::SplitClaims => "A's work-items claim room of several sizes, or in several places",
            Self::InterleavedBuckets => "the slots of A's buckets are interleaved",
            Self::UnequalBuckets => "B moves records across places where A's buckets may end",
            Self::OtherSlots => "B seems to use other slots than A does",
        }
    }
}

impl Placement<'_> {
    fn is_vacant(&self, run: &[u8], bytes: Range<usize>) -> bool {
        match self.initial {
            Some(initial) => run[bytes.clone()] == initial[bytes],
            None => is_all(&run[bytes], POISON),
        }
    }

    /// The slots that only one of `run` and the first run has filled.
    fn other_slots(&self, run: &[u8]) -> impl ParallelIterator<Item = Range<usize>> {
        let record = self.table.record;
        let slots =
            (0..run.len() / record).into_par_iter().map(move |it| it * record..(it + 1) * record);
        slots.filter(move |it| {
            self.is_vacant(run, it.clone()) != self.is_vacant(self.first, it.clone())
        })
    }

    /// If the baseline always fills the same slots and `found` does not: the first run, with the bytes of
    /// `found` in the slots where the two differ in that.
    pub(super) fn with_other_slots(&self, found: &[u8]) -> Option<Vec<u8>> {
        let slots: Vec<_> = self.other_slots(found).collect();
        if slots.is_empty() || self.later.iter().any(|run| self.other_slots(run).any(|_| true)) {
            return None;
        }
        let mut changed = self.first.to_vec();
        slots.into_iter().for_each(|slot| changed[slot.clone()].copy_from_slice(&found[slot]));
        Some(changed)
    }

    /// For a table that was inferred. `agrees_in` says whether the other version has the baseline's
    /// records in a range of bytes.
    pub(super) fn ambiguity(
        &self,
        claims: &Claims,
        agrees_in: impl Fn(Range<usize>) -> bool + Send + Sync,
    ) -> Option<Ambiguity> {
        let (mut hulls, block) = (claims.hulls.clone(), self.table.block as u64);
        hulls.sort_by_key(|hull| hull.start);
        let neighbours = || hulls.iter().zip(hulls.iter().skip(1));
        let has_block_for_each_bucket = match hulls.is_empty() {
            true => self.later.iter().any(|run| self.table.is_shown_by(&[[self.first, run]])),
            false => neighbours().all(|(a, b)| (a.end - 1) / block < b.start / block),
        };
        if !keeps_whole(self.table.record, &claims.extents) {
            Some(Ambiguity::SplitClaims)
        } else if !claims.is_partitioned || has_block_for_each_bucket {
            None
        } else if neighbours().any(|(a, b)| a.end > b.start) {
            Some(Ambiguity::InterleavedBuckets)
        } else {
            (!self.buckets(&hulls).into_par_iter().all(agrees_in))
                .then_some(Ambiguity::UnequalBuckets)
        }
    }

    /// Cuts the table wherever no record of the baseline has crossed, except inside the sorted `hulls`.
    /// Each real bucket is one or more of the pieces.
    fn buckets(&self, hulls: &[Range<u64>]) -> Vec<Range<usize>> {
        let (mut buckets, mut start, mut sums) = (Vec::new(), 0, vec![0u64; self.later.len()]);
        for end in (self.table.record..=self.first.len()).step_by(self.table.record) {
            let record = |run: &[u8]| hash(&run[end - self.table.record..end]);
            for (sum, run) in sums.iter_mut().zip(self.later) {
                *sum = sum.wrapping_add(record(run)).wrapping_sub(record(self.first));
            }
            let hull = hulls.get(hulls.partition_point(|hull| hull.end <= end as u64));
            let is_cut =
                sums.iter().all(|&it| it == 0) && hull.is_none_or(|it| it.start >= end as u64);
            if is_cut || end == self.first.len() {
                buckets.push(std::mem::replace(&mut start, end)..end);
            }
        }
        buckets
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: Table = Table { record: 1, block: 6 };

    fn ambiguity(
        found: [u8; 6],
        extents: &[Range<u64>],
        hulls: &[Range<u64>],
    ) -> Option<Ambiguity> {
        let (first, later) = ([1, 2, 3, 4, 5, 6], [vec![2, 1, 3, 4, 6, 5]]);
        let claims = Claims {
            extents: extents.to_vec(),
            hulls: hulls.to_vec(),
            is_partitioned: true,
            ..Claims::default()
        };
        let placement = Placement { table: TABLE, first: &first, later: &later, initial: None };
        placement.ambiguity(&claims, |it| {
            first[it.clone()].iter().all(|x| found[it.clone()].contains(x))
        })
    }

    #[test]
    fn a_record_may_move_only_within_its_bucket() {
        let hulls = [0..1, 2..5];
        assert_eq!(ambiguity([2, 1, 6, 5, 4, 3], &[], &hulls), None);
        assert_eq!(ambiguity([1, 3, 2, 4, 5, 6], &[], &hulls), Some(Ambiguity::UnequalBuckets));
        assert_eq!(ambiguity([1, 2, 4, 3, 5, 6], &[], &[]), Some(Ambiguity::UnequalBuckets));
    }

    #[test]
    fn layouts_that_blocks_cannot_describe_are_named() {
        let found = [2, 1, 3, 4, 5, 6];
        assert_eq!(ambiguity(found, &[], &[0..5, 1..6]), Some(Ambiguity::InterleavedBuckets));
        assert_eq!(ambiguity(found, &[0..1, 1..3], &[]), Some(Ambiguity::SplitClaims));
    }

    #[test]
    fn vacant_slots_count_only_if_the_baseline_keeps_them() {
        const P: u8 = POISON;
        let (first, shifted) = ([1, 2, P, P, P, P], [P, 1, 2, P, P, P]);
        let changed = |later: [u8; 6], found: [u8; 6]| {
            let later = [later.to_vec()];
            Placement { table: TABLE, first: &first, later: &later, initial: None }
                .with_other_slots(&found)
        };
        assert_eq!(changed([2, 1, P, P, P, P], shifted), Some(vec![P, 2, 2, P, P, P]));
        assert_eq!(changed(first, [2, 1, P, P, P, P]), None);
        assert_eq!(changed([1, P, 2, P, P, P], shifted), None);
    }
}

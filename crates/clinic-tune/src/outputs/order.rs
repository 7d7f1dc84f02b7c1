//! Puts records into the order of their counterparts, so that the arrays can be compared in place.

use std::collections::VecDeque;

use clinic_launch::{DataType, Tolerance};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::matching::{self, Partners};
use super::records::{Block, Layout};
use super::{Table, hash};

/// About how many pairs of leftover records are tried in all, and the fewest tried for each.
const PAIRS_TO_TRY: usize = 1 << 20;
const FEWEST_TRIED: usize = 8;

/// `found`, with each record where `expected` has one that agrees, or else one that is most like it.
/// If the records agree in any order, they agree in this one.
pub(super) fn arrange(
    found: &[u8],
    expected: &[u8],
    element: &DataType,
    table: Table,
    tolerance: Tolerance,
) -> Vec<u8> {
    let (Table { record, block }, mut arranged) = (table, vec![0; found.len()]);
    let effort = PAIRS_TO_TRY / (found.len() / block).max(1);
    let (layout, is_exact) =
        (Layout::new(element, record, tolerance), tolerance.needs_equal_bytes(element));
    let blocks =
        found.par_chunks(block).zip(expected.par_chunks(block)).zip(arranged.par_chunks_mut(block));
    blocks.for_each(|((found, wanted), arranged)| {
        arranged.copy_from_slice(wanted);
        let mut open = if found == wanted {
            Default::default()
        } else {
            unequal_records([found, wanted], record)
        };
        if open[0].is_empty() {
            return;
        }
        // Within a tolerance, a record may have to give up its equal for one that is only near.
        if !is_exact {
            open = [(); 2].map(|()| Vec::from_iter(0..found.len() / record));
        }
        let [found, wanted] = [(found, &open[0]), (wanted, &open[1])].map(|(bytes, indices)| {
            Vec::from_iter(indices.iter().map(|&index| &bytes[index * record..][..record])).concat()
        });
        let (found, wanted) = (Block::new(&layout, &found), Block::new(&layout, &wanted));
        let mut partners =
            if is_exact { vec![None; found.len()] } else { matching::maximum(&found, &wanted) };
        pair_permutations(&found, &wanted, &mut partners);
        pair_leftovers(&found, &wanted, &mut partners, effort);
        for (from, to) in
            partners.into_iter().enumerate().filter_map(|(from, to)| Some((from, to?)))
        {
            arranged[open[1][to] * record..][..record].copy_from_slice(found.get(from).bytes);
        }
    });
    arranged
}

/// For each of two blocks, the indices of the records that are left once equal ones have paired off.
fn unequal_records(blocks: [&[u8]; 2], record: usize) -> [Vec<usize>; 2] {
    let moved = || {
        blocks[0]
            .chunks(record)
            .zip(blocks[1].chunks(record))
            .enumerate()
            .filter(|(_, (a, b))| a != b)
    };
    let mut records =
        Vec::from_iter(moved().flat_map(|(index, (a, b))| [(a, 0, index), (b, 1, index)]));
    records.par_sort_unstable();
    let mut left = [Vec::new(), Vec::new()];
    for equal in records.chunk_by(|a, b| a.0 == b.0) {
        let (first, second) = equal.split_at(equal.partition_point(|it| it.1 == 0));
        let paired = first.len().min(second.len());
        first[paired..]
            .iter()
            .chain(&second[paired..])
            .for_each(|&(_, side, index)| left[side].push(index));
    }
    left
}

/// The records of `wanted` that have no partner yet.
fn unmet(wanted: &Block, partners: &Partners) -> Vec<usize> {
    let mut is_met = vec![false; wanted.len()];
    partners.iter().flatten().for_each(|&to| is_met[to] = true);
    (0..wanted.len()).filter(|&to| !is_met[to]).collect()
}

/// Pairs records that hold the same numbers in other fields, so that a swap shows as one.
fn pair_permutations(found: &Block, wanted: &Block, partners: &mut Partners) {
    let numbers = |block: &Block, index| {
        let hashes = block.get(index).key.iter().map(|number| hash(&number.to_le_bytes()));
        hashes.fold(0, u64::wrapping_add)
    };
    let mut by_numbers = FxHashMap::<_, Vec<_>>::default();
    for to in unmet(wanted, partners) {
        by_numbers.entry(numbers(wanted, to)).or_default().push(to);
    }
    for (from, partner) in partners.iter_mut().enumerate().filter(|(_, it)| it.is_none()) {
        *partner = by_numbers.get_mut(&numbers(found, from)).and_then(Vec::pop);
    }
}

/// These records differ however they are paired. For a useful report, each gets the best of the next few.
fn pair_leftovers(found: &Block, wanted: &Block, partners: &mut Partners, effort: usize) {
    let mut spare =
        VecDeque::from(found.sorted((0..found.len()).filter(|&it| partners[it].is_none())));
    let unmet = wanted.sorted(unmet(wanted, partners).into_iter());
    let tried = (effort / unmet.len().max(1)).max(FEWEST_TRIED);
    for to in unmet {
        let differences = |&place: &usize| found.get(spare[place]).differences(wanted.get(to));
        let best = (0..spare.len().min(tried)).min_by_key(differences);
        if let Some(from) = best.and_then(|place| spare.remove(place)) {
            partners[from] = Some(to);
        }
    }
}

#[cfg(test)]
mod tests {
    use clinic_launch::Array;
    use clinic_sema::types::Scalar;

    use super::*;

    /// The indices of the first value that differs, and how many do. Sizes count floats.
    fn differing(
        found: &[f32],
        expected: &[f32],
        record: usize,
        block: usize,
    ) -> Option<(usize, usize)> {
        let array = |floats: &[f32]| Array {
            element: DataType::Vector(Scalar::Float, 1),
            bytes: floats.iter().flat_map(|float| float.to_le_bytes()).collect(),
        };
        let (expected, tolerance) =
            (array(expected), Tolerance { absolute: 0.11, ..Tolerance::EXACT });
        let bytes = arrange(
            &array(found).bytes,
            &expected.bytes,
            &expected.element,
            Table { record: 4 * record, block: 4 * block },
            tolerance,
        );
        let difference = Array { bytes, ..array(&[]) }.difference(&expected, tolerance)?;
        Some((difference.first.index, difference.count))
    }

    #[test]
    fn values_match_within_the_tolerance_and_only_once() {
        let expected = [1.0, 1.1, f32::NAN, -0.0, f32::NEG_INFINITY, -3.0];
        assert_eq!(
            differing(&[0.0, -f32::NAN, 1.2, -3.0, 1.1, f32::NEG_INFINITY], &expected, 1, 6),
            None
        );
        assert_eq!(differing(&[1.0, 1.0, 2.0], &[1.0, 2.0, 2.0], 1, 3).unwrap().1, 1);
        assert_eq!(differing(&[9.0, 3.0, 2.0], &[2.0, 1.0, 3.0], 1, 3), Some((1, 1)));
    }

    #[test]
    fn records_stay_whole_and_in_their_blocks() {
        let expected = [1.0, 2.0, 3.0, 4.0];
        assert_eq!(differing(&[3.0, 4.0, 1.0, 2.0], &expected, 2, 4), None);
        assert_eq!(differing(&[4.0, 3.0, 1.0, 2.0], &expected, 2, 4), Some((2, 2)));
        assert_eq!(differing(&[2.0, 1.0, 4.0, 3.0], &expected, 1, 2), None);
        assert_eq!(differing(&[1.0, 3.0, 2.0, 4.0], &expected, 1, 2), Some((1, 2)));
    }

    #[test]
    fn shuffled_records_with_noise_are_found_again() {
        let mut random = fastrand::Rng::with_seed(1);
        let expected = Vec::from_iter((0..500).map(|n| [(n % 7) as f32, n as f32]));
        let mut found = expected.clone();
        found.as_flattened_mut().iter_mut().for_each(|value| *value += 0.1 * random.f32());
        random.shuffle(&mut found);
        assert_eq!(differing(found.as_flattened(), expected.as_flattened(), 2, 1000), None);
    }

    #[test]
    fn thousands_of_records_that_nearly_tie_are_paired() {
        let mut random = fastrand::Rng::with_seed(2);
        // All tie in the first value. Each has few near it in the others, and then many.
        for spread in [1000.0, 10.0] {
            let record = |_| [0.05, spread, spread].map(|most| most * random.f32());
            let expected = Vec::from_iter((0..20_000).map(record));
            let mut found = expected.clone();
            found.as_flattened_mut().iter_mut().for_each(|it| *it += 0.2 * random.f32() - 0.1);
            random.shuffle(&mut found);
            assert_eq!(differing(found.as_flattened(), expected.as_flattened(), 3, 60_000), None);
            found[7][2] = -1.0;
            assert!(differing(found.as_flattened(), expected.as_flattened(), 3, 60_000).is_some());
        }
    }

    /// Tries every order.
    fn can_agree(found: &[[f32; 2]], expected: &[[f32; 2]]) -> bool {
        let Some((first, rest)) = expected.split_first() else { return true };
        (0..found.len()).any(|index| {
            (0..2).all(|field| (found[index][field] - first[field]).abs() <= 0.11)
                && can_agree(&[&found[..index], &found[index + 1..]].concat(), rest)
        })
    }

    #[test]
    fn records_agree_exactly_if_some_order_does() {
        let (mut random, mut agreements) = (fastrand::Rng::with_seed(3), 0);
        for _ in 0..2000 {
            let [found, expected] = [(); 2]
                .map(|()| [(); 7].map(|()| [(); 2].map(|()| 0.1 * f32::from(random.u8(0..4)))));
            let agrees = differing(found.as_flattened(), expected.as_flattened(), 2, 14).is_none();
            assert_eq!(agrees, can_agree(&found, &expected), "{found:?} {expected:?}");
            agreements += usize::from(agrees);
        }
        assert!((200..1800).contains(&agreements), "{agreements}");
    }
}

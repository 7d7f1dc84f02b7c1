//! Buffers whose records lie in any order: finding the sizes of a record and a block, and telling what
//! a run wrote from what was there.

use std::hash::BuildHasher;
use std::ops::Range;

use clinic_launch::is_all;
use clinic_profile::Claims;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use serde::Serialize;

/// What a table holds before a run, in place of its stale bytes. As a float of any width it is so large
/// that no tolerance takes it for a result.
pub const POISON: u8 = 0xf5;
/// A block that is full drops whichever records come last. A table is made so that this is rare: it
/// is believed of at most so many blocks, and of one in so many.
const MOST_OVERFLOWS: usize = 32;
const RARITY: usize = 1000;
/// If records have moved in so many blocks and never left one, the blocks are real.
const TELLING_BLOCKS: usize = 64;

/// In bytes. A record may lie anywhere in its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Table {
    pub record: usize,
    pub block: usize,
}

/// The results of two runs.
type Pair<'a> = [&'a [u8]; 2];

fn divisors(number: usize) -> Vec<usize> {
    let small = (1..=number.isqrt()).filter(|&it| number.is_multiple_of(it));
    let mut all = Vec::from_iter(small.flat_map(|it| [it, number / it]));
    all.sort_unstable();
    all.dedup();
    all
}

/// The sizes from `least` on that are multiples of it, and divide `most`.
fn sizes_between(least: usize, most: usize) -> impl Iterator<Item = usize> {
    divisors(most / least).into_iter().map(move |factor| factor * least)
}

/// Whether no range crosses a multiple of `size`.
pub(crate) fn keeps_whole(size: usize, ranges: &[Range<u64>]) -> bool {
    ranges.iter().all(|bytes| bytes.start / size as u64 == (bytes.end - 1) / size as u64)
}

/// Sums of these tell whether two stretches hold the same records.
pub(crate) fn hash(record: &[u8]) -> u64 {
    let hash = FxBuildHasher.hash_one(record);
    (hash ^ hash >> 29).wrapping_mul(hash.rotate_left(32) | 1)
}

impl Table {
    /// The strictest table by which each pair of runs of one kernel agrees: the smallest block, and in it
    /// the largest record. Where the kernel's own `claims` show a smaller record or a larger block than
    /// so few runs have, those count.
    pub(crate) fn infer(pairs: &[Pair], element: usize, claims: Option<&Claims>) -> Option<Self> {
        let size = pairs.first()?[0].len();
        let fits = |table: Self| pairs.iter().all(|&pair| table.few_unequal_blocks(pair).is_some());
        let mut blocks = sizes_between(element, size).skip(1);
        let table = blocks.find_map(|block| {
            let mut table = Some(Self { record: element, block }).filter(|&it| fits(it))?;
            // Each divisor of a record that fits does so too, so it grows by one prime at a time.
            for factor in
                divisors(block / element).into_iter().filter(|&it| divisors(it).len() == 2)
            {
                while let record = table.record * factor
                    && record < block
                    && block.is_multiple_of(record)
                    && fits(Self { record, block })
                {
                    table.record = record;
                }
            }
            pairs.iter().all(|&pair| table.overflows(pair).is_some()).then_some(table)
        })?;
        Some(claims.map_or(table, |claims| table.loosened(claims, pairs, element)))
    }

    fn loosened(
        self,
        Claims { extents, hulls, .. }: &Claims,
        pairs: &[Pair],
        element: usize,
    ) -> Self {
        let record = sizes_between(element, self.record).find(|&it| keeps_whole(it, extents));
        let size = pairs[0][0].len();
        let block = match hulls.len() {
            // Several narrow counters may share a word, so a hull can span blocks.
            _ if self.is_shown_by(pairs) => None,
            1 => Some(size),
            _ => sizes_between(self.block, size).find(|&it| keeps_whole(it, hulls)),
        };
        Self { record: record.unwrap_or(self.record), block: block.unwrap_or(self.block) }
    }

    /// Whether records have moved in so many blocks that chance cannot have kept them there.
    pub(crate) fn is_shown_by(self, pairs: &[Pair]) -> bool {
        let blocks = pairs.iter().flat_map(|[a, b]| a.chunks(self.block).zip(b.chunks(self.block)));
        blocks.filter(|(a, b)| a != b).nth(TELLING_BLOCKS).is_some()
    }

    /// False only if some block has other records in the two. It compares sums of hashes.
    pub(super) fn may_hold_the_same(self, found: &[u8], expected: &[u8]) -> bool {
        found
            .par_chunks(self.block)
            .zip(expected.par_chunks(self.block))
            .all(|(a, b)| self.has_same_records([a, b]))
    }

    fn has_same_records(self, [a, b]: Pair) -> bool {
        let of_stretch = |(a, b): (&[u8], &[u8])| {
            let records = a.chunks(self.record).zip(b.chunks(self.record)).take(if a == b {
                0
            } else {
                usize::MAX
            });
            records.fold(0u64, |sum, (a, b)| sum.wrapping_add(hash(a)).wrapping_sub(hash(b)))
        };
        let stretch = 4096_usize.next_multiple_of(self.record);
        match a.len() <= 16 * stretch {
            true => of_stretch((a, b)) == 0,
            false => {
                a.par_chunks(stretch)
                    .zip(b.par_chunks(stretch))
                    .map(of_stretch)
                    .reduce(|| 0, u64::wrapping_add)
                    == 0
            }
        }
    }

    /// The indices of the blocks with other records, if overflows could explain so many.
    fn few_unequal_blocks(self, [a, b]: Pair) -> Option<Vec<usize>> {
        let most = MOST_OVERFLOWS.min(a.len() / self.block / RARITY);
        let blocks = a.par_chunks(self.block).zip(b.par_chunks(self.block)).enumerate();
        let unequal =
            blocks.filter(|&(_, (a, b))| !self.has_same_records([a, b])).map(|(index, _)| index);
        Some(unequal.take_any(most + 1).collect::<Vec<_>>()).filter(|unequal| unequal.len() <= most)
    }

    /// The same, if they are full in both runs on a poisoned table, and hardly any other block is.
    fn overflows(self, pair: Pair) -> Option<Vec<usize>> {
        let is_full =
            |block: &[u8]| block.chunks(self.record).all(|record| !is_all(record, POISON));
        let unequal = self.few_unequal_blocks(pair)?;
        let are_full = unequal
            .iter()
            .all(|index| pair.iter().all(|run| is_full(&run[index * self.block..][..self.block])));
        let are_rare = || {
            RARITY * pair[0].par_chunks(self.block).filter(|it| is_full(it)).count()
                <= pair[0].len() / self.block
        };
        (unequal.is_empty() || (are_full && are_rare())).then_some(unequal)
    }

    /// Makes the blocks that have overflowed equal to those expected, and says how many they were.
    pub(crate) fn excuse_overflows(self, found: &mut [u8], expected: &[u8]) -> usize {
        let overflows = self.overflows([found, expected]).unwrap_or_default();
        for bytes in overflows.iter().map(|index| index * self.block..(index + 1) * self.block) {
            found[bytes.clone()].copy_from_slice(&expected[bytes]);
        }
        overflows.len()
    }

    /// Makes `result`, which began as `initial`, look as if it had begun poisoned. `poisoned` is such a
    /// run of the same kernel, and shows which places hold records and which of their bytes are written.
    pub(crate) fn poison_stale_bytes(self, result: &mut [u8], initial: &[u8], poisoned: &[u8]) {
        let union = |mut all: Vec<u8>, record: &[u8]| {
            all.iter_mut().zip(record).for_each(|(all, byte)| *all |= byte ^ POISON);
            all
        };
        let columns = poisoned.par_chunks(self.record).fold(|| vec![0; self.record], union);
        let columns = columns
            .reduce(|| vec![0; self.record], |a, b| a.iter().zip(b).map(|(a, b)| a | b).collect());
        let records = result.par_chunks_mut(self.record).zip(initial.par_chunks(self.record));
        records.zip(poisoned.par_chunks(self.record)).for_each(|((result, initial), poisoned)| {
            let is_empty = is_all(poisoned, POISON);
            for ((byte, initial), column) in result.iter_mut().zip(initial).zip(&columns) {
                *byte = if byte == initial && (is_empty || *column == 0) { POISON } else { *byte };
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows of 12 slots of 20 bytes, of which the last 4 are never written.
    fn run(seed: u64, rows: usize, records: usize) -> Vec<u8> {
        let mut order = Vec::from_iter(0..records as u64);
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        let (mut table, mut filled) = (vec![POISON; rows * 240], vec![0; rows]);
        for mut random in order.into_iter().map(fastrand::Rng::with_seed) {
            let row = random.usize(..rows);
            if filled[row] < 12 {
                random.fill(&mut table[row * 240 + filled[row] * 20..][..16]);
                filled[row] += 1;
            }
        }
        table
    }

    const TABLE: Table = Table { record: 20, block: 240 };

    #[test]
    fn the_record_and_the_block_are_found_from_two_runs() {
        for element in [1, 4] {
            assert_eq!(
                Table::infer(&[[&run(1, 900, 2700), &run(2, 900, 2700)]], element, None),
                Some(TABLE)
            );
        }
    }

    #[test]
    fn other_values_are_no_other_order() {
        let (first, mut second) = (run(1, 4096, 8192), run(2, 4096, 8192));
        second[1000] ^= 1;
        assert_eq!(Table::infer(&[[&first, &second]], 1, None), None);
    }

    #[test]
    fn a_rare_overflow_is_excused_and_a_common_one_is_not() {
        let (first, mut second) = (run(1, 40_000, 140_000), run(2, 40_000, 140_000));
        assert_eq!(Table::infer(&[[&first, &second]], 4, None), Some(TABLE));
        assert!(TABLE.excuse_overflows(&mut second, &first) > 0);
        assert!(TABLE.may_hold_the_same(&second, &first));
        assert_eq!(TABLE.excuse_overflows(&mut run(2, 2000, 20_000), &run(1, 2000, 20_000)), 0);
    }

    #[test]
    fn claims_loosen_what_one_swap_shows() {
        let first = Vec::from_iter(0..64);
        let second = [&first[16..32], &first[..16], &first[32..]].concat();
        let pairs = [[&first[..], &second]];
        assert_eq!(Table::infer(&pairs, 4, None), Some(Table { record: 16, block: 32 }));
        let claims = Claims {
            extents: vec![0..8, 24..32],
            hulls: std::iter::once(0..32).collect(),
            ..Claims::default()
        };
        assert_eq!(Table::infer(&pairs, 4, Some(&claims)), Some(Table { record: 8, block: 64 }));
    }
}

//! A difference in terms of records and their words, and the swaps of words that would explain it.

use std::ops::Range;

use clinic_launch::{DataType, Difference, Tolerance};
use rayon::prelude::*;
use serde::Serialize;

const WORD: usize = 4;
/// Without records, words may be swapped within so many neighbouring elements.
const PERIODS: [usize; 8] = [1, 2, 3, 4, 8, 16, 32, 64];
/// Swaps are looked for in records of up to so many bytes, by so many examples.
const LARGEST_RECORD: usize = 512;
const EXAMPLES: usize = 256;

/// Sizes and offsets are in bytes.
#[derive(Clone, Debug, Serialize)]
pub struct ByRecord {
    pub size: usize,
    /// How many records differ, of `total`.
    pub count: usize,
    pub total: usize,
    /// The first byte that differs, in the buffer, and the aligned word around it as found and as expected.
    pub offset: usize,
    pub words: [u32; 2],
    /// The elements are single bytes.
    pub is_of_bytes: bool,
    /// Exchanging these parts would make each record that differs equal.
    pub swaps: Vec<[Range<usize>; 2]>,
}

type Pair<'a> = (&'a [u8], &'a [u8]);

impl ByRecord {
    /// The records are in the same order in both.
    pub(super) fn new(
        element: &DataType,
        record: Option<usize>,
        [found, expected]: [&[u8]; 2],
        difference: &Difference,
        tolerance: Tolerance,
    ) -> Self {
        let (each, is_exact) = (element.size(), tolerance.needs_equal_bytes(element));
        let start = difference.first.index * each;
        let offset = (start..start + each).find(|&at| found[at] != expected[at]).unwrap_or(start);
        let mut scalar = 0;
        element.visit_all(each, &mut |_, it| scalar = scalar.max(it.size() as usize));
        let differs =
            |&(a, b): &Pair| a != b && (is_exact || element.difference(a, b, tolerance).is_some());
        let swaps_in = |size: usize| {
            let pairs =
                found.chunks_exact(size).zip(expected.chunks_exact(size)).skip(offset / size);
            let examples = Vec::from_iter(pairs.filter(differs).take(EXAMPLES));
            let swaps = swaps(&examples, scalar).filter(|_| found.len().is_multiple_of(size))?;
            let all = found.par_chunks(size).zip(expected.par_chunks(size)).filter(differs);
            all.all(|pair| is_explained(pair, &swaps)).then_some((size, swaps))
        };
        let sizes = record.map_or_else(|| PERIODS.map(|it| it * each).to_vec(), |it| vec![it]);
        let (size, swaps) =
            (sizes.into_iter().filter(|&it| it <= LARGEST_RECORD).find_map(swaps_in))
                .unwrap_or((record.unwrap_or(WORD.next_multiple_of(each)), Vec::new()));
        let word = |bytes: &[u8]| {
            let start = offset - offset % size % WORD;
            bytes[start..]
                .iter()
                .take(WORD.min(size - start % size))
                .rev()
                .fold(0, |word, &byte| word << 8 | u32::from(byte))
        };
        Self {
            size,
            count: found.par_chunks(size).zip(expected.par_chunks(size)).filter(differs).count(),
            total: found.len().div_ceil(size),
            offset,
            words: [word(found), word(expected)],
            is_of_bytes: each == 1,
            swaps,
        }
    }
}

fn is_swap((found, expected): Pair, [a, b]: &[Range<usize>; 2]) -> bool {
    found[a.clone()] == expected[b.clone()] && found[b.clone()] == expected[a.clone()]
}

fn is_in(swaps: &[[Range<usize>; 2]], column: usize) -> bool {
    swaps.as_flattened().iter().any(|part| part.contains(&column))
}

fn is_explained(pair @ (found, expected): Pair, swaps: &[[Range<usize>; 2]]) -> bool {
    swaps.iter().all(|swap| is_swap(pair, swap))
        && (0..found.len()).all(|at| found[at] == expected[at] || is_in(swaps, at))
}

/// A shift of the record's fields leaves a word at any offset, but an aligned one is likelier.
fn swaps(examples: &[Pair], scalar: usize) -> Option<Vec<[Range<usize>; 2]>> {
    let (size, mut swaps) = (examples.first()?.0.len(), Vec::new());
    for column in (0..size).filter(|&at| examples.iter().any(|(a, b)| a[at] != b[at])) {
        if is_in(&swaps, column) {
            continue;
        }
        let widths = if scalar == 1 { [WORD, 2, 1] } else { [scalar, WORD.min(scalar), 2] };
        let candidates = widths.into_iter().flat_map(|width| {
            let starts =
                (0..width).filter_map(move |shift| column.checked_sub((column + shift) % width));
            starts.flat_map(move |start| {
                (start + width..(size + 1).saturating_sub(width))
                    .map(move |other| [start..start + width, other..other + width])
            })
        });
        let is_new =
            |swap: &[Range<usize>; 2]| swap.iter().cloned().flatten().all(|at| !is_in(&swaps, at));
        let found = candidates
            .into_iter()
            .find(|swap| examples.iter().all(|&pair| is_swap(pair, swap)) && is_new(swap))?;
        swaps.push(found);
    }
    Some(swaps)
}

#[cfg(test)]
mod tests {
    use clinic_sema::types::Scalar;

    use super::*;

    fn explain(
        scalar: Scalar,
        record: Option<usize>,
        change: impl Fn(usize, &mut [u8]),
    ) -> ByRecord {
        let (element, mut expected) = (DataType::Vector(scalar, 1), vec![0; 32 * 1000]);
        fastrand::Rng::with_seed(1).fill(&mut expected);
        let mut found = expected.clone();
        found.chunks_mut(32).enumerate().for_each(|(index, record)| change(index, record));
        let difference = element.difference(&found, &expected, Tolerance::EXACT).unwrap();
        ByRecord::new(&element, record, [&found, &expected], &difference, Tolerance::EXACT)
    }

    #[test]
    fn swapped_words_are_found_at_any_offset() {
        let unaligned = explain(Scalar::Char, Some(32), |_, record| record[18..26].rotate_left(4));
        assert_eq!((unaligned.count, unaligned.swaps), (1000, vec![[18..22, 22..26]]));
        let in_order = explain(Scalar::UInt, None, |_, record| record[16..24].rotate_left(4));
        assert_eq!(in_order.swaps.len(), 1);
        assert_eq!(in_order.swaps[0].clone().map(|it| it.start % 8), [0, 4]);
    }

    #[test]
    fn a_swap_must_explain_every_record() {
        let found = explain(Scalar::UInt, Some(32), |index, record| {
            record[..8].rotate_left(4);
            record[31] ^= u8::from(index == 999);
        });
        assert!(found.swaps.is_empty());
    }
}

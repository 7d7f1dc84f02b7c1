//! Puts records into the order of their counterparts, so that the arrays can be compared in place.

use std::collections::VecDeque;

use clinic_launch::{Array, Number, Tolerance};

/// About how many pairs of leftover records are tried in all, and the fewest tried for each.
const PAIRS_TO_TRY: usize = 1 << 20;
const FEWEST_TRIED: usize = 8;

/// `found`, with each record where `expected` has one that agrees, or else one that is most like it.
pub(super) fn arrange(
    found: &[u8],
    expected: &Array,
    (record, block): (usize, usize),
    tolerance: Tolerance,
) -> Vec<u8> {
    let mut arranged = found.to_vec();
    let effort = PAIRS_TO_TRY / (found.len() / block).max(1);
    for (found, wanted) in arranged.chunks_mut(block).zip(expected.bytes.chunks(block)) {
        if sorted(found, record) == sorted(wanted, record) {
            found.copy_from_slice(wanted);
            continue;
        }
        let records = |bytes: &[u8]| {
            Records::new(Array { element: expected.element.clone(), bytes: bytes.to_vec() }, record)
        };
        let (own, wanted) = (records(found), records(wanted));
        for (from, to) in pair(&own, &wanted, tolerance, effort) {
            found[to * record..][..record].copy_from_slice(own.bytes(from));
        }
    }
    arranged
}

fn sorted(bytes: &[u8], record: usize) -> Vec<&[u8]> {
    let mut records = Vec::from_iter(bytes.chunks(record));
    records.sort_unstable();
    records
}

/// Walks both in sorted order. A tolerance can upset that order, and a wrong record has no place in
/// it, so what is left over gets the best of the next few.
fn pair(
    found: &Records,
    wanted: &Records,
    tolerance: Tolerance,
    effort: usize,
) -> Vec<(usize, usize)> {
    let differences = |from: usize, to: usize| match found.key(from) == wanted.key(to) {
        true => 0,
        false => {
            found.array(from).difference(&wanted.array(to), tolerance).map_or(0, |it| it.count)
        }
    };
    let (mut pairs, mut spare, mut unmet) = (Vec::new(), VecDeque::new(), Vec::new());
    let mut offered = found.in_order().into_iter().peekable();
    for to in wanted.in_order() {
        let is_passed =
            |&from: &usize| found.key(from) < wanted.key(to) && differences(from, to) > 0;
        spare.extend(std::iter::from_fn(|| offered.next_if(is_passed)));
        match offered.next_if(|&from| differences(from, to) == 0) {
            Some(from) => pairs.push((from, to)),
            None => unmet.push(to),
        }
    }
    spare.extend(offered);

    let tried = (effort / unmet.len().max(1)).max(FEWEST_TRIED);
    for to in unmet {
        let best = (0..spare.len().min(tried)).min_by_key(|&place| differences(spare[place], to));
        pairs.extend(best.and_then(|place| spare.remove(place)).map(|from| (from, to)));
    }
    pairs
}

struct Records {
    all: Array,
    /// In bytes.
    size: usize,
    /// Each record's numbers as integers in the same order. Its floats come last, as they may vary.
    keys: Vec<i128>,
    key_length: usize,
}

impl Records {
    fn new(all: Array, size: usize) -> Self {
        let mut numbers = all.numbers();
        let key_length = (numbers.len() / (all.bytes.len() / size)).max(1);
        for record in numbers.chunks_mut(key_length) {
            record.sort_by_key(|number| matches!(number, Number::Float(_)));
        }
        let rank = |number| match number {
            Number::Integer(integer) => integer,
            Number::Float(float) if float.is_nan() => i128::MAX,
            Number::Float(float) => i128::from(float.abs().to_bits()) * float.signum() as i128,
        };
        Self { all, size, keys: numbers.into_iter().map(rank).collect(), key_length }
    }

    fn in_order(&self) -> Vec<usize> {
        let mut indices = Vec::from_iter(0..self.keys.len() / self.key_length);
        indices.sort_unstable_by_key(|&index| self.key(index));
        indices
    }

    fn key(&self, index: usize) -> &[i128] {
        &self.keys[index * self.key_length..][..self.key_length]
    }

    fn bytes(&self, index: usize) -> &[u8] {
        &self.all.bytes[index * self.size..][..self.size]
    }

    fn array(&self, index: usize) -> Array {
        Array { element: self.all.element.clone(), bytes: self.bytes(index).to_vec() }
    }
}

#[cfg(test)]
mod tests {
    use clinic_launch::DataType;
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
        let bytes = arrange(&array(found).bytes, &expected, (4 * record, 4 * block), tolerance);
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
}

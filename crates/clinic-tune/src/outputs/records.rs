//! A block of records, each a row of numbers that can be ordered and compared within a tolerance.

use clinic_launch::{DataType, Number, Tolerance};
use clinic_sema::types::Scalar;

/// The numbers of one record, and when two of them agree.
pub(super) struct Layout {
    /// In bytes.
    size: usize,
    /// Each with its offset. Floats come last, since they may vary and so upset an order.
    fields: Vec<(usize, Scalar)>,
    tolerance: Tolerance,
}

impl Layout {
    pub(super) fn new(element: &DataType, size: usize, tolerance: Tolerance) -> Self {
        let mut fields = Vec::new();
        element.visit_all(size, &mut |offset, scalar| fields.push((offset, scalar)));
        fields.sort_by_key(|(_, scalar)| scalar.is_float());
        Self { size, fields, tolerance }
    }
}

pub(super) struct Block<'a> {
    layout: &'a Layout,
    bytes: &'a [u8],
    /// For each field of each record, an integer that is ordered as the numbers are.
    keys: Vec<i128>,
}

#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    layout: &'a Layout,
    pub(super) bytes: &'a [u8],
    pub(super) key: &'a [i128],
}

impl<'a> Block<'a> {
    pub(super) fn new(layout: &'a Layout, bytes: &'a [u8]) -> Self {
        let key = |number| match number {
            Number::Integer(integer) => integer,
            Number::Float(float) if float.is_nan() => i128::MAX,
            Number::Float(float) => i128::from(float.abs().to_bits()) * float.signum() as i128,
        };
        let keys = bytes.chunks(layout.size).flat_map(|record| {
            layout.fields.iter().map(move |&(at, scalar)| key(Number::read(scalar, &record[at..])))
        });
        Self { layout, bytes, keys: keys.collect() }
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len() / self.layout.size
    }

    pub(super) fn get(&self, index: usize) -> Record<'_> {
        let (layout, fields) = (self.layout, self.layout.fields.len());
        let bytes = &self.bytes[index * layout.size..][..layout.size];
        Record { layout, bytes, key: &self.keys[index * fields..][..fields] }
    }

    /// These indices, in the order of their records' keys.
    pub(super) fn sorted(&self, indices: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut indices = Vec::from_iter(indices);
        indices.sort_unstable_by_key(|&index| self.get(index).key);
        indices
    }
}

impl Record<'_> {
    pub(super) fn agrees_in(self, field: usize, expected: Record) -> bool {
        let (at, scalar) = self.layout.fields[field];
        self.key[field] == expected.key[field]
            || self.layout.tolerance.accepts(scalar, &self.bytes[at..], &expected.bytes[at..])
    }

    pub(super) fn agrees_with(self, expected: Record) -> bool {
        (0..self.key.len()).all(|field| self.agrees_in(field, expected))
    }

    pub(super) fn differences(self, expected: Record) -> usize {
        (0..self.key.len()).filter(|&field| !self.agrees_in(field, expected)).count()
    }
}

//! The lines that wrote where two versions differ.

use std::ops::Range;

use clinic_profile::{Store, Stores};

use crate::Discrepancy;
use crate::runner::Traced;

/// With more candidates, none is named.
const MOST_LINES: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Writers {
    /// By version.
    pub lines: [Vec<Store>; 2],
    /// Some store to the buffer is of a word or more.
    pub has_wide_stores: bool,
}

impl Writers {
    pub(super) fn of(discrepancy: &Discrepancy, traced: [&Traced; 2]) -> Self {
        let stores = traced.map(|it| it.stores.get(&discrepancy.buffer));
        let mut examples =
            stores.iter().flatten().flat_map(|it| &it.by_line).flat_map(|it| &it.bytes);
        Self {
            lines: stores
                .map(|stores| stores.and_then(|it| lines(discrepancy, it)).unwrap_or_default()),
            has_wide_stores: examples.any(|bytes| bytes.end - bytes.start >= 4),
        }
    }
}

/// The trace is a sample, and in another order. So short of a store to the very byte, this takes those
/// to the same part of another record.
fn lines(discrepancy: &Discrepancy, stores: &Stores) -> Option<Vec<Store>> {
    let by_record = discrepancy.by_record.as_ref()?;
    let (size, offset) = (by_record.size as u64, by_record.offset as u64);
    let swapped = by_record.swaps.as_flattened().iter().map(|part| part.start as u64);
    let columns = Vec::from_iter(swapped.chain([offset % size]));
    let those = |is_hit: &dyn Fn(&Range<u64>) -> bool| {
        let found =
            Vec::from_iter(stores.by_line.iter().filter(|it| it.bytes.iter().any(is_hit)).cloned());
        Some(found).filter(|found| !found.is_empty())
    };
    let is_exact = !discrepancy.is_order_ignored && by_record.swaps.is_empty();
    let exact = those(&|bytes| is_exact && bytes.contains(&offset));
    let alike = || {
        those(&|bytes| {
            columns
                .iter()
                .any(|column| (column + size - bytes.start % size) % size < bytes.end - bytes.start)
        })
    };
    exact.or_else(alike).filter(|found| found.len() <= MOST_LINES)
}

//! The contents of private variables, by the offsets at which they were written.

use std::collections::BTreeMap;

use clinic_sema::Id;
use clinic_sema::tree::Variable;
use rustc_hash::FxHashMap;

use super::value::{Certainty, Lanes, Mask};

#[derive(Clone)]
pub(super) struct Cell {
    pub(super) size: i64,
    pub(super) lanes: Lanes,
    /// The step at which it was written.
    pub(super) time: u64,
}

#[derive(Default)]
pub(super) struct Private(FxHashMap<Id<Variable>, BTreeMap<i64, Cell>>);

impl Private {
    /// The cells that have a part in these bytes, with their offsets.
    pub(super) fn overlapping(
        &self,
        object: Id<Variable>,
        offset: i64,
        size: i64,
    ) -> impl Iterator<Item = (i64, &Cell)> {
        let cells = self.0.get(&object).into_iter();
        let before_end = cells.flat_map(move |cells| cells.range(..offset.saturating_add(size)));
        let cells = before_end.rev().map(|(&start, cell)| (start, cell));
        cells.take_while(move |(start, cell)| start.saturating_add(cell.size) > offset)
    }

    /// Replaces the cells that begin within the new one.
    pub(super) fn write(&mut self, object: Id<Variable>, offset: i64, cell: Cell) {
        let (cells, end) = (self.0.entry(object).or_default(), offset.saturating_add(cell.size));
        while let Some((&start, _)) = cells.range(offset..end).next() {
            cells.remove(&start);
        }
        cells.insert(offset, cell);
    }

    pub(super) fn forget(&mut self, object: Id<Variable>) {
        self.0.remove(&object);
    }

    /// Makes inputs of the values that were written after `time`, and that all lanes share.
    pub(super) fn generalise_since(&mut self, time: u64) {
        for cell in self.0.values_mut().flat_map(BTreeMap::values_mut).filter(|it| it.time > time) {
            if let Lanes::Same(value) = &mut cell.lanes {
                *value = value.at_best(Certainty::Symbolic);
            }
        }
    }

    /// For a loop that began at `time` and is cut short: what it wrote would have changed further.
    pub(super) fn doubt_since(&mut self, time: u64, all: Mask) {
        for cell in self.0.values_mut().flat_map(BTreeMap::values_mut) {
            if cell.time > time {
                cell.lanes = cell.lanes.map(all, |value| value.at_best(Certainty::Guessed));
            }
        }
    }
}

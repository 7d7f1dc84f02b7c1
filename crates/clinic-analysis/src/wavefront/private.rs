//! The contents of private variables, by the offsets at which they were written.

use clinic_sema::Id;
use clinic_sema::tree::Variable;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lanes::Lanes;
use super::value::{Certainty, Mask};

#[derive(Clone)]
pub(super) struct Cell {
    pub(super) size: i64,
    pub(super) lanes: Lanes,
    /// The step at which it was written.
    pub(super) time: u64,
}

/// In the order of their offsets.
type Cells = SmallVec<[(i64, Cell); 1]>;

#[derive(Default)]
pub(super) struct Private(FxHashMap<Id<Variable>, Cells>);

impl Private {
    /// The cells that have a part in these bytes, with their offsets.
    #[inline]
    pub(super) fn overlapping(
        &self,
        object: Id<Variable>,
        offset: i64,
        size: i64,
    ) -> impl Iterator<Item = (i64, &Cell)> {
        let cells = self.0.get(&object).map_or(&[][..], Cells::as_slice);
        let before_end = cells.partition_point(|it| it.0 < offset.saturating_add(size));
        let cells = cells[..before_end].iter().rev().map(|(start, cell)| (*start, cell));
        cells.take_while(move |(start, cell)| start.saturating_add(cell.size) > offset)
    }

    /// The content of the last such cell, if it has just these bytes.
    #[inline]
    pub(super) fn exactly(&self, object: Id<Variable>, offset: i64, size: i64) -> Option<&Lanes> {
        let cells = self.0.get(&object)?;
        let (start, cell) =
            cells[..cells.partition_point(|it| it.0 < offset.saturating_add(size))].last()?;
        (*start == offset && cell.size == size).then_some(&cell.lanes)
    }

    /// Replaces the cells that begin within the new one.
    #[inline]
    pub(super) fn write(&mut self, object: Id<Variable>, offset: i64, cell: Cell) {
        let (cells, end) = (self.0.entry(object).or_default(), offset.saturating_add(cell.size));
        let first = cells.partition_point(|it| it.0 < offset);
        match cells[first..].iter().take_while(|it| it.0 == offset || it.0 < end).count() {
            0 => cells.insert(first, (offset, cell)),
            1 => cells[first] = (offset, cell),
            count => {
                cells[first] = (offset, cell);
                cells.drain(first + 1..first + count);
            }
        }
    }

    fn written_since(&mut self, time: u64) -> impl Iterator<Item = &mut Cell> {
        self.0.values_mut().flatten().map(|(_, cell)| cell).filter(move |cell| cell.time > time)
    }

    pub(super) fn forget(&mut self, object: Id<Variable>) {
        self.0.remove(&object);
    }

    /// Marks as symbolic the values that were written after `time`, and that all lanes share.
    pub(super) fn generalise_since(&mut self, time: u64) {
        for cell in self.written_since(time) {
            if let Lanes::Same(value) = &mut cell.lanes {
                *value = value.at_best(Certainty::Symbolic);
            }
        }
    }

    /// For a loop that began at `time` and is cut short: what it wrote would have changed further.
    pub(super) fn doubt_since(&mut self, time: u64, all: Mask) {
        for cell in self.written_since(time) {
            cell.lanes = cell.lanes.at_best(all, Certainty::Guessed);
        }
    }
}

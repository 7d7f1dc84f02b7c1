//! Sets of bytes: a run of them, or the rows of a rectangle or a box.

use std::ops::Range;

/// Never empty. Its rows are in ascending order and do not overlap, as OpenCL requires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Region {
    start: usize,
    /// The bytes of a row, the rows of a slice, and the slices.
    size: [usize; 3],
    /// The bytes from one row to the next, and from one slice to the next.
    pitches: [usize; 2],
}

impl Region {
    pub(super) fn linear(bytes: Range<usize>) -> Option<Self> {
        Self::boxed(bytes.start, [0; 3], [bytes.len(), 1, 1], [0; 2])
    }

    pub(super) fn byte(address: usize) -> Self {
        Self { start: address, size: [1; 3], pitches: [usize::MAX; 2] }
    }

    /// As in OpenCL, a pitch of 0 means packed. `None` if it is empty or makes no sense.
    pub(super) fn boxed(
        base: usize,
        origin: [usize; 3],
        size: [usize; 3],
        pitches: [usize; 2],
    ) -> Option<Self> {
        let [mut width, mut rows, mut slices] = size;
        let row = if pitches[0] == 0 { width } else { pitches[0] };
        let slice = if pitches[1] == 0 { row.checked_mul(rows)? } else { pitches[1] };
        let offset = |[x, y, z]: [usize; 3]| {
            x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?)
        };
        let start = base.checked_add(offset(origin)?)?;
        let (last_row, last_slice) = (rows.checked_sub(1)?, slices.checked_sub(1)?);
        start.checked_add(offset([width, last_row, last_slice])?)?;
        if width == 0 || (rows > 1 && row < width) || (slices > 1 && slice < last_row * row + width)
        {
            return None;
        }
        if rows == 1 || row == width {
            (width, rows) = (width * rows, 1);
            if slice == width {
                (width, slices) = (width * slices, 1);
            }
        }
        let pitch = |count, pitch| if count == 1 { usize::MAX } else { pitch };
        let pitches = [pitch(rows, row), pitch(slices, slice)];
        Some(Self { start, size: [width, rows, slices], pitches })
    }

    /// From its first byte to its last.
    pub(super) fn span(self) -> Range<usize> {
        self.start..self.row(self.rows() - 1).end
    }

    /// Its first byte and its last.
    pub(super) fn ends(self) -> [Self; 2] {
        [self.start, self.span().end - 1].map(Self::byte)
    }

    pub(super) fn rows(self) -> usize {
        self.size[1] * self.size[2]
    }

    pub(super) fn row(self, index: usize) -> Range<usize> {
        let (row, slice) = (index % self.size[1], index / self.size[1]);
        let start = self.start + row * self.pitches[0] + slice * self.pitches[1];
        start..start + self.size[0]
    }

    /// What is left, from `address` on, of the first row that ends after it.
    fn row_from(self, address: usize) -> Option<Range<usize>> {
        let offset = address.saturating_sub(self.start);
        let (slice, within) = (offset / self.pitches[1], offset % self.pitches[1]);
        let row = (within / self.pitches[0]).min(self.size[1] - 1);
        let first = slice.checked_mul(self.size[1])? + row;
        let row = (first..self.rows()).map(|index| self.row(index)).find(|it| it.end > address)?;
        Some(row.start.max(address)..row.end)
    }

    /// The first run of bytes that both have.
    pub(super) fn shared(self, other: Self) -> Option<Range<usize>> {
        let mut address = self.start.max(other.start);
        if self.rows() == 1 && other.rows() == 1 {
            let end = (self.start + self.size[0]).min(other.start + other.size[0]);
            return (address < end).then_some(address..end);
        }
        loop {
            let (own, others) = (self.row_from(address)?, other.row_from(address)?);
            address = own.start.max(others.start);
            if address < own.end.min(others.end) {
                return Some(address..own.end.min(others.end));
            }
        }
    }

    /// True only if it has every byte of `other`, though not in every such case.
    pub(super) fn covers(self, other: Self) -> bool {
        self == other
            || self
                .row_from(other.start)
                .is_some_and(|row| row.start == other.start && other.span().end <= row.end)
    }
}

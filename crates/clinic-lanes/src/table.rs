//! A number for each work-item of a group, and a set of work-items.

use std::rc::Rc;

/// The largest group of any device that has lanes in lock-step.
const ITEMS: usize = 1024;

/// A number for each local id. Sums wrap around.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Table {
    Line {
        start: i64,
        step: i64,
    },
    /// Numbers that are not linear in the id. A linear table is always a `Line`, so that `==`
    /// compares values.
    Other(Rc<[i64]>),
}

/// A bit for each local id.
#[derive(Clone, Copy)]
pub(crate) struct Items([u64; ITEMS / 64]);

impl Table {
    fn of(numbers: Vec<i64>) -> Self {
        let line = Self::Line { start: numbers[0], step: numbers[1].wrapping_sub(numbers[0]) };
        let is_line = numbers.iter().enumerate().all(|(item, &number)| line.at(item) == number);
        if is_line { line } else { Self::Other(numbers.into()) }
    }

    pub(crate) fn at(&self, item: usize) -> i64 {
        match self {
            Self::Line { start, step } => start.wrapping_add(step.wrapping_mul(item as i64)),
            Self::Other(numbers) => numbers[item],
        }
    }

    pub(crate) fn step(&self) -> Option<i64> {
        if let Self::Line { step, .. } = *self { Some(step) } else { None }
    }

    /// `self + factor * other`
    pub(crate) fn plus(&self, factor: i64, other: &Self) -> Self {
        let add = |this: i64, that: i64| this.wrapping_add(factor.wrapping_mul(that));
        let at = |item| add(self.at(item), other.at(item));
        match self.step().zip(other.step()) {
            Some((this, that)) => Self::Line { start: at(0), step: add(this, that) },
            None => Self::of((0..ITEMS).map(at).collect()),
        }
    }

    pub(crate) fn zip(
        &self,
        other: &Self,
        combine: impl Fn(i64, i64) -> Option<i64>,
    ) -> Option<Self> {
        let at = |item| combine(self.at(item), other.at(item));
        Some(match self.step().zip(other.step()) {
            Some((0, 0)) => Self::Line { start: at(0)?, step: 0 },
            _ => Self::of((0..ITEMS).map(at).collect::<Option<_>>()?),
        })
    }
}

impl Items {
    pub(crate) const ALL: Self = Self([u64::MAX; _]);
    pub(crate) const NONE: Self = Self([0; _]);

    pub(crate) fn such_that(holds: impl Fn(usize) -> bool) -> Self {
        let word = |index| (0..64).map(|bit| u64::from(holds(64 * index + bit)) << bit).sum();
        Self(std::array::from_fn(word))
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = usize> {
        (0..ITEMS).filter(move |item| self.0[item / 64] >> (item % 64) & 1 == 1)
    }
}

//! The values of all the lanes at once.
//!
//! Lanes seldom differ in more than their numbers. Those are kept in a plain array, so that an
//! operation on all of them is a loop of vector instructions.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::WAVEFRONT;
use super::value::{Certainty, Mask, Value, lanes_in};

type Numbers = [i64; WAVEFRONT as usize];

/// Always the first form that fits. The lanes that were not active repeat the first that was.
#[derive(Clone)]
pub(super) enum Lanes {
    Same(Value),
    /// This value, with other numbers.
    Alike(Value, Rc<Row>),
    Each(Rc<[Value; WAVEFRONT as usize]>),
}

#[derive(Clone)]
pub(super) struct Row {
    active: Mask,
    numbers: Numbers,
}

impl Default for Lanes {
    fn default() -> Self {
        Self::known(0)
    }
}

impl Lanes {
    pub(super) fn known(number: i64) -> Self {
        Self::Same(Value::known(number))
    }

    /// Values `like` this one. The lanes outside `mask` get any.
    #[inline]
    pub(super) fn from_numbers(mask: Mask, like: Value, numbers: Numbers) -> Self {
        Self::from_row(like, Rc::new(Row { active: mask, numbers }))
    }

    fn from_row(like: Value, mut row: Rc<Row>) -> Self {
        let Row { active, numbers } = Rc::make_mut(&mut row);
        let Some(first) = lanes_in(*active).next().map(|lane| numbers[lane]) else {
            return Self::default();
        };
        if lanes_in(*active).all(|lane| numbers[lane] == first) {
            return Self::Same(like.with_number(first));
        }
        lanes_in(!*active).for_each(|lane| numbers[lane] = first);
        Self::Alike(like, row)
    }

    /// The lanes outside `mask` get any value.
    pub(super) fn from_fn(mask: Mask, mut value: impl FnMut(usize) -> Value) -> Self {
        let mut lanes = lanes_in(mask);
        let Some(first) = lanes.next().map(&mut value) else { return Self::default() };
        let mut numbers = [first.number; WAVEFRONT as usize];
        while let Some(lane) = lanes.next() {
            let own = value(lane);
            if !own.is_like(first) {
                let mut values = numbers.map(|number| first.with_number(number));
                values[lane] = own;
                lanes.for_each(|lane| values[lane] = value(lane));
                return Self::Each(Rc::new(values));
            }
            numbers[lane] = own.number;
        }
        Self::from_numbers(mask, first, numbers)
    }

    /// For a `value` that depends on the lane only through `operands`.
    pub(super) fn from_operands<'a>(
        mask: Mask,
        operands: impl IntoIterator<Item = &'a Self>,
        mut value: impl FnMut(usize) -> Value,
    ) -> Self {
        match operands.into_iter().all(Self::is_same) {
            true => Self::Same(value(0)),
            false => Self::from_fn(mask, value),
        }
    }

    #[inline]
    pub(super) fn get(&self, lane: usize) -> Value {
        match self {
            Self::Same(value) => *value,
            Self::Alike(value, row) => value.with_number(row.numbers[lane]),
            Self::Each(values) => values[lane],
        }
    }

    /// A value from which the lanes differ at most in their numbers.
    pub(super) fn likeness(&self) -> Option<Value> {
        match self {
            Self::Same(value) | Self::Alike(value, _) => Some(*value),
            Self::Each(_) => None,
        }
    }

    /// The lanes of `mask` in groups that differ at most in their numbers, each with such a value.
    pub(super) fn groups(&self, mut mask: Mask) -> impl Iterator<Item = (Value, Mask)> {
        std::iter::from_fn(move || {
            let like = self.get(lanes_in(mask).next()?);
            let group =
                self.likeness().map_or_else(|| self.select(mask, |it| it.is_like(like)), |_| mask);
            mask &= !group;
            Some((like, group))
        })
    }

    #[inline]
    fn numbers(&self) -> Numbers {
        match self {
            Self::Same(value) => [value.number; WAVEFRONT as usize],
            Self::Alike(_, row) => row.numbers,
            Self::Each(values) => values.map(|value| value.number),
        }
    }

    /// Values `like` this one, with the numbers that `combine` makes of each lane's two.
    #[inline]
    pub(super) fn zip(
        &self,
        other: &Self,
        mask: Mask,
        like: Value,
        combine: impl Fn(i64, i64) -> i64,
    ) -> Self {
        // The row is filled where it is to stay, since a copy costs as much as the operation.
        let mut row = Rc::new(Row { active: mask, numbers: [0; _] });
        let numbers = Rc::make_mut(&mut row).numbers.iter_mut().enumerate();
        match (self, other) {
            (Self::Alike(_, this), Self::Alike(_, that)) => {
                numbers
                    .for_each(|(lane, it)| *it = combine(this.numbers[lane], that.numbers[lane]));
            }
            (Self::Alike(_, this), Self::Same(that)) => {
                numbers.for_each(|(lane, it)| *it = combine(this.numbers[lane], that.number));
            }
            (Self::Same(this), Self::Alike(_, that)) => {
                numbers.for_each(|(lane, it)| *it = combine(this.number, that.numbers[lane]));
            }
            _ => numbers.for_each(|(lane, it)| {
                *it = combine(self.get(lane).number, other.get(lane).number)
            }),
        }
        Self::from_row(like, row)
    }

    /// The entry of `table` at each lane's number, if all have one and they differ only in theirs.
    pub(super) fn gather(&self, mask: Mask, table: &FxHashMap<i64, Value>) -> Option<Self> {
        let Self::Alike(address, row) = self else { return None };
        let entry = |lane: usize| Some(table.get(&row.numbers[lane])?.at_best(address.certainty));
        let (like, mut numbers) = (entry(lanes_in(mask).next()?)?, [0; _]);
        for lane in lanes_in(mask) {
            numbers[lane] = entry(lane).filter(|it| it.is_like(like))?.number;
        }
        Some(Self::from_numbers(mask, like, numbers))
    }

    pub(super) fn is_same(&self) -> bool {
        matches!(self, Self::Same(_))
    }

    pub(super) fn map(&self, mask: Mask, change: impl Fn(Value) -> Value) -> Self {
        Self::from_operands(mask, [self], |lane| change(self.get(lane)))
    }

    pub(super) fn map_numbers(&self, mask: Mask, change: impl Fn(i64) -> i64) -> Self {
        match self {
            Self::Alike(value, _) => {
                self.zip(&Self::default(), mask, *value, |number, _| change(number))
            }
            _ => self.map(mask, |value| value.with_number(change(value.number))),
        }
    }

    pub(super) fn plus(&self, mask: Mask, bytes: i64) -> Self {
        self.map_numbers(mask, |number| number.wrapping_add(bytes))
    }

    #[inline(always)]
    pub(super) fn at_best(&self, mask: Mask, certainty: Certainty) -> Self {
        match self {
            Self::Same(value) => Self::Same(value.at_best(certainty)),
            Self::Alike(value, row) if row.active == mask => {
                Self::Alike(value.at_best(certainty), row.clone())
            }
            _ => self.copy_at_best(mask, certainty),
        }
    }

    fn copy_at_best(&self, mask: Mask, certainty: Certainty) -> Self {
        match self {
            Self::Alike(value, row) => {
                Self::from_numbers(mask, value.at_best(certainty), row.numbers)
            }
            _ => self.map(mask, |value| value.at_best(certainty)),
        }
    }

    /// As the lanes of `mask` see them, for whom they may all be the same.
    #[inline(always)]
    pub(super) fn among(&self, mask: Mask) -> Self {
        self.at_best(mask, Certainty::Known)
    }

    /// These values in the lanes of `mask`, and `others` in the rest of `all`.
    #[inline(always)]
    pub(super) fn over(&self, others: &Self, mask: Mask, all: Mask) -> Self {
        if mask == all { self.clone() } else { self.blend(others, mask, all) }
    }

    fn blend(&self, others: &Self, mask: Mask, all: Mask) -> Self {
        match self.likeness().zip(others.likeness()) {
            Some((like, other)) if like.is_like(other) => {
                let mut numbers = others.numbers();
                lanes_in(mask).for_each(|lane| numbers[lane] = self.get(lane).number);
                Self::from_numbers(all, like, numbers)
            }
            _ => Self::from_fn(all, |lane| {
                if mask >> lane & 1 == 1 { self } else { others }.get(lane)
            }),
        }
    }

    /// That of the least certain lane.
    #[inline]
    pub(super) fn certainty(&self, mask: Mask) -> Certainty {
        match self {
            Self::Same(value) => value.certainty,
            Self::Alike(value, _) if mask != 0 => value.certainty,
            _ => lanes_in(mask).map(|it| self.get(it).certainty).fold(Certainty::Known, Ord::max),
        }
    }

    /// The lanes of `mask` whose value passes the `test`.
    pub(super) fn select(&self, mask: Mask, test: impl Fn(Value) -> bool) -> Mask {
        match self {
            Self::Same(value) if mask != 0 && test(*value) => mask,
            Self::Same(_) => 0,
            Self::Alike(value, row) => {
                let add = |bits, &number| bits << 1 | Mask::from(test(value.with_number(number)));
                row.numbers.iter().rfold(0, add) & mask
            }
            Self::Each(values) => lanes_in(mask).map(|it| Mask::from(test(values[it])) << it).sum(),
        }
    }

    pub(super) fn true_among(&self, mask: Mask) -> Mask {
        self.select(mask, Value::is_true)
    }
}

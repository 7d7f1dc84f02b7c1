//! The values of all the lanes at once.
//!
//! Lanes seldom differ in more than their numbers. Those are kept in a plain array, so that an
//! operation on all of them is a loop of vector instructions.

use std::rc::Rc;

use super::WAVEFRONT;
use super::value::{Certainty, Mask, Value, lanes_in};

pub(super) type Numbers = [i64; WAVEFRONT as usize];

/// Always the first form that fits. The lanes that were not active repeat the first that was.
#[derive(Clone)]
pub(super) enum Lanes {
    Same(Value),
    /// This value, with other numbers.
    Alike(Value, Rc<Row>),
    Each(Rc<[Value; WAVEFRONT as usize]>),
}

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
    pub(super) fn from_numbers(mask: Mask, like: Value, mut numbers: Numbers) -> Self {
        let Some(first) = lanes_in(mask).next().map(|lane| numbers[lane]) else {
            return Self::default();
        };
        if lanes_in(mask).all(|lane| numbers[lane] == first) {
            return Self::Same(like.with_number(first));
        }
        lanes_in(!mask).for_each(|lane| numbers[lane] = first);
        Self::Alike(like, Rc::new(Row { active: mask, numbers }))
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
    pub(super) fn numbers(&self) -> Numbers {
        match self {
            Self::Same(value) => [value.number; WAVEFRONT as usize],
            Self::Alike(_, row) => row.numbers,
            Self::Each(values) => values.map(|value| value.number),
        }
    }

    /// The numbers that `combine` makes of each lane's two.
    #[inline]
    pub(super) fn zip(&self, other: &Self, combine: impl Fn(i64, i64) -> i64) -> Numbers {
        let mut numbers = self.numbers();
        match other {
            Self::Same(value) => numbers.iter_mut().for_each(|it| *it = combine(*it, value.number)),
            Self::Alike(_, row) => {
                numbers
                    .iter_mut()
                    .zip(&row.numbers)
                    .for_each(|(it, &that)| *it = combine(*it, that));
            }
            Self::Each(values) => {
                numbers
                    .iter_mut()
                    .zip(&**values)
                    .for_each(|(it, that)| *it = combine(*it, that.number));
            }
        }
        numbers
    }

    pub(super) fn is_same(&self) -> bool {
        matches!(self, Self::Same(_))
    }

    pub(super) fn map(&self, mask: Mask, change: impl Fn(Value) -> Value) -> Self {
        Self::from_operands(mask, [self], |lane| change(self.get(lane)))
    }

    pub(super) fn map_numbers(&self, mask: Mask, change: impl Fn(i64) -> i64) -> Self {
        match self {
            Self::Alike(value, row) => {
                let mut numbers = row.numbers;
                numbers.iter_mut().for_each(|number| *number = change(*number));
                Self::from_numbers(mask, *value, numbers)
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

//! Typed 32-bit indices.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::{fmt, ops};

pub struct Arena<T>(Vec<T>);

/// One item of an [`Arena`].
pub struct Id<T>(NonZeroU32, PhantomData<fn() -> T>);

/// Consecutive items of an [`Arena`].
pub struct List<T> {
    start: u32,
    end: u32,
    item: PhantomData<fn() -> T>,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Arena<T> {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    #[inline]
    pub(crate) fn push(&mut self, item: T) -> Id<T> {
        let id = Id(NonZeroU32::MIN.saturating_add(self.0.len() as u32), PhantomData);
        self.0.push(item);
        id
    }

    #[inline]
    pub(crate) fn extend(&mut self, items: impl IntoIterator<Item = T>) -> List<T> {
        let start = self.0.len() as u32;
        self.0.extend(items);
        List { start, end: self.0.len() as u32, item: PhantomData }
    }

    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }

    /// Every item with its index, in the order in which they were made.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (Id<T>, &T)> {
        let id = |index: usize| Id(NonZeroU32::MIN.saturating_add(index as u32), PhantomData);
        self.0.iter().enumerate().map(move |(index, item)| (id(index), item))
    }
}

impl<T> Id<T> {
    /// How many items were made before this one.
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl<T> ops::Index<Id<T>> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id<T>) -> &T {
        &self.0[id.index()]
    }
}

impl<T> ops::IndexMut<Id<T>> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        &mut self.0[id.index()]
    }
}

impl<T> ops::Index<List<T>> for Arena<T> {
    type Output = [T];

    #[inline]
    fn index(&self, list: List<T>) -> &[T] {
        &self.0[list.start as usize..list.end as usize]
    }
}

// Derives would demand the same traits of `T`.

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Id<T> {}

impl<T> Hash for Id<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for Id<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "#{}", self.0)
    }
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { start: 0, end: 0, item: PhantomData }
    }
}

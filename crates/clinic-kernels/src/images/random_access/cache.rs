//! A cache that evicts the least recently used entry, and gives its memory to the next.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::lock;

pub(super) struct Cache<K, V> {
    /// It holds more only if they were all claimed at once.
    capacity: usize,
    /// From the least recently used.
    entries: Mutex<VecDeque<Entry<K, V>>>,
}

/// It is not evicted while this is held.
pub(super) type Entry<K, V> = Arc<Slot<K, V>>;

pub(super) struct Slot<K, V> {
    pub(super) key: K,
    pub(super) value: V,
    is_filled: Mutex<bool>,
}

impl<K: PartialEq, V> Cache<K, V> {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, entries: Mutex::default() }
    }

    /// The entry for `key`, whose value holds anything until it is [filled](Slot::fill).
    pub(super) fn claim<E>(
        &self,
        key: K,
        allocate: impl FnOnce() -> Result<V, E>,
    ) -> Result<Entry<K, V>, E> {
        let mut entries = lock(&self.entries);
        let known = entries.iter().position(|entry| entry.key == key);
        let entry = match known.and_then(|at| entries.remove(at)) {
            Some(entry) => entry,
            None => {
                let value = self.evict(&mut entries).map_or_else(allocate, Ok)?;
                Arc::new(Slot { key, value, is_filled: Mutex::new(false) })
            }
        };
        entries.push_back(entry.clone());
        Ok(entry)
    }

    fn evict(&self, entries: &mut VecDeque<Entry<K, V>>) -> Option<V> {
        if entries.len() < self.capacity {
            return None;
        }
        let idle = entries.iter().position(|entry| Arc::strong_count(entry) == 1)?;
        Some(Arc::into_inner(entries.remove(idle)?)?.value)
    }
}

impl<K, V> Slot<K, V> {
    /// Calls `fill` unless an earlier one has succeeded. Waits for one that is under way.
    pub(super) fn fill<E>(&self, fill: impl FnOnce(&V) -> Result<(), E>) -> Result<(), E> {
        let mut is_filled = lock(&self.is_filled);
        if !*is_filled {
            fill(&self.value)?;
            *is_filled = true;
        }
        Ok(())
    }
}

//! Reference counting, as OpenCL specifies it: an object lasts while the application holds a reference
//! to it, or while another object depends on it, as a kernel does on its program.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Object;

type Record = Arc<dyn Any + Send + Sync>;

#[derive(Default)]
pub(super) struct Table {
    entries: FxHashMap<Object, Entry>,
    created: u64,
}

struct Entry {
    /// Tells apart the objects that have had one handle.
    serial: u64,
    references: u32,
    dependants: u32,
    parent: Option<Dependency>,
    record: Record,
}

pub(super) struct Dependency {
    object: Object,
    serial: u64,
}

/// Records that have left the table. They may hold objects, so drop them once it is unlocked.
#[must_use]
#[derive(Default)]
pub(crate) struct Forgotten(Vec<Record>);

impl Table {
    pub(super) fn record(&self, object: Object) -> Option<Record> {
        Some(self.entries.get(&object)?.record.clone())
    }

    /// Like [`Self::record`], without cloning the `Arc`.
    pub(super) fn borrow<R: 'static>(&self, object: Object) -> Option<&R> {
        self.entries.get(&object)?.record.downcast_ref()
    }

    pub(super) fn references(&self, object: Object) -> Option<u32> {
        Some(self.entries.get(&object)?.references)
    }

    pub(super) fn has_dependants(&self, object: Object) -> bool {
        self.entries.get(&object).is_some_and(|entry| entry.dependants > 0)
    }

    pub(super) fn objects(&self) -> Vec<Object> {
        let mut objects: Vec<_> = self.entries.keys().copied().collect();
        objects.sort_by_key(|object| self.entries[object].serial);
        objects
    }

    /// Replaces any entry with the same handle, which belongs to an object whose release was not seen.
    pub(super) fn insert(
        &mut self,
        object: Object,
        record: Record,
        parent: Option<Object>,
    ) -> Forgotten {
        let parent = parent.and_then(|parent| self.depend_on(parent));
        self.created += 1;
        let entry = Entry { serial: self.created, references: 1, dependants: 0, parent, record };
        self.entries.insert(object, entry).map(|stale| self.forget(stale)).unwrap_or_default()
    }

    pub(super) fn retain(&mut self, object: Object) {
        self.entries.entry(object).and_modify(|entry| entry.references += 1);
    }

    pub(super) fn release(&mut self, object: Object) -> Forgotten {
        if let Some(entry) = self.entries.get_mut(&object) {
            entry.references = entry.references.saturating_sub(1);
        }
        self.forget_if_unused(object)
    }

    pub(super) fn depend_on(&mut self, object: Object) -> Option<Dependency> {
        let entry = self.entries.get_mut(&object)?;
        entry.dependants += 1;
        Some(Dependency { object, serial: entry.serial })
    }

    pub(super) fn undepend(&mut self, Dependency { object, serial }: Dependency) -> Forgotten {
        if let Some(entry) = self.entries.get_mut(&object).filter(|entry| entry.serial == serial) {
            entry.dependants -= 1;
        }
        self.forget_if_unused(object)
    }

    fn forget_if_unused(&mut self, object: Object) -> Forgotten {
        let is_unused = |entry: &Entry| entry.references == 0 && entry.dependants == 0;
        if !self.entries.get(&object).is_some_and(is_unused) {
            return Forgotten::default();
        }
        self.entries.remove(&object).map(|entry| self.forget(entry)).unwrap_or_default()
    }

    fn forget(&mut self, entry: Entry) -> Forgotten {
        let mut forgotten = entry.parent.map(|parent| self.undepend(parent)).unwrap_or_default();
        forgotten.0.insert(0, entry.record);
        forgotten
    }
}

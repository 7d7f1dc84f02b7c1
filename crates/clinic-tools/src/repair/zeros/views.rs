//! The handles through which a new buffer's bytes can be reached, and the bytes that a command may write.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use clinic_host::model::{Argument, Arguments, MemoryRecord};
use clinic_host::{
    Action, CallContext, KernelId, Location, MemoryId, MemoryLayout, MemoryRequest, Storage, lock,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::contents::Contents;

/// Only the views of buffers that are not settled, so that it is mostly empty.
#[derive(Default)]
pub(super) struct Views {
    by_id: Mutex<FxHashMap<MemoryId, View>>,
    /// Lets most launches skip the lock of `by_id`, under which it is written.
    has_any: AtomicBool,
}

/// A buffer, one of its sub-buffers, or an image over either.
#[derive(Clone)]
pub(super) struct View {
    pub(super) id: MemoryId,
    pub(super) contents: Arc<Mutex<Contents>>,
    /// Within the whole buffer.
    pub(super) bytes: Range<usize>,
    parent: Option<MemoryId>,
    /// Dead once the object is gone.
    record: Weak<MemoryRecord>,
}

/// Bytes that a command may write.
pub(super) struct Use {
    pub(super) view: View,
    /// Within the whole buffer.
    pub(super) bytes: Range<usize>,
    /// A kernel or a mapping gets a pointer. Otherwise the driver itself writes just these bytes.
    pub(super) is_by_pointer: bool,
    /// For a launch, the index of the argument.
    pub(super) parameter: usize,
}

pub(super) type Uses = SmallVec<[Use; 2]>;

impl Views {
    pub(super) fn add(&self, cx: &CallContext, request: &MemoryRequest, id: MemoryId) {
        // The thread that has released this handle's last object may not have pruned its view yet.
        let stale = lock(&self.by_id).remove(&id);
        drop(stale);
        let within = |parent, bytes: Range<usize>| {
            let parent = lock(&self.by_id).get(&parent).cloned()?;
            Some((parent.part(bytes), parent.contents))
        };
        let place = match request.layout {
            MemoryLayout::Buffer { size, .. } if request.is_blank() => {
                Some((0..size, Arc::new(Mutex::new(Contents::new(size)))))
            }
            MemoryLayout::SubBuffer { parent, offset, size } => {
                within(parent, offset..offset.saturating_add(size))
            }
            MemoryLayout::Image { shape: Some(shape), .. } => {
                shape.parent.and_then(|it| within(it, 0..usize::MAX))
            }
            _ => None,
        };
        let Some((bytes, contents)) = place else { return };
        let Some(record) = cx.model.get(id) else { return lock(&contents).touch(bytes) };
        let view =
            View { id, contents, bytes, parent: record.parent, record: Arc::downgrade(&record) };
        let mut views = lock(&self.by_id);
        views.insert(id, view);
        self.has_any.store(true, Relaxed);
    }

    pub(super) fn has_argument_of(&self, cx: &CallContext, kernel: KernelId) -> bool {
        self.has_any.load(Relaxed) && {
            let views = lock(&self.by_id);
            let is_view = |it: &Argument| it.handle().is_some_and(|id| views.contains_key(&id));
            let has_view = |all: &Arguments| all.iter().any(|(_, argument)| is_view(argument));
            cx.model.with_arguments(kernel, has_view).unwrap_or(false)
        }
    }

    /// Forgets the view `id` if it is dead or its buffer is settled, and then its parent likewise.
    pub(super) fn prune(&self, id: MemoryId) {
        let mut views = lock(&self.by_id);
        let is_done =
            views.get(&id).is_some_and(|it| !it.is_live() || lock(&it.contents).is_settled());
        let forgotten = is_done.then(|| views.remove(&id)).flatten();
        self.has_any.store(!views.is_empty(), Relaxed);
        drop(views);
        if let Some(parent) = forgotten.and_then(|view| view.parent) {
            self.prune(parent);
        }
    }

    /// A kernel is taken to write every buffer that it is given, so no write rests on an analysis.
    pub(super) fn written_by(&self, cx: &CallContext, action: &Action) -> Uses {
        let views = lock(&self.by_id);
        let is_by_pointer = !matches!(action, Action::Copy { .. } | Action::Fill { .. });
        let find = |id, bytes, parameter| {
            let view = views.get(&id).filter(|view| view.is_live())?;
            Some(Use { bytes: view.part(bytes), view: view.clone(), is_by_pointer, parameter })
        };
        let boxed = |at: &Location, size| match at.storage {
            Storage::Buffer(id) => find(id, at.hull(size), 0),
            _ => find(at.memory()?, 0..usize::MAX, 0),
        };
        match action {
            _ if views.is_empty() => Uses::new(),
            Action::Launch(launch) => cx
                .model
                .with_arguments(launch.kernel, |arguments| {
                    let uses = arguments
                        .iter()
                        .filter_map(|(index, it)| find(it.handle()?, 0..usize::MAX, index));
                    uses.collect()
                })
                .unwrap_or_default(),
            // The size counts pixels.
            Action::Copy { from: Location { storage: Storage::Image(image), .. }, to, size } => {
                let pixel =
                    cx.model.get(*image).and_then(|it| it.image).map_or(usize::MAX, |it| it.pixel);
                boxed(to, [size[0].saturating_mul(pixel), size[1], size[2]]).into_iter().collect()
            }
            Action::Copy { to: at, size, .. }
            | Action::Fill { to: at, size }
            | Action::Map { at, size, .. } => boxed(at, *size).into_iter().collect(),
            Action::Migrate(all) => {
                all.iter().filter_map(|&id| find(id, 0..usize::MAX, 0)).collect()
            }
            Action::Unmap { .. } | Action::Free(_) => Uses::new(),
        }
    }
}

impl View {
    fn is_live(&self) -> bool {
        self.record.strong_count() > 0
    }

    /// Where `bytes` of this view lie in the whole buffer.
    fn part(&self, bytes: Range<usize>) -> Range<usize> {
        let place = |offset: usize| self.bytes.start.saturating_add(offset).min(self.bytes.end);
        place(bytes.start)..place(bytes.end)
    }
}

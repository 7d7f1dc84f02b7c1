//! The host's part of the check for unwritten memory: it follows each buffer through the application's
//! commands, gives launches their marks, and warns of reads that fetch only unwritten bytes.

mod marks;
mod transfers;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use clinic_host::model::{Argument, Arguments};
use clinic_host::{
    Call, CallContext, EventId, Held, KernelId, Launcher, MemoryId, MemoryLayout, MemoryRequest,
    Object, QueueId, Reply, Result, UserEvents,
};
use clinic_instrument::Kernel;
use clinic_os::call_site::CallSite;

use self::marks::{Marks, Ready};

pub(super) struct Buffers {
    launcher: Launcher,
    /// The application has a function of an extension that may write buffers unseen.
    has_unseen_writer: AtomicBool,
    /// A command that one of these holds back may run after those that are enqueued later.
    user_events: UserEvents,
    /// Each read that has been warned of, with the creation of its buffer.
    warned: Mutex<HashSet<[CallSite; 2]>>,
}

/// Attached to a buffer or a sub-buffer. Unset if that had contents from the start.
#[derive(Default)]
struct Followed(OnceLock<View>);

#[derive(Clone)]
struct View {
    marks: Arc<Marks>,
    /// Within the whole buffer.
    bytes: Range<usize>,
}

/// The name of each parameter that has marks, with the call that created its buffer.
pub(super) type Creations = Vec<(String, CallSite)>;

/// The marks of one launch.
#[derive(Default)]
pub(super) struct Marked {
    /// One for each of [`Kernel::marked_buffers`].
    pub(super) buffers: Vec<Option<Held<MemoryId>>>,
    pub(super) waits: Vec<Held<EventId>>,
    pub(super) creations: Creations,
    pub(super) gaps: Vec<String>,
}

impl Buffers {
    pub(super) fn new(launcher: &Launcher) -> Self {
        let (has_unseen_writer, user_events, warned) = Default::default();
        Self { launcher: launcher.clone(), has_unseen_writer, user_events, warned }
    }

    pub(super) fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        match (call, result) {
            (Call::CreateMemory(request), Ok(Reply::Created(&[Object::Memory(id)]))) => {
                if let Some((view, record)) = self.new_view(cx, request).zip(cx.model.get(id)) {
                    _ = record.attachments.get::<Followed>().0.set(view);
                }
            }
            (Call::CreateUserEvent(_) | Call::SetUserEvent { .. }, Ok(_)) => {
                self.user_events.observe(call)
            }
            (&Call::RecordLaunch(kernel), _) => self.give_up_arguments(cx, kernel),
            _ if call.finds_unseen_writer() => self.has_unseen_writer.store(true, Relaxed),
            _ => call.lent_memories().into_iter().for_each(|id| self.give_up(cx, id)),
        }
    }

    /// Describes the buffers that cannot be followed just now, and why.
    fn blind_spot(&self) -> Option<&'static str> {
        let is_held = self.user_events.are_any_unset();
        (self.has_unseen_writer.load(Relaxed).then_some("buffers, which an extension may write"))
            .or(is_held.then_some("buffers while a user event is not set"))
    }

    fn new_view(&self, cx: &CallContext, request: &MemoryRequest) -> Option<View> {
        match request.layout {
            MemoryLayout::Buffer { context, size, .. } if request.is_blank() => {
                Some(View { marks: Arc::new(Marks::new(context, size)), bytes: 0..size })
            }
            MemoryLayout::SubBuffer { parent, offset, size } => {
                let parent = self.view(cx, parent)?;
                Some(View { bytes: parent.part(offset..offset.saturating_add(size)), ..parent })
            }
            // Writes to images are not followed.
            MemoryLayout::Image { shape: Some(shape), .. } => {
                self.give_up(cx, shape.parent?);
                None
            }
            _ => None,
        }
    }

    /// `None` if all of it is written.
    fn view(&self, cx: &CallContext, id: MemoryId) -> Option<View> {
        let view = cx.model.get(id)?.attachments.get::<Followed>().0.get().cloned()?;
        (!view.marks.is_written(&view.bytes)).then_some(view)
    }

    fn give_up(&self, cx: &CallContext, id: MemoryId) {
        self.view(cx, id).into_iter().for_each(|view| view.marks.write([view.bytes]));
    }

    /// For a launch that leaves no marks.
    pub(super) fn give_up_arguments(&self, cx: &CallContext, kernel: KernelId) {
        let arguments = cx.arguments(&cx.kernel(kernel));
        arguments.iter().filter_map(|(_, it)| it.handle()).for_each(|id| self.give_up(cx, id));
    }

    /// Readies the marks for a checked launch in `queue`.
    pub(super) fn mark(
        &self,
        cx: &CallContext,
        queue: QueueId,
        kernel: &Kernel,
        arguments: &Arguments,
    ) -> Marked {
        let mut marked = Marked::default();
        for (index, shared) in kernel.marked_buffers() {
            let argument = arguments.get(index);
            if matches!(argument, Some(Argument::Pointer { address: 1.., .. })) {
                marked.leave_out("shared virtual memory");
            }
            let view = argument.and_then(|argument| self.view(cx, argument.handle()?));
            let buffer = view.and_then(|View { marks, bytes }| {
                let ready = match (kernel.checks.unwritten, self.blind_spot()) {
                    (true, None) => marks.ready(cx.driver, queue).map_err(|_| {
                        marked.leave_out("a buffer for whose marks the device has no room");
                    }),
                    (true, Some(buffers)) => {
                        marked.leave_out(buffers);
                        Err(())
                    }
                    (false, _) => Err(()),
                };
                let Ok(Ready { buffer, waits }) = ready else {
                    marks.write([bytes]);
                    return None;
                };
                if shared.is_written {
                    marks.may_write(bytes);
                }
                marked.waits.extend(waits);
                marked.creations.push((shared.name.clone(), marks.created));
                Some(buffer)
            });
            marked.buffers.push(buffer);
        }
        marked
    }
}

impl Marked {
    fn leave_out(&mut self, memory: &str) {
        let gap = format!("unwritten memory is not looked for in {memory}");
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }
}

impl View {
    /// Where `bytes` of this view lie in the whole buffer.
    fn part(&self, bytes: Range<usize>) -> Range<usize> {
        let place = |offset: usize| self.bytes.start.saturating_add(offset).min(self.bytes.end);
        place(bytes.start)..place(bytes.end)
    }
}

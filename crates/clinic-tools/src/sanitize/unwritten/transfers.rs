//! What transfers, fills, copies and maps do to the marks of buffers.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use clinic_host::driver::Region;
use clinic_host::{
    Action, CallContext, Command, Enqueued, EventId, Held, Location, Next, QueueId, Result,
    Storage, lock,
};
use clinic_instrument::codes::UNWRITTEN;
use clinic_os::call_site::CallSite;
use clinic_protocol::{CitedCall, Event, FindingId, HostEvent, HostFinding};
use clinic_report::{Report, Severity};
use opencl_sys::{CL_MAP_READ, CL_MEM_ALLOC_HOST_PTR};

use super::marks::WRITTEN;
use super::{Buffers, View};

/// Of a box with more rows than these, the gaps between the rows count as written too.
const MOST_ROWS: usize = 4096;

impl Buffers {
    /// For any command but a launch.
    pub(in super::super) fn transfer(
        &self,
        cx: &CallContext,
        command: &Command,
        next: Next<Command, Enqueued>,
    ) -> Result<Enqueued> {
        let view = |at: &Location| match at.storage {
            Storage::Buffer(id) => self.view(cx, id),
            _ => None,
        };
        let mut read = None;
        match command.action {
            Action::Copy { ref from, ref to, mut size } => match (view(from), view(to)) {
                (Some(source), Some(target))
                    if size[1..] == [1, 1] && self.blind_spot().is_none() =>
                {
                    let (from, to) = (source.part(from.hull(size)), target.part(to.hull(size)));
                    if let Some(copied) = copy_marks(cx, command, (&source, from), (&target, to)) {
                        let mut command = command.clone();
                        command.waits.push(copied.id());
                        return next(&command);
                    }
                }
                (_, Some(target)) => {
                    if let Storage::Image(image) = from.storage {
                        let layout = cx.memory(image).and_then(|it| it.image);
                        size[0] = size[0].saturating_mul(layout.map_or(usize::MAX, |it| it.pixel));
                    }
                    target.write_box(to, size);
                }
                // To the host, or over what has been written, which cannot become unwritten again.
                (Some(source), None) if !matches!(to.storage, Storage::Image(_)) => {
                    read = Some((source, from.hull(size)))
                }
                _ => {}
            },
            Action::Map { ref at, size, flags: CL_MAP_READ } => {
                // Programs map such a buffer for the sake of its pinned memory, which they fill themselves.
                let memory = at.memory().and_then(|id| cx.memory(id));
                let is_staging = memory.is_some_and(|it| it.flags & CL_MEM_ALLOC_HOST_PTR != 0);
                read = view(at).zip(Some(at.hull(size))).filter(|_| !is_staging)
            }
            Action::Map { ref at, size, .. } | Action::Fill { to: ref at, size } => {
                view(at).inspect(|target| target.write_box(at, size));
            }
            _ => {}
        }
        let enqueued = next(command)?;
        if let Some((source, bytes)) = read.filter(|_| self.blind_spot().is_none())
            && is_untouched(cx, command, &source, source.part(bytes.clone()))
        {
            self.warn(cx, &source, bytes);
        }
        Ok(enqueued)
    }

    fn warn(&self, cx: &CallContext, source: &View, bytes: Range<usize>) {
        let sites = [CallSite::capture(), source.marks.created];
        if !lock(&self.warned).insert(sites) {
            return;
        }
        let message = format!(
            "`{}` fetches {} bytes at offset {} of a buffer, and nothing has written any of them",
            cx.function,
            bytes.len(),
            bytes.start
        );
        let cite = |function: &str, role: &str, site: CallSite| CitedCall {
            function: function.to_owned(),
            kernel: None,
            role: role.to_owned(),
            trace: site.trace(),
        };
        let calls = [
            cite(cx.function, "reads", sites[0]),
            cite("clCreateBuffer", "creates the buffer", sites[1]),
        ];
        let finding = HostFinding::new(Report::new(Severity::Warning, UNWRITTEN, message), calls);
        let id =
            FindingId { process: std::process::id(), number: RandomState::new().hash_one(sites) };
        self.launcher.send(&Event::Host(HostEvent::Found(id, finding.into())));
    }
}

impl View {
    fn write_box(&self, at: &Location, size: [usize; 3]) {
        if size[1].saturating_mul(size[2]) > MOST_ROWS {
            return self.marks.write([self.part(at.hull(size))]);
        }
        self.marks.write(at.rows(size).map(|row| self.part(row)));
    }
}

/// Gives the target what is written in the source. If the device must do that, returns its command.
fn copy_marks(
    cx: &CallContext,
    command: &Command,
    (source, from): (&View, Range<usize>),
    (target, to): (&View, Range<usize>),
) -> Option<Held<EventId>> {
    let [known, open] = source.marks.within(&from);
    let is_fresh = target.marks.within(&to).iter().all(Vec::is_empty);
    if open.is_empty() {
        let moved = |at: usize| (at - from.start + to.start).min(to.end);
        target.marks.write(known.into_iter().map(|range| moved(range.start)..moved(range.end)));
        return None;
    }
    let copy = |queue: QueueId| {
        let [source, target] = [source, target].map(|view| view.marks.ready(cx.driver, queue));
        let (source, target) = (source?, target?);
        let waits = source.waits.iter().chain(&target.waits).map(Held::id);
        let waits: Vec<_> = waits.chain(command.waits.iter().copied()).collect();
        let region =
            Region::Buffer { buffer: source.buffer.id(), offset: from.start, size: from.len() };
        cx.driver.copy(queue, region, target.buffer.id(), to.start, &waits)
    };
    // Copying over existing marks would erase them.
    let copied = (is_fresh && from.len() == to.len()).then(|| copy(command.queue).ok()).flatten();
    match copied {
        Some(_) => target.marks.may_write(to),
        None => target.marks.write([to]),
    }
    copied
}

/// Whether nothing has written any of `bytes`. What kernels have written is known only once a blocking command
/// has returned.
fn is_untouched(cx: &CallContext, command: &Command, source: &View, bytes: Range<usize>) -> bool {
    let [known, open] = source.marks.within(&bytes);
    if bytes.is_empty() || !known.is_empty() {
        return false;
    }
    let on_device = || {
        let ready = source.marks.ready(cx.driver, command.queue).ok()?;
        let region =
            Region::Buffer { buffer: ready.buffer.id(), offset: bytes.start, size: bytes.len() };
        let download = cx.driver.download(command.queue, region, &[]).ok()?;
        cx.driver.wait(download.event()).ok()?;
        let marks = download.bytes()?;
        let Some(first) = marks.iter().position(|&mark| mark == WRITTEN) else { return Some(true) };
        // Recording the run spares the next read this download, and frees the marks of a buffer that is now
        // fully written.
        let length = marks[first..].iter().take_while(|&&mark| mark == WRITTEN).count();
        source.marks.write(Some(bytes.start + first..bytes.start + first + length));
        Some(false)
    };
    open.is_empty() || (command.is_blocking && on_device().unwrap_or(false))
}

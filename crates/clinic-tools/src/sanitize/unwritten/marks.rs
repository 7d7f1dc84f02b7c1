//! Which bytes of one buffer have been written.
//!
//! The host knows what transfers write. What kernels write is known only to the device, in a buffer
//! of marks with a byte for each byte. Marks are only ever added, so one that comes early can hide a
//! fault, but none can be made up. No lock is held while the driver is called.

use std::ops::Range;
use std::sync::Mutex;

use clinic_host::driver::Contents;
use clinic_host::{ContextId, Driver, EventId, Held, MemoryId, QueueId, Result, lock};
use clinic_os::call_site::CallSite;
use rangemap::RangeSet;

/// The mark of a byte that has been written. Any other byte's is 0.
pub(super) const WRITTEN: u8 = 0xFF;

/// With more new ranges than these, the gaps between them count as written too.
const MOST_FILLS: usize = 64;

pub(super) struct Marks {
    context: ContextId,
    size: usize,
    pub(super) created: CallSite,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What the host knows to be written.
    known: RangeSet<usize>,
    /// The ranges that a kernel may have written, which only the device's marks tell.
    open: RangeSet<usize>,
    on_device: Option<OnDevice>,
}

#[derive(Clone)]
struct OnDevice {
    buffer: Held<MemoryId>,
    /// The part of `known` that the buffer has, once the `fills` have ended.
    told: RangeSet<usize>,
    fills: Vec<Fill>,
}

#[derive(Clone)]
struct Fill {
    bytes: Range<usize>,
    queue: QueueId,
    event: Held<EventId>,
}

/// The marks on the device, which are up to date for a command that waits for `waits`.
pub(super) struct Ready {
    pub(super) buffer: Held<MemoryId>,
    pub(super) waits: Vec<Held<EventId>>,
}

impl Marks {
    pub(super) fn new(context: ContextId, size: usize) -> Self {
        Self { context, size, created: CallSite::capture(), state: Mutex::default() }
    }

    pub(super) fn write(&self, ranges: impl IntoIterator<Item = Range<usize>>) {
        let mut state = lock(&self.state);
        state.known.extend(ranges.into_iter().filter(|range| !range.is_empty()));
        let is_whole = state.known.gaps(&(0..self.size)).next().is_none();
        let needless = state.on_device.take_if(|_| is_whole);
        drop((state, needless));
    }

    /// For a command that leaves marks on the device for those of `bytes` that it writes.
    pub(super) fn may_write(&self, bytes: Range<usize>) {
        lock(&self.state).open.extend(Some(bytes).filter(|bytes| !bytes.is_empty()));
    }

    /// The parts of `bytes` that are known to be written, and those that the device may know of.
    pub(super) fn within(&self, bytes: &Range<usize>) -> [Vec<Range<usize>>; 2] {
        let state = lock(&self.state);
        let clip = |range: &Range<usize>| range.start.max(bytes.start)..range.end.min(bytes.end);
        [&state.known, &state.open].map(|set| set.overlapping(bytes).map(clip).collect())
    }

    pub(super) fn is_written(&self, bytes: &Range<usize>) -> bool {
        lock(&self.state).known.gaps(bytes).next().is_none()
    }

    /// Brings the device's marks up to date, in `queue`. A fill in another queue is made again and
    /// not waited for, since a wait that the application did not ask for might never end.
    pub(super) fn ready(&self, driver: &'static dyn Driver, queue: QueueId) -> Result<Ready> {
        let (known, on_device) = {
            let state = lock(&self.state);
            (state.known.clone(), state.on_device.clone())
        };
        let Some(OnDevice { buffer, mut told, mut fills }) = on_device else {
            return self.upload(driver, queue, known);
        };
        fills.retain(|fill| !driver.has_ended(fill.event.id()));
        fills.extract_if(.., |fill| fill.queue != queue).for_each(|fill| told.remove(fill.bytes));
        let mut new: Vec<_> = known.iter().flat_map(|range| told.gaps(range)).collect();
        if let [first, .., last] = &new[..]
            && new.len() > MOST_FILLS
        {
            new = Vec::from_iter(Some(first.start..last.end));
        }
        for bytes in new {
            let event = driver.fill(queue, buffer.id(), bytes.clone(), WRITTEN)?;
            fills.push(Fill { bytes, queue, event });
        }
        let waits = fills.iter().map(|fill| fill.event.clone()).collect();
        let now = OnDevice { buffer: buffer.clone(), told: known, fills };
        let before = lock(&self.state).on_device.as_mut().map(|it| std::mem::replace(it, now));
        drop(before);
        Ok(Ready { buffer, waits })
    }

    fn upload(
        &self,
        driver: &'static dyn Driver,
        queue: QueueId,
        told: RangeSet<usize>,
    ) -> Result<Ready> {
        let mut bytes = vec![0; self.size];
        for range in told.iter() {
            bytes[range.start.min(self.size)..range.end.min(self.size)].fill(WRITTEN);
        }
        let buffer = driver.create_buffer(self.context, Contents::Bytes(&bytes))?;
        // Another thread may have been quicker.
        let mut new = Some(OnDevice { buffer, told, fills: Vec::new() });
        let mut state = lock(&self.state);
        if state.on_device.is_none() {
            state.on_device = new.take();
        }
        drop(state);
        self.ready(driver, queue)
    }
}

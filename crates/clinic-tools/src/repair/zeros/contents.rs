//! What has been done to the bytes of one new buffer.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use clinic_host::{Driver, EventId, Held, MemoryId, QueueId};

pub(super) struct Contents {
    pub(super) size: usize,
    /// The ranges that no enqueued command can write, each one's end by its start.
    untouched: BTreeMap<usize, usize>,
    /// A kernel or a mapping has had a pointer into the buffer. Those can write past their part of it: a
    /// program that gives a size in elements, and not in bytes, works on most drivers.
    pub(super) was_pointed_into: bool,
    /// The zeroings that are not known to have ended.
    pub(super) zeroings: Vec<Arc<Zeroing>>,
}

/// The fills for one argument. Whichever thread needs them first enqueues them, with no lock held.
pub(super) struct Zeroing {
    queue: Held<QueueId>,
    /// It is live, since the fills are enqueued before the launch that has it as an argument.
    target: MemoryId,
    /// Within the target.
    ranges: Vec<Range<usize>>,
    enqueuer: OnceLock<ThreadId>,
    events: OnceLock<Vec<Held<EventId>>>,
}

impl Contents {
    pub(super) fn new(size: usize) -> Self {
        Self { size, untouched: [(0, size)].into(), was_pointed_into: false, zeroings: Vec::new() }
    }

    /// Whether nothing is left to fill or to wait for.
    pub(super) fn is_settled(&self) -> bool {
        self.untouched.is_empty() && self.zeroings.is_empty()
    }

    /// The untouched ranges within `bytes`, from the last to the first.
    pub(super) fn untouched_in(&self, bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let before = self.untouched.range(..bytes.end).rev();
        let clipped = before.map(move |(&start, &end)| start.max(bytes.start)..end.min(bytes.end));
        clipped.take_while(|range| !range.is_empty())
    }

    pub(super) fn touch(&mut self, bytes: Range<usize>) {
        while let Some((&start, &end)) = self.untouched.range(..bytes.end).next_back()
            && end > bytes.start
            && !bytes.is_empty()
        {
            self.untouched.remove(&start);
            let rest = [(start, bytes.start), (bytes.end, end)];
            self.untouched.extend(rest.into_iter().filter(|(start, end)| start < end));
        }
    }
}

impl Zeroing {
    pub(super) fn new(queue: Held<QueueId>, target: MemoryId, ranges: Vec<Range<usize>>) -> Self {
        Self { queue, target, ranges, enqueuer: OnceLock::new(), events: OnceLock::new() }
    }

    /// Those of its fills that may not have ended. A fill that the driver refuses is left out. `None` for
    /// a callback that the driver runs while this thread enqueues them, which cannot wait for itself.
    pub(super) fn running(&self, driver: &'static dyn Driver) -> Option<Vec<Held<EventId>>> {
        let (queue, thread) = (self.queue.id(), thread::current().id());
        if self.events.get().is_none() && self.enqueuer.get() == Some(&thread) {
            return None;
        }
        let events = self.events.get_or_init(|| {
            self.enqueuer.get_or_init(|| thread);
            let fill = |range: &Range<usize>| driver.fill(queue, self.target, range.clone(), 0);
            let events = self.ranges.iter().flat_map(fill).collect();
            driver.flush(queue);
            events
        });
        Some(events.iter().filter(|event| !driver.has_ended(event.id())).cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The oracle is a flag for each byte.
    #[test]
    fn the_untouched_ranges_are_the_untouched_bytes() {
        const SIZE: usize = 6;
        let ranges = || (0..=SIZE).flat_map(|start| (start..=SIZE + 1).map(move |end| start..end));
        for (first, second) in
            ranges().flat_map(|first| ranges().map(move |it| (first.clone(), it)))
        {
            let mut contents = Contents::new(SIZE);
            contents.touch(first.clone());
            contents.touch(second.clone());
            for asked in ranges() {
                let mut found: Vec<_> = contents.untouched_in(asked.clone()).flatten().collect();
                found.sort_unstable();
                let is_untouched =
                    |byte: &usize| *byte < SIZE && !first.contains(byte) && !second.contains(byte);
                assert_eq!(found, Vec::from_iter(asked.filter(is_untouched)));
            }
        }
    }
}

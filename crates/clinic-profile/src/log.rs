//! Sampling a launch, and the log that the sample leaves. `rewrite/trace.cl` is the other side.
//!
//! The log is made of chunks of eight 64-bit words. The first is the header, the second is a sink
//! for events that overflow the log, and the next hold the address of each argument. Work-items
//! allocate the rest one at a time. Such a chunk holds its owner's number and up to seven events.
//! An event has a site in its high bits, and the low bits of an address in the rest.

use crate::{Lanes, TracedKernel};

pub(crate) const ADDRESS_BITS: u32 = 44;
pub(crate) const MOST_SITES: usize = (1 << (64 - ADDRESS_BITS)) - 1;
const CHUNK: usize = 8;
/// The word with the address of the first argument.
pub(crate) const ARGUMENTS: usize = 2 * CHUNK;

/// The chunks of the usual log, 32 MiB, and of one for work-items that run for long.
const USUAL_CAPACITY: u32 = 1 << 19;
const LARGEST_CAPACITY: u32 = 1 << 22;
const MOST_ITEMS: u32 = 1 << 17;

/// Runs a [`TracedKernel`].
pub trait Tracer {
    type Error;

    /// Launches it on the launch's own inputs, and waits. The two further arguments are a buffer of
    /// `log_size` bytes that starts with [`Trace::HEADER_SIZE`] zeros, and `request` as a `uint4`.
    fn launch(&mut self, log_size: usize, request: [u32; 4]) -> Result<(), Self::Error>;

    /// Reads the start of that buffer.
    fn read(&mut self, bytes: &mut [u8]) -> Result<(), Self::Error>;
}

/// The size of sample to request. It is kept between launches, so that a kernel's next trace starts
/// from a size that has fitted.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    items: u32,
    capacity: u32,
    /// The most chunks that one work-item may take.
    limit: u32,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { items: MOST_ITEMS, capacity: USUAL_CAPACITY, limit: u32::MAX }
    }
}

/// Stratified sampling of units, which are work-groups, or as many small ones as fill a warp. The first
/// unit often has work of its own, so it stands for itself. Of each `stride` others, one is taken.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strata {
    pub(crate) group_size: u32,
    pub(crate) groups: u32,
    /// The groups in a unit.
    pub(crate) run: u32,
    others: u32,
    stride: u32,
}

impl Strata {
    pub(crate) fn new(group_size: u32, groups: u32, items: u32, width: u32) -> Self {
        let (group_size, groups) = (group_size.max(1), groups.max(1));
        let run = (width / group_size).max(1);
        let others = (groups - 1) / run;
        let stride = others.saturating_sub(1) / (items / (group_size * run)).max(1) + 1;
        Self { group_size, groups, run, others, stride }
    }

    pub(crate) fn unit_size(self) -> u32 {
        self.group_size * self.run
    }

    /// For each unit of the sample, how many it stands for.
    pub(crate) fn weights(self) -> impl Iterator<Item = u32> {
        let starts = (0..self.others).step_by(self.stride as usize);
        [1].into_iter().chain(starts.map(move |start| self.stride.min(self.others - start)))
    }

    fn sampled_items(self) -> u32 {
        (1 + self.others.div_ceil(self.stride)) * self.unit_size()
    }
}

/// The paths of a sample of one launch's work-items.
pub struct Trace<'a> {
    pub(crate) kernel: &'a TracedKernel,
    pub(crate) lanes: Lanes,
    pub(crate) strata: Strata,
    /// The share of the longest path that is in the log.
    pub(crate) coverage: f64,
    words: Vec<u64>,
    /// The chunks by owner, and where each owner's begin in that list.
    chunks: Vec<u32>,
    starts: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Event(u64);

impl Event {
    pub(crate) fn site(self) -> usize {
        (self.0 >> ADDRESS_BITS) as usize - 1
    }

    pub(crate) fn address(self) -> u64 {
        self.0 % (1 << ADDRESS_BITS)
    }

    #[cfg(test)]
    pub(crate) fn at(site: usize) -> Self {
        Self((site as u64 + 1) << ADDRESS_BITS)
    }
}

pub(crate) fn first_chunk(parameters: usize) -> usize {
    (ARGUMENTS + parameters).div_ceil(CHUNK)
}

impl<'a> Trace<'a> {
    pub const HEADER_SIZE: usize = 16;

    /// Launches the kernel until a sample fits its log, which usually takes one or two launches.
    pub fn record<T: Tracer>(
        kernel: &'a TracedKernel,
        lanes: Lanes,
        sampling: &mut Sampling,
        tracer: &mut T,
    ) -> Result<Self, T::Error> {
        loop {
            let Sampling { items, capacity, limit } = *sampling;
            tracer.launch(8 * CHUNK * capacity as usize, [items, capacity, limit, lanes.width])?;
            let mut header = [0u32; 4];
            tracer.read(bytemuck::cast_slice_mut(&mut header))?;
            let [taken, longest, group_size, groups] = header;
            let strata = Strata::new(group_size, groups, items, lanes.width);
            if longest > 0 && limit == u32::MAX {
                *sampling = sampling.shrunk(strata, longest);
                continue;
            }
            let first = first_chunk(kernel.written.len());
            let mut words = vec![0; CHUNK * (first + taken as usize).min(capacity as usize)];
            tracer.read(bytemuck::cast_slice_mut(&mut words))?;
            let coverage = (f64::from(limit) / f64::from(longest.max(1))).min(1.0);
            let (chunks, starts) = by_owner(&words, first, strata.sampled_items() as usize);
            return Ok(Self { kernel, lanes, strata, coverage, words, chunks, starts });
        }
    }

    /// An upper bound on the number of events: the capacity of the chunks in use.
    pub fn events(&self) -> usize {
        self.chunks.len() * (CHUNK - 1)
    }

    /// The path of a work-item, by its number in the sample. A kernel that writes out of bounds may
    /// have damaged it.
    pub(crate) fn path(&self, owner: usize) -> impl Iterator<Item = Event> {
        let chunks = &self.chunks[self.starts[owner] as usize..self.starts[owner + 1] as usize];
        let words = chunks.iter().flat_map(|&it| &self.words[CHUNK * it as usize..][1..CHUNK]);
        let sites = 1..=self.kernel.sites.len() as u64;
        words.filter(move |&word| sites.contains(&(word >> ADDRESS_BITS))).map(|&word| Event(word))
    }

    pub(crate) fn owners(&self) -> usize {
        self.starts.len() - 1
    }

    /// The argument in which an address lies, and the offset there. `sizes` has the bytes of each.
    pub(crate) fn locate(&self, address: u64, sizes: &[u64]) -> Option<(usize, u64)> {
        let bases = self.words[ARGUMENTS..].iter().take(self.kernel.written.len());
        let offsets = bases.map(|base| address.wrapping_sub(*base) % (1 << ADDRESS_BITS));
        offsets
            .zip(sizes)
            .enumerate()
            .find_map(|(index, (offset, &size))| (offset < size).then_some((index, offset)))
    }
}

impl Sampling {
    /// After a sample has overflowed, in which a work-item needed about `longest` chunks.
    fn shrunk(self, strata: Strata, longest: u32) -> Self {
        let (each, least) = (u64::from(longest) * 9 / 8 + 1, 2 * strata.unit_size());
        let fitting = (u64::from(USUAL_CAPACITY) / 2 / each) as u32;
        let items = fitting.min(self.items.min(strata.sampled_items()) / 2);
        if items >= least {
            return Self { items, ..self };
        }
        let needed = (2 * each * u64::from(least)).max(2 * u64::from(self.capacity));
        match u32::try_from(needed) {
            Ok(capacity @ ..=LARGEST_CAPACITY) => Self { items: 1, capacity, ..self },
            _ => {
                let limit = (LARGEST_CAPACITY / least).max(2) - 1;
                Self { items: 1, capacity: LARGEST_CAPACITY, limit }
            }
        }
    }
}

/// A counting sort. It is stable, and a work-item takes its chunks in the order of its path.
fn by_owner(words: &[u64], first: usize, owners: usize) -> (Vec<u32>, Vec<u32>) {
    let owned = (first..words.len() / CHUNK).map(|chunk| (chunk as u32, words[CHUNK * chunk]));
    let owned = owned.filter(|&(_, owner)| owner < owners as u64);
    let mut starts = vec![0; owners + 1];
    owned.clone().for_each(|(_, owner)| starts[owner as usize + 1] += 1);
    for owner in 0..owners {
        starts[owner + 1] += starts[owner];
    }
    let (mut chunks, mut next) = (vec![0; starts[owners] as usize], starts.clone());
    for (chunk, owner) in owned {
        chunks[next[owner as usize] as usize] = chunk;
        next[owner as usize] += 1;
    }
    (chunks, starts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_of_a_sample_add_up_to_the_launch() {
        for (size, groups) in [(1, 1), (1, 1000), (64, 2), (256, 4097), (48, 77), (1024, 100_000)] {
            for items in [1, 4096, MOST_ITEMS] {
                let strata = Strata::new(size, groups, items, 32);
                assert_eq!(strata.weights().sum::<u32>(), groups.div_ceil(strata.run));
                assert_eq!(
                    strata.weights().count() as u32 * strata.unit_size(),
                    strata.sampled_items()
                );
                assert!(
                    strata.sampled_items() <= items.max(strata.unit_size()) + strata.unit_size()
                );
            }
        }
    }

    #[test]
    fn a_sample_that_keeps_overflowing_is_cut_in_the_end() {
        let mut sampling = Sampling::default();
        for _ in 0..16 {
            if sampling.limit == u32::MAX {
                sampling = sampling.shrunk(Strata::new(256, 1 << 20, sampling.items, 32), 1);
            }
        }
        assert!(sampling.limit * 512 < sampling.capacity);
    }
}

//! CryptoNight, the memory-hard hash of CryptoNote standard 008.
//!
//! ```no_run
//! use clinic_kernels::{cryptonight::Hasher, runtime::Context};
//!
//! let mut hasher = Hasher::new(&Context::open(None)?)?;
//! let digests = hasher.hash(["This is a test", ""])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod kernels;
mod stages;
mod target;

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};

use clinic_runtime::{self as runtime, Buffer, Context, Kind};

use self::stages::{Job, LANES, Stages};
pub use self::target::Target;
use crate::batches::{BatchMemory, flatten};

/// The result of a hash.
pub type Digest = [u8; 32];

/// The device memory that each hash needs while it runs.
pub const SCRATCHPAD_BYTES: usize = 2 << 20;
/// The steps of the main loop. Each reads and rewrites two blocks of the scratchpad.
pub const STEPS: u32 = 1 << 19;

const NONCE: Range<usize> = 39..43;

/// Why inputs were not hashed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "too little device memory: a hash needs {} KiB, and {} KiB may be used",
        SCRATCHPAD_BYTES >> 10, .0 >> 10
    )]
    TooLittleMemory(u64),
    #[error("the input has {0} bytes, but needs at least {end} to hold a nonce at offset {start}", start = NONCE.start, end = NONCE.end)]
    NoRoomForNonce(usize),
    #[error(transparent)]
    Device(#[from] runtime::Error),
}

/// Hashes on one device. It takes memory as its inputs need it, and keeps that until it is dropped.
pub struct Hasher {
    stages: Stages,
    /// Each is a buffer of scratchpads, with the number of its first state.
    lanes: Vec<(BatchMemory<Buffer<u8>>, usize)>,
}

impl Hasher {
    /// Builds the kernels. The scratchpads may take 7/8 of the device's memory.
    pub fn new(context: &Context) -> Result<Self, Error> {
        Self::with_memory(context, u64::MAX)
    }

    /// Keeps the scratchpads within `bytes`.
    pub fn with_memory(context: &Context, bytes: u64) -> Result<Self, Error> {
        let device = context.device();
        // More hashes than these only wait for the same memory.
        let per_unit = if device.kind == Kind::Gpu { 256 } else { LANES };
        let useful = per_unit * device.compute_units.max(1) as usize;
        let limits = plan(bytes.min(device.memory / 8 * 7), device.limits.buffer, useful)?;
        let firsts = (0..).map(|lane| limits[..lane].iter().sum());
        let lanes = limits.iter().copied().map(BatchMemory::new).zip(firsts).collect();
        Ok(Self { stages: Stages::new(context, limits.iter().sum())?, lanes })
    }

    /// The hashes that run at once, in each buffer of scratchpads.
    pub fn batch(&self) -> Vec<usize> {
        self.lanes.iter().map(|(pads, _)| pads.limit).collect()
    }

    /// The digests of all the inputs, in order.
    pub fn hash(
        &mut self,
        inputs: impl IntoIterator<Item: AsRef<[u8]>>,
    ) -> Result<Vec<Digest>, Error> {
        self.digests(inputs).collect()
    }

    /// The digests in order, as they are ready. It reads one batch ahead, and ends after an error.
    pub fn digests(
        &mut self,
        inputs: impl IntoIterator<Item: AsRef<[u8]>>,
    ) -> impl Iterator<Item = Result<Digest, Error>> {
        let (mut inputs, mut waiting) = (inputs.into_iter().fuse(), Vec::new());
        let mut jobs: VecDeque<Job> = VecDeque::new();
        flatten(move || {
            loop {
                // Jobs start two launches apart, so that at most one is in a pass of AES.
                let is_time = jobs.back().is_none_or(|newest| newest.launches % 2 == 0);
                if is_time && let Some(lane) = self.free_lane(&jobs) {
                    let wanted = self.lanes[lane].0.limit.saturating_sub(waiting.len());
                    waiting.extend(inputs.by_ref().take(wanted));
                    jobs.extend(self.start(lane, &mut waiting, jobs.is_empty())?);
                }
                if jobs.is_empty() {
                    return Ok(Vec::new());
                }
                let with_pads =
                    jobs.iter().filter_map(|job| Some((job, self.lanes[job.lane].0.get()?)));
                self.stages.advance(with_pads.collect())?;
                jobs.iter_mut().for_each(|job| job.launches += 1);
                if let Some(job) = jobs.pop_front_if(|job| job.is_folded()) {
                    return Ok(self.stages.finish(&job)?);
                }
            }
        })
    }

    /// The nonces whose digest the target accepts, in order. A nonce replaces the four bytes at
    /// offset 39 of `input`, and is little-endian.
    pub fn search(
        &mut self,
        input: &[u8],
        nonces: RangeInclusive<u32>,
        target: Target,
    ) -> Result<impl Iterator<Item = Result<(u32, Digest), Error>>, Error> {
        if input.len() < NONCE.end {
            return Err(Error::NoRoomForNonce(input.len()));
        }
        let with_nonce = |nonce: u32| {
            [&input[..NONCE.start], &nonce.to_le_bytes(), &input[NONCE.end..]].concat()
        };
        let digests = self.digests(nonces.clone().map(with_nonce));
        let tried = nonces.zip(digests).map(|(nonce, digest)| Ok((nonce, digest?)));
        Ok(tried.filter(move |tried| !matches!(tried, Ok((_, digest)) if !target.accepts(digest))))
    }

    fn free_lane(&self, jobs: &VecDeque<Job>) -> Option<usize> {
        let is_idle = |lane| jobs.iter().all(|job| job.lane != lane);
        (0..self.lanes.len()).find(|&lane| self.lanes[lane].0.limit > 0 && is_idle(lane))
    }

    /// Takes as many of the inputs as the lane has room for. A lane that gets no memory at all is
    /// given up, unless no other is at work.
    fn start(
        &mut self,
        lane: usize,
        inputs: &mut Vec<impl AsRef<[u8]>>,
        is_alone: bool,
    ) -> Result<Option<Job>, runtime::Error> {
        if inputs.is_empty() {
            return Ok(None);
        }
        let (pads, first) = &mut self.lanes[lane];
        let count = match pads.make(inputs.len(), |count| self.stages.pads(count)) {
            Err(runtime::Error::OutOfMemory) if !is_alone => {
                pads.limit = 0;
                return Ok(None);
            }
            made => made?.1,
        };
        let job = Job { lane, states: *first..*first + count, launches: 0 };
        self.stages.absorb(&job, inputs.drain(..count).as_slice())?;
        Ok(Some(job))
    }
}

/// Shares out as many hashes as `memory` holds, up to `useful`, among buffers of `buffer` bytes.
fn plan(memory: u64, buffer: u64, useful: usize) -> Result<Vec<usize>, Error> {
    let fit = |bytes: u64| match (bytes / SCRATCHPAD_BYTES as u64).min(useful as u64) {
        0 => Err(Error::TooLittleMemory(bytes)),
        hashes => Ok(hashes as usize),
    };
    let hashes = fit(memory)?.min(LANES * fit(buffer)?);
    let lanes = hashes.min(LANES);
    Ok((0..lanes).map(|lane| (hashes + lane) / lanes).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_fits_the_memory_and_each_part_a_buffer() {
        let mebibytes = |memory: u64, buffer: u64, useful| plan(memory << 20, buffer << 20, useful);
        assert_eq!(mebibytes(8000, 2000, 400).unwrap(), [100; 4]);
        assert_eq!(mebibytes(45, 20, 400).unwrap(), [5, 5, 6, 6]);
        assert_eq!(mebibytes(45, 9, 400).unwrap(), [4; 4]);
        assert_eq!(mebibytes(5, 5, 400).unwrap(), [1, 1]);
        assert!(matches!(mebibytes(1, 100, 400), Err(Error::TooLittleMemory(_))));
        assert!(matches!(mebibytes(100, 1, 400), Err(Error::TooLittleMemory(_))));
    }
}

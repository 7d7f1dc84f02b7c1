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
mod lane;
mod target;

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};

use clinic_runtime::{self as runtime, Context, Kind};

use self::kernels::Kernels;
use self::lane::Lane;
pub use self::target::Target;

pub type Digest = [u8; 32];

/// The device memory that each hash needs while it runs.
pub const SCRATCHPAD_BYTES: usize = 2 << 20;
/// The steps of the main loop. Each reads and rewrites two blocks of the scratchpad.
pub const STEPS: u32 = 1 << 19;

const NONCE: Range<usize> = 39..43;
/// A batch has at least this many parts, so that their stages can overlap.
const LANES: usize = 4;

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
    context: Context,
    kernels: Kernels,
    /// The most hashes that each lane may hold.
    limits: Vec<usize>,
    lanes: Vec<Option<Lane>>,
}

impl Hasher {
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
        let lanes = limits.iter().map(|_| None).collect();
        Ok(Self { context: context.clone(), kernels: Kernels::build(context)?, limits, lanes })
    }

    /// The hashes that run at once, in each buffer of scratchpads.
    pub fn batch(&self) -> &[usize] {
        &self.limits
    }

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
        let mut inputs = inputs.into_iter().fuse();
        let (mut waiting, mut running) = (Vec::new(), VecDeque::new());
        let mut turns = (0..self.lanes.len()).cycle();
        let mut next_part = move || {
            while running.len() < self.lanes.len() {
                let turn = turns.next().unwrap_or_default();
                waiting
                    .extend(inputs.by_ref().take(self.limits[turn].saturating_sub(waiting.len())));
                if waiting.is_empty() {
                    break;
                }
                let count = self.start(turn, &waiting)?;
                waiting.drain(..count);
                running.push_back((turn, count));
            }
            let oldest = running.pop_front();
            let oldest = oldest.and_then(|(turn, count)| Some((self.lanes[turn].as_ref()?, count)));
            oldest.map_or(Ok(Vec::new()), |(lane, count)| lane.finish(count))
        };
        let (mut ready, mut has_failed) = (Vec::new().into_iter(), false);
        std::iter::from_fn(move || {
            if ready.len() == 0 && !has_failed {
                match next_part() {
                    Ok(digests) => ready = digests.into_iter(),
                    Err(error) => {
                        has_failed = true;
                        return Some(Err(Error::Device(error)));
                    }
                }
            }
            ready.next().map(Ok)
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

    /// Starts as many of the inputs as the lane can hold, and says how many.
    fn start(&mut self, turn: usize, inputs: &[impl AsRef<[u8]>]) -> Result<usize, runtime::Error> {
        let (slot, limit) = (&mut self.lanes[turn], &mut self.limits[turn]);
        loop {
            let count = inputs.len().min(*limit);
            slot.take_if(|lane| lane.capacity() < count);
            match slot.take().map_or_else(|| Lane::new(&self.context, count), Ok) {
                // Other programs hold some of the memory.
                Err(runtime::Error::OutOfMemory) if count > 1 => *limit = count / 2,
                lane => {
                    slot.insert(lane?).start(&self.kernels, &inputs[..count])?;
                    return Ok(count);
                }
            }
        }
    }
}

/// Shares out as many hashes as `memory` holds, up to `useful`, among buffers of `buffer` bytes.
fn plan(memory: u64, buffer: u64, useful: usize) -> Result<Vec<usize>, Error> {
    let fit = |bytes: u64| match (bytes / SCRATCHPAD_BYTES as u64).min(useful as u64) {
        0 => Err(Error::TooLittleMemory(bytes)),
        hashes => Ok(hashes as usize),
    };
    let hashes = fit(memory)?;
    let lanes = hashes.div_ceil(fit(buffer)?).max(LANES).min(hashes);
    Ok((0..lanes).map(|lane| (hashes + lane) / lanes).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_fits_the_memory_and_each_part_a_buffer() {
        let mebibytes = |memory: u64, buffer: u64, useful| plan(memory << 20, buffer << 20, useful);
        assert_eq!(mebibytes(8000, 2000, 400).unwrap(), [100; 4]);
        assert_eq!(mebibytes(45, 9, 400).unwrap(), [3, 3, 4, 4, 4, 4]);
        assert_eq!(mebibytes(5, 5, 400).unwrap(), [1, 1]);
        assert!(matches!(mebibytes(1, 100, 400), Err(Error::TooLittleMemory(_))));
        assert!(matches!(mebibytes(100, 1, 400), Err(Error::TooLittleMemory(_))));
    }
}

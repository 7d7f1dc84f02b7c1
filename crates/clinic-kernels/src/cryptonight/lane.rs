//! A queue with a buffer of scratchpads, on which one part of a batch runs from end to end.

use clinic_runtime::{Argument, Buffer, Context, Error, Queue};

use super::kernels::Kernels;
use super::{Digest, SCRATCHPAD_BYTES, STEPS};

/// The bytes that Keccak takes at a time.
const RATE: usize = 136;
/// Inputs reach the device in pieces of this many blocks, however long they are.
const PIECE_BLOCKS: usize = 1 << 14;
/// The main loop takes seconds, and a GPU that drives a display ends launches that long.
const MIX_LAUNCHES: u32 = 16;

pub(super) struct Lane {
    queue: Queue,
    pads: Buffer<u8>,
    states: Buffer<u64>,
    registers: Buffer<[u8; 32]>,
    digests: Buffer<Digest>,
    blocks: Buffer<u8>,
    bounds: Buffer<u32>,
}

impl Lane {
    pub(super) fn new(context: &Context, hashes: usize) -> Result<Self, Error> {
        let lane = Self {
            queue: context.queue()?,
            pads: context.buffer(hashes * SCRATCHPAD_BYTES)?,
            states: context.buffer(hashes * 25)?,
            registers: context.buffer(hashes)?,
            digests: context.buffer(hashes)?,
            blocks: context.buffer(PIECE_BLOCKS * RATE)?,
            bounds: context.buffer(hashes + 1)?,
        };
        // A driver finds out that memory is short only when a buffer is first used.
        lane.queue.write(&lane.pads, 0, &[0])?;
        Ok(lane)
    }

    pub(super) fn capacity(&self) -> usize {
        self.digests.len()
    }

    /// Returns once the scratchpads are filled. Lanes therefore start one after another, and the
    /// AES of one runs while the others wait on memory.
    pub(super) fn start(
        &self,
        kernels: &Kernels,
        inputs: &[impl AsRef<[u8]>],
    ) -> Result<(), Error> {
        let Self { queue, states, .. } = self;
        let count = inputs.len();
        let (pads, sbox) = (Argument::buffer(&self.pads), Argument::buffer(&kernels.sbox));
        let digests = Argument::buffer(&self.digests);

        self.absorb(kernels, inputs)?;
        let registers = Argument::buffer(&self.registers);
        let filled = kernels.fill.launch(queue, states, count, &[pads, sbox, registers])?;
        let steps = STEPS / MIX_LAUNCHES;
        for _ in 0..MIX_LAUNCHES {
            let arguments = [pads, sbox, Argument::value(&steps)];
            kernels.mix.launch(queue, &self.registers, count, &arguments)?;
        }
        kernels.fold.launch(queue, states, count, &[pads, sbox])?;
        kernels.permute.launch(queue, states, count, &[])?;
        kernels.blake.launch(queue, states, count, &[digests])?;
        kernels.groestl.launch(queue, states, count, &[digests, sbox])?;
        kernels.jh.launch(queue, states, count, &[digests])?;
        kernels.skein.launch(queue, states, count, &[digests])?;
        queue.flush()?;
        filled.wait()
    }

    /// Waits for the digests of the `count` inputs that were last started.
    pub(super) fn finish(&self, count: usize) -> Result<Vec<Digest>, Error> {
        let mut digests = vec![Digest::default(); count];
        self.queue.read(&self.digests, 0, &mut digests)?;
        Ok(digests)
    }

    fn absorb(&self, kernels: &Kernels, inputs: &[impl AsRef<[u8]>]) -> Result<(), Error> {
        let mut bounds = vec![0];
        for input in inputs {
            bounds.push(bounds[bounds.len() - 1] + input.as_ref().len() / RATE + 1);
        }
        let mut blocks = inputs.iter().flat_map(|input| padded_blocks(input.as_ref()));
        self.queue.fill(&self.states, 0)?;
        for start in (0..bounds[inputs.len()]).step_by(PIECE_BLOCKS) {
            let piece: Vec<_> = blocks.by_ref().take(PIECE_BLOCKS).collect();
            let within_piece = |bound: &usize| bound.saturating_sub(start).min(piece.len()) as u32;
            let bounds: Vec<_> = bounds.iter().map(within_piece).collect();
            self.queue.write(&self.blocks, 0, piece.as_flattened())?;
            self.queue.write(&self.bounds, 0, &bounds)?;
            let arguments = [Argument::buffer(&self.blocks), Argument::buffer(&self.bounds)];
            kernels.absorb.launch(&self.queue, &self.states, inputs.len(), &arguments)?;
        }
        Ok(())
    }
}

/// With Keccak's own padding, which SHA-3 later changed.
fn padded_blocks(input: &[u8]) -> impl Iterator<Item = [u8; RATE]> {
    let (whole, rest) = input.as_chunks();
    let mut last = [0; RATE];
    last[..rest.len()].copy_from_slice(rest);
    last[rest.len()] = 0x01;
    last[RATE - 1] |= 0x80;
    whole.iter().copied().chain([last])
}

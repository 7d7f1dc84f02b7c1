//! The launches that take a job from its inputs to its digests.

use std::ops::Range;

use clinic_runtime::{Argument, Buffer, Context, Error, Kernel, Queue};

use super::kernels::{Kernels, MIX_LAUNCHES, sbox};
use super::{Digest, SCRATCHPAD_BYTES};
use crate::batches::allocate_now;

/// The jobs that one launch can advance. A buffer may hold a quarter of a device's memory.
pub(super) const LANES: usize = 4;
/// The bytes that Keccak takes at a time.
const RATE: usize = 136;
/// Inputs reach the device in pieces of this many blocks, however long they are.
const PIECE_BLOCKS: usize = 1 << 14;
/// More than the turns that the loops of `absorb` take for a block, if none is unrolled.
const TURNS_FOR_BLOCK: usize = 3000;
/// Enough for the private arrays of all the work-items that a large GPU holds.
const DRIVER_BYTES: u64 = 1 << 30;

/// Hashes that run together, in one buffer of scratchpads.
pub(super) struct Job {
    pub(super) lane: usize,
    pub(super) states: Range<usize>,
    /// How often it has been advanced.
    pub(super) launches: u32,
}

/// As in `scratchpad.cl`.
#[derive(PartialEq)]
enum Stage {
    Fill,
    Mix,
    Fold,
}

impl Job {
    fn stage(&self) -> Stage {
        match self.launches {
            0 => Stage::Fill,
            1..=MIX_LAUNCHES => Stage::Mix,
            _ => Stage::Fold,
        }
    }

    pub(super) fn is_folded(&self) -> bool {
        self.launches > MIX_LAUNCHES + 1
    }
}

pub(super) struct Stages {
    queue: Queue,
    kernels: Kernels,
    sbox: Buffer<u8>,
    states: Buffer<[u64; 25]>,
    registers: Buffer<[u8; 32]>,
    digests: Buffer<Digest>,
    blocks: Buffer<[u8; RATE]>,
    bounds: Buffer<u32>,
}

impl Stages {
    pub(super) fn new(context: &Context, states: usize) -> Result<Self, Error> {
        let queue = context.queue()?;
        let piece = context.device().loop_limit().map_or(PIECE_BLOCKS, |it| it / TURNS_FOR_BLOCK);
        Ok(Self {
            kernels: Kernels::build(context)?,
            sbox: queue.upload(&sbox())?,
            states: context.buffer(states)?,
            registers: context.buffer(states)?,
            digests: context.buffer(states)?,
            blocks: context.buffer(piece)?,
            bounds: context.buffer(states + 1)?,
            queue,
        })
    }

    pub(super) fn pads(&self, count: usize) -> Result<Buffer<u8>, Error> {
        // The driver needs memory to launch, so the scratchpads must not take the last of it.
        let reserve = DRIVER_BYTES.min(self.queue.context().device().memory / 32);
        let _reserve = allocate_now::<u8>(&self.queue, reserve as usize)?;
        allocate_now(&self.queue, count * SCRATCHPAD_BYTES)
    }

    pub(super) fn absorb(&self, job: &Job, inputs: &[impl AsRef<[u8]>]) -> Result<(), Error> {
        let mut bounds = vec![0];
        for input in inputs {
            bounds.push(bounds[bounds.len() - 1] + input.as_ref().len() / RATE + 1);
        }
        let mut blocks = inputs.iter().flat_map(|input| padded_blocks(input.as_ref()));
        for start in (0..bounds[inputs.len()]).step_by(self.blocks.len()) {
            let piece: Vec<_> = blocks.by_ref().take(self.blocks.len()).collect();
            let within_piece = |bound: &usize| bound.saturating_sub(start).min(piece.len()) as u32;
            self.queue.write(&self.blocks, 0, &piece)?;
            self.queue.write(&self.bounds, 0, &Vec::from_iter(bounds.iter().map(within_piece)))?;
            let (blocks, bounds) = (Argument::buffer(&self.blocks), Argument::buffer(&self.bounds));
            let is_fresh = u32::from(start == 0);
            self.for_states(
                &self.kernels.absorb,
                job,
                &[blocks, bounds, Argument::value(&is_fresh)],
            )?;
        }
        Ok(())
    }

    /// One launch for all the jobs, since a driver need not run two queues at once.
    pub(super) fn advance(&self, mut jobs: Vec<(&Job, &Buffer<u8>)>) -> Result<(), Error> {
        // The first groups are spread most evenly over the cores, which AES needs more than mixing.
        jobs.sort_by_key(|(job, _)| job.stage() == Stage::Mix);
        let group = self.group_for(&self.kernels.advance);
        let (sbox, mut items) = (Argument::buffer(&self.sbox), 0);
        // No work-item reaches a job that is left like this.
        let mut described = [([u32::MAX; 4], Argument::buffer(&self.blocks)); LANES];
        for ((job, pads), description) in jobs.into_iter().zip(&mut described) {
            let Range { start, end } = job.states;
            let fields = [job.stage() as usize, items, start, end - start];
            *description = (fields.map(|field| field as u32), Argument::buffer(pads));
            let width = if job.stage() == Stage::Mix { self.kernels.mix_spread } else { 8 };
            items += (job.states.len() * width).next_multiple_of(group);
        }
        let mut arguments =
            vec![Argument::buffer(&self.states), Argument::buffer(&self.registers), sbox];
        arguments.extend(described.iter().flat_map(|(job, pads)| [Argument::value(job), *pads]));
        self.queue.launch(&self.kernels.advance, &[items], &[group], &arguments).map(drop)
    }

    pub(super) fn finish(&self, job: &Job) -> Result<Vec<Digest>, Error> {
        let Kernels { permute, blake, groestl, jh, skein, .. } = &self.kernels;
        let digests = Argument::buffer(&self.digests);
        self.for_states(permute, job, &[])?;
        self.for_states(blake, job, &[digests])?;
        self.for_states(groestl, job, &[digests, Argument::buffer(&self.sbox)])?;
        self.for_states(jh, job, &[digests])?;
        self.for_states(skein, job, &[digests])?;
        let mut digests = vec![Digest::default(); job.states.len()];
        self.queue.read(&self.digests, job.states.start, &mut digests)?;
        Ok(digests)
    }

    /// Gives each of the job's states a work-item.
    fn for_states(&self, kernel: &Kernel, job: &Job, rest: &[Argument]) -> Result<(), Error> {
        let (first, end) = (job.states.start as u32, job.states.end as u32);
        let states =
            [Argument::buffer(&self.states), Argument::value(&first), Argument::value(&end)];
        let group = self.group_for(kernel).min(64);
        let items = job.states.len().next_multiple_of(group);
        self.queue.launch(kernel, &[items], &[group], &[&states, rest].concat()).map(drop)
    }

    fn group_for(&self, kernel: &Kernel) -> usize {
        self.kernels.group.min(kernel.group_size())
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

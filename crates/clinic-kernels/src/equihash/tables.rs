//! The device's memory for a batch of headers, and the launches that solve them.

use clinic_runtime::{Argument, Buffer, Error, Queue};

use super::kernels::{Kernels, Sizes};
use super::{Header, Solution, Solved};
use crate::batches::allocate_now;

/// A header, with room for the number that follows it into BLAKE2b.
type PaddedHeader = [u8; size_of::<Header>() + 4];
/// The candidates, the solutions, and what was dropped.
type Tally = [u32; 3];

pub(super) struct Tables {
    headers: Buffer<PaddedHeader>,
    /// What each round writes: nine tables, and the candidates.
    outputs: Vec<Buffer<u32>>,
    fills: Buffer<u32>,
    tallies: Buffer<Tally>,
    solutions: Buffer<Solution>,
}

impl Tables {
    pub(super) fn new(queue: &Queue, sizes: &Sizes, headers: usize) -> Result<Self, Error> {
        let context = queue.context();
        let output = |words: &usize| allocate_now(queue, headers * words);
        Ok(Self {
            headers: context.buffer(headers)?,
            outputs: sizes.outputs.iter().map(output).collect::<Result<_, _>>()?,
            fills: context.buffer(headers * sizes.fills)?,
            tallies: context.buffer(headers)?,
            solutions: context.buffer(headers * sizes.solutions)?,
        })
    }

    pub(super) fn solve(
        &self,
        queue: &Queue,
        kernels: &Kernels,
        headers: &[Header],
    ) -> Result<Vec<Solved>, Error> {
        let pad = |header: &Header| std::array::from_fn(|at| header.get(at).copied().unwrap_or(0));
        queue.write(&self.headers, 0, &Vec::from_iter(headers.iter().map(pad)))?;
        self.launch(queue, kernels, headers.len())?;

        let mut tallies = vec![Tally::default(); headers.len()];
        queue.read(&self.tallies, 0, &mut tallies)?;
        let kept = |[_, solutions, _]: &Tally| kernels.sizes.solutions.min(*solutions as usize);
        let ranks = tallies.iter().map(kept).max().unwrap_or(0);
        let mut all = vec![[0; _]; ranks * headers.len()];
        queue.read(&self.solutions, 0, &mut all)?;

        let solved = |(number, (&header, tally)): (usize, (&Header, &Tally))| {
            let own = all.iter().skip(number).step_by(headers.len()).take(kept(tally));
            let mut solutions: Vec<_> = own.copied().collect();
            solutions.sort_unstable();
            let [.., dropped] = *tally;
            Solved { header, solutions, dropped }
        };
        Ok(headers.iter().zip(&tallies).enumerate().map(solved).collect())
    }

    fn launch(&self, queue: &Queue, kernels: &Kernels, count: usize) -> Result<(), Error> {
        let headers = Argument::buffer(&self.headers);
        let (fills, tallies) = (Argument::buffer(&self.fills), Argument::buffer(&self.tallies));
        let outputs: Vec<_> = self.outputs.iter().map(Argument::buffer).collect();

        queue.write(&self.tallies, 0, &vec![Tally::default(); count])?;
        queue.fill(&self.fills, 0)?;
        queue.launch(&kernels.absorb, &[count], &[1], &[headers])?;
        let mut input = headers;
        for (round, (kernel, &output)) in kernels.rounds.iter().zip(&outputs).enumerate() {
            let (groups, group) = kernels.shape.grid(round);
            let arguments = [input, output, fills, tallies];
            queue.launch(kernel, &[groups * group, count], &[group, 1], &arguments)?;
            input = output;
        }
        let (groups, group) = kernels.recovery;
        let arguments = [&outputs[..], &[tallies, Argument::buffer(&self.solutions)]].concat();
        queue.launch(&kernels.recover, &[groups * group, count], &[group, 1], &arguments)?;
        Ok(())
    }
}

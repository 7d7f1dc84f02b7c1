//! Solving headers in batches that fit the device.

use clinic_runtime::{self as runtime, Context, Kind, Queue};

use super::kernels::{Kernels, Shape};
use super::tables::Tables;
use super::{Header, Solved};
use crate::batches::{BatchMemory, flatten};

/// A GPU takes this many headers in each launch, so that few of its cores idle at a launch's end.
const GPU_BATCH: usize = 16;

/// Why headers were not solved.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("too little device memory: a header needs {} MiB, and {} MiB may be used", .needed.div_ceil(1 << 20), .available >> 20)]
    TooLittleMemory { needed: u64, available: u64 },
    #[error("too little local memory: a work-group needs 32 KiB, and the device has {} KiB", .0 >> 10)]
    TooLittleLocalMemory(usize),
    #[error(transparent)]
    Device(#[from] runtime::Error),
}

/// Solves on one device. It takes memory as its headers need it, and keeps that until it is dropped.
pub struct Solver {
    queue: Queue,
    kernels: Kernels,
    tables: BatchMemory<Tables>,
}

impl Solver {
    /// Builds the kernels. The tables may take 7/8 of the device's memory.
    pub fn new(context: &Context) -> Result<Self, Error> {
        Self::with_memory(context, u64::MAX)
    }

    /// Keeps the tables within `bytes`.
    pub fn with_memory(context: &Context, bytes: u64) -> Result<Self, Error> {
        let device = context.device();
        let mut outcome = Err(Error::TooLittleLocalMemory(device.limits.local_memory));
        for shape in Shape::for_device(device) {
            outcome = Self::with_shape(context, bytes, shape, "").and_then(|mut solver| {
                // Only a launch shows whether a GPU has the local memory and registers for a shape.
                if device.kind != Kind::Cpu {
                    solver.solve(&[0; _])?;
                }
                Ok(solver)
            });
            if !matches!(outcome, Err(Error::Device(_))) {
                break;
            }
        }
        outcome
    }

    fn with_shape(
        context: &Context,
        bytes: u64,
        shape: Shape,
        options: &str,
    ) -> Result<Self, Error> {
        let (device, queue) = (context.device(), context.queue()?);
        let kernels = Kernels::build(&queue, shape, options)?;
        let buffers = kernels.sizes.outputs.map(|words| 4 * words as u64);
        let (needed, available) = (buffers.iter().sum(), bytes.min(device.memory / 8 * 7));
        if needed > available {
            return Err(Error::TooLittleMemory { needed, available });
        }
        let useful = if device.kind == Kind::Gpu { GPU_BATCH } else { 2 };
        let fitting = buffers.iter().map(|bytes| device.limits.buffer / bytes);
        let limit = fitting.fold(available / needed, u64::min).clamp(1, useful as u64) as usize;
        Ok(Self { queue, kernels, tables: BatchMemory::new(limit) })
    }

    /// All the solutions for one header. A GPU is faster with [`Self::solve_each`].
    pub fn solve(&mut self, header: &Header) -> Result<Solved, Error> {
        Ok(self.solve_some(&[*header])?.swap_remove(0))
    }

    /// The results in order, as they are ready. It reads one batch ahead, and ends after an error.
    pub fn solve_each(
        &mut self,
        headers: impl IntoIterator<Item = Header>,
    ) -> impl Iterator<Item = Result<Solved, Error>> {
        let (mut headers, mut waiting) = (headers.into_iter().fuse(), Vec::new());
        flatten(move || {
            waiting.extend(headers.by_ref().take(self.tables.limit.saturating_sub(waiting.len())));
            let solved = if waiting.is_empty() { Vec::new() } else { self.solve_some(&waiting)? };
            waiting.drain(..solved.len());
            Ok(solved)
        })
    }

    /// Solves as many of the headers as there is memory for, and at least one.
    fn solve_some(&mut self, headers: &[Header]) -> Result<Vec<Solved>, runtime::Error> {
        let allocate = |count| Tables::new(&self.queue, &self.kernels.sizes, count);
        let (tables, count) = self.tables.make(headers.len(), allocate)?;
        tables.solve(&self.queue, &self.kernels, &headers[..count])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::equihash::{nonces, verify};

    /// A CPU would otherwise run no barrier with more than one work-item. Nonce 30 of the header of
    /// zeros has six solutions, of which these few drops are most unlikely to cost three.
    #[test]
    fn the_shape_for_the_smallest_gpus_counts_its_overflow_and_finds_valid_solutions() {
        let context = Context::open(std::env::var("CLINIC_TEST_DEVICE").ok().as_deref()).unwrap();
        let options = "-D SPARE=4 -D MAX_SOLUTIONS=4";
        let mut solver = Solver::with_shape(&context, u64::MAX, Shape::ALL[2], options).unwrap();
        let solved = solver.solve(&nonces([0; _]).nth(30).unwrap()).unwrap();
        assert_eq!(solved.solutions.len(), 4);
        assert!(solved.solutions.iter().all(|solution| verify(&solved.header, solution).is_ok()));
        assert!((10..1000).contains(&solved.dropped), "{}", solved.dropped);
    }
}

//! Solving headers in batches that fit the device.

use clinic_runtime::{self as runtime, Context, Kind, Queue};

use super::kernels::{Kernels, Shape};
use super::tables::Tables;
use super::{Header, Solved};
use crate::batches::{Room, flatten};

/// A GPU takes this many headers in each launch, so that few of its cores idle at a launch's end.
const GPU_BATCH: usize = 16;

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
    tables: Room<Tables>,
}

impl Solver {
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
        Ok(Self { queue, kernels, tables: Room::new(limit) })
    }

    /// The headers that are solved at once.
    pub fn batch(&self) -> usize {
        self.tables.limit
    }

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
            waiting.extend(headers.by_ref().take(self.batch().saturating_sub(waiting.len())));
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

    fn context() -> Context {
        Context::open(std::env::var("CLINIC_TEST_DEVICE").ok().as_deref()).unwrap()
    }

    /// Nonce 30 of the header of zeros has six solutions.
    fn solve(solver: Result<Solver, Error>) -> Solved {
        let solved = solver.unwrap().solve(&nonces([0; _]).nth(30).unwrap()).unwrap();
        for solution in &solved.solutions {
            verify(&solved.header, solution).unwrap();
        }
        solved
    }

    /// A CPU would otherwise run no barrier with more than one work-item.
    #[test]
    fn the_shape_for_the_smallest_gpus_finds_every_solution() {
        let solved = solve(Solver::with_shape(&context(), u64::MAX, Shape::ALL[2], ""));
        assert_eq!((solved.solutions.len(), solved.dropped), (6, 0));
    }

    #[test]
    fn overflow_is_counted_and_only_loses_solutions() {
        let context = context();
        let shape = Shape::for_device(context.device()).last().unwrap();
        let options = "-D SPARE=3 -D MAX_SOLUTIONS=1";
        let solved = solve(Solver::with_shape(&context, u64::MAX, shape, options));
        assert_eq!(solved.solutions.len(), 1);
        assert!(solved.dropped > 100, "{}", solved.dropped);
    }
}

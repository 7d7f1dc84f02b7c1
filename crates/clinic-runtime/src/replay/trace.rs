//! Runs a step's traced twin in the step's place.

use std::rc::Rc;

use clinic_launch::{Argument as Planned, Toolchain};
use clinic_profile::{Lanes, LineProfile, Listing, Sampling, Stores, Trace, TracedKernel, Tracer};
use clinic_sema::analyse;
use clinic_syntax::{Disk, Options, Source, Workspace};

use super::Replay;
use super::call::Call;
use crate::{Argument, Buffer, Error, Program};

pub struct TracedStep {
    pub counted: LineProfile,
    pub listing: Listing,
    pub may_spin: bool,
    /// For each buffer that the kernel is given whole, its index in the plan and the stores to it.
    pub stores: Vec<(usize, Stores)>,
}

struct StepTracer<'a> {
    replay: &'a Replay,
    step: usize,
    twin: Program,
    log: Option<Buffer<u8>>,
}

impl Replay {
    /// `None` if the kernel cannot be traced. The memories are left as the twin leaves them.
    pub fn trace(&self, step: usize) -> Result<Option<TracedStep>, Error> {
        let Some((traced, twin)) = self.twin(step) else { return Ok(None) };
        let mut tracer = StepTracer { replay: self, step, twin, log: None };
        let trace =
            match Trace::record(&traced, Lanes::default(), &mut Sampling::default(), &mut tracer) {
                Err(Error::Launch { .. } | Error::OutOfMemory | Error::TooLarge { .. }) => {
                    return Ok(None);
                }
                trace => trace?,
            };
        let arguments = || self.plan.steps[step].arguments.iter().map(|(_, argument)| argument);
        let sizes = Vec::from_iter(arguments().map(|argument| match argument {
            Planned::Memory(index) => self.plan.memories[*index].size() as u64,
            Planned::Part(_, bytes) => bytes.len() as u64,
            _ => 0,
        }));
        let stores =
            arguments().zip(trace.stores(&sizes)).filter_map(|(argument, stores)| match argument {
                Planned::Memory(index) if !stores.by_line.is_empty() => Some((*index, stores)),
                _ => None,
            });
        Ok(Some(TracedStep {
            counted: trace.profile(&sizes),
            stores: stores.collect(),
            listing: traced.listing.clone(),
            may_spin: traced.may_spin,
        }))
    }

    fn twin(&self, step: usize) -> Option<(TracedKernel, Program)> {
        let (step, context) = (&self.plan.steps[step], self.queue.context());
        let units =
            self.programs[step.program].given.iter().zip(&self.plan.programs[step.program].units);
        units.into_iter().find_map(|((text, options), unit)| {
            let (source, options) =
                (Rc::new(Source::new(&unit.path, text)), Options::parse(options));
            let (mut workspace, target) =
                (Workspace::new(Disk), context.device().target_for(&source, &options));
            let read = analyse(&mut workspace, source, &options, &target);
            let traced =
                TracedKernel::new(&read, &workspace.symbols, &options, None, &step.kernel)?.ok()?;
            let options = format!("{} -w", options.without_paths());
            let twin =
                context.build_verbatim(&String::from_utf8_lossy(&traced.source), &options)?;
            Some((traced, twin))
        })
    }
}

impl Tracer for StepTracer<'_> {
    type Error = Error;

    fn launch(&mut self, log_size: usize, request: [u32; 4]) -> Result<(), Error> {
        let Replay { plan, queue, calls, allocations, .. } = self.replay;
        self.replay.reset_all()?;
        allocations.iter().for_each(|allocation| allocation.mark_written());
        for (call, step) in calls.iter().zip(&plan.steps).take(self.step) {
            call.launch(queue, step)?;
        }
        let (log, step) =
            (self.log.insert(queue.context().buffer(log_size)?), &plan.steps[self.step]);
        queue.write(log, 0, &[0; Trace::HEADER_SIZE])?;
        let further = [Argument::buffer(log), Argument::value(&request)];
        Call::new(queue.context(), step, &self.twin, &plan.memories, allocations, &further)?
            .launch(queue, step)?
            .wait()
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        self.log.as_ref().map_or(Ok(()), |log| self.replay.queue.read(log, 0, bytes))
    }
}

//! Running what a launch file says.

mod allocation;
mod call;
mod trace;

use std::sync::Arc;
use std::time::Duration;

use clinic_launch::{Array, Plan};
use clinic_report::Report;

use self::allocation::Allocation;
use self::call::Call;
pub use self::trace::TracedStep;
use crate::{Clock, Context, Error, Event, Program, Queue};

/// A plan that is ready to run: its programs are built, and its inputs are on the device.
pub struct Replay {
    plan: Plan,
    /// First, so that it finishes before anything else is released.
    queue: Arc<Queue>,
    calls: Vec<Call>,
    programs: Vec<Arc<Program>>,
    allocations: Vec<Arc<Allocation>>,
}

impl Replay {
    pub fn new(context: &Context, plan: Plan) -> Result<Self, Error> {
        Self::assemble(Arc::new(context.queue()?), plan, None)
    }

    /// Another plan on the same queue. It shares the programs and the memories that both have.
    pub fn beside(&self, plan: Plan) -> Result<Self, Error> {
        Self::assemble(self.queue.clone(), plan, Some(self))
    }

    /// Another plan in this one's place. It keeps the programs that both have.
    pub fn into_next(mut self, plan: Plan) -> Result<Self, Error> {
        self.calls.clear();
        self.allocations.clear();
        self.plan.memories.clear();
        self.beside(plan)
    }

    fn assemble(queue: Arc<Queue>, plan: Plan, other: Option<&Self>) -> Result<Self, Error> {
        let programs = plan.programs.iter().map(|program| {
            let built = other.and_then(|other| {
                Some(&other.programs[other.plan.programs.iter().position(|it| it == program)?])
            });
            built.cloned().map_or_else(|| queue.context().build_planned(program).map(Arc::new), Ok)
        });
        let programs = programs.collect::<Result<Vec<_>, _>>()?;
        let allocations = plan.memories.iter().map(|memory| {
            let made = other.and_then(|other| {
                let index = other.plan.memories.iter().position(|it| it.starts_like(memory))?;
                Some(&other.allocations[index])
            });
            made.cloned().map_or_else(|| Allocation::new(&queue, memory).map(Arc::new), Ok)
        });
        let allocations = allocations.collect::<Result<Vec<_>, _>>()?;
        let calls = (plan.steps.iter())
            .map(|step| {
                Call::new(
                    queue.context(),
                    step,
                    &programs[step.program],
                    &plan.memories,
                    &allocations,
                    &[],
                )
            })
            .collect::<Result<_, _>>()?;
        Ok(Self { plan, queue, calls, programs, allocations })
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// An announcement for each repair that the programs needed.
    pub fn repairs(&self) -> Vec<Report> {
        self.programs.iter().flat_map(|program| program.repairs.clone()).collect()
    }

    /// Restores the memories that may have been written by a run of this replay, or of one that
    /// shares them.
    pub fn reset(&self) -> Result<(), Error> {
        let mut memories = self.allocations.iter().zip(&self.plan.memories);
        memories.try_for_each(|(allocation, memory)| allocation.restore(&self.queue, memory))
    }

    /// Restores the inputs too, which a faulty kernel may have overwritten.
    pub fn reset_all(&self) -> Result<(), Error> {
        self.allocations.iter().for_each(|allocation| allocation.mark_written());
        self.reset()
    }

    /// Runs the steps in order and waits. Gives each one's time by [the context's clock](Context::clock).
    pub fn run(&self) -> Result<Vec<Duration>, Error> {
        self.run_by(self.queue.context().clock()?)
    }

    /// The same by this clock.
    pub fn run_by(&self, clock: Clock) -> Result<Vec<Duration>, Error> {
        let memories = self.allocations.iter().zip(&self.plan.memories);
        memories.filter(|(_, memory)| memory.is_output).for_each(|(it, _)| it.mark_written());
        let launches = self.calls.iter().zip(&self.plan.steps);
        let events = launches.map(|(call, step)| {
            let event = call.launch(&self.queue, step)?;
            // The host can time only one step at a time.
            if clock == Clock::Host {
                event.wait()?;
            }
            Ok(event)
        });
        let time = |event: &Event| event.wait().and_then(|()| event.time_by(clock, event));
        events.collect::<Result<Vec<_>, Error>>()?.iter().map(time).collect()
    }

    /// Gives every byte of the buffer with this index in the plan one value, until the next reset.
    pub fn fill(&self, memory: usize, byte: u8) -> Result<(), Error> {
        self.allocations[memory].fill(&self.queue, byte)
    }

    /// Whether the memory with this index in the plan holds other bytes than before a run.
    pub fn has_changed(&self, memory: usize) -> Result<bool, Error> {
        self.allocations[memory].has_changed(&self.queue, &self.plan.memories[memory])
    }

    /// What the memory with this index in the plan holds before a run.
    pub fn initial(&self, memory: usize) -> Result<&[u8], Error> {
        self.allocations[memory].initial(&self.plan.memories[memory])
    }

    /// What the memory with this index in the plan holds now.
    pub fn read(&self, memory: usize) -> Result<Array, Error> {
        let mut bytes = Vec::new();
        self.read_into(memory, &mut bytes)?;
        Ok(Array { element: self.plan.memories[memory].element.clone(), bytes })
    }

    /// The same into a vector that is used again, since fresh pages cost more than the transfer.
    pub fn read_into(&self, memory: usize, bytes: &mut Vec<u8>) -> Result<(), Error> {
        self.allocations[memory].read(&self.queue, bytes)
    }
}

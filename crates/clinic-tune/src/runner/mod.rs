//! Builds and runs versions of a launch in a worker, where a crash or a hang is only a result.

mod protocol;
mod serve;

use std::io;
use std::time::Duration;

use clinic_launch::Variant;
use clinic_os::process::Exit;
use clinic_os::worker::{Deadline, Loss, Mode, Worker};
use clinic_report::{Report, units};
use clinic_runtime::Clock;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::protocol::Request;
pub(crate) use self::protocol::{Setup, Start, Traced};
pub use self::serve::serve;
use crate::outputs::{Judge, Outputs};
use crate::rig::DRIVERS;
use crate::{Discrepancy, Error, Failure, Fault, Rig};

pub const ROLE: &str = "runner";

/// Starting a driver and building get at least this long, however short a run is meant to be.
const LEAST_FOR_SETUP: Duration = Duration::from_secs(60);

/// A trace's timeout, in runs.
const TRACED_RUNS: u32 = 20;

pub(crate) struct Runner<'a> {
    worker: Worker,
    /// The device's own, unless it is set to the host's.
    pub(crate) clock: Clock,
    /// For one run. A run that is cancelled is said to have hung.
    deadline: Deadline<'a>,
}

impl<'a> Runner<'a> {
    pub(crate) fn start(rig: &Rig, setup: &Setup, deadline: Deadline<'a>) -> Result<Self, Error> {
        let refusal = |reason: &dyn ToString| {
            Error::Other(format!("cannot start a worker: {}", reason.to_string()))
        };
        let worker = start_worker(rig).map_err(|error| refusal(&error))?;
        let mut runner = Self { worker, clock: Clock::Device, deadline };
        runner.clock =
            runner.ask(setup, LEAST_FOR_SETUP).map_err(|failure| refusal(&failure.detail))?;
        Ok(runner)
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.worker.is_alive()
    }

    /// Returns an announcement of each repair that it took.
    pub(crate) fn build(&mut self, slot: usize, variant: &Variant) -> Result<Vec<Report>, Failure> {
        let timeout = self.deadline.timeout.max(LEAST_FOR_SETUP);
        self.ask(&Request::Build(slot, variant.clone()), timeout)
    }

    /// The time for one run.
    pub(crate) fn time(&mut self, slot: usize) -> Result<Duration, Failure> {
        self.ask(&Request::Time(slot, self.clock), self.deadline.timeout)
    }

    /// It builds a twin of each kernel, and runs that a few times.
    pub(crate) fn trace(&mut self, slot: usize) -> Result<Traced, Failure> {
        self.ask(
            &Request::Trace(slot),
            self.deadline.timeout.saturating_mul(TRACED_RUNS).saturating_add(LEAST_FOR_SETUP),
        )
    }

    /// The outputs of one run.
    pub(crate) fn check(&mut self, slot: usize, judge: &Judge) -> Result<Outputs, Failure> {
        self.check_from(slot, judge, &Start::default())
    }

    pub(crate) fn check_from(
        &mut self,
        slot: usize,
        judge: &Judge,
        start: &Start,
    ) -> Result<Outputs, Failure> {
        self.ask::<()>(&Request::Check(slot, start.clone()), self.deadline.timeout)?;
        let (outputs, inputs) = (judge.buffers().len(), judge.inputs().len());
        let deadline = Deadline { timeout: LEAST_FOR_SETUP, ..self.deadline };
        let messages = (0..outputs + 2 * inputs).map(|_| self.worker.receive_bytes(deadline));
        let messages = messages.collect::<Result<Vec<_>, _>>();
        let mut results = messages.map_err(|loss| failure_of(loss, LEAST_FOR_SETUP))?;
        let inputs = results.split_off(outputs);
        Ok(judge.outputs(results, inputs.as_chunks().0))
    }

    /// The outputs of the first run, and for each buffer the first way in which a later run differs.
    pub(crate) fn check_repeatedly(
        &mut self,
        slot: usize,
        judge: &Judge,
        runs: usize,
    ) -> Result<(Outputs, Vec<Discrepancy>), Failure> {
        let (mut first, mut unstable) = (self.check(slot, judge)?, Vec::<Discrepancy>::new());
        for _ in 1..runs {
            let later = self.check(slot, judge)?;
            let mut found = judge.discrepancies(&later, &first);
            if first.overwritten.is_empty() {
                first.overwritten = later.overwritten;
            }
            found.retain(|new| unstable.iter().all(|known| known.buffer != new.buffer));
            unstable.extend(found);
        }
        Ok((first, unstable))
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        message: &impl Serialize,
        timeout: Duration,
    ) -> Result<T, Failure> {
        let reply = self.worker.ask(message, Deadline { timeout, ..self.deadline });
        let reply: Result<T, Failure> = reply.map_err(|loss| failure_of(loss, timeout))?;
        // A driver that has seen a kernel fail may refuse all that follows.
        if reply.as_ref().is_err_and(|failure| failure.fault == Fault::Crashed) {
            self.worker.kill();
        }
        reply
    }
}

fn start_worker(rig: &Rig) -> io::Result<Worker> {
    let mut command = Worker::command(ROLE)?;
    command.envs(rig.drivers.iter().map(|drivers| (DRIVERS, drivers)));
    Worker::start(command, Mode::Background)
}

fn failure_of(loss: Loss, timeout: Duration) -> Failure {
    match loss {
        Loss::TimedOut => {
            let timeout = units::seconds(timeout.as_secs_f64());
            Fault::Hung.with(format!("it had not ended after {timeout}"))
        }
        Loss::Ended { exit, log } => {
            let end = match exit {
                Exit::Code(code) => format!("ended with exit status {code}"),
                Exit::Crashed(signal) | Exit::Killed(signal) => format!("died of {signal}"),
            };
            let cause = log.lines().last().map(|line| format!(": {line}")).unwrap_or_default();
            Fault::Crashed.with(format!("its process {end}{cause}"))
        }
        Loss::Broken(error) => Fault::Crashed.with(error),
    }
}

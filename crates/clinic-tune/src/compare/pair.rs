//! The runners of both versions, which may be one.

use std::time::Duration;

use clinic_launch::Variant;
use clinic_report::Report;
use clinic_runtime::Clock;

use super::Stage;
use crate::outputs::{Judge, Outputs};
use crate::runner::{Runner, Start, Traced};
use crate::{Error, Failure, Timing, timing};

pub(super) struct Pair<'a> {
    runners: Vec<Runner<'a>>,
    /// Both are timed alike.
    pub(super) clock: Clock,
    traced: [Option<Traced>; 2],
    progress: &'a dyn Fn(Stage),
}

impl<'a> Pair<'a> {
    pub(super) fn new(mut runners: Vec<Runner<'a>>, progress: &'a dyn Fn(Stage)) -> Self {
        let clock = runners.iter().map(|runner| runner.clock).fold(Clock::Device, Clock::max);
        runners.iter_mut().for_each(|runner| runner.clock = clock);
        Self { runners, clock, traced: [None, None], progress }
    }

    fn ask<T>(
        &mut self,
        version: usize,
        request: impl FnOnce(&mut Runner) -> Result<T, Failure>,
    ) -> Result<T, Error> {
        let runner = version % self.runners.len();
        request(&mut self.runners[runner]).map_err(|failure| Error::Failed { version, failure })
    }

    pub(super) fn build(
        &mut self,
        version: usize,
        variant: &Variant,
    ) -> Result<Vec<Report>, Error> {
        (self.progress)(Stage::Building(version));
        self.ask(version, |runner| runner.build(version, variant))
    }

    pub(super) fn run(
        &mut self,
        version: usize,
        judge: &Judge,
        start: &Start,
    ) -> Result<Outputs, Error> {
        (self.progress)(Stage::Running(version));
        self.ask(version, |runner| runner.check_from(version, judge, start))
    }

    pub(super) fn race(&mut self, limit: Duration) -> Result<Timing, Error> {
        (self.progress)(Stage::Timing);
        let time = |slot| self.ask(slot, |runner| runner.time(slot));
        Ok(timing::race(2, limit, &mut fastrand::Rng::new(), time)?[1])
    }

    /// A trace that fails is empty, so no order is inferred from it.
    pub(super) fn trace(&mut self, version: usize) -> &Traced {
        let traced = self.traced[version].take().unwrap_or_else(|| {
            (self.progress)(Stage::Tracing(version));
            self.ask(version, |runner| runner.trace(version)).unwrap_or_default()
        });
        self.traced[version].insert(traced)
    }

    pub(super) fn traces(&mut self) -> [&Traced; 2] {
        self.trace(0);
        self.trace(1);
        self.traced.each_ref().map(|traced| traced.as_ref().expect("both have just been traced"))
    }
}

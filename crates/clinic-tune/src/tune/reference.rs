//! The reference launch, and the check of a candidate's results against it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use clinic_launch::{Plan, Variant};
use clinic_os::worker::Deadline;
use clinic_report::Report;
use clinic_runtime::{Clock, Device, Subject};

use super::Settings;
use crate::doubts::data::{InitialData, examine};
use crate::outputs::{Judge, Outputs};
use crate::runner::{Runner, Setup, Start};
use crate::{Discrepancy, Doubt, Error, Failure, Fault, Rig, doubts};

/// How many runs are checked for the reference and for a finalist, in order to expose races.
pub(super) const CAREFUL_RUNS: usize = 3;
/// A candidate is timed for about this long, within these numbers of runs.
const TIMING: Duration = Duration::from_millis(30);
const RUNS: [usize; 2] = [3, 30];

/// The default timeouts: that of the reference, and the least for a candidate, whose first run may
/// include the driver's last stage of compiling.
const OWN_TIMEOUT: Duration = Duration::from_secs(60);
const LEAST_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT_IN_RUNS: u32 = 20;

/// Where a worker builds the reference beside its candidates.
const SPARE_SLOT: usize = usize::MAX;

pub(super) struct Reference<'a> {
    pub(super) rig: &'a Rig,
    pub(super) device: &'a Device,
    pub(super) variant: Variant,
    pub(super) plan: Plan,
    pub(super) repairs: Vec<Report>,
    judge: Judge,
    outputs: Outputs,
    /// The outputs that start as zeros by default, and the results if they start from ones.
    from_ones: Option<(Start, Outputs)>,
    pub(super) seconds: f64,
    pub(super) clock: Clock,
    /// About its inputs and its results.
    pub(super) doubts: Vec<Doubt>,
    /// How long one run takes in all, with restoring its buffers.
    pub(super) turnaround: Duration,
    timeout: Duration,
    /// A hash of the reference, its inputs, the criteria and the device.
    digest: u64,
}

impl<'a> Reference<'a> {
    pub(super) fn take(
        rig: &'a Rig,
        device: &'a Device,
        variant: Variant,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let plan = rig.file.plan(&variant, device)?;
        let judge = Judge::new(&rig.file, &plan, &settings.criteria)?;
        let deadline = Deadline::after(settings.timeout.unwrap_or(OWN_TIMEOUT));
        let mut runner = Runner::start(rig, &Setup::new(rig, device, &variant, &judge), deadline)?;

        let failed = |failure| Error::Failed { version: 0, failure };
        let repairs = runner.build(0, &variant).map_err(failed)?;
        let (outputs, unstable) =
            runner.check_repeatedly(0, &judge, CAREFUL_RUNS).map_err(failed)?;
        if let Some(discrepancy) = unstable.into_iter().next() {
            return Err(Error::Unstable(discrepancy));
        }
        check_inputs_kept(&outputs).map_err(failed)?;
        if let Some(discrepancy) = judge.unmet_expectations(&plan, &outputs)?.first() {
            return Err(failed(Fault::Wrong.with(discrepancy)));
        }
        let blank = doubts::blank::outputs(&judge, &[&plan]);
        let blank = Start { ones: blank, ..Start::default() };
        let from_ones = (!blank.ones.is_empty()).then(|| runner.check_from(0, &judge, &blank));
        let from_ones = from_ones.transpose().map_err(failed)?.map(|outputs| (blank, outputs));
        let seconds = quick_time(&mut runner, f64::INFINITY).map_err(failed)?;
        let start = Instant::now();
        runner.time(0).map_err(failed)?;
        let turnaround = start.elapsed();

        let mut hasher = DefaultHasher::new();
        (digest(&plan, device), format!("{judge:?}")).hash(&mut hasher);
        for memory in &plan.memories {
            (memory.initial()?.bytes, memory.expected()?.map(|it| it.bytes)).hash(&mut hasher);
        }
        Ok(Self {
            doubts: examine(&plan, &judge, &InitialData::read(&plan, &judge)?, &outputs).doubts,
            clock: runner.clock,
            timeout: settings.timeout.unwrap_or(LEAST_TIMEOUT.max(TIMEOUT_IN_RUNS * turnaround)),
            digest: hasher.finish(),
            rig,
            device,
            variant,
            plan,
            repairs,
            judge,
            outputs,
            from_ones,
            seconds,
            turnaround,
        })
    }

    pub(super) fn runner<'w>(
        &self,
        is_cancelled: &'w (dyn Fn() -> bool + Sync),
    ) -> Result<Runner<'w>, Error> {
        let setup = Setup::new(self.rig, self.device, &self.variant, &self.judge);
        Runner::start(self.rig, &setup, Deadline { timeout: self.timeout, is_cancelled })
    }

    /// A candidate's plan. Fails if it does not fit the launch file, or changes the size of an
    /// output.
    pub(super) fn plan(&self, variant: &Variant) -> Result<Plan, Failure> {
        let plan = self.rig.file.plan_like(&self.plan, variant, self.device)?;
        self.judge
            .size_error(&self.plan, &plan)
            .map_or(Ok(plan), |size_error| Err(Fault::Wrong.with(size_error)))
    }

    /// A hash of all that a candidate's outcome depends on.
    pub(super) fn fingerprint(&self, plan: &Plan, has_hung: bool) -> String {
        let mut hasher = DefaultHasher::new();
        // Only the timeout's magnitude counts, since it is derived from a measured time.
        let timeout = has_hung.then(|| self.timeout.as_millis().checked_ilog2());
        (self.digest, digest(plan, self.device), timeout).hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    /// Whether the sources are unchanged since the reference was taken.
    pub(super) fn is_current(&self) -> bool {
        let now = self.plan(&self.variant);
        now.is_ok_and(|now| digest(&now, self.device) == digest(&self.plan, self.device))
    }

    /// `plan` is that of the version in `slot`.
    pub(super) fn verify(
        &self,
        runner: &mut Runner,
        slot: usize,
        plan: &Plan,
    ) -> Result<(), Failure> {
        let judge = self.judge.clone().including(plan);
        let found = runner.check(slot, &judge)?;
        check_inputs_kept(&found)?;
        if let Some(first) = judge.discrepancies(&found, &self.outputs).first() {
            return Err(Fault::Wrong.with(first));
        }
        let ones = doubts::blank::outputs(&judge, &[&self.plan, plan]);
        if ones.is_empty() {
            return Ok(());
        }
        let blank = Start { ones, ..Start::default() };
        let expected = match &self.from_ones {
            Some((start, outputs)) if start.ones == blank.ones => outputs,
            // The candidate only stores to an output that the reference adds to.
            _ => {
                runner.build(SPARE_SLOT, &self.variant)?;
                &runner.check_from(SPARE_SLOT, &judge, &blank)?
            }
        };
        let found = runner.check_from(slot, &judge, &blank)?;
        let doubt = judge.discrepancies(&found, expected).first().map(doubts::blank::doubt);
        doubt.map_or(Ok(()), |it| Err(Fault::Wrong.with(it.message)))
    }
}

fn check_inputs_kept(outputs: &Outputs) -> Result<(), Failure> {
    outputs.overwritten.first().map_or(Ok(()), |Discrepancy { buffer, difference, .. }| {
        Err(Fault::Wrong.with(format!("it overwrites its input: {buffer}{}", difference.first)))
    })
}

/// The first quartile of the times of the version in slot 0. Interference adds time, but the
/// minimum is noisy too: on a GPU a rare run starts microseconds sooner. A version that is far
/// slower than `best` gets few runs.
pub(super) fn quick_time(runner: &mut Runner, best: f64) -> Result<f64, Failure> {
    let (start, mut times) = (Instant::now(), Vec::new());
    loop {
        times.push(runner.time(0)?.as_secs_f64().max(1e-9));
        times.sort_by(f64::total_cmp);
        let (runs, spent, is_hopeless) = (times.len(), start.elapsed(), times[0] > 2.0 * best);
        let is_enough = match runs < RUNS[0] {
            true => is_hopeless && spent >= 10 * TIMING,
            false => is_hopeless || spent >= TIMING || runs == RUNS[1],
        };
        if is_enough {
            return Ok(times[runs / 4]);
        }
    }
}

/// A hash of the plan and the device that does not depend on the working folder.
fn digest(plan: &Plan, device: &Device) -> u64 {
    let mut hasher = DefaultHasher::new();
    format!("{:?}", (Subject::of(plan, device), &plan.steps)).hash(&mut hasher);
    for program in &plan.programs {
        program.link_options.hash(&mut hasher);
        program.units.iter().for_each(|unit| unit.digest.hash(&mut hasher));
    }
    plan.memories.iter().for_each(|memory| memory.size().hash(&mut hasher));
    hasher.finish()
}

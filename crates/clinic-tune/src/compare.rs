//! Two versions of a launch: do they give the same results, and which is faster?

use std::time::Duration;

use clinic_launch::Variant;
use clinic_os::worker::Deadline;
use clinic_report::Report;
use clinic_runtime::{Clock, Device};

use crate::doubts::macros::Planned;
use crate::outputs::Judge;
use crate::runner::{Runner, Setup};
use crate::{Agreement, Criteria, Discrepancy, Doubt, Error, Failure, Rig, Timing, doubts, timing};

pub struct Version<'a> {
    pub variant: Variant,
    pub device: &'a Device,
}

pub struct Settings {
    pub criteria: Criteria,
    /// How often each version's results are read.
    pub runs: usize,
    /// For timing, which ends sooner if it is settled. With 0 there is none.
    pub time: Duration,
    /// For one run.
    pub timeout: Duration,
}

/// Arrays are by version. The first is the baseline.
pub struct Comparison {
    pub repairs: Vec<Report>,
    /// Where the baseline is not what the launch file expects.
    pub unexpected: Vec<Discrepancy>,
    /// Where a version disagrees with its own first run.
    pub unstable: [Vec<Discrepancy>; 2],
    /// Where a version has written to an input.
    pub overwritten: [Vec<Discrepancy>; 2],
    /// For each output on which the baseline agrees with itself. A decisive doubt leaves no agreement.
    pub verdicts: Vec<Result<Agreement, Discrepancy>>,
    pub doubts: Vec<Doubt>,
    pub timing: Option<Timing>,
    pub clock: Clock,
}

pub fn compare(
    rig: &Rig,
    versions: &[Version; 2],
    settings: &Settings,
) -> Result<Comparison, Error> {
    let [first, second] = versions;
    let baseline = rig.file.plan(&first.variant, first.device)?;
    let other = rig.file.plan_like(&baseline, &second.variant, second.device)?;
    let judge = Judge::new(&rig.file, &baseline, &settings.criteria)?.including(&other);
    if let Some(size_error) = judge.size_error(&baseline, &other) {
        return Err(Error::Other(format!("in the second version, {size_error}")));
    }

    // On one device both use the same memory, since where that lies changes a kernel's time.
    let devices = if first.device.index == second.device.index { 1 } else { 2 };
    let start = |version: &Version| {
        let deadline = Deadline::after(settings.timeout);
        Runner::start(rig, &Setup::new(rig, version.device, &first.variant, &judge), deadline)
    };
    let mut pair = Pair(versions[..devices].iter().map(start).collect::<Result<_, _>>()?);

    // Both are timed alike.
    let clock = pair.0.iter().map(|runner| runner.clock).fold(Clock::Device, Clock::max);
    pair.0.iter_mut().for_each(|runner| runner.clock = clock);

    let mut repairs = Vec::new();
    for (slot, version) in versions.iter().enumerate() {
        repairs.extend(pair.ask(slot, |runner| runner.build(slot, &version.variant))?);
    }
    let mut repeat =
        |slot| pair.ask(slot, |runner| runner.check_repeatedly(slot, &judge, settings.runs));
    let ((expected, first_unstable), (found, second_unstable)) = (repeat(0)?, repeat(1)?);
    let unstable = [first_unstable, second_unstable];

    let [a, b] = [(0, &baseline), (1, &other)].map(|(index, plan)| {
        let (device, variant) = (versions[index].device, &versions[index].variant);
        Planned { file: &rig.file, device, baseline: &baseline, variant, plan }
    });
    let mut doubts = b.idle_settings(&a);
    if doubts.is_empty() && baseline.digest() == other.digest() {
        doubts = a.idle_settings(&b);
    }
    doubts.extend(doubts::data::doubts(&baseline, &judge, &expected)?);
    let blank = doubts::blank::outputs(&judge, &[&baseline, &other]);
    let agrees =
        unstable.iter().all(Vec::is_empty) && judge.discrepancies(&found, &expected).is_empty();
    if agrees && !blank.is_empty() {
        let mut from_ones = |slot| pair.ask(slot, |it| it.check_from_ones(slot, &judge, &blank));
        let discrepancies = judge.discrepancies(&from_ones(1)?, &from_ones(0)?);
        doubts.extend(discrepancies.iter().map(doubts::blank::doubt));
    }
    let is_unfounded = doubts.iter().any(|doubt| doubt.is_decisive);

    let time = |slot| pair.ask(slot, |runner| runner.time(slot));
    let race = || timing::race(2, settings.time, &mut fastrand::Rng::new(), time);
    let timing = (!settings.time.is_zero() && !is_unfounded)
        .then(race)
        .transpose()?
        .map(|timings| timings[1]);

    let mut verdicts = judge.verdicts(&found, &expected, true);
    let is_unstable = |buffer: &String| unstable[0].iter().any(|it| it.buffer == *buffer);
    verdicts.retain(|verdict| {
        !is_unstable(verdict.as_ref().map_or_else(|it| &it.buffer, |it| &it.buffer))
    });
    verdicts.retain(|verdict| verdict.is_err() || !is_unfounded);
    let untouched = judge.untouched(&baseline, &expected)?;
    verdicts.iter_mut().flatten().for_each(|it| it.is_untouched = untouched.contains(&it.buffer));
    let unexpected = judge.unmet_expectations(&baseline, &expected)?;
    let overwritten = [expected.overwritten, found.overwritten];
    Ok(Comparison { repairs, unexpected, unstable, overwritten, verdicts, doubts, timing, clock })
}

/// The runners of both versions, which may be one.
struct Pair<'a>(Vec<Runner<'a>>);

impl Pair<'_> {
    fn ask<T>(
        &mut self,
        version: usize,
        request: impl FnOnce(&mut Runner) -> Result<T, Failure>,
    ) -> Result<T, Error> {
        let runner = version % self.0.len();
        request(&mut self.0[runner]).map_err(|failure| Error::Failed { version, failure })
    }
}

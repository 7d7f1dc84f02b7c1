//! Two versions of a launch: do they give the same results, and which is faster?

use std::time::Duration;

use clinic_launch::Variant;
use clinic_report::Report;
use clinic_runtime::Device;

use crate::outputs::Judge;
use crate::worker::{Patience, Setup, Worker};
use crate::{Agreement, Criteria, Discrepancy, Error, Failure, Rig, Timing, timing};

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
    /// For each output on which the baseline agrees with itself.
    pub verdicts: Vec<Result<Agreement, Discrepancy>>,
    /// The baseline left every output as it was, so agreeing with it means little.
    pub is_idle: bool,
    pub timing: Option<Timing>,
}

pub fn compare(
    rig: &Rig,
    versions: &[Version; 2],
    settings: &Settings,
) -> Result<Comparison, Error> {
    let [first, second] = versions;
    let baseline = rig.file.plan(&first.variant, &first.device.target())?;
    let other = rig.file.plan_like(&baseline, &second.variant, &second.device.target())?;
    let judge = Judge::new(&rig.file, &baseline, &settings.criteria)?;
    if let Some(misfit) = judge.misfit(&baseline, &other) {
        return Err(Error::Other(format!("in the second version, {misfit}")));
    }

    // On one device both use the same memory, since where that lies changes a kernel's time.
    let devices = if first.device.index == second.device.index { 1 } else { 2 };
    let start = |version: &Version| {
        let patience = Patience { timeout: settings.timeout, is_called_off: &|| false };
        Worker::start(rig, &Setup::new(rig, version.device, &first.variant, &judge), patience)
    };
    let mut pair = Pair(versions[..devices].iter().map(start).collect::<Result<_, _>>()?);

    let mut repairs = Vec::new();
    for (slot, version) in versions.iter().enumerate() {
        repairs.extend(pair.ask(slot, |worker| worker.build(slot, &version.variant))?);
    }
    let mut repeat =
        |slot| pair.ask(slot, |worker| worker.check_repeatedly(slot, &judge, settings.runs));
    let ((expected, first_unstable), (found, second_unstable)) = (repeat(0)?, repeat(1)?);
    let unstable = [first_unstable, second_unstable];
    let time = |slot| pair.ask(slot, |worker| worker.time(slot));
    let race = || timing::race(2, settings.time, &mut fastrand::Rng::new(), time);
    let timing = (!settings.time.is_zero()).then(race).transpose()?.map(|timings| timings[1]);

    let mut verdicts = judge.verdicts(&found, &expected, true);
    let is_unstable = |buffer: &String| unstable[0].iter().any(|it| it.buffer == *buffer);
    verdicts.retain(|verdict| {
        !is_unstable(verdict.as_ref().map_or_else(|it| &it.buffer, |it| &it.buffer))
    });
    let unexpected = judge.disappointments(&baseline, &expected)?;
    let is_idle = judge.is_untouched(&baseline, &expected)?;
    Ok(Comparison { repairs, unexpected, unstable, verdicts, is_idle, timing })
}

/// The workers of both versions, which may be one.
struct Pair<'a>(Vec<Worker<'a>>);

impl Pair<'_> {
    fn ask<T>(
        &mut self,
        version: usize,
        request: impl FnOnce(&mut Worker) -> Result<T, Failure>,
    ) -> Result<T, Error> {
        let worker = version % self.0.len();
        request(&mut self.0[worker]).map_err(|failure| Error::Failed { version, failure })
    }
}

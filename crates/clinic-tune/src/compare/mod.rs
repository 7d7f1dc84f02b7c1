//! Two versions of a launch: do they give the same results, and which is faster?

mod pair;
mod placement;
mod results;
mod writers;

use std::time::Duration;

use clinic_launch::{Memory, Plan, Variant};
use clinic_os::worker::Deadline;
use clinic_profile::traffic::{self, Changes};
use clinic_report::Report;
use clinic_runtime::{Clock, Device};

use self::pair::Pair;
use self::results::Results;
pub use self::results::TableNote;
pub use self::writers::Writers;
use crate::doubts::data::InitialData;
use crate::doubts::macros::Planned;
use crate::outputs::Judge;
use crate::runner::{Runner, Setup};
use crate::{Agreement, Criteria, Discrepancy, Doubt, Error, Rig, Speed, Timing, doubts};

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
    /// Lines' traffic is compared even if the times do not differ.
    pub wants_traffic: bool,
}

/// What is about to be done, to the version with this index.
#[derive(Clone, Copy)]
pub enum Stage {
    Building(usize),
    Running(usize),
    Tracing(usize),
    Timing,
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
    /// The outputs in which the order of the records was found not to matter, or stale bytes were left out.
    pub tables: Vec<TableNote>,
    /// For each verdict that is a discrepancy, in order.
    pub writers: Vec<Writers>,
    pub traffic: Option<Changes>,
    pub doubts: Vec<Doubt>,
    pub timing: Option<Timing>,
    pub clock: Clock,
}

pub fn compare(
    rig: &Rig,
    versions: &[Version; 2],
    settings: &Settings,
    progress: &dyn Fn(Stage, &Plan),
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
    let progress = |stage| progress(stage, &baseline);
    let read_data = || {
        let expectations = judge.memories(&baseline).map(Memory::expected);
        Ok::<_, Error>((
            InitialData::read(&baseline, &judge)?,
            expectations.collect::<Result<Vec<_>, _>>()?,
        ))
    };
    // This process has nothing else to do while the workers build.
    let (mut pair, repairs, (initial, expectations)) = std::thread::scope(|scope| {
        let data = scope.spawn(read_data);
        let runners = versions[..devices].iter().map(start).collect::<Result<_, _>>()?;
        let mut pair = Pair::new(runners, &progress);
        let repairs = [pair.build(0, &first.variant)?, pair.build(1, &second.variant)?].concat();
        let data = data.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok::<_, Error>((pair, repairs, data))
    })?;
    let mut results =
        Results::gather(&mut pair, judge, [&baseline, &other], &initial, settings.runs)?;

    let [a, b] = [(0, &baseline), (1, &other)].map(|(index, plan)| {
        let (device, variant) = (versions[index].device, &versions[index].variant);
        Planned { file: &rig.file, device, baseline: &baseline, variant, plan }
    });
    let mut doubts = b.idle_settings(&a);
    if doubts.is_empty() && baseline.digest() == other.digest() {
        doubts = a.idle_settings(&b);
    }
    let examine = || doubts::data::examine(&baseline, &results.judge, &initial, results.as_given());
    let (examined, mut verdicts) = rayon::join(examine, || results.verdicts());
    doubts.extend(examined.doubts);
    if results.unstable.iter().all(Vec::is_empty) && verdicts.iter().all(Result::is_ok) {
        doubts.extend(results.doubts_about_tables());
        doubts.extend(results.doubts_about_zeros(&mut pair)?);
    }
    let is_unfounded = doubts.iter().any(|doubt| doubt.is_decisive);
    verdicts.retain(|verdict| verdict.is_err() || !is_unfounded);
    verdicts
        .iter_mut()
        .flatten()
        .for_each(|it| it.is_untouched = examined.untouched.contains(&it.buffer));
    let unexpected = results.unmet_expectations(&expectations);

    let is_timed = !settings.time.is_zero() && !is_unfounded;
    let timing = is_timed.then(|| pair.race(settings.time)).transpose()?;

    let discrepancies =
        Vec::from_iter(verdicts.iter().filter_map(|verdict| verdict.as_ref().err()));
    let wants_traffic =
        settings.wants_traffic || timing.is_some_and(|it| it.speed() != Speed::Noise);
    let traced = (wants_traffic || !discrepancies.is_empty()).then(|| pair.traces());
    let writers = discrepancies
        .iter()
        .map(|it| traced.map(|traced| Writers::of(it, traced)).unwrap_or_default())
        .collect();
    let traced = traced.filter(|traced| wants_traffic && traced.iter().all(|it| it.is_whole));
    let traffic = traced.map(|traced| traffic::changes(traced.map(|it| &it.traffic[..])));

    let (tables, overwritten, clock) = (results.notes(), results.overwritten(), pair.clock);
    let unstable = results.unstable;
    Ok(Comparison {
        repairs,
        unexpected,
        unstable,
        overwritten,
        verdicts,
        tables,
        writers,
        traffic,
        doubts,
        timing,
        clock,
    })
}

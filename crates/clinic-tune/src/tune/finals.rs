//! The finals: the fastest candidates are verified again, and timed in turn with the reference. The
//! least of many noisy times is biased low, so the search's own times cannot decide.

use std::time::Duration;

use super::record::Record;
use super::reference::CAREFUL_RUNS;
use super::{Finalist, Outcome, Trial, Tuner, ranked};
use crate::runner::Runner;
use crate::{Error, Failure, Point, Timing, timing};

const MOST_FINALISTS: usize = 5;
/// A candidate that took more than this many times the best time is not a finalist.
const FURTHEST_BEHIND: f64 = 2.0;
const RACE: Duration = Duration::from_secs(2);
/// The least number of runs that a finalist costs.
const RUNS: u32 = 20;

/// The part of a budget to keep for the finals.
pub(super) fn share_of(budget: Duration, tuner: &Tuner) -> Duration {
    let needed = tuner.reference.turnaround * RUNS * (MOST_FINALISTS as u32 + 1);
    (needed.max(RACE) + Duration::from_secs(1)).min(budget / 5)
}

/// The fastest comes first. There are none after an interrupt.
pub(super) fn run(
    tuner: &Tuner,
    record: &mut Record,
    is_interrupted: &(dyn Fn() -> bool + Sync),
) -> Result<Vec<Finalist>, Error> {
    let share = tuner.settings.budget.map(|budget| share_of(budget, tuner));
    let affordable =
        share.map_or(f64::MAX, |it| it.div_duration_f64(tuner.reference.turnaround * RUNS) - 1.0);
    loop {
        let best = record.best_seconds().unwrap_or_default();
        let is_close = |&(_, seconds): &(&Trial, f64)| seconds <= best * FURTHEST_BEHIND;
        let leaders = ranked(&record.trials).into_iter().take_while(is_close);
        let count = (affordable as usize).clamp(1, MOST_FINALISTS);
        let points = Vec::from_iter(leaders.take(count).map(|(trial, _)| trial.point.clone()));
        if points.is_empty() {
            return Ok(Vec::new());
        }
        let limit = share.map_or(RACE, |share| RACE.min(share / 2));
        match tuner
            .reference
            .runner(is_interrupted)
            .map(|runner| race(tuner, runner, &points, limit))
        {
            _ if is_interrupted() => return Ok(Vec::new()),
            Err(error) => return Err(error),
            Ok(Ok(timings)) => {
                let finalists = points.into_iter().zip(&timings[1..]);
                let mut finalists =
                    Vec::from_iter(finalists.map(|(point, &timing)| Finalist { point, timing }));
                finalists.sort_by(|a, b| a.timing.ratio.total_cmp(&b.timing.ratio));
                return Ok(finalists);
            }
            Ok(Err((0, failure))) => return Err(Error::Failed { version: 0, failure }),
            Ok(Err((slot, failure))) => {
                let point = points[slot - 1].clone();
                let plan = tuner.reference.plan(&tuner.variant(&point)).ok();
                record.add(tuner, point, plan.as_ref(), Outcome::Failed(failure))?;
            }
        }
    }
}

/// Slot 0 holds the reference. A failure comes with its slot.
fn race(
    tuner: &Tuner,
    mut runner: Runner,
    points: &[Point],
    limit: Duration,
) -> Result<Vec<Timing>, (usize, Failure)> {
    let candidates = points.iter().map(|point| tuner.variant(point));
    for (slot, variant) in
        [tuner.reference.variant.clone()].into_iter().chain(candidates).enumerate()
    {
        let verified = tuner.reference.plan(&variant).and_then(|plan| {
            runner.build(slot, &variant)?;
            (0..CAREFUL_RUNS).try_for_each(|_| tuner.reference.verify(&mut runner, slot, &plan))
        });
        verified.map_err(|failure| (slot, failure))?;
    }
    let time = |slot| runner.time(slot).map_err(|failure| (slot, failure));
    timing::race(points.len() + 1, limit, &mut fastrand::Rng::new(), time)
}

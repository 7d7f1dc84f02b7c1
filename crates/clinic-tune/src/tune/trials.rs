//! Tries candidates, with a thread and a runner for each that is in progress. Many build at once,
//! but one that is timed has the device to itself.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};
use std::time::{Duration, Instant};

use clinic_launch::{Plan, Variant};
use clinic_runtime::Kind;

use super::record::Record;
use super::reference::{Reference, quick_time};
use super::{End, Outcome, Trial, Tuner};
use crate::runner::Runner;
use crate::{Error, Failure, Fault, Point, Search};

/// How often the caller is shown the trials so far.
const TICK: Duration = Duration::from_millis(50);
const MOST_JOBS: usize = 16;
/// What a driver may take of a device's memory for each process.
const CONTEXT_BYTES: u64 = 512 << 20;

struct Pool<'a> {
    tuner: &'a Tuner<'a>,
    state: Mutex<State<'a>>,
    /// Timing takes this lock exclusively. A run that only checks results shares it, and so does
    /// all other work if the device is the CPU.
    device: RwLock<()>,
    is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

struct State<'a> {
    search: Search<'a>,
    record: &'a mut Record,
    /// How many more candidates may be begun.
    allowance: usize,
}

/// Candidates that are in progress at the deadline or at an interrupt are abandoned.
pub(super) fn run(
    tuner: &Tuner,
    record: &mut Record,
    deadline: Option<Instant>,
    is_interrupted: &(dyn Fn() -> bool + Sync),
    watch: &mut dyn FnMut(&[Trial]),
) -> Result<End, Error> {
    let settings = tuner.settings;
    let mut search = if settings.is_exhaustive { Search::random } else { Search::guided }(
        &tuner.space,
        settings.seed,
    );
    record
        .trials
        .iter()
        .for_each(|trial| search.record(trial.point.clone(), trial.outcome.seconds()));
    let size = tuner.space.points().map_or(usize::MAX, <[_]>::len);
    let allowance =
        settings.evaluations.unwrap_or(size).min(size).saturating_sub(record.trials.len());

    let has_failed = AtomicBool::new(false);
    let is_late = || deadline.is_some_and(|deadline| Instant::now() >= deadline);
    let is_cancelled = || is_interrupted() || is_late() || has_failed.load(Relaxed);
    let state = Mutex::new(State { search, record, allowance });
    let pool = Pool { tuner, state, device: RwLock::new(()), is_cancelled: &is_cancelled };
    let jobs = settings.jobs.unwrap_or_else(|| usual_jobs(&tuner.reference)).min(allowance);
    std::thread::scope(|scope| {
        let work = |job| pool.work(job).inspect_err(|_| has_failed.store(true, Relaxed));
        let threads = Vec::from_iter((0..jobs).map(|job| scope.spawn(move || work(job))));
        while !threads.iter().all(|thread| thread.is_finished()) {
            std::thread::sleep(TICK);
            let trials = pool.state().record.trials.clone();
            watch(&trials);
        }
        threads.into_iter().try_for_each(|thread| thread.join().expect("a trial does not panic"))
    })?;

    let tried = pool.state().record.trials.len();
    Ok(match settings.evaluations {
        _ if is_interrupted() => End::Interrupted,
        _ if tried >= size => End::Exhausted,
        Some(limit) if tried >= limit => End::Evaluations,
        _ if is_late() => End::Budget,
        _ => End::Exhausted,
    })
}

/// One for each core, as far as their buffers fit in half of the device's memory.
fn usual_jobs(reference: &Reference) -> usize {
    let bytes: usize = reference.plan.memories.iter().map(|memory| memory.size()).sum();
    let fitting = reference.device.memory / 2 / (3 * bytes as u64 + CONTEXT_BYTES);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    cores.min(fitting as usize).clamp(1, MOST_JOBS)
}

impl<'a> Pool<'a> {
    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps timing away while the processor is busy, if the device is the processor.
    fn block_timing_on_cpu(&self) -> Option<impl Sized> {
        (self.tuner.reference.device.kind == Kind::Cpu).then(|| self.device.read())
    }

    fn work(&self, job: usize) -> Result<(), Error> {
        let start = || {
            let _host = self.block_timing_on_cpu();
            self.tuner.reference.runner(self.is_cancelled)
        };
        let trials = match start() {
            Ok(runner) => self.try_all(runner, start),
            // Some devices take only one process at a time.
            Err(_) if job > 0 => Ok(()),
            Err(error) => Err(error),
        };
        trials.or_else(|error| if (self.is_cancelled)() { Ok(()) } else { Err(error) })
    }

    fn try_all(
        &self,
        mut runner: Runner<'a>,
        start: impl Fn() -> Result<Runner<'a>, Error>,
    ) -> Result<(), Error> {
        let (reference, mut is_used) = (&self.tuner.reference, false);
        while let Some(point) = self.next() {
            let variant = self.tuner.variant(&point);
            let plan = reference.plan(&variant);
            let mut attempt = |plan| loop {
                if !runner.is_alive() {
                    (runner, is_used) = (start()?, false);
                }
                let timed = self.measure(&mut runner, &variant, plan);
                // An earlier candidate may have damaged the process, so a crash counts only in a
                // fresh one.
                let has_crashed = timed.as_ref().is_err_and(|it| it.fault == Fault::Crashed);
                if !(std::mem::replace(&mut is_used, true) && has_crashed) {
                    break Ok::<_, Error>(timed);
                }
            };
            let outcome = match &plan {
                Ok(plan) => attempt(plan)?
                    .map_or_else(Outcome::Failed, |seconds| Outcome::Timed { seconds }),
                Err(failure) => Outcome::Failed(failure.clone()),
            };
            if outcome.fault() == Some(Fault::Hung) && (self.is_cancelled)() {
                break;
            }
            let mut state = self.state();
            state.search.record(point.clone(), outcome.seconds());
            state.record.add(self.tuner, point, plan.ok().as_ref(), outcome)?;
        }
        Ok(())
    }

    fn next(&self) -> Option<Point> {
        let _host = self.block_timing_on_cpu();
        let mut state = self.state();
        state.allowance = state.allowance.checked_sub(1).filter(|_| !(self.is_cancelled)())?;
        state.search.propose()
    }

    fn measure(&self, runner: &mut Runner, variant: &Variant, plan: &Plan) -> Result<f64, Failure> {
        let reference = &self.tuner.reference;
        {
            let host = self.block_timing_on_cpu();
            runner.build(0, variant)?;
            let _device = host.is_none().then(|| self.device.read());
            reference.verify(runner, 0, plan)?;
        }
        let best = self.state().record.best_seconds().unwrap_or(reference.seconds);
        let _alone = self.device.write();
        quick_time(runner, best)
    }
}

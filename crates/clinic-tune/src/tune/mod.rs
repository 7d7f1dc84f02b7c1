//! The search for the fastest candidate that gives the launch's own results.

mod choices;
mod doubts;
mod finals;
mod journal;
mod record;
mod reference;
mod trials;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clinic_launch::{Plan, Variant};
use clinic_report::Report;
use clinic_runtime::{Clock, Device, Subject, Tuned};
use serde::{Deserialize, Serialize};

use self::choices::Choices;
use self::record::Record;
use self::reference::Reference;
use crate::{Axis, Criteria, Doubt, Error, Failure, Fault, Point, Rig, Space, Speed, Timing};

pub struct Settings {
    /// In addition to the launch file's.
    pub axes: Vec<Axis>,
    pub constraints: Vec<String>,
    pub criteria: Criteria,
    pub budget: Option<Duration>,
    /// The most candidates to try, including those in the journal.
    pub evaluations: Option<usize>,
    /// Takes the candidates in a random order, with no model.
    pub is_exhaustive: bool,
    pub seed: u64,
    pub jobs: Option<usize>,
    /// For one run.
    pub timeout: Option<Duration>,
    pub journal: PathBuf,
    /// Forgets what the journal holds.
    pub is_fresh: bool,
}

#[derive(Clone, Debug)]
pub struct Trial {
    pub point: Point,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Outcome {
    Timed { seconds: f64 },
    Failed(Failure),
}

/// Why a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum End {
    Exhausted,
    Evaluations,
    Budget,
    Interrupted,
}

pub struct Finalist {
    pub point: Point,
    /// Its time relative to the reference's.
    pub timing: Timing,
}

/// A search that is ready to run.
pub struct Tuner<'a> {
    settings: &'a Settings,
    start: Instant,
    reference: Reference<'a>,
    space: Space,
    /// The reference, if it is a candidate.
    own_point: Option<Point>,
    doubts: Vec<Doubt>,
}

pub struct Tuning {
    /// In the order in which they ended.
    pub trials: Vec<Trial>,
    /// The fastest comes first.
    pub finalists: Vec<Finalist>,
    pub end: End,
}

/// The progress of a running search.
pub enum Event<'a> {
    Resumed {
        trials: usize,
        stale: usize,
    },
    /// All trials so far. This event is sent many times a second.
    Trials(&'a [Trial]),
    Finals,
}

impl<'a> Tuner<'a> {
    /// Runs the launch as it is written. If that needs the macros that are to be tuned, the first
    /// candidate takes its place.
    pub fn new(rig: &'a Rig, device: &'a Device, settings: &'a Settings) -> Result<Self, Error> {
        let (start, file) = (Instant::now(), &rig.file);
        let choices = Choices::read(file, &settings.axes, &settings.constraints)?;
        let first_macros = choices.axes.iter().map(|axis| (&*axis.name, &*axis.values[0]));
        let first_macros = choices::variant(first_macros.filter(|it| choices::is_macro(it.0)), &[]);
        let (plan, planned) = match file.plan(&Variant::default(), device) {
            Ok(plan) => (plan, Variant::default()),
            Err(error) => (file.plan(&first_macros, device).map_err(|_| error)?, first_macros),
        };
        let space = choices.space(&plan, &planned, device)?;

        let (reference, own_point) =
            match Reference::take(rig, device, Variant::default(), settings) {
                Ok(own) => {
                    (own, space.find(|axis| choices::written_value(axis, file, &plan, device)))
                }
                Err(
                    error @ (Error::File(_)
                    | Error::Failed {
                        failure: Failure { fault: Fault::Unbuilt, .. }, ..
                    }),
                ) => {
                    let listed = space.points().map(|points| points[0].clone());
                    let first =
                        listed.or_else(|| space.draws(&mut fastrand::Rng::with_seed(0)).next());
                    let first = first.expect("a space has a point");
                    match Reference::take(rig, device, variant(&space, &first, &plan), settings) {
                        Err(Error::File(_)) => return Err(error),
                        taken => (taken?, Some(first)),
                    }
                }
                Err(error) => return Err(error),
            };
        let tuner = Self { settings, start, reference, space, own_point, doubts: Vec::new() };
        match tuner.find_doubts() {
            doubts if doubts.iter().any(|doubt| doubt.is_decisive) => Err(Error::Unfounded(doubts)),
            doubts => Ok(Self { doubts, ..tuner }),
        }
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The reference's plan.
    pub fn plan(&self) -> &Plan {
        &self.reference.plan
    }

    pub fn subject(&self) -> Subject {
        Subject::of(self.plan(), self.reference.device)
    }

    /// What the reference needed in order to build.
    pub fn repairs(&self) -> &[Report] {
        &self.reference.repairs
    }

    pub fn clock(&self) -> Clock {
        self.reference.clock
    }

    pub fn reference_seconds(&self) -> f64 {
        self.reference.seconds
    }

    /// The candidate that serves as the reference, if the launch cannot run as it is written.
    fn stand_in(&self) -> Option<&Point> {
        self.own_point.as_ref().filter(|_| self.reference.variant != Variant::default())
    }

    /// A candidate's options and work-group size.
    pub fn flags(&self, point: &Point) -> String {
        self.variant(point).flags()
    }

    fn variant(&self, point: &Point) -> Variant {
        variant(&self.space, point, self.plan())
    }

    pub fn run(
        &self,
        is_interrupted: &(dyn Fn() -> bool + Sync),
        watch: &mut dyn FnMut(Event),
    ) -> Result<Tuning, Error> {
        let mut record = Record::resume(self)?;
        watch(Event::Resumed { trials: record.trials.len(), stale: record.stale });
        if let Some(point) = self.own_point.clone()
            && record.trials.iter().all(|trial| trial.point != point)
        {
            let plan = self.reference.plan(&self.variant(&point)).ok();
            record.add(
                self,
                point,
                plan.as_ref(),
                Outcome::Timed { seconds: self.reference.seconds },
            )?;
        }

        let for_search = self.settings.budget.map(|budget| budget - finals::share_of(budget, self));
        let deadline = for_search.and_then(|time| self.start.checked_add(time));
        let end = trials::run(self, &mut record, deadline, is_interrupted, &mut |trials| {
            watch(Event::Trials(trials))
        })?;
        watch(Event::Trials(&record.trials));
        if !self.reference.is_current() {
            return Err(Error::Other(
                "the source changed during the search; run it again".to_owned(),
            ));
        }
        if end == End::Interrupted {
            return Ok(Tuning { trials: record.trials, finalists: Vec::new(), end });
        }
        watch(Event::Finals);
        let finalists = finals::run(self, &mut record, is_interrupted)?;
        let end = if is_interrupted() { End::Interrupted } else { end };
        Ok(Tuning { trials: record.trials, finalists, end })
    }

    /// The finalist to use, if one is better than the launch as it is written.
    pub fn winner<'t>(&self, tuning: &'t Tuning) -> Option<&'t Finalist> {
        let is_better = |Finalist { point, timing }: &&Finalist| {
            // Only luck makes the reference faster than itself.
            let plan = self.reference.plan(&self.variant(point));
            let is_other = plan.is_ok_and(|plan| plan.digest() != self.plan().digest());
            (timing.speed() == Speed::Faster && is_other) || self.stand_in().is_some()
        };
        tuning.finalists.first().filter(is_better)
    }

    /// What to store, if there were finals.
    pub fn result(&self, tuning: &Tuning) -> Option<Tuned> {
        let (untuned_seconds, winner) =
            (tuning.finalists.first()?.timing.baseline_seconds, self.winner(tuning));
        let values = winner.iter().flat_map(|winner| self.space.values(&winner.point));
        let path = self.reference.rig.file.path();
        Some(Tuned {
            subject: self.subject(),
            launch: dunce::canonicalize(path).as_deref().unwrap_or(path).display().to_string(),
            seconds: winner.map_or(untuned_seconds, |winner| winner.timing.seconds),
            untuned_seconds,
            values: values.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        })
    }
}

fn variant(space: &Space, point: &Point, plan: &Plan) -> Variant {
    let step = &plan.steps[0];
    let local = if step.local.is_empty() { &vec![1; step.global.len()] } else { &step.local };
    choices::variant(space.values(point), local)
}

impl Outcome {
    pub fn seconds(&self) -> Option<f64> {
        match self {
            Self::Timed { seconds } => Some(*seconds),
            Self::Failed(_) => None,
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Timed { .. } => None,
            Self::Failed(failure) => Some(failure),
        }
    }

    pub fn fault(&self) -> Option<Fault> {
        self.failure().map(|failure| failure.fault)
    }
}

/// The trials that were timed, the fastest first.
pub fn ranked(trials: &[Trial]) -> Vec<(&Trial, f64)> {
    let mut timed =
        Vec::from_iter(trials.iter().filter_map(|it| Some((it, it.outcome.seconds()?))));
    timed.sort_by(|a, b| a.1.total_cmp(&b.1));
    timed
}

//! The trials so far, in memory and in the journal.

use std::collections::HashMap;

use clinic_launch::Plan;

use super::journal::{Entry, Journal};
use super::{Outcome, Trial, Tuner};
use crate::{Error, Fault, Point};

pub(super) struct Record {
    journal: Journal,
    pub(super) trials: Vec<Trial>,
    /// How many candidates have only stale entries, from another source, other inputs or another
    /// device.
    pub(super) stale: usize,
}

impl Record {
    /// Loads the journal's entries that are still valid. A candidate's latest entry wins.
    pub(super) fn resume(tuner: &Tuner) -> Result<Self, Error> {
        let (journal, entries) = Journal::open(&tuner.settings.journal, tuner.settings.is_fresh)?;
        let (mut record, mut plans) =
            (Self { journal, trials: Vec::new(), stale: 0 }, HashMap::new());
        for Entry { values, outcome, fingerprint } in entries {
            let Some(point) = tuner.space.find(|name| values.get(name).cloned()) else { continue };
            let plan = plans.entry(point.clone()).or_insert_with(|| {
                let plan = tuner.reference.plan(&tuner.variant(&point)).ok()?;
                Some([false, true].map(|has_hung| tuner.reference.fingerprint(&plan, has_hung)))
            });
            let has_hung = usize::from(outcome.fault() == Some(Fault::Hung));
            if plan.as_ref().is_some_and(|current| current[has_hung] == fingerprint) {
                record.set(Trial { point, outcome });
            }
        }
        record.stale = plans.values().flatten().count() - record.trials.len();
        Ok(record)
    }

    /// A candidate that cannot be planned is not journalled, since finding that out again is cheap.
    pub(super) fn add(
        &mut self,
        tuner: &Tuner,
        point: Point,
        plan: Option<&Plan>,
        outcome: Outcome,
    ) -> Result<(), Error> {
        if let Some(plan) = plan {
            let values =
                tuner.space.values(&point).map(|(name, value)| (name.into(), value.into()));
            let fingerprint =
                tuner.reference.fingerprint(plan, outcome.fault() == Some(Fault::Hung));
            self.journal.append(&Entry {
                values: values.collect(),
                outcome: outcome.clone(),
                fingerprint,
            })?;
        }
        self.set(Trial { point, outcome });
        Ok(())
    }

    fn set(&mut self, trial: Trial) {
        match self.trials.iter_mut().find(|known| known.point == trial.point) {
            Some(known) => *known = trial,
            None => self.trials.push(trial),
        }
    }

    pub(super) fn best_seconds(&self) -> Option<f64> {
        self.trials.iter().filter_map(|trial| trial.outcome.seconds()).reduce(f64::min)
    }
}

//! What each kernel means, according to gcc or to Intel's CPU runtime.

mod gcc;
mod intel;
mod recording;

use std::collections::HashMap;

pub(super) use self::recording::Recording;
use super::case::{Case, Results};
use super::host::Host;
use super::trial::Setting;

pub(super) struct Meaning {
    pub(super) results: Results,
    /// The results under a second, equally valid interpretation, if they differ. Any repair is then
    /// a guess.
    pub(super) rival: Option<Results>,
}

pub(super) struct Oracle<'a> {
    setting: &'a Setting,
    /// It stands in for Intel's runtime.
    recording: Option<&'a Recording>,
    intel: Option<Host>,
}

impl<'a> Oracle<'a> {
    pub(super) fn new(setting: &'a Setting, recording: Option<&'a Recording>) -> Self {
        Self { setting, recording, intel: None }
    }

    /// By the cases' numbers.
    pub(super) fn meanings(&mut self, cases: &[Case]) -> anyhow::Result<HashMap<usize, Meaning>> {
        let (mut of_intel, of_gcc): (Vec<_>, Vec<_>) =
            cases.iter().partition(|case| case.family.needs_intel());
        let mut meanings = gcc::meanings(&of_gcc)?;
        of_intel.sort_by_key(|case| (case.family, case.sub_group_size));
        for batch in
            of_intel.chunk_by(|a, b| (a.family, a.sub_group_size) == (b.family, b.sub_group_size))
        {
            let results = match (self.recording, &mut self.intel) {
                (Some(recording), _) => batch.iter().map(|case| recording.get(case)).collect(),
                (None, Some(host)) => intel::results(host, batch),
                (None, absent) => intel::results(absent.insert(intel::host(self.setting)?), batch),
            };
            for (case, results) in batch.iter().zip(results?) {
                meanings.insert(case.index, Meaning { results, rival: None });
            }
        }
        Ok(meanings)
    }
}

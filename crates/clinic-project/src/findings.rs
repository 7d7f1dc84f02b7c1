//! What is found in the inputs.

use std::collections::HashMap;
use std::io::{Read, stdin};
use std::num::NonZeroUsize;
use std::rc::Rc;

use anyhow::Context;
use clinic_report::{Place, Report};
use clinic_rules::{Examination, Job, Submission, examine};
use clinic_sema::Target;
use clinic_syntax::{Disk, Source, Workspace, limits};

use crate::inputs::{Input, STANDARD_INPUT};

/// The findings of each input, in order. Each worker reads and lexes a header once.
pub fn check_all(inputs: &[Input], jobs: Option<NonZeroUsize>) -> Vec<anyhow::Result<Vec<Report>>> {
    crate::in_parallel(
        inputs,
        jobs,
        || Workspace::new(Disk),
        |workspace, input| input.read(workspace).map(|source| input.examine(workspace, &source).0),
    )
}

impl Input {
    pub fn is_standard_input(&self) -> bool {
        self.path == *STANDARD_INPUT
    }

    pub fn read(&self, workspace: &Workspace) -> anyhow::Result<Rc<Source>> {
        let from_standard_input = || {
            let mut bytes = Vec::new();
            stdin().take(limits::FILE_SIZE as u64 + 1).read_to_end(&mut bytes)?;
            Source::decode("<stdin>", bytes).map(Rc::new)
        };
        let source = if self.is_standard_input() {
            from_standard_input()
        } else {
            workspace.open(&self.path)
        };
        source.with_context(|| format!("cannot read {}", self.path.display()))
    }

    /// The input as `clinic_rules::fix` takes it.
    pub fn job(&self, source: &Rc<Source>) -> Job<'_> {
        Job {
            source: source.clone(),
            options: &self.settings.options,
            targets: &self.targets,
            is_wanted: Box::new(|report| self.settings.at_its_level(report).is_some()),
        }
    }

    /// The findings for all targets, each with the names of those that have it, and the examination
    /// for the first.
    pub fn examine(
        &self,
        workspace: &mut Workspace,
        source: &Rc<Source>,
    ) -> (Vec<Report>, Examination) {
        let mut reports = Reports::default();
        let mut examine_for = |target: &Target| {
            let program =
                Submission { source: source.clone(), options: &self.settings.options, target };
            let examination = examine(workspace, &program);
            let found =
                examination.reports().filter_map(|report| self.settings.at_its_level(report));
            reports.extend(found.map(|report| match &target.name {
                Some(name) => Report { targets: vec![name.clone()], ..report },
                None => report,
            }));
            examination
        };
        let first = examine_for(&self.targets[0]);
        self.targets[1..].iter().for_each(|target| drop(examine_for(target)));
        let mut reports = reports.into_list();
        if self.targets.len() > 1 {
            let files: Vec<_> = reports
                .iter()
                .map(|report| report.place.as_ref().map(|place| place.file.clone()))
                .collect();
            reports.sort_by_key(|report| {
                let place = report.place.as_ref();
                let file =
                    files.iter().position(|file| file.as_ref() == place.map(|place| &place.file));
                (file, place.map(|place| (place.line, place.column)))
            });
        }
        (reports, first)
    }
}

/// Reports in order. A mistake is one mistake, however many files include it and targets mind it.
#[derive(Default)]
pub struct Reports {
    list: Vec<Report>,
    indices: HashMap<(Option<Place>, String), usize>,
}

impl Reports {
    pub fn extend(&mut self, reports: impl IntoIterator<Item = Report>) {
        for report in reports {
            let index = *self
                .indices
                .entry((report.place.clone(), report.message.clone()))
                .or_insert(self.list.len());
            let Some(known) = self.list.get_mut(index) else {
                self.list.push(report);
                continue;
            };
            known.severity = known.severity.max(report.severity);
            for target in report.targets {
                if !known.targets.contains(&target) {
                    known.targets.push(target);
                }
            }
        }
    }

    pub fn into_list(self) -> Vec<Report> {
        self.list
    }
}

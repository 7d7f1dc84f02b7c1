//! What `check` and `fix` share: which files, with which settings, and what is found in them.

mod config;
mod inputs;
mod targets;

use std::collections::HashMap;
use std::io::{Read, stdin};
use std::rc::Rc;

use anyhow::Context;
use clinic_report::{Place, Report};
use clinic_rules::{Program, examine};
use clinic_syntax::{Source, Workspace, limits};

pub(crate) use self::inputs::{Input, gather};

impl Input {
    pub(crate) fn is_standard_input(&self) -> bool {
        self.path == *inputs::STANDARD_INPUT
    }

    pub(crate) fn read(&self, workspace: &Workspace) -> anyhow::Result<Rc<Source>> {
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

    /// The findings for all of the input's targets, each with the names of those that have it.
    pub(crate) fn findings(&self, workspace: &mut Workspace, source: &Rc<Source>) -> Vec<Report> {
        let mut reports = Reports::default();
        for target in &self.targets {
            let examination = examine(
                workspace,
                &Program { source: source.clone(), options: &self.settings.options, target },
            );
            let found =
                examination.reports().filter_map(|report| self.settings.at_its_level(report));
            reports.extend(found.map(|report| match &target.name {
                Some(name) => Report { targets: vec![name.clone()], ..report },
                None => report,
            }));
        }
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
        reports
    }
}

/// Reports in order. A mistake is one mistake, however many files include it and targets mind it.
#[derive(Default)]
pub(crate) struct Reports {
    list: Vec<Report>,
    indices: HashMap<(Option<Place>, String), usize>,
}

impl Reports {
    pub(crate) fn extend(&mut self, reports: impl IntoIterator<Item = Report>) {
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

    pub(crate) fn into_list(self) -> Vec<Report> {
        self.list
    }
}

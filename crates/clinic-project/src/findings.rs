//! Examines inputs for all their targets and configurations.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::num::NonZeroUsize;
use std::rc::Rc;

use clinic_embedded::Unseen;
use clinic_report::Report;
use clinic_rules::{Examination, Submission, examine};
use clinic_sema::Cause;
use clinic_syntax::embedding::HOLE;
use clinic_syntax::{Disk, InclusionId, Interner, Source, Workspace, token_texts};

use crate::{Checker, Input, Neighbours, Overrides, Reports};

/// One program, for all its targets and configurations.
pub struct Checked {
    /// The program as it was examined, which may hold more than the file that was asked about.
    pub source: Rc<Source>,
    /// The one whose settings it was examined under.
    pub input: Input,
    pub reports: Vec<Report>,
    /// For the first target and configuration.
    pub examination: Examination,
    /// The names that the host supplies, whose uses could not be checked.
    pub host_names: BTreeSet<String>,
    /// Too much of the program is unknown to check it, and its one report says so.
    pub(crate) is_given_up: bool,
    /// What its host may add to it.
    pub(crate) unseen: Unseen,
    pub(crate) undeclared: BTreeMap<String, Undeclared>,
    /// The macros that its conditions ask about, and that it does not define.
    pub(crate) tested: BTreeSet<String>,
}

pub(crate) struct Undeclared {
    /// Of its first use, in the main file.
    pub(crate) offset: usize,
    pub(crate) has_near_match: bool,
    /// Lines that an `#if` has left out mention it.
    pub(crate) is_in_skipped_text: bool,
}

/// What is found in one file.
pub struct Outcome {
    pub reports: Vec<Report>,
    /// What could not be looked at, in a sentence.
    pub remark: Option<String>,
}

/// The outcome for each input, in order. Each worker reads and lexes a header once.
pub fn check_all(
    inputs: &[Input],
    overrides: &Overrides,
    jobs: Option<NonZeroUsize>,
) -> Vec<anyhow::Result<Outcome>> {
    crate::in_parallel(
        inputs,
        jobs,
        || (Workspace::new(Disk), None),
        |(workspace, neighbours), input| {
            let (file, neighbours) = (
                input.read(workspace)?,
                neighbours.get_or_insert_with(|| Neighbours::new(overrides.clone())),
            );
            Checker::new(workspace, neighbours)
                .check(input, &file)
                .map(|programs| Outcome::of(&file, programs))
        },
    )
}

impl Outcome {
    pub fn of(file: &Source, programs: Vec<Checked>) -> Self {
        const NAMES_SHOWN: usize = 6;
        let names = BTreeSet::from_iter(programs.iter().flat_map(|it| &it.host_names));
        let mut unknown =
            Vec::from_iter(names.iter().take(NAMES_SHOWN).map(|name| format!("`{name}`")));
        unknown.extend(
            (names.len() > NAMES_SHOWN).then(|| format!("{} more", names.len() - NAMES_SHOWN)),
        );
        let has_holes =
            |it: &Checked| it.source.is_completed_by_host() && it.source.text().contains(HOLE);
        unknown.extend(programs.iter().any(has_holes).then(|| "a template's values".to_owned()));
        let is_detached =
            |it: &Checked| it.input.recording.as_ref().is_some_and(|it| it.parts().is_empty());
        let remark = match (programs.is_empty(), unknown.is_empty()) {
            _ if programs.iter().any(is_detached) => Some(
                "none of this recording was found in the project's files, so it does not follow their edits"
                    .to_owned(),
            ),
            (true, _) => Some("no string holds a kernel".to_owned()),
            (false, false) => Some(format!(
                "what depends on {} is not checked, since the host supplies that",
                unknown.join(", ")
            )),
            (false, true) => None,
        };
        let mut reports = Reports::default();
        reports.extend(programs.into_iter().flat_map(|program| program.reports));
        Self {
            reports: reports.into_list(),
            remark: remark.map(|remark| format!("{}: {remark}", file.path().display())),
        }
    }
}

impl Input {
    /// Each finding has the names of the targets and the configurations that have it.
    pub(crate) fn examine(&self, workspace: &mut Workspace, source: &Rc<Source>) -> Checked {
        let (mut reports, mut first) = (Reports::default(), None);
        let (mut undeclared, mut tested) = (BTreeMap::new(), BTreeSet::new());
        for configuration in &self.configurations {
            for target in &self.targets {
                let program =
                    Submission { source: source.clone(), options: &configuration.options, target };
                let examination = examine(workspace, &program);
                let found =
                    examination.reports().filter_map(|report| self.settings.at_its_level(report));
                reports.extend(found.map(|mut report| {
                    target.name.iter().for_each(|name| report.targets = vec![name.clone()]);
                    report
                        .configurations
                        .extend(Some(configuration.name.clone()).filter(|it| !it.is_empty()));
                    report
                }));
                note_undeclared(&examination, &workspace.symbols, &mut undeclared);
                tested.extend(examination.queries.iter().map(|(name, _)| name.clone()));
                first.get_or_insert(examination);
            }
        }
        let mut reports = reports.into_list();
        if self.targets.len() * self.configurations.len() > 1 {
            let mut files: Vec<_> = reports
                .iter()
                .map(|report| report.place.as_ref().map(|place| place.file.clone()))
                .collect();
            files.dedup();
            reports.sort_by_cached_key(|report| {
                let place = report.place.as_ref();
                let file =
                    files.iter().position(|file| file.as_ref() == place.map(|place| &place.file));
                (file, place.map(|place| (place.line, place.column)))
            });
        }
        let examination = first.expect("an input has a target and a configuration");
        Checked {
            source: source.clone(),
            input: self.clone(),
            reports,
            examination,
            host_names: BTreeSet::new(),
            is_given_up: false,
            unseen: Unseen::Nothing,
            undeclared,
            tested,
        }
    }
}

fn note_undeclared(
    examination: &Examination,
    symbols: &Interner,
    all: &mut BTreeMap<String, Undeclared>,
) {
    let (source, map) = (&examination.unit.source, &examination.unit.source.map);
    let skipped = LazyCell::new(|| {
        let texts = source.skipped.iter().filter(|it| it.inclusion >= InclusionId::MAIN);
        HashSet::<_>::from_iter(
            texts.flat_map(|it| token_texts(&map[it.inclusion].source.text()[it.range.clone()])),
        )
    });
    for problem in &examination.unit.problems {
        if let Some(Cause::Undeclared(name) | Cause::UndeclaredFunction(name)) = problem.cause {
            all.entry(symbols[name].to_owned()).or_insert_with(|| Undeclared {
                offset: map.reading_order(&map.origin(problem.diagnostic.span))[0].1,
                has_near_match: problem.diagnostic.has_suggestion(),
                is_in_skipped_text: skipped.contains(&symbols[name]),
            });
        }
    }
}

//! Examines, edits, and examines again, until nothing is left to repair.

use std::collections::BTreeSet;
use std::rc::Rc;

use clinic_report::Report;
use clinic_sema::Target;
use clinic_syntax::{Drafts, InclusionId, Source, Workspace};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flatten::flatten;
use super::place::Placer;
use super::splice::{self, Splice};
use super::{Edit, Repair};
use crate::context::Purpose;
use crate::emulation::Supplies;
use crate::{Examination, Finding, Program, examine_for};

/// A chain of helpers takes a round or two for each link. Only repairs that undo each other take more.
const ROUNDS: usize = 100;

/// A program on its way through the repairs.
#[derive(Clone)]
pub(super) struct Draft {
    pub(super) main: Rc<Source>,
    pub(super) options: String,
    /// Every edited file, which may include the main one.
    pub(super) files: Drafts,
    pub(super) supplies: Supplies,
    /// The findings that have been repaired, each with what was done.
    pub(super) done: Vec<(Report, Rc<Repair>)>,
    purpose: Purpose,
}

/// Which repairs to make.
#[derive(Clone, Copy)]
pub(super) struct Policy<'a> {
    pub(super) wants: &'a dyn Fn(&Finding, &Repair) -> bool,
    /// A macro's use may be replaced by its expansion, if it cannot be edited otherwise.
    pub(super) may_expand: bool,
}

impl Draft {
    pub(super) fn new(main: Rc<Source>, options: &str, files: Drafts, purpose: Purpose) -> Self {
        Self {
            main,
            options: options.to_owned(),
            files,
            supplies: Supplies::default(),
            done: Vec::new(),
            purpose,
        }
    }

    pub(super) fn examine(&self, workspace: &mut Workspace, target: &Target) -> Examination {
        let target = &Target { supplied: self.supplies.functions.clone(), ..target.clone() };
        let saved = workspace.drafts.clone();
        workspace.drafts.extend(self.files.clone());
        let program = Program { source: self.main.clone(), options: &self.options, target };
        let examination = examine_for(self.purpose, workspace, &program);
        workspace.drafts = saved;
        examination
    }

    /// Returns the examination of the result.
    pub(super) fn settle(
        &mut self,
        workspace: &mut Workspace,
        target: &Target,
        policy: Policy,
    ) -> Examination {
        for _ in 0..ROUNDS {
            let examination = self.examine(workspace, target);
            if !self.round(workspace, &examination, policy) {
                return examination;
            }
        }
        self.examine(workspace, target)
    }

    /// False if nothing could be done.
    fn round(&mut self, workspace: &Workspace, examination: &Examination, policy: Policy) -> bool {
        let source = &examination.unit.source;
        let mut seen = FxHashSet::default();
        let mut wanted: Vec<(&Report, &Rc<Repair>)> = (examination.findings.iter())
            .filter_map(|finding| Some((finding, finding.repair.as_ref()?)))
            .filter(|(finding, repair)| {
                (policy.wants)(finding, repair) && seen.insert(Rc::as_ptr(repair))
            })
            // One that edits nothing would be found again in every round.
            .filter(|(_, repair)| {
                !repair.edits.is_empty()
                    || !self.done.iter().any(|(_, done)| done.announcement == repair.announcement)
            })
            .map(|(finding, repair)| (&finding.report, repair))
            .collect();
        if wanted.is_empty() {
            return false;
        }
        wanted.sort_by_key(|(_, repair)| repair.stage);
        let mut first_of = FxHashMap::default();
        let files: FxHashMap<_, _> = (source.map.inclusions())
            .map(|(id, inclusion)| {
                (id, *first_of.entry(workspace.canonical(inclusion.source.path())).or_insert(id))
            })
            .collect();
        let rereads_a_file = files.iter().any(|(id, first)| id != first);
        let placer =
            Placer::new(source, &workspace.symbols, files, self.purpose == Purpose::Driver);

        for stage in wanted.chunk_by(|(_, this), (_, that)| this.stage == that.stage) {
            let (placed, homeless) = place(&placer, stage);
            let mut splices: Vec<Splice> = Vec::new();
            let done = self.done.len();
            for ((report, repair), own) in placed {
                if !own
                    .iter()
                    .any(|new| own.iter().chain(&splices).any(|other| new.clashes_with(other)))
                {
                    splices.extend(own);
                    self.supplies.merge(&repair.supplies);
                    self.done.push((report.clone(), repair.clone()));
                }
            }
            if self.done.len() == done && policy.may_expand && !homeless.is_empty() {
                // Each reading of a header may want other edits.
                if self.purpose == Purpose::Driver && rereads_a_file {
                    self.flatten(examination);
                    return true;
                }
                splices.extend(
                    homeless
                        .iter()
                        .filter_map(|edit| edit.tokens())
                        .flat_map(|tokens| placer.expand(tokens)),
                );
            }
            if self.done.len() > done || !splices.is_empty() {
                self.apply(workspace, examination, &splices);
                return true;
            }
        }
        false
    }

    fn apply(&mut self, workspace: &Workspace, examination: &Examination, splices: &[Splice]) {
        let mut seen = FxHashSet::default();
        let splices: Vec<_> = splices.iter().filter(|splice| seen.insert(*splice)).collect();
        for file in splices.iter().map(|splice| splice.file).collect::<BTreeSet<_>>() {
            let own: Vec<_> =
                splices.iter().copied().filter(|splice| splice.file == file).collect();
            if file == InclusionId::OPTIONS {
                self.options = splice::apply(&self.options, &own, false);
                continue;
            }
            let source = &examination.unit.source.map[file].source;
            let edited = Rc::new(source.with_text(splice::apply(
                source.text(),
                &own,
                self.purpose == Purpose::Driver,
            )));
            if file == InclusionId::MAIN {
                self.main = edited.clone();
            }
            self.files.insert(workspace.canonical(source.path()), edited);
        }
    }

    /// Makes the program one text. `examination` is of the present draft.
    pub(super) fn flatten(&mut self, examination: &Examination) {
        let (text, options) = flatten(&examination.unit.source, &examination.options);
        (self.main, self.options) = (Rc::new(self.main.with_text(text)), options);
        self.files.clear();
    }
}

type Wanted<'a> = (&'a Report, &'a Rc<Repair>);

/// The repairs all of whose edits have a place, with their splices, and the edits that have none.
fn place<'a>(
    placer: &Placer,
    repairs: &[Wanted<'a>],
) -> (Vec<(Wanted<'a>, Vec<Splice>)>, Vec<&'a Edit>) {
    let (mut repairs, mut homeless) = (repairs.to_vec(), Vec::new());
    loop {
        let mut seen = FxHashSet::default();
        let edits: Vec<&Edit> = repairs
            .iter()
            .flat_map(|(_, repair)| &repair.edits)
            .filter(|edit| seen.insert(*edit))
            .collect();
        let splices: FxHashMap<_, _> = edits.iter().copied().zip(placer.place(&edits)).collect();
        let of = |repair: &Repair| {
            repair.edits.iter().map(|edit| splices[edit].clone()).collect::<Option<Vec<_>>>()
        };
        if let Some(placed) = repairs.iter().map(|&wanted| Some((wanted, of(wanted.1)?))).collect()
        {
            return (placed, homeless);
        }
        // Without these, a macro's other uses may no longer all agree.
        homeless.extend(edits.iter().filter(|edit| splices[*edit].is_none()));
        repairs.retain(|(_, repair)| of(repair).is_some());
    }
}

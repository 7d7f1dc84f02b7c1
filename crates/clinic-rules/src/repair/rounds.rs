//! Examines, edits, and examines again, until nothing is left to repair.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use clinic_report::Report;
use clinic_sema::Target;
use clinic_syntax::{Drafts, InclusionId, Source, Workspace};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flatten::flatten;
use super::place::Placer;
use super::splice::{self, Batch, Splice};
use super::{Edit, Repair};
use crate::context::Purpose;
use crate::emulation::Supplies;
use crate::{Examination, Finding, Submission, examine_for};

/// The most rounds, besides two for each function, which may need copies. Only repairs that never
/// settle take more.
const ROUNDS: usize = 100;
/// A program may grow to so many times its size, plus a megabyte. Only repairs that never settle
/// add more.
const GROWTH: usize = 64;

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
    /// Files that no repair may edit, by their canonical paths.
    pub(super) read_only: BTreeSet<PathBuf>,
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
            read_only: BTreeSet::new(),
            purpose,
        }
    }

    pub(super) fn with_option(&self, option: &str) -> Self {
        self.under(&format!("{} {option}", self.options))
    }

    pub(super) fn under(&self, options: &str) -> Self {
        Self::new(self.main.clone(), options, self.files.clone(), self.purpose)
    }

    pub(super) fn examine(&self, workspace: &mut Workspace, target: &Target) -> Examination {
        let target = &Target { supplied: self.supplies.functions.clone(), ..target.clone() };
        let hidden: Vec<_> = (self.files.iter())
            .map(|(path, file)| (path, workspace.drafts.insert(path.clone(), file.clone())))
            .collect();
        let program = Submission { source: self.main.clone(), options: &self.options, target };
        let examination = examine_for(self.purpose, workspace, &program);
        for (path, file) in hidden {
            match file {
                Some(file) => workspace.drafts.insert(path.clone(), file),
                None => workspace.drafts.remove(path),
            };
        }
        examination
    }

    /// Makes repairs until none is left, and returns the examination of the result. If a rule's
    /// repairs never settle, none of them is made.
    pub(super) fn settle(
        &mut self,
        workspace: &mut Workspace,
        target: &Target,
        policy: Policy,
    ) -> Examination {
        let mut endless = Vec::new();
        loop {
            let wants = &|finding: &Finding, repair: &Repair| {
                (policy.wants)(finding, repair) && !endless.contains(&finding.report.code)
            };
            let start = self.clone();
            if let Some(examination) = self.rounds(workspace, target, Policy { wants, ..policy }) {
                return examination;
            }
            let last = self.done.drain(start.done.len()..).next_back();
            *self = start;
            match last {
                Some((report, _)) => endless.push(report.code),
                None => return self.examine(workspace, target),
            }
        }
    }

    /// `None` if the repairs go on past all bounds.
    fn rounds(
        &mut self,
        workspace: &mut Workspace,
        target: &Target,
        policy: Policy,
    ) -> Option<Examination> {
        let size = |examination: &Examination| -> usize {
            examination.unit.source.map.inclusions().map(|(_, it)| it.source.text().len()).sum()
        };
        let mut examination = self.examine(workspace, target);
        let largest = GROWTH * size(&examination) + (1 << 20);
        for _ in 0..ROUNDS + 2 * examination.unit.tree.functions.iter().len() {
            if !self.round(workspace, &examination, policy) {
                return Some(examination);
            }
            examination = Some(self.examine(workspace, target)).filter(|it| size(it) <= largest)?;
        }
        None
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
        let read_only: Vec<_> = self.read_only.iter().filter_map(|it| first_of.get(it)).collect();
        let is_writable = |splice: &Splice| !read_only.contains(&&splice.file);
        let placer =
            Placer::new(source, &workspace.symbols, files, self.purpose == Purpose::Driver)
                .sparing(examination.shared_macros.clone());

        for stage in wanted.chunk_by(|(_, this), (_, that)| this.stage == that.stage) {
            let (placed, unplaced) = place(&placer, stage, policy.may_expand);
            let (mut batch, done) = (Batch::default(), self.done.len());
            for ((report, repair), own) in placed {
                // What is supplied goes into the main file.
                let may_supply = repair.supplies.functions.is_empty()
                    || !read_only.contains(&&InclusionId::MAIN);
                if may_supply && own.iter().all(is_writable) && batch.add_all(own) {
                    self.supplies.merge(&repair.supplies);
                    self.done.push((report.clone(), repair.clone()));
                }
            }
            let mut splices = batch.splices;
            if self.done.len() == done && policy.may_expand && !unplaced.is_empty() {
                // Each inclusion of a header may need different edits.
                if self.purpose == Purpose::Driver && rereads_a_file {
                    self.flatten(examination);
                    return true;
                }
                splices.extend(
                    unplaced
                        .iter()
                        .filter_map(|edit| edit.tokens())
                        .flat_map(|tokens| placer.expand(tokens))
                        .filter(is_writable),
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
/// With `may_share`, any edit may go into a macro that other builds call too.
fn place<'a>(
    placer: &Placer,
    repairs: &[Wanted<'a>],
    may_share: bool,
) -> (Vec<(Wanted<'a>, Vec<Splice>)>, Vec<&'a Edit>) {
    let (mut repairs, mut unplaced) = (repairs.to_vec(), Vec::new());
    let universal = repairs.iter().filter(|(_, repair)| repair.suits_every_build);
    let universal: FxHashSet<&Edit> = universal.flat_map(|&(_, repair)| &repair.edits).collect();
    let may_share = |edit: &Edit| may_share || universal.contains(edit);
    loop {
        let mut seen = FxHashSet::default();
        let edits: Vec<&Edit> = repairs
            .iter()
            .flat_map(|(_, repair)| &repair.edits)
            .filter(|edit| seen.insert(*edit))
            .collect();
        let splices: FxHashMap<_, _> =
            edits.iter().copied().zip(placer.place(&edits, may_share)).collect();
        let of = |repair: &Repair| {
            repair.edits.iter().map(|edit| splices[edit].clone()).collect::<Option<Vec<_>>>()
        };
        if let Some(placed) = repairs.iter().map(|&wanted| Some((wanted, of(wanted.1)?))).collect()
        {
            return (placed, unplaced);
        }
        // Once these repairs are dropped, a macro's other uses may no longer all agree, so the rest
        // are placed again.
        unplaced.extend(edits.iter().filter(|edit| splices[*edit].is_none()));
        repairs.retain(|(_, repair)| of(repair).is_some());
    }
}

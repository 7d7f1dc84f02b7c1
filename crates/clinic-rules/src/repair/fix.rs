//! Makes the repairs in the user's own files, so that they need no Clinic.

use std::rc::Rc;

use clinic_report::{Report, Safety, Severity};
use clinic_sema::Target;
use clinic_syntax::{Drafts, Options, Source, Workspace};

use super::rounds::{Draft, Policy};
use super::{Repair, splice};
use crate::Finding;
use crate::context::Purpose;
use crate::emulation::{Prelude, Supplies};

/// Edits to a header can call for more in the files that include it, but not for long.
const PASSES: usize = 4;

/// One program to fix.
pub struct Job<'a> {
    pub source: Rc<Source>,
    pub options: &'a str,
    pub targets: &'a [Target],
    /// Whether the user cares about a finding.
    pub is_wanted: Box<dyn Fn(&Report) -> bool + 'a>,
}

#[derive(Default)]
pub struct Fixed {
    /// The new text of each file that changes.
    pub files: Drafts,
    /// The findings that are repaired, each as a note that says how.
    pub repairs: Vec<Report>,
    /// Errors that a repair would have brought, for which it was left out.
    pub averted: Vec<Report>,
}

/// Makes the repairs that are no more than `allowed`. No program gets an error that it did not have.
pub fn fix(workspace: &mut Workspace, jobs: &[Job], allowed: Safety) -> Fixed {
    let mut averted = Vec::new();
    for keeps_helpers in [false, true] {
        let mut fixer = Fixer {
            workspace,
            allowed,
            purpose: Purpose::Fix { keeps_helpers },
            fixed: Fixed::default(),
        };
        for _ in 0..PASSES {
            let repairs = fixer.fixed.repairs.len();
            fixer.fixed.averted.clear();
            jobs.iter().for_each(|job| fixer.fix(job));
            if fixer.fixed.repairs.len() == repairs {
                break;
            }
        }
        // What mends one program in a header may break another.
        let shares_files = jobs.len() > 1 && !fixer.fixed.files.is_empty();
        averted = (jobs.iter().filter(|_| shares_files))
            .flat_map(|job| {
                let (saved, edited) =
                    (fixer.draft(job, Drafts::new()), fixer.draft(job, fixer.fixed.files.clone()));
                fixer.new_errors(job, &saved, &edited)
            })
            .collect();
        if averted.is_empty() {
            return fixer.fixed;
        }
    }
    Fixed { averted, ..Fixed::default() }
}

struct Fixer<'a> {
    workspace: &'a mut Workspace,
    allowed: Safety,
    purpose: Purpose,
    fixed: Fixed,
}

impl Fixer<'_> {
    fn draft(&self, job: &Job, files: Drafts) -> Draft {
        let main =
            files.get(&self.workspace.canonical(job.source.path())).unwrap_or(&job.source).clone();
        Draft::new(main, job.options, files, self.purpose)
    }

    fn fix(&mut self, job: &Job) {
        let original = self.draft(job, self.fixed.files.clone());
        let mut draft = self.attempt(job, &original, &[]);
        if draft.done.is_empty() {
            return;
        }
        let averted = self.new_errors(job, &original, &draft);
        if !averted.is_empty() {
            self.fixed.averted.extend(averted);
            let mut codes: Vec<_> =
                draft.done.iter().map(|(report, _)| report.code.as_str()).collect();
            codes.sort_unstable();
            codes.dedup();
            // One rule is usually to blame. If not, one may still be sound on its own.
            let all_but = |kept| codes.iter().copied().filter(|&code| code != kept).collect();
            let mut choices =
                codes.iter().map(|&code| vec![code]).chain(codes.iter().copied().map(all_but));
            let sound = choices.find_map(|left_out| {
                let draft = self.attempt(job, &original, &left_out);
                (!draft.done.is_empty() && self.new_errors(job, &original, &draft).is_empty())
                    .then_some(draft)
            });
            let Some(sound) = sound else { return };
            draft = sound;
        }
        self.fixed.files = draft.files;
        self.fixed.repairs.extend(draft.done.into_iter().map(|(report, repair)| Report {
            severity: Severity::Note,
            message: repair.announcement.clone(),
            notes: Vec::new(),
            help: None,
            ..report
        }));
    }

    /// Repairs all that is wanted, but for the findings with the codes `left_out`.
    fn attempt(&mut self, job: &Job, original: &Draft, left_out: &[&str]) -> Draft {
        let allowed = self.allowed;
        let wants = &|finding: &Finding, _: &Repair| {
            let report = &finding.report;
            report.fix.is_some_and(|safety| safety <= allowed)
                && !finding.is_silenced
                && !left_out.contains(&report.code.as_str())
                && (job.is_wanted)(report)
        };
        let mut draft = original.clone();
        for target in job.targets {
            draft.settle(
                self.workspace,
                target,
                Policy { wants, may_expand: allowed == Safety::Unsafe },
            );
        }
        write_supplies(&mut draft, self.workspace);
        draft
    }

    /// Lines move and names change, so an error that is worded anew counts as old if it takes the
    /// place of one with its code that had no repair.
    fn new_errors(&mut self, job: &Job, before: &Draft, after: &Draft) -> Vec<Report> {
        let [before, mut after] = [before, after].map(|draft| {
            let examinations =
                job.targets.iter().map(|target| draft.examine(self.workspace, target));
            let errors = examinations
                .flat_map(|examination| examination.findings)
                .map(|finding| finding.report);
            errors.filter(Report::is_error).collect::<Vec<_>>()
        });
        let is_among = |error: &Report, others: &[Report]| {
            others.iter().any(|other| other.message == error.message)
        };
        let mut gone: Vec<_> =
            before.iter().filter(|old| old.fix.is_none() && !is_among(old, &after)).collect();
        after.retain(|error| {
            !is_among(error, &before)
                && gone
                    .iter()
                    .position(|old| old.code == error.code)
                    .map(|index| gone.swap_remove(index))
                    .is_none()
        });
        after
    }
}

/// Writes the supplied functions into the main file, together with any that are there already.
fn write_supplies(draft: &mut Draft, workspace: &Workspace) {
    let mut supplies = std::mem::take(&mut draft.supplies);
    if supplies.functions.is_empty() {
        return;
    }
    let mut text = draft.main.text().to_owned();
    let top = splice::top_of(&text);
    let (range, gap) = match Supplies::find_in(&text) {
        Some((earlier, range)) => {
            supplies.merge(&earlier);
            (range, "")
        }
        None => (top..top, "\n\n"),
    };
    let block = Prelude::new(Default::default(), supplies, &Options::parse(&draft.options))
        .for_file()
        + gap;
    let block = splice::with_line_ends_of(&text, &block);
    text.replace_range(range, &block);
    draft.main = Rc::new(draft.main.with_text(text));
    draft.files.insert(workspace.canonical(draft.main.path()), draft.main.clone());
}

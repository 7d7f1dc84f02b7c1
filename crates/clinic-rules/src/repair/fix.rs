//! Makes the repairs in the user's own files, so that they need no Clinic.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clinic_report::{Report, Safety, Severity};
use clinic_sema::Target;
use clinic_syntax::{Drafts, Options, Source, Workspace};

use super::regressions::{broken_build, headers, new_errors, rewritten_sound_code, switches};
use super::rounds::{Draft, Policy};
use super::{Repair, hosts, splice};
use crate::Finding;
use crate::context::Purpose;
use crate::emulation::{Prelude, Supplies};

/// Edits to a header can call for more in the files that include it, but not for long.
const PASSES: usize = 4;

/// One program to fix.
pub struct Job<'a> {
    pub source: Rc<Source>,
    pub options: &'a str,
    /// The options of the program's other configurations, for which the repairs must be right too.
    pub other_options: Vec<&'a str>,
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
    /// The other reasons for which a header was left as it is.
    pub spared: Vec<String>,
}

/// Something that includes a file, directly or through others.
pub enum Includer {
    /// With its build options.
    Program(PathBuf, String),
    /// A file of C, C++ or CUDA.
    Host,
}

/// Makes the repairs that are no more than `allowed`. No program gets an error that it did not have.
pub fn fix(workspace: &mut Workspace, jobs: &[Job], allowed: Safety) -> Fixed {
    fix_among(workspace, jobs, allowed, &mut |_| Vec::new())
}

/// The same, for a caller that can find what else includes a file.
pub fn fix_among(
    workspace: &mut Workspace,
    jobs: &[Job],
    allowed: Safety,
    includers: &mut dyn FnMut(&Path) -> Vec<Includer>,
) -> Fixed {
    let mut fixer = Fixer {
        workspace,
        allowed,
        programs: BTreeSet::new(),
        included: BTreeSet::new(),
        read_only: BTreeSet::new(),
        endless: Vec::new(),
        fixed: Fixed::default(),
    };
    fixer.programs = jobs.iter().map(|job| fixer.path_of(job)).collect();
    let (mut averted, mut spared) = (Vec::new(), Vec::new());
    // Each restart adds to `endless`, `included` or `read_only`. Those are finite, so the loop
    // ends.
    loop {
        if !fixer.fix_all(jobs) {
            continue;
        }
        let changed = fixer.fixed.files.keys();
        let includers: Vec<_> = changed.map(|path| (path.clone(), includers(path))).collect();
        if fixer.learn_of_included_programs(&includers) {
            continue;
        }
        let read_only = fixer.read_only.len();
        fixer.spare_programs(jobs, &includers, &mut averted, &mut spared);
        if fixer.read_only.len() == read_only {
            fixer.spare_hosts(jobs, &includers);
            fixer.fixed.averted.extend(averted);
            return Fixed { spared, ..fixer.fixed };
        }
    }
}

/// Each changed file, with what includes it.
type Includers = [(PathBuf, Vec<Includer>)];

/// Paths are canonical.
struct Fixer<'a> {
    workspace: &'a mut Workspace,
    allowed: Safety,
    /// The main files of the jobs, and those among them that another program includes.
    programs: BTreeSet<PathBuf>,
    included: BTreeSet<PathBuf>,
    /// Files whose repairs would break another program.
    read_only: BTreeSet<PathBuf>,
    /// The codes of repairs that undo each other from one program or target to the next.
    endless: Vec<String>,
    fixed: Fixed,
}

impl Fixer<'_> {
    fn path_of(&self, job: &Job) -> PathBuf {
        self.workspace.canonical(job.source.path())
    }

    /// Fixes every job, starting from the saved files. False if some repairs never settle; they are
    /// then noted, and the caller must start again.
    fn fix_all(&mut self, jobs: &[Job]) -> bool {
        self.fixed = Fixed::default();
        let (saved, mut earlier) = (self.workspace.drafts.clone(), 0);
        let has_settled = (0..PASSES).any(|_| {
            earlier = self.fixed.repairs.len();
            self.fixed.averted.clear();
            jobs.iter().for_each(|job| self.fix(job));
            self.fixed.repairs.len() == earlier
        });
        self.workspace.drafts = saved;
        self.endless.extend(self.fixed.repairs[earlier..].iter().map(|it| it.code.clone()));
        has_settled
    }

    /// Notes the main files that other programs include. True if any is new, since it must then be
    /// fixed again as a header.
    fn learn_of_included_programs(&mut self, includers: &Includers) -> bool {
        let is_program = |includer: &Includer| matches!(includer, Includer::Program(..));
        let known = self.included.len();
        let included = (includers.iter())
            .filter(|(path, all)| self.programs.contains(path) && all.iter().any(is_program));
        self.included.extend(included.map(|(path, _)| path.clone()));
        self.included.len() > known
    }

    /// Drafts of a program before and after the edits, and the paths of its headers that have
    /// changed.
    fn versions(
        &mut self,
        main: &Rc<Source>,
        options: &str,
        target: &Target,
    ) -> ([Draft; 2], Vec<PathBuf>) {
        let draft = |main: &Rc<Source>, files| {
            Draft::new(main.clone(), options, files, Purpose::Fix { is_included: false })
        };
        let saved = draft(main, Drafts::new());
        let own = self.workspace.canonical(main.path());
        let mut changed = headers(self.workspace, &saved, target);
        changed.retain(|path| self.fixed.files.contains_key(path) && *path != own);
        let files = changed.iter().map(|path| (path.clone(), self.fixed.files[path].clone()));
        let edited = draft(self.fixed.files.get(&own).unwrap_or(main), files.collect());
        ([saved, edited], changed)
    }

    /// Marks as read-only the headers whose edits would harm some program, and adds the reasons to
    /// `averted` and `spared`.
    fn spare_programs(
        &mut self,
        jobs: &[Job],
        includers: &Includers,
        averted: &mut Vec<Report>,
        spared: &mut Vec<String>,
    ) {
        let is_safe = self.allowed == Safety::Safe;
        let has_headers = includers.iter().any(|(path, _)| !self.programs.contains(path));
        let may_share = jobs.len() > 1 && (has_headers || !self.included.is_empty());
        let given = jobs.iter().filter(|_| may_share);
        let mut programs: Vec<_> = given
            .flat_map(|job| {
                let all = [job.options].into_iter().chain(job.other_options.iter().copied());
                all.map(|options| (job.source.clone(), options, Some(job.targets)))
            })
            .collect();
        let others =
            includers.iter().flat_map(|(_, all)| all).filter_map(|includer| match includer {
                Includer::Program(path, options) if is_safe && !self.programs.contains(path) => {
                    Some((path, options))
                }
                _ => None,
            });
        for (path, options) in BTreeSet::from_iter(others) {
            programs.extend(self.workspace.open(path).map(|main| (main, options.as_str(), None)));
        }
        let language = [Target::default()];
        for (main, options, given_targets) in programs {
            let targets = given_targets.unwrap_or(&language);
            let ([saved, edited], changed) = self.versions(&main, options, &targets[0]);
            if changed.is_empty() {
                continue;
            }
            let (workspace, drafts) = (&mut *self.workspace, [&saved, &edited]);
            let errors = match given_targets {
                Some(_) => new_errors(workspace, drafts, targets),
                None => {
                    // Where pointers are generic, programs build that would not elsewhere.
                    let generic =
                        (!Options::parse(options).names_version).then_some("-cl-std=CL2.0");
                    broken_build(
                        workspace,
                        drafts,
                        targets,
                        [""].into_iter().chain(generic).map(str::to_owned),
                    )
                }
            };
            let rewritten =
                is_safe.then(|| rewritten_sound_code(workspace, drafts, targets)).flatten();
            if !errors.is_empty() || rewritten.is_some() {
                self.read_only.extend(changed);
            }
            averted.extend(errors);
            spared.extend(rewritten);
        }
    }

    /// Puts the edits under an `#ifdef` in each file that a host's compiler may read too.
    fn spare_hosts(&mut self, jobs: &[Job], includers: &Includers) {
        let given: Drafts =
            jobs.iter().map(|job| (self.path_of(job), job.source.clone())).collect();
        for ((path, includers), edited) in includers.iter().zip(self.fixed.files.values_mut()) {
            let header = || {
                self.workspace
                    .draft(path)
                    .or_else(|| self.workspace.as_first_read(edited.path()).ok())
            };
            let Some(original) = given.get(path).cloned().or_else(header) else { continue };
            let is_header = !given.contains_key(path) || is_named_as_header(path);
            if includers.iter().any(|includer| matches!(includer, Includer::Host))
                || hosts::may_be_compiled_by_hosts(&original, is_header)
            {
                *edited =
                    Rc::new(edited.with_text(hosts::for_devices_only(&original, edited.text())));
            }
        }
    }

    fn fix(&mut self, job: &Job) {
        let path = self.path_of(job);
        let purpose = Purpose::Fix {
            is_included: self.included.contains(&path)
                || is_named_as_header(&path)
                || job.source.is_completed_by_host(),
        };
        let main = self.fixed.files.get(&path).unwrap_or(&job.source).clone();
        let mut original = Draft::new(main, job.options, Drafts::new(), purpose);
        original.read_only.clone_from(&self.read_only);
        let mut draft = self.attempt(job, &original, &[]);
        if draft.done.is_empty() {
            return;
        }
        let averted = self.regressions(job, &original, &draft);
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
                (!draft.done.is_empty() && self.regressions(job, &original, &draft).is_empty())
                    .then_some(draft)
            });
            let Some(sound) = sound else { return };
            draft = sound;
        }
        self.workspace.drafts.extend(draft.files.clone());
        self.fixed.files.extend(draft.files);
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
        let all =
            Vec::from_iter([job.options].into_iter().chain(job.other_options.iter().copied()));
        let mut allowed = self.allowed;
        if allowed == Safety::Unsafe && all.len() > 1 {
            // An unsafe repair rests on one configuration, so it is made only if all ask for the same.
            let mut texts = all.iter().map(|options| {
                let files = self.repaired(job, original, &[options], allowed, left_out).files;
                Vec::from_iter(files.values().map(|file| file.text().to_owned()))
            });
            let first = texts.next();
            if texts.any(|other| Some(other) != first) {
                allowed = Safety::Safe;
            }
        }
        self.repaired(job, original, &all, allowed, left_out)
    }

    fn repaired(
        &mut self,
        job: &Job,
        original: &Draft,
        configurations: &[&str],
        allowed: Safety,
        left_out: &[&str],
    ) -> Draft {
        let endless = &self.endless;
        let wants = &|finding: &Finding, _: &Repair| {
            let report = &finding.report;
            report.fix.is_some_and(|safety| safety <= allowed)
                && !finding.is_silenced
                && !left_out.contains(&report.code.as_str())
                && !endless.contains(&report.code)
                && (job.is_wanted)(report)
        };
        let mut draft = original.clone();
        for (options, target) in
            configurations.iter().flat_map(|it| job.targets.iter().map(move |target| (it, target)))
        {
            (*options).clone_into(&mut draft.options);
            draft.settle(
                self.workspace,
                target,
                Policy { wants, may_expand: allowed == Safety::Unsafe },
            );
        }
        draft.options.clone_from(&original.options);
        write_supplies(&mut draft, self.workspace);
        draft
    }

    /// The errors that the edits bring to this build, or if they must be safe, to one with another `-D`.
    fn regressions(&mut self, job: &Job, before: &Draft, after: &Draft) -> Vec<Report> {
        let mut errors = new_errors(self.workspace, [before, after], job.targets);
        for options in &job.other_options {
            errors.extend(new_errors(
                self.workspace,
                [&before.under(options), &after.under(options)],
                job.targets,
            ));
        }
        if !errors.is_empty() || self.allowed == Safety::Unsafe {
            return errors;
        }
        let switches = switches(self.workspace, before, &job.targets[0]);
        broken_build(self.workspace, [before, after], &job.targets[..1], switches)
    }
}

fn is_named_as_header(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| ["clh", "h", "hh", "hpp", "inc"].iter().any(|known| it == *known))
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

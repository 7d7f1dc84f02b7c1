//! Makes the source and options that a driver gets in place of the application's. Nobody reads
//! that text, so it has only the repairs that are shown to keep the meaning.

use std::rc::Rc;

use clinic_report::{Report, Safety, Severity};
use clinic_sema::{Cause, Target, Unit, analyse};
use clinic_syntax::{Drafts, Encoding, Options, Source, Workspace};

use super::rounds::{Draft, Policy};
use super::{Need, Repair, Stage, lowered};
use crate::context::{Context, Purpose};
use crate::emulation::{Prelude, SubGroups, is_faulty};
use crate::finding::Findings;
use crate::rules::standard_too_low::{self, Raise, STANDARD_TOO_LOW};
use crate::rules::supplies::lowering::Assumptions;
use crate::rules::{C_NAME, LOCK_STEP, SUB_GROUP_FUNCTION, supplies};
use crate::{Examination, Finding, LONG_LONG, Submission};

/// A program with its repairs made.
#[derive(Clone)]
pub struct Repaired {
    prelude: Prelude,
    body: String,
    /// The names that its conditions ask about.
    tested: Vec<String>,
    encoding: Encoding,
    pub options: String,
    /// One for each repair.
    pub announcements: Vec<Report>,
    /// The original must not be used, even if the driver accepts it.
    pub is_essential: bool,
    /// No repair is certain, so the build must fail.
    pub is_refusal: bool,
    /// The text is preprocessed, so it suits only one device.
    pub is_preprocessed: bool,
    /// The errors that are left, as far as Clinic can tell.
    pub errors: Vec<Report>,
    /// What to try if the driver refuses this.
    fallbacks: Vec<Repaired>,
}

/// The program repaired for all of `targets`, and with those of `macros` defined that it asks about.
/// `None` if that is the program itself.
pub fn repair(
    workspace: &mut Workspace,
    source: &Rc<Source>,
    options: &str,
    targets: &[Target],
    macros: &[&str],
) -> Option<Repaired> {
    let written = Draft::new(source.clone(), options, Drafts::new(), Purpose::Driver);
    let mut versions = versions_of(written.clone(), workspace, targets, macros, true);
    // A later standard changes the driver's macros, so the driver may refuse a text that Clinic
    // finds no error in. Versions without it are the fallback.
    let is_raise = |report: &Report| report.code == STANDARD_TOO_LOW.name;
    let other = match versions.first().is_some_and(|it| it.announcements.iter().any(is_raise)) {
        true => Some(written),
        false => with_advertised_standard(written, workspace, targets.last()?),
    };
    let others = other.map(|draft| versions_of(draft, workspace, targets, macros, false));
    versions.extend(others.into_iter().flatten().filter(|version| version.errors.is_empty()));
    let mut versions = versions.into_iter();
    let first = versions.next()?;
    Some(Repaired { fallbacks: versions.collect(), ..first })
}

/// Most drivers take a standard that they do not advertise, but PoCL 7 refuses it.
fn with_advertised_standard(
    mut draft: Draft,
    workspace: &mut Workspace,
    target: &Target,
) -> Option<Draft> {
    let raise = standard_too_low::substitute(&Options::parse(&draft.options), target)?;
    let written = draft.examine(workspace, target);
    raise_standard(&mut draft, &raise);
    standard_too_low::keeps_meaning(&written, &draft.examine(workspace, target)).then_some(draft)
}

fn raise_standard(draft: &mut Draft, Raise { options, report, repair }: &Raise) {
    draft.done.push((report.clone(), repair.clone()));
    draft.options.clone_from(options);
}

/// The program as it reads once the types of C's library are defined, for those who need its signatures.
pub fn with_c_types(workspace: &mut Workspace, submission: &Submission) -> Unit {
    let Submission { source, options, target } = submission;
    let wants = &|finding: &Finding, repair: &Repair| {
        [C_NAME.name, LONG_LONG.name].contains(&finding.report.code.as_str())
            && repair.safety == Safety::Safe
    };
    let mut draft = Draft::new(source.clone(), options, Drafts::new(), Purpose::Driver);
    draft.settle(workspace, target, Policy { wants, may_expand: false }).unit
}

/// Up to two versions of the program: with the repairs that it needs, and with the repairs of its
/// warnings too.
fn versions_of(
    mut draft: Draft,
    workspace: &mut Workspace,
    targets: &[Target],
    macros: &[&str],
    may_raise: bool,
) -> Vec<Repaired> {
    let mut last = None;
    for target in targets {
        last = Some((target, cure_errors(&mut draft, workspace, target, may_raise)));
    }
    let Some((target, examination)) = last else { return Vec::new() };
    if examination.forbids_build() {
        return vec![Repaired::refusal(draft, &examination, workspace)];
    }
    let done = draft.done.len();
    let plain = Repaired::lowered(draft.clone(), &examination, workspace, target, macros);
    let mut versions =
        Vec::from_iter((done > 0 || plain.prelude.defines_macros()).then_some(plain));

    let wants = &|_: &Finding, repair: &Repair| repair.safety == Safety::Safe;
    let is_wanted =
        |finding: &Finding| finding.repair.as_ref().is_some_and(|repair| wants(finding, repair));
    if examination.findings.iter().any(is_wanted) {
        let examination = draft.settle(workspace, target, Policy { wants, may_expand: true });
        if draft.done.len() > done {
            versions.push(Repaired::lowered(draft, &examination, workspace, target, macros));
        }
    }
    versions
}

/// Chooses the least intrusive repairs that leave no error: a later standard, edits, or both. If
/// errors remain anyway it makes the edits, since the driver may accept what Clinic does not.
fn cure_errors(
    draft: &mut Draft,
    workspace: &mut Workspace,
    target: &Target,
    may_raise: bool,
) -> Examination {
    let is_option = |_: &Finding, repair: &Repair| {
        repair.stage == Stage::Options && repair.safety == Safety::Safe
    };
    let is_needed = |finding: &Finding, repair: &Repair| match repair.need {
        Need::Always | Need::WithOthers => true,
        Need::IfRefused => finding.report.is_error() || repair.stage == Stage::Options,
    };
    let is_essential = |_: &Finding, repair: &Repair| {
        repair.need == Need::Always
            && (repair.stage != Stage::Supplies
                || (repair.lowering.is_some() && repair.supplies.functions.is_empty()))
    };

    let written = draft.settle(workspace, target, Policy { wants: &is_option, may_expand: false });
    let has_errors = written.errors().next().is_some();
    let would_be_faulty = written.unit.problems.iter().any(|problem| match problem.cause {
        Some(Cause::LaterBuiltin(name) | Cause::MissingBuiltin { name, .. }) => {
            is_faulty(target, &workspace.symbols[name])
        }
        _ => false,
    });
    let mut later = standard_too_low::raises(&written.options, target);
    later.retain(|raise| {
        let mut raised = draft.clone();
        raised.options.clone_from(&raise.options);
        may_raise
            && has_errors
            && standard_too_low::keeps_meaning(&written, &raised.examine(workspace, target))
    });
    let mut attempt = |raise: Option<&Raise>, wants: &dyn Fn(&Finding, &Repair) -> bool| {
        let mut tried = draft.clone();
        if let Some(raise) = raise {
            raise_standard(&mut tried, raise);
        }
        let wants = &|finding: &Finding, repair: &Repair| {
            repair.safety == Safety::Safe && wants(finding, repair)
        };
        let examination = tried.settle(workspace, target, Policy { wants, may_expand: true });
        (tried, examination)
    };
    let is_clean = |(_, examination): &(Draft, Examination)| examination.errors().next().is_none();
    // The standard is raised only if the essential repairs alone leave errors.
    let raised =
        later.iter().find_map(|raise| Some(attempt(Some(raise), &is_essential)).filter(is_clean));
    let raised = raised.filter(|_| !is_clean(&attempt(None, &is_essential)));
    let raised = raised.filter(|_| !(would_be_faulty && is_clean(&attempt(None, &is_needed))));
    let mut best = raised.unwrap_or_else(|| attempt(None, &is_needed));
    if !is_clean(&best) {
        let cured = later.iter().map(|raise| attempt(Some(raise), &is_needed)).find(is_clean);
        best = cured.unwrap_or(best);
    }
    *draft = best.0;
    best.1
}

impl Repaired {
    /// `examination` is of `draft`.
    fn new(
        mut draft: Draft,
        examination: &Examination,
        workspace: &Workspace,
        macros: &[&str],
    ) -> Self {
        let main = workspace.canonical(draft.main.path());
        let paths =
            examination.options.include_folders.iter().chain(&examination.options.forced_includes);
        if draft.files.keys().any(|path| *path != main)
            || paths.into_iter().any(|option| option.path.text.contains(char::is_whitespace))
        {
            draft.flatten(examination);
        }
        let mut announcements = Vec::new();
        for (report, repair) in &draft.done {
            let announcement = report.sequel(format!("Clinic {}", repair.announcement));
            if !announcements.contains(&announcement) {
                announcements.push(announcement);
            }
        }
        let tested: Vec<_> = examination.queries.iter().map(|(name, _)| name.clone()).collect();
        let macros =
            tested.iter().filter(|name| macros.contains(&name.as_str())).cloned().collect();
        let prelude = Prelude::new(macros, draft.supplies, &examination.options);
        let errors = examination.errors().filter(|finding| !finding.is_repeat);
        Self {
            is_essential: prelude.defines_macros()
                || draft.done.iter().any(|(_, repair)| repair.need == Need::Always),
            is_refusal: false,
            is_preprocessed: false,
            prelude,
            tested,
            body: draft.main.text().to_owned(),
            encoding: draft.main.encoding(),
            options: draft.options,
            announcements,
            errors: errors.map(|finding| finding.report.clone()).collect(),
            fallbacks: Vec::new(),
        }
    }

    /// Like [`Self::new`], with the waits and the masks that the repairs ask for.
    fn lowered(
        mut draft: Draft,
        examination: &Examination,
        workspace: &Workspace,
        target: &Target,
        macros: &[&str],
    ) -> Self {
        let asked = draft.done.iter().filter_map(|(_, repair)| repair.lowering);
        let sub_groups = draft.supplies.sub_groups;
        let text = (asked.reduce(Assumptions::or))
            .map_or(Ok(None), |it| lowered::text(examination, workspace, target, sub_groups, it));
        match text {
            Ok(None) => Self::new(draft, examination, workspace, macros),
            Ok(Some(body)) => {
                draft.flatten(examination);
                Self {
                    body,
                    is_preprocessed: true,
                    ..Self::new(draft, examination, workspace, macros)
                }
            }
            Err(error) => {
                Self { errors: vec![*error], ..Self::refusal(draft, examination, workspace) }
            }
        }
    }

    /// Whether a program that builds as it is counts on lanes which the device does not give it.
    /// This costs much less than an examination.
    pub fn is_needed_for_lanes(workspace: &mut Workspace, submission: &Submission) -> bool {
        let Submission { source, options, target } = submission;
        let options = Options::parse(options);
        let unit = analyse(workspace, source.clone(), &options, target);
        let context = Context::new(&unit, &workspace.symbols, &options, target, Purpose::Driver);
        let mut findings = Findings::new(&context);
        supplies::check(&context, &mut findings);
        let codes = [LOCK_STEP.name, SUB_GROUP_FUNCTION.name];
        findings.finish().iter().any(|finding| codes.contains(&finding.report.code.as_str()))
    }

    /// A text that fails to build, for a program that a driver might build but would run wrongly.
    fn refusal(draft: Draft, examination: &Examination, workspace: &Workspace) -> Self {
        Self {
            body: "#error this program would compute wrong values\n".to_owned(),
            announcements: Vec::new(),
            is_essential: true,
            is_refusal: true,
            ..Self::new(draft, examination, workspace, &[])
        }
    }

    /// Turns this into a refusal, for a build whose devices would each need a different text.
    pub fn refused_for_several_devices(self) -> Self {
        let message =
            "the program counts on lanes that run in step, and its devices need different repairs";
        let error = Report::new(Severity::Error, LOCK_STEP, message)
            .help("build it for one kind of device at a time");
        Self { is_refusal: true, errors: vec![error], ..self }
    }

    pub fn source(&self) -> Vec<u8> {
        self.encoding.for_driver(&(self.prelude.for_driver() + &self.body)).into_owned()
    }

    /// What to give the driver, in the order to try: this; then the same for a driver that declares the
    /// supplied functions without defining them; then the fallbacks.
    pub fn attempts(&self) -> impl Iterator<Item = Self> {
        [self].into_iter().chain(&self.fallbacks).filter(|it| !it.is_misled()).flat_map(
            |repaired| {
                let others = repaired.prelude.other_namings(&repaired.tested).into_iter();
                [repaired.clone()]
                    .into_iter()
                    .chain(others.map(|prelude| Self { prelude, ..repaired.clone() }))
            },
        )
    }

    /// The emulated sub-groups, if the program gets any.
    pub fn sub_groups(&self) -> Option<SubGroups> {
        self.prelude.sub_groups()
    }

    /// Whether the emulated vendor's macros select code that would build, but relies on lock-step
    /// or sub-groups that Clinic could not provide.
    fn is_misled(&self) -> bool {
        let codes = [LOCK_STEP.name, SUB_GROUP_FUNCTION.name];
        self.prelude.defines_macros()
            && self.errors.iter().any(|error| codes.contains(&error.code.as_str()))
    }

    /// The same source, for a build with other options that needs no repair of its own.
    pub fn with_options(&self, options: &str) -> Self {
        Self {
            options: options.to_owned(),
            announcements: Vec::new(),
            is_essential: true,
            fallbacks: Vec::new(),
            ..self.clone()
        }
    }

    /// Also supplies what `other`, the same program in an earlier build for another device, was given.
    pub fn merge(&mut self, other: &Self) {
        self.prelude.merge(&other.prelude);
        self.is_essential |= other.is_essential;
    }
}

//! Examines a program: what is wrong, why, and how to repair it. This crate knows nothing of drivers.

#![forbid(unsafe_code)]

mod context;
mod emulation;
mod finding;
mod repair;
mod rules;
mod silence;
mod variability;

use std::rc::Rc;

use clinic_report::Report;
use clinic_sema::{Target, Unit, analyse};
use clinic_syntax::{Code, Options, Query, Source, Symbol, Workspace};
use rustc_hash::FxHashSet;

use self::context::{Context, Purpose};
pub use self::emulation::{AMD_EXTENSIONS, SubGroups, image_blocks};
pub use self::finding::Finding;
pub use self::repair::driver::{Repaired, repair, with_c_types};
pub use self::repair::fix::{Fixed, Includer, Job, fix, fix_among};
pub use self::repair::flatten::flatten;
pub use self::rules::builtin_name::BUILTIN_NAME;
pub use self::rules::decimal_comma::{
    DECIMAL_COMMA, has_printed_decimal_comma, may_have_decimal_comma,
};
pub use self::rules::foreign_assembly::FOREIGN_ASSEMBLY;
pub use self::rules::long_long::LONG_LONG;
pub use self::rules::{LOCK_STEP, SUB_GROUP_FUNCTION};
pub use self::silence::line_allows;

/// What a driver is given.
#[derive(Clone)]
pub struct Submission<'a> {
    pub source: Rc<Source>,
    /// The option string of `clBuildProgram`.
    pub options: &'a str,
    pub target: &'a Target,
}

pub struct Examination {
    /// The program as it is meant, which is with its decimal commas read as points.
    pub unit: Unit,
    /// In reading order.
    pub findings: Vec<Finding>,
    /// What `#if` and its kin asked about names that the program does not define, by name.
    pub queries: Vec<(String, Query)>,
    pub options: Options,
    /// For `fix`: the macros that other builds may call in other ways.
    shared_macros: FxHashSet<Symbol>,
}

/// A quick test for a program that may build and yet be wrong, so that it is worth examining first.
pub fn may_mislead(
    source: &str,
    options: &str,
    targets: impl Iterator<Item = Target> + Clone,
) -> bool {
    let any = |holds: fn(&Target) -> bool| targets.clone().any(|target| holds(&target));
    may_have_decimal_comma(options)
        || rules::foreign_option::may_have_stray_word(options)
        || (options.contains("-cl-std=CL2") && source.contains("work_group_"))
        || rules::decimal_comma::may_hide_decimal_comma(source)
        || emulation::may_hide_vendor_forms(source)
        || (rules::integer_remainder::may_apply(source)
            && any(|it| !it.capabilities.contains("cl_khr_fp64")))
        || (rules::path_with_space::may_apply(options)
            && any(rules::path_with_space::splits_quoted))
}

pub fn examine(workspace: &mut Workspace, submission: &Submission) -> Examination {
    examine_for(Purpose::Report, workspace, submission)
}

/// Like [`examine`], for a program that is being built: `-w` hides no need for a repair.
pub fn examine_build(workspace: &mut Workspace, submission: &Submission) -> Examination {
    examine_for(Purpose::Diagnosis, workspace, submission)
}

fn examine_for(
    purpose: Purpose,
    workspace: &mut Workspace,
    submission: &Submission,
) -> Examination {
    let mut read = |workspace: &mut Workspace, main, options: &Options| {
        analyse(workspace, main, options, submission.target)
    };
    let options = Options::parse(submission.options);
    let (mut findings, unit) =
        rules::decimal_comma::examine(workspace, &submission.source, &options, &mut read);
    let context = Context::new(&unit, &workspace.symbols, &options, submission.target, purpose);
    findings.extend(rules::apply(&context).finish());
    let is_edited =
        matches!(purpose, Purpose::Fix { .. }) && findings.iter().any(Finding::is_repairable);
    let shared_macros = if is_edited { context.shared_macros() } else { FxHashSet::default() };
    let mut queries: Vec<_> = unit
        .source
        .queries
        .iter()
        .map(|(&name, &query)| (workspace.symbols[name].to_owned(), query))
        .collect();
    queries.sort();
    Examination { unit, findings, queries, options, shared_macros }
}

impl Examination {
    /// The reports for a person checking the source, less those that its comments silence.
    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        self.findings
            .iter()
            .filter(|finding| !finding.is_repeat && !finding.is_silenced)
            .map(|finding| &finding.report)
    }

    /// The program is wrong as it stands, even if a driver accepts it.
    pub fn needs_repair(&self) -> bool {
        self.findings.iter().any(Finding::is_essential) || self.forbids_build()
    }

    /// A driver may build the program, but not with its meaning, and there is no repair.
    fn forbids_build(&self) -> bool {
        // Only its author knows that the order of an exchange does not matter.
        let is_waived = |it: &Finding| it.is_silenced && it.report.code == LOCK_STEP.name;
        self.findings.iter().any(|finding| finding.forbids_build && !is_waived(finding))
    }

    fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.report.is_error())
    }
}

/// Every code that an examination can report.
pub fn codes() -> impl Iterator<Item = &'static Code> {
    clinic_syntax::codes::ALL.iter().chain(clinic_sema::codes::ALL).copied().chain(rules::codes())
}

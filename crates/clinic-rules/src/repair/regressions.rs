//! Checks edited files before they are written: no program may get an error that it did not have.

use std::path::PathBuf;

use clinic_report::Report;
use clinic_sema::Target;
use clinic_syntax::{InclusionId, Query, Workspace};
use rustc_hash::{FxHashMap, FxHashSet};

use super::rounds::Draft;
use crate::Examination;

/// How many of the macros that a program tests are tried the other way. Each costs two checks.
const SWITCHES: usize = 16;

fn errors(workspace: &mut Workspace, draft: &Draft, targets: &[Target]) -> Vec<Report> {
    let findings = targets.iter().flat_map(|target| draft.examine(workspace, target).findings);
    findings.map(|finding| finding.report).filter(Report::is_error).collect()
}

/// The errors that the second draft has and the first lacks. They are matched by message, since
/// lines move. Names change too, so an error with a new message counts as old if an unrepairable
/// one with the same code has gone.
pub(super) fn new_errors(
    workspace: &mut Workspace,
    [before, after]: [&Draft; 2],
    targets: &[Target],
) -> Vec<Report> {
    let mut after = errors(workspace, after, targets);
    if after.is_empty() {
        return after;
    }
    let before = errors(workspace, before, targets);
    let [old, new] = [&before, &after]
        .map(|errors| FxHashSet::from_iter(errors.iter().map(|error| error.message.clone())));
    let mut gone = FxHashMap::<&str, usize>::default();
    for error in before.iter().filter(|error| error.fix.is_none() && !new.contains(&error.message))
    {
        *gone.entry(&error.code).or_default() += 1;
    }
    after.retain(|error| {
        let succeeds = |left: &mut usize| left.checked_sub(1).map(|fewer| *left = fewer);
        !old.contains(&error.message)
            && gone.get_mut(error.code.as_str()).and_then(succeeds).is_none()
    });
    after
}

/// Tries each of `options` in addition to the program's own. Returns the errors of the first build
/// that had none before the edits and has some after.
pub(super) fn broken_build(
    workspace: &mut Workspace,
    drafts: [&Draft; 2],
    targets: &[Target],
    options: impl IntoIterator<Item = String>,
) -> Vec<Report> {
    let broken = options.into_iter().find_map(|option| {
        let [before, after] = drafts.map(|draft| draft.with_option(&option));
        errors(workspace, &before, targets).is_empty().then_some(())?;
        let built = format!("with `{option}`, {}", before.main.path().display());
        let explain = |error: Report| match option.is_empty() {
            true => error,
            false => Report { message: format!("{} ({built})", error.message), ..error },
        };
        let errors: Vec<_> = errors(workspace, &after, targets).into_iter().map(explain).collect();
        (!errors.is_empty()).then_some(errors)
    });
    broken.unwrap_or_default()
}

/// Options that each turn on one macro which the program tests and lacks.
pub(super) fn switches(workspace: &mut Workspace, draft: &Draft, target: &Target) -> Vec<String> {
    let is_programs = |(name, _): &(String, Query)| {
        !["_", "cl_", "CL_"].iter().any(|reserved| name.starts_with(reserved))
    };
    let queries = draft.examine(workspace, target).queries.into_iter().filter(is_programs);
    queries.take(SWITCHES).map(|(name, _)| format!("-D {name}")).collect()
}

/// The headers that the program reads, by their canonical paths.
pub(super) fn headers(workspace: &mut Workspace, draft: &Draft, target: &Target) -> Vec<PathBuf> {
    let map = draft.examine(workspace, target).unit.source.map;
    let headers = map.inclusions().filter(|&(id, _)| id > InclusionId::MAIN);
    headers.map(|(_, header)| workspace.canonical(header.source.path())).collect()
}

/// A message if the edits replace header code in which this program has nothing to repair, as when
/// it defines a name that the header lacked for another program. Edits that only add text cannot
/// take such a meaning away, so they pass.
pub(super) fn rewritten_sound_code(
    workspace: &mut Workspace,
    drafts: [&Draft; 2],
    targets: &[Target],
) -> Option<String> {
    let [before, after] = drafts.map(|draft| draft.examine(workspace, &targets[0]));
    let main = drafts[0].main.path().display().to_string();
    let mut findings = targets.iter().flat_map(|it| drafts[0].examine(workspace, it).findings);
    let has_own_cause = findings.any(|finding| {
        let is_in_header = finding.report.place.as_ref().is_some_and(|place| place.file != main);
        finding.report.is_error() || (finding.is_repairable() && is_in_header)
    });
    let of_headers = |examination: &Examination| -> Vec<_> {
        let source = &examination.unit.source;
        let tokens = source.tokens.iter();
        let tokens =
            tokens.filter(|it| source.map.origin(it.loc.into()).inclusion > InclusionId::MAIN);
        tokens.map(|token| (token.kind, token.symbol)).collect()
    };
    let mut remaining = of_headers(&after).into_iter();
    let is_kept =
        has_own_cause || of_headers(&before).into_iter().all(|old| remaining.any(|new| new == old));
    (!is_kept)
        .then(|| format!("{main} is right as it is, and would get other code from its header"))
}

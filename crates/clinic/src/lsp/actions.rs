//! The repairs of `clinic fix`, for one finding or for all.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use clinic_project::{Input, Overrides};
use clinic_report::{Report, Safety};
use clinic_syntax::Source;
use lsp_types::{CodeAction, CodeActionKind, CodeActionParams, TextEdit, WorkspaceEdit};
use similar::{DiffTag, TextDiff};

use super::diagnostics::FileFindings;
use super::documents::{CheckedProgram, Documents};
use super::places;

pub(super) const QUICK_FIX: CodeActionKind = CodeActionKind::QuickFix;
pub(super) const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.clinic");

/// The most quick fixes for one request. Each costs a few checks of the program, and a selection may hold
/// hundreds of findings.
const MOST_AT_ONCE: usize = 8;

pub(super) fn offer(documents: &mut Documents, about: CodeActionParams) -> Option<Vec<CodeAction>> {
    let path = documents.path(&about.text_document.uri);
    let programs = documents.programs_of(&path);
    let reports = Vec::from_iter(programs.iter().flat_map(|it| &it.checked.reports));
    let is_asked_for = |kind: CodeActionKind| {
        about
            .context
            .only
            .as_ref()
            .map(|only| only.iter().any(|wanted| kind.as_str().starts_with(wanted.as_str())))
    };

    let shown =
        Vec::from_iter(programs.iter().map(|program| FileFindings::new(documents, program, &path)));
    let here: Vec<_> = (shown
        .iter()
        .flat_map(|shown| shown.reports().map(move |(report, range)| (shown, report, range))))
    .filter(|(.., range)| {
        range.start.line <= about.range.end.line && about.range.start.line <= range.end.line
    })
    .filter_map(|(shown, report, range)| {
        Some((report.clone(), report.fix?, shown.diagnostic(report, range)))
    })
    .take(MOST_AT_ONCE)
    .collect();
    let mut actions = Vec::new();
    for (report, safety, diagnostic) in
        here.iter().filter(|_| is_asked_for(QUICK_FIX) != Some(false))
    {
        // A repair may take several steps, each a new finding of the same kind.
        let is_a_step = |found: &Report| {
            let was_there = |old: &Report| {
                are_alike(old, found) || (old != report && are_neighbours(old, found))
            };
            found.code == report.code && !reports.iter().copied().any(was_there)
        };
        let is_it = |found: &Report| (&found.code, &found.place) == (&report.code, &report.place);
        let Some(edit) =
            repair(documents, &path, &programs, *safety, &|found| is_it(found) || is_a_step(found))
        else {
            continue;
        };
        let caution = if *safety == Safety::Safe { "" } else { " (may change results)" };
        actions.push(CodeAction {
            title: format!("Repair{caution}: {}", report.message),
            kind: Some(QUICK_FIX),
            diagnostics: Some(vec![diagnostic.clone()]),
            is_preferred: Some(*safety == Safety::Safe),
            edit: Some(edit),
            ..Default::default()
        });
    }
    // Editors ask at every move of the cursor.
    if is_asked_for(FIX_ALL).unwrap_or(!here.is_empty())
        && let Some(edit) = repair(documents, &path, &programs, Safety::Safe, &|_| true)
    {
        let title = "Make all safe repairs".to_owned();
        actions.push(CodeAction {
            title,
            kind: Some(FIX_ALL),
            edit: Some(edit),
            ..Default::default()
        });
    }
    Some(actions)
}

/// Compares the message and the line's text, since an edit shifts the numbers of the lines below it.
fn are_alike(this: &Report, that: &Report) -> bool {
    let [here, there] = [this, that].map(|report| report.place.as_ref().map(|place| &place.text));
    this.message == that.message && here == there
}

/// Compares the message and the line's number, since an edit changes the text of its own line.
fn are_neighbours(this: &Report, that: &Report) -> bool {
    let [here, there] =
        [this, that].map(|report| report.place.as_ref().map(|place| (&place.file, place.line)));
    this.message == that.message && here == there
}

/// The edit that repairs the `chosen` findings, if one does.
fn repair(
    documents: &mut Documents,
    path: &Path,
    programs: &[Rc<CheckedProgram>],
    allowed: Safety,
    chosen: &dyn Fn(&Report) -> bool,
) -> Option<WorkspaceEdit> {
    // A header is repaired for the program that includes it.
    let includer =
        programs.first().map(|it| &it.checked).filter(|it| it.source.embedding().is_none());
    let file = includer.map_or_else(
        || documents.open.get(path).map(|it| it.source.path()),
        |it| Some(it.source.path()),
    )?;
    let input =
        Input::new(file, &Overrides::default()).unwrap_or_else(|_| Input::without_settings(file));
    let files = [(&input, documents.workspace.open(file).ok()?)];
    let fixed = clinic_project::fix(
        &mut documents.workspace,
        &mut documents.neighbours,
        &files,
        allowed,
        chosen,
    )
    .ok()?;
    let mut changes = HashMap::new();
    for (path, edited) in fixed.files {
        let before = documents.workspace.open(&path).ok()?;
        changes.insert(documents.uri(&path), edits(&before, edited.text()));
    }
    (!changes.is_empty()).then(|| WorkspaceEdit { changes: Some(changes), ..Default::default() })
}

/// Only the lines that differ, so that the cursor, marks and folds stay.
fn edits(before: &Source, after: &str) -> Vec<TextEdit> {
    let diff = TextDiff::from_lines(before.text(), after);
    let start = |line: usize| {
        before.line_range(line as u32 + 1).map_or(before.text().len(), |line| line.start)
    };
    let changes = diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal);
    changes
        .map(|change| {
            let old = start(change.old_range().start)..start(change.old_range().end);
            let new_text = diff.new_slices()[change.new_range()].concat();
            TextEdit { range: places::range(before, &old), new_text }
        })
        .collect()
}

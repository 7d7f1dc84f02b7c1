//! Writes headers out in place of their `#include`, for a driver that could not read them as they
//! are meant: edited, or in a folder that it cannot be told about.

use std::fmt::Write;
use std::path::Path;

use clinic_syntax::{
    Directive, DirectiveKind, Inclusion, InclusionId, Options, Position, Preprocessed,
};

/// The whole program, and its options without the paths that it no longer needs.
pub fn flatten(source: &Preprocessed, options: &Options) -> (String, String) {
    let map = &source.map;
    let is_forced = |at| map.origin(at).inclusion == InclusionId::OPTIONS;
    let forced =
        map.inclusions().filter(|(_, inclusion)| inclusion.included_at.is_some_and(is_forced));
    let mut text: String =
        forced.map(|(header, _)| with_markers(source, header, (InclusionId::MAIN, 0))).collect();
    text += &written_out(source, InclusionId::MAIN);

    let spaced = options
        .include_folders
        .iter()
        .filter(|folder| folder.path.text.contains(char::is_whitespace));
    let mut remaining = options.text().to_owned();
    for range in spaced.chain(&options.forced_includes).map(|option| option.range.clone()) {
        remaining.replace_range(range.clone(), &" ".repeat(range.len()));
    }
    (text, remaining)
}

fn written_out(source: &Preprocessed, inclusion: InclusionId) -> String {
    let original = &source.map[inclusion].source;
    let (mut text, mut copied) = (String::new(), 0);
    let directives = source.directives.iter().filter(|it| it.position.inclusion == inclusion);
    let mut changes: Vec<_> = directives
        .filter_map(|it| Some((it.position.range.clone(), replacement(source, it)?)))
        .collect();
    // Each `__has_include` is replaced by its result, which depends on folders that the driver will
    // not search.
    let answers = source.header_tests.iter().filter(|(at, _)| at.inclusion == inclusion);
    changes
        .extend(answers.map(|(at, is_there)| (at.range.clone(), u8::from(*is_there).to_string())));
    changes.sort_by_key(|(range, _)| range.start);
    for (range, replacement) in changes {
        let Some(kept) = original.text().get(copied..range.start) else { continue };
        _ = write!(text, "{kept}{replacement}");
        copied = range.end;
    }
    text + &original.text()[copied..]
}

/// `None` for the `#include` of a header that was not found, which is the driver's to refuse.
fn replacement(source: &Preprocessed, directive: &Directive) -> Option<String> {
    let Position { inclusion, range } = directive.position.clone();
    let original = &source.map[inclusion].source;
    let line = &original.text()[range.clone()];
    let is_missing = |name: &str| {
        let mut files = source.map.inclusions();
        files.all(|(_, it)| it.source.path().file_name() != Path::new(name).file_name())
    };
    match directive.kind {
        DirectiveKind::Include(Some(header)) => {
            Some(with_markers(source, header, (inclusion, range.end)))
        }
        DirectiveKind::Include(None)
            if line.split(['"', '<', '>']).nth(1).is_some_and(is_missing) =>
        {
            None
        }
        DirectiveKind::Include(None) | DirectiveKind::Once => Some(line.matches('\n').collect()),
    }
}

/// A header between the `#line` that enters it and the one that returns to an offset in its includer.
fn with_markers(
    source: &Preprocessed,
    header: InclusionId,
    (includer, offset): (InclusionId, usize),
) -> String {
    let marker = |inclusion: InclusionId, offset| line_marker(&source.map[inclusion], offset);
    format!("{}{}\n\n{}", marker(header, 0), written_out(source, header), marker(includer, offset))
}

/// The directive that gives `offset` the file and the line that the file's own `#line`s give it.
pub(super) fn line_marker(file: &Inclusion, offset: usize) -> String {
    let (name, line) = file.presumed(file.source.line_at(offset));
    format!(
        "#line {line} \"{}\"\n",
        name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
    )
}

//! Repairs `unknown-extension`.

use clinic_sema::Cause;
use clinic_syntax::{Position, Source, Span};

use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::MissingExtension(name)) = problem.cause else { return None };
        let (span, name) = (problem.diagnostic.span, context.name(name));
        let repair = match name {
            "cl_amd_fp64" if context.target.offers("cl_khr_fp64") => {
                rename(context, span, name, "cl_khr_fp64")
            }
            _ => disarm(context, span, name),
        };
        Some(Remark::new(problem.diagnostic.clone(), repair))
    });
}

/// Keeps a pragma from drivers that lack its extension. They would warn, which `-Werror` makes fatal.
pub(super) fn disarm(context: &Context, pragma: Span, extension: &str) -> Option<Repair> {
    let mut position = typed_at(context, pragma, extension)?;
    let file = &context.unit.source.map[position.inclusion].source;
    let text = file.text();
    let (announcement, replacement) = if context.purpose != Purpose::Driver
        && text[position.range.clone()].starts_with('#')
    {
        // The options or the program define the macro, so that an `#ifdef` would let it through.
        let mut defined = context.unit.source.macro_names.iter();
        if !context.target.offers(extension) && defined.any(|&it| context.name(it) == extension) {
            return None;
        }
        position = with_comment(file, position)?;
        let guarded = format!("#ifdef {extension}\n{}\n#endif", &text[position.range.clone()]);
        (format!("put the pragma for {extension} under `#ifdef`"), guarded)
    } else {
        (format!("removed the pragma for {extension}"), String::new())
    };
    Some(
        Repair::new(Stage::Names, announcement, [Edit::Text(position, replacement)])
            .needed(Need::WithOthers),
    )
}

/// The source text that produces this pragma and no other. For a macro that builds the pragma from
/// an argument, that is its call and not its body.
fn typed_at(context: &Context, pragma: Span, extension: &str) -> Option<Position> {
    let map = &context.unit.source.map;
    let text = |at: &Position| &map[at.inclusion].source.text()[at.range.clone()];
    for step in map.trail(pragma) {
        let position = map.position(step);
        if text(&position).contains(extension) {
            return Some(position);
        }
        map.body_of(step.first).filter(|&body| map.position(body) == position)?;
    }
    None
}

/// A directive up to its line end, which may lie beyond a comment of several lines.
fn with_comment(file: &Source, mut directive: Position) -> Option<Position> {
    let line = file.directive_at(directive.range.start)?;
    directive.range.end = line.start + file.text()[line].trim_end_matches(['\r', '\n']).len();
    Some(directive)
}

fn rename(context: &Context, pragma: Span, old: &str, new: &str) -> Option<Repair> {
    let (map, mut position) = (&context.unit.source.map, typed_at(context, pragma, old)?);
    let file = &map[position.inclusion].source;
    let mut renamed = file.text()[position.range.clone()].replace(old, new);
    // A fixed file also meets devices that have neither.
    if context.purpose != Purpose::Driver && renamed.starts_with('#') {
        position = with_comment(file, position)?;
        renamed = format!(
            "#ifdef {new}\n{}\n#endif",
            file.text()[position.range.clone()].replace(old, new)
        );
    }
    Some(
        Repair::new(
            Stage::Names,
            format!("enabled {new} in place of {old}"),
            [Edit::Text(position, renamed)],
        )
        .needed(Need::WithOthers),
    )
}

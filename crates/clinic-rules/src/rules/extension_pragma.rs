//! Repairs `unknown-extension`.

use clinic_sema::Cause;
use clinic_syntax::Span;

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
    let map = &context.unit.source.map;
    let mut position = map.position(map.trail(pragma).next()?);
    let text = map[position.inclusion].source.text();
    let directive = &text[position.range.clone()];
    let (announcement, replacement) =
        if context.purpose != Purpose::Driver && directive.starts_with('#') {
            // A comment may follow on the line.
            let line_end = text[position.range.end..]
                .find(['\r', '\n'])
                .map_or(text.len(), |length| position.range.end + length);
            position.range.end = line_end;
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

fn rename(context: &Context, pragma: Span, old: &str, new: &str) -> Option<Repair> {
    let map = &context.unit.source.map;
    let position = map.position(map.trail(pragma).next()?);
    let renamed = map[position.inclusion].source.text()[position.range.clone()].replace(old, new);
    Some(
        Repair::new(
            Stage::Names,
            format!("enabled {new} in place of {old}"),
            [Edit::Text(position, renamed)],
        )
        .needed(Need::WithOthers),
    )
}

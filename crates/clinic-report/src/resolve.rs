//! From the front end's locations to files and lines.

use clinic_syntax::{Diagnostic, InclusionId, Interner, Position, SourceMap, Span};

use crate::{Place, Report, Severity};

/// Of a longer chain of macros, the first ones and the last are shown.
const MACROS_SHOWN: usize = 4;

impl Report {
    /// The report's place is in a file's own text, and the macro expansions that lead from there are
    /// related places.
    pub fn resolve(diagnostic: &Diagnostic, map: &SourceMap, symbols: &Interner) -> Self {
        let place = |position: Position, label: &str| {
            let file = &map[position.inclusion];
            let renumbered = file.renumbered(file.source.line_at(position.range.start));
            let place = Place::new(&file.source, position.range, label);
            // A number alone would be taken for a line of the host's file.
            match renumbered.filter(|(_, name)| name.is_some() || file.source.embedding().is_none())
            {
                Some((line, name)) => place.renumbered(name, line),
                None => place,
            }
        };
        let trail: Vec<Span> = map.trail(diagnostic.span).collect();
        let in_macros = trail.iter().rev().filter_map(|&step| {
            let name = &symbols[map.expansion(step.first)?.name];
            let position = map.position(step);
            match position.inclusion {
                InclusionId::PREDEFINED => None,
                InclusionId::OPTIONS => {
                    Some(place(position, &format!("`{name}` is defined by this build option")))
                }
                _ => Some(place(position, &format!("in the macro `{name}`"))),
            }
        });
        let mut related: Vec<_> = in_macros.collect();
        if related.len() > MACROS_SHOWN {
            related.drain(MACROS_SHOWN - 1..related.len() - 1);
        }
        let others = diagnostic.related.iter().map(|(span, label)| (map.origin(*span), label));
        related.extend(
            others
                .filter(|(at, _)| at.inclusion != InclusionId::PREDEFINED)
                .map(|(at, label)| place(at, label)),
        );

        let origin = map.origin(diagnostic.span);
        let includer = |inclusion: InclusionId| Some(map.origin(map[inclusion].included_at?));
        let outermost =
            std::iter::successors(includer(origin.inclusion), |inner| includer(inner.inclusion))
                .last();
        let included = outermost
            .map(|at| place(at, ""))
            .map(|at| format!("included from {}:{}", at.file, at.line));
        let severity = if diagnostic.is_error() { Severity::Error } else { Severity::Warning };
        Self {
            place: Some(place(origin, &diagnostic.label)),
            related,
            notes: diagnostic.notes.iter().cloned().chain(included).collect(),
            help: diagnostic.help.clone(),
            ..Self::new(severity, diagnostic.code, &diagnostic.message)
        }
    }
}

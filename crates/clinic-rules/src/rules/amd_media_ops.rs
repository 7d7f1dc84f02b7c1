use clinic_sema::Cause;
use clinic_syntax::Diagnostic;

use super::{Context, Explanation};
use crate::repair::{Edit, Repair};

clinic_syntax::codes! {
    /// The program uses cl_amd_media_ops or cl_amd_media_ops2, which only AMD's drivers have.
    /// `clinic run` supplies the functions, and removes the pragma that enables them.
    AMD_MEDIA_OPS = "amd-media-ops";
}

const EXTENSIONS: [&str; 2] = ["cl_amd_media_ops", "cl_amd_media_ops2"];

pub(super) fn explain(
    problem: &Diagnostic,
    cause: Cause,
    context: &Context,
) -> Option<Explanation> {
    match cause {
        Cause::MissingBuiltin { name, extension } if EXTENSIONS.contains(&extension) => {
            let name = &context.symbols[name];
            let missing = Diagnostic::error(AMD_MEDIA_OPS, problem.span, format!("`{name}` exists only on AMD devices"))
                .note(format!("it belongs to the extension {extension}"))
                .help(format!("start the program with `clinic run`, which supplies it; or define your own under `#ifndef {extension}`"));
            let announcement = format!("supplied `{name}`, which this device lacks");
            Some((
                missing,
                Some(Repair {
                    announcement,
                    edits: Vec::new(),
                    supplies: Some(name.to_owned()),
                    is_essential: true,
                }),
            ))
        }
        Cause::MissingExtension(name) if EXTENSIONS.contains(&&context.symbols[name]) => {
            let extension = &context.symbols[name];
            let foreign = Diagnostic::warning(
                AMD_MEDIA_OPS,
                problem.span,
                format!("only AMD's drivers know the extension {extension}"),
            )
            .help(format!("put the pragma under `#ifdef {extension}`"));
            // Other drivers warn about the pragma, which fails a build with `-Werror`.
            let map = &context.unit.source.map;
            let position = map.position(map.trail(problem.span).next()?);
            let edits = vec![Edit { position, text: String::new() }];
            let announcement = format!("removed the pragma for {extension}");
            Some((
                foreign,
                Some(Repair { announcement, edits, supplies: None, is_essential: false }),
            ))
        }
        _ => None,
    }
}

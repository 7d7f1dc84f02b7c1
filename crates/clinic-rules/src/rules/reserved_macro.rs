use clinic_sema::builtins;
use clinic_sema::types::Scalar;
use clinic_syntax::options::MacroOption;
use clinic_syntax::{Diagnostic, InclusionId, Position};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A build option defines a macro that has the name of a type or a built-in function, as in
    /// `-D half=32` or `-D step=4`.
    ///
    /// A driver reads its own header after the options, so the macro breaks that header, or the
    /// header replaces the macro.
    ///
    /// `clinic run` defines the macro after the header, at the top of the source. To mend the
    /// program, rename the macro.
    RESERVED_MACRO = "reserved-macro";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let source = &context.unit.source;
    for defined in &source.macro_definitions {
        let Position { inclusion, range } = source.map.position(defined.loc.into());
        match inclusion {
            InclusionId::PREDEFINED => continue,
            InclusionId::OPTIONS => {}
            // The files come after the options.
            _ => break,
        }
        let name = context.name(defined.symbol);
        let kind = match Scalar::with_lanes(name) {
            Some(_) => "a type",
            None if builtins::is_core(name) => "a built-in function",
            None => continue,
        };
        // `-D double=float` and `-D sin=native_sin` mean to replace the language's own.
        let is_number =
            context.options.text()[range.end..].strip_prefix('=').is_some_and(|value| {
                value
                    .trim_start_matches(['"', '(', '-', '.'])
                    .starts_with(|first: char| first.is_ascii_digit())
            });
        let is_undone = |option: &MacroOption| matches!(option, MacroOption::Undefine(word) if word.text == name && word.range.start > range.start);
        if !is_number || context.options.macros.iter().any(is_undone) {
            continue;
        }
        let hidden = format!("clinic_option_{name}");
        let lines = format!("#undef {name}\n#define {name} {hidden}\n");
        let repair = Repair::new(
            Stage::Options,
            format!("defined `{name}` after the driver's header, which has that name too"),
            [Edit::in_options(range, hidden), Edit::Preamble(first_file(context), lines)],
        );
        let message = format!("`{name}` is the name of {kind}, which the driver's header needs");
        let clash = Diagnostic::warning(RESERVED_MACRO, defined.loc, message);
        findings.extend([Remark::new(clash.help("choose another name"), Some(repair))]);
    }
}

/// The header of the first `-include`, or else the main file.
fn first_file(context: &Context) -> InclusionId {
    let map = &context.unit.source.map;
    let is_forced = |at| map.origin(at).inclusion == InclusionId::OPTIONS;
    let forced =
        map.inclusions().find(|(_, inclusion)| inclusion.included_at.is_some_and(is_forced));
    forced.map_or(InclusionId::MAIN, |(id, _)| id)
}

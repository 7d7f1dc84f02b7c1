//! Tells `-D H=26,13`, a number printed under a German locale, from `-D TILE=16,8`, a list.
//!
//! The program is read both ways. A reading that cures errors, or causes them, settles the matter.
//! If both are valid, what the comma separates does.

mod suspect;
mod usage;

use clinic_sema::Unit;
use clinic_sema::codes::UNDECLARED;
use clinic_syntax::{Diagnostic, InclusionId, Interner, Loc, Options, Position, Workspace};
use rustc_hash::FxHashSet;

use self::suspect::{Suspect, suspects};
pub use self::suspect::{has_printed_decimal_comma, may_have_decimal_comma};
use crate::finding::{Finding, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// A number in a `-D` option has a comma for its decimal point, because the host program printed
    /// it in the user's locale. The build fails, or succeeds with the digits after the comma as the
    /// value.
    ///
    /// `clinic run` reads the comma as a point when the macro is used as one number. If the
    /// macro could be a list as well, Clinic warns and changes nothing.
    DECIMAL_COMMA = "decimal-comma";
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    List,
    Decimal,
    Unclear,
}

type Read<'a> = &'a mut dyn FnMut(&mut Workspace, &Options) -> Unit;

/// The findings about commas, and the program as it is meant.
pub(crate) fn examine(
    workspace: &mut Workspace,
    options: &Options,
    read: Read,
) -> (Vec<Finding>, Unit) {
    let written = read(workspace, options);
    let mut suspects = suspects(options, &mut workspace.symbols);
    suspects.retain(|suspect| {
        written.source.map.expansions().iter().any(|expansion| expansion.name == suspect.name)
    });
    let mut with_points = |workspace: &mut Workspace,
                           chosen: &mut dyn Iterator<Item = &Suspect>| {
        let mut text = options.text().to_owned();
        for &comma in chosen.flat_map(|suspect| &suspect.commas) {
            text.replace_range(comma..=comma, ".");
        }
        read(workspace, &Options::parse(&text))
    };

    // Two numbers in one call hide each other's effect, so each is judged with the others as decimals.
    let mut open = Vec::new();
    for suspect in &suspects {
        let alone = with_points(workspace, &mut [suspect].into_iter());
        if errors(&alone).len() <= errors(&written).len()
            || usage::is_thrown_away(suspect, &written)
        {
            open.push(suspect);
        }
    }
    if open.is_empty() {
        return (Vec::new(), written);
    }
    let as_decimals = with_points(workspace, &mut open.iter().copied());
    let decimal_errors = errors(&as_decimals);
    let mut findings = Vec::new();
    let mut decimals = Vec::new();
    for &suspect in &open {
        let as_list = with_points(
            workspace,
            &mut open.iter().copied().filter(|other| other.name != suspect.name),
        );
        let list_errors = errors(&as_list);
        let (cures, causes) =
            (!list_errors.is_subset(&decimal_errors), !decimal_errors.is_subset(&list_errors));
        let reading = match (cures, causes) {
            (true, false) => Reading::Decimal,
            (false, true) if !usage::is_thrown_away(suspect, &as_list) => Reading::List,
            (_, true) => Reading::Unclear,
            (false, false) => usage::reading(suspect, &as_list, &as_decimals),
        };
        let is_a_guess = suspect.is_ambiguous
            || (!suspect.looks_printed && usage::is_used_as_integer(suspect, &as_decimals));
        let reading =
            if reading == Reading::Decimal && is_a_guess { Reading::Unclear } else { reading };
        if reading == Reading::Decimal {
            decimals.push(suspect);
        }
        if reading != Reading::List {
            findings.push(finding(suspect, reading, cures, &written, &workspace.symbols));
        }
    }
    let meant = match decimals.len() {
        0 => written,
        all if all == open.len() => as_decimals,
        _ => with_points(workspace, &mut decimals.into_iter()),
    };
    (findings, meant)
}

/// The lines with errors that the reading of a comma could bear on. A name that is not declared is
/// left out, since a syntax error may merely hide it.
fn errors(unit: &Unit) -> FxHashSet<(InclusionId, u32, &'static str)> {
    let map = &unit.source.map;
    let errors = unit
        .problems
        .iter()
        .map(|problem| &problem.diagnostic)
        .filter(|error| error.is_error() && error.code != UNDECLARED);
    errors
        .map(|error| {
            let Position { inclusion, range } = map.origin(error.span);
            (inclusion, map[inclusion].source.line_at(range.start), error.code.name)
        })
        .collect()
}

fn finding(
    suspect: &Suspect,
    reading: Reading,
    fails_build: bool,
    unit: &Unit,
    symbols: &Interner,
) -> Finding {
    let (name, Suspect { written, meant, .. }) = (&symbols[suspect.name], suspect);
    let comma = Loc::in_options(suspect.commas[0]);
    let locale =
        "make the host program print numbers in the \"C\" locale, or start it with `LC_ALL=C`";
    let (mut diagnostic, repair) = if reading == Reading::Decimal {
        let new = if fails_build { Diagnostic::error } else { Diagnostic::warning };
        let decimal =
            new(DECIMAL_COMMA, comma, format!("the value of `{name}` has a decimal comma"))
                .label(format!("`{written}` is read as a list, not as {meant}"))
                .help(format!("write `{meant}`: {locale}; `clinic run` repairs it too"));
        let points = suspect.commas.iter().map(|&comma| Edit::in_options(comma..comma + 1, "."));
        let announcement = format!("read `{written}` in the option `-D {name}` as {meant}");
        let repair = Repair::new(Stage::Options, announcement, points).needed(Need::Always);
        (
            if fails_build {
                decimal
            } else {
                decimal.note("the program builds, with the wrong value")
            },
            Some(repair),
        )
    } else {
        let unclear = Diagnostic::warning(
            DECIMAL_COMMA,
            comma,
            format!("the value of `{name}` may have a decimal comma"),
        )
        .label(format!("`{written}` is read as a list"))
        .note("its uses do not tell whether it is a number or a list, so Clinic leaves it as it is")
        .help(format!("if it is meant as a number, {locale}"));
        (unclear, None)
    };
    if let Some(used) =
        unit.source.map.expansions().iter().find(|expansion| expansion.name == suspect.name)
    {
        diagnostic = diagnostic.related(used.call, "used here");
    }
    Finding::new(Remark::new(diagnostic, repair), unit, symbols)
}

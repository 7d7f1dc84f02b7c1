//! Tells `-D H=26,13`, a number printed under a German locale, from `-D TILE=16,8`, a list. The same
//! goes for source that the host has generated.
//!
//! The program is read both ways. A reading that cures errors, or causes them, settles the matter.
//! If both are valid, what the comma separates does.

mod suspect;
mod usage;

use std::collections::BTreeMap;
use std::rc::Rc;

use clinic_sema::codes::UNDECLARED;
use clinic_sema::{Cause, Unit};
use clinic_syntax::{Diagnostic, InclusionId, Interner, Options, Position, Source, Workspace};
use rustc_hash::FxHashSet;

use self::suspect::Suspect;
pub(crate) use self::suspect::may_hide_decimal_comma;
pub use self::suspect::{has_printed_decimal_comma, may_have_decimal_comma};
use crate::finding::{Finding, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// A number in a `-D` option or in generated source has a comma for its decimal point.
    ///
    /// This happens when the host program prints the number in the user's locale. The build then
    /// fails, or it succeeds and takes the digits after the comma for the value.
    ///
    /// The repair reads the comma as a point where the program uses the text as one number. If the
    /// text could also be a list, Clinic warns and changes nothing. If it is one number with two
    /// readings, as `10,000` is, `clinic run` refuses the build. To mend the host, print numbers in
    /// the C locale.
    DECIMAL_COMMA = "decimal-comma";
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    List,
    Decimal,
    /// A list, or a number.
    Unclear,
    /// Unclear, but the host is known to print decimal commas, so the build is refused.
    ListOrNumber,
    /// One number, and it is not certain which.
    Ambiguous,
}

type Read<'a> = &'a mut dyn FnMut(&mut Workspace, Rc<Source>, &Options) -> Unit;

/// The findings about commas, and the program as it is meant.
pub(crate) fn examine(
    workspace: &mut Workspace,
    main: &Rc<Source>,
    options: &Options,
    read: Read,
) -> (Vec<Finding>, Unit) {
    let written = read(workspace, main.clone(), options);
    let mut suspects = suspect::in_options(options, &mut workspace.symbols);
    suspects.retain(|suspect| suspect.is_used(&written));
    let in_source = suspect::in_source(&written, &workspace.symbols).into_iter();
    let is_sound = |it: &Suspect| {
        usage::is_vector_without_cast(it, &written) || (it.is_zero() && errors(&written).is_empty())
    };
    suspects.extend(in_source.filter(|it| !is_sound(it)));
    let mut with_points = |workspace: &mut Workspace,
                           chosen: &mut dyn Iterator<Item = &Suspect>| {
        read_with_points(workspace, &written, chosen, read)
    };

    // Two suspects in one call can hide each other's errors, so each is judged with the others read
    // as decimals.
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
    let mut judged = Vec::new();
    for &suspect in &open {
        let as_list = with_points(
            workspace,
            &mut open.iter().copied().filter(|other| other.commas != suspect.commas),
        );
        let list_errors = errors(&as_list);
        let (cures, causes) =
            (!list_errors.is_subset(&decimal_errors), !decimal_errors.is_subset(&list_errors));
        let reading = match (cures, causes) {
            (true, false) => Reading::Decimal,
            (false, true) if !usage::is_thrown_away(suspect, &as_list) => Reading::List,
            (_, true) if !suspect.is_ambiguous => Reading::Unclear,
            _ => usage::reading(suspect, &as_list, &as_decimals),
        };
        let reading =
            match reading {
                Reading::Decimal if suspect.is_ambiguous => Reading::Ambiguous,
                Reading::Decimal
                    if !suspect.looks_printed
                        && usage::is_used_as_integer(suspect, &as_decimals) =>
                {
                    if suspect.may_group_thousands { Reading::Ambiguous } else { Reading::Unclear }
                }
                reading => reading,
            };
        judged.push((suspect, reading, cures));
    }
    // The host that printed one decimal has printed its other numbers likewise.
    let is_certain = |&(it, reading, _): &(&Suspect, _, _)| {
        reading == Reading::Decimal && !it.may_group_thousands
    };
    let certain: Vec<_> = judged.iter().copied().filter(is_certain).map(|(it, ..)| it).collect();
    for (suspect, reading, cures) in judged.iter_mut().filter(|it| it.1 == Reading::Unclear) {
        let is_from_that_host =
            certain.iter().any(|it| suspect.is_in_options() || !it.is_in_options());
        *reading = match is_from_that_host && suspect.may_be_printed() {
            true if suspect.looks_printed && !suspect.is_ambiguous => Reading::Decimal,
            true => Reading::ListOrNumber,
            false if suspect.is_in_options() || suspect.looks_printed || *cures => Reading::Unclear,
            false => Reading::List,
        };
    }
    // `10,000` may have been typed by hand, whatever the locale has printed elsewhere.
    for (_, reading, _) in
        judged.iter_mut().filter(|it| it.0.may_group_thousands && it.1 == Reading::Decimal)
    {
        *reading = Reading::Ambiguous;
    }
    judged.retain(|&(_, reading, _)| reading != Reading::List);
    let symbols = &workspace.symbols;
    // Repairing the certain ones would remove the evidence against the others.
    let is_premature = judged.iter().any(|&(_, reading, _)| reading == Reading::ListOrNumber);
    let findings = judged
        .iter()
        .map(|&(it, reading, cures)| finding(it, reading, cures, is_premature, &written, symbols));
    let findings = findings.collect();
    judged.retain(|&(_, reading, _)| reading == Reading::Decimal);
    let meant = match judged.len() {
        0 => written,
        all if all == open.len() => as_decimals,
        _ => with_points(workspace, &mut judged.iter().map(|&(suspect, ..)| suspect)),
    };
    (findings, meant)
}

/// Reads the program `written` again, with points for the commas of `suspects`.
fn read_with_points(
    workspace: &mut Workspace,
    written: &Unit,
    suspects: &mut dyn Iterator<Item = &Suspect>,
    read: Read,
) -> Unit {
    let map = &written.source.map;
    let mut texts = BTreeMap::new();
    for &(file, comma) in suspects.flat_map(|suspect| &suspect.commas) {
        let text = texts.entry(file).or_insert_with(|| map[file].source.text().to_owned());
        text.replace_range(comma..=comma, ".");
    }
    let mut take = |file| match texts.remove(&file) {
        Some(text) => Rc::new(map[file].source.with_text(text)),
        None => map[file].source.clone(),
    };
    let (options, main) = (take(InclusionId::OPTIONS), take(InclusionId::MAIN));
    let saved = workspace.drafts.clone();
    for (file, text) in texts {
        let header = &map[file].source;
        workspace
            .drafts
            .insert(workspace.canonical(header.path()), Rc::new(header.with_text(text)));
    }
    let unit = read(workspace, main, &Options::parse(options.text()));
    workspace.drafts = saved;
    unit
}

/// The lines with errors that the reading of a comma could bear on. A name that is not declared is
/// left out, since a syntax error may merely hide it. So is a `double` that meets a vector, which has a repair.
fn errors(unit: &Unit) -> FxHashSet<(InclusionId, u32, &'static str)> {
    let map = &unit.source.map;
    let errors = unit
        .problems
        .iter()
        .filter(|problem| {
            !matches!(problem.cause, Some(Cause::Operands { .. } | Cause::Update { .. }))
        })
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
    is_premature: bool,
    unit: &Unit,
    symbols: &Interner,
) -> Finding {
    let (Suspect { written, meant, commas, .. }, map) = (suspect, &unit.source.map);
    let name = suspect.name.map(|name| &symbols[name]);
    let subject = name.map_or("this number".to_owned(), |name| format!("the value of `{name}`"));
    let comma = map.loc(commas[0].0, commas[0].1);
    let locale = match cfg!(windows) {
        true => {
            "make the host program print numbers in the \"C\" locale, or choose `.` as the decimal symbol of your regional format"
        }
        false => {
            "make the host program print numbers in the \"C\" locale, or start it with `LC_ALL=C`"
        }
    };
    let diagnostic = match reading {
        Reading::Decimal => {
            let new = if fails_build { Diagnostic::error } else { Diagnostic::warning };
            let decimal = new(DECIMAL_COMMA, comma, format!("{subject} has a decimal comma"))
                .label(format!("`{written}` is read as a list, not as {meant}"))
                .help(format!("write `{meant}`: {locale}; `clinic run` repairs it too"));
            if fails_build {
                decimal
            } else {
                decimal.note("the program builds, with the wrong value")
            }
        }
        Reading::Ambiguous => {
            Diagnostic::error(DECIMAL_COMMA, comma, format!("{subject} has a comma"))
                .label(format!("`{written}` is read as a list, and used as one number"))
                .note(match suspect.is_ambiguous {
                    true => "its commas can be read in several ways".to_owned(),
                    false => format!("it may mean {meant} or {}", written.replace(',', "")),
                })
                .help(locale)
        }
        Reading::ListOrNumber => {
            Diagnostic::error(DECIMAL_COMMA, comma, format!("{subject} may have a decimal comma"))
                .label(format!("`{written}` is read as a list, and may mean {meant}"))
                .note("another number in this program has a comma for its point")
                .help(locale)
        }
        _ => Diagnostic::warning(
            DECIMAL_COMMA,
            comma,
            format!("{subject} may have a decimal comma"),
        )
        .label(format!("`{written}` is read as a list"))
        .note("its uses do not tell whether it is a number or a list, so Clinic leaves it as it is")
        .help(format!("if it is meant as a number, {locale}")),
    };
    let used = map.expansions().iter().find(|expansion| Some(expansion.name) == suspect.name);
    let diagnostic =
        used.into_iter().fold(diagnostic, |it, used| it.related(used.call, "used here"));
    let repair = (reading == Reading::Decimal).then(|| {
        let point = |&(inclusion, comma): &(InclusionId, usize)| {
            Edit::Text(Position { inclusion, range: comma..comma + 1 }, ".".to_owned())
        };
        let (stage, place) = match name.filter(|_| suspect.is_in_options()) {
            Some(name) => (Stage::Options, format!(" in the option `-D {name}`")),
            None => (Stage::Names, String::new()),
        };
        let announcement = format!("read `{written}`{place} as {meant}");
        Repair::new(stage, announcement, commas.iter().map(point))
            .needed(Need::Always)
            .unsafe_if(is_premature)
    });
    let remark = Remark::new(diagnostic, repair)
        .forbidding_build_if(matches!(reading, Reading::Ambiguous | Reading::ListOrNumber));
    Finding::new(remark, unit, symbols)
}

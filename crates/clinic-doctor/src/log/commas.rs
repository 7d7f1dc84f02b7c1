//! Decimal commas in the build options that a log shows, and the errors that they bring.

use std::ops::Range;

use clinic_rules::{has_printed_decimal_comma, may_have_decimal_comma};
use clinic_syntax::Options;
use clinic_syntax::options::MacroOption;

use super::complaints::{Complaint, Line};

/// Clang's name for the text that it makes of the `-D` options.
const OPTIONS: &str = "<command line>";
const ONE_TOO_MANY: [&str; 3] = ["no matching function", "too many arguments", "excess elements"];

pub(super) struct Definition {
    pub(super) name: String,
    pub(super) value: String,
    pub(super) range: Range<usize>,
}

/// A comma that might separate the items of a list counts only if the compiler reports an error there.
pub(super) fn find(lines: &[Line], complaints: &[Complaint]) -> Vec<Definition> {
    let is_decimal = |Definition { name, value, .. }: &Definition| {
        let trips = |complaint: &Complaint| complaint.quotes(name) || is_in_option(complaint);
        has_printed_decimal_comma(&format!("-D{name}={value}"))
            || (value.matches(',').count() == 1 && complaints.iter().any(trips))
    };
    let printed = lines.iter().flat_map(|&line| in_options(line));
    let quoted = lines.windows(2).filter(|pair| pair[0].text.contains(OPTIONS));
    let all = printed.chain(quoted.filter_map(|pair| in_directive(pair[1])));
    all.filter(|found| may_have_decimal_comma(&found.value) && is_decimal(found)).collect()
}

/// Whether a comma would explain an error that does not show its macro's name.
pub(super) fn explains(complaint: &Complaint) -> bool {
    let is_one_too_many = ONE_TOO_MANY.iter().any(|words| complaint.line.text.contains(words));
    is_in_option(complaint) || (is_one_too_many && !complaint.shows_source)
}

/// PoCL gives the spelling location of an unexpected token, which may be in the options.
fn is_in_option(complaint: &Complaint) -> bool {
    complaint.line.text.split_once(OPTIONS).is_some_and(|(_, rest)| rest.contains("expected"))
}

fn in_options(line: Line) -> Vec<Definition> {
    let first = line.text.find("-D").filter(|_| may_have_decimal_comma(line.text));
    let Some(first) = first else { return Vec::new() };
    // Programs print their options in quotes or brackets.
    let options = Options::parse(line.text[first..].trim_end_matches(['"', '\'', ']', '>']));
    let definition = |option: &MacroOption| {
        let MacroOption::Define(word) = option else { return None };
        let (name, value) = word.text.split_once('=')?;
        let start = line.start + line.text.find(&word.text).unwrap_or(first);
        let range = start..start + word.text.len();
        Some(Definition { name: name.to_owned(), value: value.to_owned(), range })
    };
    options.macros.iter().filter_map(definition).collect()
}

/// An option as Clang quotes it, for a log in which the program does not print them.
fn in_directive(line: Line) -> Option<Definition> {
    let (name, value) = line.text.split_once("#define ")?.1.split_once(' ')?;
    Some(Definition { name: name.to_owned(), value: value.to_owned(), range: line.range() })
}

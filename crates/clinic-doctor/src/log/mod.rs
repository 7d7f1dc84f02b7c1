//! Names the causes in a pasted log, which has no source to check and may be wrapped in anything.
//!
//! A driver reports effects. So the culprits are found first, macros and unknown names, and an error
//! that quotes one is put down to it.

mod phrases;
mod statuses;

use std::ops::Range;

use clinic_report::{Place, Report, Severity, driver_log};
use clinic_rules::{has_printed_decimal_comma, may_have_decimal_comma};
use clinic_sema::builtins;
use clinic_syntax::options::MacroOption;
use clinic_syntax::{Code, Options, Source, counted};

use self::phrases::{PHRASES, unknown_name};

const REPAIR: &str = "start the program as `clinic run -- PROGRAM`, which repairs this; if the source is yours, `clinic fix` can";
const CHECK: &str = "`clinic check` on the source, or `clinic run -- PROGRAM`, says more";
/// Of the errors whose cause is not known.
const MOST_QUOTED: usize = 3;

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    start: usize,
}

/// A line in which the compiler complains.
struct Complaint<'a> {
    line: Line<'a>,
    is_error: bool,
    /// The line of source that it quotes, if it does.
    quoted: Option<Line<'a>>,
}

struct Cause {
    report: Report,
    /// The macros and functions that are to blame.
    culprits: Vec<String>,
}

/// Empty if the text holds no error.
pub fn causes(log: &Source) -> Vec<Report> {
    let lines = lines(log.text());
    let complaints = complaints(&lines);
    let mut reader = Reader { log, causes: Vec::new() };
    reader.commas(&lines, &complaints);
    complaints.iter().for_each(|complaint| reader.unknown_names(complaint));
    let mut effects = vec![0; reader.causes.len()];
    let mut unexplained = Vec::new();
    for complaint in &complaints {
        let quotes = |cause: &Cause| {
            let lines = [Some(complaint.line), complaint.quoted].into_iter().flatten();
            lines
                .flat_map(Line::words)
                .any(|(_, word)| cause.culprits.iter().any(|culprit| culprit == word))
        };
        match reader.causes.iter().position(quotes) {
            Some(cause) => effects[cause] += usize::from(complaint.is_error),
            None if reader.phrase(complaint) || !complaint.is_error => {}
            None => unexplained.push(complaint.line),
        }
    }
    let mut reports: Vec<_> = reader.causes.into_iter().map(|cause| cause.report).collect();
    for (report, effects) in reports.iter_mut().zip(effects).filter(|&(_, effects)| effects > 1) {
        report.notes.push(format!("this accounts for {} of the log", counted(effects, "error")));
    }
    if reports.is_empty() {
        reports.extend(
            lines
                .iter()
                .find_map(|&line| statuses::explain(log, line))
                .filter(|_| unexplained.is_empty()),
        );
    }
    reports.extend(unexplained.iter().take(MOST_QUOTED).map(|line| {
        at(
            log,
            line.range(),
            driver_log::DRIVER,
            "the log alone does not show what causes this error".to_owned(),
        )
        .help(CHECK)
    }));
    reports
}

struct Reader<'a> {
    log: &'a Source,
    causes: Vec<Cause>,
}

impl Reader<'_> {
    /// A comma that might be a list's counts only if the compiler trips over its macro.
    fn commas(&mut self, lines: &[Line], complaints: &[Complaint]) {
        for line in lines.iter().filter(|line| may_have_decimal_comma(line.text)) {
            let Some(first) = line.text.find("-D") else { continue };
            // Programs print their options in quotes or brackets.
            let options =
                Options::parse(line.text[first..].trim_end_matches(['"', '\'', ']', '>']));
            for option in &options.macros {
                let MacroOption::Define(word) = option else { continue };
                let Some((name, value)) =
                    word.text.split_once('=').filter(|_| may_have_decimal_comma(&word.text))
                else {
                    continue;
                };
                let mut quoted = complaints
                    .iter()
                    .filter_map(|complaint| complaint.quoted)
                    .flat_map(Line::words);
                let is_one_number = value.matches(',').count() == 1;
                if has_printed_decimal_comma(&format!("-D{}", word.text))
                    || (is_one_number && quoted.any(|(_, word)| word == name))
                {
                    let start = line.start + line.text.find(&word.text).unwrap_or(first);
                    let message = format!(
                        "`{name}` is defined as `{value}`, with a comma for its decimal point"
                    );
                    let report = at(self.log, start..start + word.text.len(), code("decimal-comma"), message)
                        .note("the program printed the number in its user's locale, and the compiler reads two numbers")
                        .help("start the program as `clinic run -- PROGRAM`, or under `LC_ALL=C`");
                    self.add(report, name);
                }
            }
        }
    }

    fn unknown_names(&mut self, complaint: &Complaint) {
        // Old compilers take an unknown function to return `int`, and complain only of what follows.
        let of_vendors = complaint.quoted.into_iter().flat_map(Line::words);
        let of_vendors =
            of_vendors.filter(|&(_, word)| word.starts_with("amd_") && builtins::is_listed(word));
        let named = unknown_name(complaint.line.text)
            .and_then(|name| complaint.line.words().find(|&(_, word)| word == name));
        for (range, name) in named.into_iter().chain(of_vendors) {
            let (kind, message, help) = phrases::about_name(name);
            self.add(at(self.log, range, code(kind), message).help(help), name);
        }
    }

    /// False if the complaint has no phrase that Clinic knows.
    fn phrase(&mut self, Complaint { line, is_error, .. }: &Complaint) -> bool {
        let text = line.text.to_lowercase();
        let found = PHRASES.iter().find(|phrase| {
            phrase.words.split('|').any(|all| all.split('*').all(|part| text.contains(part)))
        });
        let Some(phrase) = found else { return false };
        let report = at(self.log, line.range(), code(phrase.code), phrase.meaning.to_owned())
            .help(phrase.help);
        self.add(
            Report {
                severity: if *is_error { Severity::Error } else { Severity::Warning },
                ..report
            },
            "",
        );
        true
    }

    /// One report for each kind of cause, which lists any further culprits.
    fn add(&mut self, report: Report, culprit: &str) {
        let culprits = Vec::from_iter((!culprit.is_empty()).then(|| culprit.to_owned()));
        let Some(known) = self.causes.iter_mut().find(|known| known.report.code == report.code)
        else {
            return self.causes.push(Cause { report, culprits });
        };
        known.report.severity = known.report.severity.max(report.severity);
        if !culprit.is_empty() && !known.culprits.contains(&culprits[0]) {
            known.report.notes.push(format!("the same goes for `{culprit}`"));
            known.culprits.extend(culprits);
        }
    }
}

impl<'a> Line<'a> {
    fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    fn words(self) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        let words =
            self.text.split(|character: char| !character.is_alphanumeric() && character != '_');
        words.filter(|word| !word.is_empty()).map(move |word| {
            let start = self.start + offset_in(self.text, word);
            (start..start + word.len(), word)
        })
    }
}

fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// Pasting indents lines, and puts empty ones between them.
fn lines(log: &str) -> Vec<Line<'_>> {
    let lines = log.lines().map(str::trim).filter(|text| !text.is_empty());
    lines.map(|text| Line { text, start: offset_in(log, text) }).collect()
}

fn complaints<'a>(lines: &[Line<'a>]) -> Vec<Complaint<'a>> {
    let has = |line: &Line, marks: &[&str]| {
        let text = line.text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        marks.iter().any(|mark| text.contains(mark)) && !statuses::is_only_a_status(line.text)
    };
    let is_error = |line: &Line| {
        has(
            line,
            &[
                "error:",
                "error :",
                "fatal :",
                "error in processing command line",
                "invalid build option",
                "cannot find symbol",
            ],
        )
    };
    let is_message = |line: &Line| is_error(line) || has(line, &["warning:", "warning :"]);
    let complaint = |(index, line): (usize, &Line<'a>)| Complaint {
        line: *line,
        is_error: is_error(line),
        quoted: lines.get(index + 1).copied().filter(|next| !is_message(next)),
    };
    lines.iter().enumerate().filter(|(_, line)| is_message(line)).map(complaint).collect()
}

fn at(log: &Source, range: Range<usize>, code: &Code, message: String) -> Report {
    Report {
        place: Some(Place::new(log, range, "")),
        ..Report::new(Severity::Error, code, message)
    }
}

/// The rule's own code, so that `clinic explain` goes on from here.
fn code(name: &str) -> &'static Code {
    clinic_rules::codes().find(|code| code.name == name).unwrap_or(driver_log::DRIVER)
}

#[test]
fn every_phrase_has_a_rule() {
    for phrase in PHRASES {
        assert_eq!(code(phrase.code).name, phrase.code);
    }
}

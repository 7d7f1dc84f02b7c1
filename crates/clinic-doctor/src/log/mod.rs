//! Names the causes in a pasted log, which has no source to check and may be wrapped in anything.
//!
//! A driver reports effects. So the culprits are found first, macros and unknown names, and an error
//! that quotes one is put down to it.

mod commas;
mod complaints;
mod phrases;
mod statuses;

use std::ops::Range;

use clinic_report::{Place, Report, Severity, driver_log};
use clinic_sema::builtins;
use clinic_syntax::{Code, Source, counted};

use self::commas::Definition;
use self::complaints::{Complaint, complaints, lines};
use self::phrases::{PHRASES, unknown_name};

const REPAIR: &str = "start the program as `clinic run -- PROGRAM`, which repairs this; if the source is yours, `clinic fix` can";
const CHECK: &str = "`clinic check` on the source, or `clinic run -- PROGRAM`, says more";
const DECIMAL_COMMA: &str = "decimal-comma";
/// Of the errors whose cause is not known.
const MOST_QUOTED: usize = 3;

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
    commas::find(&lines, &complaints).into_iter().for_each(|found| reader.comma(found));
    complaints.iter().for_each(|complaint| reader.unknown_names(complaint));
    let mut effects = vec![0; reader.causes.len()];
    let mut unexplained = Vec::new();
    for complaint in &complaints {
        match reader.cause_of(complaint) {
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
    fn comma(&mut self, Definition { name, value, range }: Definition) {
        let message =
            format!("`{name}` is defined as `{value}`, with a comma for its decimal point");
        let report = at(self.log, range, code(DECIMAL_COMMA), message)
            .note("the program printed the number in its user's locale, and the compiler reads two numbers")
            .help(match cfg!(windows) {
 true => "start the program as `clinic run -- PROGRAM`, or use `clinic attach FOLDER`",
 false => "start the program as `clinic run -- PROGRAM`, or under `LC_ALL=C`",
});
        self.add(report, &name);
    }

    /// The index of the cause that `complaint` is an effect of.
    fn cause_of(&self, complaint: &Complaint) -> Option<usize> {
        let is_named = |cause: &Cause| cause.culprits.iter().any(|name| complaint.mentions(name));
        let is_comma =
            |cause: &Cause| cause.report.code == DECIMAL_COMMA && commas::explains(complaint);
        let causes = || self.causes.iter();
        causes().position(is_named).or_else(|| causes().position(is_comma))
    }

    fn unknown_names(&mut self, complaint: &Complaint) {
        // Old compilers take an unknown function to return `int`, and complain only of what follows.
        let of_vendors = complaint.quoted.iter().flat_map(|line| line.words());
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

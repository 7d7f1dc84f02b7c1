//! What the user is told about a build.

use clinic_report::{Report, Severity, driver_log};
use clinic_rules::{AMD_EXTENSIONS, DECIMAL_COMMA, LONG_LONG};
use clinic_syntax::{Disk, Source};

use crate::codes::{BUILD_FAILED, EMULATION};
use crate::diagnosis::Diagnosis;
use crate::{Build, Failure, Outcome, Request, Verdict};

pub(crate) fn repaired(diagnosis: Diagnosis, notes: Vec<Report>) -> Build {
    let Diagnosis { defined_macros, mut doubts, .. } = diagnosis;
    let is_narrowed = notes.iter().any(|note| note.code == LONG_LONG.name);
    doubts.retain(|doubt| !is_narrowed || doubt.code != LONG_LONG.name);
    let announce =
        |name| Report::new(Severity::Note, EMULATION, format!("Clinic defined the macro `{name}`"));
    let notes = defined_macros.into_iter().map(announce).chain(notes).collect();
    Build { outcome: Outcome::Repaired(notes), withdrawals: Vec::new(), doubts }
}

/// `log` is that of the program with the emulated macros.
pub(crate) fn withdrawal(request: &Request, diagnosis: &Diagnosis, log: &str) -> Vec<Report> {
    let is_amds = request.emulated_macros.iter().all(|name| AMD_EXTENSIONS.contains(name));
    let macros = if is_amds { "AMD's macros" } else { "the emulated macros" };
    let message = format!(
        "the program cannot work here with {macros} defined, so Clinic tries it without them"
    );
    let warning = Report::new(Severity::Warning, EMULATION, message);
    [vec![warning], causes(request, diagnosis.remaining_errors(), log)].concat()
}

/// The doubts about a program that runs as it is.
pub(crate) fn unrepaired(diagnosis: Diagnosis, has_repair_failed: bool) -> Vec<Report> {
    let note = "Clinic's repair did not build, so the program runs as it is";
    let cured = diagnosis.cured().into_iter().filter(|_| has_repair_failed);
    cured.map(|report| report.note(note)).chain(diagnosis.doubts).collect()
}

/// `repaired_log` is the log of a repaired text that did not build either.
pub(crate) fn failure(
    request: &Request,
    device: &str,
    Verdict { status, log, .. }: Verdict,
    diagnosis: &Diagnosis,
    repaired_log: Option<String>,
) -> Failure {
    let message = format!("the program does not build for {device} (error {status})");
    let mut summary = Report::new(Severity::Error, BUILD_FAILED, message);
    if !request.options.trim().is_empty() {
        summary = summary.note(format!("its options are `{}`", request.options.trim()));
    }
    let mut cured: Vec<_> = diagnosis.cured().into_iter().map(|report| report.message).collect();
    cured.sort_unstable();
    cured.dedup();
    if repaired_log.is_some() && !cured.is_empty() {
        let cured = cured.join("; ");
        summary =
            summary.note(format!("Clinic can repair this much, but that is not enough: {cured}"));
    }
    let errors = diagnosis.remaining_errors();
    // What is a warning elsewhere, such as an unknown option, may be why this driver refused.
    let suspects = if errors.is_empty() { diagnosis.warnings.clone() } else { Vec::new() };
    let causes = causes(request, errors, repaired_log.as_ref().unwrap_or(&log));
    Failure { status, log, summary, causes: [causes, suspects].concat() }
}

/// The front end's errors or, if it found none, the compiler's.
fn causes(request: &Request, errors: Vec<Report>, log: &str) -> Vec<Report> {
    if !errors.is_empty() {
        return errors;
    }
    let source = Source::decode(request.name, request.source.to_vec());
    let source = source.unwrap_or_else(|_| Source::new(request.name, ""));
    driver_log::errors(log, &source, &request.headers)
}

/// Why `clLinkProgram` failed with `status`.
pub fn link_failure(status: i32, log: &str) -> Vec<Report> {
    let message = format!("the program does not link (error {status})");
    let summary = Report::new(Severity::Error, BUILD_FAILED, message)
        .help("each function that is called needs one definition among the linked programs");
    [vec![summary], driver_log::errors(log, &Source::new("<source>", ""), &Disk)].concat()
}

/// A binary that an application cached keeps whatever values it was once built with.
pub fn binary_doubt(options: &str) -> Option<Report> {
    let message = "a program is loaded as a binary, and its options seem to have a decimal comma";
    let help =
        "if that binary was first built without Clinic, clear the application's kernel cache";
    clinic_rules::has_printed_decimal_comma(options).then(|| {
        Report::new(Severity::Warning, DECIMAL_COMMA, message)
            .note(format!("its options are `{}`", options.trim()))
            .help(help)
    })
}

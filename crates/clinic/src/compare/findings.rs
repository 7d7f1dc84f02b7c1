//! What `clinic compare` and `clinic tune` find, as text and as JSON.

use std::cell::RefCell;
use std::io::{self, stderr, stdout};
use std::path::Path;
use std::process::ExitCode;

use clinic_launch::{Mismatch, Number};
use clinic_report::{Report, Severity, printable};
use clinic_tune::{Discrepancy, Doubt, Error, Fault};
use serde_json::{Value, json};

use crate::arguments::Format;
use crate::{FOUND, TROUBLE, output};

pub(crate) mod codes {
    clinic_syntax::codes! {
        /// Two versions of a kernel left different values in a buffer.
        ///
        /// One version therefore cannot replace the other. Integers must be equal, and floats must
        /// agree within the tolerance. A version that writes to one of its inputs is reported in
        /// the same way.
        ///
        /// The report gives the first difference and the worst one. Mend the kernel, or pass
        /// `--tolerance` if floats differ only by rounding.
        RESULTS_DIFFER = "results-differ";
        /// A kernel gave different results when it ran again on the same inputs.
        ///
        /// Such results cannot be compared with those of another version. Often the work-items
        /// race, or the kernel reads memory that it never wrote. `clinic launch --sanitize=all`
        /// looks for both faults.
        ///
        /// If the kernel appends records through an atomic counter, only their order differs.
        /// `clinic compare` detects that by itself where it can. Otherwise, pass `--ignore-order`.
        UNSTABLE_RESULT = "unstable-result";
        /// One version of a kernel did not build, did not launch, crashed, ran out of time or gave
        /// wrong results.
        ///
        /// There is then nothing to compare or to tune. Mend the cause that the report gives, and
        /// try that version alone with `clinic launch`.
        VERSION_FAILED = "version-failed";
        /// The launch is too weak a test for equal results to prove that two versions of a kernel
        /// agree.
        ///
        /// An input is all zeros, the outputs stay as they were or are mostly NaN, or a macro that
        /// is set or tuned has no effect. A wrong kernel could then give the same results. If the
        /// report is an error, `clinic compare` claims no agreement, and `clinic tune` searches and
        /// stores nothing.
        ///
        /// Give the inputs varied values, as with `seed = 1`, or follow the report's advice for the
        /// other cases.
        WEAK_EVIDENCE = "weak-evidence";
    }
}

/// Prints the findings about one launch file.
#[derive(Clone, Copy)]
pub(crate) struct Printer<'a> {
    pub(crate) format: Format,
    pub(crate) file: &'a Path,
    /// Gets the text of all that is printed.
    pub(crate) transcript: Option<&'a RefCell<Vec<String>>>,
}

impl Printer<'_> {
    /// `data` is an object, whose fields appear only in JSON output.
    pub(crate) fn report(self, report: Report, data: Value) -> io::Result<()> {
        self.transcript.iter().for_each(|it| it.borrow_mut().push(report.text(false)));
        match self.format {
            Format::Text => output::reports(stdout(), Format::Text, &[report]),
            Format::Json => self.object([json!(report), data]),
        }
    }

    /// Prints a result that is not a fault.
    pub(crate) fn note(self, code: &str, message: &str, data: Value) -> io::Result<()> {
        self.transcript.iter().for_each(|it| it.borrow_mut().push(message.to_owned()));
        match self.format {
            Format::Text => output::write(stdout(), &printable(&format!("{message}\n"))),
            Format::Json => {
                self.object([json!({ "code": code, "severity": "note", "message": message }), data])
            }
        }
    }

    pub(crate) fn doubts(self, doubts: &[Doubt]) -> io::Result<()> {
        doubts.iter().try_for_each(|Doubt { message, help, is_decisive }| {
            let severity = if *is_decisive { Severity::Error } else { Severity::Warning };
            let report = Report::new(severity, codes::WEAK_EVIDENCE, message);
            self.report(Report { help: help.clone(), ..report }, json!({}))
        })
    }

    fn object(self, parts: [Value; 2]) -> io::Result<()> {
        let place = json!({ "file": self.file.display().to_string(), "line": 1, "column": 1 });
        let fields =
            [&place].into_iter().chain(&parts).filter_map(Value::as_object).flat_map(Clone::clone);
        output::write(stdout(), &format!("{}\n", Value::Object(fields.collect())))
    }

    /// Tells why the job ended early. `versions` are their names.
    pub(crate) fn failure(self, error: Error, versions: &[&str]) -> anyhow::Result<ExitCode> {
        let (report, data, status) = match error {
            Error::File(error) => (error.report().clone(), json!({}), TROUBLE),
            Error::Unstable(discrepancy) => {
                (unstable(versions[0], &discrepancy), json!(discrepancy), FOUND)
            }
            Error::Failed { version, failure } => {
                let message = format!("{} {}", versions[version], failure.fault.phrase());
                let report = Report::new(Severity::Error, codes::VERSION_FAILED, message);
                let report = failure.detail.lines().fold(report, Report::note);
                let (report, status) = match failure.fault {
                    Fault::Unbuilt => (report.help("`clinic check` may say more"), TROUBLE),
                    Fault::Refused => (report, TROUBLE),
                    Fault::Wrong => (report, FOUND),
                    Fault::Hung => (report.help("if it is only slow, raise `--timeout`"), FOUND),
                    Fault::Crashed => {
                        (report.help("`clinic launch --sanitize` may find the cause"), FOUND)
                    }
                };
                (report, json!({ "fault": failure.fault }), status)
            }
            Error::Unfounded(doubts) => {
                return Ok(self.doubts(&doubts).map(|()| TROUBLE.into())?);
            }
            other => return Err(other.into()),
        };
        match self.format {
            Format::Text if status == TROUBLE => {
                output::reports(stderr(), Format::Text, &[report])?
            }
            _ => self.report(report, data)?,
        }
        Ok(status.into())
    }
}

pub(super) fn unstable(version: &str, discrepancy: &Discrepancy) -> Report {
    let Discrepancy { buffer, is_reordered, is_in_padding, .. } = discrepancy;
    let message = format!("{version} disagrees with itself");
    detailed(Report::new(Severity::Error, codes::UNSTABLE_RESULT, message), discrepancy).help(match is_reordered {
        _ if *is_in_padding => discrepancy.advice().unwrap_or_default().to_owned(),
        true => format!("if the order does not matter, give `--ignore-order={buffer}`, with `--record N` for records"),
        false => "`clinic launch --sanitize=all` looks for a race; sums of floats may only need a tolerance".to_owned(),
    })
}

/// Adds how many values differ, with the first and the worst difference.
pub(super) fn detailed(mut report: Report, discrepancy: &Discrepancy) -> Report {
    let Discrepancy { buffer, difference, is_order_ignored, is_reordered, .. } = discrepancy;
    let order = if *is_order_ignored { ", with its order ignored" } else { "" };
    report.message += &format!(
        " in {} of the {} values of `{buffer}`{order}",
        difference.count, difference.total
    );
    report.notes.push(format!("first: {}", mismatch(buffer, &difference.first)));
    report.notes.push(format!("worst: {}", mismatch(buffer, &difference.worst)));
    report
        .notes
        .extend(is_reordered.then(|| "the values are the same, but in other places".to_owned()));
    report
}

pub(super) fn mismatch(buffer: &str, mismatch: &Mismatch) -> String {
    let remark = match (mismatch.found, mismatch.expected) {
        // Large integers are often bit patterns, so they are shown in hexadecimal too.
        (Number::Integer(found @ 0..), Number::Integer(expected @ 0..))
            if found.max(expected) > 0xffff =>
        {
            format!(" ({found:#x}, not {expected:#x})")
        }
        (Number::Float(found), Number::Float(expected)) if (found - expected).is_finite() => {
            let distance = (found - expected).abs();
            let share =
                (expected != 0.0).then(|| format!(", or {:.1e} of it", distance / expected.abs()));
            format!(" (off by {distance:.1e}{})", share.unwrap_or_default())
        }
        _ => String::new(),
    };
    format!("{buffer}{mismatch}{remark}")
}

//! What is wrong with a launch file, and where.

use std::fmt;
use std::ops::Range;

use clinic_report::{Place, Report, Severity};
use clinic_syntax::{Source, closest};

pub mod codes {
    clinic_syntax::codes! {
        /// A launch file cannot be run as it is written.
        ///
        /// The file is not valid TOML, lacks a key, names a file that is missing, or has an
        /// argument that does not fit the kernel's signature. Correct the place that the report
        /// shows.
        INVALID_LAUNCH = "invalid-launch";
        /// A launch file is valid, but Clinic could not carry it out.
        ///
        /// Its program does not build, the device refuses its sizes or its memory, a kernel crashes
        /// the driver, or a result cannot be saved. The report says which of these happened. Mend
        /// that cause in the kernel or in the launch file.
        LAUNCH_FAILED = "launch-failed";
        /// After the launches of a launch file, a buffer or an image does not hold the values that
        /// its `expect` key gives.
        ///
        /// Either the kernel or the expected values are wrong. The report gives the first
        /// difference and the worst one. If floats differ only by rounding, set a `tolerance` in
        /// the launch file.
        WRONG_OUTPUT = "wrong-output";
    }
}

#[derive(Clone, Debug)]
pub struct Error(Box<Report>);

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Report::new(Severity::Error, codes::INVALID_LAUNCH, message).into()
    }

    pub fn report(&self) -> &Report {
        &self.0
    }
}

impl From<Report> for Error {
    fn from(report: Report) -> Self {
        Self(Box::new(report))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.text(false))
    }
}

impl std::error::Error for Error {}

/// An error whose place may still be bytes of the launch file.
pub(crate) struct Mistake {
    span: Option<Range<usize>>,
    error: Error,
}

pub(crate) type Result<T, E = Mistake> = std::result::Result<T, E>;

impl Mistake {
    pub(crate) fn new(span: Option<Range<usize>>, message: impl Into<String>) -> Self {
        Self { span, error: Error::new(message) }
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.error.0.notes.push(note.into());
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.error.0.help = Some(help.into());
        self
    }

    /// Offers the one of `names` that is close to `written`, or else lists them.
    pub(crate) fn suggest(self, written: &str, what: &str, names: &[&str]) -> Self {
        match closest(written, names.iter().copied()) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None if names.is_empty() => self,
            None => self.help(format!("the {what} are: {}", names.join(", "))),
        }
    }

    pub(crate) fn locate(mut self, file: &Source) -> Error {
        if let Some(span) = self.span {
            self.error.0.place = Some(Place::new(file, span, ""));
        }
        self.error
    }
}

impl From<Report> for Mistake {
    fn from(report: Report) -> Self {
        Self { span: None, error: report.into() }
    }
}

#![doc = include_str!("../../../docs/library.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "opencl3")]
mod build;
mod check;

use std::fmt;
use std::path::Path;

use clinic_report::Report;

#[cfg(feature = "opencl3")]
pub use self::build::{Built, build};
pub use self::check::Check;

/// An error, a warning, or the announcement of a repair. It displays as `clinic check` prints it.
#[derive(Clone, Debug)]
pub struct Finding(Report);

impl Finding {
    /// The word that `clinic explain` takes, such as `missing-address-space`.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// What is wrong or was done, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// False for a warning or an announcement.
    pub fn is_error(&self) -> bool {
        self.0.is_error()
    }

    /// The file, line and column. Both numbers count from 1.
    pub fn place(&self) -> Option<(&Path, u32, usize)> {
        self.0.place.as_ref().map(|place| (Path::new(&place.file), place.line, place.column))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.text(false))
    }
}

/// Why a job could not be done.
pub struct Error {
    message: String,
    findings: Vec<Finding>,
}

impl Error {
    fn new(cause: impl fmt::Display) -> Self {
        Self { message: format!("{cause:#}"), findings: Vec::new() }
    }

    /// The errors in a program that does not build.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)?;
        self.findings.iter().try_for_each(|finding| write!(formatter, "\n{finding}"))
    }
}

/// As it displays, since `unwrap` and `main` show an error this way.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}

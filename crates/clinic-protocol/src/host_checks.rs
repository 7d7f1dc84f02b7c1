//! What the launcher and the checks of a program's host code tell each other.

use clinic_os::call_site::Trace;
use clinic_report::Report;
use serde::{Deserialize, Serialize};

/// The checks that are asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostChecks {
    pub hazards: bool,
    pub access_flags: bool,
    pub releases: bool,
    pub argument_types: bool,
    pub leaks: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum HostEvent {
    /// The checks have seen a process use OpenCL.
    Looked,
    /// It takes the place of an earlier one with the same id.
    Found(FindingId, Box<HostFinding>),
    /// The program has since shown that it was no mistake.
    Withdrawn(FindingId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FindingId {
    pub process: u32,
    pub number: u64,
}

/// A fault if its report is an error, and otherwise a doubt or something that was not judged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostFinding {
    /// Its places are in kernels. The launcher adds those of the calls.
    pub report: Report,
    pub calls: Vec<CitedCall>,
    /// The parameter that it is about.
    pub object: Option<String>,
    pub count: u64,
    /// A fault that may yet be withdrawn or counted anew, so it is judged only when the program ends.
    pub is_provisional: bool,
}

/// A call of the program's that has a part in a finding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CitedCall {
    pub function: String,
    /// The kernel that it launches, or sets an argument of.
    pub kernel: Option<String>,
    /// Its part, as words that follow "this call".
    pub role: String,
    pub trace: Trace,
}

impl HostFinding {
    pub fn new(report: Report, calls: impl Into<Vec<CitedCall>>) -> Self {
        Self { report, calls: calls.into(), object: None, count: 1, is_provisional: false }
    }
}

impl HostEvent {
    /// What the user should be told if the launcher has gone.
    pub fn reports(&self) -> Vec<Report> {
        match self {
            Self::Found(_, finding) => vec![finding.report.clone()],
            Self::Looked | Self::Withdrawn(_) => Vec::new(),
        }
    }
}

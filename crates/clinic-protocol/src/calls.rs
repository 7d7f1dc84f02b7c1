//! What the layer tells the launcher about the program's calls.

use clinic_os::call_site::Trace;
use clinic_report::Report;
use serde::{Deserialize, Serialize};

/// A call that has failed, with its cause. The launcher decides whether the user sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub process: u32,
    /// How many launches the process had made before. The number wraps.
    pub launches: u32,
    pub report: Report,
    pub trace: Trace,
    pub gravity: Gravity,
    /// An earlier failure has caused it, as a null kernel follows from a misspelt name.
    pub is_consequence: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gravity {
    /// A query, whose failure may be the answer that the program wanted.
    Query,
    /// Any other call, which the program may be trying on purpose.
    Attempt,
    /// A launch of this kernel. Unless it is [tried again](crate::Event::Retried), work has been lost.
    Launch(String),
    /// The call has not failed, but looks as if it might crash a driver.
    Suspicion,
    /// No program does this on purpose, and it may hang next, so it is shown at once.
    Urgent,
}

/// One line of `--calls`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedCall {
    pub process: u32,
    pub function: String,
    /// Each parameter's name, and its value in words.
    pub arguments: Vec<(String, String)>,
    pub status: i32,
    /// What the call returned, or its status, in words.
    pub outcome: String,
}

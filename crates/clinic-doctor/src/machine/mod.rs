//! What is wrong with this machine's OpenCL, and how to mend it.

mod common;
mod linux;
mod probe;
mod windows;

use clinic_report::Report;

pub use self::probe::{ROLE, serve};

pub struct Examination {
    /// A line for each loader and driver that works, and for the settings that matter.
    pub summary: Vec<String>,
    /// Causes come before their effects.
    pub findings: Vec<Report>,
}

/// Each library is tried in a worker, which is the running program again. That must call [`serve`] when it
/// is given the [`ROLE`].
pub fn examine() -> Examination {
    if cfg!(windows) {
        let survey = windows::Survey::take();
        return Examination { summary: survey.summary(), findings: survey.findings() };
    }
    let survey = linux::Survey::take();
    Examination { summary: survey.summary(), findings: survey.findings() }
}

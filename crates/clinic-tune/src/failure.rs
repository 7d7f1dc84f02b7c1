//! Why a version of a kernel is of no use.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub fault: Fault,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    Unbuilt,
    /// The driver would not launch it, as for the size of its work-groups.
    Refused,
    Wrong,
    Hung,
    Crashed,
}

impl Fault {
    pub const ALL: [Self; 5] =
        [Self::Unbuilt, Self::Refused, Self::Wrong, Self::Hung, Self::Crashed];

    /// A predicate in the past tense, which fits a singular or a plural subject.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Unbuilt => "did not build",
            Self::Refused => "did not launch",
            Self::Wrong => "gave wrong results",
            Self::Hung => "ran out of time",
            Self::Crashed => "crashed",
        }
    }

    pub(crate) fn with(self, detail: impl ToString) -> Failure {
        Failure { fault: self, detail: detail.to_string() }
    }
}

/// A version that does not fit its launch file.
impl From<clinic_launch::Error> for Failure {
    fn from(error: clinic_launch::Error) -> Self {
        let is_of_launch = error.report().code == clinic_launch::codes::INVALID_LAUNCH.name;
        if is_of_launch { Fault::Refused } else { Fault::Unbuilt }.with(&error.report().message)
    }
}

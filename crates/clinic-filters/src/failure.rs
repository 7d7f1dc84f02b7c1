//! What a host is told when a call fails.

use std::panic::{AssertUnwindSafe, catch_unwind};

use clinic_kernels::{images, runtime};

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// The caller asked for something that cannot be.
    #[error("{0}")]
    Argument(String),
    /// A sound request could not be carried out.
    #[error("{0}")]
    Runtime(String),
}

impl From<runtime::Error> for Failure {
    fn from(error: runtime::Error) -> Self {
        match error {
            runtime::Error::NoMatch { .. } => Self::Argument(error.to_string()),
            _ => Self::Runtime(error.to_string()),
        }
    }
}

impl From<images::Error> for Failure {
    fn from(error: images::Error) -> Self {
        match error {
            images::Error::Runtime(error) => error.into(),
            _ => Self::Argument(error.to_string()),
        }
    }
}

/// Turns a panic into a failure, since one that reached the host would end its process.
pub(crate) fn guard<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or(panic.downcast_ref().copied()).unwrap_or("a panic");
        Err(Failure::Runtime(format!("a bug in Clinic: {message}")))
    })
}

#[cfg(test)]
mod tests {
    use super::guard;

    #[test]
    fn a_panic_becomes_a_failure_with_its_message() {
        let told = |work: fn() -> _| guard::<()>(work).unwrap_err().to_string();
        assert_eq!(told(|| panic!("plain")), "a bug in Clinic: plain");
        assert_eq!(told(|| panic!("{}", "made".repeat(2))), "a bug in Clinic: mademade");
    }
}

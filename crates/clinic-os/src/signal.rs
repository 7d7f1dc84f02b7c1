//! Signals and their Windows counterparts: naming them, and deferring them.

use std::fmt;

use crate::sys::signal as sys;
pub use crate::sys::signal::Interrupts;

/// It is shown as `signal 11 (SIGSEGV)`, and on Windows as `status 0xC0000005 (access violation)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub(crate) i32);

impl Signal {
    /// Such as `SIGSEGV`.
    pub fn name(self) -> &'static str {
        sys::name(self.0)
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({})", sys::number(self.0), self.name())
    }
}

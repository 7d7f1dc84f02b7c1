//! `--sanitize`: launches a checked twin in place of each kernel.
//!
//! The application's program and kernels stay the plain ones. So every query, log and binary is
//! what it would have been, and a kernel whose twin cannot be had is simply launched as it is.

mod launch;
mod logs;
mod station;
mod twin;

pub(crate) use self::launch::{launch, warn_of_command_buffers};
pub(crate) use self::logs::{collect, stop_collecting_unasked};
pub(crate) use self::twin::{Twins, built, linked};
use crate::tell::SETTINGS;

pub(crate) fn is_on() -> bool {
    SETTINGS.checks.is_some()
}

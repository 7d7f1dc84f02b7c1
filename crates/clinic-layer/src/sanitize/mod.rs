//! `--sanitize`: launches a checked twin in place of each kernel.
//!
//! The application's program and kernels stay the plain ones. So every query, log and binary is
//! what it would have been, and a kernel whose twin cannot be had is simply launched as it is.

mod announce;
mod launch;
mod logs;
mod rehearsal;
mod station;
mod threads;
mod twin;
mod unread;

pub(crate) use self::launch::{launch, recorded};
pub(crate) use self::logs::{around_callback, collect, collect_at_exit};
pub(crate) use self::twin::{Twins, built, linked};
use crate::tell::SETTINGS;

pub(crate) fn is_on() -> bool {
    SETTINGS.checks.is_some()
}

//! `--sanitize`: launches a checked twin in place of each kernel.
//!
//! The application's program and kernels stay the plain ones. So every query, log and binary is
//! what it would have been, and a kernel whose twin cannot be had is simply launched as it is.

mod bindings;
mod launch;
mod logs;
mod objects;
mod station;
mod twin;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use self::bindings::{Binding, allocated, bind, freed};
pub(crate) use self::launch::{Launch, launch, warn_of_command_buffers};
pub(crate) use self::logs::collect;
pub(crate) use self::twin::{Twins, built, linked};
use crate::tell::SETTINGS;

pub(crate) fn is_on() -> bool {
    SETTINGS.checks.is_some()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

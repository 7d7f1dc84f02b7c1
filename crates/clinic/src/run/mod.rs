//! `clinic run`: starts a program with the layer in front of its OpenCL calls.

mod arguments;
mod call_log;
mod callers;
mod capture;
mod coverage;
mod device;
mod failures;
mod host_findings;
mod library;
mod loaders;
mod profile;
mod programs;
mod sanitizer;
mod suppression;
mod unpack;
mod watch;

use std::io::ErrorKind;
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::anyhow;
use clinic_os::process::{self, Exit};

pub(crate) use self::arguments::{Run, Sanitize, WatchOptions};
pub(crate) use self::library::Library;
pub(crate) use self::profile::Profiling;
pub(crate) use self::sanitizer::UNFINISHED;
pub(crate) use self::watch::Watch;

pub(crate) fn run(arguments: &Run) -> anyhow::Result<ExitCode> {
    let watch = Watch::start(&arguments.options, &arguments.command)?;
    let mut command = process::command(&arguments.command[0]);
    watch.apply_to(command.args(&arguments.command[1..]))?;
    let exit = process::run(&mut command, &watch.switch).map_err(|error| {
        let program = arguments.command[0].display();
        match error.kind() {
            ErrorKind::NotFound => anyhow!("cannot run {program}: there is no such program"),
            _ => anyhow!("cannot run {program}: {error}"),
        }
    })?;
    let has_stopped = watch.has_stopped();
    let verdict = watch.close_after(exit)?;
    Ok(if exit == Exit::SUCCESS || has_stopped { verdict } else { exit.imitate() })
}

/// What has been received is still reported after a thread has panicked.
fn lock<T>(received: &Mutex<T>) -> MutexGuard<'_, T> {
    received.lock().unwrap_or_else(PoisonError::into_inner)
}

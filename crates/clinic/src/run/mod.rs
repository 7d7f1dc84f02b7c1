//! `clinic run`: starts a program with the layer in front of its OpenCL calls.

mod arguments;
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
mod units;
mod unpack;
mod watch;

use std::io::ErrorKind;
use std::process::{Command, ExitCode};

use anyhow::anyhow;
use clinic_os::process::{self, Exit};

pub(crate) use self::arguments::{Run, Sanitize};
pub(crate) use self::sanitizer::UNFINISHED;
pub(crate) use self::watch::Watch;

pub(crate) fn run(arguments: &Run) -> anyhow::Result<ExitCode> {
    let watch = Watch::start(arguments)?;
    let mut command = Command::new(&arguments.command[0]);
    watch.apply_to(command.args(&arguments.command[1..]))?;
    let exit = process::run(&mut command, &watch.switch).map_err(|error| {
        let program = command.get_program().display();
        match error.kind() {
            ErrorKind::NotFound => anyhow!("cannot run {program}: there is no such program"),
            _ => anyhow!("cannot run {program}: {error}"),
        }
    })?;
    if watch.has_stopped() {
        return watch.close();
    }
    watch.explain(exit);
    let verdict = watch.close()?;
    Ok(if exit == Exit::SUCCESS { verdict } else { exit.imitate() })
}

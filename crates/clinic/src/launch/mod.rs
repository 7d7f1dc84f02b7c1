//! `clinic launch`
//!
//! Kernels run in a second process. That is where the sanitizer's layer can be loaded, and it is what
//! a stray pointer brings down. A new one then takes the files that are left.

mod arguments;
mod changes;
mod results;
mod session;
mod tally;

use std::ffi::OsString;
use std::io::{stderr, stdout};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context as _, bail};
use clinic_launch::codes::LAUNCH_FAILED;
use clinic_report::{Report, Severity};
use rustix::process::{Signal, set_parent_process_death_signal};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use signal_hook::low_level::signal_name;
use tempfile::NamedTempFile;

pub(crate) use self::arguments::Launch;
pub(crate) use self::changes::{Changes, expressions};
use self::tally::{Outcome, Tally};
use crate::arguments::Format;
use crate::output::{self, counted};
use crate::run::{self, Run, child};
use crate::{FOUND, TROUBLE};

const SANITIZE: &str = "`--sanitize` may find the cause";

pub(crate) fn launch(arguments: &Launch) -> anyhow::Result<ExitCode> {
    let mut paths = Vec::new();
    for path in &arguments.paths {
        paths.extend(if path.is_dir() { files_in(path)? } else { vec![path.clone()] });
    }
    if let Some(tally) = &arguments.tally {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        session::launch_rest(arguments, &paths, Tally(tally))?;
        return Ok(ExitCode::SUCCESS);
    }
    let file = NamedTempFile::with_prefix("clinic-")
        .or_else(|_| NamedTempFile::with_prefix_in("clinic-", "/tmp"))
        .context("cannot make a temporary file")?;
    let (tally, mut has_faults, mut has_crashed) = (Tally(file.path()), false, false);
    while tally.total()? < paths.len() {
        let (status, found_faults) = run_inner(arguments, tally)?;
        has_faults |= found_faults;
        match status.signal() {
            Some(signal @ (SIGSEGV | SIGBUS | SIGILL | SIGFPE | SIGABRT | SIGTRAP)) => {
                // A driver may also crash as it is unloaded, after the last file.
                let path = paths.get(tally.total()?);
                print_failure(arguments.format, &[crash(arguments, path, signal)])?;
                path.map(|_| tally.add(Outcome::NotRun)).transpose()?;
                has_crashed = true;
            }
            _ if status.success() => {}
            _ => {
                drop(file);
                return Ok(child::end_like(status));
            }
        }
    }
    let (wrong, failed) = (tally.count(Outcome::Wrong)?, tally.count(Outcome::NotRun)?);
    if paths.len() > 1 {
        let (files, fine) = (counted(paths.len(), "launch file"), tally.count(Outcome::Fine)?);
        output::remark(&format!(
            "{files}: {fine} fine, {wrong} with wrong outputs, {failed} not run"
        ));
    }
    Ok(ExitCode::from(if failed > 0 || has_crashed {
        TROUBLE
    } else if wrong > 0 || has_faults {
        FOUND
    } else {
        0
    }))
}

/// How the second process ended, and whether the sanitizer found faults in it.
fn run_inner(arguments: &Launch, tally: Tally) -> anyhow::Result<(ExitStatus, bool)> {
    let program = std::env::current_exe().context("cannot find this program's own file")?;
    let lead = [program.into(), "launch".into(), "--tally".into(), tally.0.into()];
    let command: Vec<OsString> = lead.into_iter().chain(std::env::args_os().skip(2)).collect();
    match arguments.sanitize.sanitize {
        Some(_) => {
            run::watch(&Run::sanitizing(arguments.sanitize.clone(), arguments.format, command))
        }
        None => Ok((child::run(Command::new(&command[0]).args(&command[1..]))?, false)),
    }
}

fn crash(arguments: &Launch, path: Option<&PathBuf>, signal: i32) -> Report {
    let reason =
        format!("the kernel or the driver crashed ({})", signal_name(signal).unwrap_or_default());
    let report = match path {
        Some(path) => not_run(path, reason),
        None => Report::new(Severity::Error, LAUNCH_FAILED, reason),
    };
    Report { help: arguments.sanitize.sanitize.is_none().then(|| SANITIZE.to_owned()), ..report }
}

fn not_run(path: &Path, reason: String) -> Report {
    let message = format!("{}: {reason}", path.display());
    Report::new(Severity::Error, LAUNCH_FAILED, message)
}

fn print_failure(format: Format, reports: &[Report]) -> std::io::Result<()> {
    match format {
        Format::Json => output::reports(stdout(), format, reports),
        Format::Text => output::reports(stderr(), format, reports),
    }
}

fn files_in(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let entries =
        std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let is_launch = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "toml")
            && !path.ends_with("clinic.toml")
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(is_launch).collect();
    if paths.is_empty() {
        bail!("{} holds no launch file", folder.display());
    }
    paths.sort();
    Ok(paths)
}

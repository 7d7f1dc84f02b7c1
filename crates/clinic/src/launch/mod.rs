//! `clinic launch`
//!
//! Kernels run in a second process, since a stray pointer brings that down. A new one then takes the
//! files that are left. For the sanitizer, all of this is the program of a `clinic run`.

mod arguments;
mod changes;
mod results;
mod saving;
mod session;
mod tally;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{stderr, stdout};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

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

pub(crate) fn launch(arguments: &Launch) -> anyhow::Result<ExitCode> {
    let paths = files(arguments)?;
    if arguments.is_watched || arguments.tally.is_some() {
        set_parent_process_death_signal(Some(Signal::KILL))?;
    }
    if let Some(tally) = &arguments.tally {
        session::launch_rest(arguments, &paths, Tally(tally))?;
        Ok(ExitCode::SUCCESS)
    } else if arguments.sanitize.sanitize.is_some() && !arguments.is_watched {
        let command = again(&["--watched".as_ref()])?;
        run::run(&Run::sanitizing(arguments.sanitize.clone(), arguments.format, command))
    } else {
        supervise(arguments, &paths)
    }
}

/// This command line, with some hidden flags.
fn again(flags: &[&OsStr]) -> anyhow::Result<Vec<OsString>> {
    let program = std::env::current_exe().context("cannot find this program's own file")?;
    let lead = [program.into(), "launch".into()].into_iter().chain(flags.iter().map(Into::into));
    Ok(lead.chain(std::env::args_os().skip(2)).collect())
}

/// Starts processes until every file has an outcome.
fn supervise(arguments: &Launch, paths: &[PathBuf]) -> anyhow::Result<ExitCode> {
    let file = NamedTempFile::with_prefix("clinic-")
        .or_else(|_| NamedTempFile::with_prefix_in("clinic-", "/tmp"))
        .context("cannot make a temporary file")?;
    let (tally, command) =
        (Tally(file.path()), again(&["--tally".as_ref(), file.path().as_ref()])?);
    // The files that were next when a process crashed that had run others, which may be to blame.
    let mut suspects = Vec::new();
    while let first = tally.total()?
        && first < paths.len()
    {
        let status = child::run(Command::new(&command[0]).args(&command[1..]))?;
        match status.signal() {
            Some(signal @ (SIGSEGV | SIGBUS | SIGILL | SIGFPE | SIGABRT | SIGTRAP)) => {
                if tally.total()? > first {
                    suspects.push((tally.total()?, signal));
                    continue;
                }
                suspects.pop_if(|&mut (suspect, _)| suspect == first);
                let report = not_run(&paths[first], format!("the kernel or {}", crashed(signal)));
                print_failure(arguments.format, &[with_advice(arguments, report)])?;
                tally.add(Outcome::NotRun)?;
            }
            _ if status.success() => {}
            _ => {
                drop(file);
                return Ok(child::end_like(status));
            }
        }
    }
    for &(next, signal) in &suspects {
        let message = format!("{} after {}", crashed(signal), paths[next - 1].display());
        let report = Report::new(Severity::Error, LAUNCH_FAILED, message)
            .note("on a CPU, that file or an earlier one may have written outside its buffers");
        print_failure(arguments.format, &[with_advice(arguments, report)])?;
    }
    let (wrong, failed) = (tally.count(Outcome::Wrong)?, tally.count(Outcome::NotRun)?);
    if paths.len() > 1 {
        let (files, fine) = (counted(paths.len(), "launch file"), tally.count(Outcome::Fine)?);
        // The sanitizer's faults are counted apart, so a file that has some must not be called fine.
        let verdict = if arguments.sanitize.sanitize.is_some() { "finished" } else { "fine" };
        output::remark(&format!(
            "{files}: {fine} {verdict}, {wrong} with wrong outputs, {failed} not run"
        ));
    }
    Ok(ExitCode::from(if failed > 0 || !suspects.is_empty() {
        TROUBLE
    } else if wrong > 0 {
        FOUND
    } else {
        0
    }))
}

fn crashed(signal: i32) -> String {
    format!("the driver crashed ({})", signal_name(signal).unwrap_or_default())
}

fn with_advice(arguments: &Launch, crash: Report) -> Report {
    match arguments.sanitize.sanitize {
        Some(_) => crash.note(run::UNFINISHED),
        None => crash.help("`--sanitize` may find the cause"),
    }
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

fn files(arguments: &Launch) -> anyhow::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for path in &arguments.paths {
        paths.extend(if path.is_dir() { files_in(path)? } else { vec![path.clone()] });
    }
    let mut by_name = HashMap::new();
    for path in paths.iter().filter(|_| arguments.save.is_some()) {
        if let Some(other) = by_name.insert(path.file_stem(), path) {
            bail!(
                "--save would give {} and {} the same folder; launch them apart",
                other.display(),
                path.display()
            );
        }
    }
    Ok(paths)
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

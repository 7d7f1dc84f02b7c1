//! `clinic launch`
//!
//! Kernels run in a worker, since a stray pointer brings its process down. A new worker then takes
//! the files that are left.

mod arguments;
mod changes;
mod results;
mod saving;
mod serve;

use std::collections::HashMap;
use std::io::{stderr, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, bail};
use clinic_launch::codes::LAUNCH_FAILED;
use clinic_launch::pack;
use clinic_os::process::Exit;
use clinic_os::signal::Signal;
use clinic_os::worker::{Deadline, Loss, Mode, Worker};
use clinic_report::{Report, Severity};

pub(crate) use self::arguments::Launch;
pub(crate) use self::changes::Changes;
pub(crate) use self::serve::serve;
use self::serve::{Outcome, Request};
use crate::arguments::{Format, expand_wildcards};
use crate::output::{self, counted};
use crate::run::{self, Watch, WatchOptions};
use crate::{FOUND, TROUBLE};

pub(crate) const ROLE: &str = "launch";

pub(crate) fn launch(arguments: &Launch) -> anyhow::Result<ExitCode> {
    let paths = files(arguments)?;
    let Launch { sanitize, profiling, target, format, .. } = arguments;
    let options = WatchOptions::for_launches(sanitize, profiling, target.as_ref(), *format);
    let command = Vec::from_iter(paths.iter().map(|path| path.as_os_str().to_owned()));
    let watch =
        options.as_ref().map(|options| Watch::start_for_worker(options, &command)).transpose()?;
    let exit = supervise(arguments, &paths, watch.as_ref())?;
    watch.iter().try_for_each(Watch::print_profile)?;
    let verdict = watch.map_or(Ok(ExitCode::SUCCESS), |watch| watch.close(None))?;
    Ok(if exit == Exit::SUCCESS { verdict } else { exit.imitate() })
}

/// Starts workers until every file has an outcome, and returns how the command is to end.
fn supervise(arguments: &Launch, paths: &[PathBuf], watch: Option<&Watch>) -> anyhow::Result<Exit> {
    let mut outcomes = Vec::new();
    // For each worker that crashed after it had run some files: the index of the next file, and the signal.
    // One of the earlier files may have corrupted its memory.
    let mut suspects = Vec::new();
    while let first = outcomes.len()
        && first < paths.len()
    {
        let worker = start_worker(watch).context("cannot start a worker")?;
        let exit = run_rest(worker, paths, &mut outcomes)?;
        let has_run_any = outcomes.len() > first;
        let reason = match exit {
            Exit::SUCCESS if has_run_any => continue,
            Exit::Crashed(signal) if has_run_any => {
                suspects.push((outcomes.len(), signal));
                continue;
            }
            Exit::SUCCESS => "the driver ended the process".to_owned(),
            Exit::Crashed(signal) => format!("the kernel or {}", crashed(signal)),
            // The worker has said why, or the user has stopped it.
            Exit::Code(_) | Exit::Killed(_) => return Ok(exit),
        };
        suspects.pop_if(|&mut (suspect, _)| suspect == first);
        print_failure(arguments.format, &[with_advice(arguments, not_run(&paths[first], reason))])?;
        outcomes.push(Outcome::NotRun);
    }
    for &(next, signal) in &suspects {
        let message = format!("{} after {}", crashed(signal), paths[next - 1].display());
        let report = Report::new(Severity::Error, LAUNCH_FAILED, message)
            .note("on a CPU, that file or an earlier one may have written outside its buffers");
        print_failure(arguments.format, &[with_advice(arguments, report)])?;
    }
    let status = summarize(arguments, &outcomes);
    Ok(Exit::Code(if suspects.is_empty() { status } else { TROUBLE }.into()))
}

/// The worker gets this command line too.
fn start_worker(watch: Option<&Watch>) -> std::io::Result<Worker> {
    let mut command = Worker::command(ROLE)?;
    command.args(std::env::args_os().skip(2));
    watch.map_or(Ok(()), |watch| watch.apply_to(&mut command))?;
    Worker::start(command, Mode::Foreground)
}

/// Gives a worker the files that have no outcome yet, until it ends or its driver fails.
fn run_rest(
    mut worker: Worker,
    paths: &[PathBuf],
    outcomes: &mut Vec<Outcome>,
) -> anyhow::Result<Exit> {
    for path in &paths[outcomes.len()..] {
        let request = Request { path: path.into(), is_one_of_several: paths.len() > 1 };
        match worker.ask(&request, Deadline::NEVER) {
            Ok(outcome) => outcomes.push(outcome),
            Err(Loss::Ended { exit, .. }) => return Ok(exit),
            Err(Loss::Broken(error)) => return Err(error).context("the worker's reply is lost"),
            Err(Loss::TimedOut) => bail!("the worker gives no reply"),
        }
        if outcomes.last() == Some(&Outcome::DriverFailed) {
            break;
        }
    }
    // The sanitizer reads its last logs when the worker exits.
    Ok(worker.finish()?)
}

/// Returns the exit status.
fn summarize(arguments: &Launch, outcomes: &[Outcome]) -> u8 {
    let count = |wanted| outcomes.iter().filter(|&&outcome| outcome == wanted).count();
    let (fine, wrong) = (count(Outcome::Fine), count(Outcome::Wrong));
    let failed = outcomes.len() - fine - wrong;
    if outcomes.len() > 1 {
        let files = counted(outcomes.len(), "launch file");
        // The sanitizer's faults are counted apart, so a file that has some must not be called fine.
        let verdict = if arguments.sanitize.is_on() { "finished" } else { "fine" };
        output::remark(&format!(
            "{files}: {fine} {verdict}, {wrong} with wrong outputs, {failed} not run"
        ));
    }
    match (failed, wrong) {
        (0, 0) => 0,
        (0, _) => FOUND,
        _ => TROUBLE,
    }
}

fn crashed(signal: Signal) -> String {
    format!("the driver crashed ({})", signal.name())
}

fn with_advice(arguments: &Launch, crash: Report) -> Report {
    match arguments.sanitize.is_on() {
        true => crash.note(run::UNFINISHED),
        false => crash.help("`--sanitize` may find the cause"),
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
    for path in &expand_wildcards(&arguments.paths)? {
        paths.extend(if path.is_dir() { files_in(path)? } else { unpacked(path.clone())? });
    }
    let mut by_name = HashMap::new();
    for path in paths.iter().filter(|_| arguments.save.is_some()) {
        if let Some(other) = by_name.insert(path.file_stem(), path) {
            bail!(
                "--save would give {} and {} the same folder; launch them in separate commands",
                other.display(),
                path.display()
            );
        }
    }
    Ok(paths)
}

/// The launch files in a pack, or else the file itself.
fn unpacked(path: PathBuf) -> anyhow::Result<Vec<PathBuf>> {
    match pack::is_named(&path) {
        true => pack::launches(&path).with_context(|| format!("cannot read {}", path.display())),
        false => Ok(vec![path]),
    }
}

fn files_in(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let entries =
        std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let is_launch = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "toml")
            && !path.ends_with("clinic.toml")
    };
    let mut paths = Vec::new();
    for path in
        entries.flatten().map(|entry| entry.path()).filter(|it| is_launch(it) || pack::is_named(it))
    {
        paths.extend(unpacked(path)?);
    }
    if paths.is_empty() {
        bail!("{} holds no launch file", folder.display());
    }
    paths.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
    Ok(paths)
}

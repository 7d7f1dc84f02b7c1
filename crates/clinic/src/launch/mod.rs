//! `clinic launch`
//!
//! Kernels run in a second process. That is where the sanitizer's layer can be loaded, and on a CPU
//! it is what a stray pointer brings down.

mod arguments;
mod changes;
mod results;

use std::ffi::OsString;
use std::io::{stderr, stdout};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context as _, bail};
use clinic_launch::codes::LAUNCH_FAILED;
use clinic_launch::{LaunchFile, Memory, Plan};
use clinic_report::{Report, Severity, printable};
use clinic_runtime::{Attempt, Context, Error, Replay};
use rustix::process::{Signal, set_parent_process_death_signal};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use signal_hook::low_level::signal_name;

pub(crate) use self::arguments::Launch;
pub(crate) use self::changes::{Changes, expressions};
use self::results::Results;
use crate::arguments::Format;
use crate::output::{self, counted};
use crate::run::{self, Run, child};
use crate::{FOUND, TROUBLE};

const SANITIZE: &str = "`--sanitize` may find the cause";

pub(crate) fn launch(arguments: &Launch) -> anyhow::Result<ExitCode> {
    if arguments.is_inner {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        return launch_all(arguments);
    }
    let program = std::env::current_exe().context("cannot find this program's own file")?;
    let lead = [program.into(), "launch".into(), "--inner".into()];
    let command: Vec<OsString> = lead.into_iter().chain(std::env::args_os().skip(2)).collect();
    let (status, has_faults) = match arguments.sanitize.sanitize {
        Some(_) => {
            run::watch(&Run::sanitizing(arguments.sanitize.clone(), arguments.format, command))?
        }
        None => (child::run(Command::new(&command[0]).args(&command[1..]))?, false),
    };
    match status.signal() {
        Some(signal @ (SIGSEGV | SIGBUS | SIGILL | SIGFPE | SIGABRT | SIGTRAP)) => {
            let message = format!(
                "the kernel or the driver crashed ({})",
                signal_name(signal).unwrap_or_default()
            );
            let help = arguments.sanitize.sanitize.is_none().then(|| SANITIZE.to_owned());
            print_failure(
                arguments.format,
                &[Report { help, ..Report::new(Severity::Error, LAUNCH_FAILED, message) }],
            )?;
            Ok(TROUBLE.into())
        }
        _ if has_faults && status.success() => Ok(FOUND.into()),
        _ => Ok(child::end_like(status)),
    }
}

fn launch_all(arguments: &Launch) -> anyhow::Result<ExitCode> {
    let mut paths = Vec::new();
    for path in &arguments.paths {
        paths.extend(if path.is_dir() { files_in(path)? } else { vec![path.clone()] });
    }
    let mut session =
        Session { arguments, has_several: paths.len() > 1, context: None, latest: None };
    let (mut differing, mut failed) = (0, 0);
    for path in &paths {
        match session.launch(path) {
            Ok(is_as_expected) => differing += usize::from(!is_as_expected),
            Err(Failure::Reports(reports)) => {
                failed += 1;
                print_failure(arguments.format, &reports)?;
            }
            Err(Failure::General(error)) => return Err(error),
        }
    }
    if session.has_several {
        let (files, fine) = (counted(paths.len(), "launch file"), paths.len() - differing - failed);
        output::remark(&format!(
            "{files}: {fine} fine, {differing} with wrong outputs, {failed} not run"
        ));
    }
    Ok(ExitCode::from(if failed > 0 {
        TROUBLE
    } else if differing > 0 {
        FOUND
    } else {
        0
    }))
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

struct Session<'a> {
    arguments: &'a Launch,
    has_several: bool,
    context: Option<Context>,
    /// The next file is likely to have the same program.
    latest: Option<Replay>,
}

enum Failure {
    /// Of one file.
    Reports(Vec<Report>),
    General(anyhow::Error),
}

impl From<clinic_launch::Error> for Failure {
    fn from(error: clinic_launch::Error) -> Self {
        Self::Reports(vec![error.report().clone()])
    }
}

impl Session<'_> {
    /// Whether the outputs are as expected.
    fn launch(&mut self, path: &Path) -> Result<bool, Failure> {
        let arguments = self.arguments;
        let file = LaunchFile::read(path)?;
        let context = match &self.context {
            Some(context) => context,
            None => self.context.insert(
                Context::open(arguments.device.as_deref())
                    .map_err(|error| Failure::General(error.into()))?,
            ),
        };
        let plan = file.plan(&arguments.variant(), &context.device().target())?;
        let folder = arguments.save.as_ref().map(|folder| match self.has_several {
            true => folder.join(path.file_stem().unwrap_or_default()),
            false => folder.clone(),
        });
        let in_folder = |memory: &Memory| {
            Some(folder.as_ref()?.join(format!("{}.npy", memory.name.replace('/', "_"))))
        };
        for to in plan.memories.iter().filter(|it| it.is_output).filter_map(in_folder) {
            if let Some(used) = plan.use_of(&to) {
                let reason = format!("--save would overwrite {}, which is {used}", to.display());
                return Err(Failure::Reports(vec![
                    not_run(path, reason).help("name another folder"),
                ]));
            }
        }
        let failure = |error| Failure::Reports(explain(error, path, &plan, context));
        let replay = match self.latest.take() {
            Some(latest) => latest.into_next(plan.clone()),
            None => Replay::new(context, plan.clone()),
        };
        let replay = self.latest.insert(replay.map_err(failure)?);
        _ = output::reports(stderr(), arguments.format, &replay.repairs());
        // First, so that it shows which file has hung or crashed.
        if arguments.format == Format::Text {
            let heading = format!("{} on {}\n", path.display(), context.device().name);
            _ = output::write(stdout(), &printable(&heading));
        }
        let times = replay.run().map_err(failure)?;

        let mut results = Results::new(path, &context.device().name, &plan, &times);
        for (index, memory) in plan.memories.iter().enumerate().filter(|(_, it)| it.is_output) {
            let (found, expected) = (replay.read(index).map_err(failure)?, memory.expected()?);
            let saved = Vec::from_iter(memory.save.iter().cloned().chain(in_folder(memory)));
            for to in &saved {
                found.save(to, &memory.shape()).map_err(|error| {
                    Failure::Reports(vec![not_run(
                        path,
                        format!("cannot write {}: {error}", to.display()),
                    )])
                })?;
            }
            results.add(memory, &found, expected.as_ref(), &saved);
        }
        results.print(arguments.format).map_err(|error| Failure::General(error.into()))
    }
}

fn not_run(path: &Path, reason: String) -> Report {
    let message = format!("{}: {reason}", path.display());
    Report::new(Severity::Error, LAUNCH_FAILED, message)
}

/// A build that failed is explained by Clinic's findings, or else by the driver's log.
fn explain(error: Error, path: &Path, plan: &Plan, context: &Context) -> Vec<Report> {
    let (name, device, status, log) = match error {
        Error::File(error) => return vec![error.report().clone()],
        Error::Build { name, device, status, log } => (name, device, status, log),
        // This is how a GPU tells of a stray pointer.
        Error::Driver(_) => return vec![not_run(path, error.to_string()).help(SANITIZE)],
        other => return vec![not_run(path, other.to_string())],
    };
    let failure = not_run(path, format!("{name} does not build on {device} (error {status})"));
    let mut units = plan.programs.iter().flat_map(|program| &program.units);
    let Some(unit) = units.find(|unit| unit.path.to_string_lossy() == name) else {
        return vec![failure];
    };
    let targets = [context.device().target()];
    let causes = Attempt::causes(&targets, &name, &unit.text, &unit.options, &log);
    [vec![failure], causes].concat()
}

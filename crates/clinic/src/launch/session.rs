//! The process that runs launch files, one after another in one context.

use std::io::{stderr, stdout};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use clinic_launch::LaunchFile;
use clinic_report::{Report, printable};
use clinic_runtime::{Context, Error, Replay};

use super::results::Results;
use super::saving::{self, Saved};
use super::tally::{Outcome, Tally};
use super::{Launch, not_run, print_failure, with_advice};
use crate::arguments::Format;
use crate::output;

/// Runs the files that have no outcome yet, for as long as the driver can be trusted.
pub(super) fn launch_rest(
    arguments: &Launch,
    paths: &[PathBuf],
    tally: Tally,
) -> anyhow::Result<()> {
    let mut session = Session {
        arguments,
        has_several: paths.len() > 1,
        context: None,
        latest: None,
        saved: Saved::default(),
    };
    let rest = paths.get(tally.total()?..).filter(|rest| !rest.is_empty());
    for path in rest.context("launch files were removed while others ran")? {
        match session.launch(path) {
            Ok(true) => tally.add(Outcome::Fine)?,
            Ok(false) => tally.add(Outcome::Wrong)?,
            Err(Failure::Reports(reports)) => {
                print_failure(arguments.format, &reports)?;
                tally.add(Outcome::NotRun)?;
            }
            Err(Failure::Driver(report)) => {
                print_failure(arguments.format, &[*report])?;
                return Ok(tally.add(Outcome::NotRun)?);
            }
            Err(Failure::General(error)) => return Err(error),
        }
    }
    Ok(())
}

struct Session<'a> {
    arguments: &'a Launch,
    has_several: bool,
    context: Option<Context>,
    /// The next file is likely to have the same program.
    latest: Option<Replay>,
    saved: Saved,
}

enum Failure {
    /// Of one file.
    Reports(Vec<Report>),
    /// This is how a GPU tells of a stray pointer, after which it refuses the whole process.
    Driver(Box<Report>),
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
        let refusal = |reason| Failure::Reports(vec![not_run(path, reason)]);
        let destinations = saving::destinations(&plan, folder.as_deref()).map_err(refusal)?;
        let failure = |error| match error {
            Error::Driver(_) => {
                Failure::Driver(with_advice(arguments, not_run(path, error.to_string())).into())
            }
            _ => Failure::Reports(explain(error, path)),
        };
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

        let clock = context.clock().map_err(failure)?;
        let mut results = Results::new(path, &context.device().name, &plan, &times, clock);
        for (index, memory) in plan.memories.iter().enumerate().filter(|(_, it)| it.is_output) {
            let (found, expected) = (replay.read(index).map_err(failure)?, memory.expected()?);
            for to in &destinations[index] {
                self.saved.save((path, &plan), memory, &found, to).map_err(refusal)?;
            }
            results.add(memory, &found, expected.as_ref(), &destinations[index]);
        }
        results.print(arguments.format).map_err(|error| Failure::General(error.into()))
    }
}

fn explain(error: Error, path: &Path) -> Vec<Report> {
    match error {
        Error::File(error) => vec![error.report().clone()],
        Error::Build { name, device, status, causes, .. } => {
            let failure = format!("{name} does not build on {device} (error {status})");
            [vec![not_run(path, failure)], causes].concat()
        }
        other => vec![not_run(path, other.to_string())],
    }
}

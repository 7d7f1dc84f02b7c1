//! The worker's side: runs launch files, one after another in one context.

use std::ffi::OsString;
use std::io::{stderr, stdout};
use std::path::Path;

use clinic_launch::LaunchFile;
use clinic_os::worker::Parent;
use clinic_report::{Report, printable};
use clinic_runtime::{Context, Error, Replay};
use serde::{Deserialize, Serialize};

use super::results::Results;
use super::saving::{self, Expectations, Saved};
use super::{Launch, not_run, print_failure, with_advice};
use crate::arguments::Format;
use crate::output;

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) path: OsString,
    pub(super) is_one_of_several: bool,
}

/// The reply. The worker has printed all that there is to say.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Outcome {
    Fine,
    Wrong,
    NotRun,
    /// Not run, and the next file needs a new worker.
    DriverFailed,
}

pub(crate) fn serve(arguments: &Launch, parent: &Parent) -> anyhow::Result<()> {
    let mut session = Session {
        arguments,
        context: None,
        latest: None,
        saved: Saved::default(),
        expectations: Expectations::default(),
    };
    while let Some(Request { path, is_one_of_several }) = parent.request()? {
        parent.reply(&match session.launch(path.as_ref(), is_one_of_several) {
            Ok(true) => Outcome::Fine,
            Ok(false) => Outcome::Wrong,
            Err(Failure::Reports(reports)) => {
                print_failure(arguments.format, &reports)?;
                Outcome::NotRun
            }
            Err(Failure::Driver(report)) => {
                print_failure(arguments.format, &[*report])?;
                Outcome::DriverFailed
            }
            Err(Failure::General(error)) => return Err(error),
        })?;
    }
    Ok(())
}

struct Session<'a> {
    arguments: &'a Launch,
    context: Option<Context>,
    /// The next file is likely to have the same program.
    latest: Option<Replay>,
    saved: Saved,
    expectations: Expectations,
}

enum Failure {
    /// It concerns only this launch file.
    Reports(Vec<Report>),
    /// A driver's error, which is how a GPU reports a bad access. The driver then fails all later calls of
    /// the process.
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
    fn launch(&mut self, path: &Path, is_one_of_several: bool) -> Result<bool, Failure> {
        let arguments = self.arguments;
        let file = LaunchFile::read(path)?;
        let context = match &self.context {
            Some(context) => context,
            None => self.context.insert(
                Context::open(arguments.device.as_deref())
                    .map_err(|error| Failure::General(error.into()))?,
            ),
        };
        let plan = file.plan(&arguments.variant(), context.device())?;
        let folder = arguments.save.as_ref().map(|folder| match is_one_of_several {
            true => folder.join(path.file_stem().unwrap_or_default()),
            false => folder.clone(),
        });
        let refusal = |reason| Failure::Reports(vec![not_run(path, reason)]);
        let destinations = saving::destinations(&plan, folder.as_deref()).map_err(refusal)?;
        self.expectations.protect(arguments, path, &destinations).map_err(refusal)?;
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
        // Printed before the run, so that it shows which file has hung or crashed.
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

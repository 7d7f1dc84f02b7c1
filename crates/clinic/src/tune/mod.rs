//! `clinic tune`

mod arguments;
mod destinations;
mod progress;
mod results;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Context;
use clinic_os::folders::{self, Base};
use clinic_os::signal::Interrupts;
use clinic_report::units;
use clinic_runtime::{Device, Store};
use clinic_tune::tune::{Event, Settings, Tuner, Tuning};
use clinic_tune::{Error, Rig};
use serde_json::json;

pub(crate) use self::arguments::Tune;
use self::destinations::Destinations;
use self::progress::Progress;
use crate::arguments::Format;
use crate::compare::findings::Printer;
use crate::output::{self, counted};
use crate::{FOUND, TROUBLE};

pub(crate) fn tune(arguments: &Tune) -> anyhow::Result<ExitCode> {
    let Some(file) = &arguments.file else { return results::list(arguments.format) };
    let printer = Printer { format: arguments.format, file, transcript: None };
    search(arguments, printer)
        .or_else(|error| printer.failure(error.downcast()?, &["the untuned launch"]))
}

fn search(arguments: &Tune, printer: Printer) -> anyhow::Result<ExitCode> {
    let start = Instant::now();
    // Before the driver loads: PoCL's LLVM adds a signal handler that chains to earlier handlers, but
    // defeats later ones.
    let interrupts = Interrupts::requests_to_stop()?;
    let rig = Rig::open(printer.file)?;
    let device = rig.device(arguments.device.as_deref())?;
    let journal =
        arguments.journal.clone().map_or_else(|| usual_journal(printer.file, device), Ok)?;
    let settings = arguments.settings(journal);
    let tuner = Tuner::new(&rig, device, &settings)?;
    let destinations = Destinations::open(arguments, &settings.journal, tuner.plan())?;
    output::reports(std::io::stderr(), arguments.format, tuner.repairs())?;
    printer.doubts(tuner.doubts())?;
    if let Some(notice) = tuner.clock().notice() {
        printer.note("clock", notice, json!({ "clock": tuner.clock() }))?;
    }

    interrupts.defer();
    let progress = Progress::new(&tuner, &settings, start, arguments.quiet);
    let tuning = watch(&tuner, &settings, printer, progress, &|| interrupts.is_pending())?;
    let is_any_right = results::summary(printer, &tuner, &tuning)?;
    let is_kept = keep(arguments, destinations, printer, &tuner, &tuning);
    if interrupts.is_pending() {
        output::remark("Interrupted. The same command goes on from here, unless it has --fresh.");
        interrupts.deliver();
    }
    Ok(ExitCode::from(if !is_kept || tuning.trials.is_empty() {
        TROUBLE
    } else if is_any_right {
        0
    } else {
        FOUND
    }))
}

fn watch(
    tuner: &Tuner,
    settings: &Settings,
    printer: Printer,
    mut progress: Progress,
    is_interrupted: &(dyn Fn() -> bool + Sync),
) -> Result<Tuning, Error> {
    let (subject, untuned) = (tuner.subject(), units::seconds(tuner.reference_seconds()));
    let size = tuner.space().points().map(|points| counted(points.len(), "candidate"));
    let size = size.unwrap_or_else(|| "too many candidates to count".to_owned());
    progress.say(&format!(
        "Tuning `{}` on {}: {untuned} untuned, {size}.",
        subject.kernel, subject.device
    ));

    let (journal, mut printed) = (settings.journal.display(), 0);
    let tuning = tuner.run(is_interrupted, &mut |event| match event {
        Event::Resumed { trials, stale } => {
            if stale > 0 {
                let stale = counted(stale, "earlier result");
                progress.say(&format!(
                    "Set aside {stale}: the kernel, its inputs, the driver or Clinic changed."
                ));
            }
            if trials > 0 {
                progress
                    .say(&format!("Resuming with {} from {journal}.", counted(trials, "result")));
            }
        }
        Event::Trials(trials) => {
            if printer.format == Format::Json {
                for trial in &trials[std::mem::replace(&mut printed, trials.len())..] {
                    progress.clear();
                    _ = results::candidate(printer, tuner, trial);
                }
            }
            progress.show(trials);
        }
        Event::Finals => progress.clear(),
    });
    progress.clear();
    tuning
}

/// Stores the result and writes the files that were asked for. Whether all of that went well.
fn keep(
    arguments: &Tune,
    destinations: Destinations,
    printer: Printer,
    tuner: &Tuner,
    tuning: &Tuning,
) -> bool {
    let store = Store::of_user().filter(|_| !arguments.no_store);
    let stored = store
        .zip(tuner.result(tuning))
        .map(|(store, tuned)| store.save(&tuned).context("cannot store the result"));
    let report = destinations.report.map(|to| to.write(&clinic_tune::report::html(tuner, tuning)));
    let csv = destinations.table.map(|to| to.write(&results::csv(tuner, tuning)));

    let mut is_kept = true;
    for (what, outcome) in [("result", stored), ("report", report), ("table", csv)] {
        let tell = |path: PathBuf| {
            let path = path.display().to_string();
            Ok(printer.note("saved", &format!("The {what} is in {path}"), json!({ what: path }))?)
        };
        if let Some(Err(error)) = outcome.map(|outcome| outcome.and_then(tell)) {
            output::trouble(&error);
            is_kept = false;
        }
    }
    is_kept
}

/// One for each launch file and device.
fn usual_journal(file: &Path, device: &Device) -> anyhow::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (dunce::canonicalize(file).as_deref().unwrap_or(file), &device.name).hash(&mut hasher);
    let in_home = Base::State.path().map(|state| state.join("clinic/journals"));
    let folder = in_home
        .filter(|folder| folders::make_private(folder).is_ok())
        .map_or_else(folders::spare, Ok)
        .context("there is no place for the journal; give --journal FILE")?;
    Ok(folder.join(format!("{:016x}.jsonl", hasher.finish())))
}

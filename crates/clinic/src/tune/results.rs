//! Prints the results of a search, and the stored results of earlier ones.

use std::io;
use std::process::ExitCode;

use anyhow::Context;
use clinic_report::{Report, Severity, units};
use clinic_runtime::{Store, Subject, Tuned};
use clinic_tune::tune::{End, Trial, Tuner, Tuning, ranked};
use clinic_tune::{Fault, Point};
use serde_json::{Value, json};

use crate::arguments::Format;
use crate::compare::findings::Printer;
use crate::compare::findings::codes::VERSION_FAILED;
use crate::output;

fn values(tuner: &Tuner, point: &Point) -> Value {
    tuner.space().values(point).collect()
}

pub(super) fn candidate(
    printer: Printer,
    tuner: &Tuner,
    Trial { point, outcome }: &Trial,
) -> io::Result<()> {
    let mut data = json!(outcome);
    data["values"] = values(tuner, point);
    printer.note("candidate", &tuner.flags(point), data)
}

/// Whether any candidate gave the right results.
pub(super) fn summary(printer: Printer, tuner: &Tuner, tuning: &Tuning) -> io::Result<bool> {
    let Tuning { trials, end, .. } = tuning;
    let (timed, size) = (ranked(trials), tuner.space().points().map(<[_]>::len));
    let mut tally = format!(
        "Tried {}{}{}; {} gave the right results.",
        size.map_or(String::new(), |_| format!("{} of ", trials.len())),
        output::counted(size.unwrap_or(trials.len()), "candidate"),
        match end {
            End::Exhausted | End::Evaluations => "",
            End::Budget => " within the budget",
            End::Interrupted => " before the interrupt",
        },
        timed.len(),
    );
    for fault in Fault::ALL {
        let mut failed = trials.iter().filter(|trial| trial.outcome.fault() == Some(fault));
        let Some(Trial { point, outcome }) = failed.next() else { continue };
        let reason = outcome.failure().and_then(|it| it.detail.lines().next()).unwrap_or_default();
        let (count, flags) = (1 + failed.count(), tuner.flags(point));
        tally += &format!("\n  {count} {}, such as {flags}\n    {reason}", fault.phrase());
    }
    let data = json!({ "evaluations": trials.len(), "candidates": size, "timed": timed.len(), "end": end });
    printer.note("search", &tally, data)?;

    let (message, point, mut data) = match (tuning.finalists.first(), timed.first()) {
        (Some(first), _) => {
            let (timing, winner) = (first.timing, tuner.winner(tuning));
            let [before, after] = [timing.baseline_seconds, timing.seconds].map(units::seconds);
            let advice = match winner {
                Some(_) => {
                    format!("The best options, at {:.2} times the speed:", 1.0 / timing.ratio)
                }
                None => {
                    "No candidate is faster beyond the noise. Keep the launch as it is.".to_owned()
                }
            };
            let message =
                format!("Untuned it takes {before}, and the best {after}: {timing}\n{advice}");
            (message, winner.map(|winner| &winner.point), json!(timing))
        }
        (None, Some(&(trial, seconds))) => {
            let [before, after] = [tuner.reference_seconds(), seconds].map(units::seconds);
            let message =
                format!("The fastest so far takes {after} against {before}, not yet confirmed:");
            (message, Some(&trial.point), json!({ "seconds": seconds }))
        }
        (None, None) => {
            let message = if trials.is_empty() {
                "the search ended before any candidate had been evaluated"
            } else {
                "every candidate was rejected"
            };
            let help = (*end == End::Budget).then(|| "raise `--budget`".to_owned());
            let report = Report { help, ..Report::new(Severity::Error, VERSION_FAILED, message) };
            printer.report(report, json!({}))?;
            return Ok(false);
        }
    };
    let flags = point.map(|point| tuner.flags(point));
    (data["options"], data["values"]) =
        (json!(flags), json!(point.map(|point| values(tuner, point))));
    let flags = flags.map(|flags| format!("\n  {flags}")).unwrap_or_default();
    printer.note("best", &(message + &flags), data).map(|()| true)
}

/// One line for each trial. A rejected one has no time.
pub(super) fn csv(tuner: &Tuner, tuning: &Tuning) -> String {
    let line = |cells: Vec<&str>| {
        let quoted = |cell: &&str| match cell.contains([',', '"', '\n', '\r']) {
            true => format!("\"{}\"", cell.replace('"', "\"\"")),
            false => cell.to_string(),
        };
        Vec::from_iter(cells.iter().map(quoted)).join(",") + "\n"
    };
    let space = tuner.space();
    let rows = tuning.trials.iter().map(|Trial { point, outcome }| {
        let seconds = outcome.seconds().map(|seconds| format!("{seconds:.5e}")).unwrap_or_default();
        line(space.values(point).map(|(_, value)| value).chain([&*seconds]).collect())
    });
    line(space.axes().iter().map(|axis| &*axis.name).chain(["seconds"]).collect())
        + &rows.collect::<String>()
}

pub(super) fn list(format: Format) -> anyhow::Result<ExitCode> {
    let store = Store::of_user().context("there is no store; set CLINIC_TUNED to a folder")?;
    let results = store.list();
    if results.is_empty() {
        output::remark(&format!("{} holds no result", store.folder().display()));
    }
    for result in results {
        let Ok(tuned) = result.inspect_err(|error| output::remark(&format!("clinic: {error}")))
        else {
            continue;
        };
        let Tuned { subject: Subject { kernel, device, driver, .. }, launch, values, .. } = &tuned;
        let values = Vec::from_iter(values.iter().map(|(name, value)| format!("{name}={value}")));
        let values = if values.is_empty() { "as written".to_owned() } else { values.join(" ") };
        let [before, after] = [tuned.untuned_seconds, tuned.seconds].map(units::seconds);
        let file = &store.path(&tuned.subject);
        let message = format!(
            "{kernel} on {device} ({driver})\n  {values}: {after}, from {before}\n  tuned from {launch}\n  kept in {}",
            file.display()
        );
        Printer { format, file, transcript: None }.note("stored", &message, json!(tuned))?;
    }
    Ok(ExitCode::SUCCESS)
}

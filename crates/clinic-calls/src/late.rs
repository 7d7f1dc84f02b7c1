//! Failures that show later than their cause: a kernel fails, and another call reports it or the
//! process crashes. The cause cannot be known then, so these name the suspects.

use clinic_os::signal::Signal;
use clinic_protocol::codes::{CRASHED, FAILED_LATE};
use clinic_report::{Report, Severity};

use crate::flights::{Activity, Flight};
use crate::statuses::SANITIZE;
use crate::{Id, Kind};

const MOST_NAMED: usize = 4;
const BAD_ACCESS: &str =
    "a likely cause is a bad access: an index past the end of a buffer, or a misaligned pointer";

/// `headline` says which call has failed, and how.
pub(crate) fn failure(headline: &str, activity: &Activity) -> Report {
    let pending = Vec::from_iter(activity.pending());
    let (state, suspects) = match pending.is_empty() {
        true => ("launched last", Vec::from_iter(activity.flights.first())),
        false => ("in flight", pending),
    };
    let message = format!("{headline}: {} has probably failed on the device", subject(&suspects));
    with_causes(Report::new(Severity::Error, FAILED_LATE, message), state, &suspects)
}

/// `None` unless OpenCL may have had a part in the crash.
pub fn crash(signal: Signal, activity: &Activity) -> Option<Report> {
    let place = activity.call.map(|it| format!(" during `{}`", it.name)).unwrap_or_default();
    let headline = format!("the program crashed with {signal}{place}");
    if let Some(name) = missing_argument(activity) {
        let report = Report::new(Severity::Error, CRASHED, format!("{headline}: `{name}` is null"));
        return Some(report.help("check the status of the call that should have created it"));
    }
    if let Some((cause, help)) = activity.call.and_then(|it| crash_of_compiler(it.id))
        && activity.pending().next().is_none()
    {
        return Some(
            Report::new(Severity::Error, CRASHED, format!("{headline}: {cause}")).help(help),
        );
    }
    let on_cpu = || activity.flights.iter().filter(|flight| flight.is_on_cpu);
    let running = Vec::from_iter(on_cpu().filter(|flight| flight.is_pending));
    if !running.is_empty() {
        let message =
            format!("{headline}, while {} may have been running in it", subject(&running));
        return Some(with_causes(
            Report::new(Severity::Error, CRASHED, message),
            "in flight",
            &running,
        ));
    }
    let report = match activity.call {
        Some(_) => Report::new(Severity::Error, CRASHED, headline).note(
            "drivers seldom check pointers: look for a released object, a handle passed where its address belongs, host memory that is smaller than the call says, or a function that the driver lacks",
        ),
        None => Report::new(Severity::Note, CRASHED, headline + ", outside any OpenCL call"),
    };
    match on_cpu().next() {
        Some(last) => {
            let note =
                "ran in this process, where a stray write can damage the program's own memory";
            Some(report.note(format!("`{}` {note}", last.kernel)).help(SANITIZE))
        }
        None => activity
            .call
            .map(|_| report.help("`clinic run --sanitize -- PROGRAM` finds the use of a released object, and `--calls` shows the calls before this one")),
    }
}

/// For a process whose end only its parent has seen, such as a worker of a test runner.
pub fn disappearance(activity: &Activity) -> Option<Report> {
    let running = Vec::from_iter(activity.pending().filter(|flight| flight.is_on_cpu));
    let (process, kernel) = (activity.process, subject(&running));
    let message = format!(
        "process {process} ended abruptly, as by a crash, while {kernel} may have been running in it"
    );
    let report = Report::new(Severity::Warning, CRASHED, message);
    (!activity.has_exited && !running.is_empty())
        .then(|| with_causes(report, "in flight", &running))
}

/// The likely cause of a crash in a function that reads a program, and what to do.
fn crash_of_compiler(function: Id) -> Option<(&'static str, &'static str)> {
    match function {
        Id::clCreateProgramWithBinary | Id::clCreateProgramWithIL => Some((
            "the binary is probably damaged, or was made for another device or driver",
            "delete the program's cache of kernels, so that it builds from source",
        )),
        Id::clBuildProgram | Id::clCompileProgram | Id::clLinkProgram => Some((
            "the driver's compiler has probably failed on this source, its options or a stale binary",
            "`clinic check` finds errors in the source without a driver; or delete the program's cache of kernels, or try another device",
        )),
        _ => None,
    }
}

/// The name of a parameter of the current call that is null and must not be. Not all drivers check.
fn missing_argument(activity: &Activity) -> Option<&'static str> {
    let (parameters, arguments) = (activity.call?.parameters, &activity.arguments);
    let is_required = |index: usize| match parameters[index].1 {
        Kind::Handle(_) => true,
        Kind::Handles(_) | Kind::SomeHandles(_) | Kind::WaitList => arguments[index - 1] > 0,
        kind => kind.is_required_pointer(),
    };
    (0..arguments.len())
        .find(|&index| arguments[index] == 0 && is_required(index))
        .map(|index| parameters[index].0)
}

fn subject(suspects: &[&Flight]) -> String {
    match suspects {
        [first, rest @ ..] if rest.iter().all(|it| it.kernel == first.kernel) => {
            format!("`{}`", first.kernel)
        }
        _ => "a kernel".to_owned(),
    }
}

fn with_causes(mut report: Report, state: &str, suspects: &[&Flight]) -> Report {
    let mut distinct = Vec::new();
    for &flight in suspects.iter().rev() {
        if !distinct.contains(&flight) {
            distinct.push(flight);
        }
    }
    for Flight { kernel, range, .. } in distinct.iter().take(MOST_NAMED) {
        report.notes.push(format!("{state}: `{kernel}`, over {range}"));
    }
    if distinct.len() > MOST_NAMED {
        report.notes.push(format!("{state}: {} more", distinct.len() - MOST_NAMED));
    }
    report.notes.push(BAD_ACCESS.to_owned());
    report.notes.push(String::from(match suspects.iter().all(|flight| flight.is_on_cpu) {
        true => "another is the stack: a CPU driver may keep the private arrays of a whole group on one thread's, so try smaller groups or arrays",
        false => "others are the watchdog, which ends a kernel after a few seconds on a GPU that drives a display, and private arrays too large for the stack",
    }));
    report.help(SANITIZE)
}

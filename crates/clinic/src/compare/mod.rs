//! `clinic compare`

mod arguments;
pub(crate) mod durations;
pub(crate) mod findings;
mod progress;
mod records;
pub(crate) mod sameness;
mod traffic;

use std::cell::RefCell;
use std::io::{self, stderr};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use clinic_launch::codes::WRONG_OUTPUT;
use clinic_report::{Report, Severity, units};
use clinic_runtime::Clock;
use clinic_tune::compare::{Comparison, Settings, Version};
use clinic_tune::{Agreement, Rig, Speed, Timing};
use serde_json::json;

pub(crate) use self::arguments::Compare;
use self::findings::codes::RESULTS_DIFFER;
use self::findings::{Printer, detailed, mismatch, unstable};
use self::progress::Progress;
use crate::page::Page;
use crate::{FOUND, TROUBLE, output};

const NAMES: [&str; 2] = ["A", "B"];
/// A time under this many seconds is mostly launch overhead.
const TINY: f64 = 10e-6;

pub(crate) fn compare(arguments: &Compare) -> anyhow::Result<ExitCode> {
    let Compare { file, devices, options, format, .. } = arguments;
    ensure!(
        devices.len().max(options.len()) <= 2,
        "--device and --options can each be given at most twice"
    );
    let criteria = arguments.sameness.criteria();
    if criteria.ignore_every_order.is_some()
        && let Some(name) = arguments.sources.iter().find(|source| !source.exists())
    {
        bail!("there is no file {0}; for a buffer, write --ignore-order={0}", name.display());
    }
    let (page, transcript) =
        (arguments.report.as_deref().map(Page::create).transpose()?, RefCell::default());
    let printer = Printer { format: *format, file, transcript: Some(&transcript) };
    let rig = match Rig::open(file) {
        Ok(rig) => rig,
        Err(error) => return printer.failure(error, &NAMES),
    };
    let version = |variant, device: Option<&String>| {
        rig.device(device.map(String::as_str)).map(|device| Version { variant, device })
    };
    let [first, second] = arguments.variants();
    let versions = [version(first, devices.first())?, version(second, devices.last())?];
    for (name, Version { variant, device }) in NAMES.iter().zip(&versions) {
        let source = variant.source.as_ref().unwrap_or(file).display();
        let described = format!("{source} {}", variant.flags());
        let message = format!("{name}: {}, on {}", described.trim_end(), device.name);
        printer.note("version", &message, json!({ "version": name, "device": device.name }))?;
    }

    let settings = Settings {
        criteria,
        runs: arguments.runs.get(),
        time: arguments.time,
        timeout: arguments.timeout,
        wants_traffic: arguments.report.is_some(),
    };
    let progress = Progress::new(*format);
    let comparison = clinic_tune::compare::compare(&rig, &versions, &settings, &|stage, plan| {
        progress.show(stage, plan)
    });
    drop(progress);
    let comparison = match comparison {
        Ok(comparison) => comparison,
        Err(error) => return printer.failure(error, &NAMES),
    };
    let status = print(printer, &comparison)?;
    comparison
        .traffic
        .iter()
        .try_for_each(|changes| traffic::print(Printer { transcript: None, ..printer }, changes))?;
    if let Some(page) = page {
        let path = page.write(&clinic_profile::page::of_comparison(
            &transcript.take(),
            comparison.traffic.as_ref(),
        ))?;
        printer.note(
            "report",
            &format!("Wrote {}", path.display()),
            json!({ "path": path.to_string_lossy() }),
        )?;
    }
    Ok(status.into())
}

/// Returns the exit status.
fn print(printer: Printer, comparison: &Comparison) -> io::Result<u8> {
    output::reports(stderr(), printer.format, &comparison.repairs)?;
    let error = |code, message| Report::new(Severity::Error, code, message);
    let unexpected = comparison.unexpected.iter().map(|discrepancy| {
        (detailed(error(WRONG_OUTPUT, "A is not what the file expects"), discrepancy), discrepancy)
    });
    let unsteady = NAMES.iter().zip(&comparison.unstable).flat_map(|(name, discrepancies)| {
        discrepancies.iter().map(|discrepancy| (unstable(name, discrepancy), discrepancy))
    });
    let differing = comparison.verdicts.iter().filter_map(|verdict| verdict.as_ref().err());
    let differing = differing
        .zip(&comparison.writers)
        .map(|(it, writers)| (records::difference(it, writers), it));
    let overwriting =
        NAMES.iter().zip(&comparison.overwritten).flat_map(|(name, discrepancies)| {
            discrepancies.iter().map(move |discrepancy| {
                let report = Report::new(
                    Severity::Error,
                    RESULTS_DIFFER,
                    format!("{name} overwrites its input"),
                );
                let help = format!("if that is meant, give `--ignore {}`", discrepancy.buffer);
                (detailed(report, discrepancy).help(help), discrepancy)
            })
        });
    let errors = Vec::from_iter(unexpected.chain(unsteady).chain(overwriting).chain(differing));

    for table in &comparison.tables {
        printer.note("table", &records::table(table), json!(table))?;
    }
    for (report, discrepancy) in &errors {
        printer.report(report.clone(), json!(discrepancy))?;
    }
    printer.doubts(&comparison.doubts)?;
    for agreement in comparison.verdicts.iter().flatten() {
        printer.note("results-agree", &closeness(agreement), json!(agreement))?;
    }
    if let Some(timing) = &comparison.timing {
        let mut data = json!(timing);
        data["speed"] = json!(timing.speed());
        data["clock"] = json!(comparison.clock);
        printer.note("timing", &speed(timing, comparison.clock, errors.is_empty()), data)?;
    }
    let is_unfounded = comparison.doubts.iter().any(|doubt| doubt.is_decisive);
    Ok(if !errors.is_empty() {
        FOUND
    } else if is_unfounded {
        TROUBLE
    } else {
        0
    })
}

fn closeness(
    Agreement { buffer, is_identical, is_order_ignored, is_untouched, tolerated }: &Agreement,
) -> String {
    let order = if *is_order_ignored { ", with its order ignored" } else { "" };
    match tolerated {
        _ if *is_untouched => format!("`{buffer}` is left as it was by both{order}"),
        _ if *is_identical => format!("`{buffer}` is identical{order}"),
        None => format!("`{buffer}` is equal{order}, but for the bits of zeros, NaNs or padding"),
        Some(tolerated) => format!(
            "`{buffer}` is equal within the tolerance{order}; at worst {}",
            mismatch(buffer, &tolerated.worst)
        ),
    }
}

fn speed(timing: &Timing, clock: Clock, is_right: bool) -> String {
    let verdict = match timing.speed() {
        Speed::Faster => format!("B is faster, at {:.2} times the speed of A", 1.0 / timing.ratio),
        Speed::Slower => format!("B is slower, at {:.2} times the speed of A", 1.0 / timing.ratio),
        Speed::Noise if timing.is_settled() => "The difference in time is noise".to_owned(),
        Speed::Noise => {
            "The difference in time is noise; a longer `--time` could show a small one".to_owned()
        }
    };
    let [a, b] = [timing.baseline_seconds, timing.seconds];
    let but = if is_right || timing.speed() != Speed::Faster { "" } else { ", but see the errors" };
    let tiny = if a.max(b) < TINY {
        "\nSo short a time is mostly that of starting a kernel. Give it more work."
    } else {
        ""
    };
    let notice = clock.notice().map(|notice| format!("{notice}\n")).unwrap_or_default();
    format!(
        "{notice}A takes {} and B {}: {timing}\n{verdict}{but}.{tiny}",
        units::seconds(a),
        units::seconds(b)
    )
}

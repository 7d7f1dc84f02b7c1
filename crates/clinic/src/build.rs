//! `clinic build`

use std::io::stdout;
use std::process::ExitCode;

use anyhow::Context;
use clinic_report::{Place, Report, Severity, driver_log};
use clinic_runtime::Verdict;
use clinic_syntax::options::quote;
use clinic_syntax::{Disk, Source, Workspace};

use crate::arguments::Build;
use crate::{FOUND, output};

pub(crate) fn build(arguments: &Build) -> anyhow::Result<ExitCode> {
    let file = arguments.file.display();
    let source = Workspace::new(Disk)
        .open(&arguments.file)
        .with_context(|| format!("cannot read {file}"))?;
    let devices = clinic_runtime::devices()?;
    let device = clinic_runtime::select(&devices, arguments.device.as_deref())?;

    // A driver gets text, not a file, so it must be told where the headers beside the file are.
    let folder = arguments
        .file
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty() && source.text().contains("include"));
    let beside = folder
        .map(|folder| format!("-I {} ", quote(&folder.to_string_lossy())))
        .unwrap_or_default();
    let Verdict { outcome, log } =
        device.build(source.text(), &(beside + &arguments.options.text()))?;

    if arguments.raw {
        output::write(stdout(), &log)?;
    } else {
        output::reports(stdout(), arguments.format, &reports(&log, &source, outcome.is_ok()))?;
    }
    output::remark(&match &outcome {
        Ok(kernels) if kernels.is_empty() => {
            format!("{file} builds on {}, and has no kernel", device.name)
        }
        Ok(kernels) => format!("{file} builds on {}: {}", device.name, kernels.join(", ")),
        Err(status) => format!(
            "{file} does not build on {} (error {status}); `clinic check` may say more",
            device.name
        ),
    });
    Ok(if outcome.is_ok() { ExitCode::SUCCESS } else { FOUND.into() })
}

/// Every report has a place, if only the start of the file, and every failure has an error.
fn reports(log: &str, source: &Source, has_built: bool) -> Vec<Report> {
    let mut reports = driver_log::read(log, source, &Disk);
    if !has_built && !reports.iter().any(Report::is_error) {
        let mut lines =
            log.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned);
        let message = lines.next().unwrap_or_else(|| "the driver gives no reason".to_owned());
        reports.push(Report {
            notes: lines.collect(),
            ..Report::new(Severity::Error, driver_log::DRIVER, message)
        });
    }
    for report in &mut reports {
        report.place.get_or_insert_with(|| Place::new(source, 0..0, "the driver names no line"));
    }
    reports
}

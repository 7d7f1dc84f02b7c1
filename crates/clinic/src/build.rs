//! `clinic build`

use std::io::stdout;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clinic_os::folders;
use clinic_report::{Place, Report, driver_log};
use clinic_runtime::{Device, Verdict};
use clinic_syntax::options::STANDARD_FLAGS;
use clinic_syntax::{Disk, Options, Source, Workspace};

use crate::arguments::Build;
use crate::{FOUND, output};

pub(crate) fn build(arguments: &Build) -> anyhow::Result<ExitCode> {
    let file = arguments.file.display();
    let source = Workspace::new(Disk)
        .open(&arguments.file)
        .with_context(|| format!("cannot read {file}"))?;
    let devices = clinic_runtime::devices()?;
    let device = clinic_runtime::select(&devices, arguments.device.as_deref())?;

    let options = arguments.options.text();
    let Verdict { outcome, log } = build_in_place(device, &source, &options)?;

    if arguments.raw {
        output::write(stdout(), &log)?;
    } else {
        let reports = reports(&log, &source, &options, outcome.is_ok());
        output::reports(stdout(), arguments.format, &reports)?;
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

/// A driver gets text, not a file, so it is told where the headers beside the file are: through a
/// link, since drivers cannot take a path with a space.
fn build_in_place(device: &Device, source: &Source, options: &str) -> anyhow::Result<Verdict> {
    let has_includes =
        |folder: &&Path| !folder.as_os_str().is_empty() && source.text().contains("include");
    let Some(folder) = source.path().parent().filter(has_includes) else {
        return Ok(device.build(source.text(), options)?);
    };
    let scratch = folders::temporary_in(&std::env::temp_dir());
    let scratch = scratch.context("cannot make a temporary folder")?;
    let link = scratch.path().join("beside");
    folders::link(folder, &link)?;
    let verdict = device.build(source.text(), &format!("-I {} {options}", link.display()))?;
    Ok(Verdict {
        log: verdict.log.replace(&*link.to_string_lossy(), &folder.to_string_lossy()),
        ..verdict
    })
}

/// Every report has a place, if only the start of the file, and every failure has an error.
fn reports(log: &str, source: &Source, options: &str, has_built: bool) -> Vec<Report> {
    let mut reports = driver_log::read(log, source, &Disk);
    if !has_built && !reports.iter().any(Report::is_error) {
        reports.extend(driver_log::errors(log, source, &Disk));
    }
    for report in &mut reports {
        if report.is_error() && report.place.is_none() {
            report.notes.extend(suspect_options(log, options));
        }
        report.place.get_or_insert_with(|| Place::new(source, 0..0, "the driver names no line"));
    }
    reports
}

/// Rusticl refuses an option that it does not know without naming it.
fn suspect_options(log: &str, options: &str) -> impl Iterator<Item = String> {
    let flags = Options::parse(options).flags.into_iter();
    flags
        .filter(|flag| flag.standard().is_none() && !STANDARD_FLAGS.contains(&flag.text.as_str()))
        .filter(move |flag| !log.contains(&flag.text))
        .map(|flag| format!("`{}` is not a standard build option", flag.text))
}

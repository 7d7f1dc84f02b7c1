//! `clinic build`

use std::io::stdout;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clinic_offline::{Kernel, Request, Stage, Vendor};
use clinic_os::folders::IncludePath;
use clinic_report::{Place, Report, driver_log};
use clinic_syntax::options::{STANDARD_FLAGS, quote};
use clinic_syntax::{Disk, Options, Source, Workspace};
use serde_json::json;

use crate::arguments::{Build, Format, OfflineTarget};
use crate::output::counted;
use crate::{FOUND, output};

/// What a driver or an offline compiler has said.
struct Verdict {
    /// A phrase such as "on DEVICE", to follow "builds" in a sentence.
    compiler: String,
    /// The kernels' names, or the status of a driver's refusal.
    outcome: Result<Vec<String>, Option<i32>>,
    /// Only an offline compiler reports these.
    resources: Vec<Kernel>,
    log: String,
}

pub(crate) fn build(arguments: &Build) -> anyhow::Result<ExitCode> {
    let file = arguments.file.display();
    let source = Workspace::new(Disk)
        .open(&arguments.file)
        .with_context(|| format!("cannot read {file}"))?;
    let (options, device) = (arguments.options.text(), arguments.device.as_deref());
    let Verdict { compiler, outcome, resources, log } =
        build_in_place(&source, &options, |options| match arguments.target {
            None => on_device(device, source.text(), options),
            Some(OfflineTarget::Amd) => offline(Vendor::Amd, device, source.text(), options),
            Some(OfflineTarget::Intel) => offline(Vendor::Intel, device, source.text(), options),
        })?;
    if arguments.raw {
        output::write(stdout(), &log)?;
    } else {
        let reports = reports(&log, &source, &options, outcome.is_ok());
        output::reports(stdout(), arguments.format, &reports)?;
        let lines = resources.iter().map(|kernel| describe(kernel, arguments.format) + "\n");
        output::write(stdout(), &lines.collect::<String>())?;
    }
    output::remark(&match &outcome {
        Ok(kernels) if kernels.is_empty() => format!("{file} builds {compiler}, and has no kernel"),
        Ok(kernels) => format!("{file} builds {compiler}: {}", kernels.join(", ")),
        Err(status) => {
            let status = status.map(|status| format!(" (error {status})")).unwrap_or_default();
            format!("{file} does not build {compiler}{status}; `clinic check` may say more")
        }
    });
    Ok(if outcome.is_ok() { ExitCode::SUCCESS } else { FOUND.into() })
}

fn on_device(selector: Option<&str>, source: &str, options: &str) -> anyhow::Result<Verdict> {
    let devices = clinic_runtime::devices()?;
    let device = clinic_runtime::select(&devices, selector)?;
    let clinic_runtime::Verdict { outcome, log } = device.build(source, options)?;
    let compiler = format!("on {}", device.name);
    Ok(Verdict { compiler, outcome: outcome.map_err(Some), resources: Vec::new(), log })
}

fn offline(
    vendor: Vendor,
    processor: Option<&str>,
    source: &str,
    options: &str,
) -> anyhow::Result<Verdict> {
    let processor = processor.unwrap_or(vendor.default_processor()).to_owned();
    let compiler = format!("for {processor} with {}", vendor.compiler_name());
    let request = Request {
        source: source.to_owned(),
        options: options.to_owned(),
        processor,
        stage: Stage::Executable,
    };
    let clinic_offline::Verdict { kernels, log } = vendor.compile(&request)?;
    let names = kernels.as_ref().map(|kernels| kernels.iter().map(|it| it.name.clone()).collect());
    Ok(Verdict {
        compiler,
        outcome: names.ok_or(None),
        resources: kernels.unwrap_or_default(),
        log,
    })
}

/// A compiler gets the source as text, not as a file, so `-I` must tell it where the headers beside the
/// file are.
fn build_in_place(
    source: &Source,
    options: &str,
    build: impl FnOnce(&str) -> anyhow::Result<Verdict>,
) -> anyhow::Result<Verdict> {
    let Some(folder) = source.path().parent().filter(|_| source.text().contains("include")) else {
        return build(options);
    };
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let include = IncludePath::to(folder).context("cannot make a temporary folder")?;
    let alias = include.path.to_string_lossy();
    let verdict = build(&format!("-I {} {options}", quote(&alias)))?;
    Ok(Verdict { log: verdict.log.replace(&*alias, &folder.to_string_lossy()), ..verdict })
}

fn describe(kernel: &Kernel, format: Format) -> String {
    let Kernel { name, lanes, registers, scalar_registers, spills, private_memory, local_memory } =
        kernel;
    let scalar =
        scalar_registers.map(|count| format!(" and {count} scalar ones")).unwrap_or_default();
    let message = format!(
        "`{name}`: {}{scalar}, {}, {private_memory} bytes of private memory, {local_memory} bytes of local memory, {lanes} lanes",
        counted(*registers as usize, "register"),
        counted(*spills as usize, "spill"),
    );
    let fields = json!({
        "kernel": name, "lanes": lanes, "registers": registers, "scalar_registers": scalar_registers,
        "spills": spills, "private_memory": private_memory, "local_memory": local_memory,
    });
    match format {
        Format::Text => clinic_report::printable(&message),
        Format::Json => output::note("kernel-resources", &message, fields),
    }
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

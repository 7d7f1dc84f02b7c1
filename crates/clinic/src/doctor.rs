//! `clinic doctor`

use std::io::stdout;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use clinic_doctor::machine::{self, Examination};
use clinic_project::Input;
use clinic_report::{Report, printable};
use clinic_syntax::{Disk, Workspace};

use crate::arguments::Format;
use crate::{FOUND, output};

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// A build log or a program's output to diagnose; `-` for standard input [default: examine this
    /// machine]
    log: Option<PathBuf>,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
}

pub(crate) fn doctor(arguments: &Doctor) -> anyhow::Result<ExitCode> {
    let reports = match &arguments.log {
        Some(path) => read(path)?,
        None => examine(arguments.format)?,
    };
    output::reports(stdout(), arguments.format, &reports)?;
    if reports.is_empty() {
        output::remark("OpenCL works here");
    }
    Ok(if reports.iter().any(Report::is_error) { FOUND.into() } else { ExitCode::SUCCESS })
}

fn read(path: &Path) -> anyhow::Result<Vec<Report>> {
    let log = Input::without_settings(path).read(&Workspace::new(Disk))?;
    let reports = clinic_doctor::log::causes(&log);
    let name = log.path().display();
    ensure!(
        !reports.is_empty(),
        "{name} holds no compiler's error and no OpenCL status; for a kernel's source, use `clinic check`"
    );
    Ok(reports)
}

fn examine(format: Format) -> anyhow::Result<Vec<Report>> {
    if let Some(lack) = clinic_os::LACK_OF_DEVICES {
        anyhow::bail!("{lack}, nor does `clinic doctor LOG`");
    }
    let Examination { summary, findings } = machine::examine();
    if format == Format::Text {
        output::write(
            stdout(),
            &summary.iter().map(|line| printable(line) + "\n").collect::<String>(),
        )?;
    }
    Ok(findings)
}

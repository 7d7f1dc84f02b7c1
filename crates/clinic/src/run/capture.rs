//! The launcher's part in `--capture`: prepares the folder, and prints the summary.

use std::fs::File;
use std::io::stderr;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use clinic_launch::capture::next_number;
use clinic_protocol::codes::NOT_CAPTURED;
use clinic_protocol::{Capture, Ledger};
use clinic_report::{Report, Severity, printable, units};
use serde_json::json;

use crate::arguments::Format;
use crate::output::{self, counted};

/// How many of the program's kernels are listed when none matches `--capture-kernel`.
const NAMED: usize = 40;

#[derive(Args, Default)]
#[group(id = "capturing")]
pub(super) struct Capturing {
    /// Write each kernel launch to this folder, as a launch file with its source and data
    #[arg(long, value_name = "DIR")]
    pub(super) capture: Option<PathBuf>,
    /// Capture only these kernels; `*` stands for any text
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "capture")]
    capture_kernel: Vec<String>,
    /// Capture only the first N launches of each kernel
    #[arg(long, value_name = "N", requires = "capture", value_parser = clap::value_parser!(u64).range(1..))]
    capture_count: Option<u64>,
    /// The most data to capture, such as 500K, 200M or 4G
    #[arg(long, value_name = "SIZE", requires = "capture", default_value = "1G", value_parser = units::parse_bytes)]
    capture_limit: u64,
}

impl Capturing {
    /// `None` without `--capture`. The ledger is kept in `private`.
    pub(super) fn prepare(&self, private: &Path) -> anyhow::Result<Option<Capture>> {
        let Some(folder) = &self.capture else { return Ok(None) };
        let ready = || {
            clinic_os::folders::make_missing_private(folder)?;
            tempfile::tempfile_in(folder)?;
            anyhow::Ok((next_number(folder)?, dunce::canonicalize(folder)?))
        };
        let (number, folder) =
            ready().with_context(|| format!("cannot capture into {}", folder.display()))?;
        let ledger = private.join("ledger");
        File::create(&ledger)?;
        Ledger::update(&ledger, |ledger| ledger.number = number)?;
        let (kernels, count) = (self.capture_kernel.clone(), self.capture_count);
        Ok(Some(Capture { folder, ledger, kernels, count, limit: self.capture_limit }))
    }

    pub(super) fn close(&self, capture: &Capture, format: Format) -> anyhow::Result<()> {
        let Ledger { bytes, launches, finished, kernels, missed, .. } =
            Ledger::update(&capture.ledger, |ledger| ledger.clone())?;
        if launches == 0 && missed.is_empty() && !kernels.is_empty() && !capture.kernels.is_empty()
        {
            let names: Vec<_> = kernels.keys().take(NAMED).map(String::as_str).collect();
            let rest = if kernels.len() > NAMED { ", ..." } else { "" };
            let message = format!("no kernel matches `{}`", capture.kernels.join(","));
            let report = Report::new(Severity::Warning, NOT_CAPTURED, message)
                .note(format!("the program launched {}{rest}", names.join(", ")));
            output::reports(stderr(), format, &[report])?;
        }
        let folder = self.capture.as_ref().unwrap_or(&capture.folder).display().to_string();
        let noun = if launches == 1 { "launch" } else { "launches" };
        let mut message =
            format!("captured {launches} {noun} in {folder} ({})", units::bytes(bytes));
        if finished < launches {
            message += &format!(
                "; {} without outputs (not seen to end, or too large)",
                launches - finished
            );
        }
        let lost = kernels.values().sum::<u64>().saturating_sub(launches);
        if lost > 0 {
            message += &format!("; {lost} more still waiting when the program ended");
        }
        if !missed.is_empty() {
            message += &format!("; launches of {} are missing", counted(missed.len(), "kernel"));
        }
        output::remark(&match format {
            Format::Text => printable(&format!("clinic: {message}")),
            Format::Json => output::note(
                "capture",
                &message,
                json!({
                    "folder": folder, "launches": launches, "unfinished": launches - finished,
                    "lost": lost, "bytes": bytes, "missed": Vec::from_iter(missed.keys()),
                }),
            ),
        });
        Ok(())
    }
}

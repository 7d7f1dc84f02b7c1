//! The command line of `clinic launch`.

use std::path::PathBuf;

use clap::Args;
use clinic_launch::Variant;

use super::Changes;
use crate::arguments::Format;
use crate::run::{Profiling, Sanitize};

#[derive(Args)]
pub(crate) struct Launch {
    /// Launch files, or folders of them such as `clinic run --capture` writes
    #[arg(required = true, value_name = "LAUNCH.toml|FOLDER")]
    pub(super) paths: Vec<PathBuf>,
    /// The device: an index from `clinic devices`, or part of its name [default: the best GPU, else a CPU]
    #[arg(long, value_name = "SEL")]
    pub(super) device: Option<String>,
    /// Build this source instead of the launch file's
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// Build with these options instead of the launch file's
    #[arg(long, value_name = "STRING", allow_hyphen_values = true)]
    options: Option<String>,
    /// Write each output buffer to this folder, as NAME.npy
    #[arg(long, value_name = "FOLDER")]
    pub(super) save: Option<PathBuf>,
    #[command(flatten)]
    pub(super) sanitize: Sanitize,
    #[command(flatten)]
    pub(super) profiling: Profiling,
    /// With --profile=lines, the vendor whose warp width and memory banks to model [default: nvidia]
    #[arg(long, value_name = "NAME", value_parser = ["amd", "intel", "nvidia"])]
    pub(super) target: Option<String>,
    /// The output format
    #[arg(long, default_value = "text")]
    pub(super) format: Format,
    #[command(flatten, next_help_heading = "Changes to the launch")]
    changes: Changes,
}

impl Launch {
    pub(super) fn variant(&self) -> Variant {
        self.changes.variant(self.source.clone(), self.options.clone())
    }
}

//! The command line of `clinic compare`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clinic_launch::Variant;

use super::durations::{duration, timeout};
use super::sameness::Sameness;
use crate::arguments::Format;
use crate::launch::Changes;

#[derive(Args)]
pub(crate) struct Compare {
    /// The first version, and the inputs of both
    #[arg(value_name = "LAUNCH.toml")]
    pub(super) file: PathBuf,
    /// The second version's source. Given two, they are those of both versions [default: the file's]
    #[arg(value_name = "OTHER.cl", num_args = 0..=2)]
    pub(super) sources: Vec<PathBuf>,
    /// Build the second version with these options in place of the file's. Given twice, both versions
    #[arg(long, value_name = "STRING", allow_hyphen_values = true)]
    pub(super) options: Vec<String>,
    /// An index from `clinic devices`, or part of a name. Given twice, one for each version
    /// [default: the best GPU, else a CPU]
    #[arg(long = "device", value_name = "SEL")]
    pub(super) devices: Vec<String>,
    /// How often to read each version's results, to see if it agrees with itself
    #[arg(long, value_name = "N", default_value = "5")]
    pub(super) runs: NonZeroUsize,
    /// How long to time for, unless the ratio is settled sooner; 0 compares only the results
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "3s")]
    pub(super) time: Duration,
    /// Give up on a run after this long
    #[arg(long, value_name = "TIME", value_parser = timeout, default_value = "60s")]
    pub(super) timeout: Duration,
    /// Write a page with the result, and the lines whose traffic changed
    #[arg(long, value_name = "FILE.html")]
    pub(super) report: Option<PathBuf>,
    /// The output format
    #[arg(long, default_value = "text")]
    pub(super) format: Format,
    #[command(flatten, next_help_heading = "Changes in the second version")]
    changes: Changes,
    #[command(flatten)]
    pub(super) sameness: Sameness,
}

impl Compare {
    pub(super) fn variants(&self) -> [Variant; 2] {
        let ([first_source, source], [first_options, options]) =
            (pair(&self.sources), pair(&self.options));
        let first = Variant { source: first_source, options: first_options, ..Variant::default() };
        [first, self.changes.variant(source, options)]
    }
}

/// What is given once is for the second version.
fn pair<T: Clone>(given: &[T]) -> [Option<T>; 2] {
    [given.iter().rev().nth(1).cloned(), given.last().cloned()]
}

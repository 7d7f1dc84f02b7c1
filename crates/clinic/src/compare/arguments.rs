//! The command line of `clinic compare`, and the part that `clinic tune` shares.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clinic_launch::{Tolerance, Variant};
use clinic_tune::{Criteria, Records};

use crate::arguments::Format;
use crate::launch::{define, local_sizes, sizes};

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
    /// In the second version, set one of the file's constants, or else define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// The second version's kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The second version's global size, such as 640,480
    #[arg(long, value_name = "SIZES")]
    global: Option<String>,
    /// The second version's size of a group, such as 16,8, or `auto`
    #[arg(long, value_name = "SIZES")]
    local: Option<String>,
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
    #[arg(long, default_value = "text")]
    pub(super) format: Format,
    #[command(flatten)]
    pub(super) sameness: Sameness,
}

#[derive(Args)]
#[command(next_help_heading = "What counts as the same result")]
pub(crate) struct Sameness {
    /// Floats may differ by X, plus X times their value
    #[arg(long, value_name = "X", value_parser = amount)]
    tolerance: Option<f64>,
    /// Floats may differ by X
    #[arg(long, value_name = "X", value_parser = amount)]
    absolute: Option<f64>,
    /// Floats may differ by X times their value
    #[arg(long, value_name = "X", value_parser = amount)]
    relative: Option<f64>,
    /// Floats may be N representable values apart
    #[arg(long, value_name = "N")]
    ulps: Option<u64>,
    /// Every bit must be equal, even in zeros' signs and in NaNs
    #[arg(long, conflicts_with_all = ["tolerance", "absolute", "relative", "ulps"])]
    bitwise: bool,
    /// Leave these buffers out
    #[arg(long, value_name = "BUFFER,...", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Accept the elements of these buffers, or of all, in any order
    #[arg(long, value_name = "BUFFER,...", value_delimiter = ',', num_args = 0.., require_equals = true)]
    ignore_order: Option<Vec<String>>,
    /// In that, keep each N elements together
    #[arg(long, value_name = "N", requires = "ignore_order")]
    record: Option<NonZeroUsize>,
    /// In that, let a record move only within its block of N elements
    #[arg(long, value_name = "N", requires = "ignore_order")]
    within: Option<NonZeroUsize>,
}

impl Compare {
    pub(super) fn variants(&self) -> [Variant; 2] {
        let ([first_source, source], [first_options, options]) =
            (pair(&self.sources), pair(&self.options));
        let second = Variant {
            source,
            options,
            defines: self.defines.iter().map(|text| define(text)).collect(),
            kernel: self.kernel.clone(),
            global: self.global.as_deref().map(sizes),
            local: self.local.as_deref().map(local_sizes),
            ..Variant::default()
        };
        [Variant { source: first_source, options: first_options, ..Variant::default() }, second]
    }
}

/// What is given once is for the second version.
fn pair<T: Clone>(given: &[T]) -> [Option<T>; 2] {
    [given.iter().rev().nth(1).cloned(), given.last().cloned()]
}

impl Sameness {
    pub(crate) fn criteria(&self) -> Criteria {
        let [absolute, relative] = [self.absolute, self.relative].map(|own| own.or(self.tolerance));
        let tolerance =
            (absolute.or(relative).is_some() || self.ulps.is_some()).then(|| Tolerance {
                absolute: absolute.unwrap_or(0.0),
                relative: relative.unwrap_or(0.0),
                ulps: self.ulps.unwrap_or(0),
                ..Tolerance::EXACT
            });
        let records = Records { record: self.record, within: self.within };
        Criteria {
            ignore: self.ignore.clone(),
            ignore_order: self
                .ignore_order
                .iter()
                .flatten()
                .map(|name| (name.clone(), records))
                .collect(),
            ignore_every_order: self
                .ignore_order
                .as_ref()
                .is_some_and(Vec::is_empty)
                .then_some(records),
            tolerance,
            is_bitwise: self.bitwise,
        }
    }
}

fn amount(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|amount| *amount >= 0.0)
        .ok_or("expected a number from 0 on, such as 1e-4")
}

/// Seconds, unless a unit follows.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("ms", 1e-3), ("s", 1.0), ("min", 60.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let read = |(name, seconds): (&str, f64)| {
        Some(text.strip_suffix(name)?.trim().parse::<f64>().ok()? * seconds)
    };
    let duration =
        units.into_iter().find_map(read).and_then(|it| Duration::try_from_secs_f64(it).ok());
    duration.ok_or("expected a time, such as 500ms, 30s, 5m or 1h")
}

pub(crate) fn timeout(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|timeout| !timeout.is_zero()).ok_or("no run ends in no time")
}

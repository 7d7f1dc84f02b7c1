//! The command line of `clinic tune`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clinic_project::split_list;
use clinic_tune::Axis;
use clinic_tune::tune::Settings;

use crate::arguments::Format;
use crate::compare::durations::{duration, timeout};
use crate::compare::sameness::Sameness;

const USUAL_BUDGET: Duration = Duration::from_secs(60);

#[derive(Args)]
pub(crate) struct Tune {
    /// The launch file. Its [tune] table lists the values to try; without one, the work-group size is tuned
    #[arg(value_name = "LAUNCH.toml", required_unless_present = "list")]
    pub(super) file: Option<PathBuf>,
    /// Try these values of a macro, a constant, `options`, `local_x`, `local_y` or `local_z`
    #[arg(long = "vary", value_name = "NAME=A,B,...", value_parser = axis)]
    axes: Vec<Axis>,
    /// Try only the candidates for which this expression holds
    #[arg(long = "constraint", value_name = "EXPRESSION", allow_hyphen_values = true)]
    constraints: Vec<String>,
    /// Stop after this long [default: 60s, or none with --evaluations or --exhaustive]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    budget: Option<Duration>,
    /// Stop when this many candidates have been tried, counting those in the journal
    #[arg(long, value_name = "N")]
    evaluations: Option<NonZeroUsize>,
    /// Try every candidate, in a random order
    #[arg(long)]
    exhaustive: bool,
    /// Write a report with plots, as one HTML file
    #[arg(long, visible_alias = "html", value_name = "FILE")]
    pub(super) report: Option<PathBuf>,
    /// Write each candidate's time, as comma-separated values
    #[arg(long, value_name = "FILE")]
    pub(super) csv: Option<PathBuf>,
    /// The device: an index from `clinic devices`, or part of its name [default: the best GPU, else a CPU]
    #[arg(long, value_name = "SEL")]
    pub(super) device: Option<String>,
    /// How many candidates to build at once [default: one for each core, up to 16]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Reject a candidate whose run takes this long [default: 10s, or 20 times the untuned time]
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    timeout: Option<Duration>,
    /// The file that records each evaluation, so that a search can resume [default: under
    /// ~/.local/state/clinic]
    #[arg(long, value_name = "FILE")]
    pub(super) journal: Option<PathBuf>,
    /// Discard the journal, and start the search again
    #[arg(long)]
    fresh: bool,
    /// The seed for the search's random choices
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Do not store the result, which `clinic-kernels` and --list would read
    #[arg(long)]
    pub(super) no_store: bool,
    /// Show no progress
    #[arg(short, long)]
    pub(super) quiet: bool,
    /// Print the stored results, and tune nothing
    #[arg(long, conflicts_with = "file")]
    list: bool,
    /// The output format
    #[arg(long, default_value = "text")]
    pub(super) format: Format,
    #[command(flatten)]
    sameness: Sameness,
}

impl Tune {
    pub(super) fn settings(&self, journal: PathBuf) -> Settings {
        let has_other_end = self.exhaustive || self.evaluations.is_some();
        Settings {
            axes: self.axes.clone(),
            constraints: self.constraints.clone(),
            criteria: self.sameness.criteria(),
            budget: self.budget.or((!has_other_end).then_some(USUAL_BUDGET)),
            evaluations: self.evaluations.map(usize::from),
            is_exhaustive: self.exhaustive,
            seed: self.seed,
            jobs: self.jobs.map(usize::from),
            timeout: self.timeout,
            journal,
            is_fresh: self.fresh,
        }
    }
}

fn axis(text: &str) -> Result<Axis, &'static str> {
    let (name, values) =
        text.split_once('=').ok_or("expected a name and values, such as TILE=8,16,32")?;
    Ok(Axis::new(name.trim(), split_list(values)))
}

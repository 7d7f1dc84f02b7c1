//! How often `clinic compare` calls a version faster or slower.

use anyhow::Context;
use serde_json::Value;

use super::median;
use crate::tools::{clinic, output};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long, default_value = "100")]
    trials: usize,
    /// For `clinic compare`, after `--`
    #[arg(last = true, required = true)]
    arguments: Vec<String>,
}

pub(super) fn count(Arguments { trials, arguments }: &Arguments) -> anyhow::Result<()> {
    let trial = |_| {
        let printed = output(clinic()?.args(["compare", "--format=json"]).args(arguments))?;
        let mut objects =
            printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        objects.find(|object| object["code"] == "timing").context("nothing was timed")
    };
    let timings = (0..*trials).map(trial).collect::<anyhow::Result<Vec<_>>>()?;
    for speed in ["faster", "slower", "noise"] {
        let count = timings.iter().filter(|timing| timing["speed"] == speed).count();
        println!("{speed:<8} {count} of {trials}");
    }
    for field in ["baseline_seconds", "ratio", "rounds"] {
        println!("median {field}: {}", median(timings.iter().filter_map(|it| it[field].as_f64())));
    }
    Ok(())
}

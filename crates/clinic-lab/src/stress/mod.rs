//! Many threads at once under the sanitizer, beside the same program without Clinic.

mod threads;

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, ensure};

use self::threads::Tally;
use crate::tools;

/// The growth of the heap that is allowed, for pooled logs and shadow memory, and tables that have
/// not shrunk.
const SLACK: f64 = (2 << 20) as f64;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long, default_value = "")]
    device: String,
    /// For each of the two runs
    #[arg(long, default_value = "60")]
    seconds: u64,
    /// What the sanitizer looks for
    #[arg(long, default_value = "all")]
    sanitize: String,
    /// Be the application; `true` under Clinic
    #[arg(long, hide = true)]
    inside: Option<bool>,
}

pub(crate) fn compare(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { device, seconds, sanitize, inside } = arguments;
    if let Some(has_repairs) = *inside {
        let device = tools::device(device)?.handle;
        return Ok(threads::run(device, Duration::from_secs(*seconds), has_repairs)?);
    }
    let run = |name: &str, command: &mut Command, inside: &str| {
        let flags =
            ["stress", "--device", device, "--seconds", &seconds.to_string(), "--inside", inside];
        let output = command.args(flags).output()?;
        let [printed, told] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        // The alarm ends a deadlock. Status 1 is for the planted fault.
        let tally =
            Tally::read(&printed)
                .filter(|_| matches!(output.status.code(), Some(0 | 1)))
                .with_context(|| format!("the run {name} ended with {}:\n{told}", output.status))?;
        let Tally { launches, builds, growth, .. } = tally;
        println!(
            "{name}: {builds} builds and {launches} launches; the heap grew by {} KiB",
            growth >> 10
        );
        anyhow::Ok((tally, tools::reports(&told)))
    };
    let own = std::env::current_exe()?;
    let (bare, _) = run("without Clinic", &mut Command::new(&own), "false")?;
    let mut clinic = tools::clinic()?;
    clinic.args(["run", "--format=json", &format!("--sanitize={sanitize}"), "--"]).arg(own);
    let (checked, reports) = run("under the sanitizer", &mut clinic, "true")?;

    let is_expected = |code: &str| ["out-of-bounds", "amd-media-ops", "summary"].contains(&code);
    if let Some(other) = reports.iter().find(|it| !it["code"].as_str().is_some_and(is_expected)) {
        anyhow::bail!("there was another report: {other}");
    }
    let (counted, made) =
        (reports.iter().filter_map(|it| it["count"].as_u64()).sum::<u64>(), checked.all_launches);
    ensure!(counted == made, "{made} launches had a fault each, but {counted} were counted");
    ensure!(
        checked.growth as f64 <= bare.growth.max(0) as f64 + SLACK,
        "the heap grew by more under the sanitizer"
    );
    println!("each of the {made} launches was right, and its fault was counted");
    Ok(())
}

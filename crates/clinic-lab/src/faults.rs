//! The planted faults of the sanitizer's tests, with Oclgrind as a second opinion.

#[path = "../../clinic/tests/sanitize/cases.rs"]
mod cases;

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::ensure;

use crate::tools;

const FILES: [(&str, &str); 9] = [
    ("bounds.cl", cases::BOUNDS),
    ("alignment.cl", cases::ALIGNMENT),
    ("races.cl", cases::RACES),
    ("barriers.cl", cases::BARRIERS),
    ("copies.cl", cases::COPIES),
    ("fences.cl", cases::FENCES),
    ("unwritten.cl", cases::UNWRITTEN),
    ("lanes.cl", cases::LANES),
    ("sound.cl", cases::SOUND),
];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long, default_value = "")]
    device: String,
    /// Leave Oclgrind out
    #[arg(long)]
    alone: bool,
    /// Be the application that launches this file's kernels
    #[arg(long, hide = true)]
    inside: Option<String>,
}

pub(crate) fn compare(arguments: &Arguments) -> anyhow::Result<()> {
    if let Some((_, source)) =
        FILES.iter().find(|(name, _)| Some(*name) == arguments.inside.as_deref())
    {
        let device = tools::device(&arguments.device)?.handle;
        // Oclgrind knows only the bounds of a sub-buffer's parent, so it is given buffers.
        let has_sub_buffers = arguments.device != "Oclgrind";
        return Ok(cases::launch_all(
            &opencl3::context::Context::from_device(&device)?,
            source,
            has_sub_buffers,
        )?);
    }
    let mut mistakes = 0;
    for (name, source) in FILES {
        let told = |wrapper: &mut Command, device: &str| -> anyhow::Result<_> {
            let inside = ["faults", "--inside", name, "--device", device];
            Ok(String::from_utf8_lossy(
                &wrapper.arg(std::env::current_exe()?).args(inside).output()?.stderr,
            )
            .into_owned())
        };
        let reports = tools::reports(&told(
            tools::clinic()?.args(["run", "--sanitize=all", "--format=json", "--"]),
            &arguments.device,
        )?);
        let found: BTreeSet<_> = reports
            .iter()
            .filter(|report| report["severity"] == "error")
            .filter_map(|report| {
                Some((report["line"].as_u64()?, report["code"].as_str()?.to_owned()))
            })
            .collect();
        let planted = cases::planted(source);
        let (hits, false_ones) = ((&found & &planted).len(), (&found - &planted).len());
        println!(
            "{name}: {} planted; Clinic finds {hits}, and reports {false_ones} other lines",
            planted.len()
        );
        mistakes += planted.len() - hits + false_ones;
        if arguments.alone {
            continue;
        }
        let check = if source == cases::UNWRITTEN { "--uninitialized" } else { "--data-races" };
        let flags = [check, "--max-errors", "1000000", "--build-options", "-cl-opt-disable"];
        let lines = oclgrind_lines(&told(tools::oclgrind().args(flags), "Oclgrind")?);
        let planted: BTreeSet<_> = planted.into_iter().map(|(line, _)| line).collect();
        println!("  Oclgrind finds {}", (&lines & &planted).len());
        for &line in lines.symmetric_difference(&planted) {
            let text = source.lines().nth((line as usize).saturating_sub(1)).unwrap_or_default();
            let text = text.split("//~").next().unwrap_or_default().trim();
            println!("  {} {line}: {text}", if lines.contains(&line) { "adds" } else { "misses" });
        }
    }
    ensure!(mistakes == 0, "Clinic's reports are not the planted faults");
    Ok(())
}

/// The lines of the reports; of a race's two, the later.
fn oclgrind_lines(told: &str) -> BTreeSet<u64> {
    let lines: Vec<_> = told.lines().collect();
    let number =
        |line: &&str| line.trim().strip_prefix("At line ")?.split(' ').next()?.parse().ok();
    let reports = lines.chunk_by(|_, next| !next.starts_with(char::is_alphabetic));
    reports
        .flat_map(|report| {
            let numbers = report.iter().filter_map(number);
            if report[0].contains("data race") {
                Vec::from_iter(numbers.max())
            } else {
                numbers.collect()
            }
        })
        .collect()
}

//! Real applications must give the same results with and without `clinic run`.

mod commands;
mod timing;

use std::fmt::Display;
use std::path::Path;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use anyhow::ensure;
use serde_json::Value;

use self::commands::DENOISER;
pub(crate) use self::commands::{Choice, ENVIRONMENT, Line, piglit_line};
use self::timing::Rounds;
use crate::tools;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Run them under the sanitizer, which looks for these kinds of fault
    #[arg(long, value_name = "KINDS", num_args = 0..=1, default_missing_value = "memory")]
    sanitize: Option<String>,
    /// Also time them with and without Clinic, for about this long in all; piglit is left out
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "450")]
    time: Option<u32>,
    #[command(flatten)]
    choice: Choice,
}

/// One command, without Clinic and with it.
struct Comparison {
    has_succeeded: bool,
    /// It has failed without Clinic, so a plain `clinic run` gave the reference.
    is_repaired: bool,
    is_different: bool,
    reports: Vec<Value>,
}

pub(crate) fn compare(arguments: &Arguments) -> anyhow::Result<()> {
    let flag = arguments.sanitize.as_ref().map(|kinds| format!("--sanitize={kinds}"));
    let end = arguments.time.map(|seconds| Instant::now() + Duration::from_secs(seconds.into()));
    let applications = match end {
        Some(_) => arguments.choice.applications()?,
        None => arguments.choice.applications_and_tests()?,
    };
    let mut differences = 0;
    for (done, (name, lines)) in applications.iter().enumerate() {
        let (start, left) = (Instant::now(), (applications.len() - done) as u32);
        // This also fills the driver's cache, so that no timed run compiles more than another.
        let (different, works_alone) = compare_one(name, lines, flag.as_deref())?;
        differences += different;
        if let Some(end) = end.filter(|_| works_alone) {
            let deadline = start + end.saturating_duration_since(start) / left;
            println!("  {}", Rounds::until(deadline, lines, flag.as_deref())?);
        }
    }
    ensure!(differences == 0, "some results differ");
    Ok(())
}

/// Returns how many of an application's commands differ, and whether it works without a repair.
fn compare_one(name: &str, lines: &[Line], flag: Option<&str>) -> anyhow::Result<(usize, bool)> {
    let (mut successes, mut different, mut explained, mut totals) = (0, 0, 0, [0; 3]);
    let mut works_alone = true;
    let comparisons =
        clinic_project::in_parallel(lines, None, || (), |(), line| both_ways(line, flag));
    for (line, comparison) in lines.iter().zip(comparisons) {
        let Comparison { has_succeeded, is_repaired, mut is_different, reports } = comparison?;
        let tell = |remark: &dyn Display| println!("  {:?}: {remark}", line.last());
        successes += usize::from(has_succeeded);
        works_alone &= !is_repaired;
        if is_repaired {
            tell(&"fails without Clinic, so a plain `clinic run` is the reference");
        }
        if is_different {
            tell(&"the output or the status differs");
        }
        // A result that depends on a bad access must change when that is dropped.
        if is_different && reports.iter().any(|report| report["code"] == "out-of-bounds") {
            (is_different, explained) = (false, explained + 1);
        }
        for report in reports {
            if report["code"] == "summary" {
                let counts = ["checked", "unchecked", "faults"]
                    .map(|name| report[name].as_u64().unwrap_or(0));
                totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            } else if report["severity"] != "error" || is_fault(&report) {
                // A failure is rightly explained, and a repair's note is listed for the reader to judge.
                tell(&report);
                is_different |= flag.is_none() && report["severity"] != "note";
            }
        }
        different += usize::from(is_different);
    }
    let runs = lines.len();
    println!("{name}: {runs} runs, of which {successes} succeed; {different} differ with Clinic");
    if let (Some(_), [checked, unchecked, faults]) = (flag, totals) {
        println!(
            "  {checked} kernels checked, {unchecked} unchecked; {faults} faults, which change {explained} further results"
        );
        ensure!(checked > 0, "the sanitizer does not reach {name}");
    }
    ensure!(successes > 0, "{name} does not work here");
    Ok((different, works_alone))
}

/// What the sanitizer has found in a kernel or in the host's calls.
fn is_fault(report: &Value) -> bool {
    let of_host = ["hazard", "access-flags", "use-after-release", "argument-type", "leak"];
    report.get("kernel").is_some() || of_host.iter().any(|code| report["code"] == *code)
}

fn bare(line: &Line) -> anyhow::Result<Output> {
    Ok(Command::new(&line[0]).args(&line[1..]).envs(ENVIRONMENT).output()?)
}

fn under_clinic(line: &Line, flag: Option<&str>) -> anyhow::Result<Output> {
    let mut clinic = tools::clinic()?;
    clinic.args(["run", "--format", "json"]).args(flag).arg("--");
    Ok(clinic.args(line).envs(ENVIRONMENT).output()?)
}

/// The result that Clinic's tools must leave alone, and whether it took a repair.
pub(crate) fn reference(line: &Line) -> anyhow::Result<(Output, bool)> {
    let bare = bare(line)?;
    let needs_repair =
        !bare.status.success() && line.iter().any(|it| Path::new(it).ends_with(DENOISER));
    Ok((if needs_repair { under_clinic(line, None)? } else { bare }, needs_repair))
}

fn both_ways(line: &Line, flag: Option<&str>) -> anyhow::Result<Comparison> {
    let ((reference, is_repaired), under) = (reference(line)?, under_clinic(line, flag)?);
    let reports = tools::reports(&String::from_utf8_lossy(&under.stderr));
    let has_faults =
        reports.iter().any(|it| it["code"] == "summary" && it["faults"].as_u64() > Some(0));
    let is_unsure = |code: &_| code == "lost-log" || code == "nothing-checked";
    let is_unsure = reports.iter().filter_map(|report| report["code"].as_str()).any(is_unsure);
    let verdict = if has_faults { 1 } else { 2 * i32::from(is_unsure) };
    let status = reference.status.code().map(|code| if code == 0 { verdict } else { code });
    let is_different = (status, &reference.stdout) != (under.status.code(), &under.stdout);
    Ok(Comparison { has_succeeded: reference.status.success(), is_repaired, is_different, reports })
}

//! Launches captured from real applications must replay to the same outputs, and capturing and
//! profiling must leave the applications' own results alone.

use anyhow::ensure;
use serde_json::Value;

use crate::applications::{Choice, ENVIRONMENT, Line, reference};
use crate::tools;

/// Of each kernel in each run. The denoisers launch one thousands of times.
const LAUNCHES: &str = "40";

#[derive(Default)]
struct Tally {
    launches: usize,
    outputs: usize,
    identical: usize,
    /// A changed result, a launch that was missed or did not replay, or an output that differs.
    problems: Vec<String>,
}

pub(crate) fn compare(choice: &Choice) -> anyhow::Result<()> {
    let mut problems = 0;
    for (name, lines) in choice.applications_and_tests()? {
        let mut whole = Tally::default();
        for (line, tally) in lines.iter().zip(clinic_project::in_parallel(
            &lines,
            None,
            || (),
            |(), line| replay(line),
        )) {
            let tally = tally?;
            tally.problems.iter().for_each(|problem| println!("  {:?}: {problem}", line.last()));
            problems += tally.problems.len();
            whole.launches += tally.launches;
            whole.outputs += tally.outputs;
            whole.identical += tally.identical;
        }
        let Tally { launches, outputs, identical, .. } = whole;
        println!(
            "{name}: {launches} launches replayed; {identical} of {outputs} outputs are identical"
        );
        ensure!(launches > 0, "{name} does not work here");
    }
    ensure!(problems == 0, "some launches do not replay");
    Ok(())
}

fn replay(line: &Line) -> anyhow::Result<Tally> {
    let (place, mut tally) = (tempfile::tempdir()?, Tally::default());
    let [written, moved] = ["written", "moved"].map(|name| place.path().join(name));
    let (bare, _) = reference(line)?;
    let mut clinic = tools::clinic()?;
    clinic.args(["run", "--format", "json", "--profile", "--capture-count", LAUNCHES, "--capture"]);
    let under = clinic.arg(&written).arg("--").args(line).envs(ENVIRONMENT).output()?;
    if (bare.status, &bare.stdout) != (under.status, &under.stdout) {
        tally.problems.push("the output or the status differs".to_owned());
    }
    let mut reports = tools::reports(&String::from_utf8_lossy(&under.stderr));
    reports.retain(|report| {
        ["capture", "not-captured", "internal-error"].iter().any(|it| report["code"] == *it)
    });
    if reports.iter().any(|report| report["launches"].as_u64() > Some(0)) {
        std::fs::rename(&written, &moved)?;
        let mut clinic = tools::clinic()?;
        let replayed =
            clinic.args(["launch", "--device", "0", "--format", "json"]).arg(&moved).output()?;
        reports.extend(tools::reports(&String::from_utf8_lossy(&replayed.stdout)));
        tally.problems.extend(
            (!replayed.status.success())
                .then(|| format!("the replay ends with {}", replayed.status)),
        );
    }
    let count =
        |key: &str, value: &str| reports.iter().filter(|report| report[key] == value).count();
    (tally.launches, tally.outputs) = (count("code", "launch"), count("code", "output"));
    tally.identical = count("verdict", "identical");
    let is_problem = |report: &&Value| report["severity"] != "note";
    tally.problems.extend(
        reports
            .iter()
            .filter(is_problem)
            .map(|it| format!("{} {} {}", it["file"], it["message"], it["notes"])),
    );
    Ok(tally)
}

//! Every planted fault is found at its line, nothing else is, and the application survives.

use std::collections::BTreeSet;

use crate::cases::{self, ALIGNMENT, BARRIERS, BOUNDS, RACES, SOUND};
use crate::harness::Outcome;
use crate::host::Host;
use crate::sanitized::{ALL, MEMORY, run};

fn launch(flags: &[&str], source: &str) -> Outcome {
    run(flags, || cases::launch_all(&Host::new().context, source, true).unwrap())
}

fn results(outcome: &Outcome) -> Vec<&str> {
    outcome.stdout.lines().filter_map(|line| Some(line.split_once("kernel ")?.1)).collect()
}

#[track_caller]
fn finds_what_is_planted(flags: &[&str], source: &str) -> Outcome {
    let outcome = launch(flags, source);
    let reports = outcome.reports();
    let found: BTreeSet<_> = reports
        .iter()
        .filter(|report| report["code"] != "summary")
        .map(|report| {
            (report["line"].as_u64().unwrap_or(0), report["code"].as_str().unwrap().to_owned())
        })
        .collect();
    let planted = cases::planted(source);
    let (missed, false_ones) = (&planted - &found, &found - &planted);
    assert!(planted == found, "missed {missed:?}; false {false_ones:?}\n{}", outcome.stderr);
    assert_eq!(outcome.status, Some((!planted.is_empty()).into()));
    outcome
}

/// The kernels of `files`, which come first, have changed nothing that they should not.
#[track_caller]
fn survives(outcome: &Outcome, files: &[&str]) {
    let results = &results(outcome)[..files.concat().matches("kernel void ").count()];
    assert!(results.iter().all(|line| line.contains(" clean ")), "{results:#?}");
}

// Files are joined because a driver's first build in a process takes longest.

#[test]
fn accesses_out_of_bounds_and_misaligned() {
    survives(&finds_what_is_planted(MEMORY, &[BOUNDS, ALIGNMENT].concat()), &[BOUNDS, ALIGNMENT]);
}

#[test]
fn races_and_divergent_barriers() {
    survives(&finds_what_is_planted(ALL, &[BARRIERS, RACES].concat()), &[BARRIERS]);
}

#[test]
fn sound_kernels_are_left_in_peace() {
    let bare = launch(&[], SOUND);
    assert_eq!(results(&finds_what_is_planted(ALL, SOUND)), results(&bare));
}

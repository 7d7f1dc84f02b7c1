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

#[track_caller]
fn survives(outcome: &Outcome) {
    let results = results(outcome);
    assert!(
        !results.is_empty() && results.iter().all(|line| line.contains(" clean ")),
        "{results:#?}"
    );
}

#[test]
fn accesses_out_of_bounds() {
    survives(&finds_what_is_planted(MEMORY, BOUNDS));
}

#[test]
fn misaligned_accesses() {
    survives(&finds_what_is_planted(MEMORY, ALIGNMENT));
}

#[test]
fn the_oldest_language_is_checked_too() {
    let source =
        "kernel void k(global uint *out) { out[get_global_id(0) / 2 + 5] = get_global_id(0); }";
    run(ALL, || _ = Host::new().results(source, "-cl-std=CL1.1")).assert_summary([2, 1, 0]);
}

#[test]
fn races() {
    finds_what_is_planted(ALL, RACES);
}

#[test]
fn divergent_barriers() {
    survives(&finds_what_is_planted(ALL, BARRIERS));
}

#[test]
fn sound_kernels_are_left_in_peace() {
    let bare = launch(&[], SOUND);
    assert_eq!(results(&finds_what_is_planted(ALL, SOUND)), results(&bare));
}

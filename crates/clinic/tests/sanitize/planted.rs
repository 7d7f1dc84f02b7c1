//! Every planted fault is found at its line, nothing else is, and the application survives.

use std::collections::BTreeSet;

use crate::cases::{self, ALIGNMENT, BARRIERS, BOUNDS, LANES, RACES, SOUND, UNWRITTEN};
use crate::harness::Outcome;
use crate::host::Host;
use crate::sanitized::{ALL, BARE, MEMORY, attempt, run};

fn launch(flags: &[&str], source: &str) -> Outcome {
    run(flags, || cases::launch_all(&Host::new().context, source, true).unwrap())
}

fn results(outcome: &Outcome) -> Vec<&str> {
    outcome.stdout.lines().filter_map(|line| Some(line.split_once("kernel ")?.1)).collect()
}

#[track_caller]
fn finds_what_is_planted(flags: &[&str], source: &str) -> Outcome {
    has_what_is_planted(launch(flags, source), source)
}

#[track_caller]
fn has_what_is_planted(outcome: Outcome, source: &str) -> Outcome {
    let reports = outcome.reports();
    let found: BTreeSet<_> = reports
        .iter()
        .filter(|report| report["code"] != "summary" && report["code"] != "new-buffer")
        // A missing barrier is repaired too, and on a GPU a part of it may lie inside a warp.
        .filter(|report| report["code"] != "lock-step" || source == SOUND)
        .map(|report| {
            (report["line"].as_u64().unwrap_or(0), report["code"].as_str().unwrap().to_owned())
        })
        .collect();
    for fault in reports.iter().filter(|report| report["severity"] == "error") {
        let line = source.lines().nth(fault["line"].as_u64().unwrap() as usize - 1);
        assert_eq!(fault["text"].as_str(), line, "a report quotes the line as it was written");
    }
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

/// Also shows that the kernels whose names begin with `sound` give what they give without Clinic.
/// They come first, and the others are not run that way.
#[track_caller]
pub(crate) fn tells_faulty_from_sound(flags: &[&str], source: &str, options: &str) -> Outcome {
    let is_faulty = |&(at, start): &(usize, &str)| !source[at + start.len()..].starts_with("sound");
    let first = source.match_indices("kernel void ").find(is_faulty).unwrap().0;
    let sound = &source[..source[..first].rfind('\n').unwrap()];
    let launch = || {
        let text = if std::env::var_os(BARE).is_some() { sound } else { source };
        cases::launch_with(&Host::new().context, text, options, true).unwrap()
    };
    let (bare, outcome) = (run(&[], launch), has_what_is_planted(run(flags, launch), source));
    let expected = results(&bare);
    assert!(!expected.is_empty());
    assert_eq!(results(&outcome)[..expected.len()], expected);
    outcome
}

// Files are joined because a driver's first build in a process takes longest.

#[test]
fn accesses_out_of_bounds_and_misaligned() {
    let files = [BOUNDS, ALIGNMENT, LANES];
    survives(&finds_what_is_planted(MEMORY, &files.concat()), &files);
}

#[test]
fn accesses_through_pointers_at_program_scope() {
    let source = include_str!("cases/statics.cl");
    let launch = || cases::launch_all(&Host::new().context, source, true).unwrap();
    // Rusticl 22.3 aborts on any such pointer, with or without the checks.
    let outcome = attempt(MEMORY, launch);
    if Host::new().device.vendor().unwrap().contains("Mesa") && outcome.status.is_none() {
        assert_eq!(attempt(&[], launch).status, None);
        return assert_eq!(outcome.with_code("nothing-checked").len(), 1);
    }
    survives(&has_what_is_planted(outcome, source), &[source]);
}

#[test]
fn races_and_divergent_barriers() {
    let flags = [ALL, &["--suppress=unchecked@calling"]].concat();
    let outcome = finds_what_is_planted(&flags, &[BARRIERS, RACES].concat());
    survives(&outcome, &[BARRIERS]);
    let mut races = outcome.with_code("race").into_iter();
    let alike = races.find(|race| race["kernel"] == "with_values_that_are_much_alike").unwrap();
    assert_eq!(alike["count"], 2048, "no two of the values may pass as equal");
}

#[test]
fn uses_of_unwritten_memory() {
    finds_what_is_planted(ALL, UNWRITTEN);
}

#[test]
fn block_reads_and_writes() {
    let (source, host) = (include_str!("cases/blocks.cl"), Host::new());
    // Elsewhere they are supplied, as functions with ordinary accesses.
    match host.has("cl_intel_subgroups") && host.is_intels_cpu_runtime() {
        true => _ = tells_faulty_from_sound(ALL, source, ""),
        false => assert!(!host.is_intels_cpu_runtime()),
    }
}

#[test]
fn attributes_hide_no_fault() {
    let source = include_str!("cases/attributes.cl");
    survives(&finds_what_is_planted(ALL, source), &[source]);
}

#[test]
fn sound_kernels_are_left_in_peace() {
    let bare = launch(&[], SOUND);
    assert_eq!(results(&finds_what_is_planted(ALL, SOUND)), results(&bare));
}

//! `clinic compare`

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Outcome, assert_has, clinic, folder};
use crate::host::device_choice;
use crate::launch::{clock, objects};

const LAUNCH: &str = r#"version = 1
source = "k.cl"
global = 8
local = 1
[constants]
WAY = 0
WORK = 0
[arguments]
in = { count = 8, start = 100 }
pairs = { count = 8 }
reals = { count = 8 }
way = "WAY"
work = "WORK"
"#;

/// A folder with `k.cl`, and `k.toml`, which ends in `more`.
pub(crate) fn versions(more: &str) -> TempDir {
    folder(&[("k.cl", include_str!("versions.cl")), ("k.toml", &format!("{LAUNCH}{more}"))])
}

fn compare(place: &TempDir, arguments: &str) -> Outcome {
    let device = device_choice();
    let common = ["compare", "k.toml", "--device", &device, "--format=json", "--runs=2"];
    clinic(&[&common, &*Vec::from_iter(arguments.split(' '))].concat()).in_folder(place).outcome()
}

/// The one finding with this code, of a command that ended with this status.
#[track_caller]
pub(crate) fn only(outcome: &Outcome, status: i32, code: &str) -> Value {
    let mut found = objects(&outcome.stdout, code);
    assert_eq!((outcome.status, found.len()), (Some(status), 1), "{outcome:#?}");
    found.remove(0)
}

#[test]
fn floats_are_held_to_the_tolerance() {
    let place = versions("");
    let results = |arguments| compare(&place, &format!("--time=0 {arguments}"));
    let close = results("-DWAY=1");
    assert_eq!(close.status, Some(0), "{close:#?}");
    assert_has(&close.stdout, "`reals` is equal within the tolerance; at worst reals[7]");

    let found = only(&results("-DWAY=1 --ulps=5"), 1, "results-differ");
    assert_eq!([&found["count"], &found["first"]["index"], &found["worst"]["index"]], [2, 6, 7]);
    let found = only(&results("-DWAY=3 --tolerance=1e30"), 1, "results-differ");
    assert_eq!(found["notes"][0], "first: reals[3] is NaN, not 3.0");

    assert_has(&results("-DWAY=4 --ulps=0").stdout, "but for the bits of zeros");
    let found = only(&results("-DWAY=4 --bitwise"), 1, "results-differ");
    assert_eq!(
        found["first"],
        json!({ "index": 0, "member": "", "found": 1_u32 << 31, "expected": 0 })
    );
}

#[test]
fn order_is_ignored_only_as_far_as_asked() {
    let place = versions("");
    let results = |arguments| compare(&place, &format!("--time=0 -DWAY=2 {arguments}"));
    assert_eq!(only(&results("--tolerance=9"), 1, "results-differ")["is_reordered"], true);
    assert_eq!(results("--ignore-order=pairs --within=2").status, Some(0));
    assert_eq!(only(&results("--ignore-order --record=2"), 1, "results-differ")["buffer"], "pairs");
    assert_has(&results("--ignore-order --record=3").stderr, "records of 3 do not fill 8 elements");
    assert_has(&results("--ignore-order pairs").stderr, "write --ignore-order=pairs");
    assert_has(&results("--ignore=pears").stderr, "the outputs are: pairs, reals");
}

#[test]
fn more_work_is_slower() {
    let timing = only(&compare(&versions(""), "-DWORK=300000 --time=100ms"), 0, "timing");
    assert_eq!([&timing["speed"], &timing["clock"]], [&json!("slower"), &json!(clock())]);
    assert!(timing["interval"][0].as_f64() <= timing["ratio"].as_f64());
}

#[test]
fn a_version_that_fails_is_named() {
    let place = versions("");
    for (arguments, status, message) in [
        ("-DWAY=5", 1, "B crashed"),
        ("--options=-DBROKEN --options=", 2, "A did not build"),
        ("--local=3", 2, "B did not launch"),
    ] {
        assert_eq!(only(&compare(&place, arguments), status, "version-failed")["message"], message);
    }
}

#[test]
fn a_crash_is_not_blamed_on_what_the_compiler_said() {
    let place = versions("");
    // A driver's cache would keep the compiler quiet.
    let warned = format!("#warning {:?}\n{}", place.path(), include_str!("versions.cl"));
    std::fs::write(place.path().join("k.cl"), warned).unwrap();
    let crash = only(&compare(&place, "-DWAY=5"), 1, "version-failed");
    assert!(!crash["notes"].to_string().contains("warning"), "{crash}");
}

#[test]
fn values_that_a_race_decides_are_a_disagreement_with_itself() {
    let source = "kernel void k(global uint *out, global uint *count) {
        out[get_global_id(0)] = atomic_inc(count) * get_global_id(0);
    }";
    let launch = "version = 1\nsource = \"k.cl\"\nglobal = 4194304\nlocal = 64\n[arguments]
        out = { count = 4194304 }\ncount = { count = 1 }";
    let (place, device) = (folder(&[("k.cl", source), ("k.toml", launch)]), device_choice());
    let arguments = ["compare", "k.toml", "--device", &device, "--format=json", "--time=0"];
    let outcome = clinic(&arguments).env("POCL_MAX_PTHREAD_COUNT", "8").in_folder(&place).outcome();
    let found = &objects(&outcome.stdout, "unstable-result")[0];
    assert_eq!((outcome.status, &found["buffer"]), (Some(1), &json!("out")));
    assert_has(found["help"].as_str().unwrap(), "looks for a race");
}

//! `clinic launch`. What is wrong with a file itself is tested in `clinic-launch`.

use std::path::{Path, PathBuf};

use clinic_runtime::{Clock, Context};
use serde_json::{Value, json};

use crate::harness::{Outcome, assert_has, clinic, folder, headlines};
use crate::host::device_choice;

const KERNELS: &str = r#"#include "twice.h"
kernel void scale(global const float *in, global float *out, long step) {
    out[get_global_id(0) * step] = twice(in[get_global_id(0)]);
}"#;
const TWICE: &str = "#define twice(x) (2 * (x))";
const SCALE: &str = r#"version = 1
source = "k.cl"
global = 4
[constants]
STEP = 1
[arguments]
in = [1, 2, 3, 4]
step = "STEP"
out = { count = 4, expect = [2, 4, 6, 8], save = "results/out.raw" }
"#;

pub(crate) fn launch(place: &impl AsRef<Path>, arguments: &[&str]) -> Outcome {
    clinic(&[&["launch", "--device", &device_choice()], arguments].concat())
        .in_folder(place)
        .outcome()
}

/// The tests' device, in this process.
pub(crate) fn context() -> Context {
    std::sync::LazyLock::force(&crate::harness::DRIVERS);
    Context::open(Some(&device_choice())).unwrap()
}

/// Of the tests' drivers, only Rusticl has no timestamps.
pub(crate) fn clock() -> Clock {
    if context().device().platform == "rusticl" { Clock::Host } else { Clock::Device }
}

/// The objects with this code in what `--format json` printed.
pub(crate) fn objects(printed: &str, code: &str) -> Vec<Value> {
    let lines = printed.lines().filter(|line| line.starts_with('{'));
    lines
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|it| it["code"] == code)
        .collect()
}

pub(crate) fn stored() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/stored")
}

fn scale(file: &str) -> tempfile::TempDir {
    folder(&[("a b/k.cl", KERNELS), ("a b/twice.h", TWICE), ("a b/scale.toml", file)])
}

#[test]
fn a_file_of_version_1_with_every_kind_of_argument_gives_what_it_expects() {
    let outcome = launch(&stored(), &["launch-1/all.toml", "--format", "json"]);
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
    let outputs = objects(&outcome.stdout, "output");
    let verdicts: Vec<_> = outputs.iter().map(|it| (&it["name"], &it["verdict"])).collect();
    let expected = json!([
        ["whole", "identical"],
        ["real", "within tolerance"],
        ["data", "identical"],
        ["sum", "identical"],
        ["sum-5", "identical"],
        ["out", "identical"],
    ]);
    assert_eq!(json!(verdicts), expected);
    for launch in objects(&outcome.stdout, "launch") {
        assert_eq!(launch["clock"], json!(clock()));
        assert!(launch["seconds"].as_f64() > Some(1e-8), "{launch}");
    }
}

#[test]
fn a_difference_is_located_and_the_result_is_saved() {
    let file = format!("\u{feff}{}", SCALE.replace("4, 6, 8", "5, 6, 80").replace('\n', "\r\n"));
    let place = scale(&file);
    let outcome = launch(&place, &["a b/scale.toml"]);
    assert_eq!(outcome.status, Some(1), "{outcome:?}");
    for part in
        ["in 2 of its 4", "scale.toml:9:29", "out[1] is 4.0, not 5.0", "out[3] is 8.0, not 80.0"]
    {
        assert_has(&outcome.stdout, part);
    }
    let saved = std::fs::read(place.path().join("a b/results/out.raw")).unwrap();
    assert_eq!(saved, [2f32, 4., 6., 8.].map(f32::to_le_bytes).concat());
}

#[test]
fn no_result_replaces_a_file_that_the_launch_reads() {
    let place = scale(&SCALE.replace("results/out.raw", "../a b/twice.h"));
    assert_has(&launch(&place, &["a b/scale.toml"]).stderr, "would overwrite the kernel's source");

    let (path, expected) = (place.path().join("a b/scale.toml"), place.path().join("a b/out.npy"));
    std::fs::copy(stored().join("launch-1/plane.npy"), &expected).unwrap();
    let before = std::fs::read(&expected).unwrap();
    for (key, used) in
        [("expect", "what `out` is expected to hold"), ("file", "the input of `out`")]
    {
        let file = SCALE.replace("count = 4, expect = [2, 4, 6, 8]", &format!("{key} = 'out.npy'"));
        std::fs::write(&path, file).unwrap();
        let outcome = launch(&place, &["a b/scale.toml", "--global=1", "--save=./a b"]);
        assert_eq!(outcome.status, Some(2), "{outcome:?}");
        assert_has(&outcome.stderr, used);
        assert_eq!(std::fs::read(&expected).unwrap(), before);
    }
}

#[test]
fn a_header_beside_the_source_comes_before_one_in_the_working_folder() {
    let thrice = TWICE.replace('2', "3");
    let place = folder(&[
        ("a/k.cl", KERNELS),
        ("a/twice.h", TWICE),
        ("a/scale.toml", SCALE),
        ("twice.h", &thrice),
    ]);
    assert_eq!(launch(&place, &["a/scale.toml"]).status, Some(0));
}

#[test]
fn the_sanitizer_names_the_source_and_its_line() {
    let outcome =
        launch(&scale(SCALE), &["a b/scale.toml", "-DSTEP=2", "--sanitize", "--format", "json"]);
    assert_eq!(outcome.status, Some(1), "{outcome:?}");
    let faults = objects(&outcome.stderr, "out-of-bounds");
    assert_eq!((&faults[0]["file"], &faults[0]["line"]), (&json!("a b/k.cl"), &json!(3)));
}

#[test]
fn a_kernel_that_brings_the_driver_down_costs_only_its_own_file() {
    let wild = SCALE.replace("STEP = 1", &format!("STEP = {}", 1u64 << 44));
    let files = [("1.toml", SCALE), ("2.toml", &wild), ("3.toml", SCALE), ("4.toml", &wild)];
    let place = folder(&[&files[..], &[("k.cl", KERNELS), ("twice.h", TWICE)]].concat());
    let outcome = launch(&place, &["."]);
    assert_eq!(outcome.status, Some(2), "{outcome:?}");
    assert_has(headlines(&outcome.stderr)[0], "2.toml: ");
    assert_has(&outcome.stderr, "`--sanitize` may find the cause");
    assert_has(&outcome.stderr, "4 launch files: 2 fine, 0 with wrong outputs, 2 not run");
}

#[test]
fn a_crash_under_the_sanitizer_leaves_one_summary() {
    let wild = "kernel void k(ulong address) { *(global int *)address = 1; }";
    let crash = "version = 1\nsource = 'wild.cl'\nglobal = 1\narguments = { address = 64 }";
    let overrun = SCALE.replace("STEP = 1", "STEP = 2");
    let sound = SCALE.replace("out.raw", "sound.raw");
    let files =
        [("1.toml", &*overrun), ("2.toml", crash), ("3.toml", &overrun), ("4.toml", &sound)];
    let sources = [("wild.cl", wild), ("k.cl", KERNELS), ("twice.h", TWICE)];
    let place = folder(&[&files[..], &sources].concat());
    let outcome = launch(&place, &[".", "--sanitize", "--format=json"]);
    assert_eq!(outcome.status, Some(2), "{outcome:?}");
    assert_has(&objects(&outcome.stdout, "launch-failed")[0].to_string(), "had not ended are lost");
    assert_eq!(objects(&outcome.stderr, "summary").len(), 1);
    assert_eq!(objects(&outcome.stderr, "out-of-bounds")[0]["count"], 4);
    assert_has(&outcome.stderr, "4 launch files: 1 finished, 2 with wrong outputs, 1 not run");
}

#[test]
fn files_of_one_name_are_not_saved_over_each_other() {
    let outcome = launch(&folder(&[("a/k.toml", ""), ("b/k.toml", "")]), &["a", "b", "--save=to"]);
    assert_eq!(outcome.status, Some(2));
    assert_has(&outcome.stderr, "a/k.toml and b/k.toml the same folder");
}

#[test]
fn each_file_of_a_folder_has_its_own_outcome() {
    let (uneven, broken) =
        (SCALE.replace("global = 4", "global = 4\nlocal = 3"), SCALE.replace("k.cl", "broken.cl"));
    let place = folder(&[
        ("k.cl", KERNELS),
        ("broken.cl", &KERNELS.replace("* step", "* stpe")),
        ("twice.h", TWICE),
        ("1.toml", &uneven),
        ("2.toml", &broken),
        ("3.toml", SCALE),
    ]);
    let outcome = launch(&place, &["."]);
    assert_eq!(outcome.status, Some(2), "{outcome:?}");
    let told = headlines(&outcome.stderr);
    assert_has(told[0], "4 is not a multiple of 3");
    assert_has(told[1], "broken.cl does not build");
    assert_has(told[2], "`stpe`");
    assert_has(&outcome.stderr, "3 launch files: 1 fine, 0 with wrong outputs, 2 not run");
}

#[test]
fn a_branch_on_the_compilers_own_macro_is_repaired() {
    let header = "#ifdef __clang_major__\n#define twice(x) (sqrtf(4.0f) * (x))\n#endif";
    let place = folder(&[("k.cl", KERNELS), ("twice.h", header), ("k.toml", SCALE)]);
    let outcome = launch(&place, &["k.toml"]);
    assert_eq!(outcome.status, Some(0), "{outcome:#?}");
}

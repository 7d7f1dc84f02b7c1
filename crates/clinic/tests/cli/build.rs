//! `clinic build` and `clinic devices`.

use crate::harness::{Outcome, assert_has, clinic, folder};
use crate::host::{POCL, device_choice, with_two_devices};

fn build(files: &[(&str, &str)], flags: &[&str]) -> Outcome {
    let sources = folder(files);
    clinic(&[&["build", files[0].0, "--device", &device_choice()], flags].concat())
        .in_folder(&sources)
        .outcome()
}

#[test]
fn a_good_file_builds_with_its_options_and_headers() {
    let files = [
        ("my src/a.cl", "#include \"a.h\"\nkernel void first(global int *p) { *p = N + M; }"),
        ("my src/a.h", "#define M 2"),
    ];
    let outcome = build(&files, &["--options", "-D N=1"]);
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
    assert_has(&outcome.stderr, ": first");
}

#[test]
fn a_file_without_a_kernel_builds() {
    assert_has(&build(&[("a.cl", "int f(void) { return 1; }")], &[]).stderr, "and has no kernel");
}

#[test]
fn the_log_is_mapped_to_files_and_lines() {
    let files = [
        ("a.cl", "#include \"a.h\"\nkernel void k(global float *p) {\n  *p = fdim(1.0f);\n}"),
        ("a.h", "\nint f(void) { return x; }"),
    ];
    let outcome = build(&files, &["-I.", "--format", "json"]);
    let reports: Vec<serde_json::Value> =
        outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let errors = reports.iter().filter(|report| report["severity"] == "error");
    let places: Vec<_> = errors
        .map(|report| {
            format!("{}:{}:{}", report["file"].as_str().unwrap(), report["line"], report["column"])
        })
        .collect();
    assert_eq!(
        (outcome.status, places),
        (Some(1), vec!["a.h:2:22".to_owned(), "a.cl:3:8".to_owned()]),
        "{outcome:?}"
    );
    assert!(!outcome.stdout.contains("candidate"));
}

#[test]
fn a_refused_option_is_a_verdict_too() {
    for (options, cause) in [("-legacy", "-legacy"), ("-D A -I", "`-I` needs a value")] {
        let outcome = build(&[("a.cl", "kernel void k(void) {}")], &["--options", options]);
        assert_eq!(outcome.status, Some(1));
        assert_has(&outcome.stdout, cause);
    }
}

#[test]
fn what_is_missing_is_named() {
    let sources = folder(&[("a.cl", ""), ("libOpenCL.so.1", "")]);
    for (command, cause) in [
        (clinic(&["build", "absent.cl"]), "cannot read absent.cl"),
        (
            clinic(&["build", "a.cl", "--device", "abacus"]),
            "no device matches `abacus`; the devices are: 0 (",
        ),
        (clinic(&["build", "a.cl"]).without_drivers(), "no OpenCL driver offers a device"),
        (clinic(&["devices"]).without_drivers(), "no OpenCL driver offers a device"),
        (
            clinic(&["devices"]).env("LD_LIBRARY_PATH", sources.path()),
            "cannot load the OpenCL loader",
        ),
    ] {
        let outcome = command.in_folder(&sources).outcome();
        assert_eq!(outcome.status, Some(2));
        assert_has(&outcome.stderr, cause);
    }
}

#[test]
fn devices_are_listed_with_one_default() {
    let outcome = with_two_devices(clinic(&["devices", "--format", "json"])).outcome();
    let devices: Vec<serde_json::Value> =
        outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(devices.len() >= 2);
    assert_eq!(devices.iter().filter(|device| device["default"] == true).count(), 1);
    assert_has(&with_two_devices(clinic(&["devices"])).outcome().stdout, POCL);
}

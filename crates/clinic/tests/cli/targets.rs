//! `--target`, saved profiles, and `clinic explain`.

use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{assert_has, clinic, folder};
use crate::host::device_choice;

const PARTICULAR: &str = "uint field(uint x) { return amd_bfe(x, 1u, 2u); }
kernel void k(global uint *out) {
    uint *own = out;
    double wide = *own;
    local uint tile[10000];
    __asm__(\"brev.b32 %0, %1;\" : \"=r\"(tile[0]) : \"r\"((uint)wide));
}";

/// Each finding as `severity code targets`.
fn findings(files: &TempDir, arguments: &[&str]) -> Vec<String> {
    let outcome = clinic(&[&["check", "--format", "json", "k.cl"], arguments].concat())
        .in_folder(files)
        .outcome();
    let line = |json: &str| {
        let report: Value = serde_json::from_str(json).unwrap();
        let targets = report["targets"].as_array().into_iter().flatten();
        let words = [&report["severity"], &report["code"]].into_iter().chain(targets);
        words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    outcome.stdout.lines().map(line).collect()
}

#[test]
fn each_finding_names_the_targets_that_it_fails_on() {
    let files = folder(&[("k.cl", PARTICULAR)]);
    let expected = [
        "error amd-media-ops nvidia intel intel-cpu apple adreno mali mesa pocl",
        "error missing-address-space amd intel intel-cpu apple adreno mali mesa pocl",
        "error needs-fp64 intel apple adreno mali mesa",
        "warning memory-limit apple adreno mali",
        "error foreign-assembly amd intel intel-cpu apple adreno mali mesa pocl",
    ];
    assert_eq!(findings(&files, &["--target", "all"]), expected);
    assert_eq!(findings(&files, &["--target", "nvidia"]), ["error amd-media-ops nvidia"]);
    assert_eq!(
        findings(&files, &["--target=nvidia,amd"]),
        findings(&files, &["--target", "nvidia", "--target", "AMD"])
    );
    assert_eq!(
        findings(&files, &[])[2..],
        [
            "warning needs-fp64 intel apple adreno mali mesa",
            "warning memory-limit apple adreno mali",
            "warning foreign-assembly amd intel intel-cpu apple adreno mali mesa pocl"
        ]
    );
}

#[test]
fn a_double_that_the_host_chooses_is_reported_only_for_a_target() {
    let source = "typedef T real;\nkernel void k(global real *a) { real b = *a; *a = b * (T)2; }\n";
    let files = folder(&[("k.cl", source)]);
    assert!(findings(&files, &["-D", "T=double"]).is_empty());
    assert_eq!(
        findings(&files, &["-D", "T=double", "--target=apple"])[0],
        "error needs-fp64 apple"
    );
}

#[test]
fn a_target_takes_its_own_branches_and_options() {
    let files = folder(&[
        ("k.cl", "#ifdef __NV_CL_C_VERSION\n#error NVIDIA\n#endif\n"),
        ("clinic.toml", "targets = [\"nvidia\", \"pocl\"]"),
    ]);
    assert_eq!(
        findings(&files, &["--options", "-cl-nv-verbose"]),
        ["error error-directive nvidia", "error foreign-option pocl"]
    );
    assert_eq!(findings(&files, &["--target", "amd"]), [""; 0]);
}

#[test]
fn a_saved_profile_gives_the_devices_own_verdicts() {
    let files =
        folder(&[("k.cl", "kernel void k(global uint *out) { uint *own = out; *own = 1; }")]);
    let run = |arguments: &[&str]| clinic(arguments).in_folder(&files).outcome();
    assert_eq!(
        run(&["devices", "--save", "own.toml", "--device", &device_choice()]).status,
        Some(0)
    );
    assert_eq!(
        run(&["check", "--target", "own.toml", "k.cl"]).status,
        run(&["build", "--device", &device_choice(), "k.cl"]).status
    );
}

#[test]
fn a_bad_target_is_named() {
    let files = folder(&[
        ("k.cl", ""),
        ("later.toml", "version = 2"),
        ("short.toml", "version = 1\nname = \"x\""),
    ]);
    for (target, cause) in [
        ("nvida", "did you mean `nvidia`?"),
        ("absent.toml", "cannot use the target profile absent.toml"),
        ("later.toml", "it has format version 2"),
        ("short.toml", "missing field `standards`"),
    ] {
        let outcome = clinic(&["check", "--target", target, "k.cl"]).in_folder(&files).outcome();
        assert_eq!(outcome.status, Some(2));
        assert_has(&outcome.stderr, cause);
    }
}

#[test]
fn a_code_is_explained() {
    assert_has(&clinic(&["explain", "warning[long-long]:"]).outcome().stdout, "128 in OpenCL C");
    let unknown = clinic(&["explain", "longlong"]).outcome();
    assert_eq!(unknown.status, Some(2));
    assert_has(&unknown.stderr, "did you mean `long-long`?");
}

/// `UPDATE_MANUAL=1` writes the page afresh.
#[test]
fn the_reference_is_what_explain_prints() {
    let (path, page) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/findings.md"),
        clinic(&["explain", "--all"]).outcome().stdout,
    );
    if std::env::var_os("UPDATE_MANUAL").is_some() {
        std::fs::write(path, &page).unwrap();
    } else {
        assert_eq!(include_str!("../../../../docs/findings.md"), page);
    }
}

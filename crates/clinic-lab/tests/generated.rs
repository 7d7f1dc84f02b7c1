//! A seeded slice of `clinic-lab repairs`, for the kernels whose meaning gcc gives.
//! `scripts/drivers` runs those of `half` and sub-groups, which need Intel's CPU runtime.

use std::process::Command;

/// Returns the row of totals of each way: kernels, ambiguous, right, refused and wrong.
fn totals(arguments: &[&str]) -> Vec<Vec<usize>> {
    let saved = tempfile::tempdir().unwrap();
    let mut lab = Command::new(env!("CARGO_BIN_EXE_clinic-lab"));
    lab.args([
        "repairs",
        "--jobs",
        "1",
        "--family",
        "c-habits,commas,mixed-scalars,mixed-vectors,amd",
    ]);
    lab.args(["--device", &std::env::var("CLINIC_TEST_DEVICE").unwrap_or_default()]);
    let output = lab.arg("--save").arg(saved.path()).args(arguments).output().unwrap();
    let [printed, told] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{printed}{told}");
    let rows = printed.lines().filter_map(|line| line.strip_prefix("total"));
    rows.map(|row| row.split_whitespace().map_while(|it| it.parse().ok()).collect()).collect()
}

#[test]
fn repaired_kernels_compute_what_c_does() {
    let totals = totals(&["--count", "200", "--at-least", "80"]);
    assert_eq!(totals.len(), 2);
    assert!(totals.iter().all(|row| row[0] > 100 && row[4] == 0), "{totals:?}");
}

#[test]
fn without_clinic_they_are_refused_or_wrong() {
    let row = &totals(&["--count", "40", "--way", "plain"])[0];
    // NVIDIA's compiler takes bare pointers and tables.
    assert!(row[2] * 4 < row[0], "{row:?}");
}

//! A seeded slice of `clinic-lab lanes`, with a kernel of each family and width.

use std::process::Command;

#[test]
fn generated_kernels_equal_the_model() {
    let mut lab = Command::new(env!("CARGO_BIN_EXE_clinic-lab"));
    lab.args(["lanes", "--jobs", "1", "--count", "4"]);
    lab.args(["--device", &std::env::var("CLINIC_TEST_DEVICE").unwrap_or_default()]);
    let output = lab.output().unwrap();
    let [printed, told] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(printed.contains("All 4 kernels equal the model."), "{printed}{told}");
}

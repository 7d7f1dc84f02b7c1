//! A slice of `clinic-lab assembly`, and its census on a small folder.

use std::process::Command;

fn lab(arguments: &[&str]) -> String {
    let mut lab = Command::new(env!("CARGO_BIN_EXE_clinic-lab"));
    lab.args(["assembly", "--device", &std::env::var("CLINIC_TEST_DEVICE").unwrap_or_default()]);
    let output = lab.args(arguments).output().unwrap();
    let [printed, told] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{printed}{told}");
    printed.into_owned()
}

#[test]
fn translations_equal_the_model() {
    let printed = lab(&["--every", "29"]);
    assert!(printed.contains(": 0 wrong"), "{printed}");
}

#[test]
fn the_census_reads_every_branch_and_macro() {
    let folder = tempfile::tempdir().unwrap();
    let source = r#"
        #define SHIFT(x) __asm("v_lshlrev_b64 %0, 1, %0" \
                               : "+v"(x))
        // asm("v_nop");
        #if 0
        asm volatile("mov.u64 %[now], %%clock64; exit;" : [now] "=l"(a ? b : c) :: "memory");
        asm("" ::: "memory");
        #endif"#;
    std::fs::write(folder.path().join("k.cl"), source).unwrap();
    let printed = lab(&["--census", folder.path().to_str().unwrap()]);
    assert!(printed.contains(": 1 of 2 statements") && printed.contains("`exit`"), "{printed}");
}

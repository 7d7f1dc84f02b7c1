//! `clinic_api::build` on a real driver. `CLINIC_TEST_DEVICE` chooses the device.

#![cfg(feature = "opencl3")]

use opencl3::context::Context;

/// The codes of the repairs, or of the errors.
fn codes(source: &str) -> Result<Vec<String>, Vec<String>> {
    let (devices, wanted) =
        (clinic_runtime::devices().unwrap(), std::env::var("CLINIC_TEST_DEVICE").ok());
    let device = clinic_runtime::select(&devices, wanted.as_deref()).unwrap();
    let codes =
        |found: &[clinic_api::Finding]| found.iter().map(|it| it.code().to_owned()).collect();
    let built = clinic_api::build(&Context::from_device(&device.handle).unwrap(), source, "");
    built.map(|built| codes(&built.repairs)).map_err(|error| codes(error.findings()))
}

/// Every driver's compiler is Clang, which no query of a device tells.
fn by_compiler(with_clang: &str, without: &str) -> String {
    format!(
        "kernel void k(global float *a) {{\n#ifdef __clang_major__\n*a = {with_clang};\n#else\n*a = {without};\n#endif\n}}"
    )
}

#[test]
fn the_branch_that_the_compiler_takes_is_repaired() {
    assert_eq!(codes(&by_compiler("floorf(*a)", "absent")), Ok(vec!["c-math-name".to_owned()]));
}

#[test]
fn a_branch_that_it_skips_is_left_alone() {
    assert_eq!(codes(&by_compiler("1", "floorf(*a)")), Ok(vec![]));
}

#[test]
fn an_error_is_explained_in_the_branch_that_it_takes() {
    assert_eq!(codes(&by_compiler("absent", "1")), Err(vec!["undeclared".to_owned()]));
}

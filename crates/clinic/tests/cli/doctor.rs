//! `clinic doctor` on machines that are broken through the environment. Its commands must mend them.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::harness::{Clinic, assert_has, clinic, folder};
use crate::loaders::loader;

fn doctor(vendors: &Path) -> Clinic {
    clinic(&["doctor", "--format", "json"])
        .without_drivers()
        .env("OCL_ICD_VENDORS", vendors.join(""))
        .env("LC_ALL", "C")
}

/// The status, and the findings with this code.
fn found(doctor: Clinic, code: &str) -> (Option<i32>, Vec<Value>) {
    let outcome = doctor.outcome();
    let findings = outcome.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    (outcome.status, findings.filter(|finding| finding["code"] == code).collect())
}

fn obey(finding: &Value) {
    let command = finding["help"].as_str().unwrap().rsplit_once(": ").unwrap().1;
    assert!(
        Command::new("sh").args(["-c", command]).output().unwrap().status.success(),
        "{command}"
    );
}

#[test]
fn its_commands_mend_dead_files_and_register_a_driver() {
    let root = folder(&[
        ("it's $HOME/gone.icd", "libgone.so.1\n"),
        ("it's $HOME/other.icd", "libm.so.6\n"),
    ]);
    let vendors = root.path().join("it's $HOME");
    let (status, dead) = found(doctor(&vendors), "dead-icd");
    assert_eq!((status, dead.len()), (Some(1), 2));
    assert_has(dead[0]["notes"][0].as_str().unwrap(), "cannot open shared object file");
    dead.iter().for_each(obey);
    found(doctor(&vendors), "unregistered-driver").1.iter().for_each(obey);
    assert_eq!(found(doctor(&vendors), "dead-icd"), (Some(0), vec![]));
}

#[test]
fn a_carriage_return_is_not_blamed_on_the_driver() {
    let vendors = folder(&[("pocl.icd", "libpocl.so.2\r\n")]);
    let told = doctor(vendors.path()).outcome().stdout;
    assert_has(&told, "remove the blanks or carriage return");
    assert!(!told.contains("POCL_CACHE_DIR"), "{told}");
}

#[test]
fn the_variable_that_hides_a_driver_is_named() {
    let vendors = folder(&[("cpu.icd", "libpocl.so.2\n"), ("empty/README", "")]);
    let hidden = |choice: &str, base: &Path| {
        let doctor = doctor(base).env("OCL_ICD_VENDORS", choice).env("OPENCL_VENDOR_PATH", base);
        let (_, findings) = found(doctor, "unregistered-driver");
        findings.into_iter().find(|finding| finding["message"].to_string().contains("PoCL"))
    };
    let finding = hidden("", &vendors.path().join("empty")).unwrap();
    assert_has(finding["help"].as_str().unwrap(), "empty/pocl.icd");
    assert_eq!(hidden("cpu.icd", vendors.path()), None);
}

#[test]
fn a_loader_that_cannot_be_loaded() {
    let libraries = folder(&[("libOpenCL.so.1", "not a library")]);
    let (status, findings) =
        found(doctor(libraries.path()).env("LD_LIBRARY_PATH", libraries.path()), "no-loader");
    assert_eq!(status, Some(1));
    assert_has(findings[0]["help"].as_str().unwrap(), "apt-get install ocl-icd-libopencl1");
}

#[test]
fn a_driver_that_offers_no_device() {
    let vendors = folder(&[("pocl.icd", "libpocl.so.2\n")]);
    // With a GPU's driver in sight, the advice would be to register that.
    let masks = folder(&[("libnvidia-opencl.so.1", "masked"), ("libRusticlOpenCL.so.1", "masked")]);
    let doctor = doctor(vendors.path()).env("LD_LIBRARY_PATH", masks.path());
    let (status, findings) = found(doctor.env("POCL_DEVICES", "none"), "no-driver");
    assert_eq!(status, Some(1));
    assert_has(findings.last().unwrap()["help"].as_str().unwrap(), "unset POCL_DEVICES");
}

/// As in a CUDA container: only the environment names the driver, and only one loader reads that.
#[test]
fn two_loaders_that_differ_and_a_locale_with_a_comma() {
    let links = folder::<&str>(&[]);
    let system = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64"]
        .map(|folder| Path::new(folder).join("libOpenCL.so.1"));
    std::os::unix::fs::symlink(
        system.iter().find(|path| path.exists()).unwrap(),
        links.path().join("libOpenCL.so"),
    )
    .unwrap();
    std::os::unix::fs::symlink(loader("cuda"), links.path().join("libOpenCL.so.1")).unwrap();
    let outcome = (doctor(links.path()).env("LD_LIBRARY_PATH", links.path()))
        .env("OCL_ICD_FILENAMES", "libpocl.so.2")
        .env("LC_ALL", "de_DE.UTF-8")
        .outcome();
    assert_eq!(outcome.status, Some(1));
    for part in ["loaders-differ", "and sees no device", "pocl.icd", "comma-locale"] {
        assert_has(&outcome.stdout, part);
    }
}

#[test]
fn a_text_without_an_error_is_refused() {
    let files = folder(&[("log", "all is well\n")]);
    let outcome = clinic(&["doctor", "log"]).in_folder(&files).outcome();
    assert_eq!(outcome.status, Some(2));
    assert_has(&outcome.stderr, "holds no compiler's error");
}

//! `clinic run` as a parent process.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{assert_has, binary, clinic, headlines};
use crate::host::{FROM_AMD, Host, NEEDS_AMD};

#[test]
fn status_output_and_arguments_pass_through() {
    let outcome =
        clinic(&["run", "--", "sh", "-c", "echo \"$1\"; exit 7", "sh", "-include --emulate"])
            .outcome();
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(7), "-include --emulate\n"));
}

#[test]
fn a_program_without_opencl_is_remarked_on() {
    let outcome = clinic(&["run", "--", "true"]).outcome();
    assert_eq!(outcome.status, Some(0));
    assert_eq!(
        headlines(&outcome.stderr),
        ["warning[no-opencl]: Clinic saw no OpenCL call, so it repaired and checked nothing"]
    );
}

#[test]
fn a_missing_driver_is_named() {
    assert_has(
        &clinic(&["run", "--", "clinfo"]).without_drivers().outcome().stderr,
        "no OpenCL driver offers a device",
    );
}

#[test]
fn a_missing_program_is_named() {
    let outcome = clinic(&["run", "--", "./absent"]).outcome();
    assert_eq!(
        (outcome.status, outcome.stderr.as_str()),
        (Some(2), "clinic: cannot run ./absent: there is no such program\n")
    );
}

#[test]
fn a_fatal_signal_ends_the_launcher_too() {
    let status = clinic(&["run", "--", "sh", "-c", "kill -TERM $$"])
        .0
        .stderr(Stdio::null())
        .status()
        .unwrap();
    assert_eq!(status.signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn a_signal_to_the_launcher_reaches_the_program() {
    let script = "trap 'exit 5' TERM; echo ready; for i in $(seq 300); do sleep 0.1; done";
    let mut launcher = clinic(&["run", "--", "sh", "-c", script])
        .0
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    BufReader::new(launcher.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    kill_process(Pid::from_child(&launcher), Signal::TERM).unwrap();
    assert_eq!(launcher.wait().unwrap().code(), Some(5));
}

#[test]
fn one_run_inside_another_repairs_once() {
    let told = clinic(&["run", "--", binary().to_str().unwrap(), "run"])
        .application(|| assert_eq!(Host::new().results(NEEDS_AMD, ""), FROM_AMD));
    assert_eq!(told.matches("Clinic supplied").count(), 1, "{told}");
}

#[test]
fn reports_can_be_json() {
    let told = clinic(&["run", "--format", "json"])
        .application(|| assert!(Host::new().try_build("kernel void k() { x = 1; }", "").is_err()));
    let reports: Vec<serde_json::Value> =
        told.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    assert_eq!((&reports[1]["code"], &reports[1]["column"]), (&"undeclared".into(), &19.into()));
}

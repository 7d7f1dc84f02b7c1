//! Which failures a user hears of, when, and with what place. The program is `application.c`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::harness::{Outcome, assert_has, clinic, headlines};

const SOURCE: &str = include_str!("application.c");
const FAILED: Option<i32> = Some(4);

/// Holds the program with and without debug information, and its kernels.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("calls");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("application.c"), SOURCE).unwrap();
    std::fs::write(folder.join("kernels.cl"), include_str!("kernels.cl")).unwrap();
    for (debug, name) in [("-g", "application"), ("-g0", "stripped")] {
        let arguments = ["application.c", debug, "-l:libOpenCL.so.1", "-o", name];
        assert!(
            Command::new("cc").args(arguments).current_dir(&folder).status().unwrap().success()
        );
    }
    folder
});

fn run(arguments: &[&str]) -> Outcome {
    clinic(&[&["run"], arguments].concat()).in_folder(&*FOLDER).outcome()
}

fn play(scene: &str) -> Outcome {
    run(&["--", "./application", scene])
}

/// Each report begins with its severity and its code, and has each of its parts in its first line.
#[track_caller]
fn assert_told(outcome: &Outcome, expected: &[&[&str]]) {
    let told = headlines(&outcome.stderr);
    assert_eq!(told.len(), expected.len(), "{}", outcome.stderr);
    for (headline, parts) in told.iter().zip(expected) {
        parts.iter().for_each(|part| assert_has(headline, part));
    }
}

#[test]
fn a_failed_call_has_its_cause_its_values_and_its_line() {
    let outcome = play("wrong_group");
    assert_eq!(outcome.status, FAILED);
    let call =
        "error[failed-call]: `clEnqueueNDRangeKernel` failed with CL_INVALID_WORK_GROUP_SIZE (-54)";
    let cause = "`blur` requires groups of 32 (reqd_work_group_size); the launch asks for 64";
    assert_told(&outcome, &[&[call, cause]]);
    let line = |text| SOURCE.lines().position(|it| it.contains(text)).unwrap() + 1;
    assert_has(&outcome.stderr, &format!("--> application.c:{}:", line("clEnqueueNDRangeKernel")));
    assert_has(&outcome.stderr, &format!("reached from application.c:{},", line("wrong_group")));
}

#[test]
fn a_program_without_debug_information_is_named() {
    let outcome = run(&["--", "./stripped", "fresh_kernel"]);
    assert_told(&outcome, &[&["`blur` is launched, but `out` (argument 0) has not been set"]]);
    assert_has(&outcome.stderr, "another kernel object of this name");
    assert_has(&outcome.stderr, "called from stripped");
}

#[test]
fn a_missing_type_of_device_leads_to_the_flag_that_cures_it() {
    let outcome = play("absent_type");
    assert_told(&outcome, &[&["error[", "no device of the type ACCELERATOR"]]);
    assert_has(&outcome.stderr, "--device");
}

#[test]
fn a_working_program_may_probe_and_fork_and_be_stopped() {
    for (scene, status) in
        [("probes", Some(0)), ("forks_a_helper", Some(0)), ("probes_then_is_stopped", None)]
    {
        let outcome = play(scene);
        assert_eq!(outcome.status, status, "{scene}");
        assert_told(&outcome, &[]);
    }
}

#[test]
fn the_last_failure_of_a_failed_program_comes_last() {
    let outcome = play("probes_then_fails");
    let told = headlines(&outcome.stderr);
    assert_has(told[0], "`--calls` shows them all");
    assert_has(&outcome.stderr, "warning[failed-call]: `clCreateKernel`");
    assert_has(told.last().unwrap(), "error[failed-call]: `clEnqueueReadBuffer`");
    assert_has(told.last().unwrap(), "1024 bytes from byte 8, and `buffer` has 1024");
}

#[test]
fn an_ignored_launch_is_no_probe() {
    let outcome = play("ignores_a_launch");
    assert_eq!(outcome.status, Some(0));
    assert_told(&outcome, &[&["warning[failed-call]", "`blur` requires groups of 32"]]);
    assert_has(&outcome.stderr, "this launch never ran");
}

#[test]
fn an_ignored_launch_comes_with_the_failure_that_led_to_it() {
    let argument = "`gain` (argument 1) of `number` has the type `float`, of 4 bytes, and the call passes 8 bytes";
    let launch = "`gain` (argument 1) has not been set";
    assert_told(&play("ignores_an_argument"), &[&["warning[", argument], &["warning[", launch]]);
}

#[test]
fn launches_that_keep_failing_are_told_while_the_program_runs() {
    let outcome = play("ignores_launches_for_long");
    assert_told(&outcome, &[&["warning[failed-call]", "`blur` requires"]]);
    assert!(outcome.stderr.ends_with("still running\n"), "{}", outcome.stderr);
}

#[test]
fn an_assertion_on_a_status_is_not_put_down_to_a_kernel() {
    let outcome = play("asserts");
    assert_told(&outcome, &[&["error[failed-call]", "no kernel `numbre`"]]);
    assert_has(&outcome.stderr, "did you mean `number`?");
}

/// A CPU crashes, and a GPU fails a later call. The shell hides the signal, as a test runner would.
#[test]
fn a_kernel_that_faults_is_named_with_the_likely_causes() {
    for outcome in [play("strays"), run(&["--", "sh", "-c", "./application strays || exit 1"])] {
        assert_told(&outcome, &[&["`stray`"]]);
        for part in [
            "in flight: `stray`, over 256 work-items in groups of 32",
            "bad access",
            "stack",
            "--sanitize",
        ] {
            assert_has(&outcome.stderr, part);
        }
        assert!(!outcome.stderr.contains("`number`"), "{}", outcome.stderr);
    }
}

#[test]
fn a_mistake_that_crashes_a_driver_is_named() {
    let cause = "`out` (argument 0) of `blur` takes the address of a handle, and `arg_value` is the handle itself";
    assert_has(&play("omits_an_ampersand").stderr, cause);
}

#[test]
fn a_crash_is_told_with_the_released_argument_of_its_launch() {
    let told = play("releases_an_argument").stderr;
    let cause = "`out` (argument 0) of `stray` is a buffer that the program has already released";
    // A GPU's fault is no crash, and is told when the wait fails.
    assert!(told.contains(cause) || told.contains("error[failed-late]"), "{told}");
}

#[test]
fn use_after_fork_is_told_once_whatever_the_exit() {
    let outcome = play("forks");
    assert_eq!(outcome.status, Some(0));
    assert_told(&outcome, &[&["warning[used-after-fork]", "`clFinish`", "`fork`"]]);
}

/// Few drivers have a message for this, so the run without Clinic is the oracle.
#[test]
fn the_application_keeps_the_drivers_messages_and_the_report_quotes_them() {
    let mut bare = Command::new(FOLDER.join("application"));
    bare.arg("listens");
    let bare = crate::harness::Clinic::around(bare).in_folder(&*FOLDER).outcome();
    let outcome = play("listens");
    assert_eq!((outcome.status, &outcome.stdout), (FAILED, &bare.stdout));
    assert_told(&outcome, &[&["`size` is 0"]]);
    for message in bare.stdout.lines().filter_map(|it| it.strip_prefix("the application heard: ")) {
        assert_has(&outcome.stderr, &format!("the driver says: {}", message.trim()));
    }
}

#[test]
fn every_call_is_logged_with_its_arguments() {
    let told = run(&["--calls", "--", "./application", "work"]).stderr;
    for call in [
        "clCreateProgramWithSource(context=context#1, count=1, strings=\"// Each looks",
        "clCreateBuffer(context=context#1, flags=CL_MEM_COPY_HOST_PTR, size=1024, host_ptr=0x",
        "clCreateKernel(program=program#1, kernel_name=\"number\") -> kernel#1:number\n",
        "(kernel=kernel#1:number, arg_index=0:out, arg_size=8, arg_value=buffer#1) -> CL_SUCCESS\n",
        "(kernel=kernel#1:number, arg_index=1:gain, arg_size=4, arg_value=2.5) -> CL_SUCCESS\n",
        "global_work_size=[256], local_work_size=[32], num_events_in_wait_list=0",
        "blocking_read=CL_TRUE",
    ] {
        assert_has(&told, call);
    }
    // Clinic's own calls are not the program's.
    assert_eq!(told.matches("clBuildProgram(").count(), 1);
    assert!(!told.contains("clGetKernelInfo"), "{told}");
}

#[test]
fn the_log_has_a_form_for_tools() {
    let told = run(&["--calls", "--format", "json", "--", "./application", "wrong_group"]).stderr;
    let lines =
        Vec::from_iter(told.lines().filter_map(|it| serde_json::from_str::<Value>(it).ok()));
    let [.., call, failure] = &lines[..] else { panic!("{told}") };
    assert_eq!(
        (&call["function"], &call["status"]),
        (&"clEnqueueNDRangeKernel".into(), &(-54).into())
    );
    assert_eq!(call["arguments"]["local_work_size"], "[64]");
    assert_eq!(failure["code"], "failed-call");
}

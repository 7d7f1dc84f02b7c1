//! Mistakes in the host's calls, their corrected forms, and correct idioms, as C programs.
//! `clinic-tools` tests the checks in depth on a fake driver; here they meet the hooks, a real driver
//! and the launcher.

use std::process::Command;
use std::sync::Mutex;

use serde_json::Value;

use crate::harness::{Outcome, assert_has, cached, clinic, folder};

pub(crate) const MISTAKES: &str = include_str!("cases/hosts/mistakes.c");
const IDIOMS: &str = include_str!("cases/hosts/idioms.c");
const EVERY_KIND: &[&str] = &["--sanitize=memory,host,leak", "--format=json"];

pub(crate) fn run(source: &str, flags: &[&str], arguments: &[&str]) -> Outcome {
    // Two at once would both miss the driver's cache.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let folder = folder(&[
        ("main.c", source),
        ("common.h", include_str!("cases/hosts/common.h")),
        ("opencl.h", include_str!("cases/hosts/opencl.h")),
        ("kernels.cl", include_str!("cases/hosts/kernels.cl")),
    ]);
    let options = ["-g", "-Wall", "-Werror", "-pthread", "main.c", "-l:libOpenCL.so.1"];
    assert!(Command::new("gcc").args(options).current_dir(&folder).status().unwrap().success());
    let device = std::env::var("CLINIC_TEST_DEVICE").ok().map(|it| format!("--device={it}"));
    let device = device.as_deref();
    let words = [&["run"], device.as_slice(), flags, &["--", "./a.out"], arguments];
    // A loader without layers would follow a released handle before Clinic sees the call.
    let with_layers = cached("loaders/pyopencl/libOpenCL.so.1").with_file_name("");
    clinic(&words.concat()).env("LD_LIBRARY_PATH", with_layers).in_folder(&folder).outcome()
}

/// Whether `report` cites this line of the program, and has all that its `mark` says.
fn fits(report: &Value, line: usize, mark: &str) -> bool {
    let [severity, code, words] = mark.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!() };
    let mut places = report["related"].as_array().into_iter().flatten().chain([report]);
    places.any(|it| it["line"] == line && it["file"].as_str().unwrap().ends_with("main.c"))
        && report["severity"] == severity
        && report["code"] == code
        && report.to_string().contains(words)
}

pub(crate) fn line_of(words: &str) -> usize {
    MISTAKES.lines().position(|line| line.ends_with(words)).unwrap() + 1
}

#[test]
fn each_mistake_is_reported_at_its_line_and_nothing_else_is() {
    let outcome = run(MISTAKES, EVERY_KIND, &[]);
    assert_eq!(outcome.status, Some(1), "{outcome:?}");
    let mut reports = outcome.reports();
    // A launch that the checks refuse is also explained, as any that fails.
    reports.retain(|report| report["code"] != "failed-call");
    for (line, text) in (1..).zip(MISTAKES.lines()) {
        let Some((_, mark)) = text.split_once("//~ ") else { continue };
        let needs = mark.strip_prefix('[').and_then(|mark| mark.split_once("] "));
        let (feature, mark) = needs.unwrap_or(("", mark));
        if outcome.stdout.contains(feature) {
            let found = reports.iter().position(|report| fits(report, line, mark));
            reports.remove(found.unwrap_or_else(|| panic!("{line}: {mark}\n{}", outcome.stderr)));
        }
    }
    let codes = Vec::from_iter(reports.iter().map(|report| &report["code"]));
    assert_eq!(codes, ["out-of-bounds", "summary"], "{reports:#?}");
    assert_has(
        &reports[0]["notes"].to_string(),
        "`Body` has 32 bytes: `float3 at` takes 16 at offset 0, `float mass` takes 4 at offset 16",
    );

    let first =
        outcome.with_code("hazard").into_iter().find(|it| it["severity"] == "error").unwrap();
    let (calls, line) = (&first["calls"], line_of("`scale` updates"));
    assert_eq!([&calls[0]["line"], &calls[1]["line"]], [line, line - 2]);
    assert_eq!([&calls[0]["function"], &calls[1]["kernel"]], ["clEnqueueReadBuffer", "scale"]);
    assert_eq!(outcome.with_code("leak")[0]["count"], 100);
}

#[test]
fn corrected_forms_and_correct_idioms_get_no_report() {
    for (source, arguments, kernels) in [(MISTAKES, &["fixed"][..], 5), (IDIOMS, &[], 2)] {
        let outcome = run(source, EVERY_KIND, arguments);
        assert_eq!((outcome.status, outcome.reports().len()), (Some(0), 1), "{outcome:#?}");
        outcome.assert_summary([0, kernels, 0]);
    }
}

#[test]
fn an_end_without_exit_handlers_is_said_to_leave_leaks_uncounted() {
    let source = format!(
        "#include <unistd.h>\n#define main idioms\n{IDIOMS}\n#undef main\nint main(void) {{ _exit(idioms()); }}"
    );
    let told = run(&source, &["--sanitize=leak"], &[]).stderr;
    assert_has(&told, "warning[unchecked]: leaks were not counted");
}

#[test]
fn plain_sanitize_leaves_leaks_out_and_a_fault_is_suppressed_by_a_kernel_or_a_line() {
    let by_line = format!("--suppress=main.c:{}", line_of("is given a queue"));
    let told = run(MISTAKES, &["--sanitize", "--suppress=hazard@scale", &by_line], &[]).stderr;
    assert_has(&told, "error[access-flags]: the kernel `scale` reads `data`");
    assert_has(&told, "writes a buffer that the kernel `add` reads");
    for absent in ["[leak]", "that the kernel `scale`", "is given a queue"] {
        assert!(!told.contains(absent), "{told}");
    }
}

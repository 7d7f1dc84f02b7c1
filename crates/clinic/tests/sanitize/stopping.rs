//! `--sanitize-stop`

use crate::harness::assert_has;
use crate::hosts::{self, MISTAKES, line_of};

/// A child's second and third launches go too far.
const THREE_LAUNCHES: &str = r#"#include "common.h"
static void work(void) {
    handle small = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, ones(1), NULL), large = buffer(0, 1);
    LAUNCH(queue, add(large, large, large), NO_EVENTS);
    LAUNCH(queue, doubling(small), NO_EVENTS);
    finish();
    LAUNCH(queue, add(large, large, small), NO_EVENTS);
    LAUNCH(queue, add(large, large, large), NO_EVENTS);
    finish();
}
int main(int count, char **words) {
    if (count > 1) {
        start();
        work();
    } else {
        system("./a.out child");
    }
    (void)part;
    puts("went on");
}"#;

#[test]
fn the_first_fault_ends_every_process_and_names_its_launch() {
    let flags = ["--sanitize-stop", "--suppress=scale", "--format=json"];
    let outcome = hosts::run(THREE_LAUNCHES, &flags, &[]);
    outcome.assert_summary([1, 2, 0]);
    assert!(!outcome.stdout.contains("went on"), "{}", outcome.stdout);
    let [fault, summary] = &outcome.reports()[..] else { panic!("{}", outcome.stderr) };
    assert_eq!(fault["object"], "b");
    let stack = &fault["notes"];
    assert_eq!([&stack[0], &stack[1]], ["launched from main.c:7", "called from main.c:14"]);
    assert_has(&summary.to_string(), "stopped at the first fault");
}

#[test]
fn a_fault_of_the_host_stops_it_too() {
    let outcome = hosts::run(MISTAKES, &["--sanitize-stop"], &[]);
    let line = line_of("`scale` updates");
    assert_eq!((outcome.status, outcome.stderr.matches("error[").count()), (Some(1), 1));
    assert_has(&outcome.stderr, &format!("`clEnqueueReadBuffer` was called from main.c:{line}\n"));
    assert_has(&outcome.stderr, "note: called from main.c:");
}

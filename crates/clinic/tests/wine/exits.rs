//! What is found at a process's end, however that comes.

use crate::scene::{Scene, assert_has};

fn scene() -> Scene {
    let scene = Scene::with_application();
    scene.compile("ender.c", include_str!("ender.c"), &["-shared", "-o", "ender.dll"]);
    scene
}

#[test]
fn a_leak_is_reported_whoever_ends_the_process() {
    let scene = scene();
    let log = scene.attach(&["--sanitize=leak"]);
    for mode in ["leak", "leak+ExitProcess", "leak+library", "leak+address"] {
        scene.run("application.exe", &[mode]);
        let logged = log.take_at_end();
        assert!(logged.contains("[leak]") && !logged.contains("[unchecked]"), "{mode}: {logged}");
    }
}

#[test]
fn an_end_by_force_is_said_to_leave_leaks_uncounted() {
    let logged = scene().attached(&["--sanitize=leak"], "leak+TerminateProcess").stderr;
    assert_has(&logged, "warning[unchecked]: leaks were not counted");
}

#[test]
fn a_launch_is_awaited_when_a_library_ends_the_process() {
    let logged = scene().attached(&["--sanitize=all", "--profile"], "pending+library").stderr;
    assert_has(&logged, "0 faults; 1 kernel checked");
    assert!(!logged.contains("error"), "{logged}");
}

#[test]
fn the_watcher_leaves_a_job_or_says_that_it_may_end_with_it() {
    let scene = Scene::with_application();
    scene.compile("job.c", include_str!("job.c"), &["-o", "job.exe"]);
    let log = scene.attach(&["--sanitize=leak"]);
    assert_eq!(scene.run("job.exe", &["open"]).status, Some(0));
    let logged = log.take_at_end();
    assert!(logged.contains("[leak]") && !logged.contains("in a job"), "{logged}");

    assert_eq!(scene.run("job.exe", &["closed"]).status, Some(0));
    assert_has(&log.take(), "in a job that may end Clinic");
}

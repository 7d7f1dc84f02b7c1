//! `clinic tune`

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tempfile::TempDir;

use crate::compare::{only, versions};
use crate::harness::{Clinic, assert_has, clinic};
use crate::host::device_choice;
use crate::launch::{context, objects};

fn tune(place: &TempDir, arguments: &[&str]) -> Clinic {
    let common =
        ["tune", "k.toml", "--format=json", "--journal=journal", "--device", &device_choice()];
    clinic(&[&common, arguments].concat()).in_folder(place).env("CLINIC_TUNED", "store")
}

fn read(place: &TempDir, name: &str) -> String {
    std::fs::read_to_string(place.path().join(name)).unwrap()
}

fn edit(place: &TempDir, name: &str, from: &str, to: &str) {
    std::fs::write(place.path().join(name), read(place, name).replace(from, to)).unwrap();
}

#[test]
fn bad_candidates_are_survived_and_the_best_is_kept() {
    let place = versions(
        r#"[tune]
WAY = [0, 3, 5, 6, 7]
WORK = [0, 300000]
constraints = ["WORK == 0 || WAY == 0"]"#,
    );
    edit(&place, "k.toml", "WORK = 0\n", "WORK = 300000\n");
    let outcome = tune(&place, &["--timeout=2s", "--jobs=1"]).outcome();
    let best = only(&outcome, 0, "best");
    assert_eq!(best["options"], "-D WAY=0 -D WORK=0");

    let candidates = objects(&outcome.stdout, "candidate");
    let mut faults = Vec::from_iter(
        candidates.iter().map(|it| [&it["values"]["WAY"], &it["fault"]].map(|it| it.as_str())),
    );
    faults.retain(|[_, fault]| fault.is_some());
    faults.sort();
    let expected = [["3", "wrong"], ["5", "crashed"], ["6", "hung"], ["7", "wrong"]];
    // Where the driver ends loops, nothing hangs.
    let can_hang = context().device().loop_limit().is_none();
    let expected = expected.into_iter().filter(|[_, fault]| can_hang || *fault != "hung");
    assert_eq!(faults, Vec::from_iter(expected.map(|pair| pair.map(Some))));

    let listed = clinic(&["tune", "--list", "--format=json"])
        .env("CLINIC_TUNED", place.path().join("store"));
    assert_eq!(only(&listed.outcome(), 0, "stored")["values"], json!({ "WAY": "0", "WORK": "0" }));
}

#[test]
fn a_search_resumes_after_a_signal_unless_the_kernel_changed() {
    // The search cannot end by itself.
    let place = versions("[tune]\nWORK = { from = 0, to = 9999 }");
    let mut seen = Vec::new();
    for signal in [Signal::KILL, Signal::INT] {
        let mut child = tune(&place, &["--exhaustive"])
            .0
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut candidates = lines.flat_map(|line| objects(&line, "candidate"));
        let mut now = Vec::from_iter(candidates.by_ref().take(seen.len() + 3));
        kill_process(Pid::from_child(&child), signal).unwrap();
        now.extend(candidates);
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        assert!(now.starts_with(&seen), "{now:?} lacks some of {seen:?}");
        assert!(now.iter().all(|it| it["fault"].is_null()));
        seen = now;
    }

    let first = ["--evaluations=1", "--budget=1s"];
    assert_eq!(only(&tune(&place, &first).outcome(), 0, "search")["evaluations"], seen.len());
    edit(&place, "k.toml", "start = 100", "start = 101");
    assert_eq!(only(&tune(&place, &first).outcome(), 0, "search")["evaluations"], 1);
    edit(&place, "k.cl", "spent = id", "spent = 0");
    let outcome = tune(&place, &first).outcome();
    assert_has(&outcome.stderr, &format!("Set aside {} earlier results", seen.len()));
}

#[test]
fn the_report_keeps_text_as_text() {
    let place = versions(
        r#"[tune]
options = ["", "-DBROKEN -DX=</title><b>"]
WORK = [1, 2]
constraints = ["WORK == 1"]"#,
    );
    edit(&place, "k.toml", "k.cl", "<b>.cl");
    std::fs::rename(place.path().join("k.cl"), place.path().join("<b>.cl")).unwrap();
    let outcome = tune(&place, &["--report=r.html", "--csv=t.csv", "--no-store"]).outcome();
    assert_eq!(only(&outcome, 0, "search")["evaluations"], 2);
    assert_has(&read(&place, "t.csv"), "\n-DBROKEN -DX=</title><b>,1,\n");
    assert!(!place.path().join("store").exists());

    let report = read(&place, "r.html");
    for part in ["<svg", "1 did not build", "&#60;script&#62;alert(1)", "&#60;b&#62;.cl"] {
        assert_has(&report, part);
    }
    for part in ["<script", "<b>", "src=", "href=", "url("] {
        assert!(!report.contains(part), "{part}");
    }
}

#[test]
fn the_report_of_a_private_source_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let place = versions("[tune]\nWAY = [0]");
    std::fs::set_permissions(place.path().join("k.cl"), PermissionsExt::from_mode(0o600)).unwrap();
    tune(&place, &["--report=r.html", "--no-store"]).outcome();
    assert_eq!(place.path().join("r.html").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_report_replaces_no_file_of_another_kind() {
    let place = versions("[tune]\nWAY = [0]");
    let others = ["other.cl", "index.html", "data.csv"];
    others.iter().for_each(|name| std::fs::write(place.path().join(name), "kept").unwrap());
    for (arguments, cause) in [
        (&["--report=./k.toml"][..], "cannot write ./k.toml: it is the launch file"),
        (&["--csv=other.cl"], "cannot write other.cl: it exists and is not a table"),
        (&["--csv=data.csv"], "cannot write data.csv: it exists and is not a table"),
        (&["--report=index.html"], "cannot write index.html: it exists and is not a report"),
        (&["--report=r", "--csv=./r"], "cannot write ./r: it is the report"),
    ] {
        let outcome = tune(&place, arguments).outcome();
        assert_eq!(outcome.status, Some(2));
        assert_has(&outcome.stderr, cause);
    }
    assert_has(&read(&place, "k.toml"), "[tune]");
    assert_eq!(others.map(|name| read(&place, name)), ["kept"; 3]);
}

#[test]
fn a_space_that_makes_no_sense_is_explained() {
    for (table, message) in [
        ("WAY = []", "`WAY` must have from 1 to 10000 values"),
        ("\"A B\" = [1]", "`A B` cannot be the name of a macro"),
        ("WAY = [0]\nconstraint = ['WAY > 0']", "did you mean `constraints`?"),
        ("local = [1]\nconstraints = ['local > 0']", "did you mean `local_x`?"),
        ("local_y = [1]", "the launch has no dimension for `local_y`"),
        ("TILE = [1]\nconstraints = ['TILES > 0']", "did you mean `TILE`?"),
        ("TILE = [1, 2]\nconstraints = ['TILE < WORK']", "the last to fail is `TILE < WORK`"),
    ] {
        let outcome = tune(&versions(&format!("[tune]\n{table}")), &[]).outcome();
        assert_eq!(outcome.status, Some(2));
        assert_has(&(outcome.stdout + &outcome.stderr), message);
    }
}

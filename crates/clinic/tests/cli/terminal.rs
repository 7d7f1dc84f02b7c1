//! Colours, closed pipes and Ctrl-C.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::harness::{Clinic, binary, clinic, folder};

/// Each has findings or help to print, and builds nothing. With its status.
const COLOURED: [(&str, i32); 8] = [
    ("--help", 0),
    ("check k.cl", 1),
    ("fix k.cl --diff", 1),
    ("doctor k.log", 1),
    ("launch k.toml", 2),
    ("compare k.toml", 2),
    ("tune k.toml --no-store --journal journal", 2),
    ("run -- false", 1),
];

const PLAIN: [(&str, i32); 5] = [
    ("check k.cl --format json", 1),
    ("check k.cl --format sarif", 1),
    ("explain --all", 0),
    ("devices", 0),
    ("completions bash", 0),
];

fn mistakes() -> TempDir {
    folder(&[
        ("k.cl", "kernel void k(global float *out) { *out = sqrtf(missing); }"),
        ("k.log", "k.cl:1:43: error: use of undeclared identifier 'sqrtf'"),
        ("k.toml", "version = 1\nsource = 'k.cl'\nglobal = 1\narguments.absent = 1"),
    ])
}

/// Runs `clinic ARGUMENTS` in the foreground of a terminal of its own.
fn on_terminal(arguments: &str) -> Clinic {
    let mut script = Command::new("script");
    // A shell makes its background jobs ignore Ctrl-C, and the tests may be one.
    let line = format!("exec env --default-signal=INT '{}' {arguments}", binary().display());
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
    script.env_remove("CLICOLOR").env_remove("CLICOLOR_FORCE");
    Clinic::around(script).env("SHELL", "/bin/sh").env("TERM", "xterm")
}

#[test]
fn a_terminal_gets_colours_unless_it_declines() {
    let place = mistakes();
    for (arguments, _) in COLOURED {
        for (no_color, is_coloured) in [("", true), ("1", false)] {
            let shown =
                on_terminal(arguments).env("NO_COLOR", no_color).in_folder(&place).outcome();
            assert_eq!(shown.stdout.contains('\x1b'), is_coloured, "{arguments}: {shown:#?}");
        }
    }
}

#[test]
fn a_closed_pipe_changes_no_status_and_draws_no_complaint() {
    let place = mistakes();
    for (arguments, status) in COLOURED.into_iter().chain(PLAIN) {
        let command = || clinic(&Vec::from_iter(arguments.split(' '))).in_folder(&place);
        let (mut one_closed, mut both_closed) = (command(), command());
        one_closed.0.stdout(io::pipe().unwrap().1);
        let outcome = one_closed.outcome();
        assert_eq!(outcome.status, Some(status), "{arguments}: {outcome:#?}");
        assert!(!outcome.stderr.contains("pipe"), "{arguments}: {outcome:#?}");

        both_closed.0.stdout(io::pipe().unwrap().1).stderr(io::pipe().unwrap().1);
        assert_eq!(both_closed.outcome().status, Some(status), "{arguments}");
    }
}

/// Types Ctrl-C once `script` has printed a line. Gives the status, and what followed that line.
fn interrupted(script: &str) -> (Option<i32>, String) {
    let mut command = on_terminal(&format!("run -- sh -c '{script}'")).0;
    let mut terminal = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut screen, mut rest) = (BufReader::new(terminal.stdout.take().unwrap()), String::new());
    screen.read_line(&mut String::new()).unwrap();
    terminal.stdin.as_ref().unwrap().write_all(b"\x03").unwrap();
    screen.read_to_string(&mut rest).unwrap();
    (terminal.wait().unwrap().code(), rest)
}

#[test]
fn ctrl_c_reaches_the_program_once_and_the_launcher_waits() {
    let (status, shown) =
        interrupted(r#"trap "echo caught" INT; sh -c "echo; exec sleep 30"; sleep 0.3; exit 5"#);
    assert_eq!((status, shown.matches("caught").count()), (Some(5), 1), "{shown}");
}

#[test]
fn ctrl_c_that_ends_the_program_ends_the_launcher() {
    assert_eq!(interrupted("echo; exec sleep 30").0, Some(130));
}

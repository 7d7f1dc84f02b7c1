//! The manual's examples. Each `$` line of a page is run, and must print the lines under it.

mod example;
mod findings;

use std::path::Path;
use std::process::Command;

use crate::harness::{Clinic, binary};
use crate::host::device_choice;

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs");

/// Runs the commands of `page` in a copy of the examples, starting in `folder`.
fn follow(page: &str, folder: &str, statuses: &[i32]) {
    let (docs, copy) = (Path::new(DOCS), tempfile::tempdir().unwrap());
    let copying = Command::new("cp").arg("-r").arg(docs.join("examples")).arg(copy.path()).status();
    assert!(copying.unwrap().success());
    let page = std::fs::read_to_string(docs.join(page)).unwrap();
    let (mut folder, mut found) = (copy.path().join(folder), Vec::new());
    for example in page.split("\n    $ ").skip(1) {
        let mut lines = example.lines();
        let command = lines.next().unwrap();
        if let Some(other) = command.strip_prefix("cd ") {
            folder.push(other);
            continue;
        }
        let outcome = shell(command).in_folder(&folder).outcome();
        let shown = lines.take_while(|line| line.is_empty() || line.starts_with("    "));
        let mut rest = outcome.stdout.as_str();
        for part in shown.flat_map(|line| lasting(line.trim()).split("...")) {
            let Some((_, after)) = rest.split_once(part) else {
                panic!("`{command}` does not go on with `{part}`:\n{}", outcome.stdout);
            };
            rest = after;
        }
        found.extend(outcome.status);
    }
    assert_eq!(found, statuses);
}

/// Runs `line` with the tests' `clinic` and device, and with little time for timing.
fn shell(line: &str) -> Clinic {
    let line = ["build", "launch", "compare"].iter().fold(line.to_owned(), |line, name| {
        line.replace(&format!("clinic {name} "), &format!("clinic {name} --device=\"$DEVICE\" "))
    });
    let line = line.replace("clinic compare ", "clinic compare --time=1ms ");
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("exec 2>&1; {}", line.replace("clinic ", "\"$CLINIC\" ")));
    Clinic::around(shell).env("CLINIC", binary()).env("DEVICE", device_choice())
}

/// What is left of a line without the times and the device that `compare` names.
fn lasting(line: &str) -> &str {
    match line.split_once(", on ") {
        Some((version, _)) => version,
        None if line.starts_with("A takes") => "99% interval",
        None if line.contains("times the speed") => "",
        None => line,
    }
}

#[test]
fn compare() {
    follow("compare.md", "examples/hash-table", &[0, 1, 1]);
}

#[test]
fn walkthroughs() {
    let statuses: [&[i32]; 5] = [&[1, 0, 0], &[1, 0, 0], &[1, 0, 0, 0], &[0, 0, 0], &[0, 0, 1]];
    follow("walkthroughs.md", "", &statuses.concat());
}

//! The examples that `clinic explain` prints. A faulty one reports its code, and a mended one is clean.

use std::path::Path;

use rayon::prelude::*;

use super::example::Machine;
use crate::harness::{clinic, headlines};

/// The codes that no example can cause on PoCL. If one has examples, only the mended one is run.
const NOT_REPRODUCIBLE: [(&str, &str); 4] = [
    ("device-access", "it needs a GPU's files in /dev, and a user who may not open them"),
    ("driver-message", "it needs a driver that calls a context's callback by itself"),
    ("failed-late", "it needs a GPU, since a kernel's fault on a CPU is a crash"),
    ("missing-flush", "it needs a driver that starts no command before a flush"),
];

fn reference() -> String {
    clinic(&["explain", "--all"]).outcome().stdout
}

/// Each code of a page, with the text under it.
fn sections(page: &str) -> Vec<(&str, &str)> {
    page.split("\n## ").skip(1).map(|section| section.split_once('\n').unwrap()).collect()
}

/// What is wrong with the examples in a code's entry. `ambient` are the doctor's findings about this machine.
fn verify(code: &str, entry: &str, machine: &Machine, ambient: &[&str]) -> Result<(), String> {
    let is_reproducible = NOT_REPRODUCIBLE.iter().all(|&(listed, _)| listed != code);
    let Some((faulty, _)) = entry.split_once("### Mended example") else {
        return if is_reproducible { Err(format!("`{code}` has no examples")) } else { Ok(()) };
    };
    let has_code = |headline: &str| headline.contains(&format!("[{code}]: "));
    if is_reproducible {
        let told = machine.run(faulty).stdout;
        if !headlines(&told).into_iter().any(has_code) {
            return Err(format!("the faulty example of `{code}` does not report it:\n{told}"));
        }
    }
    let mended = machine.run(entry);
    let (machines, own): (Vec<_>, Vec<_>) =
        headlines(&mended.stdout).into_iter().partition(|headline| ambient.contains(headline));
    let is_clean = own.iter().all(|headline| headline.starts_with("note[") && !has_code(headline));
    match is_clean && (mended.status == Some(0) || !machines.is_empty()) {
        true => Ok(()),
        false => Err(format!("the mended example of `{code}` fails:\n{}", mended.stdout)),
    }
}

/// `CLINIC_TEST_FINDING=CODE` runs the examples of one code.
#[test]
fn faulty_examples_report_their_code_and_mended_ones_do_not() {
    let (reference, machine) = (reference(), Machine::new());
    let mut entries = sections(&reference);
    if let Ok(chosen) = std::env::var("CLINIC_TEST_FINDING") {
        entries.retain(|&(code, _)| code == chosen);
    }
    assert!(!entries.is_empty());
    let diagnosis = machine.shell("clinic doctor", Path::new(".")).stdout;
    let ambient = headlines(&diagnosis);
    let failures: Vec<_> = (entries.into_par_iter().with_max_len(1))
        .filter_map(|(code, entry)| verify(code, entry, &machine, &ambient).err())
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_example_and_exception_belongs_to_a_code() {
    let reference = reference();
    let entries = sections(&reference);
    let entry = |code: &str| match entries.iter().find(|&&(known, _)| known == code) {
        Some(&(_, entry)) => entry,
        None => panic!("`{code}` is not a code"),
    };
    for (code, _) in NOT_REPRODUCIBLE {
        entry(code);
    }
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/explain")).unwrap();
    let paths = files.map(|file| file.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|ending| ending == "md")) {
        for (code, examples) in sections(&std::fs::read_to_string(&path).unwrap()) {
            let is_shown = entry(code).contains(examples.trim());
            assert!(is_shown, "`clinic explain {code}` does not show {}", path.display());
        }
    }
}

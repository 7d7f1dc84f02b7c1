//! gcc compiles the kernels as C, after `meaning.h`. Its checks for undefined behaviour are on, so a
//! kernel without a meaning is left out instead of being blamed on a repair.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::process::Command;

use anyhow::Context;

use super::Meaning;
use crate::repairs::case::{Arena, Case, ITEMS, Reader};
use crate::tools;

const FLAGS: &[&str] = &[
    "-ffp-contract=off",
    "-fgnu89-inline",
    "-fsigned-char",
    "-fno-builtin",
    "-fsanitize=undefined,float-cast-overflow,float-divide-by-zero",
    "-fno-sanitize=null,alignment,pointer-overflow",
    "-fsanitize-undefined-trap-on-error",
    "-Werror=implicit-function-declaration",
];

/// By the cases' numbers.
pub(super) fn meanings(cases: &[&Case]) -> anyhow::Result<HashMap<usize, Meaning>> {
    if cases.is_empty() {
        return Ok(HashMap::new());
    }
    let (arena, folder) = (Arena::new(cases), tempfile::tempdir()?);
    let [source, program, memory] = ["cases.c", "cases", "memory"].map(|it| folder.path().join(it));
    fs::write(&source, text(cases, &arena)?)?;
    fs::write(&memory, &arena.bytes)?;
    tools::output(Command::new("gcc").args(FLAGS).arg(source).arg("-o").arg(&program).arg("-lm"))?;
    let run = |arguments: &[&str]| {
        Command::new(&program).args(arguments).stdin(File::open(&memory)?).output()
    };
    let outputs = [run(&[])?, run(&["rival"])?];
    if let Some(trapped) = outputs.iter().find(|output| !output.status.success()) {
        let started = String::from_utf8_lossy(&trapped.stderr).lines().count();
        let mut others = cases.to_vec();
        let culprit = others.remove(started.checked_sub(1).context("gcc's program does not run")?);
        println!("kernel {} is left out: its behaviour is undefined in C", culprit.index);
        return meanings(&others);
    }
    let [in_c, rivals] = outputs.map(|output| arena.results(cases, &output.stdout));
    let meanings = cases.iter().zip(in_c).zip(rivals).map(|((case, results), rival)| {
        (case.index, Meaning { rival: case.difference(&rival, &results).map(|_| rival), results })
    });
    Ok(meanings.collect())
}

fn text(cases: &[&Case], arena: &Arena) -> Result<String, std::fmt::Error> {
    let mut text = format!("#define ITEMS {ITEMS}\n#define ARENA {}\n", arena.bytes.len());
    text.extend([include_str!("meaning.h"), include_str!("amd.h")]);
    text.extend(cases.iter().map(|it| it.text(&format!("void case_{}", it.index), Reader::Oracle)));
    text += "void launch_all(void) {\n";
    for (position, case) in cases.iter().enumerate() {
        let call = arena.call(position, case, "void *");
        writeln!(text, "    LAUNCH({}, {}, {call});", case.index, case.lanes)?;
    }
    Ok(text + "}\n")
}

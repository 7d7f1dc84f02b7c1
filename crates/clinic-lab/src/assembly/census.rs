//! Counts the `asm` statements of real kernels that have a translation.
//!
//! Most stand under conditions that no one build meets together, so they are read from the text, in every
//! branch and macro. An operand's type is then unknown: a statement counts if it has a translation with
//! the widths that its constraints give, or where they give none, with any.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clinic_assembly::{Dialect, Operand, OperandType, Refusal, Representation, Statement};
use clinic_syntax::{literal, token_texts};
use walkdir::WalkDir;

/// The operands after so many are taken to have 32 bits.
const MOST_GUESSES: usize = 8;

pub(super) fn take(folders: &[PathBuf]) -> anyhow::Result<()> {
    for folder in folders {
        let (mut all, mut refusals) = (0, BTreeMap::<Refusal, usize>::new());
        for entry in WalkDir::new(folder) {
            let entry = entry?;
            if !entry.file_type().is_file() {
                continue;
            }
            for outcome in translations(entry.path())? {
                all += 1;
                outcome.err().into_iter().for_each(|it| *refusals.entry(it).or_default() += 1);
            }
        }
        let translated = all - refusals.values().sum::<usize>();
        println!("{}: {translated} of {all} statements have a translation", folder.display());
        refusals.iter().for_each(|(refusal, count)| println!("{count:6}  {refusal}"));
    }
    Ok(())
}

/// One for each statement of a file that is in a vendor's language.
fn translations(file: &Path) -> anyhow::Result<Vec<Result<(), Refusal>>> {
    let text = String::from_utf8_lossy(&std::fs::read(file)?).into_owned();
    let mut tokens = token_texts(&text).filter(|it| *it != "\\");
    let mut outcomes = Vec::new();
    while tokens.any(|it| matches!(it, "asm" | "__asm" | "__asm__")) {
        if tokens.find(|it| !it.contains("volatile")) == Some("(") {
            outcomes.extend(translation(&sections(&mut tokens)));
        }
    }
    Ok(outcomes)
}

/// The tokens up to the closing parenthesis, between the colons, and without the operands' expressions.
fn sections<'a>(tokens: impl Iterator<Item = &'a str>) -> Vec<Vec<&'a str>> {
    let (mut sections, mut depth) = (vec![Vec::new()], 0);
    for token in tokens {
        match (token, depth) {
            (")", 0) => break,
            ("(", _) => depth += 1,
            (")", _) => depth -= 1,
            (":" | "::", 0) => sections.resize(sections.len() + token.len(), Vec::new()),
            (_, 0) => sections.last_mut().into_iter().for_each(|it| it.push(token)),
            _ => {}
        }
    }
    sections
}

fn strings(tokens: &[&str]) -> String {
    let strings = tokens.iter().filter(|it| it.starts_with('"'));
    let units = strings.flat_map(|it| literal::units(it).unwrap_or_default());
    units.filter_map(char::from_u32).collect()
}

fn translation(sections: &[Vec<&str>]) -> Option<Result<(), Refusal>> {
    if sections[0].iter().any(|it| !it.starts_with('"')) {
        return Some(Err("macros make its text, so it was not tried".to_owned()));
    }
    let lists = sections.iter().skip(1).take(2).filter(|list| !list.is_empty());
    let written: Vec<_> = lists.flat_map(|list| list.split(|it| *it == ",")).collect();
    let attempt = |wide: usize| {
        let guess = |(index, tokens): (usize, &&[&str])| {
            operand(tokens, index < MOST_GUESSES && wide >> index & 1 == 1)
        };
        let (template, operands) = (strings(&sections[0]), written.iter().enumerate().map(guess));
        let operands: Vec<_> = operands.collect();
        let dialect = Dialect::of(&template, &operands)?;
        let statement = Statement { dialect, template, operands, clobbers_memory: false };
        Some(clinic_assembly::translate(&[statement], |_| false).remove(0).map(drop))
    };
    (0..1 << written.len().min(MOST_GUESSES)).filter_map(attempt).min_by_key(Result::is_err)
}

fn operand(tokens: &[&str], is_wide: bool) -> Operand {
    let constraint = strings(tokens);
    let (name, bits) = match constraint.chars().last() {
        Some('h') => ("ushort", 16),
        Some('l' | 'd') => ("ulong", 64),
        Some('v' | 's') if is_wide => ("ulong", 64),
        _ => ("uint", 32),
    };
    let representation = Representation::Unsigned;
    Operand {
        name: if let ["[", name, ..] = tokens { Some((*name).to_owned()) } else { None },
        constant: constraint.ends_with(['i', 'n']).then_some(1),
        constraint,
        ty: Ok(OperandType { name: name.to_owned(), bits, representation }),
        is_unused: false,
        is_unstable: false,
    }
}

//! The files in `language/` and `warnings/`. A line that ends in `//~ code` must get that error, one that ends in
//! `//~ warning code` that warning, and no other line anything. Clang must reject the same lines.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use crate::reports;

const ADVICE: [&str; 5] =
    ["foreign-assembly", "long-long", "needs-fp64", "null-macro", "vector-subscript"];

fn check(folder: &str, name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/findings")
        .join(folder)
        .join(name)
        .with_extension("cl");
    let text = std::fs::read_to_string(&path).unwrap();
    let options =
        text.lines().next().and_then(|line| line.strip_prefix("// options: ")).unwrap_or_default();
    let expected: Vec<_> = (1u32..)
        .zip(text.lines())
        .filter_map(|(number, line)| Some((number, line.split_once("//~ ")?.1.to_owned())))
        .collect();

    let mut reports = reports(&text, options);
    // Those files are about what the language allows, not about what is wise.
    reports.retain(|report| folder != "language" || !ADVICE.contains(&report.code.as_str()));
    let mut mismatches = Vec::new();
    let mut unmet = expected.clone();
    for report in &reports {
        let found = (
            report.place.as_ref().unwrap().line,
            format!("{}{}", if report.is_error() { "" } else { "warning " }, report.code),
        );
        match unmet.iter().position(|wanted| *wanted == found) {
            Some(index) => _ = unmet.remove(index),
            None => {
                mismatches.push((found.0, format!("unexpected {}: {}", found.1, report.message)))
            }
        }
    }
    mismatches.extend(unmet.into_iter().map(|(line, code)| (line, format!("no {code}"))));

    let mut clang = Command::new("clang-15");
    clang
        .args(["-cl-std=CL1.2", "-fsyntax-only", "-ferror-limit=0", "-fno-spell-checking"])
        .args(options.split_whitespace());
    let log = String::from_utf8(clang.arg(&path).output().expect("clang-15 is installed").stderr)
        .unwrap();
    let line_of =
        |entry: &str| entry.strip_prefix(path.to_str()?)?.split(':').nth(1)?.parse::<u32>().ok();
    let errors =
        || log.lines().filter_map(|entry| Some((line_of(entry)?, entry.split_once("error: ")?.1)));
    let rejected: BTreeSet<_> = expected
        .iter()
        .filter(|(_, code)| !code.starts_with("warning"))
        .map(|&(line, _)| line)
        .collect();
    mismatches.extend(
        errors()
            .filter(|(line, _)| !rejected.contains(line))
            .map(|(line, error)| (line, format!("Clang says: {error}"))),
    );
    mismatches.extend(
        rejected
            .iter()
            .filter(|&&line| errors().all(|error| error.0 != line))
            .map(|&line| (line, "Clang accepts it".to_owned())),
    );

    mismatches.sort();
    let shown = |(line, mismatch): &(u32, String)| {
        format!(
            "{name}.cl:{line}: {mismatch}\n    {}\n",
            text.lines().nth(*line as usize - 1).unwrap_or_default()
        )
    };
    assert!(mismatches.is_empty(), "\n{}", mismatches.iter().map(shown).collect::<String>());
}

macro_rules! files {
    ($folder:literal: $($name:ident)+) => {$(
        #[test]
        fn $name() {
            check($folder, stringify!($name));
        }
    )+};
}

files!("language": address_spaces calls declarations directives expressions extensions initializers kernels statements vectors version_1_1 version_2_0 version_3_0);
files!("warnings": addresses barriers finite_math portability strides unset);

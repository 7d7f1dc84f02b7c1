//! The differential test against Clang.

mod builtins;
pub(crate) mod mutants;

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, ensure};
use clinic_rules::{Submission, examine};
use clinic_sema::Target;
use clinic_syntax::{Disk, Source, Version, Workspace};

use crate::corpus::{Case, Corpus};
use crate::tools;

/// The share of mutants on which the verdicts must agree.
const AGREEMENT: f64 = 0.995;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Part {
    Corpora,
    Mutants,
    Builtins,
}

pub(crate) struct Survey {
    pub(crate) corpora: Vec<Corpus>,
    /// None means all.
    pub(crate) parts: Vec<Part>,
    pub(crate) mutants: usize,
    pub(crate) seed: u64,
    pub(crate) has_all_versions: bool,
}

pub(crate) fn run(survey: &Survey) -> anyhow::Result<()> {
    let has = |part| survey.parts.is_empty() || survey.parts.contains(&part);
    let mut failures = Vec::new();
    for corpus in survey.corpora.iter().filter(|_| has(Part::Corpora)) {
        failures.extend(whole_files(corpus).err());
    }
    if has(Part::Mutants) {
        let agreement = mutants::compare(survey)?;
        failures.extend(
            (agreement < AGREEMENT).then(|| anyhow::anyhow!("too few mutants get Clang's verdict")),
        );
    }
    for version in Version::ALL.into_iter().filter(|&version| {
        // Clang 15 is older than OpenCL C 3.1.
        has(Part::Builtins)
            && version < Version::Cl31
            && (survey.has_all_versions || version == Version::default())
    }) {
        failures.extend(builtins::compare(version).err());
    }
    ensure!(
        failures.is_empty(),
        "{}",
        failures.iter().map(|failure| format!("{failure:#}")).collect::<Vec<_>>().join("; ")
    );
    Ok(())
}

fn whole_files(corpus: &Corpus) -> anyhow::Result<()> {
    let cases = corpus.cases()?;
    let verdicts = clinic_project::in_parallel(&cases, None, workspace, |workspace, case| {
        anyhow::Ok((
            clang_error(&case.path, case)?,
            clinic_errors(
                workspace,
                workspace.open(&case.path)?,
                &case.option_string(),
                &Target::default(),
            ),
        ))
    });
    let (mut accepted, mut false_errors, mut missed) = (0, 0, 0);
    for (case, verdict) in cases.iter().zip(verdicts) {
        let (clang, clinic) = verdict?;
        accepted += usize::from(clang.is_none());
        if let Some(difference) = difference(&clang, &clinic) {
            println!("  {}: {difference}", case.path.display());
            *(if clang.is_none() { &mut false_errors } else { &mut missed }) += 1;
        }
    }
    println!(
        "{}: Clang accepts {accepted} of {} files; Clinic rejects {false_errors} of those and accepts {missed} of the others",
        corpus.name(),
        cases.len()
    );
    ensure!(accepted > 0 && false_errors == 0, "false errors in {}", corpus.name());
    Ok(())
}

pub(crate) fn workspace() -> Workspace {
    Workspace::new(Disk)
}

/// Clang's first error in `file`, under the options of `case`.
pub(crate) fn clang_error(file: &Path, case: &Case) -> anyhow::Result<Option<String>> {
    let output = tools::clang()
        .args(["-fsyntax-only", "-ferror-limit=1"])
        .args(&case.options)
        .arg(file)
        .output()
        .context("cannot run clang-15")?;
    let log = String::from_utf8_lossy(&output.stderr);
    let message = log
        .lines()
        .find_map(|line| line.split_once("error: "))
        .map_or("no message", |(_, message)| message);
    Ok((!output.status.success()).then(|| message.to_owned()))
}

pub(crate) fn clinic_errors(
    workspace: &mut Workspace,
    source: Rc<Source>,
    options: &str,
    target: &Target,
) -> Vec<String> {
    let examination = examine(workspace, &Submission { source, options, target });
    examination
        .reports()
        .filter(|report| report.is_error())
        .map(|report| format!("[{}] {}", report.code, report.message))
        .collect()
}

fn difference(clang: &Option<String>, clinic: &[String]) -> Option<String> {
    match (clang, clinic.first()) {
        (Some(error), None) => Some(format!("only Clang rejects it: {error}")),
        (None, Some(error)) => Some(format!("only Clinic rejects it: {error}")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seeded_slice_gets_clangs_verdicts() {
        let corpora = Corpus::PACKAGED[..2].to_vec();
        let survey =
            Survey { corpora, parts: vec![], mutants: 400, seed: 1, has_all_versions: false };
        run(&survey).unwrap();
    }
}

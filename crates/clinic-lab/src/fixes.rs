//! `clinic fix` on copies of the corpora must cost no file its build, and no test its result.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};

use crate::agree::clang_error;
use crate::applications::piglit_line;
use crate::corpus::{Case, Corpus};
use crate::tools;

pub(crate) fn compare(corpora: &[Corpus], flags: &[String]) -> anyhow::Result<()> {
    let mut harmed = 0;
    for corpus in corpora {
        let (original, scratch) = (corpus.folder()?, tempfile::tempdir()?);
        let copy = scratch.path().join("copy");
        tools::output(Command::new("cp").arg("-r").args([&original, &copy]))?;
        let moved =
            |text: &str| text.replace(&*original.to_string_lossy(), &copy.to_string_lossy());
        let pairs: Vec<_> = (corpus.cases()?.into_iter())
            .map(|case| {
                // `-w` would hide the warnings from `fix` too.
                let options = case
                    .options
                    .iter()
                    .filter(|option| *option != "-w")
                    .map(|option| moved(option))
                    .collect();
                (Case { path: moved(&case.path.to_string_lossy()).into(), options }, case)
            })
            .collect();
        let mut repairs = 0;
        for (fixed, _) in &pairs {
            let reports = tools::reports(&fix(fixed, flags)?);
            repairs += reports.iter().filter(|report| report["severity"] == "note").count();
        }
        let changed = changed_files(&original, &copy)?;
        // An edit to a header may reach every file.
        let has_new_header =
            changed.iter().any(|name| !pairs.iter().any(|(_, case)| case.path == **name));
        let touched: Vec<_> = pairs
            .iter()
            .filter(|(_, case)| has_new_header || changed.iter().any(|name| case.path == **name))
            .collect();
        let verdicts = clinic_project::in_parallel(
            &touched,
            None,
            || (),
            |(), (fixed, case)| harm(case, fixed, flags),
        );
        let mut own = 0;
        for ((_, case), verdict) in touched.iter().zip(verdicts) {
            if let Some(harm) = verdict? {
                println!("  {}: {harm}", case.path.display());
                own += 1;
            }
        }
        println!(
            "{}: {repairs} repairs in {} files; {} of {} programs compared, {own} harmed",
            corpus.name(),
            changed.len(),
            touched.len(),
            pairs.len()
        );
        harmed += own;
    }
    ensure!(harmed == 0, "`fix` has done harm");
    Ok(())
}

/// Returns the standard output.
fn fix(case: &Case, flags: &[String]) -> anyhow::Result<String> {
    let mut fix = tools::clinic()?;
    fix.args(["fix", "--format", "json", "--options", &case.option_string()])
        .args(flags)
        .arg(&case.path);
    let output = fix.output()?;
    ensure!(
        matches!(output.status.code(), Some(0 | 1)),
        "{fix:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// By their paths in `original`.
fn changed_files(original: &Path, copy: &Path) -> anyhow::Result<Vec<std::path::PathBuf>> {
    let mut changed = Vec::new();
    for entry in walkdir::WalkDir::new(original) {
        let entry = entry?;
        if entry.file_type().is_file()
            && std::fs::read(entry.path())?
                != std::fs::read(copy.join(entry.path().strip_prefix(original)?))?
        {
            changed.push(entry.into_path());
        }
    }
    Ok(changed)
}

fn harm(case: &Case, fixed: &Case, flags: &[String]) -> anyhow::Result<Option<String>> {
    if let Some(error) = clang_error(&fixed.path, fixed)?
        && clang_error(&case.path, case)?.is_none()
    {
        return Ok(Some(format!("Clang now says: {error}")));
    }
    if !fix(fixed, &[flags, &["--diff".to_owned()]].concat())?.is_empty() {
        return Ok(Some("a second `fix` would change it again".to_owned()));
    }
    let passes = |test: &Path| -> anyhow::Result<bool> {
        let Some(line) = piglit_line(test)? else { return Ok(false) };
        let output =
            Command::new(&line[0]).args(&line[1..]).output().context("cannot run piglit")?;
        Ok(String::from_utf8_lossy(&output.stdout).contains("{\"result\": \"pass\""))
    };
    Ok((!passes(&fixed.path)? && passes(&case.path)?)
        .then(|| "its test no longer passes".to_owned()))
}

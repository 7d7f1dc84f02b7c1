//! Clang must accept the sanitizer's rewrite of every program that it accepts.

use std::path::Path;

use anyhow::ensure;
use clinic_instrument::{Checks, DeviceTraits, Input, instrument};
use clinic_sema::{Target, analyse};
use clinic_syntax::{Disk, Options, Workspace};

use crate::corpus::{Case, Corpus};
use crate::tools;

/// Of hashcat's many large kernels, every so many are taken.
const HASHCAT_STEP: usize = 25;

pub(crate) fn compile(corpora: &[Corpus]) -> anyhow::Result<()> {
    let mut failures = 0;
    for corpus in corpora {
        let step = if matches!(corpus, Corpus::Hashcat) { HASHCAT_STEP } else { 1 };
        let cases: Vec<_> = corpus.cases()?.into_iter().step_by(step).collect();
        let (mut programs, mut sites) = (0, 0);
        for (case, outcome) in cases.iter().zip(clinic_project::in_parallel(
            &cases,
            None,
            || Workspace::new(Disk),
            rewrite,
        )) {
            match outcome {
                Ok(found) => {
                    (programs, sites) =
                        (programs + usize::from(found.is_some()), sites + found.unwrap_or(0))
                }
                Err(error) => {
                    let error = error.to_string();
                    let first =
                        error.lines().find(|line| line.contains("error:")).unwrap_or(&error);
                    println!("  {}: {first}", case.path.display());
                    failures += 1;
                }
            }
        }
        println!("{}: {programs} programs compile with their {sites} checks", corpus.name());
    }
    ensure!(failures == 0, "{failures} rewrites do not compile");
    Ok(())
}

/// The number of checks, or `None` for a program with errors.
fn rewrite(workspace: &mut Workspace, case: &Case) -> anyhow::Result<Option<usize>> {
    let options = Options::parse(&case.option_string());
    let unit = analyse(workspace, workspace.open(&case.path)?, &options, &Target::default());
    let input =
        Input { unit: &unit, symbols: &workspace.symbols, options: &options, written: None };
    let Ok(instrumented) = instrument(&[input], Checks::ALL, DeviceTraits::PLAIN) else {
        return Ok(None);
    };
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, &instrumented.sources[0])?;
    let compile = |path: &Path, options: &[&String]| {
        tools::output(
            tools::clang()
                .args(["-fsyntax-only", "-w", "-fno-caret-diagnostics", "-target", "spir64"])
                .args(options)
                .arg(path),
        )
    };
    let version: Vec<_> =
        case.options.iter().filter(|option| option.starts_with("-cl-std")).collect();
    match compile(file.path(), &version) {
        Err(_) if compile(&case.path, &case.options.iter().collect::<Vec<_>>()).is_err() => {
            Ok(None)
        }
        compiled => compiled.map(|_| Some(instrumented.catalogue.sites())),
    }
}

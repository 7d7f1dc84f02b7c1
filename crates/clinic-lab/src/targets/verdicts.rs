//! Whether `check --target` accepts what the compiler accepts: probes, real files, and their mutants.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::ensure;
use clinic_offline::Stage;
use clinic_project::in_parallel;
use clinic_sema::Target;
use clinic_syntax::Source;
use fastrand::Rng;

use super::compiler::{Compiler, Measured};
use super::probes;
use crate::agree::mutants::Mutant;
use crate::agree::{clinic_errors, workspace};
use crate::corpus::{Case, Corpus};

#[derive(clap::Args)]
pub(super) struct Sample {
    /// [default: all]
    #[arg(long, value_name = "N")]
    probes: Option<usize>,
    /// How many files of each corpus
    #[arg(long, value_name = "N", default_value = "40")]
    files: usize,
    #[arg(long, value_name = "N", default_value = "300")]
    mutants: usize,
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Leave out piglit and hashcat, which are large downloads
    #[arg(long)]
    quick: bool,
    /// Fail unless this share of all verdicts agree
    #[arg(long, value_name = "PERCENT", default_value_t = 98.0)]
    at_least: f64,
    /// Also take all of llama.cpp's ggml/src/ggml-opencl/kernels
    #[arg(long, value_name = "FOLDER")]
    ggml: Option<PathBuf>,
}

struct Trial {
    name: String,
    path: PathBuf,
    source: String,
    options: String,
    stage: Stage,
}

pub(super) fn compare(
    measured: Measured,
    compiler: &Compiler,
    sample: &Sample,
) -> anyhow::Result<()> {
    let (target, mut random) = (measured.target()?, Rng::with_seed(sample.seed));
    let mut probes = probes::all(&["2.0", "3.0"]);
    random.shuffle(&mut probes);
    let probes =
        probes.into_iter().take(sample.probes.unwrap_or(usize::MAX)).map(|(line, probe)| Trial {
            name: format!("{} | {line}", probe.options),
            path: "probe.cl".into(),
            source: probe.source,
            options: probe.options,
            stage: Stage::Executable,
        });
    let mut parts = vec![("probes", Vec::from_iter(probes))];

    let (mut cases, mut small) = (Vec::new(), Vec::new());
    for corpus in &Corpus::PACKAGED[..if sample.quick { 2 } else { 4 }] {
        let mut own = corpus.cases()?;
        random.shuffle(&mut own);
        // A compiler takes seconds over one of hashcat's files.
        let is_large = matches!(corpus, Corpus::Hashcat);
        small.extend(own.iter().filter(|_| !is_large).take(50).cloned());
        cases.extend(own.into_iter().take(if is_large { sample.files / 4 } else { sample.files }));
    }
    parts.push(("files", cases.iter().map(whole_file).collect::<anyhow::Result<_>>()?));
    parts.push(("mutants", mutants(&small, sample.mutants, target, &mut random)?));
    if let Some(folder) = &sample.ggml {
        let with_options =
            |case: Case| Case { options: vec![crate::ggml::options(&case.path)], ..case };
        let cases = Corpus::Folder(folder.clone()).cases()?.into_iter().map(with_options);
        let trials =
            cases.map(|case| Ok(Trial { options: case.options.concat(), ..whole_file(&case)? }));
        parts.push(("ggml", trials.collect::<anyhow::Result<_>>()?));
    }

    let (mut all, mut differing) = (0, 0);
    for (part, trials) in parts.iter().filter(|(_, trials)| !trials.is_empty()) {
        let [accepted, false_errors, missed] = judge(trials, target, compiler)?;
        println!(
            "{} {part}: the compiler accepts {accepted}; Clinic rejects {false_errors} of those and accepts \
             {missed} of the others, so {:.1}% agree",
            trials.len(),
            100.0 - 100.0 * (false_errors + missed) as f64 / trials.len() as f64
        );
        ensure!(*part != "ggml" || false_errors == 0, "there are false errors in ggml");
        (all, differing) = (all + trials.len(), differing + false_errors + missed);
    }
    ensure!(
        differing as f64 <= (1.0 - sample.at_least / 100.0) * all as f64,
        "{differing} of {all} verdicts differ"
    );
    Ok(())
}

/// Code generation for a real file may take minutes, and seldom changes the verdict.
fn whole_file(case: &Case) -> anyhow::Result<Trial> {
    Ok(Trial {
        name: case.path.display().to_string(),
        path: case.path.clone(),
        source: workspace().open(&case.path)?.text().to_owned(),
        options: case.option_string(),
        stage: Stage::FrontEnd,
    })
}

fn mutants(
    cases: &[Case],
    count: usize,
    target: &Target,
    random: &mut Rng,
) -> anyhow::Result<Vec<Trial>> {
    let (mut trials, mut workspace) = (Vec::new(), workspace());
    // Only a file that the target accepts has mutants.
    for _ in 0..20 * count {
        let case = &cases[random.usize(..cases.len())];
        if trials.len() == count {
            break;
        } else if let Some(mutant) = Mutant::new(&mut workspace, case, target, random.u64(..))? {
            trials.push(Trial { name: mutant.change, source: mutant.text, ..whole_file(case)? });
        }
    }
    Ok(trials)
}

/// Prints each disagreement. Counts what the compiler accepts, the false errors, and the missed ones.
fn judge(trials: &[Trial], target: &Target, compiler: &Compiler) -> anyhow::Result<[usize; 3]> {
    let outcomes = in_parallel(trials, None, workspace, |workspace, trial| {
        let target = &Target { makes_object: trial.stage == Stage::FrontEnd, ..target.clone() };
        let source = Rc::new(Source::new(&trial.path, &trial.source));
        let errors = clinic_errors(workspace, source, &trial.options, target);
        anyhow::Ok((compiler.build(&trial.source, &trial.options, trial.stage)?, errors))
    });
    let [mut accepted, mut false_errors, mut missed] = [0; 3];
    for (trial, outcome) in trials.iter().zip(outcomes) {
        let (answer, errors) = outcome?;
        accepted += usize::from(answer.has_built);
        match (answer.has_built, errors.first()) {
            (true, Some(error)) => {
                false_errors += 1;
                println!("  {}\n    only Clinic rejects it: {error}", trial.name);
            }
            (false, None) => {
                missed += 1;
                let error = answer.log.lines().find(|line| line.to_lowercase().contains("error"));
                println!(
                    "  {}\n    only the compiler rejects it: {}",
                    trial.name,
                    error.unwrap_or(answer.log.trim())
                );
            }
            _ => {}
        }
    }
    Ok([accepted, false_errors, missed])
}

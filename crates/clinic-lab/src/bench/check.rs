//! The speed of `clinic check`: whole processes, on one core, with nothing cached but the files' pages.

use std::fmt::Write;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};

use super::{growth, median};
use crate::corpus::{Case, Corpus};
use crate::tools;

const USUAL_SIZE: usize = 1000;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    mebibytes: f64,
}

/// Runs `command`, which must accept its input.
fn measure(command: &Command) -> anyhow::Result<Cost> {
    let mut pinned = Command::new("taskset");
    pinned
        .args(["-c", "0", "time", "-f", "%M"])
        .arg(command.get_program())
        .args(command.get_args());
    let start = Instant::now();
    let output = pinned.output().context("cannot run taskset")?;
    let seconds = start.elapsed().as_secs_f64();
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}{log}",
        String::from_utf8_lossy(&output.stdout)
    );
    Ok(Cost {
        seconds,
        mebibytes: log.lines().next_back().unwrap_or_default().parse::<f64>()? / 1024.0,
    })
}

fn clang(case: &Case) -> anyhow::Result<Cost> {
    measure(tools::clang().arg("-fsyntax-only").args(&case.options).arg(&case.path))
}

fn clinic(case: &Case) -> anyhow::Result<Cost> {
    measure(tools::clinic()?.args(["check", "--options", &case.option_string()]).arg(&case.path))
}

/// hashcat itself builds with `-w`, which spares Clinic most of its analyses.
fn with_warnings(mut case: Case) -> Case {
    case.options.retain(|option| option != "-w");
    case
}

/// The median time of checking `text`, with its memory.
fn cost_of(text: &str) -> anyhow::Result<Cost> {
    let file = tempfile::Builder::new().suffix(".cl").tempfile()?;
    std::fs::write(&file, text)?;
    let case = Case { path: file.path().to_owned(), options: Vec::new() };
    let costs: Vec<_> = (0..7).map(|_| clinic(&case)).collect::<anyhow::Result<_>>()?;
    Ok(Cost { seconds: median(costs.iter().map(|cost| cost.seconds)), ..costs[0] })
}

pub(super) fn beside_clang(every: usize) -> anyhow::Result<()> {
    let all = Corpus::Hashcat.cases()?.into_iter().map(with_warnings);
    let cases: Vec<_> = all.step_by(every.max(1)).collect();
    let costs: Vec<_> = cases
        .iter()
        .map(|case| Ok([clang(case)?, clinic(case)?]))
        .collect::<anyhow::Result<_>>()?;
    let typical =
        |side: usize, part: fn(Cost) -> f64| median(costs.iter().map(|pair| part(pair[side])));
    for (side, name) in ["clang-15", "clinic"].into_iter().enumerate() {
        println!(
            "{name}, median of {} kernels: {:.1} ms, {:.0} MiB",
            cases.len(),
            1e3 * typical(side, |cost| cost.seconds),
            typical(side, |cost| cost.mebibytes)
        );
    }
    let ratios = || costs.iter().map(|[clang, clinic]| clang.seconds / clinic.seconds);
    println!(
        "times as fast: {:.1} on the median kernel, {:.1} at worst",
        median(ratios()),
        ratios().fold(f64::MAX, f64::min)
    );

    let mut config = String::new();
    for case in &cases {
        writeln!(
            config,
            "[[files]]\nmatch = {:?}\noptions = {:?}",
            case.path.file_name().unwrap_or_default(),
            case.option_string()
        )?;
    }
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, config)?;
    let all = measure(
        tools::clinic()?
            .args(["check", "--jobs", "1", "--config"])
            .arg(file.path())
            .args(cases.iter().map(|case| &case.path)),
    )?;
    let total: f64 = costs.iter().map(|[clang, _]| clang.seconds).sum();
    println!(
        "all in one call: {:.1} s and {:.0} MiB, against {total:.0} s: {:.1} times as fast",
        all.seconds,
        all.mebibytes,
        total / all.seconds
    );
    Ok(())
}

pub(super) fn scaling() -> anyhow::Result<()> {
    in_each_direction()?;
    in_copies()
}

/// Checks programs that grow tenfold in one respect each.
fn in_each_direction() -> anyhow::Result<()> {
    for (name, program) in growth::PROGRAMS {
        let (small, large) = (cost_of(&program(USUAL_SIZE))?, cost_of(&program(10 * USUAL_SIZE))?);
        println!(
            "{USUAL_SIZE} {name}: {:.1} ms, {:.0} MiB; ten times as many: {:.1} times the time, {:.1} times the memory",
            1e3 * small.seconds,
            small.mebibytes,
            large.seconds / small.seconds,
            large.mebibytes / small.mebibytes
        );
    }
    Ok(())
}

/// Checks one kernel, preprocessed, as a unit of several copies whose functions have distinct names.
fn in_copies() -> anyhow::Result<()> {
    let cases = Corpus::Hashcat.cases()?;
    let case = cases
        .iter()
        .find(|case| case.path.ends_with("m01400_a0-pure.cl"))
        .context("hashcat has no such kernel")?;
    let text = tools::output(
        tools::clang().args(["-E", "-P", "-cl-no-stdinc"]).args(&case.options).arg(&case.path),
    )?;
    let mut workspace = clinic_syntax::Workspace::new(clinic_syntax::Disk);
    let source = std::rc::Rc::new(clinic_syntax::Source::new("unit", text.clone()));
    let unit =
        clinic_sema::analyse(&mut workspace, source, &Default::default(), &Default::default());
    let declared = unit.tree.functions.iter().map(|function| function.name.symbol);
    let mut own: std::collections::HashSet<_> =
        declared.map(|name| &workspace.symbols[name]).collect();
    let variables = unit
        .tree
        .variables
        .iter()
        .filter(|variable| variable.storage == clinic_sema::tree::Storage::Static);
    own.extend(variables.map(|variable| &workspace.symbols[variable.name.symbol]));
    for tag in unit.types.tags.iter() {
        own.extend(
            [Some(tag.name.symbol), tag.alias]
                .into_iter()
                .flatten()
                .map(|name| &workspace.symbols[name]),
        );
    }
    let is_enumerator = |word: &str| {
        word.len() > 4 && word.starts_with(char::is_uppercase) && !word.starts_with("CLK_")
    };
    let copy = |number: usize| {
        let words = text
            .split_inclusive(|character: char| !character.is_alphanumeric() && character != '_');
        words.fold(String::new(), |mut copy, word| {
            let (name, rest) = word.split_at(word.len() - 1);
            let is_renamed = !name.is_empty() && (own.contains(name) || is_enumerator(name));
            _ = if is_renamed {
                write!(copy, "{name}_copy{number}{rest}")
            } else {
                write!(copy, "{word}")
            };
            copy
        })
    };
    for copies in [1, 2, 5, 10, 20] {
        let cost = cost_of(&(0..copies).map(copy).collect::<String>())?;
        let (time, memory) = (1e3 * cost.seconds, cost.mebibytes);
        println!(
            "{copies:2} copies: {time:6.1} ms, {memory:4.0} MiB; for each copy {:.1} ms, {:.1} MiB",
            time / copies as f64,
            memory / copies as f64
        );
    }
    Ok(())
}

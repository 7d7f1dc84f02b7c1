//! Runs every row of the tables of `clinic-assembly` on edge and random values.
//!
//! Each translation is compared with a model in Rust. On NVIDIA, a translation of PTX is also
//! compared with the real instruction. A row that the model lacks is a failure, so every row is
//! tested.

mod case;
mod census;
mod floats;
mod gcn;
mod ptx;
mod values;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context as _, ensure};
use clinic_assembly::{Dialect, table};
use clinic_runtime::{Argument, Context};
use clinic_syntax::{Disk, Source, Workspace};
use opencl3::device::CL_FP_DENORM;

use self::case::{Case, GROUP, ITEMS, Results};
use crate::tools;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long, default_value = "")]
    device: String,
    /// Only the instructions that begin with one of these
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out the instructions that begin with one of these
    #[arg(long, value_delimiter = ',')]
    except: Vec<String>,
    /// Take every Nth instruction
    #[arg(long, default_value = "1")]
    every: usize,
    /// Begin with this one of them
    #[arg(long, default_value = "0")]
    first: usize,
    /// How many instructions a kernel has
    #[arg(long, default_value = "48")]
    batch: usize,
    /// Instead, count the statements in these folders that have a translation
    #[arg(long, num_args = 1..)]
    census: Vec<PathBuf>,
}

pub(crate) fn compare(arguments: &Arguments) -> anyhow::Result<()> {
    if !arguments.census.is_empty() {
        return census::take(&arguments.census);
    }
    let context = Context::new(&tools::device(&arguments.device)?)?;
    let device = context.device();
    let of = |dialect| table::forms(dialect).iter().flat_map(move |form| Case::all(dialect, form));
    let begins =
        |case: &Case, starts: &[String]| starts.iter().any(|it| case.form.mnemonic.starts_with(it));
    let cases = (of(Dialect::Ptx).chain(of(Dialect::Gcn)))
        .filter(|it| {
            (arguments.only.is_empty() || begins(it, &arguments.only))
                && !begins(it, &arguments.except)
        })
        .skip(arguments.first)
        .step_by(arguments.every.max(1));
    let (cases, impossible): (Vec<_>, Vec<_>) =
        cases.partition(|case| !case.needs_double() || device.has_extension("cl_khr_fp64"));

    let (mut wrong, mut on_hardware) = (0, 0);
    for cases in cases.chunk_by(|this, that| this.dialect == that.dialect) {
        let is_native =
            device.target().compiler.assembly.as_deref() == Some(cases[0].dialect.name());
        on_hardware += if is_native { cases.len() } else { 0 };
        for batch in cases.chunks(arguments.batch.max(1)) {
            wrong += check(&context, batch, is_native);
        }
    }
    println!(
        "{}: {} instructions on {ITEMS} inputs each, {on_hardware} of them beside the hardware's own: {wrong} wrong",
        device.name,
        cases.len(),
    );
    if !impossible.is_empty() {
        println!("{} more need `double`, which the device lacks", impossible.len());
    }
    ensure!(wrong == 0 && !cases.is_empty(), "not every translation is shown to be right");
    Ok(())
}

/// Prints what is wrong, and returns the number of such cases.
fn check(context: &Context, cases: &[Case], is_native: bool) -> usize {
    let (source, inputs) = (case::kernel(cases), Vec::from_iter(cases.iter().map(values::inputs)));
    let run = |source: &str, options| launch(context, source, options, &inputs.concat());
    let outcome = match is_native {
        true => translated(context, &source)
            .and_then(|text| Ok((run(&text, "-D CLINIC_NO_PTX")?, Some(run(&source, "")?)))),
        false => run(&source, "-Werror").map(|results| (results, None)),
    };
    let (results, real) = match (outcome, cases) {
        (Ok(results), _) => results,
        (Err(error), [case]) => {
            println!("{case}: {error:#}");
            return 1;
        }
        (Err(_), _) => {
            return cases
                .chunks(cases.len().div_ceil(2))
                .map(|it| check(context, it, is_native))
                .sum();
        }
    };
    let has_denormals =
        context.device().handle.single_fp_config().is_ok_and(|it| it & CL_FP_DENORM != 0);
    let is_wrong = |&(index, case): &(usize, &Case)| {
        let (own, inputs) = (index * ITEMS..(index + 1) * ITEMS, &inputs[index]);
        let Some(modelled) = case.expected(inputs) else {
            println!("{case}: the model lacks it");
            return true;
        };
        let references = real.iter().map(|real| ("hardware", &real[own.clone()]));
        let mut references = references.chain([("model", &modelled[..])]);
        references.any(|(name, expected)| {
            let differs = |&item: &usize| {
                let (found, expected) = (results[own.start + item], expected[item]);
                !case.agree(found, expected) && (has_denormals || !case.may_flush(inputs[item], found, expected))
            };
            let items: Vec<_> = (0..ITEMS).filter(differs).collect();
            for &item in items.iter().step_by(items.len().div_ceil(4).max(1)) {
                let (inputs, found, expected) = (inputs[item], results[own.start + item], expected[item]);
                println!("{case}: item {item}, one of {}: {inputs:x?} gives {found:x?}, and the {name} {expected:x?}", items.len());
            }
            !items.is_empty()
        })
    };
    cases.iter().enumerate().filter(is_wrong).count()
}

/// What the device would be given if its compiler did not take the assembly.
fn translated(context: &Context, source: &str) -> anyhow::Result<String> {
    let mut target = context.device().target();
    target.compiler.assembly = None;
    let source = Rc::new(Source::new("assembly.cl", source));
    let repaired = clinic_rules::repair(&mut Workspace::new(Disk), &source, "", &[target], &[]);
    let repaired = repaired.context("nothing was translated")?;
    ensure!(repaired.errors.is_empty(), "{}", repaired.errors[0].message);
    Ok(String::from_utf8(repaired.source())?)
}

fn launch(
    context: &Context,
    source: &str,
    options: &str,
    inputs: &[case::Inputs],
) -> anyhow::Result<Vec<Results>> {
    let (kernel, queue) =
        (context.build("assembly.cl", source, options)?.kernel("k")?, context.queue()?);
    let results = vec![Results::default(); inputs.len()];
    let (inputs, results) = (queue.upload(inputs)?, queue.upload(&results)?);
    let arguments = [Argument::buffer(&inputs), Argument::buffer(&results)];
    queue.launch(&kernel, &case::GLOBAL, &GROUP, &arguments)?.wait()?;
    Ok(queue.download(&results)?)
}

//! The measured targets against their real compilers.

pub(crate) mod compiler;
mod derive;
mod probes;
mod verdicts;

use std::path::PathBuf;

use self::compiler::{Compiler, Measured};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    target: Measured,
    /// Keep the compiler's answers in this file, and take from it those that it has
    #[arg(long, value_name = "FILE", global = true)]
    record: Option<PathBuf>,
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// Print the target's profile, as the compiler's answers give it
    Derive,
    /// Compare the verdicts of `check --target` with the compiler's
    Agree(verdicts::Sample),
}

pub(crate) fn run(Arguments { target, record, job }: &Arguments) -> anyhow::Result<()> {
    let compiler = Compiler::new(*target, record.as_deref())?;
    match job {
        Job::Derive => derive::profile(*target, &compiler).map(|profile| print!("{profile}")),
        Job::Agree(sample) => verdicts::compare(*target, &compiler, sample),
    }
}

//! The `clinic-kernels` command.

#![forbid(unsafe_code)]

mod commands;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clinic_kernels::runtime::{Context, Error, restart_with_writable_cache};

/// A fault was found.
const FOUND: u8 = 1;
/// The job could not be done.
const TROUBLE: u8 = 2;

/// Sobel edges, non-local means, CryptoNight and Equihash on any OpenCL device.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(flatten)]
    device: DeviceChoice,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Images(commands::images::Command),
    #[command(flatten)]
    Hashes(commands::hashes::Command),
    /// Check each kernel's result, then time it
    Bench(commands::bench::Bench),
    /// Print a script that completes commands in a shell
    Completions(clinic_usage::Completions),
    /// Write the manual pages
    Manual(clinic_usage::Manual),
}

#[derive(clap::Args)]
struct DeviceChoice {
    /// An index from `clinic devices`, or part of a name [default: the best GPU, else a CPU]
    #[arg(long, global = true, value_name = "SEL")]
    device: Option<String>,
}

impl DeviceChoice {
    fn open(&self) -> Result<Context, Error> {
        Context::open(self.device.as_deref())
    }
}

fn main() -> ExitCode {
    let Arguments { device, command } = Arguments::parse();
    restart_with_writable_cache();
    let outcome = match command {
        Command::Images(command) => command.run(&device),
        Command::Hashes(command) => command.run(&device),
        Command::Bench(bench) => bench.run(&device),
        Command::Completions(shell) => {
            shell.print(Arguments::command()).map(|()| ExitCode::SUCCESS)
        }
        Command::Manual(pages) => pages.write(Arguments::command()).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|trouble| {
        // The reader has seen enough.
        if trouble.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        _ = writeln!(io::stderr(), "error: {trouble:#}");
        ExitCode::from(TROUBLE)
    })
}

//! `clinic-kernels equihash`

use std::io::{Write, stderr, stdout};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, anyhow};
use clinic_kernels::equihash::{Header, NONCE_OFFSET, Solution, Solver, nonces, verify};

use super::{MemoryLimit, from_hex};
use crate::{DeviceChoice, FOUND};

/// What a block has before its solution.
const LENGTH: &[u8] = &[0xfd, 0x40, 0x05];

#[derive(clap::Subcommand)]
pub(crate) enum Equihash {
    /// Print the solutions for a header, one a line
    Solve(Solve),
    /// Check a solution, and say which condition it breaks; needs no device
    Verify(Verify),
}

#[derive(clap::Args)]
pub(crate) struct Solve {
    /// The 140-byte header, with its nonce
    #[arg(long, value_name = "HEX")]
    header: String,
    /// Try this many nonces, from the header's own; print each solution after its nonce
    #[arg(long, value_name = "COUNT")]
    nonces: Option<NonZeroUsize>,
    #[command(flatten)]
    memory: MemoryLimit,
}

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The 140-byte header, with its nonce
    #[arg(long, value_name = "HEX")]
    header: String,
    /// The 1,344-byte solution
    #[arg(long, value_name = "HEX")]
    solution: String,
}

impl Equihash {
    pub(super) fn run(&self, device: &DeviceChoice) -> anyhow::Result<ExitCode> {
        match self {
            Self::Solve(command) => command.run(device),
            Self::Verify(command) => command.run(),
        }
    }
}

impl Solve {
    fn run(&self, device: &DeviceChoice) -> anyhow::Result<ExitCode> {
        let headers = nonces(header(&self.header)?);
        let mut solver = Solver::with_memory(&device.open()?, self.memory.bytes())?;
        let (start, mut solutions, mut dropped) = (Instant::now(), 0, 0);
        for solved in solver.solve_each(headers.take(self.nonces.map_or(1, NonZeroUsize::get))) {
            let solved = solved?;
            let nonce = self.nonces.map(|_| hex::encode(&solved.header[NONCE_OFFSET..]) + " ");
            for solution in &solved.solutions {
                writeln!(stdout(), "{}{}", nonce.as_deref().unwrap_or(""), hex::encode(solution))?;
            }
            solutions += solved.solutions.len();
            dropped += u64::from(solved.dropped);
        }
        let time = start.elapsed();
        writeln!(stderr(), "found {solutions} in {time:.2?}; dropped {dropped} for lack of room")?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Verify {
    fn run(&self) -> anyhow::Result<ExitCode> {
        let header = header(&self.header)?;
        let solution = from_hex(&self.solution).context("the solution")?;
        let bare = solution.strip_prefix(LENGTH).filter(|rest| rest.len() == size_of::<Solution>());
        let (verdict, status) =
            match verify(&header, &exactly("solution", bare.unwrap_or(&solution))?) {
                Ok(()) => ("valid".to_owned(), ExitCode::SUCCESS),
                Err(invalid) => (format!("invalid: {invalid}"), FOUND.into()),
            };
        // The status carries the verdict, whether or not anyone reads.
        _ = writeln!(stdout(), "{verdict}");
        Ok(status)
    }
}

/// Not a value parser, because clap would repeat thousands of digits in its message.
fn header(text: &str) -> anyhow::Result<Header> {
    exactly("header", &from_hex(text).context("the header")?)
}

fn exactly<const BYTES: usize>(name: &str, bytes: &[u8]) -> anyhow::Result<[u8; BYTES]> {
    let given = bytes.len();
    bytes.try_into().map_err(|_| {
        anyhow!("the {name} has {given} bytes, but must have {BYTES} ({} hex digits)", 2 * BYTES)
    })
}

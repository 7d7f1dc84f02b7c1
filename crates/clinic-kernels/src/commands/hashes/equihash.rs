//! `clinic-kernels equihash`

use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use clinic_kernels::equihash::verify;

use super::from_hex;
use crate::{DeviceChoice, FOUND};

#[derive(clap::Subcommand)]
pub(crate) enum Equihash {
    /// Check a solution, and say which condition it breaks; needs no device
    Verify {
        /// The 140-byte header, with its nonce
        #[arg(long, value_name = "HEX")]
        header: String,
        /// The 1,344-byte solution
        #[arg(long, value_name = "HEX")]
        solution: String,
    },
}

impl Equihash {
    pub(super) fn run(&self, _: &DeviceChoice) -> anyhow::Result<ExitCode> {
        match self {
            Self::Verify { header, solution } => {
                match verify(&exactly("header", header)?, &exactly("solution", solution)?) {
                    Ok(()) => writeln!(stdout(), "valid")?,
                    Err(invalid) => {
                        writeln!(stdout(), "invalid: {invalid}")?;
                        return Ok(FOUND.into());
                    }
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Not a value parser, because clap would repeat thousands of digits in its message.
fn exactly<const BYTES: usize>(name: &str, text: &str) -> anyhow::Result<[u8; BYTES]> {
    let bytes = from_hex(text).with_context(|| format!("the {name}"))?;
    let given = bytes.len();
    bytes.try_into().map_err(|_| {
        anyhow!("the {name} has {given} bytes, but must have {BYTES} ({} hex digits)", 2 * BYTES)
    })
}

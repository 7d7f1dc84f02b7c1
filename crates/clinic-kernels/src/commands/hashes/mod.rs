//! `clinic-kernels cryptonight` and `clinic-kernels equihash`

pub(crate) mod bench;
mod cryptonight;
mod equihash;

use std::process::ExitCode;

use anyhow::{anyhow, bail};

use crate::DeviceChoice;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print the CryptoNight digest of each input, or search a range of nonces
    Cryptonight(cryptonight::Cryptonight),
    /// Solve Equihash (200, 9), or check a solution
    #[command(subcommand)]
    Equihash(equihash::Equihash),
}

impl Command {
    pub(crate) fn run(&self, device: &DeviceChoice) -> anyhow::Result<ExitCode> {
        match self {
            Self::Cryptonight(command) => command.run(device),
            Self::Equihash(command) => command.run(device),
        }
    }
}

#[derive(clap::Args)]
struct MemoryLimit {
    /// Use at most this much device memory [default: up to 7/8 of it]
    #[arg(long, value_name = "MIB")]
    memory: Option<u64>,
}

impl MemoryLimit {
    fn bytes(&self) -> u64 {
        self.memory.map_or(u64::MAX, |mebibytes| mebibytes.saturating_mul(1 << 20))
    }
}

/// Takes either case, with or without `0x`.
fn from_hex(text: &str) -> anyhow::Result<Vec<u8>> {
    let text = text.trim();
    let digits = text.strip_prefix("0x").unwrap_or(text);
    if let Some((at, bad)) = digits.char_indices().find(|(_, digit)| !digit.is_ascii_hexdigit()) {
        bail!("character {} is {bad:?}, not a hex digit", text.len() - digits.len() + at + 1);
    }
    hex::decode(digits).map_err(|_| anyhow!("an odd number of hex digits ({})", digits.len()))
}

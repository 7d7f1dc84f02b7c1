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

/// Takes either case, `0x` in front, and blanks or colons between bytes, as hex dumps have them.
fn from_hex(text: &str) -> anyhow::Result<Vec<u8>> {
    let rest = text.trim_start();
    let start =
        text.len() - rest.strip_prefix("0x").or(rest.strip_prefix("0X")).unwrap_or(rest).len();
    let mut digits = String::new();
    for (number, character) in (text[..start].chars().count() + 1..).zip(text[start..].chars()) {
        match character {
            _ if character.is_ascii_hexdigit() => digits.push(character),
            _ if !character.is_whitespace() && character != ':' => {
                bail!("character {number} is {character:?}, not a hex digit")
            }
            _ if digits.len() % 2 == 1 => {
                bail!("character {number} follows an odd number of hex digits")
            }
            _ => {}
        }
    }
    hex::decode(&digits).map_err(|_| anyhow!("an odd number of hex digits ({})", digits.len()))
}

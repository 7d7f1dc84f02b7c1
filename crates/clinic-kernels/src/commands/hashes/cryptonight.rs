//! `clinic-kernels cryptonight`

use std::io::{Read, Write, stderr, stdin, stdout};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, bail};
use clap::{ArgGroup, value_parser};
use clinic_kernels::cryptonight::{Hasher, Target};

use super::{MemoryLimit, from_hex};
use crate::DeviceChoice;
use crate::commands::name;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(clap::Args)]
#[command(group(ArgGroup::new("inputs").required(true)))]
#[command(group(ArgGroup::new("goal").requires("nonces")))]
pub(crate) struct Cryptonight {
    /// Files to hash; `-` is standard input
    #[arg(group = "inputs", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Inputs in hex; "" is the empty input
    #[arg(long, group = "inputs", num_args = 1..)]
    hex: Vec<String>,
    /// A file with one input a line, in hex; `-` is standard input
    #[arg(long, group = "inputs", value_name = "FILE")]
    hex_lines: Option<PathBuf>,
    #[command(flatten)]
    memory: MemoryLimit,
    /// Try this many nonces at offset 39 of the one input; print each that is accepted, and its digest
    #[arg(long, requires = "goal", value_name = "COUNT", help_heading = "Search")]
    #[arg(value_parser = value_parser!(u64).range(1..=1 << 32))]
    nonces: Option<u64>,
    /// The nonce to start from
    #[arg(
        long,
        requires = "nonces",
        default_value_t = 0,
        value_name = "N",
        help_heading = "Search"
    )]
    first_nonce: u32,
    /// Accept a digest whose last 1 to 32 bytes are at most these; both are little-endian
    #[arg(long, group = "goal", value_name = "HEX", value_parser = target, help_heading = "Search")]
    target: Option<Target>,
    /// Accept one digest in N, on average
    #[arg(long, group = "goal", value_name = "N", help_heading = "Search")]
    difficulty: Option<NonZeroU64>,
}

impl Cryptonight {
    pub(super) fn run(&self, device: &DeviceChoice) -> anyhow::Result<ExitCode> {
        let inputs = self.inputs()?;
        match self.nonces.zip(self.target.or(self.difficulty.map(Target::from_difficulty))) {
            Some((count, target)) => self.search(device, &inputs, count, target)?,
            None => {
                for digest in self.hasher(device)?.digests(&inputs) {
                    writeln!(stdout(), "{}", hex::encode(digest?))?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn search(
        &self,
        device: &DeviceChoice,
        inputs: &[Vec<u8>],
        count: u64,
        target: Target,
    ) -> anyhow::Result<()> {
        let [input] = inputs else { bail!("a search takes one input, not {}", inputs.len()) };
        let first = self.first_nonce;
        let Ok(last) = u32::try_from(u64::from(first) + count - 1) else {
            bail!("{count} nonces from {first} run past the last one, {}", u32::MAX);
        };
        let mut hasher = self.hasher(device)?;
        let (start, mut accepted) = (Instant::now(), 0u64);
        for found in hasher.search(input, first..=last, target)? {
            let (nonce, digest) = found?;
            writeln!(stdout(), "{nonce} {}", hex::encode(digest))?;
            accepted += 1;
        }
        writeln!(stderr(), "accepted {accepted} of {count} in {:.2?}", start.elapsed())?;
        Ok(())
    }

    fn hasher(&self, device: &DeviceChoice) -> anyhow::Result<Hasher> {
        Ok(Hasher::with_memory(&device.open()?, self.memory.bytes())?)
    }

    /// All are read before any is hashed, so a bad one leaves no partial list of digests.
    fn inputs(&self) -> anyhow::Result<Vec<Vec<u8>>> {
        if let Some(path) = &self.hex_lines {
            let place = |line| format!("line {line} of {}", name(path, "input"));
            let bytes = read(path)?;
            decode_all(
                String::from_utf8_lossy(&bytes).trim_start_matches(BYTE_ORDER_MARK).lines(),
                place,
            )
        } else if self.files.is_empty() {
            decode_all(self.hex.iter().map(String::as_str), |number| format!("input {number}"))
        } else if self.files.iter().filter(|&path| path == "-").count() > 1 {
            bail!("standard input can be read only once")
        } else {
            self.files.iter().map(|path| read(path)).collect()
        }
    }
}

fn decode_all<'a>(
    texts: impl Iterator<Item = &'a str>,
    place: impl Fn(usize) -> String,
) -> anyhow::Result<Vec<Vec<u8>>> {
    texts.zip(1..).map(|(text, number)| from_hex(text).with_context(|| place(number))).collect()
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let outcome = match path == "-" {
        true => stdin().read_to_end(&mut bytes).map(|_| bytes),
        false => std::fs::read(path),
    };
    outcome.with_context(|| format!("cannot read {}", name(path, "input")))
}

fn target(text: &str) -> anyhow::Result<Target> {
    let bytes = from_hex(text)?;
    Target::from_last_bytes(&bytes)
        .with_context(|| format!("a target has 1 to 32 bytes, not {}", bytes.len()))
}

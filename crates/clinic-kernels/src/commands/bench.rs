//! `clinic-kernels bench`

use std::io::{Write, stdout};
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clinic_kernels::measure::DeviceCopy;
use clinic_kernels::runtime::Queue;

use super::{hashes, images};
use crate::{DeviceChoice, FOUND};

/// Checks a result, then prints its times. The copy was measured in the same run.
type Benchmark = fn(&Queue, &DeviceCopy, &mut dyn Write) -> anyhow::Result<()>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("copy", |_, _, _| Ok(())),
    ("edges", images::bench::edges),
    ("denoise", images::bench::denoise),
    ("cryptonight", hashes::bench::cryptonight),
    ("equihash", hashes::bench::equihash),
];

/// The size of 8192 by 8192 floats, which no cache holds.
const COPIED_BYTES: usize = 256 << 20;

/// The error of a benchmark whose kernel gave a wrong result.
#[derive(Debug, thiserror::Error)]
#[error("wrong result: {0}")]
pub(crate) struct WrongResult(pub(crate) String);

#[derive(clap::Args)]
pub(crate) struct Bench {
    /// The one benchmark to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(BENCHMARKS.iter().map(|(name, _)| name)))]
    name: Option<String>,
}

impl Bench {
    pub(crate) fn run(&self, device: &DeviceChoice) -> anyhow::Result<ExitCode> {
        let (queue, out) = (device.open()?.queue()?, &mut stdout());
        let device = queue.context().device();
        writeln!(out, "device: {} ({}, driver {})", device.name, device.platform, device.driver)?;
        if let Some(notice) = queue.context().clock()?.notice() {
            writeln!(out, "{notice}")?;
        }
        let copy = DeviceCopy::measure(&queue, COPIED_BYTES.min(device.limits.buffer as usize))?;
        let (size, rate) = (copy.bytes >> 20, copy.gigabytes_a_second());
        writeln!(out, "copy: {size} MiB in {:.3?}, {rate:.0} GB/s read and written", copy.time)?;

        let mut status = ExitCode::SUCCESS;
        let is_wanted = |name: &str| self.name.as_deref().is_none_or(|wanted| wanted == name);
        for (name, benchmark) in BENCHMARKS.iter().filter(|(name, _)| is_wanted(name)) {
            if let Err(error) = benchmark(&queue, &copy, out) {
                writeln!(out, "{name}: {}", error.downcast::<WrongResult>()?)?;
                status = FOUND.into();
            }
        }
        Ok(status)
    }
}

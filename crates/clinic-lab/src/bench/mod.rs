//! Benchmarks. Each checks its results first, and times its peer in the same run.

mod advice;
mod amd;
mod check;
mod cuda;
mod editor;
mod growth;
mod layer;
mod lines;
mod pair;
mod patterns;
mod sanitize;
mod search;
mod sub_groups;
mod verdicts;
mod wavefronts;
mod workloads;

use anyhow::Context;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};

#[derive(clap::Subcommand)]
pub(crate) enum Benchmark {
    /// `clinic check` beside `clang-15 -fsyntax-only`, on hashcat's kernels and with warnings on
    Check {
        /// Take every Nth kernel
        #[arg(long, default_value = "1")]
        every: usize,
    },
    /// How long `clinic lsp` takes over edits and questions, in hashcat's kernels
    Editor {
        /// Take every Nth kernel
        #[arg(long, default_value = "10")]
        every: usize,
    },
    /// Time and memory of `clinic check` on programs that grow in branches, variables, kernels and findings
    Scaling,
    /// A launch and a cold build, with and without `clinic run`
    Layer(OnDevice),
    /// AMD's functions with PTX instructions, beside their portable forms
    Amd(OnDevice),
    /// An emulated sub-group reduction, beside shuffles written in PTX
    SubGroups(OnDevice),
    /// Kernels for wavefronts of 64 on NVIDIA, beside ports by hand
    Wavefronts(OnDevice),
    /// Six kinds of kernel under the sanitizer, beside the bare driver and compute-sanitizer or Oclgrind
    Sanitize(sanitize::Arguments),
    /// What `--profile=lines` costs, or its counts beside Nsight Compute's
    Lines(lines::Arguments),
    /// The first advice for kernels that are slow in a known way, and the gain from following it
    Advice(advice::Arguments),
    /// The search of `clinic tune` beside a random one, replayed on the times of an exhaustive run
    Search(search::Arguments),
    /// How often `clinic compare` calls a version faster or slower
    Verdicts(verdicts::Arguments),
}

#[derive(clap::Args)]
pub(crate) struct OnDevice {
    #[arg(long, default_value = "")]
    device: String,
    /// Be the application that is measured
    #[arg(long, hide = true)]
    inside: bool,
}

pub(crate) fn run(benchmark: Benchmark) -> anyhow::Result<()> {
    match benchmark {
        Benchmark::Check { every } => check::beside_clang(every),
        Benchmark::Sanitize(arguments) => sanitize::run(&arguments),
        Benchmark::Lines(arguments) => lines::run(&arguments),
        Benchmark::Advice(arguments) => advice::run(&arguments),
        Benchmark::Search(arguments) => search::replay(&arguments),
        Benchmark::Verdicts(arguments) => verdicts::count(&arguments),
        Benchmark::SubGroups(on) => sub_groups::compare(&on),
        Benchmark::Wavefronts(on) => wavefronts::compare(&on),
        Benchmark::Editor { every } => editor::run(every),
        Benchmark::Scaling => check::scaling(),
        Benchmark::Layer(on) if on.inside => layer::application(&on),
        Benchmark::Layer(on) => layer::compare(&on),
        Benchmark::Amd(on) if on.inside => amd::application(&on),
        Benchmark::Amd(_) => crate::tools::output(&mut again(true)?).map(|table| print!("{table}")),
    }
}

/// This command again, as the application.
fn again(is_under_clinic: bool) -> anyhow::Result<std::process::Command> {
    let own = std::env::current_exe()?;
    let mut command =
        if is_under_clinic { crate::tools::clinic()? } else { std::process::Command::new(&own) };
    if is_under_clinic {
        command.args(["run", "--"]).arg(own);
    }
    command.args(std::env::args_os().skip(1)).arg("--inside");
    Ok(command)
}

impl OnDevice {
    fn device(&self) -> anyhow::Result<clinic_runtime::Device> {
        crate::tools::device(&self.device)
    }

    fn open(&self) -> anyhow::Result<(opencl3::context::Context, CommandQueue)> {
        let device = self.device()?.handle;
        let context = opencl3::context::Context::from_device(&device)?;
        // SAFETY: the device is the context's.
        let queue =
            unsafe { CommandQueue::create(&context, device.id(), CL_QUEUE_PROFILING_ENABLE) };
        Ok((context, queue.context("cannot make a queue")?))
    }
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

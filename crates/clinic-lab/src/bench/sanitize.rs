//! What the sanitizer costs, beside the bare driver and, on a CPU, beside Oclgrind.

use std::ffi::OsString;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use clinic_runtime::{Argument, Context, Kind};

use super::workloads::{self, NAMES, SOURCE};
use crate::tools;

const LEAST_TIME: Duration = Duration::from_millis(400);
/// Oclgrind takes seconds for the smaller side.
const CPU_SIDE: usize = 512;
const GPU_SIDE: usize = 4096;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long, default_value = "")]
    device: String,
    /// Leave Oclgrind out
    #[arg(long)]
    alone: bool,
    /// Be the application that launches this kernel, and print its seconds for a launch
    #[arg(long, hide = true)]
    inside: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    // Once it is open, CUDA's loader has cut its list of drivers short in the environment itself.
    let environment: Vec<_> = std::env::vars_os().collect();
    let context = Context::open(Some(&arguments.device))?;
    let is_gpu = context.device().kind == Kind::Gpu && !context.device().name.contains("Oclgrind");
    if let Some(name) = &arguments.inside {
        return application(&context, name, is_gpu);
    }
    let has_peer = !is_gpu && !arguments.alone;
    println!(
        "{}; {} time for a launch, in ms",
        context.device().name,
        if is_gpu { "elapsed" } else { "processor" }
    );
    print!(
        "| Kernel | Bare | `--sanitize` | × bare | `=all` | × bare | Buffers, MiB | Shadow, MiB |"
    );
    println!(
        "{}",
        if has_peer { " Oclgrind | × `--sanitize` | `--data-races` | × `=all` |" } else { "" }
    );
    let mut ratios = [1.0; 4];
    for name in NAMES {
        let measure =
            |wrapper: Option<Command>, device: &str| measure(wrapper, &environment, name, device);
        let clinic = |flag| -> anyhow::Result<_> {
            let mut clinic = tools::clinic()?;
            clinic.args(["run", flag, "--format=json", "--"]);
            measure(Some(clinic), &arguments.device)
        };
        let ((bare, buffers, _), (memory, ..), (all, _, shadow)) =
            (measure(None, &arguments.device)?, clinic("--sanitize")?, clinic("--sanitize=all")?);
        let mut row = vec![memory / bare, all / bare];
        print!(
            "| {name} | {bare:.3} | {memory:.3} | {:.2} | {all:.3} | {:.1} | {buffers:.1} | {shadow:.1} |",
            row[0], row[1]
        );
        for (flags, own) in
            [(&[][..], memory), (&["--data-races"], all)].into_iter().filter(|_| has_peer)
        {
            let mut oclgrind = tools::oclgrind();
            oclgrind.args(flags);
            let (peer, ..) = measure(Some(oclgrind), "Oclgrind")?;
            print!(" {peer:.0} | {:.0} |", peer / own);
            row.push(peer / own);
        }
        println!();
        ratios.iter_mut().zip(row).for_each(|(product, ratio)| *product *= ratio);
    }
    let [memory, all, peer, racing_peer] =
        ratios.map(|product| product.powf(1.0 / NAMES.len() as f64));
    println!(
        "geometric means: --sanitize {memory:.2} and =all {all:.1} times the bare driver's time"
    );
    if has_peer {
        println!(
            "Oclgrind takes {peer:.0} times as long as --sanitize, and with --data-races {racing_peer:.0} times as long as =all"
        );
    }
    Ok(())
}

/// The milliseconds of a launch, and the MiB of the buffers and of the shadow.
fn measure(
    wrapper: Option<Command>,
    environment: &[(OsString, OsString)],
    name: &str,
    device: &str,
) -> anyhow::Result<(f64, f64, f64)> {
    const MIB: f64 = (1 << 20) as f64;
    let own = std::env::current_exe()?;
    let mut command = match wrapper {
        Some(mut wrapper) => {
            wrapper.arg(own);
            wrapper
        }
        None => Command::new(own),
    };
    command.envs(environment.iter().cloned());
    let output =
        command.args(["bench", "sanitize", "--inside", name, "--device", device]).output()?;
    let told = String::from_utf8_lossy(&output.stderr);
    let reports = tools::reports(&told);
    let is_clean =
        reports.iter().all(|report| report["code"] == "summary" && report["checked"] == 1);
    ensure!(output.status.success() && is_clean, "{command:?} failed:\n{told}");
    let figures = String::from_utf8_lossy(&output.stdout);
    let (seconds, bytes) = figures.trim().split_once(' ').context("no figures")?;
    let shadow = reports.last().and_then(|summary| summary["shadow"].as_f64()).unwrap_or(0.0);
    Ok((seconds.parse::<f64>()? * 1e3, bytes.parse::<f64>()? / MIB, shadow / MIB))
}

/// The time runs from before a launch until `clFinish` returns, so it holds the clearing of the
/// shadow and the reading of the log.
fn application(context: &Context, name: &str, is_gpu: bool) -> anyhow::Result<()> {
    let workload = workloads::workload(name, if is_gpu { GPU_SIDE } else { CPU_SIDE });
    let (queue, kernel) =
        (context.queue()?, context.build("workloads.cl", SOURCE, "")?.kernel(name)?);
    let (input, output) = (queue.upload(&workload.input)?, context.buffer::<u32>(workload.output)?);
    let size = workload.size as i32;
    let arguments = [Argument::buffer(&input), Argument::buffer(&output), Argument::value(&size)];
    let launches = |least: Duration| -> anyhow::Result<f64> {
        let (begin, first_ticks) = (Instant::now(), processor_time()?);
        let (mut times, mut is_over) = (Vec::new(), false);
        while !is_over {
            queue.fill(&output, 0)?.wait()?;
            let start = Instant::now();
            queue.launch(&kernel, &workload.global, workload.local, &arguments)?;
            queue.finish()?;
            times.push(start.elapsed().as_secs_f64());
            is_over = begin.elapsed() >= least;
        }
        Ok(if is_gpu {
            super::median(times)
        } else {
            (processor_time()? - first_ticks) / times.len() as f64
        })
    };
    // The first launch compiles, except on an interpreter.
    if !context.device().name.contains("Oclgrind") {
        launches(Duration::ZERO)?;
    }
    let seconds = launches(if is_gpu { LEAST_TIME / 4 } else { LEAST_TIME * 2 })?;
    ensure!(
        (workload.is_right)(&workload.input, &queue.download(&output)?, workload.size),
        "{name} is wrong"
    );
    println!("{seconds} {}", 4 * (input.len() + output.len()));
    Ok(())
}

/// In seconds, of all threads.
fn processor_time() -> anyhow::Result<f64> {
    const TICKS: f64 = 100.0;
    let status = std::fs::read_to_string("/proc/self/stat")?;
    let fields = status.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS)
}

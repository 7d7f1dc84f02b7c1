//! What the sanitizer costs, beside the bare driver and a peer: compute-sanitizer on NVIDIA's GPUs,
//! and Oclgrind on a CPU.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use clinic_os::folders::TempDir;
use clinic_runtime::{Argument, Context, Kind};

use super::cuda;
use super::workloads::{self, NAMES, SOURCE, Workload};
use crate::tools;

const LEAST_TIME: Duration = Duration::from_millis(400);
/// Oclgrind takes seconds for the smaller side.
const CPU_SIDE: usize = 512;
const GPU_SIDE: usize = 4096;

/// Each of Clinic's kinds, with the tool of compute-sanitizer and the flags of Oclgrind that come nearest.
const MODES: [(&str, &str, &[&str]); 3] = [
    ("memory", "memcheck", &[]),
    ("unwritten", "initcheck", &["--uninitialized"]),
    ("all", "racecheck", &["--data-races"]),
];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long, default_value = "")]
    device: String,
    /// Leave the peer out
    #[arg(long)]
    alone: bool,
    /// Be the application that launches this kernel, and print its seconds for a launch
    #[arg(long, hide = true)]
    inside: Option<String>,
    /// Launch it through CUDA, from this module
    #[arg(long, hide = true)]
    module: Option<PathBuf>,
}

/// Starts the application for one kernel.
struct Runner<'a> {
    name: &'a str,
    environment: &'a [(OsString, OsString)],
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    if let (Some(name), Some(module)) = (&arguments.inside, &arguments.module) {
        return cuda_application(module, name);
    }
    // Saved now, since CUDA's loader truncates `OCL_ICD_FILENAMES` in this process's environment.
    let environment = &Vec::from_iter(std::env::vars_os());
    let context = Context::open(Some(&arguments.device))?;
    let device = &context.device().name;
    let is_gpu = context.device().kind == Kind::Gpu && !device.contains("Oclgrind");
    if let Some(name) = &arguments.inside {
        return application(&context, name, is_gpu);
    }
    let (folder, has_peer) = (TempDir::new()?, !arguments.alone);
    let module = (has_peer && is_gpu).then(|| cuda::compile(folder.path(), SOURCE)).transpose()?;
    let mut columns = Vec::from(MODES.map(|(kind, ..)| format!("`={kind}`")));
    columns.extend(MODES.iter().filter(|_| has_peer).map(|(_, tool, flags)| match is_gpu {
        true => format!("`{tool}`"),
        false => format!("`{}`", [&["oclgrind"], *flags].concat().join(" ")),
    }));
    let time = if is_gpu { "elapsed" } else { "processor" };
    println!("{device}; {time} time for a launch, as a multiple of the bare time");
    println!("| Kernel | Bare, ms | {} | Proved | Shadow, MiB |", columns.join(" | "));

    let mut products = vec![1.0; columns.len()];
    for name in NAMES {
        let (runner, device) = (Runner { name, environment }, &["--device", &arguments.device]);
        let (bare, _) = runner.measure(None, device)?;
        let (mut ratios, mut is_proved, mut shadow) = (Vec::new(), false, 0);
        for (kind, ..) in MODES {
            let mut clinic = tools::clinic()?;
            clinic.args(["run", &format!("--sanitize={kind}"), "--format=json", "--"]);
            let (checked, summary) = runner.measure(Some(clinic), device)?;
            ratios.push(checked / bare);
            is_proved |= summary["proved"] == 1;
            shadow = summary["shadow"].as_u64().context("no summary")? >> 20;
        }
        match &module {
            Some(module) => ratios.extend(runner.compute_sanitizer(module)?),
            None if has_peer => ratios.extend(runner.oclgrind(bare)?),
            None => {}
        }
        let is_proved = if is_proved { "Yes" } else { "No" };
        println!("| {name} | {:.3} | {} | {is_proved} | {shadow} |", bare * 1e3, cells(&ratios));
        products.iter_mut().zip(ratios).for_each(|(product, ratio)| *product *= ratio);
    }
    let means = Vec::from_iter(products.iter().map(|it| it.powf(1.0 / NAMES.len() as f64)));
    println!("| Geometric mean | | {} | | |", cells(&means));
    Ok(())
}

/// With three digits each.
fn cells(ratios: &[f64]) -> String {
    let decimals = |ratio: f64| usize::from(ratio < 10.0) + usize::from(ratio < 100.0);
    Vec::from_iter(ratios.iter().map(|&it| format!("{it:.*}", decimals(it)))).join(" | ")
}

impl Runner<'_> {
    /// Each tool's time over that of the bare CUDA program.
    fn compute_sanitizer(&self, module: &Path) -> anyhow::Result<Vec<f64>> {
        let through_cuda = &["--module", module.to_str().context("the path is not UTF-8")?];
        let (bare, _) = self.measure(None, through_cuda)?;
        let ratio = |(_, tool, _)| {
            let mut peer = Command::new("compute-sanitizer");
            peer.args(["--tool", tool, "--error-exitcode", "1", "--log-file", "/dev/stderr"]);
            Ok(self.measure(Some(peer), through_cuda)?.0 / bare)
        };
        MODES.into_iter().map(ratio).collect()
    }

    fn oclgrind(&self, bare: f64) -> anyhow::Result<Vec<f64>> {
        let ratio = |(.., flags): (_, _, &[&str])| {
            let mut peer = tools::oclgrind();
            peer.args(flags);
            Ok(self.measure(Some(peer), &["--device", "Oclgrind"])?.0 / bare)
        };
        MODES.into_iter().map(ratio).collect()
    }

    /// The seconds of a launch, and Clinic's summary or null.
    fn measure(
        &self,
        wrapper: Option<Command>,
        arguments: &[&str],
    ) -> anyhow::Result<(f64, serde_json::Value)> {
        let own = std::env::current_exe()?;
        let mut command = match wrapper {
            Some(mut wrapper) => {
                wrapper.arg(own);
                wrapper
            }
            None => Command::new(own),
        };
        command.envs(self.environment.iter().cloned());
        let output =
            command.args(["bench", "sanitize", "--inside", self.name]).args(arguments).output()?;
        let told = String::from_utf8_lossy(&output.stderr);
        let mut reports = tools::reports(&told);
        let is_clean =
            reports.iter().all(|report| report["code"] == "summary" && report["checked"] == 1);
        let line = Vec::from_iter([command.get_program()].into_iter().chain(command.get_args()));
        ensure!(output.status.success() && is_clean, "{line:?} failed:\n{told}");
        let seconds = String::from_utf8_lossy(&output.stdout).trim().parse()?;
        Ok((seconds, reports.pop().unwrap_or_default()))
    }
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
    let clear = || Ok(queue.fill(&output, 0)?.wait()?);
    let launch = || {
        queue.launch(&kernel, &workload.global, workload.local, &arguments)?;
        Ok(queue.finish()?)
    };
    // The first launch compiles, except on an interpreter.
    if !context.device().name.contains("Oclgrind") {
        times(Duration::ZERO, clear, launch)?;
    }
    let seconds = if is_gpu {
        super::median(times(LEAST_TIME / 4, clear, launch)?)
    } else {
        let before = processor_time()?;
        let launches = times(LEAST_TIME * 2, clear, launch)?.len();
        (processor_time()? - before) / launches as f64
    };
    conclude(&workload, &queue.download(&output)?, seconds)
}

fn cuda_application(module: &Path, name: &str) -> anyhow::Result<()> {
    let workload = workloads::workload(name, GPU_SIDE);
    let launcher = cuda::Launcher::new(module, name, &workload)?;
    let times = |least| times(least, || launcher.clear(), || launcher.launch());
    // The first launch loads the kernel. That is nothing beside one that takes seconds.
    let first = times(Duration::ZERO)?;
    let seconds = super::median(if first[0] > 2.0 { first } else { times(LEAST_TIME / 4)? });
    conclude(&workload, &launcher.download()?, seconds)
}

/// The seconds of each of as many launches as fill the `least` time.
fn times(
    least: Duration,
    clear: impl Fn() -> anyhow::Result<()>,
    launch: impl Fn() -> anyhow::Result<()>,
) -> anyhow::Result<Vec<f64>> {
    let (begin, mut times) = (Instant::now(), Vec::new());
    while times.is_empty() || begin.elapsed() < least {
        clear()?;
        let start = Instant::now();
        launch()?;
        times.push(start.elapsed().as_secs_f64());
    }
    Ok(times)
}

fn conclude(workload: &Workload, output: &[u32], seconds: f64) -> anyhow::Result<()> {
    ensure!((workload.is_right)(&workload.input, output, workload.size), "the result is wrong");
    println!("{seconds}");
    Ok(())
}

/// In seconds, of all threads.
fn processor_time() -> anyhow::Result<f64> {
    const TICKS: f64 = 100.0;
    let status = std::fs::read_to_string("/proc/self/stat")?;
    let fields = status.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS)
}

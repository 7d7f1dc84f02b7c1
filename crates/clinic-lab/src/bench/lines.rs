//! `--profile=lines`: its counts beside Nsight Compute's and another device's, and its cost.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::Instant;

use anyhow::{Context as _, ensure};
use clinic_os::folders::TempDir;
use clinic_runtime::{Argument, Context};

use super::workloads::{self, Workload};
use super::{cuda, median, patterns};
use crate::tools;

/// The `--side` for comparing counts. It is so large that the profiler must sample.
const COUNTED_SIDE: usize = 1024;
const RUNS: usize = 3;
const SECTORS: [&str; 4] = ["ld", "st", "atom", "red"];
const CONFLICTS: [&str; 2] = ["memory_l1_wavefronts_shared", "memory_l1_wavefronts_shared_ideal"];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long, default_value = "")]
    device: String,
    /// Compare the counts with those of this device and of Nsight Compute, in place of measuring the cost
    #[arg(long, value_name = "SEL")]
    beside: Option<String>,
    /// About so many words squared are read
    #[arg(long, default_value = "4096")]
    side: usize,
    /// How often the application launches its kernel
    #[arg(long, default_value = "1000")]
    launches: usize,
    /// Be that application for this kernel
    #[arg(long, hide = true)]
    inside: Option<String>,
    /// Launch it through CUDA, from this module
    #[arg(long, hide = true)]
    module: Option<PathBuf>,
}

fn workload(name: &str, side: usize) -> (&'static str, Workload) {
    match workloads::NAMES.contains(&name) {
        true => (workloads::SOURCE, workloads::workload(name, side)),
        false => (patterns::SOURCE, patterns::workload(name, side)),
    }
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    match (&arguments.inside, &arguments.beside) {
        (Some(name), _) => application(arguments, name),
        (None, Some(other)) => counts([&arguments.device, other]),
        (None, None) => cost(arguments),
    }
}

fn application(arguments: &Arguments, name: &str) -> anyhow::Result<()> {
    let (source, workload) = workload(name, arguments.side);
    let output = if let Some(module) = &arguments.module {
        let launcher = cuda::Launcher::new(module, name, &workload)?;
        launcher.clear().and_then(|()| launcher.launch()).and_then(|()| launcher.download())?
    } else {
        let context = Context::open(Some(&arguments.device))?;
        let (start, queue) = (Instant::now(), context.queue()?);
        let kernel = context.build("kernels.cl", source, "")?.kernel(name)?;
        let (input, output, size) = (
            queue.upload(&workload.input)?,
            context.buffer::<u32>(workload.output)?,
            workload.size as i32,
        );
        let given = [Argument::buffer(&input), Argument::buffer(&output), Argument::value(&size)];
        for _ in 0..arguments.launches {
            queue.fill(&output, 0)?;
            queue.launch(&kernel, &workload.global, workload.local, &given)?;
        }
        let output = queue.download(&output)?;
        println!("{}", start.elapsed().as_secs_f64());
        output
    };
    ensure!((workload.is_right)(&workload.input, &output, workload.size), "the result is wrong");
    Ok(())
}

/// Runs the application, as the last argument of `wrapper` if there is one.
fn start(wrapper: Option<Command>, name: &str, flags: &[String]) -> anyhow::Result<Output> {
    let own = OsString::from(std::env::current_exe()?);
    let mut command = match wrapper {
        Some(mut wrapper) => {
            wrapper.arg(own);
            wrapper
        }
        None => Command::new(own),
    };
    let output = command.args(["bench", "lines", "--inside", name]).args(flags).output()?;
    let told = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it)).concat();
    ensure!(output.status.success(), "{command:?} failed:\n{told}");
    Ok(output)
}

fn profiler() -> anyhow::Result<Option<Command>> {
    let mut clinic = tools::clinic()?;
    clinic.args(["run", "--profile=lines", "--format=json", "--"]);
    Ok(Some(clinic))
}

fn flags(device: &str, side: usize, launches: usize) -> Vec<String> {
    vec![format!("--device={device}"), format!("--side={side}"), format!("--launches={launches}")]
}

/// The sectors and the bank conflicts.
fn counted(output: &Output) -> anyhow::Result<[f64; 2]> {
    let told = String::from_utf8_lossy(&output.stderr);
    let lines =
        Vec::from_iter(tools::reports(&told).into_iter().filter(|it| it["code"] == "line-profile"));
    ensure!(!lines.is_empty(), "no line was counted:\n{told}");
    Ok(["sectors", "bank_conflicts"]
        .map(|count| lines.iter().filter_map(|line| line[count].as_f64()).sum()))
}

fn counts(devices: [&String; 2]) -> anyhow::Result<()> {
    let folder = TempDir::new()?;
    let module = cuda::compile(folder.path(), &[workloads::SOURCE, patterns::SOURCE].concat())?;
    let sectors =
        SECTORS.map(|operation| format!("l1tex__t_sectors_pipe_lsu_mem_global_op_{operation}.sum"));
    println!(
        "| Kernel | Sectors | Over Nsight's | Bank conflicts | Over Nsight's | Over the other device's |"
    );
    for name in workloads::NAMES.into_iter().chain(patterns::NAMES) {
        let of =
            |device: &str| counted(&start(profiler()?, name, &flags(device, COUNTED_SIDE, 1))?);
        let (own, other) = (of(devices[0])?, of(devices[1])?);

        let mut nsight = Command::new("ncu");
        let metrics = [sectors.join(","), CONFLICTS.join(",")].join(",");
        nsight.args([
            "--clock-control",
            "none",
            "--print-units",
            "base",
            "--kernel-name",
            name,
            "--metrics",
            &metrics,
        ]);
        let through_cuda =
            [format!("--side={COUNTED_SIDE}"), format!("--module={}", module.display())];
        let table = String::from_utf8(start(Some(nsight), name, &through_cuda)?.stdout)?;
        let metric = |metric: &str| {
            let row = table.lines().find(|row| row.split_whitespace().next() == Some(metric));
            let value = row.and_then(|row| {
                row.split_whitespace().last()?.replace(',', "").parse::<f64>().ok()
            });
            value.with_context(|| format!("Nsight Compute gave no {metric}:\n{table}"))
        };
        let peer = [
            sectors.iter().map(|it| metric(it)).sum::<anyhow::Result<f64>>()?,
            metric(CONFLICTS[0])? - metric(CONFLICTS[1])?,
        ];

        let ratio =
            |a: f64, b: f64| if a == b { "equal".to_owned() } else { format!("{:.3}", a / b) };
        let sum = |counts: [f64; 2]| counts[0] + counts[1];
        println!(
            "| `{name}` | {} | {} | {} | {} | {} |",
            own[0],
            ratio(own[0], peer[0]),
            own[1],
            ratio(own[1], peer[1]),
            ratio(sum(own), sum(other))
        );
    }
    Ok(())
}

fn cost(&Arguments { ref device, side, launches, .. }: &Arguments) -> anyhow::Result<()> {
    println!(
        "| Kernel | Process, s | Times as long | From the build to the result, s | Times as long |"
    );
    let mut products = [1.0; 2];
    for name in workloads::NAMES {
        let time = |wrapper: Option<Command>| {
            let (is_profiled, begin) = (wrapper.is_some(), Instant::now());
            let output = start(wrapper, name, &flags(device, side, launches))?;
            let whole = begin.elapsed().as_secs_f64();
            is_profiled.then(|| counted(&output)).transpose()?;
            anyhow::Ok([whole, String::from_utf8(output.stdout)?.trim().parse()?])
        };
        let runs = (0..RUNS)
            .map(|_| Ok([time(None)?, time(profiler()?)?]))
            .collect::<anyhow::Result<Vec<_>>>()?;
        let cells = [0, 1].map(|span| {
            let [bare, profiled] = [0, 1].map(|way| median(runs.iter().map(|run| run[way][span])));
            products[span] *= profiled / bare;
            format!("{bare:.2} | {:.2}", profiled / bare)
        });
        println!("| `{name}` | {} |", cells.join(" | "));
    }
    let [whole, inner] = products.map(|product| product.powf(1.0 / workloads::NAMES.len() as f64));
    println!("| Geometric mean | | {whole:.2} | | {inner:.2} |");
    Ok(())
}

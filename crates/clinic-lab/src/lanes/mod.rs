//! A differential test of lock-step and sub-groups: seeded kernels with exchanges, divergence and
//! cross-lane calls, whose values on a device are held against a model that runs lane by lane.

mod generate;
mod kernel;
mod model;
mod source;

use std::num::NonZeroUsize;
use std::process::Command;
use std::sync::Mutex;

use anyhow::ensure;
use clinic_runtime::{Argument, Context, Program, Queue};

use self::kernel::{Family, Kernel};
use crate::tools;

/// The sets of inputs that each kernel is run on.
const TRIALS: u64 = 3;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long, default_value = "200")]
    count: usize,
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Only the kernel with this number, shown with its source
    #[arg(long, value_name = "NUMBER", conflicts_with = "count")]
    only: Option<usize>,
    #[arg(long, default_value = "")]
    device: String,
    /// How many processes to run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
    /// The most kernels in one program
    #[arg(long, default_value = "20")]
    batch: NonZeroUsize,
    /// Be the process that tries these kernels, and print a line for each
    #[arg(long, hide = true, value_delimiter = ',')]
    numbers: Vec<usize>,
}

pub(crate) fn compare(arguments: &Arguments) -> anyhow::Result<()> {
    if !arguments.numbers.is_empty() {
        return try_kernels(arguments);
    }
    let numbers = arguments.only.map_or_else(|| (0..arguments.count).collect(), |it| vec![it]);
    let kernels: Vec<_> = numbers.iter().map(|&it| generate::kernel(arguments.seed, it)).collect();
    if arguments.only.is_some() {
        println!("{}", program_text(&kernels));
    }
    let verdicts = verdicts(arguments, &kernels)?;
    // Only now, since a loader may cut `OCL_ICD_FILENAMES` short in the environment that children inherit.
    let device = tools::device(&arguments.device)?;
    println!("{}, {}; seed {}", device.name, device.platform, arguments.seed);
    let is_right = |kernel: &&Kernel| verdicts.contains(&format!("\n{} right\n", kernel.number));
    println!("{:8} {:>5} {:>7} {:>7}", "family", "width", "kernels", "right");
    let classes =
        [(Family::Required, 32), (Family::Required, 64), (Family::Amd, 64), (Family::Plain, 64)];
    for (family, width) in classes {
        let class = kernels.iter().filter(|it| (it.family, it.width) == (family, width));
        let (all, right) = (class.clone().count(), class.filter(is_right).count());
        println!("{:8} {width:5} {all:7} {right:7}", format!("{family:?}").to_lowercase());
    }
    let others = Vec::from_iter(kernels.iter().filter(|it| !is_right(it)).map(|it| it.number));
    ensure!(others.is_empty(), "these kernels do not equal the model: {others:?}");
    println!("All {} kernels equal the model.", kernels.len());
    Ok(())
}

/// What the processes print. A driver compiles one program at a time, and may crash.
fn verdicts(arguments: &Arguments, kernels: &[Kernel]) -> anyhow::Result<String> {
    let jobs = arguments.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get();
    let (own, all) = (std::env::current_exe()?, Mutex::new("\n".to_owned()));
    let work = |share: &[Kernel]| {
        let numbers = Vec::from_iter(share.iter().map(|kernel| kernel.number.to_string()));
        let mut command = Command::new(&own);
        command.args(std::env::args_os().skip(1)).args(["--numbers", &numbers.join(",")]);
        let output = command.output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        printed
            .lines()
            .filter(|line| !line.ends_with(" right"))
            .for_each(|line| println!("{line}"));
        if !output.status.success() {
            println!(
                "A process ended with {}: {}",
                output.status,
                String::from_utf8_lossy(&output.stderr)
            );
        }
        all.lock().expect("a thread panicked").push_str(&printed);
        anyhow::Ok(())
    };
    std::thread::scope(|scope| {
        let shares = kernels.chunks(kernels.len().div_ceil(jobs).max(1));
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("a thread panicked"))
    })?;
    Ok(all.into_inner()?)
}

fn try_kernels(arguments: &Arguments) -> anyhow::Result<()> {
    let queue = Context::new(&tools::device(&arguments.device)?)?.queue()?;
    for family in [Family::Required, Family::Amd, Family::Plain] {
        let kernels = arguments.numbers.iter().map(|&it| generate::kernel(arguments.seed, it));
        let kernels: Vec<_> = kernels.filter(|kernel| kernel.family == family).collect();
        for batch in kernels.chunks(arguments.batch.get()) {
            let program = queue.context().build("lanes.cl", &program_text(batch), "-w");
            for kernel in batch {
                let verdict = match &program {
                    Ok(program) => {
                        difference(&queue, program, kernel)?.unwrap_or("right".to_owned())
                    }
                    Err(error) => format!("is in a program that does not build: {error}"),
                };
                println!("{} {verdict}", kernel.number);
            }
        }
    }
    Ok(())
}

fn program_text(kernels: &[Kernel]) -> String {
    let has_calls = kernels.iter().any(|kernel| kernel.family != Family::Plain);
    let setting = if has_calls { "#define HAS_CALLS\n" } else { "" };
    [setting, source::PREAMBLE, &String::from_iter(kernels.iter().map(source::text))].concat()
}

/// The first value in which the device differs from the model.
fn difference(queue: &Queue, program: &Program, kernel: &Kernel) -> anyhow::Result<Option<String>> {
    let (built, items) = (program.kernel(&source::name(kernel))?, kernel.items);
    for trial in 0..TRIALS {
        let mut random = fastrand::Rng::with_seed(kernel.number as u64 * TRIALS + trial);
        let mut memory = Vec::from_iter((0..items).map(|_| random.u32(..)));
        let (shared, out, global) =
            (random.u32(..), queue.upload(&vec![0_u32; items])?, queue.upload(&memory)?);
        let arguments =
            [Argument::buffer(&out), Argument::buffer(&global), Argument::value(&shared)];
        queue.launch(&built, &[items], &[items], &arguments)?;
        let expected = model::run(kernel, &mut memory, shared);
        for (name, buffer, expected) in [("out", &out, expected), ("g", &global, memory)] {
            let found = queue.download(buffer)?;
            if let Some(item) = (0..items).find(|&item| found[item] != expected[item]) {
                let (found, expected) = (found[item], expected[item]);
                return Ok(Some(format!("is WRONG: {name}[{item}] is {found}, not {expected}")));
            }
        }
    }
    Ok(None)
}

//! Differential tests and benchmarks, which compare Clinic with Clang, gcc, Oclgrind and the bare
//! driver. `scripts/lab` installs what this needs and runs it.

mod agree;
mod applications;
mod assembly;
mod bench;
mod corpus;
mod faults;
mod fixes;
mod ggml;
mod lanes;
mod repairs;
mod replays;
mod rewrites;
mod stress;
mod targets;
mod tools;

use std::path::PathBuf;

use clap::Parser;
use clinic_os::worker::Parent;

use self::corpus::Corpus;

#[derive(Parser)]
enum Command {
    /// Compare the front end's verdicts with Clang's: whole corpora, their mutants, and the built-in functions
    Agree {
        /// Only the small corpora and the default language version
        #[arg(long)]
        quick: bool,
        /// Only these parts
        #[arg(long, value_delimiter = ',')]
        only: Vec<agree::Part>,
        #[arg(long, default_value = "6000")]
        mutants: usize,
        #[arg(long, default_value = "1")]
        seed: u64,
        /// Also take the `.cl` files of this folder as a corpus
        #[arg(long = "folder")]
        folders: Vec<PathBuf>,
    },
    /// Run real applications and piglit with and without `clinic run`, and compare their results
    Applications(applications::Arguments),
    /// Compare each translation of inline assembly with a model, and on NVIDIA with the real instruction
    Assembly(assembly::Arguments),
    /// Capture the launches of those applications, and replay them from another folder
    Replays(applications::Choice),
    /// Look for the planted faults with the sanitizer and with Oclgrind
    Faults(faults::Arguments),
    /// Have Clang compile the sanitizer's rewrite of each corpus
    Rewrites {
        /// Take the `.cl` files of this folder instead
        #[arg(long)]
        folder: Option<PathBuf>,
    },
    /// Run `clinic fix` on copies of the corpora, and ask Clang and piglit whether it did harm
    Fixes {
        /// Leave out hashcat, which takes most of the time
        #[arg(long)]
        quick: bool,
        /// Take the `.cl` files of this folder instead
        #[arg(long)]
        folder: Option<PathBuf>,
        /// More flags for `clinic fix`, after `--`
        #[arg(last = true)]
        flags: Vec<String>,
    },
    /// Build llama.cpp's OpenCL kernels under `--emulate intel`, and compare some with NumPy
    Ggml(ggml::Arguments),
    /// Generate kernels that need repairs, and compare their values with gcc's and Intel's runtime's
    Repairs(repairs::Arguments),
    /// The application that builds and launches those kernels
    #[command(name = repairs::host::COMMAND, hide = true)]
    RepairsHost { device: String },
    /// Generate kernels that count on lock-step and sub-groups, and compare their values with a model's
    Lanes(lanes::Arguments),
    /// Have sixteen threads build, launch and release under the sanitizer, and watch the heap
    Stress(stress::Arguments),
    /// Derive a built-in target from its real compiler, or compare their verdicts
    Target(targets::Arguments),
    /// Do for another command what may crash
    #[command(hide = true)]
    Worker { role: String },
    /// Time Clinic beside a peer
    #[command(subcommand)]
    Bench(bench::Benchmark),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Agree { quick, only, mutants, seed, folders } => {
            let packaged = if quick { &Corpus::PACKAGED[..2] } else { &Corpus::PACKAGED[..] };
            let corpora: Vec<_> =
                packaged.iter().cloned().chain(folders.into_iter().map(Corpus::Folder)).collect();
            agree::run(&agree::Survey {
                corpora,
                parts: only,
                mutants,
                seed,
                has_all_versions: !quick,
            })
        }
        Command::Applications(arguments) => applications::compare(&arguments),
        Command::Assembly(arguments) => assembly::compare(&arguments),
        Command::Replays(choice) => replays::compare(&choice),
        Command::Faults(arguments) => faults::compare(&arguments),
        Command::Rewrites { folder: None } => rewrites::compile(&Corpus::PACKAGED),
        Command::Rewrites { folder: Some(folder) } => rewrites::compile(&[Corpus::Folder(folder)]),
        Command::Fixes { folder: Some(folder), flags, .. } => {
            fixes::compare(&[Corpus::Folder(folder)], &flags)
        }
        Command::Fixes { quick, flags, .. } => {
            fixes::compare(&Corpus::PACKAGED[..if quick { 3 } else { 4 }], &flags)
        }
        Command::Ggml(arguments) => ggml::compare(&arguments),
        Command::Repairs(arguments) => repairs::compare(&arguments),
        Command::RepairsHost { device } => repairs::host::serve(&device),
        Command::Lanes(arguments) => lanes::compare(&arguments),
        Command::Stress(arguments) => stress::compare(&arguments),
        Command::Target(arguments) => targets::run(&arguments),
        Command::Worker { role } if role == clinic_offline::ROLE => {
            Ok(clinic_offline::serve(&Parent::connect()?)?)
        }
        Command::Worker { .. } => targets::compiler::serve(&Parent::connect()?),
        Command::Bench(benchmark) => bench::run(benchmark),
    }
}

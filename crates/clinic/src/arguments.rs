//! The command line.

use std::ffi::OsStr;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, ValueEnum};
use clinic_project::{Input, Overrides, Variation};
use clinic_syntax::options::quote;

use crate::compare::Compare;
use crate::launch::Launch;
use crate::run::Run;
use crate::tune::Tune;

/// Makes OpenCL kernels build, and run right, on every vendor's device.
///
/// Exit status: 0 if no error was found, even if there are warnings; 1 if errors were found; 2 if the
/// command itself could not be carried out. `run` passes on its program's status.
#[derive(Parser)]
#[command(name = "clinic", version)]
pub(crate) enum Command {
    /// Find errors in OpenCL C source. Needs no driver
    Check(Check),
    /// Repair what `check` finds, by editing the source files. Needs no driver
    Fix(Fix),
    /// Build a file with a real driver or a vendor's offline compiler, and show its errors at their source
    /// lines
    Build(Build),
    /// Run an unmodified program, repairing its OpenCL builds and explaining those that fail
    Run(Run),
    /// On Windows, make the programs in a folder behave as under `run`, however they are started
    Attach(crate::attach::Attach),
    /// Undo `attach`, and restore the folder's own files
    Detach {
        /// The folder that was attached
        folder: PathBuf,
    },
    /// Collect the reports of a process in an attached folder, and write them to its log
    #[command(name = clinic_protocol::attachment::COMMAND, hide = true)]
    WatchAttached { process: u32 },
    /// Run the kernels that a launch file describes, check their outputs, and save them
    Launch(Launch),
    /// Run two versions of a kernel on the same inputs, and compare their results and times
    Compare(Compare),
    /// Search for the macro values and work-group size that make a kernel fastest
    Tune(Tune),
    /// Run the part of another command that may crash or hang
    #[command(subcommand, hide = true)]
    Worker(crate::worker::Role),
    /// List the OpenCL devices, or save one's profile for `--target`
    Devices(Devices),
    /// Say what a finding's code means, and what its repair does
    Explain(Explain),
    /// Run the language server, which gives an editor findings, repairs and navigation. Needs no driver
    Lsp(crate::lsp::Lsp),
    /// Diagnose this machine's OpenCL installation, or find the cause of the errors in a log
    Doctor(crate::doctor::Doctor),
    /// Print a shell's completion script
    Completions(clinic_usage::Completions),
    /// Write the man pages into a folder
    Manual(clinic_usage::Manual),
}

#[derive(Args)]
pub(crate) struct Check {
    #[command(flatten)]
    pub(crate) sources: Sources,
    /// How many files to check at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub(crate) jobs: Option<std::num::NonZeroUsize>,
}

#[derive(Args)]
pub(crate) struct Fix {
    #[command(flatten)]
    pub(crate) sources: Sources,
    /// Print the changes as a patch, and write no file
    #[arg(long)]
    pub(crate) diff: bool,
    /// Also make the repairs that may change what a program computes
    #[arg(long = "unsafe")]
    pub(crate) is_unsafe: bool,
}

#[derive(Args)]
pub(crate) struct Sources {
    /// OpenCL C files; Python, C, C++ or Rust files with kernels in strings; folders to search; or `-` for
    /// standard input
    #[arg(required = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) options: BuildOptions,
    /// Check for this kind of device: nvidia, amd, intel, intel-cpu, apple, adreno, mali, mesa, pocl, all,
    /// or a profile from `clinic devices --save`
    #[arg(long = "target", value_name = "NAME", value_parser = TargetName, hide_possible_values = true)]
    pub(crate) targets: Vec<String>,
    /// Assume that the device has this extension, such as cl_intel_subgroups
    #[arg(long = "extension", value_name = "NAME")]
    pub(crate) extensions: Vec<String>,
    /// Check once for each of these values of a macro; an empty value leaves it undefined
    #[arg(long, value_name = "NAME=A,B,C")]
    pub(crate) vary: Vec<Variation>,
    /// Read the settings from this file, not from the clinic.toml nearest to each source
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// The output format
    #[arg(long, default_value = "text")]
    pub(crate) format: FindingsFormat,
}

impl Sources {
    /// The input files, and the errors met while searching for them.
    pub(crate) fn gather(&self) -> anyhow::Result<(Vec<Input>, Vec<anyhow::Error>)> {
        clinic_project::gather(&expand_wildcards(&self.paths)?, &self.overrides())
    }

    pub(crate) fn overrides(&self) -> Overrides {
        Overrides {
            options: self.options.text(),
            targets: self.targets.clone(),
            extensions: self.extensions.clone(),
            variations: self.vary.clone(),
            config: self.config.clone(),
        }
    }
}

#[derive(Args)]
pub(crate) struct Build {
    /// The OpenCL C source
    pub(crate) file: PathBuf,
    #[command(flatten)]
    pub(crate) options: BuildOptions,
    /// The device: an index from `clinic devices`, or part of its name [default: the best GPU, else a CPU].
    /// With --target, the GPU to compile for, such as gfx906 or dg2
    #[arg(long, value_name = "SEL")]
    pub(crate) device: Option<String>,
    /// Use this vendor's offline compiler, which needs no device, and list each kernel's registers, spills
    /// and memory
    #[arg(long, value_name = "NAME")]
    pub(crate) target: Option<OfflineTarget>,
    /// Print the compiler's log unchanged
    #[arg(long, conflicts_with = "format")]
    pub(crate) raw: bool,
    /// The output format
    #[arg(long, default_value = "text")]
    pub(crate) format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum OfflineTarget {
    /// ROCm's compiler
    Amd,
    /// Intel's ocloc
    Intel,
}

#[derive(Args)]
pub(crate) struct Explain {
    /// A finding's code, such as missing-address-space [default: list the codes]
    #[arg(allow_negative_numbers = true)]
    pub(crate) code: Option<String>,
    /// Print the entries of all codes, as Markdown
    #[arg(long, conflicts_with = "code")]
    pub(crate) all: bool,
}

/// Accepts any text, since a target may be a path, but lists the built-in names for shell completion.
#[derive(Clone)]
pub(crate) struct TargetName;

impl TypedValueParser for TargetName {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue>>> {
        Some(Box::new(clinic_project::target_names().map(PossibleValue::new)))
    }
}

#[derive(Args)]
pub(crate) struct Devices {
    /// Write a device's profile to this file, for use with `--target`; `-` prints it
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    pub(crate) save: Option<PathBuf>,
    /// The device to save: an index, or part of a name [default: the best GPU, else a CPU]
    #[arg(long, value_name = "SEL", requires = "save")]
    pub(crate) device: Option<String>,
    /// The output format
    #[arg(long, default_value = "text")]
    pub(crate) format: Format,
}

#[derive(Args)]
pub(crate) struct BuildOptions {
    /// Build options, exactly as the application passes them to clBuildProgram
    #[arg(long, value_name = "STRING", allow_hyphen_values = true)]
    options: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Undefine a macro
    #[arg(short = 'U', value_name = "NAME")]
    undefines: Vec<String>,
    /// Search this folder for included files
    #[arg(short = 'I', value_name = "FOLDER")]
    include_folders: Vec<String>,
    /// Include this file before the source; also spelt -include
    #[arg(long = "include", value_name = "FILE")]
    forced_includes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// Text for people to read
    Text,
    /// One JSON object a line
    Json,
}

/// The formats for findings in source files.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum FindingsFormat {
    /// Text for people to read
    Text,
    /// One JSON object a line
    Json,
    /// A SARIF 2.1.0 log, for code scanning
    Sarif,
}

pub(crate) fn parse() -> Command {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    if arguments
        .get(1)
        .is_some_and(|command| command == "check" || command == "fix" || command == "build")
    {
        accept_compiler_flags(&mut arguments[2..]);
    }
    Command::parse_from(arguments)
}

/// The shells of Windows leave `*.cl` to the program.
pub(crate) fn expand_wildcards(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let expand = |path: &PathBuf| {
        clinic_os::path::expand_wildcards(path)
            .with_context(|| format!("cannot read {}", path.display()))
    };
    Ok(paths.iter().map(expand).collect::<anyhow::Result<Vec<_>>>()?.concat())
}

/// The command line for shell completion. Only here are the codes of `explain` listed as possible values,
/// since the command accepts looser spellings too.
pub(crate) fn for_completion() -> clap::Command {
    let codes = Vec::from_iter(crate::explain::codes().iter().map(|code| code.name));
    Command::command().mut_subcommand("explain", |explain| {
        explain.mut_arg("code", |code| code.value_parser(codes))
    })
}

/// Compilers spell long options with one dash, which clap would read as a cluster of short options.
fn accept_compiler_flags(arguments: &mut [OsString]) {
    let mut is_value = false;
    for argument in arguments.iter_mut().take_while(|argument| *argument != "--") {
        let follows_options = std::mem::replace(&mut is_value, argument == "--options");
        match argument.to_str() {
            _ if follows_options => {}
            Some("-include") => *argument = "--include".into(),
            Some(flag) if flag.starts_with("-cl-") || flag == "-w" || flag == "-Werror" => {
                *argument = format!("--options={flag}").into()
            }
            _ => {}
        }
    }
}

impl BuildOptions {
    /// All of them, as one option string.
    pub(crate) fn text(&self) -> String {
        let flagged = [
            ("-D", &self.defines),
            ("-U", &self.undefines),
            ("-I", &self.include_folders),
            ("-include", &self.forced_includes),
        ];
        let flagged = flagged.into_iter().flat_map(|(flag, values)| {
            values.iter().map(move |value| format!("{flag} {}", quote(value)))
        });
        self.options.iter().cloned().chain(flagged).collect::<Vec<_>>().join(" ")
    }
}

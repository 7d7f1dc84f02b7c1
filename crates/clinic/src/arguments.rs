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
/// Exit status: 0 if all is well, warnings included; 1 if errors were found; 2 if the job could not
/// be done. `run` passes on its program's status.
#[derive(Parser)]
#[command(name = "clinic", version)]
pub(crate) enum Command {
    /// Find errors in OpenCL C source. Needs no driver
    Check(Check),
    /// Repair what `check` finds, in the files themselves. Needs no driver
    Fix(Fix),
    /// Ask a real driver, or a vendor's compiler, to build a file, and map its log to files and lines
    Build(Build),
    /// Run an unmodified program, repairing its OpenCL builds and explaining those that fail
    Run(Run),
    /// On Windows, set up in a program's folder what `run` does, for a program that starts from an icon
    Attach(crate::attach::Attach),
    /// Undo `attach`
    Detach {
        /// The folder that was attached
        folder: PathBuf,
    },
    /// Be the launcher of a process in an attached folder
    #[command(name = clinic_protocol::attachment::COMMAND, hide = true)]
    WatchAttached { process: u32 },
    /// Run a launch file: check its expected outputs, and save its results
    Launch(Launch),
    /// Run two versions of a launch: are the results the same, and which is faster?
    Compare(Compare),
    /// Search for the macro values and work-group size that make a launch fastest
    Tune(Tune),
    /// Do for another command what may crash or hang
    #[command(subcommand, hide = true)]
    Worker(crate::worker::Role),
    /// List the OpenCL devices, or save one as a target
    Devices(Devices),
    /// Say what a finding's code means, and what its repair does
    Explain(Explain),
    /// Serve an editor with findings, repairs and navigation. Needs no driver
    Lsp(crate::lsp::Lsp),
    /// Say why OpenCL does not work here, or name the cause in a driver's log
    Doctor(crate::doctor::Doctor),
    /// Print a script that completes commands in a shell
    Completions(clinic_usage::Completions),
    /// Write the manual pages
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
    /// Files of OpenCL C, Python, C, C++ or Rust, folders to search for them, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) options: BuildOptions,
    /// nvidia, amd, intel, intel-cpu, apple, adreno, mali, mesa, pocl, all, or a profile from `clinic devices --save`
    #[arg(long = "target", value_name = "NAME", value_parser = TargetName, hide_possible_values = true)]
    pub(crate) targets: Vec<String>,
    /// Assume that the device has this extension, such as cl_intel_subgroups
    #[arg(long = "extension", value_name = "NAME")]
    pub(crate) extensions: Vec<String>,
    /// Take each value of a macro in turn; an empty one leaves it undefined
    #[arg(long, value_name = "NAME=A,B,C")]
    pub(crate) vary: Vec<Variation>,
    /// Use this file for every path, not the nearest clinic.toml
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    #[arg(long, default_value = "text")]
    pub(crate) format: FindingsFormat,
}

impl Sources {
    /// The files, and what went wrong in looking for them.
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
    /// An index from `clinic devices`, or part of a name [default: the best GPU, else a CPU].
    /// With --target, a GPU such as gfx906 or dg2
    #[arg(long, value_name = "SEL")]
    pub(crate) device: Option<String>,
    /// Use this vendor's compiler, which needs no device, and list what each kernel takes
    #[arg(long, value_name = "NAME")]
    pub(crate) target: Option<OfflineTarget>,
    /// Print the driver's log as it is
    #[arg(long, conflicts_with = "format")]
    pub(crate) raw: bool,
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
    /// As in a report, such as missing-address-space [default: list the codes]
    pub(crate) code: Option<String>,
    /// Print the whole reference, as Markdown
    #[arg(long, conflicts_with = "code")]
    pub(crate) all: bool,
}

/// Takes any text, since a target may be a path, and offers a shell the built-in names.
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
    /// Write a device's profile, for `--target`; `-` prints it
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    pub(crate) save: Option<PathBuf>,
    /// The device to save: an index, or part of a name [default: the best GPU, else a CPU]
    #[arg(long, value_name = "SEL", requires = "save")]
    pub(crate) device: Option<String>,
    #[arg(long, default_value = "text")]
    pub(crate) format: Format,
}

#[derive(Args)]
pub(crate) struct BuildOptions {
    /// The exact string that the application gives clBuildProgram
    #[arg(long, value_name = "STRING", allow_hyphen_values = true)]
    options: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Remove a macro
    #[arg(short = 'U', value_name = "NAME")]
    undefines: Vec<String>,
    /// Search this folder for included files
    #[arg(short = 'I', value_name = "FOLDER")]
    include_folders: Vec<String>,
    /// Read this file first; also spelt -include
    #[arg(long = "include", value_name = "FILE")]
    forced_includes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// For people
    Text,
    /// One object a line
    Json,
}

/// The formats for findings in source files.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum FindingsFormat {
    /// For people
    Text,
    /// One object a line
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

/// With the codes for `explain`, which itself takes looser spellings too.
pub(crate) fn for_completion() -> clap::Command {
    let codes = Vec::from_iter(crate::explain::codes().iter().map(|code| code.name));
    Command::command().mut_subcommand("explain", |explain| {
        explain.mut_arg("code", |code| code.value_parser(codes))
    })
}

/// Compilers spell long options with one dash, which the parser would read as a row of short ones.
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

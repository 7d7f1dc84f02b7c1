//! The command line of `clinic run`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::{ArgGroup, Args, ValueEnum};
use clinic_profile::Lanes;
use clinic_sema::target::{Emulation, Vendor};

use super::capture::Capturing;
use super::profile::Profiling;
use super::programs::Checking;
use super::suppression::Suppression;
use crate::arguments::Format;

#[derive(Args)]
pub(crate) struct Run {
    #[command(flatten)]
    pub(crate) options: WatchOptions,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub(crate) command: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct WatchOptions {
    /// Make this the only device that the program sees, whatever type it asks for: an index from `clinic
    /// devices`, or part of its name
    #[arg(long, value_name = "SEL")]
    pub(crate) device: Option<String>,
    /// Log every OpenCL call with its arguments and its status
    #[arg(long)]
    pub(crate) calls: bool,
    /// Report a vendor's names and extensions to the program, for one that checks for them before it builds
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    pub(crate) emulate: Vec<Emulated>,
    #[command(flatten)]
    pub(super) checking: Checking,
    #[command(flatten)]
    pub(crate) sanitize: Sanitize,
    #[command(flatten)]
    pub(super) profiling: Profiling,
    #[command(flatten)]
    pub(super) capturing: Capturing,
    /// The output format
    #[arg(long, default_value = "text")]
    pub(crate) format: Format,
}

impl WatchOptions {
    /// The options for `clinic launch`, which has only the sanitizer and the profiler. `None` if neither is
    /// asked for.
    pub(crate) fn for_launches(
        sanitize: &Sanitize,
        profiling: &Profiling,
        target: Option<&String>,
        format: Format,
    ) -> Option<Self> {
        let (device, calls, emulate, capturing) = Default::default();
        let checking = Checking { targets: Vec::from_iter(target.cloned()), ..Checking::default() };
        let (sanitize, profiling) = (sanitize.clone(), profiling.clone());
        (sanitize.is_on() || profiling.is_on() || target.is_some()).then_some(Self {
            device,
            calls,
            emulate,
            checking,
            sanitize,
            profiling,
            capturing,
            format,
        })
    }

    /// The hardware model for `--profile=lines`, or `None` without that option.
    pub(super) fn lanes(&self) -> anyhow::Result<Option<Lanes>> {
        let Checking { check, targets, .. } = &self.checking;
        if !self.profiling.counts_lines() {
            ensure!(
                *check || targets.is_empty(),
                "`--target` needs `--check` or `--profile=lines`"
            );
            return Ok(None);
        }
        let vendor = match &Vec::from_iter(targets.iter().map(String::as_str))[..] {
            ["amd"] => Some(Vendor::Amd),
            ["intel"] => Some(Vendor::Intel),
            ["nvidia"] => Some(Vendor::Nvidia),
            others => {
                ensure!(
                    *check || others.is_empty(),
                    "`--profile=lines` models only one target: amd, intel or nvidia"
                );
                self.emulation()?.vendor
            }
        };
        Ok(Some(vendor.map(Lanes::of).unwrap_or_default()))
    }

    /// Resolves the relative paths against `folder`.
    pub(crate) fn place_in(&mut self, folder: &Path) {
        let outputs = [
            &mut self.capturing.capture,
            &mut self.checking.record,
            &mut self.profiling.trace,
            &mut self.profiling.report,
        ];
        for path in outputs.into_iter().flatten().chain(&mut self.sanitize.suppressions) {
            *path = folder.join(&path);
        }
    }

    /// The outputs that describe one whole run, so that a second run would replace them.
    pub(crate) fn files_of_one_run(&mut self) -> Vec<&mut PathBuf> {
        [&mut self.profiling.trace, &mut self.profiling.report].into_iter().flatten().collect()
    }

    pub(super) fn emulation(&self) -> anyhow::Result<Emulation> {
        let mut vendors = self.emulate.iter().filter_map(|emulated| match emulated {
            Emulated::Amd => Some(Vendor::Amd),
            Emulated::Intel => Some(Vendor::Intel),
            Emulated::Nvidia => Some(Vendor::Nvidia),
            Emulated::SubGroups => None,
        });
        let vendor = vendors.next();
        ensure!(vendors.all(|other| Some(other) == vendor), "`--emulate` takes only one vendor");
        Ok(Emulation { vendor, sub_groups: self.emulate.contains(&Emulated::SubGroups) })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Emulated {
    /// AMD's names, queries and media extensions, and wavefronts of 64
    Amd,
    /// Intel's names and queries, its sub-groups, `half` and integer dot products
    Intel,
    /// NVIDIA's names, queries and macros, and warps of 32
    Nvidia,
    /// Khronos's and Intel's extensions for sub-groups
    SubGroups,
}

#[derive(Args, Clone)]
#[group(id = "sanitizer")]
#[command(group = ArgGroup::new("sanitizing").args(["sanitize", "sanitize_stop"]).multiple(true))]
pub(crate) struct Sanitize {
    /// Check each kernel as it runs, and the host's calls, for these kinds of fault [default: memory,host]
    #[arg(long, value_name = "KIND", num_args = 0..=1, require_equals = true, value_delimiter = ',', default_missing_values = ["memory", "host"])]
    sanitize: Option<Vec<Kind>>,
    /// End the program at the first fault, and show the call that led to it; implies --sanitize
    #[arg(long)]
    pub(crate) sanitize_stop: bool,
    /// Suppress the reports at [KIND@]NAME[:LINE], where NAME is a kernel, a file or `*`
    #[arg(long, value_name = "SITE", requires = "sanitizing")]
    pub(crate) suppress: Vec<Suppression>,
    /// Read sites to suppress from this file, one on each line
    #[arg(long, value_name = "FILE", requires = "sanitizing")]
    pub(crate) suppressions: Vec<PathBuf>,
}

impl Sanitize {
    pub(crate) fn is_on(&self) -> bool {
        self.sanitize.is_some() || self.sanitize_stop
    }

    pub(super) fn kinds(&self) -> Vec<Kind> {
        self.sanitize.clone().unwrap_or(vec![Kind::Memory, Kind::Host])
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Kind {
    /// Every kind but numeric and leak
    All,
    /// out-of-bounds and misaligned
    Memory,
    /// hazard, access-flags, use-after-release and argument-type
    Host,
    /// An access outside the object that its pointer came from
    OutOfBounds,
    /// An address that is not aligned for its type
    Misaligned,
    /// Two work-items use the same memory with no barrier between them, and one writes it
    Race,
    /// Only a part of a work-group reaches a barrier
    DivergentBarrier,
    /// A use of memory that nothing has written
    Unwritten,
    /// An asynchronous copy that is used before its wait, lacks a wait, or differs within a work-group
    AsyncCopy,
    /// The first NaN or infinity, an integer division by zero, a signed overflow, or a conversion out of range
    Numeric,
    /// Two uses of the same memory by the host or its commands, one of them a write, with no order between them
    Hazard,
    /// Memory is used against the flags that it was created or mapped with
    AccessFlags,
    /// A call names an object that the program has released
    UseAfterRelease,
    /// A kernel's argument has the right size but another type
    ArgumentType,
    /// OpenCL objects that the program keeps creating and never releases
    Leak,
}

impl Kind {
    /// The kind of the reports with this code.
    pub(super) fn of(code: &str) -> Option<Self> {
        Self::from_str(code, false).ok()
    }

    pub(super) fn includes(self, kind: Self) -> bool {
        use Kind::*;
        match self {
            All => !matches!(kind, Numeric | Leak),
            Memory => matches!(kind, OutOfBounds | Misaligned),
            Host => matches!(kind, Hazard | AccessFlags | UseAfterRelease | ArgumentType),
            _ => self == kind,
        }
    }
}

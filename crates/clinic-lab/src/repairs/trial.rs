//! Tries kernels on the device, many to a program where that hides nothing.
//!
//! Every result comes from the real `clinic` and the real driver. The front end in this process
//! only foresees refusals, so that those kernels do not sink a batch. A batch that fails all the
//! same is halved, and so a kernel counts as refused only when it is refused alone.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::rc::Rc;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use clinic_report::Report;
use clinic_rules::Submission;
use clinic_runtime::Device;
use clinic_sema::Target;
use clinic_syntax::{Disk, Source, Workspace};
use opencl3::device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;

use super::case::{Arena, Case, Launch, Reader, Results};
use super::host::{Host, Reply};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(super) enum Way {
    /// Under `clinic run`
    Run,
    /// After a plain `clinic fix`, and then without Clinic
    Fix,
    /// Without Clinic, to see that each kernel needs it
    Plain,
}

impl Way {
    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

pub(super) enum Outcome {
    Ran(Results),
    /// With the first error.
    Refused(String),
    Failed(String),
}

/// What all trials share.
pub(super) struct Setting {
    pub(super) clinic: PathBuf,
    pub(super) device: Device,
    /// For every build.
    pub(super) options: String,
    /// The most kernels in one program.
    pub(super) batch: usize,
    /// `OCL_ICD_FILENAMES` as it was at the start. CUDA's loader cuts it in place as it reads it.
    pub(super) drivers: Option<OsString>,
    /// Whether to show what Clinic and the driver say.
    pub(super) is_verbose: bool,
}

impl Setting {
    pub(super) fn host(&self, way: Way, device: &Device) -> anyhow::Result<Host> {
        let lab = std::env::current_exe()?;
        let mut command = Command::new(if way == Way::Run { &self.clinic } else { &lab });
        if way == Way::Run {
            command.args(["run", "--"]).arg(lab);
        }
        command.envs(self.drivers.iter().map(|drivers| ("OCL_ICD_FILENAMES", drivers)));
        command.stderr(if self.is_verbose { Stdio::inherit() } else { Stdio::null() });
        Ok(Host::new(command, device.index))
    }

    pub(super) fn can_try(&self, way: Way, case: &Case) -> bool {
        // The options are the host's, which `fix` does not edit.
        (way != Way::Fix || case.options.is_empty())
            && (!case.needs_doubles || self.device.has_extension("cl_khr_fp64"))
    }

    /// The programs as one `clinic fix` leaves them.
    pub(super) fn fixed(&self, sources: &[String]) -> anyhow::Result<Vec<String>> {
        let folder = tempfile::tempdir()?;
        let paths = (0..sources.len()).map(|index| folder.path().join(format!("{index}.cl")));
        paths.clone().zip(sources).try_for_each(|(path, source)| fs::write(path, source))?;
        // A kernel that enables `half` is valid as it stands, so `fix` must be told of a device without it.
        let lacks_half = !self.device.target().offers("cl_khr_fp16");
        let (of_half, others): (Vec<_>, Vec<_>) = (paths.clone().zip(sources))
            .partition(|(_, source)| lacks_half && source.contains("cl_khr_fp16 : enable"));
        for (files, flags) in [(others, &[][..]), (of_half, &["--target=pocl"])] {
            if files.is_empty() {
                continue;
            }
            let mut fix = Command::new(&self.clinic);
            let output =
                fix.arg("fix").args(flags).args(files.iter().map(|(path, _)| path)).output();
            let output = output.with_context(|| format!("cannot run {}", self.clinic.display()))?;
            let told = String::from_utf8_lossy(&output.stderr);
            ensure!(matches!(output.status.code(), Some(0 | 1)), "`clinic fix` failed:\n{told}");
        }
        Ok(paths.map(fs::read_to_string).collect::<Result<_, _>>()?)
    }
}

/// The option that makes division and square roots exact, if the device takes it.
pub(super) fn exact_arithmetic(device: &Device) -> anyhow::Result<&'static str> {
    let has_it = device.handle.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
    Ok(if has_it { "-cl-fp32-correctly-rounded-divide-sqrt" } else { "" })
}

pub(super) struct Trial<'a> {
    setting: &'a Setting,
    pub(super) way: Way,
    target: Target,
    host: Host,
}

impl<'a> Trial<'a> {
    pub(super) fn new(setting: &'a Setting, way: Way) -> anyhow::Result<Self> {
        let host = setting.host(way, &setting.device)?;
        Ok(Self { setting, way, target: setting.device.target(), host })
    }

    /// The outcome of each case, in any order.
    pub(super) fn of<'c>(
        &mut self,
        cases: &[&'c Case],
    ) -> anyhow::Result<Vec<(&'c Case, Outcome)>> {
        let (mut outcomes, mut batchable) = (Vec::new(), Vec::new());
        let lone = cases.iter().map(|case| Launch::alone(case, Reader::Driver).source);
        for (&case, source) in cases.iter().zip(self.prepared(lone.collect())?) {
            let error = self.foreseen_error(case, &source);
            if error.is_none() && !case.is_solitary && self.way != Way::Plain {
                batchable.push(case);
                continue;
            }
            let outcome = match (self.perform(&[case], Some(source))?, error) {
                (Err(Outcome::Refused(_)), Some(error)) => Outcome::Refused(error),
                (result, _) => result.map_or_else(|it| it, |mut it| Outcome::Ran(it.remove(0))),
            };
            outcomes.push((case, outcome));
        }
        // A kernel without `half` must not be read with its pragma.
        let (with_half, others) = batchable.iter().partition(|case| case.family.needs_intel());
        for kin in [with_half, others] as [Vec<&Case>; 2] {
            let size = kin.len().div_ceil(kin.len().div_ceil(self.setting.batch).max(1));
            for batch in kin.chunks(size.max(1)) {
                self.bisect(batch, &mut outcomes)?;
            }
        }
        Ok(outcomes)
    }

    fn bisect<'c>(
        &mut self,
        cases: &[&'c Case],
        outcomes: &mut Vec<(&'c Case, Outcome)>,
    ) -> anyhow::Result<()> {
        match (self.perform(cases, None)?, cases) {
            (Ok(results), _) => {
                outcomes.extend(cases.iter().copied().zip(results.into_iter().map(Outcome::Ran)));
            }
            (Err(outcome), [case]) => outcomes.push((case, outcome)),
            (Err(_), _) => {
                let (first, second) = cases.split_at(cases.len() / 2);
                self.bisect(first, outcomes)?;
                self.bisect(second, outcomes)?;
            }
        }
        Ok(())
    }

    /// Launches `cases` as one program, whose `prepared` source may be known already.
    fn perform(
        &mut self,
        cases: &[&Case],
        prepared: Option<String>,
    ) -> anyhow::Result<Result<Vec<Results>, Outcome>> {
        let arena = Arena::new(cases);
        let mut launch = Launch::new(cases, &arena, Reader::Driver);
        launch.source = match prepared {
            Some(source) => source,
            None => self.prepared(vec![launch.source])?.remove(0),
        };
        launch.options += &self.setting.options;
        Ok(match self.host.perform(&launch)? {
            Reply::Ran(memory) => Ok(arena.results(cases, &memory)),
            Reply::Refused(log) => {
                let error = log.lines().find(|line| line.contains("error")).unwrap_or_default();
                Err(Outcome::Refused(format!("[driver] {error}")))
            }
            Reply::Failed(cause) => Err(Outcome::Failed(cause)),
        })
    }

    /// The texts that the application is given.
    fn prepared(&self, sources: Vec<String>) -> anyhow::Result<Vec<String>> {
        if self.way == Way::Fix && !sources.is_empty() {
            self.setting.fixed(&sources)
        } else {
            Ok(sources)
        }
    }

    fn foreseen_error(&self, case: &Case, source: &str) -> Option<String> {
        let (mut workspace, source) = (Workspace::new(Disk), Rc::new(Source::new("k.cl", source)));
        let (options, target) = (case.options.as_str(), &self.target);
        let show = |error: &Report| format!("[{}] {}", error.code, error.message);
        let targets = std::slice::from_ref(target);
        if self.way == Way::Run
            && let Some(repaired) =
                clinic_rules::repair(&mut workspace, &source, options, targets, &[])
        {
            return repaired.errors.first().map(show);
        }
        let examination =
            clinic_rules::examine(&mut workspace, &Submission { source, options, target });
        examination.reports().find(|report| report.is_error()).map(show)
    }
}

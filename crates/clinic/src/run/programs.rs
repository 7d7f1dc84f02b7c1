//! `--check` and `--record`: each program that the application builds is checked, or saved.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::stderr;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use clinic_project::{BuiltProgram, Checker, Input, Neighbours, Overrides, Recording};
use clinic_protocol::Program;
use clinic_report::Report;
use clinic_syntax::{Disk, Workspace};

use crate::arguments::{Format, TargetName};
use crate::output::{self, counted};

#[derive(Args, Clone, Default)]
pub(crate) struct Checking {
    /// Check the source of each OpenCL program that is built, as `clinic check` does
    #[arg(long)]
    pub(super) check: bool,
    /// With --check, the kind of device to check for: a name such as amd or all, or a profile. With
    /// --profile=lines, the vendor whose warp width and memory banks to model
    #[arg(long = "target", value_name = "NAME", value_parser = TargetName, hide_possible_values = true)]
    pub(super) targets: Vec<String>,
    /// Save each OpenCL program's source and build options in this folder, for `clinic check`
    #[arg(long, value_name = "DIR")]
    pub(super) record: Option<PathBuf>,
}

pub(super) struct Programs {
    arguments: Checking,
    format: Format,
    /// The digests of the programs so far.
    seen: HashSet<u64>,
    shown: HashSet<Report>,
    trouble: Option<anyhow::Error>,
}

impl Programs {
    /// `None` without `--check` and `--record`.
    pub(super) fn new(arguments: &Checking, format: Format) -> anyhow::Result<Option<Self>> {
        if let Some(folder) = &arguments.record {
            clinic_os::folders::make_missing_private(folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
        }
        let (seen, shown, trouble) = Default::default();
        let programs = Self { arguments: arguments.clone(), format, seen, shown, trouble };
        if arguments.check {
            // A misspelt target should not wait for the first build.
            Input::new("<source>".as_ref(), &programs.overrides())?;
        }
        Ok((arguments.check || arguments.record.is_some()).then_some(programs))
    }

    fn overrides(&self) -> Overrides {
        Overrides { targets: self.arguments.targets.clone(), ..Overrides::default() }
    }

    /// The application waits meanwhile, so its temporary headers are still there.
    pub(super) fn add(&mut self, program: Program, neighbours: &mut Neighbours) {
        let mut hasher = DefaultHasher::new();
        (&program.source, &program.options, &program.headers).hash(&mut hasher);
        if self.seen.insert(hasher.finish()) {
            let trouble = self.examine(program, neighbours).err();
            self.trouble = self.trouble.take().or(trouble);
        }
    }

    fn examine(&mut self, program: Program, neighbours: &mut Neighbours) -> anyhow::Result<()> {
        let Program { source, options, working_folder, headers } = program;
        let is_linked = headers.is_some();
        let headers =
            headers.into_iter().flatten().map(|(name, text)| (name.into(), text)).collect();
        let built =
            BuiltProgram { source, options, folder: working_folder.into(), headers, is_linked };
        let (mut text, recording) = Recording::of(built, neighbours)?;
        let mut workspace = Workspace::new(Disk);
        if let Some(folder) = &self.arguments.record {
            text = workspace.open(&recording.save(&text, folder)?)?;
        }
        if self.arguments.check {
            let input = Input::of_build(recording, &self.overrides())?;
            let programs = Checker::new(&mut workspace, neighbours).check(&input, &text)?;
            let reports = programs.into_iter().flat_map(|program| program.reports);
            output::reports(
                stderr(),
                self.format,
                &Vec::from_iter(reports.filter(|it| self.shown.insert(it.clone()))),
            )?;
        }
        Ok(())
    }

    /// Prints the summary, and tells whether errors were found.
    pub(super) fn close(self) -> anyhow::Result<bool> {
        self.trouble.map_or(Ok(()), Err)?;
        ensure!(
            !self.seen.is_empty(),
            "no program was built from source, so there is nothing to check or to record"
        );
        let (programs, errors) = (
            counted(self.seen.len(), "program"),
            self.shown.iter().filter(|it| it.is_error()).count(),
        );
        let say = |code, message: String| match self.format {
            Format::Text => output::remark(&format!("clinic: {message}")),
            Format::Json => output::remark(&output::note(
                code,
                &message,
                serde_json::json!({ "programs": self.seen.len() }),
            )),
        };
        if let Some(folder) = &self.arguments.record {
            say("recorded", format!("recorded {programs} in {}", folder.display()));
        }
        if self.arguments.check {
            say(
                "checked",
                format!(
                    "checked {programs}: {}, {}",
                    counted(errors, "error"),
                    counted(self.shown.len() - errors, "warning")
                ),
            );
        }
        Ok(errors > 0)
    }
}

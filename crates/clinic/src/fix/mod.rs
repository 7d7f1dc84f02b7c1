//! `clinic fix`

mod save;

use std::collections::HashMap;
use std::io::{stderr, stdout};
use std::process::ExitCode;

use clinic_project::{Checker, Neighbours, Reports};
use clinic_report::{Report, Safety};
use clinic_rules::Fixed;
use clinic_syntax::{Disk, Source, Workspace};
use similar::TextDiff;

use self::save::Change;
use crate::arguments::{FindingsFormat, Fix};
use crate::output::{self, counted};
use crate::{FOUND, TROUBLE};

pub(crate) fn fix(arguments: &Fix) -> anyhow::Result<ExitCode> {
    let (inputs, mut troubles) = arguments.sources.gather()?;
    let mut workspace = Workspace::new(Disk);
    let programs: Vec<_> = (inputs.iter())
        .filter_map(|input| {
            Some((input, input.read(&workspace).map_err(|trouble| troubles.push(trouble)).ok()?))
        })
        .collect();
    let allowed = if arguments.is_unsafe { Safety::Unsafe } else { Safety::Safe };
    let mut neighbours = Neighbours::new(arguments.sources.overrides());
    let Fixed { files, repairs, averted, spared } =
        clinic_project::fix(&mut workspace, &mut neighbours, &programs, allowed, &|_| true)?;

    let piped =
        programs.iter().find(|(input, _)| input.is_standard_input()).map(|(_, source)| source);
    let given: HashMap<_, _> = programs.iter().map(|(_, source)| (source.path(), source)).collect();
    let mut changes = Vec::new();
    for (path, edited) in &files {
        let saved = match given.get(edited.path()) {
            Some(&source) => source.clone(),
            None => workspace.as_first_read(edited.path())?,
        };
        changes.push(Change { path, saved, edited });
    }
    let is_piped =
        |change: &Change| piped.is_some_and(|piped| piped.path() == change.edited.path());
    if arguments.diff {
        changes.iter().try_for_each(|change| output::write_bytes(stdout(), &diff(change)))?;
    } else {
        save::all(changes.iter().filter(|change| !is_piped(change)))?;
        if let Some(piped) = piped {
            let result = changes
                .iter()
                .find(|change| is_piped(change))
                .map_or(piped, |change| change.edited);
            output::write_bytes(stdout(), &result.encoding().for_file(result.text()))?;
        }
    }

    workspace.drafts = files.clone();
    let mut remaining = Reports::default();
    for (input, source) in &programs {
        let source = workspace.draft(source.path()).unwrap_or_else(|| source.clone());
        let programs = Checker::new(&mut workspace, &mut neighbours).check(input, &source)?;
        remaining.extend(programs.into_iter().flat_map(|program| program.reports));
    }
    let (mut done, remaining) = (Reports::default(), remaining.into_list());
    done.extend(repairs);
    let outcome = Outcome {
        arguments,
        repairs: done.into_list(),
        averted,
        spared,
        remaining,
        files: changes.len(),
    };
    // The reports go to standard error if standard output carries the patch or the fixed source.
    if arguments.diff || piped.is_some() {
        outcome.tell(stderr(), &troubles)
    } else {
        outcome.tell(stdout(), &troubles)
    }?;
    troubles.iter().for_each(output::trouble);
    let has_found =
        outcome.remaining.iter().any(Report::is_error) || (arguments.diff && !changes.is_empty());
    Ok(ExitCode::from(if troubles.is_empty() {
        if has_found { FOUND } else { 0 }
    } else {
        TROUBLE
    }))
}

/// The patch is in the file's own encoding unless that is UTF-16, so that `patch` can apply it.
fn diff(Change { saved, edited, .. }: &Change) -> Vec<u8> {
    let text = |source: &Source| {
        format!("{}{}", if source.encoding().has_mark() { "\u{feff}" } else { "" }, source.text())
    };
    let path = clinic_os::path::with_slashes(edited.path());
    let (path, before, after) = (path.to_string_lossy(), text(saved), text(edited));
    let diff =
        TextDiff::from_lines(&before, &after).unified_diff().header(&path, &path).to_string();
    saved.encoding().for_driver(&diff).into_owned()
}

struct Outcome<'a> {
    arguments: &'a Fix,
    repairs: Vec<Report>,
    averted: Vec<Report>,
    spared: Vec<String>,
    remaining: Vec<Report>,
    files: usize,
}

impl Outcome<'_> {
    fn tell(
        &self,
        mut stream: impl output::Stream,
        troubles: &[anyhow::Error],
    ) -> std::io::Result<()> {
        let format = self.arguments.sources.format;
        if format != FindingsFormat::Text {
            return output::findings(
                stream,
                format,
                &[&self.repairs[..], &self.remaining].concat(),
                troubles,
            );
        }
        let line = |report: &Report| {
            let place =
                report.place.as_ref().map(|place| format!("{}:{}: ", place.file, place.line));
            clinic_report::printable(&format!(
                "{}{} [{}]\n",
                place.unwrap_or_default(),
                report.message,
                report.code
            ))
        };
        output::write(&mut stream, &self.repairs.iter().map(line).collect::<String>())?;
        output::findings(stream, format, &self.remaining, &[])?;
        for error in &self.averted {
            output::remark(
                format!(
                    "a repair was left out, because it would have led to this error: {}",
                    line(error)
                )
                .trim_end(),
            );
        }
        for reason in &self.spared {
            output::remark(&format!("a repair was left out, because {reason}"));
        }
        let errors = self.remaining.iter().filter(|report| report.is_error()).count();
        output::remark(&format!(
            "{} {} in {}; {} and {} left",
            if self.arguments.diff { "would make" } else { "made" },
            counted(self.repairs.len(), "repair"),
            counted(self.files, "file"),
            counted(errors, "error"),
            counted(self.remaining.len() - errors, "warning"),
        ));
        let with =
            |safety| self.remaining.iter().filter(|report| report.fix == Some(safety)).count();
        if !self.arguments.is_unsafe && with(Safety::Unsafe) > 0 {
            output::remark(&format!(
                "`--unsafe` would repair {}, and may change what this or another build computes",
                counted(with(Safety::Unsafe), "more finding")
            ));
        }
        if !self.arguments.is_unsafe
            && with(Safety::Safe) > 0
            && self.averted.is_empty()
            && self.spared.is_empty()
        {
            output::remark(
                "some repairs do not suit every use of a macro or a declaration; `--unsafe` writes the macro out, or edits the declaration",
            );
        }
        Ok(())
    }
}

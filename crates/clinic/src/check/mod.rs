//! `clinic check`

mod config;
mod inputs;

use std::collections::HashSet;
use std::io::{Read, stdin, stdout};
use std::path::Path;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Context;
use clinic_report::Report;
use clinic_rules::{Program, examine};
use clinic_sema::Target;
use clinic_syntax::{Disk, Source, Workspace, limits};

use self::inputs::Input;
use crate::arguments::{Check, Format};
use crate::output::{self, counted};
use crate::{FOUND, TROUBLE};

type Checked = anyhow::Result<Vec<Report>>;

pub(crate) fn check(arguments: &Check) -> anyhow::Result<ExitCode> {
    let (inputs, mut troubles) = inputs::gather(arguments)?;
    let jobs =
        arguments.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let (mut reports, mut files) = (Vec::new(), 0);
    let mut seen = HashSet::new();
    for checked in check_all(&inputs, jobs) {
        match checked {
            Ok(found) => {
                files += 1;
                // A mistake in a header is one mistake, however many files include it.
                reports.extend(
                    found.into_iter().filter(|report| {
                        seen.insert((report.place.clone(), report.message.clone()))
                    }),
                );
            }
            Err(trouble) => troubles.push(trouble),
        }
    }
    output::reports(stdout(), arguments.format, &reports)?;
    troubles.iter().for_each(output::trouble);
    let errors = reports.iter().filter(|report| report.is_error()).count();
    if arguments.format == Format::Text && (files > 0 || troubles.is_empty()) {
        output::remark(&format!(
            "checked {}: {}, {}",
            counted(files, "file"),
            counted(errors, "error"),
            counted(reports.len() - errors, "warning")
        ));
    }
    Ok(ExitCode::from(match (troubles.len(), errors) {
        (0, 0) => 0,
        (0, _) => FOUND,
        _ => TROUBLE,
    }))
}

/// The results, in the order of `inputs`. Each worker reads and lexes a header once.
fn check_all(inputs: &[Input], jobs: usize) -> impl Iterator<Item = Checked> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut workspace = Workspace::new(Disk);
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        turns
            .map_while(|index| Some((index, check_one(&mut workspace, inputs.get(index)?))))
            .collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        let helpers: Vec<_> = (1..jobs.min(inputs.len())).map(|_| scope.spawn(work)).collect();
        let mut results = work();
        results.extend(helpers.into_iter().flat_map(|helper| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        }));
        results
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, checked)| checked)
}

fn check_one(workspace: &mut Workspace, Input { path, settings }: &Input) -> Checked {
    let source =
        read(workspace, path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut target = Target::default();
    target.capabilities.extend(settings.extensions.iter().cloned());
    let examination =
        examine(workspace, &Program { source, options: &settings.options, target: &target });
    Ok(examination.reports().filter_map(|report| settings.at_its_level(report)).collect())
}

fn read(workspace: &Workspace, path: &Path) -> std::io::Result<Rc<Source>> {
    if path != inputs::STANDARD_INPUT {
        return workspace.open(path);
    }
    let mut bytes = Vec::new();
    stdin().take(limits::FILE_SIZE as u64 + 1).read_to_end(&mut bytes)?;
    Source::decode("<stdin>", bytes).map(Rc::new)
}

//! `clinic check`

use std::io::stdout;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use clinic_report::{Report, Safety};
use clinic_syntax::{Disk, Workspace};

use crate::arguments::{Check, Format};
use crate::output::{self, counted};
use crate::sources::{self, Input, Reports};
use crate::{FOUND, TROUBLE};

type Checked = anyhow::Result<Vec<Report>>;

pub(crate) fn check(arguments: &Check) -> anyhow::Result<ExitCode> {
    let (inputs, mut troubles) = sources::gather(&arguments.sources)?;
    let jobs =
        arguments.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let (mut reports, mut files) = (Reports::default(), 0);
    for checked in check_all(&inputs, jobs) {
        match checked {
            Ok(found) => {
                files += 1;
                reports.extend(found);
            }
            Err(trouble) => troubles.push(trouble),
        }
    }
    let reports = reports.into_list();
    output::reports(stdout(), arguments.sources.format, &reports)?;
    troubles.iter().for_each(output::trouble);
    let errors = reports.iter().filter(|report| report.is_error()).count();
    if arguments.sources.format == Format::Text && (files > 0 || troubles.is_empty()) {
        output::remark(&format!(
            "checked {}: {}, {}",
            counted(files, "file"),
            counted(errors, "error"),
            counted(reports.len() - errors, "warning")
        ));
        match reports.iter().filter(|report| report.fix == Some(Safety::Safe)).count() {
            0 => {}
            repairable => output::remark(&format!("`clinic fix` can repair {repairable} of them")),
        }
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

fn check_one(workspace: &mut Workspace, input: &Input) -> Checked {
    input.read(workspace).map(|source| input.findings(workspace, &source))
}

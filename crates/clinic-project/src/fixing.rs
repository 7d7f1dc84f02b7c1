//! Repairs files, and the programs that are embedded in them.

use std::collections::BTreeSet;
use std::rc::Rc;

use clinic_embedded::{Content, Refusal, declared_names, write_back};
use clinic_report::{Report, Safety};
use clinic_rules::{Fixed, Job, fix_among};
use clinic_syntax::{Source, Workspace};

use crate::surroundings::Surroundings;
use crate::{Checker, Input, Neighbours};

struct Task<'a> {
    input: &'a Input,
    file: &'a Rc<Source>,
    /// The file itself, or a program in it.
    program: Rc<Source>,
    surroundings: Surroundings,
}

/// Repairs those findings that are `chosen`. A recording stays as it was recorded.
pub fn fix(
    workspace: &mut Workspace,
    neighbours: &mut Neighbours,
    files: &[(&Input, Rc<Source>)],
    allowed: Safety,
    chosen: &dyn Fn(&Report) -> bool,
) -> anyhow::Result<Fixed> {
    let mut tasks = Vec::new();
    for (input, file) in files.iter().filter(|(input, _)| input.recording.is_none()) {
        neighbours.read_includes(&input.path);
        tasks.extend(tasks_of(input, file, workspace, neighbours)?);
    }
    let mut unwritten = Vec::new();
    loop {
        let jobs = Vec::from_iter(tasks.iter().map(|task| task.job(workspace, allowed, chosen)));
        let mut fixed =
            fix_among(workspace, &jobs, allowed, &mut |file| neighbours.includers(file));
        drop(jobs);
        match write_into_hosts(&mut fixed, &tasks, workspace) {
            Ok(()) => return Ok(Fixed { spared: [fixed.spared, unwritten].concat(), ..fixed }),
            Err((index, refusal)) => {
                let program = tasks.remove(index).program;
                unwritten.push(format!("in {} {refusal}", program.path().display()));
            }
        }
    }
}

fn tasks_of<'a>(
    input: &'a Input,
    file: &'a Rc<Source>,
    workspace: &mut Workspace,
    neighbours: &mut Neighbours,
) -> anyhow::Result<Vec<Task<'a>>> {
    let path = workspace.canonical(file.path());
    let plain = matches!(Content::of(file), Content::Plain).then(|| input.examine(workspace, file));
    let mut checker = Checker::new(workspace, neighbours);
    checker.uses_recordings = false;
    // A plain fragment is edited on its own, with the names of its parents taken as the host's.
    let (programs, parents) = match plain {
        Some(checked) => (vec![checked], checker.earlier(input, &path)?),
        None => {
            let mut programs = checker.check(input, file)?;
            programs.retain(|it| !it.is_given_up && it.source.embedding().is_some());
            (programs, Vec::new())
        }
    };
    let inherited = parents.iter().flat_map(|parent| declared_names(parent.text()));
    let inherited = BTreeSet::from_iter(inherited.map(str::to_owned));
    let tasks = programs.into_iter().map(|checked| {
        let is_repairable = checked.reports.iter().any(|report| report.fix.is_some());
        let surroundings = checker.surroundings(&checked, file, is_repairable);
        let mut program = checked.source;
        // The rules repair a program that its host completes as they would repair a header.
        if !program.is_completed_by_host()
            && (!parents.is_empty() || surroundings.share_declarations(program.text()))
        {
            program = Rc::new(program.with_host_names(inherited.clone()));
        }
        Task { input, file, program, surroundings }
    });
    Ok(tasks.collect())
}

impl Task<'_> {
    fn job<'a>(
        &'a self,
        workspace: &Workspace,
        allowed: Safety,
        chosen: &'a dyn Fn(&Report) -> bool,
    ) -> Job<'a> {
        let (input, own) = (self.input, self.file.path().display().to_string());
        // The fragments that were prepended to this one are repaired by their own tasks.
        let others = self.program.files().into_iter().map(|it| it.path());
        let others =
            others.filter(|it| workspace.canonical(it) != workspace.canonical(own.as_ref()));
        let others = Vec::from_iter(others.map(|it| it.display().to_string()));
        let is_wanted = move |report: &Report| {
            let is_others = report
                .place
                .as_ref()
                .is_some_and(|it| others.iter().any(|other| other == it.physical().0));
            !is_others
                && input.settings.at_its_level(report).is_some()
                && chosen(report)
                && (allowed == Safety::Unsafe || self.surroundings.doubt(report).is_none())
        };
        Job {
            source: self.program.clone(),
            options: input.options(),
            other_options: input.configurations[1..].iter().map(|it| it.options.as_str()).collect(),
            targets: &input.targets,
            is_wanted: Box::new(is_wanted),
        }
    }
}

/// Puts the edited hosts in place of their edited programs. The error has the index of a task that cannot
/// be written back.
fn write_into_hosts(
    fixed: &mut Fixed,
    tasks: &[Task],
    workspace: &Workspace,
) -> Result<(), (usize, Refusal)> {
    // A plain file is checked again afterwards, and then has no names from a host.
    for task in tasks.iter().filter(|task| task.program.embedding().is_none()) {
        if let Some(edited) = fixed.files.get_mut(&workspace.canonical(task.file.path())) {
            *edited = Rc::new(task.file.with_text(edited.text().to_owned()));
        }
    }
    let embedded = Vec::from_iter(
        tasks.iter().enumerate().filter(|(_, task)| task.program.embedding().is_some()),
    );
    for of_host in embedded.chunk_by(|(_, this), (_, that)| Rc::ptr_eq(this.file, that.file)) {
        let take = |&(index, task): &(usize, &Task)| {
            Some((index, fixed.files.remove(&workspace.canonical(task.program.path()))?))
        };
        let (indices, programs): (Vec<_>, Vec<_>) = of_host.iter().filter_map(take).unzip();
        let (host, programs) = (of_host[0].1.file, Vec::from_iter(&programs));
        let Some(&last) = indices.last() else { continue };
        let edited = write_back(host, &programs).map_err(|together| {
            let mut alone = indices.iter().zip(&programs);
            let unfit =
                alone.find_map(|(&index, &it)| Some((index, write_back(host, &[it]).err()?)));
            unfit.unwrap_or((last, together))
        })?;
        fixed.files.insert(workspace.canonical(host.path()), edited);
    }
    Ok(())
}

//! Repairs files, and the programs that are embedded in them.

use std::rc::Rc;

use clinic_embedded::{Content, write_back};
use clinic_report::{Report, Safety};
use clinic_rules::{Fixed, Job, fix_among};
use clinic_syntax::{Source, Workspace};

use crate::{Checker, Input, Neighbours};

struct Task<'a> {
    input: &'a Input,
    file: &'a Rc<Source>,
    /// The file itself, or a program in it.
    program: Rc<Source>,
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
        if let Content::Plain = Content::of(file) {
            tasks.push(Task { input, file, program: file.clone() });
            continue;
        }
        let mut checker = Checker::new(workspace, neighbours);
        checker.uses_recordings = false;
        let programs = checker
            .check(input, file)?
            .into_iter()
            .filter(|it| !it.is_given_up && it.source.embedding().is_some());
        tasks.extend(programs.map(|checked| Task { input, file, program: checked.source }));
    }
    let mut unwritten = Vec::new();
    loop {
        let jobs = Vec::from_iter(tasks.iter().map(|task| task.job(workspace, chosen)));
        let mut fixed =
            fix_among(workspace, &jobs, allowed, &mut |file| neighbours.includers(file));
        drop(jobs);
        match write_into_hosts(&mut fixed, &tasks, workspace) {
            Ok(()) => return Ok(Fixed { spared: [fixed.spared, unwritten].concat(), ..fixed }),
            Err(index) => unwritten.push(format!(
                "in {} it would change text that the host fills in, or that another program shares",
                tasks.remove(index).program.path().display()
            )),
        }
    }
}

impl<'a> Task<'a> {
    fn job(&self, workspace: &Workspace, chosen: &'a dyn Fn(&Report) -> bool) -> Job<'a> {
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
            !is_others && input.settings.at_its_level(report).is_some() && chosen(report)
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

/// Puts the edited hosts in place of their edited programs. The error is a task that cannot be written back.
fn write_into_hosts(fixed: &mut Fixed, tasks: &[Task], workspace: &Workspace) -> Result<(), usize> {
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
        let Some(edited) = write_back(host, &programs) else {
            let unfit = programs.iter().position(|&program| write_back(host, &[program]).is_none());
            return Err(unfit.map_or(last, |position| indices[position]));
        };
        fixed.files.insert(workspace.canonical(host.path()), edited);
    }
    Ok(())
}

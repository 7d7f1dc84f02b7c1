//! Writes the fixed files atomically, so that a reader sees either the old content or the new.

use std::fs;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, ensure};
use clinic_os::files::Draft;
use clinic_os::signal::Interrupts;
use clinic_syntax::Source;

use crate::output::counted;

pub(super) struct Change<'a> {
    /// The canonical path.
    pub(super) path: &'a Path,
    /// As it was read.
    pub(super) saved: Rc<Source>,
    pub(super) edited: &'a Rc<Source>,
}

/// Files depend on each other's edits, so none is replaced until all are written. A signal before
/// that leaves them as they were, and one after it waits until all are replaced.
pub(super) fn all<'a>(changes: impl Iterator<Item = &'a Change<'a>>) -> anyhow::Result<()> {
    let interrupts = Interrupts::all()?;
    interrupts.defer();
    let outcome = replace_all(changes, &interrupts);
    interrupts.deliver();
    outcome
}

fn replace_all<'a>(
    changes: impl Iterator<Item = &'a Change<'a>>,
    interrupts: &Interrupts,
) -> anyhow::Result<()> {
    let failure = |change: &Change| format!("cannot write {}", change.edited.path().display());
    let staged: anyhow::Result<Vec<_>> = changes
        .map(|change| {
            ensure!(!interrupts.is_pending(), "interrupted");
            Ok((change, stage(change).with_context(|| failure(change))?))
        })
        .collect();
    for (done, (change, draft)) in staged.context("no file was changed")?.into_iter().enumerate() {
        let progress = || format!("stopped after changing {}", counted(done, "file"));
        draft.replace().with_context(|| failure(change)).with_context(progress)?;
    }
    Ok(())
}

fn stage(Change { path, saved, edited }: &Change) -> anyhow::Result<Draft> {
    let encoding = saved.encoding();
    ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
    ensure!(
        fs::read(path)? == encoding.for_file(saved.text()),
        "either it has changed since it was read, or its mix of line ends or encodings would not be kept"
    );
    Ok(Draft::revision(path, &encoding.for_file(edited.text()))?)
}

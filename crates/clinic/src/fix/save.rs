//! Writes fixed files, so that a reader sees each either as it was or as it is to be.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, ensure};
use clinic_syntax::Source;
use tempfile::NamedTempFile;

pub(super) struct Change<'a> {
    /// With no link in it.
    pub(super) path: &'a Path,
    /// As it was read.
    pub(super) saved: Rc<Source>,
    pub(super) edited: &'a Rc<Source>,
}

/// Files depend on each other's edits, so none is replaced until all are written.
pub(super) fn all<'a>(changes: impl Iterator<Item = &'a Change<'a>>) -> anyhow::Result<()> {
    let failure = |change: &Change| format!("cannot write {}", change.edited.path().display());
    let staged: anyhow::Result<Vec<_>> = changes
        .map(|change| Ok((change, stage(change).with_context(|| failure(change))?)))
        .collect();
    for (change, copy) in staged.context("no file was changed")? {
        copy.persist(change.path).with_context(|| failure(change))?;
    }
    Ok(())
}

/// The new file, beside the old one.
fn stage(Change { path, saved, edited }: &Change) -> anyhow::Result<NamedTempFile> {
    let (encoding, metadata) = (saved.encoding(), fs::metadata(path)?);
    ensure!(metadata.is_file(), "it is not a regular file");
    // Replacing a file takes only the right to its folder, which would get round its own permissions.
    File::options().write(true).open(path)?;
    ensure!(
        fs::read(path)? == encoding.for_file(saved.text()),
        "either it has changed since it was read, or its mix of line ends or encodings would not be kept"
    );
    let mut copy =
        tempfile::Builder::new().prefix(".clinic-").tempfile_in(path.parent().unwrap_or(path))?;
    copy.write_all(&encoding.for_file(edited.text()))?;
    let file: &File = copy.as_file();
    // Only root can give a file away, and only root needs to.
    _ = std::os::unix::fs::fchown(file, Some(metadata.uid()), Some(metadata.gid()));
    file.set_permissions(metadata.permissions())?;
    file.sync_all()?;
    Ok(copy)
}

//! Writes fixed files, so that a reader sees each either as it was or as it is to be.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use anyhow::{Context, ensure};
use clinic_syntax::Source;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::flag;
use signal_hook::low_level::emulate_default_handler;
use tempfile::TempPath;

pub(super) struct Change<'a> {
    /// With no link in it.
    pub(super) path: &'a Path,
    /// As it was read.
    pub(super) saved: Rc<Source>,
    pub(super) edited: &'a Rc<Source>,
}

/// Files depend on each other's edits, so none is replaced until all are written. A signal before
/// that leaves them as they were, and one after it waits until all are replaced.
pub(super) fn all<'a>(changes: impl Iterator<Item = &'a Change<'a>>) -> anyhow::Result<()> {
    let signals = HeldSignals::new()?;
    let failure = |change: &Change| format!("cannot write {}", change.edited.path().display());
    let staged: anyhow::Result<Vec<_>> = changes
        .map(|change| {
            ensure!(!signals.has_any(), "interrupted");
            Ok((change, stage(change).with_context(|| failure(change))?))
        })
        .collect();
    for (change, copy) in staged.context("no file was changed")? {
        copy.persist(change.path).with_context(|| failure(change))?;
    }
    Ok(())
}

/// Keeps the signals that end a process from doing so until this is dropped.
struct HeldSignals {
    /// The last that has come, or 0.
    caught: Arc<AtomicUsize>,
    is_released: Arc<AtomicBool>,
}

impl HeldSignals {
    fn new() -> std::io::Result<Self> {
        let held = Self { caught: Arc::default(), is_released: Arc::default() };
        for signal in crate::run::child::unless_ignored([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ])
        {
            flag::register_usize(signal, held.caught.clone(), signal as usize)?;
            flag::register_conditional_default(signal, held.is_released.clone())?;
        }
        Ok(held)
    }

    fn has_any(&self) -> bool {
        self.caught.load(SeqCst) != 0
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        self.is_released.store(true, SeqCst);
        if self.has_any() {
            _ = emulate_default_handler(self.caught.load(SeqCst) as i32);
        }
    }
}

/// The new file, beside the old one. It is closed, since there may be more than can be open.
fn stage(Change { path, saved, edited }: &Change) -> anyhow::Result<TempPath> {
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
    Ok(copy.into_temp_path())
}

//! An output file that is opened before the work begins, so that nothing is run in vain.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clinic_os::files::{Content, Output};

pub(crate) struct Destination {
    path: PathBuf,
    output: Output,
}

impl Destination {
    pub(crate) fn create(path: &Path, content: Content) -> anyhow::Result<Self> {
        let output = Output::create(path, content).with_context(|| unwritten(path))?;
        Ok(Self { path: path.to_owned(), output })
    }

    pub(crate) fn make_private(&mut self) {
        self.output.make_private();
    }

    pub(crate) fn write(self, text: &str) -> anyhow::Result<PathBuf> {
        self.output.finish(text).with_context(|| unwritten(&self.path))?;
        Ok(self.path)
    }
}

pub(crate) fn unwritten(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

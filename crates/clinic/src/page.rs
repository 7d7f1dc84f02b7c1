//! The file of `--report`. It is opened first, so that nothing is run in vain.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clinic_os::files::{Content, Output};

pub(crate) const REPORT: Content = Content::Document {
    name: "a report",
    recognize: |_, start| start.starts_with(clinic_report::html::HEAD),
};

pub(crate) struct Page {
    path: PathBuf,
    output: Output,
}

impl Page {
    /// It will show the application's sources, so a new file is for its owner alone.
    pub(crate) fn create(path: &Path) -> anyhow::Result<Self> {
        let mut output = Output::create(path, REPORT).with_context(|| unwritten(path))?;
        output.make_private();
        Ok(Self { path: path.to_owned(), output })
    }

    pub(crate) fn write(self, html: &str) -> anyhow::Result<PathBuf> {
        self.output.finish(html).with_context(|| unwritten(&self.path))?;
        Ok(self.path)
    }
}

pub(crate) fn unwritten(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

//! The HTML file of `--report`.

use std::path::{Path, PathBuf};

use clinic_os::files::Content;

use crate::destination::Destination;

pub(crate) const REPORT: Content = Content::Document {
    name: "a report",
    recognize: |_, start| start.starts_with(clinic_report::html::HEAD),
};

pub(crate) struct Page(Destination);

impl Page {
    /// It will show the application's sources, so a new file is for its owner alone.
    pub(crate) fn create(path: &Path) -> anyhow::Result<Self> {
        let mut destination = Destination::create(path, REPORT)?;
        destination.make_private();
        Ok(Self(destination))
    }

    pub(crate) fn write(self, html: &str) -> anyhow::Result<PathBuf> {
        self.0.write(html)
    }
}

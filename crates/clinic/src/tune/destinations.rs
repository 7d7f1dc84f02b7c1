//! Opens the files that a search writes, and refuses one that would replace an input or another output.

use std::path::Path;

use anyhow::{bail, ensure};
use clinic_launch::Plan;
use clinic_os::files::{Content, is_private, is_same_file, is_stream};

use super::Tune;
use crate::destination::{Destination, unwritten};
use crate::page::REPORT;

const TABLE: Content = Content::Document {
    name: "a table",
    recognize: |_, start| start.lines().next().is_some_and(|line| line.ends_with(",seconds")),
};

pub(super) struct Destinations {
    pub(super) report: Option<Destination>,
    pub(super) table: Option<Destination>,
}

impl Destinations {
    pub(super) fn open(arguments: &Tune, journal: &Path, plan: &Plan) -> anyhow::Result<Self> {
        let (report, table) = (arguments.report.as_deref(), arguments.csv.as_deref());
        let named = [("journal", Some(journal)), ("report", report), ("table", table)];
        let named = Vec::from_iter(named.into_iter().filter_map(|(what, it)| Some((what, it?))));
        for (index, &(_, path)) in named.iter().enumerate().filter(|(_, it)| !is_stream(it.1)) {
            if let Some(used) = plan.use_of(path) {
                bail!("{}: it is {used}", unwritten(path));
            }
            for (what, other) in &named[..index] {
                ensure!(!is_same_file(path, other), "{}: it is the {what}", unwritten(path));
            }
        }
        let mut report = report.map(|path| Destination::create(path, REPORT)).transpose()?;
        // A report shows the sources, which are private in a capture.
        let mut units = plan.programs.iter().flat_map(|program| &program.units);
        if let Some(report) = report.as_mut().filter(|_| units.any(|it| is_private(&it.path))) {
            report.make_private();
        }
        Ok(Self { report, table: table.map(|path| Destination::create(path, TABLE)).transpose()? })
    }
}

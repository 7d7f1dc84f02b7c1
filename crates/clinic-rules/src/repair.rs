//! Makes the source and options that a driver gets in place of the application's.
//!
//! The user's text is edited, not its expansion, so the driver still decides every `#if`, and its
//! log keeps the user's line numbers.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use clinic_report::{Report, Severity};
use clinic_syntax::{DirectiveKind, Encoding, InclusionId, Position, Preprocessed};

use crate::Examination;
use crate::emulation::Prelude;

pub(crate) struct Repair {
    /// What was done, as a sentence without its subject.
    pub(crate) announcement: String,
    pub(crate) edits: Vec<Edit>,
    /// A built-in function that the prelude must supply.
    pub(crate) supplies: Option<String>,
    /// The program is wrong without the repair, even if the driver accepts it.
    pub(crate) is_essential: bool,
}

pub(crate) struct Edit {
    pub(crate) position: Position,
    pub(crate) text: String,
}

/// A program with all its repairs made.
#[derive(Clone)]
pub struct Repaired {
    prelude: Prelude,
    body: String,
    encoding: Encoding,
    pub options: String,
    /// One for each repair.
    pub announcements: Vec<Report>,
    /// The original must not be used, even if the driver accepts it.
    pub is_essential: bool,
}

impl Examination {
    /// The program with every repair, and with those of `macros` defined that it asks about.
    /// `None` if that is the program itself.
    pub fn repaired(&self, macros: &[&str]) -> Option<Repaired> {
        let repairs = || {
            self.findings
                .iter()
                .filter_map(|finding| Some((&finding.report, finding.repair.as_ref()?)))
        };
        let macros: BTreeSet<_> = self
            .queries
            .iter()
            .map(|(name, _)| name.clone())
            .filter(|name| macros.contains(&name.as_str()))
            .collect();
        if macros.is_empty() && repairs().next().is_none() {
            return None;
        }
        let mut announcements = Vec::new();
        for (report, repair) in repairs() {
            let message = format!("Clinic {}", repair.announcement);
            let announcement = Report {
                severity: Severity::Note,
                message,
                place: None,
                related: Vec::new(),
                notes: Vec::new(),
                help: None,
                ..report.clone()
            };
            if !announcements.contains(&announcement) {
                announcements.push(announcement);
            }
        }
        let source = &self.unit.source;
        let rewriter =
            Rewriter { source, edits: repairs().flat_map(|(_, repair)| &repair.edits).collect() };
        Some(Repaired {
            is_essential: !macros.is_empty() || repairs().any(|(_, repair)| repair.is_essential),
            prelude: Prelude::new(
                macros,
                repairs().filter_map(|(_, repair)| repair.supplies.clone()).collect(),
                &self.options,
            ),
            body: rewriter.text(InclusionId::MAIN),
            encoding: source.map[InclusionId::MAIN].source.encoding(),
            options: rewriter.text(InclusionId::OPTIONS),
            announcements,
        })
    }
}

impl Repaired {
    pub fn source(&self) -> Vec<u8> {
        self.encoding.for_driver(&(self.prelude.text() + &self.body)).into_owned()
    }

    /// The same, for a driver that declares the supplied functions without defining them. The
    /// program can see the macros that this takes, so it is the second choice.
    pub fn with_aliases(&self) -> Option<Self> {
        let mut aliased = self.prelude.supplies_functions().then(|| self.clone())?;
        aliased.prelude.uses_aliases = true;
        Some(aliased)
    }

    /// The same source, for a build with other options that needs no repair of its own.
    pub fn with_options(&self, options: &str) -> Self {
        Self {
            options: options.to_owned(),
            announcements: Vec::new(),
            is_essential: true,
            ..self.clone()
        }
    }

    /// Also supplies what `other`, the same program for another device, was given. Edits are not merged.
    pub fn merge(&mut self, other: &Self) {
        self.prelude.merge(&other.prelude);
        self.is_essential |= other.is_essential;
    }
}

struct Rewriter<'a> {
    source: &'a Preprocessed,
    edits: Vec<&'a Edit>,
}

impl Rewriter<'_> {
    /// The edited text of an inclusion. The driver would read an edited header from disk, so if there
    /// is one, every header is written out in place of its `#include`.
    fn text(&self, inclusion: InclusionId) -> String {
        let original = &self.source.map[inclusion].source;
        let own = self.edits.iter().filter(|edit| edit.position.inclusion == inclusion);
        let mut changes: Vec<(Range<usize>, String)> =
            own.map(|edit| (edit.position.range.clone(), edit.text.clone())).collect();
        if self.edits.iter().any(|edit| edit.position.inclusion > InclusionId::MAIN) {
            for directive in self
                .source
                .directives
                .iter()
                .filter(|directive| directive.position.inclusion == inclusion)
            {
                let range = directive.position.range.clone();
                let text = match directive.kind {
                    DirectiveKind::Include(Some(header)) => {
                        let resumed = self.line_marker(inclusion, original.line_at(range.end));
                        format!("{}{}\n\n{resumed}", self.line_marker(header, 1), self.text(header))
                    }
                    DirectiveKind::Include(None) | DirectiveKind::Once => String::new(),
                };
                changes.push((range, text));
            }
        }
        changes.sort_by_key(|(range, _)| range.start);
        let (mut text, mut copied) = (String::new(), 0);
        for (range, replacement) in changes {
            let Some(kept) = original.text().get(copied..range.start) else { continue };
            _ = write!(text, "{kept}{replacement}");
            if replacement.is_empty() {
                text.extend(original.text()[range.clone()].matches('\n'));
            }
            copied = range.end;
        }
        text + &original.text()[copied..]
    }

    fn line_marker(&self, inclusion: InclusionId, line: u32) -> String {
        let path = self.source.map[inclusion].source.path().to_string_lossy();
        format!(
            "#line {line} \"{}\"\n",
            path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
        )
    }
}

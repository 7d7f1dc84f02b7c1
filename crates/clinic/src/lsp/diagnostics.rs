//! Findings, as the editor shows them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clinic_report::{Place, Report, Severity};
use clinic_syntax::{InclusionId, Source};
use lsp_server::Notification;
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, Notification as _,
    PublishDiagnosticsNotification, PublishDiagnosticsParams, Range,
};

use super::documents::{CheckedProgram, Documents};
use super::places;

/// What the editor has been told about each document.
#[derive(Default)]
pub(super) struct Published(BTreeMap<String, PublishDiagnosticsParams>);

impl Published {
    /// The messages that bring the editor up to date.
    pub(super) fn update(&mut self, documents: &mut Documents) -> Vec<Notification> {
        let mut current = BTreeMap::new();
        for path in documents.open.keys().cloned().collect::<Vec<_>>() {
            let programs = documents.programs_of(&path);
            let document = &documents.open[&path];
            let trouble = document
                .trouble
                .iter()
                .map(|trouble| diagnostic(Range::default(), Severity::Error, trouble.clone()));
            let mut seen = HashSet::new();
            let found = programs.iter().flat_map(|program| {
                let shown = FileFindings::new(documents, program, &path);
                Vec::from_iter(
                    shown
                        .reports()
                        .map(|(report, range)| (report, shown.diagnostic(report, range))),
                )
            });
            let found = found
                .filter(|(report, _)| seen.insert((&report.place, &report.message)))
                .map(|(_, it)| it);
            let (uri, diagnostics) = (document.uri.clone(), trouble.chain(found).collect());
            let params =
                PublishDiagnosticsParams { uri, version: Some(document.version), diagnostics };
            current.insert(document.uri.to_string(), params);
        }
        let closed = self.0.keys().filter(|uri| !current.contains_key(*uri));
        let changed = current.iter().filter(|&(uri, params)| self.0.get(uri) != Some(params));
        let news = (closed
            .map(|uri| PublishDiagnosticsParams::new(uri.as_str().into(), None, vec![])))
        .chain(changed.map(|(_, params)| params.clone()))
        .map(|params| Notification::new(PublishDiagnosticsNotification::METHOD.into(), params))
        .collect();
        self.0 = current;
        news
    }
}

/// A program's findings, seen from one of its files.
pub(super) struct FileFindings<'a> {
    documents: &'a Documents,
    program: &'a CheckedProgram,
    path: &'a Path,
}

impl<'a> FileFindings<'a> {
    pub(super) fn new(
        documents: &'a Documents,
        program: &'a CheckedProgram,
        path: &'a Path,
    ) -> Self {
        Self { documents, program, path }
    }

    /// A finding in a header is also shown at the `#include`, and one in the build options at the top of
    /// the file.
    pub(super) fn reports(&self) -> impl Iterator<Item = (&'a Report, Range)> {
        let (map, own) = (self.program.map(), self.program.files.get(self.path));
        self.program.checked.reports.iter().filter_map(move |report| {
            let (place, (file, source)) = (report.place.as_ref()?, own?);
            if self.is_here(place) {
                return Some((report, places::range_of_place(source, place)));
            }
            let includer = |inclusion: InclusionId| Some(map.origin(map[inclusion].included_at?));
            let mut way =
                std::iter::successors(self.file_of(place).and_then(|it| includer(it.0)), |at| {
                    includer(at.inclusion)
                });
            let directive = way
                .find(|at| at.inclusion == *file)
                .map(|at| places::range(self.program.source(*file), &at.range));
            // A macro of this file may go wrong where another uses it.
            let in_macro = report
                .related
                .iter()
                .find(|it| self.is_here(it))
                .map(|it| places::range_of_place(source, it));
            let is_fragment =
                self.documents.workspace.canonical(&self.program.checked.input.path) != self.path;
            let in_macro = in_macro
                .filter(|_| is_fragment && !self.documents.open.contains_key(&self.path_of(place)));
            Some((
                report,
                directive
                    .or(in_macro)
                    .or((*file == InclusionId::MAIN && !is_fragment).then(Range::default))?,
            ))
        })
    }

    fn path_of(&self, place: &Place) -> PathBuf {
        self.documents.workspace.canonical(Path::new(place.physical().0))
    }

    fn file_of(&self, place: &Place) -> Option<&'a (InclusionId, Rc<Source>)> {
        self.program.files.get(&self.path_of(place))
    }

    fn is_here(&self, place: &Place) -> bool {
        self.path_of(place) == self.path
    }

    pub(super) fn diagnostic(&self, report: &Report, range: Range) -> Diagnostic {
        let elsewhere = report.place.as_ref().filter(|place| !self.is_here(place));
        let related: Vec<_> = (elsewhere.into_iter().chain(&report.related))
            .filter_map(|place| {
                let (_, source) = self.file_of(place)?;
                let location = Location::new(
                    self.documents.uri(source.path()),
                    places::range_of_place(source, place),
                );
                let message = if place.label.is_empty() { &report.message } else { &place.label };
                Some(DiagnosticRelatedInformation { location, message: message.clone() })
            })
            .collect();
        let named = report
            .place
            .as_ref()
            .filter(|it| elsewhere.is_some() || it.physical() != (&it.file, it.line));
        let lead = named.map(|place| format!("in {}:{}: ", place.file, place.line));
        Diagnostic {
            code: Some(report.code.to_string().into()),
            related_information: Some(related),
            ..diagnostic(range, report.severity, lead.unwrap_or_default() + &report.prose())
        }
    }
}

fn diagnostic(range: Range, severity: Severity, message: String) -> Diagnostic {
    let severity = Some(match severity {
        Severity::Error => DiagnosticSeverity::Error,
        Severity::Warning => DiagnosticSeverity::Warning,
        Severity::Note => DiagnosticSeverity::Information,
    });
    let source = Some("clinic".to_owned());
    Diagnostic { range, severity, source, message: message.into(), ..Default::default() }
}

//! Findings, as the editor shows them.

use std::collections::BTreeMap;
use std::path::Path;

use clinic_report::{Place, Report, Severity};
use clinic_syntax::InclusionId;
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
            let Some(program) = documents.program_of(&path) else { continue };
            let (document, shown) =
                (&documents.open[&path], FileFindings::new(documents, &program, &path));
            let trouble = program
                .trouble
                .iter()
                .map(|trouble| diagnostic(Range::default(), Severity::Error, trouble.clone()));
            let found = shown.reports().map(|(report, range)| shown.diagnostic(report, range));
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
    file: InclusionId,
}

impl<'a> FileFindings<'a> {
    pub(super) fn new(documents: &'a Documents, program: &'a CheckedProgram, path: &Path) -> Self {
        Self { documents, program, file: program.files[path] }
    }

    /// A finding in a header stands at the `#include` too, and one in the options at the top.
    pub(super) fn reports(&self) -> impl Iterator<Item = (&'a Report, Range)> {
        let (map, source) = (self.program.map(), self.program.source(self.file));
        self.program.reports.iter().filter_map(move |report| {
            let place = report.place.as_ref()?;
            let inclusion = self.inclusion(place);
            if inclusion == Some(self.file) {
                return Some((report, places::range_of_place(source, place)));
            }
            let includer = |inclusion: InclusionId| Some(map.origin(map[inclusion].included_at?));
            let mut way =
                std::iter::successors(inclusion.and_then(includer), |at| includer(at.inclusion));
            let directive =
                way.find(|at| at.inclusion == self.file).map(|at| places::range(source, &at.range));
            Some((report, directive.or((self.file == InclusionId::MAIN).then(Range::default))?))
        })
    }

    fn inclusion(&self, place: &Place) -> Option<InclusionId> {
        self.program.files.get(&self.documents.workspace.canonical(Path::new(&place.file))).copied()
    }

    pub(super) fn diagnostic(&self, report: &Report, range: Range) -> Diagnostic {
        let elsewhere =
            report.place.as_ref().filter(|place| self.inclusion(place) != Some(self.file));
        let related: Vec<_> = (elsewhere.into_iter().chain(&report.related))
            .filter_map(|place| {
                let source = self.program.source(self.inclusion(place)?);
                let location = Location::new(
                    self.documents.uri(source.path()),
                    places::range_of_place(source, place),
                );
                let message = if place.label.is_empty() { &report.message } else { &place.label };
                Some(DiagnosticRelatedInformation { location, message: message.clone() })
            })
            .collect();
        let lead = elsewhere.map(|place| format!("in {}:{}: ", place.file, place.line));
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

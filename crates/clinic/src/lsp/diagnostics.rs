//! Findings, as the editor shows them.

use std::collections::BTreeMap;
use std::path::Path;

use clinic_report::{Place, Report, Severity};
use clinic_syntax::InclusionId;
use lsp_server::Notification;
use serde_json::{Value, json};

use super::documents::{Documents, Program};
use super::wire::Extent;

/// What the editor has been told about each document.
#[derive(Default)]
pub(super) struct Published(BTreeMap<String, Value>);

impl Published {
    /// The messages that bring the editor up to date.
    pub(super) fn update(&mut self, documents: &mut Documents) -> Vec<Notification> {
        let mut current = BTreeMap::new();
        for path in documents.open.keys().cloned().collect::<Vec<_>>() {
            let Some(program) = documents.program_of(&path) else { continue };
            let (document, shown) =
                (&documents.open[&path], Shown::new(documents, &program, &path));
            let trouble = program.trouble.iter().map(|trouble| {
                json!({ "range": Extent::default(), "severity": 1, "source": "clinic", "message": trouble })
            });
            let found = shown.reports().map(|(report, extent)| shown.diagnostic(report, extent));
            let diagnostics: Vec<_> = trouble.chain(found).collect();
            let params = json!({ "uri": document.uri, "version": document.version, "diagnostics": diagnostics });
            current.insert(document.uri.clone(), params);
        }
        let closed = self.0.keys().filter(|uri| !current.contains_key(*uri));
        let changed = current.iter().filter(|&(uri, params)| self.0.get(uri) != Some(params));
        let news = (closed.map(|uri| json!({ "uri": uri, "diagnostics": [] })))
            .chain(changed.map(|(_, params)| params.clone()))
            .map(|params| Notification::new("textDocument/publishDiagnostics".into(), params))
            .collect();
        self.0 = current;
        news
    }
}

/// A program's findings, seen from one of its files.
pub(super) struct Shown<'a> {
    documents: &'a Documents,
    program: &'a Program,
    file: InclusionId,
}

impl<'a> Shown<'a> {
    pub(super) fn new(documents: &'a Documents, program: &'a Program, path: &Path) -> Self {
        Self { documents, program, file: program.files[path] }
    }

    /// A finding in a header stands at the `#include` too, and one in the options at the top.
    pub(super) fn reports(&self) -> impl Iterator<Item = (&'a Report, Extent)> {
        let (map, source) = (self.program.map(), self.program.source(self.file));
        self.program.reports.iter().filter_map(move |report| {
            let place = report.place.as_ref()?;
            let inclusion = self.inclusion(place);
            if inclusion == Some(self.file) {
                return Some((report, Extent::of_place(source, place)));
            }
            let includer = |inclusion: InclusionId| Some(map.origin(map[inclusion].included_at?));
            let mut way =
                std::iter::successors(inclusion.and_then(includer), |at| includer(at.inclusion));
            let directive =
                way.find(|at| at.inclusion == self.file).map(|at| Extent::of(source, &at.range));
            Some((report, directive.or((self.file == InclusionId::MAIN).then(Extent::default))?))
        })
    }

    fn inclusion(&self, place: &Place) -> Option<InclusionId> {
        self.program.files.get(&self.documents.workspace.canonical(Path::new(&place.file))).copied()
    }

    pub(super) fn diagnostic(&self, report: &Report, extent: Extent) -> Value {
        let elsewhere =
            report.place.as_ref().filter(|place| self.inclusion(place) != Some(self.file));
        let related: Vec<_> = (elsewhere.into_iter().chain(&report.related))
            .filter_map(|place| {
                let source = self.program.source(self.inclusion(place)?);
                let location = json!({ "uri": self.documents.uri(source.path()), "range": Extent::of_place(source, place) });
                let message = if place.label.is_empty() { &report.message } else { &place.label };
                Some(json!({ "location": location, "message": message }))
            })
            .collect();
        let lead = elsewhere.map(|place| format!("in {}:{}: ", place.file, place.line));
        let severity = match report.severity {
            Severity::Error => 1,
            Severity::Warning => 2,
            Severity::Note => 3,
        };
        json!({
            "range": extent,
            "severity": severity,
            "code": report.code,
            "source": "clinic",
            "message": lead.unwrap_or_default() + &report.prose(),
            "relatedInformation": related,
        })
    }
}

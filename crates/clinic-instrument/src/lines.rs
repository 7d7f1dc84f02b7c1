//! Places as the user knows them. A repair may have put text before theirs, with `#line` after it.

use clinic_analysis::ProgramView;
use clinic_report::{Place, Report};
use clinic_sema::tree::Tokens;
use clinic_syntax::{Diagnostic, Interner, Preprocessed, Source};

use crate::codes::UNCHECKED;

pub(crate) fn resolve(
    diagnostic: &Diagnostic,
    source: &Preprocessed,
    symbols: &Interner,
) -> Report {
    let mut report = Report::resolve(diagnostic, &source.map, symbols);
    Markers::new(source).apply(&mut report);
    report
}

/// Where each of `sites` is written.
pub fn places(program: &ProgramView, sites: &[Tokens]) -> Vec<Option<Place>> {
    let (source, markers) = (program.source, Markers::new(program.source));
    let place = |tokens: &Tokens| {
        let diagnostic = Diagnostic::error(UNCHECKED, tokens.span(&source.tokens), "");
        let mut report = Report::resolve(&diagnostic, &source.map, program.symbols);
        markers.apply(&mut report);
        report.place
    };
    sites.iter().map(place).collect()
}

/// `FILE:LINE`
pub(crate) fn line_of(report: &Report) -> String {
    report.place.as_ref().map(|at| format!("{}:{}", at.file, at.line)).unwrap_or_default()
}

/// The `#line` directives of a unit's files.
pub(crate) struct Markers(Vec<Marker>);

struct Marker {
    file: String,
    /// The line that follows the directive, and its new number.
    from: u32,
    to: u32,
    new_file: String,
}

impl Markers {
    pub(crate) fn new(source: &Preprocessed) -> Self {
        let mut markers = Self(Vec::new());
        source.map.inclusions().for_each(|(_, inclusion)| markers.add(&inclusion.source));
        markers
    }

    fn add(&mut self, source: &Source) {
        let (text, file) = (source.text(), source.path().display().to_string());
        let mut new_file = file.clone();
        for (offset, _) in text.match_indices("#line ") {
            let line = source.line_at(offset);
            let whole = &text[source.line_range(line).unwrap_or_default()];
            let Some(operands) = whole.trim().strip_prefix("#line ") else { continue };
            let (number, name) = operands.trim().split_once(' ').unwrap_or((operands.trim(), ""));
            let Ok(to) = number.parse() else { continue };
            if let Some(name) = name.trim().strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
                new_file = name.replace("\\\"", "\"").replace("\\\\", "\\");
            }
            self.0.push(Marker {
                file: file.clone(),
                from: line + 1,
                to,
                new_file: new_file.clone(),
            });
        }
    }

    pub(crate) fn apply(&self, report: &mut Report) {
        for Place { file, line, .. } in report.place.iter_mut().chain(&mut report.related) {
            let (new_file, new_line) = self.renumber(file, *line);
            (*file, *line) = (new_file.to_owned(), new_line);
        }
    }

    /// The first file and line to which the directives give this name and number.
    pub(crate) fn undo<'a>(&'a self, file: &'a str, line: u32) -> Option<(&'a str, u32)> {
        let renamed = self.0.iter().filter(|it| it.new_file == file).filter_map(|it| {
            Some((it.file.as_str(), it.from.checked_add(line.checked_sub(it.to)?)?))
        });
        let mut candidates = std::iter::once((file, line)).chain(renamed);
        candidates.find(|&(path, number)| self.renumber(path, number) == (file, line))
    }

    fn renumber<'a>(&'a self, file: &'a str, line: u32) -> (&'a str, u32) {
        let marker = self.0.iter().rfind(|it| it.file == file && it.from <= line);
        marker.map_or((file, line), |it| (&it.new_file, it.to.saturating_add(line - it.from)))
    }
}

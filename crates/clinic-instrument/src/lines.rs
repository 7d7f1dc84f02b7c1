//! Maps tokens to files and lines.

use clinic_analysis::ProgramView;
use clinic_report::{Place, Report};
use clinic_sema::tree::Tokens;
use clinic_syntax::Diagnostic;

use crate::codes::UNCHECKED;

/// Where each of `sites` is written.
pub fn places(program: &ProgramView, sites: &[Tokens]) -> Vec<Option<Place>> {
    let place = |tokens: &Tokens| {
        let diagnostic = Diagnostic::error(UNCHECKED, tokens.span(&program.source.tokens), "");
        Report::resolve(&diagnostic, &program.source.map, program.symbols).place
    };
    sites.iter().map(place).collect()
}

/// `FILE:LINE`
pub(crate) fn line_of(report: &Report) -> String {
    report.place.as_ref().map(|at| format!("{}:{}", at.file, at.line)).unwrap_or_default()
}

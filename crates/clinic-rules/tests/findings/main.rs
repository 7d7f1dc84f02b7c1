//! Tests of what the front end and the rules find. They need Clang as an oracle, and no driver.

mod commas;
mod fuzz;
mod language;
mod limits;
mod messages;
mod preprocessor;
mod recovery;

use std::rc::Rc;

use clinic_report::Report;
use clinic_rules::{Examination, Program, examine};
use clinic_sema::Target;
use clinic_syntax::{Overlay, Source, Workspace};

fn examine_with(headers: &[(&str, &str)], text: &str, options: &str) -> Examination {
    let mut workspace = Workspace::new(headers.iter().copied().collect::<Overlay>());
    examine(
        &mut workspace,
        &Program {
            source: Rc::new(Source::new("main.cl", text)),
            options,
            target: &Target::default(),
        },
    )
}

fn reports(text: &str, options: &str) -> Vec<Report> {
    examine_with(&[], text, options).reports().cloned().collect()
}

/// Each finding as `line code`.
fn lines_and_codes(text: &str, options: &str) -> Vec<String> {
    reports(text, options)
        .into_iter()
        .map(|report| format!("{} {}", report.place.unwrap().line, report.code))
        .collect()
}

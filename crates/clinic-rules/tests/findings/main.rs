//! Tests of what the front end and the rules find. They need Clang as an oracle, and no driver.

mod commas;
mod fuzz;
mod lanes;
mod language;
mod limits;
mod messages;
mod near_misses;
mod other_builds;
mod preprocessor;
mod readings;
mod recovery;
mod rewrites;

use std::rc::Rc;

use clinic_report::{Report, Safety};
use clinic_rules::{Examination, Job, Repaired, Submission, examine, fix, repair};
use clinic_sema::Target;
use clinic_syntax::{Overlay, Source, Workspace};

fn examine_with(headers: &[(&str, &str)], text: &str, options: &str) -> Examination {
    let mut workspace = Workspace::new(headers.iter().copied().collect::<Overlay>());
    examine(
        &mut workspace,
        &Submission {
            source: Rc::new(Source::new("main.cl", text)),
            options,
            target: &Target::default(),
        },
    )
}

fn repair_with(
    headers: &[(&str, &str)],
    text: &str,
    options: &str,
    target: Target,
) -> Option<Repaired> {
    let mut workspace = Workspace::new(headers.iter().copied().collect::<Overlay>());
    repair(
        &mut workspace,
        &Rc::new(Source::new("main.cl", text)),
        options,
        &[target],
        &["cl_amd_media_ops"],
    )
}

/// The files that `fix --unsafe` changes, as they become.
fn fix_with(headers: &[(&str, &str)], text: &str, options: &str) -> Vec<String> {
    let fixed = fix_up_to(Safety::Unsafe, headers, text, options);
    fixed.files.values().map(|source| source.text().to_owned()).collect()
}

fn fix_up_to(
    safety: Safety,
    headers: &[(&str, &str)],
    text: &str,
    options: &str,
) -> clinic_rules::Fixed {
    let source = Rc::new(Source::new("main.cl", text));
    let job = Job {
        source,
        options,
        other_options: Vec::new(),
        targets: &[Target::default()],
        is_wanted: Box::new(|_| true),
    };
    fix(&mut Workspace::new(headers.iter().copied().collect::<Overlay>()), &[job], safety)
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

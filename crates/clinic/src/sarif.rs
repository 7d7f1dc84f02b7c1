//! `--format sarif`: one SARIF 2.1.0 log, for code scanning.

use std::collections::BTreeSet;
use std::path::Path;

use clinic_os::path::{to_bytes, with_slashes};
use clinic_report::{Place, Report};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use url::Url;

use crate::explain;

/// Any of `troubles`, such as a file that cannot be read, marks the run as unsuccessful.
pub(crate) fn log(reports: &[Report], troubles: &[anyhow::Error]) -> String {
    let used: BTreeSet<_> = reports.iter().map(|report| report.code.as_str()).collect();
    let rules = explain::codes().into_iter().filter(|code| used.contains(code.name)).map(|code| {
        json!({
            "id": code.name,
            "shortDescription": { "text": explain::first_sentence(code) },
            "fullDescription": { "text": explain::paragraphs(code) },
            "help": { "text": explain::paragraphs(code), "markdown": explain::paragraphs(code) },
        })
    });
    let notifications = troubles
        .iter()
        .map(|trouble| json!({ "level": "error", "message": message(&format!("{trouble:#}")) }));
    let run = json!({
        "tool": { "driver": { "name": "Clinic", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules) } },
        "invocations": [{ "executionSuccessful": troubles.is_empty(), "toolExecutionNotifications": Value::from_iter(notifications) }],
        "columnKind": "unicodeCodePoints",
        "results": Value::from_iter(reports.iter().map(result)),
    });
    let schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
    format!("{:#}\n", json!({ "$schema": schema, "version": "2.1.0", "runs": [run] }))
}

fn result(report: &Report) -> Value {
    // The schema wants related locations to differ, which their numbers ensure.
    let related = report.related.iter().enumerate().map(|(id, place)| {
        let mut related = location(place);
        related["id"] = id.into();
        related
    });
    json!({
        "ruleId": report.code,
        "level": report.severity,
        "message": message(&report.prose()),
        "locations": Value::from_iter(report.place.iter().map(location)),
        "relatedLocations": Value::from_iter(related),
        "properties": { "targets": report.targets, "configurations": report.configurations, "fix": report.fix },
    })
}

fn location(place: &Place) -> Value {
    let is_no_file = matches!(&*place.file, "<options>" | "<built-in>");
    let mut location = if is_no_file {
        json!({ "logicalLocations": [{ "name": place.file }] })
    } else {
        json!({
            "physicalLocation": {
                "artifactLocation": { "uri": uri(&place.file) },
                "region": { "startLine": place.line, "startColumn": place.column, "endColumn": place.end_column },
            },
        })
    };
    if !place.label.is_empty() {
        location["message"] = message(&place.label);
    }
    location
}

/// In a message, `[text](target)` would be a link and `{0}` a placeholder.
fn message(text: &str) -> Value {
    json!({ "text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}") })
}

/// A relative path stays relative, so that a service finds the file in its repository.
fn uri(file: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    let path = Path::new(file);
    let path = path.strip_prefix(".").unwrap_or(path);
    // Drives and shares have forms of their own.
    if let Some(absolute) = Url::from_file_path(path).ok().filter(|_| cfg!(windows)) {
        return absolute.into();
    }
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", percent_encode(&to_bytes(&with_slashes(path)), ESCAPED))
}

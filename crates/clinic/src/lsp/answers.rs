//! The questions about a place, from the protocol to `clinic-ide` and back.

use clinic_ide::{Entry, Kind, Site, View};
use clinic_syntax::Source;
use serde_json::{Value, json};

use super::documents::Documents;
use super::wire::{About, Extent, units};

/// Calls `answer` with the document and the offset that a question is about.
fn ask<T>(
    documents: &mut Documents,
    about: &About,
    answer: impl FnOnce(View, &Source, usize) -> Option<T>,
) -> Option<T> {
    let path = documents.path(&about.text_document.uri);
    let program = documents.program_of(&path)?;
    let file = program.files[&path];
    let source = program.source(file);
    answer(documents.view(&program, file), source, about.position.offset(source))
}

pub(super) fn hover(documents: &mut Documents, about: &About) -> Option<Value> {
    ask(documents, about, |view, source, offset| {
        let hover = view.hover(offset)?;
        // Longer than any that the user's text holds.
        let fence = "`".repeat(3 + hover.code.matches('`').count());
        let value = format!("{fence}c\n{}\n{fence}", hover.code);
        Some(
            json!({ "range": Extent::of(source, &hover.range), "contents": { "kind": "markdown", "value": value } }),
        )
    })
}

fn location(documents: &Documents, site: &Site) -> Value {
    json!({ "uri": documents.uri(site.source.path()), "range": Extent::of(&site.source, &site.range) })
}

pub(super) fn definition(documents: &mut Documents, about: &About) -> Option<Value> {
    let site = ask(documents, about, |view, _, offset| view.definition(offset))?;
    Some(location(documents, &site))
}

/// In this program, and in every other open one that shares the definition.
pub(super) fn references(documents: &mut Documents, about: &About) -> Option<Value> {
    let (mut sites, definition) = ask(documents, about, |view, _, offset| {
        Some((view.references(offset), view.definition(offset)))
    })?;
    // A name that `##` makes is defined by a macro's call, whose references are the macro's.
    if let Some(Site { source, range }) =
        definition.as_ref().filter(|site| !site.source.text()[site.range.clone()].contains('('))
    {
        let home = documents.workspace.canonical(source.path());
        for program in documents.programs() {
            if let Some(&file) = program.files.get(&home) {
                sites.extend(documents.view(&program, file).references(range.start));
            }
        }
    }
    let left_out = definition.filter(|_| about.context.include_declaration == Some(false));
    let mut seen: std::collections::HashSet<_> =
        left_out.iter().map(|site| location(documents, site)).collect();
    Some(
        sites
            .iter()
            .map(|site| location(documents, site))
            .filter(|location| seen.insert(location.clone()))
            .collect(),
    )
}

pub(super) fn completion(documents: &mut Documents, about: &About) -> Option<Value> {
    ask(documents, about, |view, source, offset| {
        let completion = view.complete(offset)?;
        let range = Extent::of(source, &completion.replaced);
        let items = completion.candidates.iter().enumerate().map(|(rank, candidate)| {
            json!({
                "label": candidate.name,
                "kind": numbers(candidate.kind).0,
                "detail": candidate.detail,
                "sortText": format!("{rank:04}"),
                "textEdit": { "range": range, "newText": candidate.name },
            })
        });
        Some(json!({ "isIncomplete": completion.is_partial, "items": Value::from_iter(items) }))
    })
}

pub(super) fn signatures(documents: &mut Documents, about: &About) -> Option<Value> {
    let call = ask(documents, about, |view, _, offset| view.call_at(offset))?;
    let signatures = call.signatures.iter().map(|signature| {
        let at = |offset| units(&signature.label[..offset]);
        let parameters = signature
            .parameters
            .iter()
            .map(|range| json!({ "label": [at(range.start), at(range.end)] }));
        json!({ "label": signature.label, "parameters": Value::from_iter(parameters) })
    });
    let active =
        call.signatures.iter().position(|signature| signature.parameters.len() > call.argument);
    Some(json!({
        "signatures": Value::from_iter(signatures),
        "activeSignature": active.unwrap_or_default(),
        "activeParameter": call.argument,
    }))
}

pub(super) fn outline(documents: &mut Documents, about: &About) -> Option<Value> {
    ask(documents, about, |view, source, _| Some(symbols(source, &view.outline())))
}

fn symbols(source: &Source, entries: &[Entry]) -> Value {
    let symbol = |entry: &Entry| {
        json!({
            "name": entry.name,
            "kind": numbers(entry.kind).1,
            "detail": entry.detail,
            "range": Extent::of(source, &entry.range),
            "selectionRange": Extent::of(source, &entry.name_range),
            "children": symbols(source, &entry.members),
        })
    };
    entries.iter().map(symbol).collect()
}

/// The protocol's `CompletionItemKind` and `SymbolKind`.
fn numbers(kind: Kind) -> (u8, u8) {
    match kind {
        Kind::Variable => (6, 13),
        Kind::Function => (3, 12),
        Kind::Type => (7, 5),
        Kind::Structure => (22, 23),
        Kind::Enumeration => (13, 10),
        Kind::Enumerator => (20, 22),
        Kind::Member => (5, 8),
        Kind::Macro => (21, 14),
        Kind::Keyword => (14, 20),
    }
}

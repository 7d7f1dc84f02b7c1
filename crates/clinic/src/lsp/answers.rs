//! Requests about a position, such as hover and completion, translated to `clinic-ide` and back.

use std::collections::HashSet;

use clinic_ide::{Entry, Kind, Site, View};
use clinic_syntax::Source;
use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionParams, Definition,
    DefinitionParams, DocumentSymbol, DocumentSymbolParams, Hover, HoverParams, Location,
    MarkupContent, MarkupKind, ParameterInformation, ReferenceParams, SignatureHelp,
    SignatureHelpParams, SignatureInformation, SymbolKind, TextDocumentPositionParams, TextEdit,
};

use super::documents::{CheckedProgram, Documents};
use super::places;

/// Calls `answer` with the document and the offset that a question is about.
fn ask<T>(
    documents: &mut Documents,
    about: &TextDocumentPositionParams,
    answer: impl FnOnce(View, &Source, usize) -> Option<T>,
) -> Option<T> {
    let (program, file, offset) = documents.at(about)?;
    answer(documents.view(&program, file), program.source(file), offset)
}

pub(super) fn hover(documents: &mut Documents, params: HoverParams) -> Option<Hover> {
    ask(documents, &params.text_document_position_params, |view, source, offset| {
        let hover = view.hover(offset)?;
        // The fence must be longer than any run of backticks in the code.
        let fence = "`".repeat(3 + hover.code.matches('`').count());
        let value = format!("{fence}c\n{}\n{fence}", hover.code);
        let contents = MarkupContent { kind: MarkupKind::Markdown, value }.into();
        Some(Hover { contents, range: Some(places::range(source, &hover.range)) })
    })
}

pub(super) fn location(documents: &Documents, site: &Site) -> Location {
    let Site { source, range } = site.in_file();
    Location { uri: documents.uri(source.path()), range: places::range(&source, &range) }
}

pub(super) fn definition(
    documents: &mut Documents,
    params: DefinitionParams,
) -> Option<Definition> {
    let about = &params.text_document_position_params;
    let site = ask(documents, about, |view, _, offset| view.definition(offset))?;
    Some(location(documents, &site).into())
}

/// In this program, and in every other open one that shares the definition.
pub(super) fn references(
    documents: &mut Documents,
    params: ReferenceParams,
) -> Option<Vec<Location>> {
    let about = &params.text_document_position_params;
    let (mut sites, definition) = ask(documents, about, |view, _, offset| {
        Some((view.references(offset), view.definition(offset)))
    })?;
    // A name that `##` makes is defined by a macro's call, whose references are the macro's.
    if let Some(Site { source, range }) = definition
        .as_ref()
        .map(Site::in_file)
        .filter(|site| !site.source.text()[site.range.clone()].contains('('))
    {
        let home = documents.workspace.canonical(source.path());
        for program in documents.programs() {
            if let Some((file, offset)) = program.locate(&home, range.start) {
                sites.extend(documents.view(&program, file).references(offset));
            }
        }
    }
    let left_out = definition.filter(|_| !params.context.include_declaration);
    let mut seen: HashSet<_> = left_out.iter().map(|site| location(documents, site)).collect();
    let locations = sites.iter().map(|site| location(documents, site));
    Some(locations.filter(|location| seen.insert(location.clone())).collect())
}

pub(super) fn completion(
    documents: &mut Documents,
    params: CompletionParams,
) -> Option<CompletionList> {
    ask(documents, &params.text_document_position_params, |view, source, offset| {
        let completion = view.complete(offset)?;
        let range = places::range(source, &completion.replaced);
        let items =
            completion.candidates.into_iter().enumerate().map(|(rank, candidate)| CompletionItem {
                kind: Some(kinds(candidate.kind).0),
                detail: Some(candidate.detail),
                sort_text: Some(format!("{rank:04}")),
                text_edit: Some(TextEdit { range, new_text: candidate.name.clone() }.into()),
                label: candidate.name,
                ..Default::default()
            });
        let is_incomplete = completion.is_partial;
        Some(CompletionList { is_incomplete, items: items.collect(), ..Default::default() })
    })
}

pub(super) fn signatures(
    documents: &mut Documents,
    params: SignatureHelpParams,
) -> Option<SignatureHelp> {
    let about = &params.text_document_position_params;
    let call = ask(documents, about, |view, _, offset| view.call_at(offset))?;
    let signatures = call.signatures.iter().map(|signature| {
        let at = |offset| places::units(&signature.label[..offset]);
        let parameters = (signature.parameters.iter())
            .map(|range| ParameterInformation::new((at(range.start), at(range.end)).into(), None));
        let (label, parameters) = (signature.label.clone(), Some(parameters.collect()));
        SignatureInformation { label, parameters, ..Default::default() }
    });
    let active =
        call.signatures.iter().position(|signature| signature.parameters.len() > call.argument);
    Some(SignatureHelp {
        signatures: signatures.collect(),
        active_signature: Some(active.unwrap_or_default() as u32),
        active_parameter: Some((call.argument as u32).into()),
    })
}

pub(super) fn outline(
    documents: &mut Documents,
    params: DocumentSymbolParams,
) -> Option<Vec<DocumentSymbol>> {
    let path = documents.path(&params.text_document.uri);
    let programs = documents.programs_of(&path);
    let of_program = |program: &CheckedProgram| {
        let (inclusion, file) = program.files.get(&path)?;
        let (source, mut entries) =
            (program.source(*inclusion), documents.view(program, *inclusion).outline());
        entries.retain(|it| {
            source.origin(it.name_range.clone()).is_none_or(|(own, _)| own.path() == file.path())
        });
        Some(symbols(source, entries))
    };
    Some(programs.iter().filter_map(|program| of_program(program)).flatten().collect())
}

fn symbols(source: &Source, entries: Vec<Entry>) -> Vec<DocumentSymbol> {
    #[expect(deprecated, reason = "the type has no default for its field `deprecated`")]
    let symbol = |entry: Entry| DocumentSymbol {
        name: entry.name,
        kind: kinds(entry.kind).1,
        detail: Some(entry.detail),
        range: places::range(source, &entry.range),
        selection_range: places::range(source, &entry.name_range),
        children: Some(symbols(source, entry.members)),
        tags: None,
        deprecated: None,
    };
    entries.into_iter().map(symbol).collect()
}

fn kinds(kind: Kind) -> (CompletionItemKind, SymbolKind) {
    match kind {
        Kind::Variable => (CompletionItemKind::Variable, SymbolKind::Variable),
        Kind::Function => (CompletionItemKind::Function, SymbolKind::Function),
        Kind::Type => (CompletionItemKind::Class, SymbolKind::Class),
        Kind::Structure => (CompletionItemKind::Struct, SymbolKind::Struct),
        Kind::Enumeration => (CompletionItemKind::Enum, SymbolKind::Enum),
        Kind::Enumerator => (CompletionItemKind::EnumMember, SymbolKind::EnumMember),
        Kind::Member => (CompletionItemKind::Field, SymbolKind::Field),
        Kind::Macro => (CompletionItemKind::Constant, SymbolKind::Constant),
        Kind::Keyword => (CompletionItemKind::Keyword, SymbolKind::Key),
    }
}

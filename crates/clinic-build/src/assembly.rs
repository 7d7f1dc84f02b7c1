//! A quick test for inline assembly. PoCL builds a GPU's assembly for a CPU and then skips it, and Rusticl
//! may crash on it, so on a CPU a program that has any is examined before the compiler sees it.

use std::rc::Rc;

use clinic_syntax::{Keyword, Options, Preprocessed, Source, Workspace, token_texts};

use crate::diagnosis::probe;
use crate::{Compiler, Device, Request};

/// Whether the keyword is left after preprocessing. This parses nothing, and asks the compiler about its
/// macros only if the keyword stands in text that the front end has skipped.
pub(crate) fn is_compiled(compiler: &dyn Compiler, request: &Request, device: &Device) -> bool {
    let Ok(source) = Source::decode(request.name, request.source.to_vec()).map(Rc::new) else {
        return false;
    };
    let may_hold_it = |text: &str| text.contains("include") || text.contains("asm");
    if !may_hold_it(source.text()) && !may_hold_it(request.options) {
        return false;
    }
    let (options, mut target) = (Options::parse(request.options), device.target());
    let mut workspace = Workspace::new(request.headers.clone());
    let mut read = |target: &_| {
        let program = clinic_sema::preprocess(&mut workspace, source.clone(), &options, target);
        let named = |(&name, &query)| (workspace.symbols[name].to_owned(), query);
        let questions = program.queries.iter().map(named).collect();
        (program, questions)
    };
    let is_left = |it: &Preprocessed| it.tokens.iter().any(|it| it.keyword() == Some(Keyword::Asm));
    let mut reading = read(&target);
    if !is_left(&reading.0)
        && reading.0.map.inclusions().any(|(_, it)| has_keyword(it.source.text()))
    {
        // Without an answer, the front end's own reading stands.
        _ = probe(compiler, device.id, &options).settle(&mut target, &mut reading, read);
    }
    is_left(&reading.0)
}

fn has_keyword(text: &str) -> bool {
    text.contains("asm") && token_texts(text).any(|it| matches!(it, "asm" | "__asm" | "__asm__"))
}

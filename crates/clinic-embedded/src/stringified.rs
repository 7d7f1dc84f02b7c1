//! Finds kernels that a macro of C turns into strings, as in `STRINGIFY(kernel void k() {})`.

use std::ops::Range;
use std::rc::Rc;

use clinic_syntax::embedding::{Embedding, Quoting};
use clinic_syntax::{Source, token_ranges};

use crate::code;
use crate::evaluate::HostString;

/// The arguments that hold a kernel. Such an argument is no C, so it is found among the file's tokens.
/// The lexer knows no raw strings, so a kernel within one of the `literals` is passed over.
pub(crate) fn arguments(file: &Rc<Source>, literals: &[HostString]) -> Vec<HostString> {
    let text = file.text();
    let is_in_literal = |offset: usize| {
        let mut segments = literals.iter().flat_map(|string| string.text.segments());
        segments.any(|it| it.quoting.is_some() && it.range.contains(&offset))
    };
    // The offset after each open bracket, and whether a kernel stands directly within that bracket.
    let (mut open, mut found) = (Vec::<(usize, bool)>::new(), Vec::new());
    for token in token_ranges(text) {
        match (&text[token.clone()], open.last_mut()) {
            ("(" | "[" | "{", _) => open.push((token.end, false)),
            (")" | "]" | "}", _) => {
                let argument = open.pop().filter(|&(_, has_kernel)| has_kernel);
                found.extend(argument.map(|(start, _)| start..token.start));
            }
            ("kernel" | "__kernel", Some((start, has_kernel @ false))) => {
                *has_kernel = text[..*start].ends_with('(')
                    && code::starts_with_kernel(&text[token.start..])
                    && !is_in_literal(token.start);
            }
            _ => {}
        }
    }
    let describe = |argument: Range<usize>| HostString {
        pieces: [argument.start].into(),
        text: read(file, argument),
        // The host's preprocessor may expand macros in the argument, and put literals beside it.
        follows_unseen_text: true,
        is_stringified: true,
        ..HostString::default()
    };
    found.into_iter().map(describe).collect()
}

/// A `\n` between the tokens becomes a line end, which is how such a kernel gets its directives.
fn read(file: &Rc<Source>, argument: Range<usize>) -> Embedding {
    let (mut text, mut copied, quoting) =
        (Embedding::default(), argument.start, Some(Quoting::empty()));
    for token in token_ranges(&file.text()[argument.clone()]) {
        let start = argument.start + token.start;
        if file.text()[start..].starts_with("\\n") {
            text.push(&file.text()[copied..start], file, copied..start, quoting);
            copied = start + 2;
            text.push("\n", file, start..copied, quoting);
        }
    }
    text.push(&file.text()[copied..argument.end], file, copied..argument.end, quoting);
    text
}

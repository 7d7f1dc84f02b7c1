//! Preprocessed tokens as text again.

use clinic_sema::tree::Tokens;
use clinic_syntax::{Expansion, InclusionId, Interner, Loc, Preprocessed, SourceMap};

/// One line that stands for `tokens`, with other text for some. The language's own macros keep their
/// names, since their values differ between drivers.
pub(crate) fn print(
    source: &Preprocessed,
    symbols: &Interner,
    tokens: Tokens,
    changes: &[(u32, String)],
) -> String {
    let (mut text, mut named) = (String::new(), None);
    for index in tokens.indices() {
        let token = source.tokens[index as usize];
        let predefined = predefined(&source.map, token.loc);
        let call = predefined.map(|used| used.call);
        if std::mem::replace(&mut named, call) == call && call.is_some() {
            continue;
        }
        let word = match (changes.iter().find(|(changed, _)| *changed == index), predefined) {
            (Some((_, word)), _) => word,
            (None, Some(used)) => &symbols[used.name],
            (None, None) => token.spelling(symbols),
        };
        if !text.is_empty() && (token.follows_space() || would_join(&text, word)) {
            text.push(' ');
        }
        text.push_str(word);
    }
    text
}

/// The outermost use of a predefined constant that the token at `loc` comes from.
fn predefined(map: &SourceMap, loc: Loc) -> Option<&Expansion> {
    let steps = map
        .trail(loc.into())
        .take_while(|&step| map.position(step).inclusion == InclusionId::PREDEFINED);
    map.expansion(steps.last()?.first).filter(|used| used.call.first == used.call.last)
}

/// Whether the end of one text and the start of another could be read as one token.
pub(super) fn would_join(left: &str, right: &str) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_operator = |letter: char| "+-*/%&|^<>=!#".contains(letter);
    left.chars().next_back().zip(right.chars().next()).is_some_and(|(last, first)| {
        (is_word(last) && is_word(first)) || (is_operator(last) && is_operator(first))
    })
}

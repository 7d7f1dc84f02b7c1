//! Preprocessed tokens as text again.

use clinic_sema::tree::Tokens;
use clinic_syntax::{InclusionId, Interner, PragmaKind, Preprocessed, TokenKind};

/// Which macros without parameters keep their names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kept {
    /// The language's own, whose values differ between drivers.
    Predefined,
    /// All that can, since other build options may give them other values.
    All,
}

/// One line that stands for `tokens`, with other text for some.
pub(crate) fn print(
    source: &Preprocessed,
    symbols: &Interner,
    tokens: Tokens,
    changes: &[(u32, String)],
    kept: Kept,
) -> String {
    let map = &source.map;
    // A macro that has its own name in its expansion would be expanded a second time.
    let recurs = |index: u32| {
        let token =
            source.tokens.get(index as usize).filter(|it| it.kind == TokenKind::Identifier)?;
        let mut macros = map.trail(token.loc.into()).filter_map(|step| map.expansion(step.first));
        macros.find(|used| used.name == token.symbol)
    };
    let recurring: &Vec<_> = &tokens.indices().filter_map(recurs).map(|used| used.name).collect();
    let constants = |index: u32| {
        let steps = source
            .tokens
            .get(index as usize)
            .into_iter()
            .flat_map(|token| map.trail(token.loc.into()));
        let steps = steps.filter_map(|step| Some((step, map.expansion(step.first)?)));
        let mut is_predefined = true;
        let steps = steps.filter(move |&(step, used)| {
            is_predefined &= map.position(step).inclusion == InclusionId::PREDEFINED;
            kept == Kept::All || is_predefined || recurring.contains(&used.name)
        });
        steps.map(|(_, used)| used).filter(|used| used.call.first == used.call.last)
    };
    // A macro's name cannot stand for a part of its tokens, or for changed ones.
    let others = [tokens.start.wrapping_sub(1), tokens.end]
        .into_iter()
        .chain(changes.iter().map(|&(index, _)| index));
    let others = others.filter(|&index| {
        source.tokens.get(index as usize).is_some_and(|token| token.kind != TokenKind::End)
    });
    let broken: Vec<_> = others.flat_map(constants).map(|used| used.call).collect();
    let (mut text, mut named) = (String::new(), None);
    for index in tokens.indices() {
        let token = source.tokens[index as usize];
        if index > tokens.start {
            text.extend(pragmas_before(source, index));
        }
        let constant = constants(index).filter(|used| !broken.contains(&used.call)).last();
        let call = constant.map(|used| used.call);
        if std::mem::replace(&mut named, call) == call && call.is_some() {
            continue;
        }
        let word = match (changes.iter().find(|(changed, _)| *changed == index), constant) {
            (Some((_, word)), _) => word,
            (None, Some(used)) => &symbols[used.name],
            (None, None) => token.spelling(symbols),
        };
        if !text.is_empty() && (token.follows_space() || would_join(&text, word)) {
            text.push(' ');
        }
        // Parentheses keep a function-like macro from being expanded again. At worst a compiler
        // refuses them, so no value goes wrong.
        match recurs(index)
            .filter(|used| used.call.first != used.call.last && word == token.spelling(symbols))
        {
            Some(_) => text.extend(["(", word, ")"]),
            None => text.push_str(word),
        }
    }
    text
}

/// The pragmas before `token`, as `_Pragma` operators. Loop pragmas are dropped: they change no
/// result, and not every compiler accepts them in that form.
fn pragmas_before(source: &Preprocessed, token: u32) -> impl Iterator<Item = String> {
    let first = source.pragmas.partition_point(|pragma| pragma.before < token as usize);
    let pragmas = source.pragmas[first..].iter().take_while(move |it| it.before == token as usize);
    pragmas.filter(|pragma| pragma.kind != PragmaKind::Loop).map(|pragma| {
        format!(" _Pragma(\"{}\") ", pragma.text.replace('\\', "\\\\").replace('"', "\\\""))
    })
}

/// Whether the end of one text and the start of another could be read as one token.
pub(super) fn would_join(left: &str, right: &str) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_operator = |letter: char| "+-*/%&|^<>=!#".contains(letter);
    left.chars().next_back().zip(right.chars().next()).is_some_and(|(last, first)| {
        (is_word(last) && is_word(first)) || (is_operator(last) && is_operator(first))
    })
}

//! The identifiers of a program as they are typed, in skipped groups and macro bodies too.

use std::ops::Range;
use std::path::PathBuf;

use clinic_syntax::{InclusionId, Position, token_ranges};
use rustc_hash::FxHashSet;

use crate::{View, is_identifier};

/// A file and an offset in it. It is the same for each inclusion of a header, and for each use of a
/// host's string.
pub(super) type Spot = (PathBuf, usize);

pub(super) struct Word<'a> {
    pub(super) text: &'a str,
    pub(super) position: Position,
    pub(super) role: Role<'a>,
    pub(super) namespace: Namespace,
    /// It stands next to `##`.
    pub(super) is_pasted: bool,
    /// The name before the parentheses, and the index of the argument that this word is the whole of.
    pub(super) argument: Option<(&'a str, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role<'a> {
    Code,
    /// In an `#if` or one of its kin.
    Condition,
    /// What a `#define` or an `#undef` names.
    MacroName,
    /// A use of the macro's parameter with this index.
    Parameter(&'a str, usize),
    /// Any other word in the body of this macro.
    Body(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Namespace {
    Ordinary,
    Tag,
    Member,
    Label,
}

impl Namespace {
    pub(super) fn after(previous: &str) -> Self {
        match previous {
            "." | "->" => Self::Member,
            "struct" | "union" | "enum" => Self::Tag,
            "goto" => Self::Label,
            _ => Self::Ordinary,
        }
    }
}

/// The tokens of a directive, or of the text between two directives.
struct Run<'a> {
    inclusion: InclusionId,
    tokens: Vec<(&'a str, Range<usize>)>,
}

impl<'a> Run<'a> {
    fn new(inclusion: InclusionId, text: &'a str, part: Range<usize>) -> Self {
        let ranges = token_ranges(&text[part.clone()]);
        let ranges = ranges.map(|it| part.start + it.start..part.start + it.end);
        let tokens = ranges.map(|it| (&text[it.clone()], it)).filter(|(text, _)| *text != "\\");
        Self { inclusion, tokens: tokens.collect() }
    }

    fn text(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |(text, _)| text)
    }

    fn words(&self, part: Range<usize>, role: impl Fn(&str) -> Role<'a>) -> Vec<Word<'a>> {
        let (mut words, mut calls) = (Vec::new(), Vec::new());
        for (index, (text, range)) in self.tokens.iter().enumerate().take(part.end).skip(part.start)
        {
            let (previous, next) = (self.text(index.wrapping_sub(1)), self.text(index + 1));
            match *text {
                "(" => calls.push((previous, 0)),
                ")" => _ = calls.pop(),
                "," => calls.last_mut().into_iter().for_each(|(_, argument)| *argument += 1),
                _ if is_identifier(text) => words.push(Word {
                    text,
                    position: Position { inclusion: self.inclusion, range: range.clone() },
                    role: role(text),
                    namespace: Namespace::after(previous),
                    is_pasted: previous == "##" || next == "##",
                    argument: (calls.last().copied())
                        .filter(|_| matches!((previous, next), ("(" | ",", ")" | ","))),
                }),
                _ => {}
            }
        }
        words
    }

    fn words_of_directive(&self) -> Vec<Word<'a>> {
        let from = |start, role| self.words(start..usize::MAX, |_| role);
        match (self.text(1), self.text(2)) {
            ("define", _) => self.words_of_definition(),
            ("undef", _) => from(2, Role::MacroName),
            ("pragma", "unroll" | "clang") => from(3, Role::Code),
            ("include", operand) if operand != "<" => from(2, Role::Code),
            (name, _) if name.starts_with("if") || name.starts_with("elif") => {
                from(2, Role::Condition)
            }
            _ => Vec::new(),
        }
    }

    fn words_of_definition(&self) -> Vec<Word<'a>> {
        let head = match &self.tokens[2..] {
            [(_, name), ("(", open), rest @ ..] if name.end == open.start => {
                Some(rest.iter().map(|(text, _)| *text).take_while(|&it| it != ")"))
            }
            _ => None,
        };
        let body = head.clone().map_or(3, |head| 5 + head.count());
        let parameters = Vec::from_iter(head.into_iter().flatten().filter(|&it| it != ","));
        let role = |text: &str| match parameters.iter().position(|&it| it == text) {
            Some(index) => Role::Parameter(self.text(2), index),
            None => Role::Body(self.text(2)),
        };
        let mut words = self.words(2..3, |_| Role::MacroName);
        // The list of parameters too, since a parameter that is not used still hides a name.
        words.extend(self.words(3..body, role));
        words.extend(self.words(body..usize::MAX, role));
        words
    }
}

impl<'a> View<'a> {
    pub(super) fn words(&self) -> Vec<Word<'a>> {
        let mut words = Vec::new();
        for (id, file) in self.unit.source.map.inclusions().filter(|it| it.0 >= InclusionId::MAIN) {
            let (text, mut start) = (file.source.text(), 0);
            let code = |part| Run::new(id, text, part).words(0..usize::MAX, |_| Role::Code);
            for directive in file.source.directives() {
                words.extend(code(start..directive.start));
                start = directive.end;
                words.extend(Run::new(id, text, directive).words_of_directive());
            }
            words.extend(code(start..text.len()));
        }
        words
    }

    pub(super) fn spot(&self, position: &Position) -> Spot {
        let written = self.site_of(position).in_file();
        (written.source.path().to_owned(), written.range.start)
    }

    /// The calls in code that lead to the macro body which holds `word`. The flag of each call says that
    /// this build does not follow it as far as the word.
    pub(super) fn calls_reaching<'w>(
        &self,
        words: &'w [Word<'a>],
        word: &Word<'a>,
        is_read: bool,
    ) -> Vec<(&'w Word<'a>, bool)> {
        let Role::Body(holder) = word.role else { return Vec::new() };
        let (map, reaching) = (&self.unit.source.map, callers(words, [holder]));
        let uses = map.expansions().iter().filter(|it| reaching.contains(&self.symbols[it.name]));
        let expanded =
            FxHashSet::from_iter(uses.map(|it| self.spot(&map.position(it.call.first.into()))));
        let calls = || words.iter().filter(|it| reaching.contains(it.text));
        let is_left = |call: &Word| !expanded.contains(&self.spot(&call.position));
        let cut_short = calls().filter_map(|call| match call.role {
            Role::Body(caller) if is_left(call) => Some(caller),
            _ => None,
        });
        let cut_short = callers(words, cut_short.chain((!is_read).then_some(holder)));
        (calls().filter(|call| call.role == Role::Code))
            .map(|call| (call, cut_short.contains(call.text) || is_left(call)))
            .collect()
    }
}

/// `macros`, and the macros that use them directly or through others.
pub(super) fn callers<'a>(
    words: &[Word<'a>],
    macros: impl IntoIterator<Item = &'a str>,
) -> FxHashSet<&'a str> {
    closure(macros, words, |found, word| match word.role {
        Role::Body(caller) if found.contains(word.text) => Some(caller),
        _ => None,
    })
}

/// The parameters that are operands of `##`, each as its macro and its index.
pub(super) fn pasted_directly<'a>(words: &[Word<'a>]) -> FxHashSet<(&'a str, usize)> {
    words.iter().filter(|word| word.is_pasted).filter_map(parameter).collect()
}

/// Also the parameters that are passed on to those.
pub(super) fn pasted<'a>(words: &[Word<'a>]) -> FxHashSet<(&'a str, usize)> {
    closure(pasted_directly(words), words, |found, word| {
        parameter(word).filter(|_| word.argument.is_some_and(|it| found.contains(&it)))
    })
}

fn parameter<'a>(word: &Word<'a>) -> Option<(&'a str, usize)> {
    if let Role::Parameter(name, index) = word.role { Some((name, index)) } else { None }
}

fn closure<'a, T: Eq + std::hash::Hash>(
    start: impl IntoIterator<Item = T>,
    words: &[Word<'a>],
    follow: impl Fn(&FxHashSet<T>, &Word<'a>) -> Option<T>,
) -> FxHashSet<T> {
    let (mut found, mut known) = (FxHashSet::from_iter(start), 0);
    while found.len() > known {
        known = found.len();
        found.extend(Vec::from_iter(words.iter().filter_map(|word| follow(&found, word))));
    }
    found
}

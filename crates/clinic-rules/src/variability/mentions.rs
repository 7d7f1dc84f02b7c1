//! The names that are typed in a program's files and never reach the parser: in skipped groups, in
//! macros that nothing calls, and in arguments that a macro drops.

use std::ops::Range;

use clinic_syntax::{InclusionId, Loc, TokenKind, token_ranges};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Spot, is_identifier};
use crate::context::Context;

#[derive(Default)]
pub(super) struct Mentions {
    by_name: FxHashMap<String, Vec<Mention>>,
    /// For each name, the macros that have it in their bodies.
    holders: FxHashMap<String, Vec<String>>,
}

#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub(super) at: Spot,
    pub(super) usage: Usage,
}

/// What the tokens around a name suggest, since the text is not parsed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Declaration,
    /// It follows `.` or `->`.
    Member,
    /// A name follows it, so it is a type or a qualifier.
    Specifier,
    /// Its value is read or assigned, after this many subscripts and dereferences.
    Access {
        depth: usize,
        is_write: bool,
    },
    Other,
}

/// Keywords that an expression may follow.
const BEFORE_EXPRESSIONS: [&str; 6] = ["case", "do", "else", "goto", "return", "sizeof"];

impl Mentions {
    pub(super) fn new(context: &Context) -> Self {
        let source = &context.unit.source;
        let names = source.tokens.iter().filter(|token| token.kind == TokenKind::Identifier);
        let calls = source.map.expansions().iter().map(|used| used.call.first);
        let typed: FxHashSet<Loc> =
            names.map(|name| name.loc).chain(calls).map(|loc| source.map.spelling(loc)).collect();
        let seen: FxHashSet<Spot> =
            typed.into_iter().map(|loc| context.spot(&source.map.position(loc.into()))).collect();

        let mut mentions = Self::default();
        let mut files: Vec<_> = context.directives().files.iter().collect();
        files.sort_by_key(|&(id, _)| id);
        for (&id, file) in files {
            let (source, mut start) = (&source.map[id].source, 0);
            let end = source.text().len();
            for directive in source.directives().chain(std::iter::once(end..end)) {
                for (piece, is_directive) in
                    [(start..directive.start, false), (directive.clone(), true)]
                {
                    if file.conditionals.may_reach_devices(piece.start) {
                        mentions.read(source.text(), (id, piece), is_directive, &seen);
                    }
                }
                start = directive.end;
            }
        }
        mentions
    }

    /// Takes in one directive, or the lines between two.
    fn read(
        &mut self,
        text: &str,
        (file, piece): (InclusionId, Range<usize>),
        is_directive: bool,
        seen: &FxHashSet<Spot>,
    ) {
        let lines = &text[piece.clone()];
        let (offsets, words): (Vec<_>, Vec<_>) = token_ranges(lines)
            .map(|range| (piece.start + range.start, &lines[range]))
            .filter(|&(_, word)| word != "\\")
            .unzip();
        let (holder, first) = match words[..] {
            _ if !is_directive => (None, 0),
            [_, "define", name, "(", ..] if offsets[3] == offsets[2] + name.len() => {
                (Some(name), words.iter().position(|&word| word == ")").map_or(3, |end| end + 1))
            }
            [_, "define", name, ..] => (Some(name), 3),
            _ => return,
        };
        let (parameters, body) = (words.get(3..first).unwrap_or_default(), &words[first..]);
        for (index, &word) in body.iter().enumerate() {
            if !is_identifier(word) || parameters.contains(&word) {
                continue;
            }
            if let Some(holder) = holder {
                let holders = self.holders.entry(word.to_owned()).or_default();
                holders.extend(holders.last().is_none_or(|it| it != holder).then(|| holder.into()));
            }
            let at = (file, offsets[first + index]);
            if !seen.contains(&at) {
                let mention = Mention { at, usage: usage(body, index) };
                self.by_name.entry(word.to_owned()).or_default().push(mention);
            }
        }
    }

    pub(super) fn of(&self, name: &str) -> &[Mention] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The mentions of `name`, and of each macro that leads to it.
    pub(super) fn reaching(&self, name: &str) -> Vec<Mention> {
        let mut mentions = self.of(name).to_vec();
        let (mut seen, mut open) = (FxHashSet::from_iter([name]), vec![name]);
        while let Some(inner) = open.pop() {
            for holder in self.holders.get(inner).into_iter().flatten() {
                if seen.insert(holder) {
                    open.push(holder);
                    let calls = self.of(holder).iter();
                    mentions.extend(calls.map(|&call| Mention { usage: Usage::Other, ..call }));
                }
            }
        }
        mentions
    }
}

fn usage(words: &[&str], index: usize) -> Usage {
    let word = |index: usize| words.get(index).copied().unwrap_or_default();
    let (before, after) = (word(index.wrapping_sub(1)), word(index + 1));
    let is_name = |word: &str| is_identifier(word) && !BEFORE_EXPRESSIONS.contains(&word);
    let ends_operand = |word: &str| {
        is_name(word) || word.ends_with([')', ']']) || word.starts_with(char::is_numeric)
    };
    // In `(type)*p` the star is mistaken for a product, so the pointer counts as escaping, which is
    // the safe side.
    let is_prefix = |operator| before == operator && !ends_operand(word(index.wrapping_sub(2)));
    match (before, after) {
        ("." | "->", _) => return Usage::Member,
        (_, "=" | ";" | "," | "[" | "(" | ")") if is_name(before) => return Usage::Declaration,
        ("}", ";") => return Usage::Declaration,
        _ if is_identifier(after) => return Usage::Specifier,
        ("sizeof", _) | (_, "(") => return Usage::Other,
        ("&", _) if is_prefix("&") || word(index.wrapping_sub(2)) == ")" => return Usage::Other,
        _ => {}
    }
    let (mut depth, mut next) = (usize::from(is_prefix("*")), index + 1);
    loop {
        match word(next) {
            "[" => {
                let mut open = 0;
                let closes = |&word: &&str| {
                    open += i32::from(word == "[") - i32::from(word == "]");
                    open == 0
                };
                let Some(length) = words[next..].iter().position(closes) else {
                    return Usage::Other;
                };
                (depth, next) = (depth + 1, next + length + 1);
            }
            "->" => (depth, next) = (depth + 1, next + 2),
            "." => next += 2,
            operator => {
                let assigns =
                    operator.ends_with('=') && !["==", "!=", "<=", ">="].contains(&operator);
                let steps = [before, operator].iter().any(|it| matches!(*it, "++" | "--"));
                return Usage::Access { depth, is_write: assigns || steps };
            }
        }
    }
}

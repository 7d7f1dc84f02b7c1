//! The names that could stand at the cursor.

use std::ops::Range;

use clinic_sema::builtins;
use clinic_sema::tree::Meaning;
use clinic_sema::types::TypeKind;
use clinic_syntax::Keyword;
use rustc_hash::FxHashSet;

use crate::resolve::is_visible;
use crate::{Kind, View, is_identifier};

/// An editor asks again as more is typed.
const MOST: usize = 150;

pub struct Completion {
    /// The start of the word, up to the cursor.
    pub replaced: Range<usize>,
    /// The nearest scope first, but names with a `_` in front last unless one is typed.
    pub candidates: Vec<Candidate>,
    /// A longer word may bring others.
    pub is_partial: bool,
}

pub struct Candidate {
    pub name: String,
    pub kind: Kind,
    pub detail: String,
}

impl View<'_> {
    /// `None` in a comment, a string or a number, and just after a `>` that is no arrow.
    pub fn complete(&self, offset: usize) -> Option<Completion> {
        let text = self.text();
        let start = self.word_at(offset).map_or(offset, |word| word.start);
        let previous =
            self.typed_up_to(start).filter(|range| range.start < start).last().unwrap_or_default();
        let (gap, previous_text) = (text.get(previous.end..start)?, &text[previous.clone()]);
        let is_in_number =
            gap.is_empty() && previous_text.starts_with(|first: char| first.is_ascii_digit());
        // Editors request completion after every `>`, since it is the trigger character for `->`.
        let is_comparing =
            start == offset && text[..offset].ends_with('>') && previous_text != "->";
        if is_in_number || is_comparing || (start == offset && ends_in_comment(gap)) {
            return None;
        }
        let typed = text[start..offset].to_lowercase();
        let fits = |name: &str| {
            name.trim_start_matches('_').to_lowercase().starts_with(typed.trim_start_matches('_'))
        };
        let mut candidates = match previous_text {
            "." | "->" => self.members(previous.end, &fits),
            "struct" | "union" | "enum" => {
                self.declared(start, true, &fits).take(MOST + 1).collect()
            }
            _ => self.names(start, &fits),
        };
        candidates
            .sort_by_key(|candidate| candidate.name.starts_with('_') != typed.starts_with('_'));
        let is_partial = candidates.len() > MOST;
        candidates.truncate(MOST);
        Some(Completion { replaced: start..offset, candidates, is_partial })
    }

    /// Of the expression before the `.` or `->` that ends at `offset`.
    fn members(&self, offset: usize, fits: &dyn Fn(&str) -> bool) -> Vec<Candidate> {
        let (source, typed) =
            (&self.unit.source, self.loc(offset.saturating_sub(2))..self.loc(offset));
        let access = source.tokens.iter().rposition(|token| {
            typed.contains(&source.map.spelling(token.loc))
                && matches!(token.spelling(self.symbols), "." | "->")
        });
        let operand =
            self.unit.tree.expressions.iter().find(|expr| Some(expr.tokens.end as usize) == access);
        let member =
            |name: &str, detail| Candidate { name: name.to_owned(), kind: Kind::Member, detail };
        let mut members: Vec<_> = match operand.map(|operand| self.aggregate(operand.ty)) {
            Some(TypeKind::Record(tag)) => {
                let names = self.unit.types.tags[tag].members.keys();
                let mut fields: Vec<_> = names.filter_map(|&name| self.field(tag, name)).collect();
                fields.sort_by_key(|field| field.name.token);
                fields
                    .into_iter()
                    .map(|field| member(&self.symbols[field.name.symbol], self.member(field)))
                    .collect()
            }
            Some(TypeKind::Vector(element, lanes)) => {
                let letters = ["x", "y", "z", "w"].into_iter().take(if lanes <= 4 {
                    lanes.into()
                } else {
                    0
                });
                let single =
                    letters.map(str::to_owned).chain((0..lanes).map(|lane| format!("s{lane:x}")));
                let half = if lanes > 2 { lanes.div_ceil(2).to_string() } else { String::new() };
                let halves = ["lo", "hi", "even", "odd"]
                    .map(|name| member(name, format!("{}{half}", element.name())));
                single.map(|name| member(&name, element.name().to_owned())).chain(halves).collect()
            }
            _ => Vec::new(),
        };
        members.retain(|member| fits(&member.name));
        members
    }

    fn declared(
        &self,
        offset: usize,
        are_tags: bool,
        fits: &dyn Fn(&str) -> bool,
    ) -> impl Iterator<Item = Candidate> {
        // The word itself may have been taken for a declaration.
        let token = self.scope_at(offset);
        let bindings = self.unit.tree.bindings.iter().rev().filter(move |binding| {
            is_visible(binding, token)
                && binding.token != Some(token)
                && matches!(binding.meaning, Meaning::Tag(_)) == are_tags
                && fits(&self.symbols[binding.symbol])
        });
        bindings.map(|&binding| Candidate {
            name: self.symbols[binding.symbol].to_owned(),
            kind: self.kind(binding.meaning),
            detail: self.declaration(binding),
        })
    }

    fn names(&self, offset: usize, fits: &dyn Fn(&str) -> bool) -> Vec<Candidate> {
        let candidate = |name: &str, kind, detail: &str| Candidate {
            name: name.to_owned(),
            kind,
            detail: detail.to_owned(),
        };
        let macros = self.unit.source.macro_definitions.iter().rev();
        let macros = macros.filter(|name| fits(&self.symbols[name.symbol])).map(|&name| {
            let definition = self.macro_definition(name);
            candidate(
                &self.symbols[name.symbol],
                Kind::Macro,
                definition.lines().next().unwrap_or_default(),
            )
        });
        let keywords = Keyword::spellings().filter(|word| is_identifier(word) && fits(word));
        let functions = builtins::available(
            self.target,
            self.options,
            builtins::names().filter(|name| fits(name)),
        );
        let mut seen = FxHashSet::default();
        (self.declared(offset, false, fits))
            .chain(keywords.map(|word| candidate(word, Kind::Keyword, "")))
            .chain(functions.into_iter().map(|name| candidate(name, Kind::Function, "built in")))
            .chain(macros)
            .filter(|candidate| seen.insert(candidate.name.clone()))
            .take(MOST + 1)
            .collect()
    }
}

/// Whether `gap`, which holds only blanks and comments, stops inside a comment.
fn ends_in_comment(gap: &str) -> bool {
    let gap = gap.trim_start();
    let rest = match gap.get(..2) {
        Some("//") => gap.split_once('\n'),
        Some("/*") => gap[2..].split_once("*/"),
        _ => return false,
    };
    rest.is_none_or(|(_, rest)| ends_in_comment(rest))
}

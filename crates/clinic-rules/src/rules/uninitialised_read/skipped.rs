//! Finds the assignments that an `#if` has left out.

use clinic_sema::tree::{Name, Tokens};
use clinic_syntax::{InclusionId, Position, TokenKind, token_ranges};
use rustc_hash::FxHashMap;

use crate::context::Context;

/// For each name, where a `=` follows it, in order.
type Places<'a> = FxHashMap<&'a str, Vec<usize>>;

pub(super) struct Assignments<'a> {
    context: &'a Context<'a>,
    /// By their tokens.
    kept: Places<'a>,
    /// By their offsets in each file that has been asked about.
    typed: FxHashMap<InclusionId, Places<'a>>,
}

impl<'a> Assignments<'a> {
    pub(super) fn new(context: &'a Context<'a>) -> Self {
        let mut kept = Places::default();
        for (index, _) in context.all_tokens().skip(1).filter(|(_, it)| it.kind == TokenKind::Equal)
        {
            kept.entry(context.spelling(index - 1)).or_default().push(index as usize);
        }
        Self { context, kept, typed: FxHashMap::default() }
    }

    /// Whether the text between a declaration and a read assigns the name more often than its tokens do.
    pub(super) fn has_skipped(&mut self, name: Name, read: u32) -> bool {
        let (context, map) = (self.context, &self.context.source.map);
        let between = Tokens { start: name.token, end: read.max(name.token + 1) };
        let Position { inclusion, range } = map.origin(context.span(between));
        let typed =
            self.typed.entry(inclusion).or_insert_with(|| typed_in(map[inclusion].source.text()));
        let count = |places: &Places, start, end| {
            let all = places.get(context.name(name.symbol)).map_or(&[][..], Vec::as_slice);
            all.partition_point(|&at| at < end)
                .saturating_sub(all.partition_point(|&at| at <= start))
        };
        count(typed, range.start, range.end)
            > count(&self.kept, between.start as usize, between.end as usize)
    }
}

fn typed_in(text: &str) -> Places<'_> {
    let (mut places, mut previous) = (Places::default(), "");
    for range in token_ranges(text) {
        let word = &text[range.clone()];
        if word == "=" {
            places.entry(previous).or_default().push(range.start);
        }
        previous = word;
    }
    places
}

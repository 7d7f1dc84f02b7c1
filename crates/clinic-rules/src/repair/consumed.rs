//! Text that the preprocessor uses up, so that an edit to it does more than the tokens show: the
//! operands of `#` and `##`, and macros in conditions.

use std::ops::Range;

use clinic_syntax::{Expansion, InclusionId, Interner, Loc, Preprocessed, token_texts};
use rustc_hash::FxHashMap;

use super::place::is_typed;
use super::splice::Splice;

pub(super) struct Consumed {
    /// Each macro call in which `#` or `##` has made a token, with that token, sorted by file and
    /// offset.
    made: Vec<(InclusionId, Range<usize>, String)>,
    longest_call: usize,
    /// How often each macro is expanded, by its body.
    uses: FxHashMap<Loc, usize>,
}

impl Consumed {
    /// `files` has the first inclusion of each inclusion's file.
    pub(super) fn new(
        source: &Preprocessed,
        symbols: &Interner,
        files: &FxHashMap<InclusionId, InclusionId>,
    ) -> Self {
        let (map, mut made, mut uses) = (&source.map, Vec::new(), FxHashMap::default());
        for (index, token) in (0..).zip(&source.tokens) {
            if token.loc.is_in_macro() && !is_typed(source, symbols, index) {
                let calls = map.trail(token.loc.into()).skip(1).map(|call| map.position(call));
                let spelling = token.spelling(symbols);
                made.extend(calls.map(|it| (files[&it.inclusion], it.range, spelling.to_owned())));
            }
        }
        made.sort_by_key(|(file, call, _)| (*file, call.start));
        map.expansions().iter().for_each(|used| *uses.entry(used.body).or_default() += 1);
        let longest_call = made.iter().map(|(_, call, _)| call.len()).max().unwrap_or_default();
        Self { made, longest_call, uses }
    }

    pub(super) fn uses_of(&self, used: &Expansion) -> usize {
        self.uses[&used.body]
    }

    /// Whether a splice of `text` lies in an argument that has become part of a string or a name.
    pub(super) fn would_change(&self, splice: &Splice, text: &str) -> bool {
        let Splice { file, range, .. } = splice;
        let earlier =
            self.made.partition_point(|(own, call, _)| (own, call.start) < (file, range.start));
        let near = self.made[..earlier].iter().rev();
        near.take_while(|(own, call, _)| {
            own == file && range.start < call.start + self.longest_call
        })
        .filter(|(_, call, _)| range.end < call.end)
        .any(|(_, call, made)| {
            let next = token_texts(&text[range.start..call.end]).next();
            let last = token_texts(&text[call.start..range.end]).last();
            let is_part = |word: &str| match made.starts_with('"') {
                true => made.contains(word),
                false => made.starts_with(word) || made.ends_with(word),
            };
            next.into_iter().chain(last).any(is_part)
        })
    }
}
